use super::fixture::{Fixture, overflow, say, work};
use crate::BatchedSteps;
use minidsh_agent_api::RequestFailed;
use minidsh_eventbus::EventBus;

fn open_turn(number: u64) -> String {
    format!(
        "open invoke_agent gen_ai.operation.name=\"invoke_agent\" gen_ai.conversation.id=\"s\" \
        turn={number}"
    )
}

#[tokio::test(start_paused = true)]
async fn each_turn_and_step_has_one_span_around_its_work() {
    let test = Fixture::new([work(&[0]).into(), say("one"), say("two")]).await.with_tools();
    test.agent.follow_up("first").await.unwrap();
    test.run("second").await.unwrap();

    let expected = [
        &open_turn(1),
        "open invoke_agent/step step=1",
        "open invoke_agent/step/chat",
        "close chat",
        "open invoke_agent/step/execute_tool",
        "close execute_tool",
        "close step",
        "open invoke_agent/step step=2",
        "open invoke_agent/step/chat",
        "close chat",
        "close step",
        "close invoke_agent",
        &open_turn(2),
        "open invoke_agent/step step=1",
        "open invoke_agent/step/chat",
        "close chat",
        "close step",
        "close invoke_agent",
    ];
    assert_eq!(test.spans.lines(), expected);
}

#[tokio::test(start_paused = true)]
async fn a_failure_is_handled_within_its_step_and_closes_both_spans() {
    let test = Fixture::new([overflow().into(), say("two")]).await;
    test.ctx().around(RequestFailed, async |error, next| {
        drop(tracing::info_span!("handler"));
        next.run(error).await
    });
    test.agent.follow_up("first").await.unwrap();
    test.run("second").await.unwrap();

    let expected = [
        "open invoke_agent/step/handler",
        "close handler",
        "close step",
        "close invoke_agent",
        &open_turn(2),
    ];
    assert_eq!(test.spans.lines()[4..9], expected);
}

#[tokio::test(start_paused = true)]
async fn steps_that_are_batched_have_the_same_spans() {
    let mut lines = Vec::new();
    for is_batched in [false, true] {
        let test = Fixture::new([work(&[0]).into(), say("one")]).await.with_tools();
        if is_batched {
            test.agent.context().mount(BatchedSteps).unwrap();
        }
        test.run("go").await.unwrap();
        lines.push(test.spans.lines());
    }
    assert_eq!(lines[0], lines[1]);
}
