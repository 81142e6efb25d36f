//! A stand-in editor that speaks raw JSON-RPC to a server in this process.

use minidsh_acp::Open;
use minidsh_agent_api::Agent;
use minidsh_context::{Context, Scope};
use minidsh_llm::{Scripted, ScriptedModel};
use minidsh_llm_api::{AsAdapter, LlmContext};
use minidsh_session_api::{Session, SessionContext, SessionId, SessionSpec, Store};
use minidsh_tools_api::{BoxError, Call, ToolsContext, Verdict};
use serde_json::{Value, json};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream, Lines};
use tokio::task::JoinHandle;
use tokio::time::timeout;

const PIPE_BYTES: usize = 64 << 10;
/// So that a test fails, and does not hang, when the server never answers.
const PATIENCE: Duration = Duration::from_secs(30);

pub(crate) struct Editor {
    /// The scope above every agent's.
    pub(crate) ctx: Scope,
    pub(crate) model: ScriptedModel,
    pub(crate) folder: TempDir,
    /// Every `session/update` so far.
    pub(crate) updates: Vec<Value>,
    to_server: DuplexStream,
    from_server: Lines<BufReader<DuplexStream>>,
    server: JoinHandle<io::Result<()>>,
}

impl Editor {
    /// Starts a server, and opens the session `s`.
    pub(crate) async fn start(script: impl IntoIterator<Item = Scripted>) -> Editor {
        let model = ScriptedModel::new(script);
        let folder = tempfile::tempdir().unwrap();
        let ctx = shared_scope(&model, folder.path());

        let (to_server, input) = tokio::io::duplex(PIPE_BYTES);
        let (output, from_server) = tokio::io::duplex(PIPE_BYTES);
        let from_server = BufReader::new(from_server).lines();
        let shared = ctx.context().clone();
        let open = move |request| open_agent(shared.clone(), request);
        let server = tokio::spawn(minidsh_acp::serve_on(input, output, open));

        let mut editor =
            Editor { ctx, model, folder, updates: Vec::new(), to_server, from_server, server };
        editor.request("initialize", json!({"protocolVersion": 1})).await;
        let params = json!({"cwd": editor.folder.path(), "mcpServers": []});
        let response = editor.request("session/new", params).await;
        assert_eq!(response["result"]["sessionId"], "s", "{response}");
        editor
    }

    pub(crate) async fn send_line(&mut self, line: &str) {
        self.to_server.write_all(format!("{line}\n").as_bytes()).await.unwrap();
    }

