//! A stand-in editor that speaks raw JSON-RPC to a server in this process.

use minidsh_agent_api::Agent;
use minidsh_context::{Context, Scope};
use minidsh_llm::{Scripted, ScriptedModel};
use minidsh_llm_api::{AsAdapter, LlmContext};
use minidsh_message::{Message, ToolCall};
use minidsh_session_api::{SessionSpec, Store};
use minidsh_tools_api::{Call, ToolsContext, Verdict};
use serde_json::{Value, json};
use std::{io, sync::Arc, time::Duration};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream, Lines};

pub(crate) fn say(text: &str) -> Scripted {
    Message::assistant(text).into()
}

pub(crate) fn call(name: &str, args: Value) -> Scripted {
    Message::assistant("").with_call(ToolCall::new("c", name, args)).into()
}

pub(crate) struct Editor {
    pub(crate) ctx: Scope,
    pub(crate) model: ScriptedModel,
    pub(crate) folder: tempfile::TempDir,
    /// Every `session/update` so far.
    pub(crate) updates: Vec<Value>,
    to: DuplexStream,
    from: Lines<BufReader<DuplexStream>>,
    server: tokio::task::JoinHandle<io::Result<()>>,
}

impl Editor {
    /// Opens the session `s`, in which each write needs an approval.
    pub(crate) async fn start(script: impl IntoIterator<Item = Scripted>) -> Editor {
        let (ctx, model, folder) =
            (Scope::new(), ScriptedModel::new(script), tempfile::tempdir().unwrap());
        ctx.provide::<dyn Store>(Arc::new(minidsh_session::MemoryStore::default()));
        ctx.mount(minidsh_session::SessionLog).unwrap();
        ctx.mount(minidsh_llm::LlmRouter).unwrap();
        ctx.mount(minidsh_agent_loop::LogLoop).unwrap();
        ctx.mount(minidsh_tools::ToolPipeline::default()).unwrap();
        ctx.mount(minidsh_fs::LocalFs::new(folder.path()).unwrap()).unwrap();
        ctx.add_adapter("scripted", AsAdapter::new(model.clone()));
        ctx.add_tool(minidsh_tools_fs::WriteFileTool);
        ctx.add_tool(minidsh_subagent::SubagentTool::default());
        ctx.add_guard(|call: &Call| match call.name() {
            "write_file" | "shell" => Verdict::Ask("it writes".into()),
            _ => Verdict::Allow,
        });
        let ((to, input), (output, from)) =
            (tokio::io::duplex(1 << 16), tokio::io::duplex(1 << 16));
        let root: Context = ctx.context().clone();
        let server = tokio::spawn(minidsh_acp::serve_on(input, output, move |open| {
            let (scope, id) = (root.child(), open.session.unwrap_or("s".parse().unwrap()));
            async move {
                let agent = Agent::open(scope, SessionSpec::from(id)).await?;
                agent
                    .configure(|config| {
                        (config.context_window, config.limits.steps) = (Some(1000), 5)
                    })
                    .await?;
                Ok(agent)
            }
        }));
        let from = BufReader::new(from).lines();
        let mut editor = Editor { ctx, model, folder, updates: Vec::new(), to, from, server };
        editor.ask("initialize", json!({"protocolVersion": 1})).await;
        let new =
            editor.ask("session/new", json!({"cwd": editor.folder.path(), "mcpServers": []})).await;
        assert_eq!(new["result"]["sessionId"], "s");
        editor
    }

    pub(crate) async fn write(&mut self, line: &str) {
        self.to.write_all(format!("{line}\n").as_bytes()).await.unwrap();
    }

    pub(crate) async fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.write(&message.to_string()).await;
    }

    /// The next request or response. Updates on the way are kept.
    pub(crate) async fn next(&mut self) -> Value {
        loop {
            let line = tokio::time::timeout(Duration::from_secs(30), self.from.next_line()).await;
            let message: Value = serde_json::from_str(&line.unwrap().unwrap().unwrap()).unwrap();
            match message["method"].as_str() {
                Some("session/update") => self.updates.push(message["params"]["update"].clone()),
                Some("$/cancel_request") => {}
                _ => return message,
            }
        }
    }

    pub(crate) async fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({"id": method, "method": method, "params": params})).await;
        self.next().await
    }

    pub(crate) async fn begin(&mut self, text: &str) {
        let params = json!({"sessionId": "s", "prompt": [{"type": "text", "text": text}]});
        self.send(json!({"id": text, "method": "session/prompt", "params": params})).await;
    }

    pub(crate) async fn prompt(&mut self, text: &str) -> Value {
        self.begin(text).await;
        self.next().await
    }

    pub(crate) async fn choose(&mut self, asked: &Value, option: &str) -> Value {
        assert_eq!(asked["method"], "session/request_permission", "{asked}");
        self.send(json!({"id": asked["id"], "result": {"outcome": {"outcome": "selected", "optionId": option}}})).await;
        self.next().await
    }

    pub(crate) async fn cancel(&mut self) {
        self.send(json!({"method": "session/cancel", "params": {"sessionId": "s"}})).await;
    }

    pub(crate) async fn load(&mut self) -> Value {
        self.ask(
            "session/load",
            json!({"sessionId": "s", "cwd": self.folder.path(), "mcpServers": []}),
        )
        .await
    }

    /// Takes the updates so far, each as its kind and its text, status or title.
    pub(crate) fn story(&mut self) -> Vec<String> {
        let line = |update: Value| {
            let said = [&update["content"]["text"], &update["title"], &update["status"]]
                .into_iter()
                .find_map(Value::as_str);
            format!(
                "{}: {}",
                update["sessionUpdate"].as_str().unwrap(),
                said.unwrap_or_default().trim()
            )
        };
        self.updates.drain(..).map(line).collect()
    }

    pub(crate) fn file(&self, name: &str) -> Option<String> {
        std::fs::read_to_string(self.folder.path().join(name)).ok()
    }

    /// Ends the server's input, and waits for it to return.
    pub(crate) async fn quit(&mut self) {
        self.to.shutdown().await.unwrap();
        tokio::time::timeout(Duration::from_secs(30), &mut self.server)
            .await
            .unwrap()
            .unwrap()
            .unwrap();
    }
}
