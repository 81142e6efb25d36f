//! A context that has what MCP servers need, in place of an agent.

use minidsh_context::Scope;
use minidsh_eventbus::EventBus;
use minidsh_message::ToolCall;
use minidsh_tools_api::{Tool, ToolOutput, ToolsContext};
use minidsh_tools_mcp::{McpConfig, McpProblem};
use serde_json::{Value, json};
use std::sync::{Arc, Mutex};

pub(crate) struct Host {
    pub(crate) ctx: Scope,
    problems: Arc<Mutex<Vec<String>>>,
}

impl Host {
    /// A host that is connected to `servers`, which is the value of `mcpServers`.
    pub(crate) async fn connected_to(servers: Value) -> Host {
        let ctx = Scope::new();
        ctx.mount(minidsh_tools::ToolPipeline::default()).unwrap();
        ctx.mount(minidsh_shell::LocalShell::new(".")).unwrap();
        let problems = Arc::new(Mutex::new(Vec::new()));
        let reported = problems.clone();
        ctx.on(move |problem: &McpProblem, _| reported.lock().unwrap().push(problem.to_string()));

        let host = Host { ctx, problems };
        host.connect(servers).await;
        host
    }

    pub(crate) async fn connect(&self, servers: Value) {
        let config: McpConfig = json!({"mcpServers": servers}).to_string().parse().unwrap();
        config.connect(&self.ctx).await;
    }

    /// The problems so far, one on each line.
    pub(crate) fn problems(&self) -> String {
        self.problems.lock().unwrap().join("\n")
    }

    /// The names that a model would be offered, in order.
    pub(crate) fn tool_names(&self) -> Vec<String> {
        let specs = self.ctx.tools().unwrap().specs(&self.ctx);
        specs.iter().map(|spec| spec.name.clone()).collect()
    }

    pub(crate) fn tool(&self, name: &str) -> Option<Arc<dyn Tool>> {
        self.ctx.named::<dyn Tool>(name)
    }

    pub(crate) async fn call(&self, name: &str) -> ToolOutput {
        self.call_with(name, json!({})).await
    }

    pub(crate) async fn call_with(&self, name: &str, args: Value) -> ToolOutput {
        let calls = [ToolCall::new("c", name, args)];
        self.ctx.tools().unwrap().call(&self.ctx, &calls).await.remove(0)
    }
}

#[track_caller]
pub(crate) fn assert_contains(text: &str, expected: &str) {
    assert!(text.contains(expected), "{expected:?} is not in {text:?}");
}