    pub(crate) async fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.send_line(&message.to_string()).await;
    }

    /// The server's next request or response. Updates on the way are kept.
    pub(crate) async fn receive(&mut self) -> Value {
        loop {
            let read = timeout(PATIENCE, self.from_server.next_line()).await;
            let line = read.expect("the server answers").unwrap().expect("the server goes on");
            let mut message: Value = serde_json::from_str(&line).unwrap();
            match message["method"].as_str() {
                Some("session/update") => self.updates.push(message["params"]["update"].take()),
                Some("$/cancel_request") => {}
                _ => return message,
            }
        }
    }

    pub(crate) async fn request(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({"id": method, "method": method, "params": params})).await;
        self.receive().await
    }

    /// Sends a prompt, whose request's id is its text, and does not wait.
    pub(crate) async fn begin_prompt(&mut self, text: &str) {
        let params = json!({"sessionId": "s", "prompt": [{"type": "text", "text": text}]});
        self.send(json!({"id": text, "method": "session/prompt", "params": params})).await;
    }

    /// Sends a prompt, and returns its response or the first request for a permission.
    pub(crate) async fn prompt(&mut self, text: &str) -> Value {
        self.begin_prompt(text).await;
        self.receive().await
    }

    /// Answers a request for a permission, and returns what the server sends next.
    pub(crate) async fn choose(&mut self, question: &Value, option: &str) -> Value {
        assert_eq!(question["method"], "session/request_permission", "{question}");
        let outcome = json!({"outcome": "selected", "optionId": option});
        self.send(json!({"id": question["id"], "result": {"outcome": outcome}})).await;
        self.receive().await
    }

    pub(crate) async fn cancel(&mut self) {
        self.send(json!({"method": "session/cancel", "params": {"sessionId": "s"}})).await;
    }

    pub(crate) async fn load(&mut self) -> Value {
        let params = json!({"sessionId": "s", "cwd": self.folder.path(), "mcpServers": []});
        self.request("session/load", params).await
    }

    pub(crate) async fn close(&mut self) -> Value {
        self.request("session/close", json!({"sessionId": "s"})).await
    }

    /// Ends the server's input, and waits for it to return.
    pub(crate) async fn quit(&mut self) {
        self.to_server.shutdown().await.unwrap();
        let joined = timeout(PATIENCE, &mut self.server).await.expect("the server returns");
        joined.unwrap().unwrap();
    }

    /// Takes the updates so far, each as its kind and its text, title or status.
    pub(crate) fn take_story(&mut self) -> Vec<String> {
        self.updates.drain(..).map(|update| story_line(&update)).collect()
    }

    /// Opens the log of `s` as its writer, which fails while the server has it.
    pub(crate) async fn open_log(&self) -> Arc<dyn Session> {
        let sessions = self.ctx.sessions().unwrap();
        sessions.open(&self.ctx, session_id().into()).await.unwrap()
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn file(&self, name: &str) -> Option<String> {
        std::fs::read_to_string(self.path(name)).ok()
    }
}

pub(crate) fn session_id() -> SessionId {
    "s".parse().unwrap()
}

/// All that an agent needs. Each call of `write_file` or `custom` needs an approval.
fn shared_scope(model: &ScriptedModel, folder: &Path) -> Scope {
    let ctx = Scope::new();
    ctx.provide::<dyn Store>(Arc::new(minidsh_session::MemoryStore::default()));
    ctx.mount(minidsh_session::SessionLog).unwrap();
    ctx.mount(minidsh_llm::LlmRouter).unwrap();
    ctx.mount(minidsh_agent_loop::LogLoop).unwrap();
    ctx.mount(minidsh_tools::ToolPipeline::default()).unwrap();
    ctx.mount(minidsh_fs::LocalFs::new(folder).unwrap()).unwrap();
    ctx.add_adapter("scripted", AsAdapter::new(model.clone()));
    ctx.add_tool(minidsh_tools_fs::WriteFileTool);
    ctx.add_tool(minidsh_subagent::SubagentTool::default());
    ctx.add_guard(|call: &Call| match call.name() {
        "write_file" | "custom" => Verdict::Ask("it writes".into()),
        _ => Verdict::Allow,
    });
    ctx
}

async fn open_agent(shared: Context, request: Open) -> Result<Agent, BoxError> {
    let id = request.session.unwrap_or_else(session_id);
    if id != session_id() {
        return Err(format!("there is no session {id}").into());
    }
    let agent = Agent::open(shared.child(), SessionSpec::from(id)).await?;
    let configuring = agent.configure(|config| {
        config.context_window = Some(1000);
        config.limits.steps = 5;
    });
    configuring.await?;
    Ok(agent)
}

fn story_line(update: &Value) -> String {
    let kind = update["sessionUpdate"].as_str().unwrap();
    let candidates = [&update["content"]["text"], &update["title"], &update["status"]];
    let text = candidates.into_iter().find_map(Value::as_str).unwrap_or_default();
    format!("{kind}: {}", text.trim())
}

#[track_caller]
pub(crate) fn assert_stops(response: &Value, reason: &str) {
    assert_eq!(response["result"]["stopReason"], reason, "{response}");
}

#[track_caller]
pub(crate) fn assert_fails(response: &Value, expected: &str) {
    let message = response["error"]["message"].as_str().unwrap_or_default();
    assert!(message.contains(expected), "expected an error with {expected:?}: {response}");
}
