//! What a child is given, and what its parent gets back.

use crate::{Payments, delegating, first_child, first_link, results, stop_reason, task};
use minidsh::llm_api::{ErrorKind, ModelResponse, StopReason, Usage};
use minidsh::prelude::*;
use minidsh::session_api::ToolOutcome;
use minidsh::tools_api::{CallKind, ExecutionMode, Intent};
use minidsh_subagent::SubagentTool;
use minidsh_testkit::{Map, ScriptedModel, call, calls, fail, json, say};
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::{Barrier, Notify};

#[tokio::test]
async fn a_child_sees_only_its_prompt_and_its_answer_is_the_result() {
    let model = ScriptedModel::new([task(), say("My part is done."), say("done")]);
    let builder = Agent::builder().model(model.clone()).tool(SubagentTool::default());
    let agent = builder.system("Be brief.").build().await.unwrap();

    agent.run("A secret plan").await.unwrap();

    let seen_by_child = &model.calls()[1].messages;
    assert_eq!(*seen_by_child, [Message::system("Be brief."), Message::user("Do your part.")]);
    let result = &results(&agent).await[0];
    assert_eq!(result.outcome, ToolOutcome::Ok);
    assert_eq!(result.result, "My part is done.");
}

#[tokio::test]
async fn the_two_logs_name_each_other() {
    let builder = delegating([task(), say("mine"), say("done")]);
    let agent = builder.session("parent").workspace("/project").build().await.unwrap();

    agent.run("go").await.unwrap();

    let result = &results(&agent).await[0];
    let parent = agent.session().state();
    let child_id = format!("{}-{}", parent.start().unwrap().uid, result.id);
    let link = first_link(&agent).await;
    assert_eq!(link.call, result.id);
    assert_eq!(link.session, child_id);
    assert_eq!(result.meta["session"], child_id);

    let child = first_child(&agent).await;
    assert_eq!(child.start().unwrap().parent.as_deref(), Some("parent"));
    assert_eq!(child.start().unwrap().workspace.as_deref(), Some("/project"));
}

#[tokio::test]
async fn setup_changes_the_child_and_not_the_parent() {
    let model = ScriptedModel::new([task(), say("mine"), say("done")]);
    let subagent = SubagentTool::default().with_setup(|child| child.mask::<dyn Tool>("pay"));
    let builder = Agent::builder().model(model.clone()).tool(Payments::default().tool());
    let agent = builder.tool(subagent).build().await.unwrap();

    agent.run("go").await.unwrap();

    let can_pay: Vec<bool> = model
        .calls()
        .iter()
        .map(|request| request.tools.iter().any(|tool| tool.name == "pay"))
        .collect();
    assert_eq!(can_pay, [true, false, true]);
}

#[tokio::test]
async fn a_child_has_its_parents_guards() {
    let payments = Payments::default();
    let no_payments = |call: &Call| match call.name() {
        "pay" => Verdict::Deny("not today".into()),
        _ => Verdict::Allow,
    };
    let builder = delegating([task(), call("pay", json!({})), say("I could not."), say("done")]);
    let agent = builder.tool(payments.tool()).guard(no_payments).build().await.unwrap();

    agent.run("go").await.unwrap();

    assert_eq!(payments.count(), 0);
    let seen_by_child = first_child(&agent).await.derive_messages();
    assert_eq!(seen_by_child[2].content, "Permission denied: not today");
}

#[tokio::test]
async fn a_child_that_stops_gives_an_error_with_its_last_words() {
    let cut_off =
        ModelResponse::new(Message::assistant("I was"), StopReason::MaxTokens, Usage::default());
    let agent = delegating([task(), cut_off.into(), say("done")]).build().await.unwrap();

    agent.run("go").await.unwrap();

    let result = &results(&agent).await[0];
    assert_eq!(result.outcome, ToolOutcome::Error);
    assert_eq!(
        result.result,
        "The subagent stopped: the model's output limit cut off its answer. It last said: I was"
    );
}

#[tokio::test]
async fn a_child_that_fails_gives_an_error_and_its_parent_goes_on() {
    let script = [task(), fail(ErrorKind::BadRequest, "no such model"), say("done")];
    let agent = delegating(script).build().await.unwrap();

    assert_eq!(agent.run("go").await.unwrap().text(), "done");

    let result = &results(&agent).await[0];
    assert_eq!(result.outcome, ToolOutcome::Error);
    assert!(result.result.starts_with("The subagent failed: "), "{result:?}");
    assert!(result.result.contains("no such model"), "{result:?}");
}

#[tokio::test(start_paused = true)]
async fn a_cancel_reaches_the_child() {
    let started = Arc::new(Notify::new());
    let hang = tool_with(started.clone(), "hang", "Hangs", async |started, _: Map, _| {
        started.notify_one();
        Ok(std::future::pending::<String>().await)
    });
    let agent = delegating([task(), call("hang", json!({}))]).tool(hang).build().await.unwrap();
    let cancel = async {
        started.notified().await;
        agent.cancel().await.unwrap();
    };

    let (outcome, ()) = tokio::join!(agent.run("go"), cancel);

    assert_eq!(stop_reason(outcome.unwrap()), EndReason::Interrupted);
    let child = first_child(&agent).await;
    assert!(child.last_turn().unwrap().cancel.is_some());
}

#[tokio::test(start_paused = true)]
async fn parallel_children_run_side_by_side() {
    // Neither call of `meet` returns until both have begun.
    let meet = tool_with(Arc::new(Barrier::new(2)), "meet", "", async |both, _: Map, _| {
        both.wait().await;
        Ok("met")
    });
    let model = ScriptedModel::new([
        calls([("task", json!({"prompt": "One"})), ("task", json!({"prompt": "Two"}))]),
        call("meet", json!({})),
        call("meet", json!({})),
        say("mine"),
        say("mine"),
        say("done"),
    ]);
    let builder = Agent::builder().model(model).tool(meet);
    let agent = builder.tool(SubagentTool::default().in_parallel()).build().await.unwrap();

    let ended = tokio::time::timeout(Duration::from_secs(60), agent.run("go")).await;

    assert_eq!(ended.expect("the children meet").unwrap().text(), "done");
}

#[tokio::test]
async fn a_call_outside_a_session_is_refused() {
    let ctx = Scope::new();
    let call = Call::new(&ctx, "c", "task", json!({"prompt": "Do it."}));
    let error = SubagentTool::default().call(call).await.unwrap_err();
    assert_eq!(error.to_string(), "A subagent needs a parent with a session.");
}

#[tokio::test]
async fn it_tells_schedulers_and_guards_what_it_does() {
    let tool = SubagentTool::default();
    let ctx = Scope::new();
    let call = Call::new(&ctx, "c", "task", json!({"prompt": "Do it."}));
    assert_eq!(tool.execution_mode(), ExecutionMode::Exclusive);
    assert_eq!(tool.effect(), Effect::Resumable);
    assert_eq!(tool.intent(&call).await.unwrap(), Intent::Delegate);
}

#[test]
fn a_call_is_described_as_delegating_its_prompt() {
    let tool = SubagentTool::new("review", "Reviews");
    for (args, subject) in [
        (json!({"prompt": "Check it."}), Some("Check it.")),
        (json!({"command": "ls", "prompt": "Check it."}), Some("Check it.")),
        (json!({"prompt": 7}), None),
        (json!(null), None),
    ] {
        let description = tool.describe(&args);
        assert_eq!(description.kind(), CallKind::Delegate, "the kind for {args}");
        assert_eq!(description.subject(), subject, "the subject for {args}");
    }
}
