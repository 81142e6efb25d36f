//! Logging in to a remote server, through the user's browser.

use super::TokenFile;
use crate::config::{McpConfig, ServerConfig};
use crate::problem::plain_message;
use crate::server::Server;
use minidsh_context::Scope;
use minidsh_tools_api::BoxError;
use rmcp::transport::auth::{
    AuthorizationManager, AuthorizationRequest, AuthorizationSession, WWWAuthenticateParams,
};
use std::collections::BTreeSet;
use std::io::{self, ErrorKind};
use std::time::Duration;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::timeout;

const CLIENT_NAME: &str = "minidsh";
const CALLBACK_PATH: &str = "/callback";
const TIME_TO_LOG_IN: Duration = Duration::from_secs(300);
/// A browser may open a connection ahead of time, and send nothing on it.
const TIME_TO_ASK: Duration = Duration::from_secs(2);
const MAX_REQUEST_BYTES: u64 = 64 << 10;

const CLOSING_PAGE: &str = "HTTP/1.1 200 OK\r\ncontent-type: text/plain\r\nconnection: close\r\n\r\n\
    minidsh has the answer. You can close this page, and go back to the terminal.\n";

/// Why a login or a logout failed.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct McpLoginError(String);

impl McpConfig {
    /// Gets the tokens for the remote server `name`, and [keeps them](Self::with_tokens_in).
    ///
    /// `show` gets the address at which the user logs in, to open in a browser on this machine. It
    /// must not wait for them.
    ///
    /// # Errors
    ///
    /// If there is no such remote server or no folder for tokens, if the server or the user refuses,
    /// or after five minutes.
    pub async fn log_in(&self, name: &str, show: impl FnOnce(&str)) -> Result<(), McpLoginError> {
        let scope = Scope::new();
        let server = self.remote_server(&scope, name)?;
        let tokens = server
            .tokens
            .as_ref()
            .ok_or(McpLoginError(format!("there is no place for the tokens of {name}")))?;
        // Its refusal says where to log in, and for what.
        _ = server.try_list_tools().await;
        let logged_in = log_in(&server.config, tokens, show).await;
        logged_in.map_err(|error| {
            McpLoginError(format!("cannot log in to {name}: {}", plain_message(error)))
        })
    }

    /// Forgets the tokens of the server `name`. Having none is no error.
    ///
    /// # Errors
    ///
    /// If there is no such remote server, or its file cannot be removed.
    pub fn log_out(&self, name: &str) -> Result<(), McpLoginError> {
        let Some(tokens) = self.remote_server(&Scope::new(), name)?.tokens else { return Ok(()) };
        match std::fs::remove_file(tokens.path()) {
            Err(error) if error.kind() != ErrorKind::NotFound => {
                Err(McpLoginError(format!("cannot remove its tokens: {error}")))
            }
            _ => Ok(()),
        }
    }

    fn remote_server(&self, scope: &Scope, name: &str) -> Result<Server, McpLoginError> {
        let unknown =
            || McpLoginError(format!("there is no MCP server {name:?}; there are {self:?}"));
        let config = self.servers.get(name).ok_or_else(unknown)?;
        if let Some(fault) = &config.fault {
            return Err(McpLoginError(fault.clone()));
        }
        let Some(url) = &config.url else {
            return Err(McpLoginError(format!("{name} is a local server, which needs no login")));
        };
        // Checked here, since `Server::new` takes a URL that cannot be expanded for none.
        config.expand(url).map_err(McpLoginError)?;
        Ok(Server::new(scope, name.to_owned(), config.clone(), &self.options))
    }
}

async fn log_in(
    config: &ServerConfig,
    tokens: &TokenFile,
    show: impl FnOnce(&str),
) -> Result<(), BoxError> {
    let saved = tokens.read()?;
    let mut manager = AuthorizationManager::new(&tokens.url).await?;
    manager.set_credential_store(tokens.clone());
    let metadata =
        manager.resolve_metadata_from_challenge(saved.challenge.as_deref()).await?.metadata;
    let takes_documents = metadata
        .additional_fields
        .get("client_id_metadata_document_supported")
        .is_some_and(|takes| takes == true);
    manager.set_metadata(metadata);

    let listener = TcpListener::bind(("127.0.0.1", config.oauth.callback_port)).await?;
    let origin = format!("http://{}", listener.local_addr()?);
    let mut request = AuthorizationRequest::new(format!("{origin}{CALLBACK_PATH}"));

    // A wider login keeps what the last one was granted.
    let mut scopes = BTreeSet::from_iter(config.oauth.scopes.iter().cloned());
    let challenged = WWWAuthenticateParams::parse(
        saved.challenge.as_deref().unwrap_or_default(),
        &tokens.url.parse()?,
    );
    if let Some(wanted) = challenged.scope {
        scopes.extend(wanted.split_whitespace().map(str::to_owned));
        scopes.extend(saved.credentials.into_iter().flat_map(|earlier| earlier.granted_scopes));
    }
    request.scopes = if scopes.is_empty() {
        manager.select_scopes(None, &[])
    } else {
        scopes.into_iter().collect()
    };

    let expand =
        |text: &Option<String>| text.as_deref().map(|text| config.expand(text)).transpose();
    request.client_id = expand(&config.oauth.client_id)?;
    request.client_secret = expand(&config.oauth.client_secret)?;
    request.client_metadata_url =
        expand(&config.oauth.client_metadata_url)?.filter(|_| takes_documents);
    // Here and not in rmcp's session, which would keep the secret to itself.
    if request.client_id.is_none() && request.client_metadata_url.is_none() {
        let scopes: Vec<&str> = request.scopes.iter().map(String::as_str).collect();
        let registered = manager.register_client(CLIENT_NAME, &request.redirect_uri, &scopes).await;
        let client = registered.map_err(|error| {
            format!("{error}; register a client, and name it in `oauth.client_id`")
        })?;
        request.client_id = Some(client.client_id);
        request.client_secret = client.client_secret;
    }
    let client_secret = request.client_secret.clone();

    let session = AuthorizationSession::new(manager, request).await.map_err(|(_, error)| error)?;
    show(session.get_authorization_url());
    let target = timeout(TIME_TO_LOG_IN, wait_for_callback(&listener))
        .await
        .map_err(|_| "no one did within five minutes")??;
    session.handle_callback_url(&format!("{origin}{target}")).await?;
    Ok(tokens.change(|saved| {
        saved.client_secret = client_secret;
        saved.challenge = None;
    })?)
}

/// The path and query with which the browser comes back.
async fn wait_for_callback(listener: &TcpListener) -> io::Result<String> {
    loop {
        let (mut connection, _) = listener.accept().await?;
        if let Ok(Ok(target)) = timeout(TIME_TO_ASK, read_target(&mut connection)).await
            && target.starts_with(CALLBACK_PATH)
        {
            _ = connection.write_all(CLOSING_PAGE.as_bytes()).await;
            return Ok(target);
        }
    }
}

async fn read_target(connection: &mut TcpStream) -> io::Result<String> {
    let mut lines = BufReader::new(connection.take(MAX_REQUEST_BYTES)).lines();
    let first = lines.next_line().await?.unwrap_or_default();
    // Closing with headers unread would reset the connection, and the browser would show an error.
    while lines.next_line().await?.is_some_and(|header| !header.is_empty()) {}
    Ok(first.split(' ').nth(1).unwrap_or_default().to_owned())
}
