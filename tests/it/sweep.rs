//! Crashes at every point of a few scenarios. A sweep panics at the first crash after which an
//! effect is repeated or the story ends differently, and else returns how many it tried.

use crate::{counted, scripted};
use minidsh::prelude::*;
use minidsh::subagent::SubagentTool;
use minidsh::tools_api::{FnTool, Footprint};
use minidsh_testkit::*;
use minidsh_tests::scenario;

fn parallel(name: &str) -> FnTool {
    let (tool, _) = counted(name);
    tool.with_footprint(|_| Footprint::new())
}

fn shop(script: impl IntoIterator<Item = Scripted>) -> Builder {
    scripted(script)
        .tool(parallel("look").read_only())
        .tool(parallel("ship"))
        .tool(parallel("pay"))
        .tool(SubagentTool::default())
        .ask_before("pay")
}

fn all_three() -> Scripted {
    calls([("look", json!({})), ("ship", json!({})), ("pay", json!({}))])
}

async fn assert_survives(sweep: Sweep<'_>, least_crashes: usize) {
    let crashes = sweep.run().await;
    assert!(crashes > least_crashes, "only {crashes} crashes were tried");
}

#[tokio::test(start_paused = true)]
async fn parallel_calls_approvals_and_steering() {
    let agent = || shop([all_three(), say("done"), say("again")]);
    let sweep = Sweep::new(agent).prompt("go").prompt("more").steer_during(1, "and quickly");
    assert_survives(sweep, 300).await;
}

#[tokio::test(start_paused = true)]
async fn cancels_and_a_denial() {
    let agent = || shop([all_three(), all_three(), say("done")]);
    let sweep = Sweep::new(agent).prompt("go").deny("pay").cancel_after(1).cancel_during(2);
    assert_survives(sweep, 300).await;
}

#[tokio::test(start_paused = true)]
async fn a_subagent_that_needs_an_approval() {
    let task = || call("task", json!({"prompt": "Do it."}));
    let agent = || shop([task(), all_three(), say("did it"), say("done")]);
    assert_survives(Sweep::new(agent).prompt("go"), 300).await;
}

#[tokio::test(start_paused = true)]
async fn compaction() {
    let agent = || {
        let long = say("long ".repeat(900));
        let script = [long, say("Half."), say("A summary."), call("ship", json!({})), say("done")];
        shop(script).configure(|config| config.context_window = Some(1500))
    };
    let undisturbed = agent().build().await.unwrap();
    undisturbed.run("talk").await.unwrap();
    undisturbed.run("ship").await.unwrap();
    assert!(transcript(undisturbed.session()).contains("A summary."), "nothing was compacted");

    assert_survives(Sweep::new(agent).prompt("talk").prompt("ship"), 300).await;
}

#[tokio::test(start_paused = true)]
async fn a_generated_scenario() {
    assert_survives(scenario::sweep(0), 100).await;
}

/// Takes two deliveries to one key, a deadline and an answer, and says what it got.
fn escrow() -> FnTool {
    let escrow = tool_with((), "escrow", "", async |(), _: Map, call: Call| {
        let day = std::time::Duration::from_secs(24 * 60 * 60);
        let deposit: u32 = call.wait_for("paid")?;
        let rest: u32 = call.wait_for("paid")?;
        let tip: Option<u32> = call.wait_for_within("tip", day)?;
        let is_happy: bool = call.ask("Happy?")?;
        Ok(format!("{deposit} {rest} {tip:?} {is_happy}"))
    });
    escrow.with_effect(Effect::Resumable)
}

fn paid_and_edited(sweep: Sweep<'_>) -> Sweep<'_> {
    sweep.deliver_early("paid", 1).deliver("paid", 2).answer(true).edit("pay", json!({"cents": 5}))
}

#[tokio::test(start_paused = true)]
async fn waits_deliveries_a_deadline_and_an_edited_approval() {
    let both = || calls([("escrow", json!({})), ("pay", json!({"cents": 900}))]);
    let agent = || shop([both(), say("done")]).tool(escrow());
    assert_survives(paid_and_edited(Sweep::new(agent).prompt("go")), 300).await;
}

#[tokio::test(start_paused = true)]
async fn the_same_inside_a_subagent() {
    let task = || call("task", json!({"prompt": "Do it."}));
    let both = || calls([("escrow", json!({})), ("pay", json!({"cents": 900}))]);
    let agent = || shop([task(), both(), say("did it"), say("done")]).tool(escrow());
    assert_survives(paid_and_edited(Sweep::new(agent).prompt("go")), 300).await;
}

#[tokio::test(start_paused = true)]
async fn a_wait_that_never_ends() {
    let agent = || shop([call("escrow", json!({}))]).tool(escrow());
    assert_survives(Sweep::new(agent).prompt("go"), 100).await;
}

#[tokio::test(start_paused = true)]
async fn generated_scenarios_survive_every_other_fault() {
    for seed in 0..6 {
        assert!(scenario::sweep(seed).run_faults().await > 20, "seed {seed}");
    }
}
