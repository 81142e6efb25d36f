//! Whole turns: tools, suspension, limits and failed requests.

use super::fixture::{Fixture, overflow, say, stop_reason, work};
use minidsh_agent_api::{AgentError, Outcome, RequestFailed};
use minidsh_eventbus::EventBus;
use minidsh_llm_api::{ModelResponse, StopReason, Usage};
use minidsh_session_api::{
    ApprovalDecision, Delivery, EndReason, InputQueued, Limits, Prices, TurnEnd,
};
use minidsh_tools_api::{Call, ToolsContext, Verdict};

#[tokio::test(start_paused = true)]
async fn a_turn_goes_on_until_the_model_calls_no_tool() {
    let test = Fixture::new([work(&[1]).into(), say("Done.")]).await.with_tools();
    assert_eq!(test.run("go").await.unwrap(), Outcome::Done("Done.".into()));
    assert_eq!(
        test.kinds_after_prompt().await,
        "request/header assistant/message tool/call tool/start tool/result step/end \
        step/start assistant/message step/end turn/end"
    );
    assert_eq!(test.model.calls()[1].messages[2].content, "all of it");
}

#[tokio::test(start_paused = true)]
async fn a_call_without_a_pipeline_is_an_error_that_can_be_put_right() {
    let test = Fixture::new([work(&[0]).into(), say("Done.")]).await;
    let outcome = test.run("go").await;
    assert!(matches!(outcome, Err(AgentError::Missing(_))), "{outcome:?}");

    let test = test.with_tools();
    assert_eq!(test.resume().await.unwrap().text(), "Done.");
}

#[tokio::test(start_paused = true)]
async fn a_turn_that_waits_is_synced_and_goes_on_after_the_decision() {
    let test = Fixture::new([work(&[0]).into(), say("Done.")]).await.with_tools();
    test.ctx().add_guard(|_: &Call| Verdict::Ask("it costs".into()));
    let Outcome::Suspended(waiting) = test.run("go").await.unwrap() else { panic!("it waits") };
    assert_eq!(waiting.len(), 1);
    assert_eq!(test.session.syncs(), 1);

    test.agent.decide(ApprovalDecision::new(&waiting[0].id, true)).await.unwrap();
    assert_eq!(test.resume().await.unwrap().text(), "Done.");
}

#[tokio::test(start_paused = true)]
async fn steering_that_arrives_just_as_the_turn_would_end_joins_it() {
    let test = Fixture::new([say("one"), say("two")]).await;
    // Record 7 is the end of the first step.
    test.session.intrude(7, InputQueued::new("late", "and this", Delivery::NextStep));
    test.run("go").await.unwrap();

    assert_eq!(test.conversation(), ["go", "one", "and this", "two"]);
    assert_eq!(test.events_of_kind("turn/end").await.len(), 1);
}

/// Three steps of 1,010 tokens and two seconds each, and then an answer. `limit` must stop them in
/// the second or the third, and leave enough for the rest after a resume.
async fn check_limit(limit: fn(&mut Limits), reason: EndReason) {
    let step = ModelResponse::new(work(&[2]), StopReason::ToolUse, Usage::new(1000, 10));
    let mut script = vec![step.into(); 3];
    script.push(say("Done."));
    let test = Fixture::new(script).await.with_tools();
    let configured = test.agent.configure(|config| {
        config.prices = Some(Prices::new(1.0, 5.0));
        limit(&mut config.limits);
    });
    configured.await.unwrap();

    assert_eq!(stop_reason(test.run("go").await.unwrap()), reason);
    assert_eq!(test.resume().await.unwrap().text(), "Done.", "after {reason:?}");
    assert_eq!(test.agent.session().state().spent().usage.total(), 3030, "after {reason:?}");
}

#[tokio::test(start_paused = true)]
async fn each_limit_stops_the_turn_and_counts_afresh_after_a_resume() {
    check_limit(|limits| limits.steps = 2, EndReason::StepLimit).await;
    check_limit(|limits| limits.tokens = Some(2000), EndReason::TokenLimit).await;
    check_limit(|limits| limits.cost = Some(0.002), EndReason::CostLimit).await;
    check_limit(|limits| limits.time_ms = Some(5000), EndReason::TimeLimit).await;
}

#[tokio::test(start_paused = true)]
async fn a_limit_of_nothing_allows_one_step() {
    let test = Fixture::new([work(&[0]).into()]).await.with_tools();
    test.agent.configure(|config| config.limits.tokens = Some(0)).await.unwrap();
    assert_eq!(stop_reason(test.run("go").await.unwrap()), EndReason::TokenLimit);
    assert_eq!(test.model.calls().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_failure_that_no_one_mends_ends_the_turn_with_what_the_handlers_made_of_it() {
    let test = Fixture::new([overflow().into()]).await;
    test.ctx().around(RequestFailed, |error, next| next.run(error.with_advice("say less")));
    let advised = overflow().with_advice("say less");

    assert_eq!(test.run("go").await.unwrap_err().to_string(), advised.to_string());
    assert_eq!(test.kinds_after_prompt().await, "request/error step/end turn/end");
    let end = TurnEnd::new(EndReason::Error).error(Box::new(advised));
    assert_eq!(test.events_of_kind("turn/end").await, [end.into()]);
}

#[tokio::test(start_paused = true)]
async fn a_mended_failure_is_followed_by_a_new_step() {
    let test = Fixture::new([overflow().into(), say("Done.")]).await;
    test.ctx().around(RequestFailed, async |_, _| Ok(()));

    assert_eq!(test.run("go").await.unwrap().text(), "Done.");
    assert_eq!(
        test.kinds_after_prompt().await,
        "request/error step/end step/start assistant/message step/end turn/end"
    );
}

#[tokio::test(start_paused = true)]
async fn a_failure_whose_handler_fails_is_offered_again() {
    let test = Fixture::new([overflow().into(), say("Done.")]).await;
    let faulty = test.ctx().group();
    faulty.context().around(RequestFailed, async |_, _| Err(AgentError::Plugin("a bug".into())));
    assert_eq!(test.run("go").await.unwrap_err().to_string(), "a bug");
    assert_eq!(test.kinds_after_prompt().await, "request/error");

    faulty.unmount();
    test.ctx().around(RequestFailed, async |_, _| Ok(()));
    assert_eq!(test.resume().await.unwrap().text(), "Done.");
}
