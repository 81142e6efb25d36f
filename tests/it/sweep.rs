use crate::{counted, scripted};
use minidsh::prelude::*;
use minidsh_testkit::*;
use minidsh_tests::scenario;
use std::collections::BTreeSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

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

#[tokio::test(start_paused = true)]
async fn each_run_ends_with_the_users_own_check() {
    let (ship, shipped) = counted("ship");
    let (before, counts) = (AtomicUsize::new(0), Mutex::new(BTreeSet::new()));
    let agent = || scripted([call("ship", json!({})), say("done")]).tool(ship.clone());
    let check = || _ = counts.lock().unwrap().insert(shipped() - before.swap(shipped(), Relaxed));
    Sweep::new(agent).prompt("go").after_each(check).run().await;
    assert_eq!(counts.into_inner().unwrap(), [0, 1].into());
}

#[tokio::test(start_paused = true)]
#[should_panic = "expected steps"]
async fn a_script_that_runs_out_fails_the_sweep() {
    Sweep::new(|| shop([all_three()])).prompt("go").run().await;
}

#[tokio::test(start_paused = true)]
#[should_panic = "could not start"]
async fn a_misspelt_call_fails_the_sweep() {
    Sweep::new(|| shop([call("shp", json!({})), say("done")])).prompt("go").run().await;
}

#[tokio::test(start_paused = true)]
#[should_panic = "no such tool"]
async fn a_misspelt_denial_fails_the_sweep() {
    Sweep::new(|| shop([all_three(), say("done")])).prompt("go").deny("py").run().await;
}
