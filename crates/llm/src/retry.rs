//! Middleware that tries the same model again.

use backon::{BackoffBuilder, ExponentialBuilder};
use minidsh_context::{Context, Plugin};
use minidsh_eventbus::{EventBus, Next};
use minidsh_llm_api::{CallModel, Delta, ModelError, ModelResponse, Request};
use std::time::Duration;

const DEFAULT_RETRIES: usize = 5;
const DEFAULT_FIRST_WAIT: Duration = Duration::from_millis(500);

/// Our own pause stops doubling here. Jitter comes on top.
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);

/// A provider that asks for a longer wait than this gets no retry.
const LONGEST_WAIT: Duration = Duration::from_secs(300);

/// Retries rate limits, overloads and failed connections.
///
/// The pause doubles each time up to 30 seconds, with as much again of jitter, unless the provider
/// names a longer one. By default there are 5 retries, and the first pause is half a second.
///
/// If the provider names a pause of more than five minutes, the call fails at once and says so.
/// Before each pause the request's listener gets a [`Delta::Retry`].
#[derive(Debug, Clone, Copy)]
pub struct Retry {
    retries: usize,
    first_wait: Duration,
}

impl Default for Retry {
    fn default() -> Self {
        Retry { retries: DEFAULT_RETRIES, first_wait: DEFAULT_FIRST_WAIT }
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
        for (attempt, backoff) in (1..).zip(self.backoffs()) {
            let error = match next.run(request.clone()).await {
                Err(error) if error.kind.is_transient() => error,
                outcome => return outcome,
            };
            let asked_wait = error.retry_after().unwrap_or_default();
            let wait = asked_wait.max(backoff);
            if wait > LONGEST_WAIT {
                let minutes = wait.as_secs().div_ceil(60);
                let advice = format!("it asks to wait {minutes} minutes; resume then");
                return Err(error.with_advice(advice));
            }
            request.notify(Delta::retry(attempt, wait, error));
            tokio::time::sleep(wait).await;
        }
        // No pause follows the last attempt, so whatever comes of it stands.
        next.run(request).await
    }

    /// One pause for each retry.
    fn backoffs(self) -> impl Iterator<Item = Duration> {
        ExponentialBuilder::new()
            .with_min_delay(self.first_wait)
            .with_max_delay(LONGEST_BACKOFF)
            .with_max_times(self.retries)
            .with_jitter()
            .build()
    }
}

impl Plugin for Retry {
    fn mount(self, ctx: &Context) {
        ctx.around(CallModel, move |request, next| self.run(request, next));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Scripted;
    use crate::fixture::{Fixture, fail, say};
    use minidsh_llm_api::ErrorKind;
    use tokio::time::Instant;

    fn retrying(retry: Retry) -> Fixture {
        let llm = Fixture::new();
        llm.ctx.mount(retry).unwrap();
        llm
    }

    fn asks_to_wait(seconds: u64) -> Scripted {
        let mut error = ModelError::new(ErrorKind::RateLimit, "slow down");
        error.retry_after_ms = Some(seconds * 1000);
        error.into()
    }

    #[tokio::test(start_paused = true)]
    async fn only_what_may_pass_is_retried() {
        let cases = [
            (ErrorKind::Transport, None),
            (ErrorKind::RateLimit, None),
            (ErrorKind::Overloaded, None),
            (ErrorKind::Quota, Some(ErrorKind::Quota)),
            (ErrorKind::Authentication, Some(ErrorKind::Authentication)),
            (ErrorKind::BadRequest, Some(ErrorKind::BadRequest)),
        ];
        for (kind, final_error) in cases {
            let llm = retrying(Retry::default());
            llm.add_model("main", [fail(kind), say("done")]);
            let error = llm.ask("main").await.err();
            assert_eq!(error.map(|error| error.kind), final_error, "after {kind:?}");
        }
    }

    /// Fails every attempt. Each pause must lie between its `shortest_ms` and twice that.
    async fn check_pauses(retry: Retry, shortest_ms: &[u64]) {
        let llm = retrying(retry);
        let model = llm.add_model("main", vec![fail(ErrorKind::Overloaded); 10]);
        assert_eq!(llm.ask("main").await.unwrap_err().kind, ErrorKind::Overloaded);
        assert_eq!(model.calls().len(), shortest_ms.len() + 1, "attempts");

        let deltas = llm.deltas();
        assert_eq!(deltas.len(), shortest_ms.len(), "announcements");
        for (index, delta) in deltas.iter().enumerate() {
            let Delta::Retry { attempt, wait, .. } = delta else { panic!("no retry: {delta:?}") };
            let shortest = Duration::from_millis(shortest_ms[index]);
            assert_eq!(*attempt as usize, index + 1);
            assert!((shortest..=shortest * 2).contains(wait), "pause {attempt} is {wait:?}");
        }
    }

    #[tokio::test(start_paused = true)]
    async fn by_default_five_pauses_double_from_half_a_second() {
        check_pauses(Retry::default(), &[500, 1000, 2000, 4000, 8000]).await;
    }

    #[tokio::test(start_paused = true)]
    async fn the_pause_stops_doubling_at_thirty_seconds() {
        let retry = Retry::default().with_retries(4).with_first_wait(Duration::from_secs(20));
        check_pauses(retry, &[20_000, 30_000, 30_000, 30_000]).await;
    }

    #[tokio::test(start_paused = true)]
    async fn with_no_retries_there_is_one_attempt() {
        check_pauses(Retry::default().with_retries(0), &[]).await;
    }

    #[tokio::test(start_paused = true)]
    async fn a_wait_of_up_to_five_minutes_is_kept() {
        let llm = retrying(Retry::default());
        llm.add_model("main", [asks_to_wait(300), say("done")]);
        let began = Instant::now();
        assert_eq!(llm.ask("main").await.unwrap().message.content, "done");
        assert_eq!(began.elapsed(), Duration::from_secs(300));
    }

    #[tokio::test(start_paused = true)]
    async fn a_longer_wait_fails_at_once_and_says_when_to_resume() {
        let llm = retrying(Retry::default());
        llm.add_model("main", [asks_to_wait(301), say("done")]);
        let began = Instant::now();
        let error = llm.ask("main").await.unwrap_err();
        assert_eq!(error.advice.as_deref(), Some("it asks to wait 6 minutes; resume then"));
        assert_eq!(began.elapsed(), Duration::ZERO);
    }
}
