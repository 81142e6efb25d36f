//! Middleware that tries again: with the same model, or with another.

use backon::{BackoffBuilder, ExponentialBuilder};
use minidsh_context::{Context, Plugin};
use minidsh_eventbus::{EventBus, Next};
use minidsh_llm_api::{
    CallModel, Delta, ErrorKind, ModelConfig, ModelError, ModelResponse, Request,
};
use std::time::Duration;

/// A provider that asks for a longer wait than this gets no retry.
const LONGEST_WAIT: Duration = Duration::from_secs(300);

/// Retries rate limits, overloads and failed connections.
///
/// The pause doubles each time up to 30 seconds, with as much again of jitter, unless the provider
/// names a longer one. By default there are 5 retries, and the first pause is half a second.
#[derive(Debug, Clone, Copy)]
pub struct Retry {
    retries: usize,
    first_wait: Duration,
}

impl Default for Retry {
    fn default() -> Self {
        Retry { retries: 5, first_wait: Duration::from_millis(500) }
    }
}

impl Retry {
    /// Sets how many attempts may follow the first.
    #[must_use]
    pub fn with_retries(self, retries: usize) -> Self {
        Retry { retries, ..self }
    }

    /// Sets the first pause.
    #[must_use]
    pub fn with_first_wait(self, first_wait: Duration) -> Self {
        Retry { first_wait, ..self }
    }

    async fn run(
        self,
        request: Request,
        next: Next<CallModel>,
    ) -> Result<ModelResponse, ModelError> {
        let backoff = ExponentialBuilder::new()
            .with_min_delay(self.first_wait)
            .with_max_delay(Duration::from_secs(30))
            .with_max_times(self.retries)
            .with_jitter();
        for (attempt, pause) in (1..).zip(backoff.build()) {
            let error = match next.run(request.clone()).await {
                Err(error) if error.kind.is_transient() => error,
                settled => return settled,
            };
            let wait = error.retry_after().unwrap_or_default().max(pause);
            if wait > LONGEST_WAIT {
                let minutes = wait.as_secs().div_ceil(60);
                return Err(
                    error.with_advice(format!("it asks to wait {minutes} minutes; resume then"))
                );
            }
            request.notify(Delta::retry(attempt, wait, error));
            tokio::time::sleep(wait).await;
        }
        next.run(request).await
    }
}

impl Plugin for Retry {
    fn mount(self, ctx: &Context) {
        ctx.around(CallModel, move |request, next| self.run(request, next));
    }
}

/// Sends a request to another model when the first is unavailable or out of quota.
///
/// Mount it before [`Retry`], so that each model gets its retries.
#[derive(Debug, Clone)]
pub struct Fallback(ModelConfig);

impl Fallback {
    /// Falls back to `model`.
    pub fn new(model: ModelConfig) -> Self {
        Fallback(model)
    }
}

impl Plugin for Fallback {
    fn mount(self, ctx: &Context) {
        ctx.around(CallModel, move |request, next| {
            let mut model = self.0.clone();
            async move {
                let error = match next.run(request.clone()).await {
                    Err(e) if e.kind.is_transient() || e.kind == ErrorKind::Quota => e,
                    settled => return settled,
                };
                // These two say what is asked for, whoever answers.
                model.output_schema.clone_from(&request.header().model.output_schema);
                model.tool_choice.clone_from(&request.header().model.tool_choice);
                request.notify(Delta::retry(1, Duration::ZERO, error));
                next.run(request.routed_to(model)).await
            }
        });
    }
}
