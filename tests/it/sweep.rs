use crate::{counted, scripted};
use minidsh::prelude::*;
use minidsh_testkit::*;
use minidsh_tests::scenario;

fn shop(script: impl IntoIterator<Item = Scripted>) -> Builder {
    let parallel = |name| counted(name).0.with_footprint(|_| Default::default());
    let builder = scripted(script)
        .tool(counted("look").0.read_only())
        .tool(parallel("ship"))
        .tool(parallel("pay"));
    builder.tool(minidsh::subagent::SubagentTool::default()).ask_before("pay")
}

fn all_three() -> Scripted {
    calls(["look", "ship", "pay"].map(|name| (name, json!({}))))
}

#[tokio::test(start_paused = true)]
async fn parallel_calls_approvals_and_steering() {
    let sweep =
        Sweep::new(|| shop([all_three(), say("done"), say("again")])).prompt("go").prompt("more");
    assert!(sweep.steer_during(1, "and quickly").run().await > 300);
}

#[tokio::test(start_paused = true)]
async fn cancels_and_a_denial() {
    let sweep =
        Sweep::new(|| shop([all_three(), all_three(), say("done")])).prompt("go").deny("pay");
    assert!(sweep.cancel_after(1).cancel_during(2).run().await > 300);
}

#[tokio::test(start_paused = true)]
async fn a_subagent_that_needs_an_approval() {
    let script =
        || [call("task", json!({"prompt": "Do it."})), all_three(), say("did it"), say("done")];
    assert!(Sweep::new(|| shop(script())).prompt("go").run().await > 300);
}

#[tokio::test(start_paused = true)]
async fn compaction() {
    let script = || {
        [
            say("long ".repeat(900)),
            say("Half."),
            say("A summary."),
            call("ship", json!({})),
            say("done"),
        ]
    };
    let agent = || shop(script()).configure(|config| config.context_window = Some(1500));
    let once = agent().build().await.unwrap();
    once.run("talk").await.and(once.run("ship").await).unwrap();
    assert!(transcript(once.session()).contains("A summary."));
    assert!(Sweep::new(agent).prompt("talk").prompt("ship").run().await > 300);
}

#[tokio::test(start_paused = true)]
async fn a_generated_scenario() {
    assert!(scenario::sweep(0).run().await > 100);
}

#[tokio::test(start_paused = true)]
#[should_panic = "ends differently"]
async fn a_tool_that_calls_itself_read_only_and_is_not_fails_the_sweep() {
    let agent = || {
        let (bump, runs) = counted("bump");
        let builder =
            scripted([call("bump", json!({})), call("bump", json!({"again": 1})), say("done")])
                .tool(bump.read_only());
        builder
            .around(AfterTool, move |_, _| std::future::ready(ToolOutput::ok(runs().to_string())))
    };
    Sweep::new(agent).prompt("go").run().await;
}
