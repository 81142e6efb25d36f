//! `minidsh serve`.

use crate::app::App;
use crate::args::Serve;
use crate::exit::usage_error;
use crate::question::Questions;
use crate::{hosted, signals, text};
use anyhow::{Context as _, Result};
use minidsh_coding::Coding;
use minidsh_server::axum::response::Redirect;
use minidsh_server::axum::routing::get;
use minidsh_server::axum::serve::ListenerExt;
use minidsh_server::host::LocalHost;
use minidsh_server::{BearerToken, Server, axum};
use std::env;
use std::time::Duration;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::oneshot;
use tokio::time::timeout;

const TOKEN_VARIABLE: &str = "MINIDSH_TOKEN";

/// Whoever has the token can run commands here, so one that could be guessed is refused.
const MIN_TOKEN_BYTES: usize = 16;

/// How long a command waits for a session to come to rest, before it gets 429.
const PATIENCE: Duration = Duration::from_millis(500);

/// How long the last answers get to reach their callers.
const FAREWELL: Duration = Duration::from_secs(2);

pub(crate) async fn serve(app: &App, arguments: Serve) -> Result<()> {
    if app.flags.session.is_some() || app.flags.latest {
        return Err(usage_error("a server serves every session, not a chosen one"));
    }
    let given_token = token_from_environment()?;
    let token = given_token.clone().unwrap_or_else(BearerToken::random);
    allow_many_files();
    // Before the host starts, or a second server would take up the first one's sessions.
    let listener = listen(&arguments.listen).await?;
    let address = listener.local_addr()?;
    let stop_requested = signals::long_stop_requested()?;

    let mut local_host = None;
    let server = if arguments.temporal.is_some() {
        front_fleet(app, &arguments, token.clone()).await?
    } else {
        let host = start_local_host(&app.coding, arguments.max_sessions.get()).await?;
        Server::new(local_host.insert(host).clone(), token.clone())
    };

    text::warn(format_args!("serving http://{address}"));
    if given_token.is_some() {
        text::warn(format_args!("console: http://{address}/console"));
    } else {
        text::warn(format_args!("token: {}", token.reveal()));
        text::warn(format_args!("console: http://{address}/console#token={}", token.reveal()));
    }
    if !address.ip().is_loopback() {
        text::warn(
            "other machines can connect, and the token travels unencrypted; put TLS in front",
        );
    }

    let (stop_accepting, stopped) = oneshot::channel::<()>();
    let router = server.router().route("/", get(Redirect::temporary("console")));
    // In this form the connections share one table of routes.
    let serving = axum::serve(listener.tap_io(tune), router.into_make_service())
        .with_graceful_shutdown(async { _ = stopped.await });
    let serving = tokio::spawn(serving.into_future());

    stop_requested.await;
    text::warn("draining; a second signal ends it at once");
    drop(stop_accepting);
    if let Some(host) = local_host {
        host.shutdown(Duration::from_secs(arguments.grace.into())).await;
        // Those whose turns ended meanwhile are about to be answered, and the host tells the rest.
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    server.close();
    _ = timeout(FAREWELL, serving).await;
    Ok(())
}

fn token_from_environment() -> Result<Option<BearerToken>> {
    let given = env::var_os(TOKEN_VARIABLE).unwrap_or_default();
    let given = given.to_string_lossy();
    let token = given.trim();
    if token.is_empty() {
        return Ok(None);
    }
    if token.len() < MIN_TOKEN_BYTES || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(usage_error(format!(
            "{TOKEN_VARIABLE} must be {MIN_TOKEN_BYTES} or more ASCII characters with no space; \
             without it, a token is made"
        )));
    }
    Ok(Some(BearerToken::new(token)))
}

async fn listen(address: &str) -> Result<TcpListener> {
    let bound = match address.parse::<u16>() {
        Ok(port) => TcpListener::bind(("127.0.0.1", port)).await,
        Err(_) => TcpListener::bind(address).await,
    };
    bound.with_context(|| format!("cannot listen on {address}"))
}

async fn start_local_host(coding: &Coding, max_sessions: usize) -> Result<LocalHost> {
    // Checked now, or the server would take inputs only to fail them.
    coding.check_model()?;
    let for_agents = coding.clone();
    let open = move |_, id| {
        let coding = for_agents.clone();
        async move {
            hosted::open(&coding, coding.opening_for_host(id).await?, Questions::Offered).await
        }
    };
    let host = LocalHost::builder(coding.host_scope().await?)
        .open_with(open)
        // A `minidsh run` that was killed a month ago must not go on just because a server starts.
        .taking_up_only_sent_work()
        .with_patience(PATIENCE)
        .with_max_open_agents(max_sessions);
    Ok(host.start().await?)
}

#[cfg(feature = "temporal")]
async fn front_fleet(app: &App, arguments: &Serve, token: BearerToken) -> Result<Server> {
    crate::submit::refuse_settings(app)?;
    let temporal = arguments.temporal.clone().unwrap_or_default();
    let queue = crate::fleet::Queue { temporal, task_queue: arguments.task_queue.clone() };
    let scope = app.coding.host_scope().await?;
    let host = minidsh_temporal::TemporalHost::new(&queue.connect().await?, scope)?;
    Ok(Server::new(host, token))
}

#[cfg(not(feature = "temporal"))]
async fn front_fleet(_: &App, _: &Serve, _: BearerToken) -> Result<Server> {
    Err(usage_error("this build has no Temporal; install it with `--features temporal`"))
}

/// Both settings are only improvements, so a failure is passed over.
fn tune(connection: &mut TcpStream) {
    _ = connection.set_nodelay(true);
    // Frees the socket of a reader who has stopped reading.
    #[cfg(target_os = "linux")]
    {
        const UNREAD_MS: u32 = 60_000;
        _ = rustix::net::sockopt::set_tcp_user_timeout(&*connection, UNREAD_MS);
    }
}

/// The usual limit of 1,024 descriptors is less than a few hundred sessions need.
fn allow_many_files() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        let maximum = getrlimit(Resource::Nofile).maximum;
        _ = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
    }
}
