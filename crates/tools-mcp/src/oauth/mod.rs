//! OAuth: where a remote server's tokens are kept, and what to do when it refuses them.

mod login;

pub use login::McpLoginError;

use async_trait::async_trait;
use rmcp::service::{ClientInitializeError, ServiceError};
use rmcp::transport::auth::{
    AuthError, AuthorizationManager, CredentialRefreshGuard, CredentialStore, OAuthClientConfig,
    StoredCredentials,
};
use rmcp::transport::streamable_http_client::{AuthRequiredError, InsufficientScopeError};
use serde::{Deserialize, Serialize};
use std::error::Error;
use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind};
use std::iter::successors;
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

/// One server's file. It goes by the URL, so a project that gives a known name to another URL gets no token.
#[derive(Clone)]
pub(crate) struct TokenFile {
    folder: PathBuf,
    url: String,
}

#[derive(Default, Serialize, Deserialize)]
struct Saved {
    url: String,
    credentials: Option<StoredCredentials>,
    client_secret: Option<String>,
    /// The `WWW-Authenticate` header of the last refusal. It says what the next login should ask for.
    challenge: Option<String>,
}

impl TokenFile {
    pub(crate) fn new(folder: &Path, url: String) -> Self {
        TokenFile { folder: folder.to_owned(), url }
    }

    /// What gives each request a fresh token, if the user has logged in.
    pub(crate) async fn manager(&self) -> Result<Option<AuthorizationManager>, AuthError> {
        let Saved { credentials: Some(credentials), client_secret, .. } =
            self.read().map_err(unusable)?
        else {
            return Ok(None);
        };
        let mut manager = AuthorizationManager::new(&self.url).await?;
        manager.set_credential_store(self.clone());
        if !manager.initialize_from_store().await? {
            return Ok(None);
        }
        // A refresh needs it, and rmcp keeps none.
        if let Some(secret) = client_secret {
            manager.configure_client(
                OAuthClientConfig::new(credentials.client_id, &self.url).with_client_secret(secret),
            )?;
        }
        Ok(Some(manager))
    }

    pub(crate) fn note_challenge(&self, challenge: &str) {
        // Without it, the next login asks for what the server's metadata lists.
        _ = self.change(|saved| saved.challenge = Some(challenge.to_owned()));
    }

    fn path(&self) -> PathBuf {
        self.folder.join(format!("{:08x}.json", crc32fast::hash(self.url.as_bytes())))
    }

    fn read(&self) -> io::Result<Saved> {
        let saved = match fs::read(self.path()) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            // A damaged file is as good as none: a login mends it.
            read => serde_json::from_slice::<Saved>(&read?).ok(),
        };
        let own = saved.filter(|saved| saved.url == self.url);
        Ok(own.unwrap_or_else(|| Saved { url: self.url.clone(), ..Saved::default() }))
    }

    fn change(&self, change: impl FnOnce(&mut Saved)) -> io::Result<()> {
        let mut saved = self.read()?;
        change(&mut saved);
        self.make_folder()?;
        // Only its owner can read such a file.
        let file = NamedTempFile::new_in(&self.folder)?;
        serde_json::to_writer(&file, &saved)?;
        file.as_file().sync_data()?;
        file.persist(self.path())?;
        Ok(())
    }

    fn make_folder(&self) -> io::Result<()> {
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&self.folder)
    }
}

#[async_trait]
impl CredentialStore for TokenFile {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        Ok(self.read().map_err(unusable)?.credentials)
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        self.change(|saved| saved.credentials = Some(credentials)).map_err(unusable)
    }

    async fn clear(&self) -> Result<(), AuthError> {
        self.change(|saved| saved.credentials = None).map_err(unusable)
    }

    /// A refresh token may be good only once, so two processes must not both use it.
    async fn acquire_refresh_guard(&self) -> Result<Option<CredentialRefreshGuard>, AuthError> {
        let path = self.path().with_extension("lock");
        let lock = move || File::create(path).and_then(|file| file.lock().map(|()| file));
        let file =
            tokio::task::spawn_blocking(lock).await.map_err(|error| unusable(error.into()))?;
        Ok(Some(CredentialRefreshGuard::new(file.map_err(unusable)?)))
    }
}

fn unusable(error: io::Error) -> AuthError {
    AuthError::InternalError(format!("the file of tokens cannot be used: {error}"))
}

/// The `WWW-Authenticate` header, if `error` is a server's refusal of our credentials.
pub(crate) fn challenge_in<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a str> {
    if let Some(error) = error.downcast_ref::<ClientInitializeError>() {
        return error.auth_challenge();
    }
    let ServiceError::TransportSend(failure) = error.downcast_ref()? else { return None };
    let first: &(dyn Error + 'static) = &*failure.error;
    successors(Some(first), |cause| (*cause).source()).find_map(|cause| {
        if let Some(refusal) = cause.downcast_ref::<AuthRequiredError>() {
            return Some(refusal.www_authenticate_header.as_str());
        }
        let refusal = cause.downcast_ref::<InsufficientScopeError>()?;
        Some(refusal.www_authenticate_header.as_str())
    })
}
