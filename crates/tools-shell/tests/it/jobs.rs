//! Commands in the background, in a whole agent.

use minidsh::Agent;
use minidsh::session::MemoryStore;
use minidsh_shell::LocalShell;
use minidsh_test_support::{is_running, until};
use minidsh_testkit::{Scripted, ScriptedModel, call, say};
use minidsh_tools_shell::ShellTool;
use serde_json::json;
use std::fs;
use tempfile::TempDir;

/// Prints a line, and sleeps in a process whose id is in the file `pid`.
const SERVER: &str = "sleep 60 & echo $! >> pid; echo listening; wait";

struct Desk {
    folder: TempDir,
    store: MemoryStore,
}

impl Desk {
    fn new() -> Self {
        Desk { folder: tempfile::tempdir().unwrap(), store: MemoryStore::new() }
    }

    /// Opens the desk's one session, and runs a turn that has these steps.
    async fn run(&self, steps: impl IntoIterator<Item = Scripted>) -> Agent {
        let agent = Agent::builder()
            .model(ScriptedModel::new(steps.into_iter().chain([say("Done.")])))
            .plugin(self.store.clone())
            .plugin(LocalShell::new(self.folder.path()).without_sandbox())
            .plugin(ShellTool::default().with_jobs())
            .session("s")
            .build()
            .await
            .unwrap();
        agent.run("Go.").await.unwrap();
        agent
    }

    /// It fails if the server was started twice.
    async fn assert_server_ends(&self) {
        let pid = fs::read_to_string(self.folder.path().join("pid")).unwrap();
        assert_eq!(pid.lines().count(), 1);
        until("the server has ended", || !is_running(pid.trim())).await;
    }
}

fn start(command: &str) -> Scripted {
    call("shell", json!({"command": command, "background": true}))
}

fn wait_for(what: &str) -> Scripted {
    call("job_output", json!({"job": 1, "wait": what}))
}

/// How often the model has been shown `text`, in results and messages.
fn times_told(agent: &Agent, text: &str) -> usize {
    let messages = agent.session().derive_messages();
    messages.iter().filter(|message| message.content.contains(text)).count()
}

#[tokio::test]
async fn output_is_given_once_and_a_stop_ends_the_group() {
    let desk = Desk::new();
    let stop = call("job_stop", json!({"job": 1}));
    let agent = desk.run([start(SERVER), wait_for("output"), stop]).await;

    assert_eq!(times_told(&agent, "listening\n[Job 1 is still running"), 1);
    assert_eq!(times_told(&agent, "listening"), 1);
    assert_eq!(times_told(&agent, "was stopped"), 1);
    desk.assert_server_ends().await;
}

#[tokio::test]
async fn an_end_is_told_once_at_a_later_step() {
    let pause = || call("shell", json!({"command": "sleep 0.5"}));
    let agent = Desk::new().run([start("exit 3"), pause(), pause()]).await;
    assert_eq!(times_told(&agent, "Job 1 (exit 3) has ended with exit status 3."), 1);
}

#[tokio::test]
async fn a_job_ends_with_its_agent_and_the_next_one_is_told() {
    let desk = Desk::new();
    desk.run([start(SERVER), wait_for("output")]).await.close().await;
    let agent = desk.run([start("true")]).await;

    assert_eq!(times_told(&agent, "was ended when minidsh last stopped"), 1);
    assert_eq!(times_told(&agent, "Started job 2."), 1);
    desk.assert_server_ends().await;
}

#[tokio::test]
async fn a_job_that_does_not_exist_is_named() {
    let agent = Desk::new().run([start("true"), call("job_output", json!({"job": 7}))]).await;
    assert_eq!(times_told(&agent, "There is no job 7. The last is job 1."), 1);
}
