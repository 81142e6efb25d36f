//! Cancels and the time limit, in each thing that the loop can be waiting for.

use super::fixture::{Fixture, overflow, say, seconds, stop_reason, work};
use crate::cancel::CancelWatch;
use minidsh_agent_api::{BeforeRequest, RequestFailed};
use minidsh_context::Context;
use minidsh_eventbus::EventBus;
use minidsh_llm_api::futures_util::{StreamExt, stream};
use minidsh_llm_api::{
    AsAdapter, Chunk, ChunkStream, Delta, LlmAdapter, LlmContext, ModelConfig, Request, StopReason,
    Usage,
};
use minidsh_session_api::{
    ApprovalDecision, AssistantMessage, EndReason, Record, SessionContext, TurnCancel, TurnEnd,
    USER,
};
use minidsh_tools_api::{Call, ToolsContext, Verdict};
use std::future::pending;
use tokio::time::{Instant, sleep};

/// Sends its deltas, and then nothing more.
struct Stalls(Vec<Delta>);

impl LlmAdapter for Stalls {
    fn stream(&self, _: Request) -> ChunkStream {
        stream::iter(self.0.clone()).map(Chunk::Delta).map(Ok).chain(stream::pending()).boxed()
    }
}

fn text(text: &str) -> Delta {
    Delta::Text(text.into())
}

