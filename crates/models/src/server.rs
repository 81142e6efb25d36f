//! Fitting the session's settings to what a server turns out to be like.

use minidsh_agent_api::{AgentError, BeforeRequest, Notice, RequestFailed};
use minidsh_context::{Context, Plugin};
use minidsh_eventbus::EventBus;
use minidsh_llm_api::{LlmAdapter, ModelConfig, ModelError};
use minidsh_session_api::{Playback, SessionConfig, SessionContext};

/// The plugin that changes a session's settings to suit its server.
///
/// - If the settings name no window, it takes the one that the server [says it has](served_window).
/// - If the server [refuses a field](ModelError::refused_field) that the request can do without, that
///   is left out from then on, and a new step follows.
///
/// Both changes are logged, so each request can still be rebuilt from the log.
#[derive(Debug, Clone, Copy)]
pub struct FitServer;

impl Plugin for FitServer {
    fn mount(self, ctx: &Context) {
        ctx.around(BeforeRequest, |header, next| async move {
            learn_window(next.context()).await?;
            next.run(header).await
        });
        ctx.around(RequestFailed, |error, next| async move {
            if leave_out_refused_field(next.context(), &error).await? {
                return Ok(());
            }
            next.run(error).await
        });
    }
}

/// The window that the server of `model` gives it, as its adapter in `ctx` can find out.
///
/// None if the adapter has no way to ask, or the server cannot be reached. If the server answers but
/// does not say, it is 128,000, and a [`Notice`] tells the user so.
pub async fn served_window(ctx: &Context, model: &ModelConfig) -> Option<u64> {
    let adapter = ctx.named::<dyn LlmAdapter>(&model.provider)?;
    match adapter.served_window(&model.name).await {
        Ok(window) => window,
        // The request itself will say so, and the server may be there next time.
        Err(error) if error.kind.is_transient() => None,
        Err(error) => {
            let why = error.message;
            let window = SessionConfig::ASSUMED_WINDOW;
            let text = format!(
                "the server does not tell its window ({why}), so {window} tokens are assumed"
            );
            ctx.emit(&Notice::new(text));
            Some(window)
        }
    }
}

async fn learn_window(ctx: &Context) -> Result<(), AgentError> {
    let session = ctx.session()?;
    let state = session.state();
    // A replay has the recorded settings, and must reach no server.
    if state.config().context_window.is_some() || ctx.get::<dyn Playback>().is_ok() {
        return Ok(());
    }
    if let Some(window) = served_window(ctx, &state.config().model).await {
        session
            .append_with(|state| vec![state.config().clone().context_window(window).into()])
            .await?;
    }
    Ok(())
}

/// Returns whether there was such a field.
async fn leave_out_refused_field(ctx: &Context, error: &ModelError) -> Result<bool, AgentError> {
    let Some(field) = error.refused_field.as_deref() else { return Ok(false) };
    let session = ctx.session()?;
    let mut config = session.state().config().clone();
    if !config.model.takes(field) {
        return Ok(false);
    }
    config.model.left_out.push(field.to_owned());
    session.append(config).await?;
    ctx.emit(&Notice::new(format!("the server does not take `{field}`, so that is left out")));
    Ok(true)
}
