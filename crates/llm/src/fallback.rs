//! Middleware that tries another model.

use minidsh_context::{Context, Plugin};
use minidsh_eventbus::{EventBus, Next};
use minidsh_llm_api::{
    CallModel, Delta, ErrorKind, ModelConfig, ModelError, ModelResponse, Request,
};
use std::time::Duration;

/// Sends a request to another model when the first is unavailable or out of quota.
///
/// Each request tries the first model again. Mount this before [`Retry`](crate::Retry), so that
/// each model gets its retries.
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
            call_or_fall_back(request, next, self.0.clone())
        });
    }
}

async fn call_or_fall_back(
    request: Request,
    next: Next<CallModel>,
    mut spare: ModelConfig,
) -> Result<ModelResponse, ModelError> {
    let error = match next.run(request.clone()).await {
        Err(error) if error.kind.is_transient() || error.kind == ErrorKind::Quota => error,
        outcome => return outcome,
    };
    // These two say what is asked for, whoever answers.
    let first = &request.header().model;
    spare.output_schema.clone_from(&first.output_schema);
    spare.tool_choice.clone_from(&first.tool_choice);
    // The session's settings also hold what the spare's server has refused.
    spare.left_out.extend_from_slice(&first.left_out);
    if spare.cache_key.is_none() {
        spare.cache_key.clone_from(&first.cache_key);
    }

    request.notify(Delta::retry(1, Duration::ZERO, error));
    next.run(request.routed_to(spare)).await
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Retry;
    use crate::fixture::{Fixture, fail, say};
    use minidsh_llm_api::ToolChoice;
    use minidsh_message::Origin;
    use serde_json::json;
    use std::sync::mpsc;

    fn with_spare() -> Fixture {
        let llm = Fixture::new();
        llm.add_model("spare", [say("from the spare")]);
        llm.ctx.mount(Fallback::new(ModelConfig::new("spare", "small"))).unwrap();
        llm
    }

    #[tokio::test]
    async fn only_a_model_that_is_unavailable_or_out_of_quota_is_replaced() {
        let cases = [
            (ErrorKind::Overloaded, Ok("from the spare")),
            (ErrorKind::Quota, Ok("from the spare")),
            (ErrorKind::BadRequest, Err(ErrorKind::BadRequest)),
        ];
        for (kind, expected) in cases {
            let llm = with_spare();
            llm.add_model("main", [fail(kind)]);
            let outcome = llm.ask("main").await;
            let outcome = outcome.as_ref().map(|reply| reply.message.content.as_str());
            assert_eq!(outcome.map_err(|error| error.kind), expected, "after {kind:?}");
        }
    }

    #[tokio::test(start_paused = true)]
    async fn the_spare_answers_once_the_retries_are_spent() {
        let llm = with_spare();
        llm.ctx.mount(Retry::default().with_retries(2)).unwrap();
        let busy = llm.add_model("main", vec![fail(ErrorKind::Overloaded); 3]);

        let reply = llm.ask("main").await.unwrap();
        assert_eq!(reply.message.origin, Some(Origin::new("spare", "small")));
        assert_eq!(busy.calls().len(), 3);
    }

    #[tokio::test]
    async fn the_spare_is_asked_for_the_same_kind_of_answer_with_its_own_settings() {
        let llm = with_spare();
        llm.add_model("main", [fail(ErrorKind::Quota)]);
        let (sender, asked) = mpsc::channel();
        llm.ctx.around(CallModel, move |request, next| {
            sender.send(request.header().model.clone()).unwrap();
            next.run(request)
        });
        let mut main = ModelConfig::new("main", "large");
        main.temperature = Some(0.5);
        main.output_schema = Some(json!({"type": "object"}));
        main.tool_choice = Some(ToolChoice::None);
        llm.ask_model(main.clone()).await.unwrap();

        let mut spare = ModelConfig::new("spare", "small");
        spare.output_schema = main.output_schema.clone();
        spare.tool_choice = main.tool_choice.clone();
        assert_eq!(asked.try_iter().collect::<Vec<_>>(), [main, spare]);
        let error = ModelError::new(ErrorKind::Quota, "no");
        assert_eq!(llm.deltas()[0], Delta::retry(1, Duration::ZERO, error));
    }
}
