//! Letting a command out of the sandbox.

use minidsh::Agent;
use minidsh_testkit::{ScriptedModel, call, say};
use minidsh_tools_shell::ShellTool;
use minidsh_tools_shell::context::Context;
use minidsh_tools_shell::shell_api::{Exit, Output, Sandboxing, Shell, async_trait};
use serde_json::{Value, json};
use std::{io, sync::Arc};

/// Refuses every command that runs inside.
struct StrictShell(Sandboxing);

#[async_trait]
impl Shell for StrictShell {
    async fn run(&self, _: &Context, _: &str, output: &mut Output<'_>) -> io::Result<Exit> {
        output(b"Permission denied");
        let mut exit = Exit::new(1);
        exit.confinement = Some("Nothing may be written.".into());
        Ok(exit)
    }

    fn sandboxing(&self) -> Sandboxing {
        self.0
    }

    async fn run_unconfined(
        &self,
        _: &Context,
        _: &str,
        output: &mut Output<'_>,
    ) -> io::Result<Exit> {
        output(b"ran outside");
        Ok(Exit::new(0))
    }
}

async fn after_calling(sandboxing: Sandboxing, args: Value) -> Agent {
    let builder = Agent::builder().model(ScriptedModel::new([call("shell", args), say("Done.")]));
    builder.context().provide::<dyn Shell>(Arc::new(StrictShell(sandboxing)));
    let agent = builder.plugin(ShellTool::default().with_sandbox_exit()).build().await.unwrap();
    agent.run("Go.").await.unwrap();
    agent
}

fn result_of(agent: &Agent) -> String {
    agent.session().derive_messages()[2].content.clone()
}

#[tokio::test]
async fn a_refusal_names_the_way_out() {
    let agent = after_calling(Sandboxing::On, json!({"command": "make"})).await;
    assert!(result_of(&agent).ends_with("send it with `sandbox: false`.]"));
}

#[tokio::test]
async fn no_command_runs_outside_unasked() {
    for (sandboxing, args) in [
        (Sandboxing::On, json!({"command": "make", "sandbox": false})),
        (Sandboxing::On, json!({"command": "make", "dangerouslyDisableSandbox": true})),
        (Sandboxing::Missing, json!({"command": "make"})),
    ] {
        let agent = after_calling(sandboxing, args.clone()).await;
        assert_eq!(agent.waiting().len(), 1, "{args}");

        agent.approve_all().await.unwrap();
        assert_eq!(result_of(&agent), "ran outside\n[exit status 0]", "{args}");
    }
}