async fn limit_time(test: &Fixture, limit_seconds: u64) {
    let limit_ms = Some(limit_seconds * 1000);
    test.agent.configure(|config| config.limits.time_ms = limit_ms).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_cancel_keeps_the_text_of_the_last_attempt() {
    let test = Fixture::new([]).await;
    let thought = Delta::Reasoning("hmm".into());
    let deltas = vec![text("First try"), Delta::Discard, text("Well"), thought, text(", ")];
    test.ctx().add_adapter("acme", Stalls(deltas));
    test.agent.configure(|config| config.model = ModelConfig::new("acme", "large")).await.unwrap();
    assert_eq!(test.run_and_cancel(seconds(1)).await.text(), "Well, ");

    let partial = AssistantMessage::new("Well, ", StopReason::Cancelled, Usage::default());
    let partial = partial.provider("acme").model("large");
    assert_eq!(test.events_of_kind("assistant/message").await, [partial.into()]);
}

#[tokio::test(start_paused = true)]
async fn after_a_resume_the_model_is_told_to_go_on_from_its_partial_text() {
    let test = Fixture::new([say("yes.")]).await;
    test.ctx().add_adapter("acme", Stalls(vec![text("Well, ")]));
    test.run_and_cancel(seconds(1)).await;

    test.ctx().add_adapter("acme", AsAdapter::new(test.model.clone()));
    test.resume().await.unwrap();
    let go_on = "Your last reply was cut off. Go on from where it stopped.";
    assert_eq!(test.conversation(), ["go", "Well, ", go_on, "yes."]);
}

#[tokio::test(start_paused = true)]
async fn a_cancel_before_any_text_logs_no_reply_and_takes_no_time() {
    for time_limit in [None, Some(30)] {
        let test = Fixture::new([say("late").after(seconds(60))]).await;
        if let Some(limit) = time_limit {
            limit_time(&test, limit).await;
        }
        let began = Instant::now();
        assert_eq!(stop_reason(test.run_and_cancel(seconds(1)).await), EndReason::Interrupted);
        assert_eq!(began.elapsed(), seconds(1), "with the time limit {time_limit:?}");
        assert_eq!(test.kinds_after_prompt().await, "turn/cancel step/end turn/end");
    }
}

#[tokio::test(start_paused = true)]
async fn a_cancel_lets_a_running_tool_hand_in_what_it_has_and_starts_no_other() {
    let test = Fixture::new([work(&[60, 60]).into()]).await.with_tools();
    let began = Instant::now();
    assert_eq!(stop_reason(test.run_and_cancel(seconds(1)).await), EndReason::Interrupted);
    assert_eq!(began.elapsed(), seconds(1));
    assert_eq!(test.conversation()[2..], ["half of it", "Not run: the turn was stopped first."]);
}

#[tokio::test(start_paused = true)]
async fn a_cancel_drops_a_handler_before_the_request() {
    let test = Fixture::new([]).await;
    test.ctx().around(BeforeRequest, |_, _| pending());
    test.run_and_cancel(seconds(1)).await;
    assert_eq!(test.kinds_after_prompt().await, "turn/cancel step/end turn/end");
}

#[tokio::test(start_paused = true)]
async fn a_cancel_drops_a_handler_of_a_failure() {
    let test = Fixture::new([overflow().into()]).await;
    test.ctx().around(RequestFailed, |_, _| pending());
    assert_eq!(stop_reason(test.run_and_cancel(seconds(1)).await), EndReason::Interrupted);
    assert_eq!(test.kinds_after_prompt().await, "request/error turn/cancel step/end turn/end");
}

#[tokio::test(start_paused = true)]
async fn a_handler_that_cancels_keeps_the_request_from_being_logged_or_sent() {
    let test = Fixture::new([say("never")]).await.with_tools();
    test.ctx().around(BeforeRequest, async |header, next| {
        let cancel = TurnCancel::new("plugin", EndReason::Stuck).detail("again".to_owned());
        next.context().session()?.append(cancel).await?;
        next.run(header).await
    });
    test.run("go").await.unwrap();

    assert_eq!(test.kinds_after_prompt().await, "turn/cancel step/end turn/end");
    let end = TurnEnd::new(EndReason::Stuck).detail("again".to_owned());
    assert_eq!(test.events_of_kind("turn/end").await, [end.into()]);
    assert_eq!(test.model.calls(), []);
}

#[tokio::test(start_paused = true)]
async fn the_cancel_of_a_subagent_does_not_stop_its_parent() {
    let test = Fixture::new([say("Done.").after(seconds(2))]).await;
    let subagent = async {
        sleep(seconds(1)).await;
        let cancel = TurnCancel::new(USER, EndReason::Interrupted);
        test.ctx().child().emit(&Record::new(9, 0, cancel));
    };
    let (outcome, ()) = tokio::join!(test.run("go"), subagent);
    assert_eq!(outcome.unwrap().text(), "Done.");
}

#[tokio::test(start_paused = true)]
async fn the_time_limit_spans_the_steps_of_a_turn_and_is_logged_as_a_cancel() {
    let test = Fixture::new([work(&[3]).into(), say("late").after(seconds(3))]).await.with_tools();
    limit_time(&test, 5).await;
    let began = Instant::now();
    assert_eq!(stop_reason(test.run("go").await.unwrap()), EndReason::TimeLimit);
    assert_eq!(began.elapsed(), seconds(5));

    let cancel = TurnCancel::new("agent-loop", EndReason::TimeLimit);
    assert_eq!(test.events_of_kind("turn/cancel").await, [cancel.into()]);
}

#[tokio::test(start_paused = true)]
async fn each_turn_has_the_whole_time_limit() {
    let test = Fixture::new([say("one").after(seconds(4)), say("two").after(seconds(4))]).await;
    limit_time(&test, 5).await;
    test.agent.follow_up("first").await.unwrap();
    test.run("second").await.unwrap();
    assert_eq!(test.conversation(), ["first", "one", "second", "two"]);
}

#[tokio::test(start_paused = true)]
async fn time_spent_waiting_for_an_approval_does_not_count() {
    let test = Fixture::new([work(&[4]).into(), say("Done.")]).await.with_tools();
    test.ctx().add_guard(|_: &Call| Verdict::Ask("it costs".into()));
    limit_time(&test, 5).await;
    test.run("go").await.unwrap();

    sleep(seconds(60)).await;
    let approval = ApprovalDecision::new(&test.agent.waiting()[0].id, true);
    test.agent.decide(approval).await.unwrap();
    assert_eq!(test.resume().await.unwrap().text(), "Done.");
}

#[tokio::test(start_paused = true)]
async fn the_loop_leaves_no_observer_behind() {
    /// An observer is a contribution of this type.
    type Observer = dyn Fn(&Record, &Context) + Send + Sync;

    let test = Fixture::new([]).await;
    let watch = CancelWatch::new(test.ctx(), test.session.clone());
    assert_eq!(test.ctx().all::<Observer>().len(), 1);
    drop(watch);
    assert_eq!(test.ctx().all::<Observer>().len(), 0);
}
