//! The agent of the suite for hosts.
//!
//! | The prompt | What the model does |
//! |---|---|
//! | `refund` | calls `refund`, which needs an approval, and names the turn's sender |
//! | `webhook` | calls `webhook`, which waits for the key `paid` |
//! | `timer` | calls `timer`, which sleeps for a moment |
//! | `question` | calls `question`, which asks for a number |
//! | `slowly` | writes `Half`, and the rest when the gate is opened |
//! | `fail` | fails |
//! | a tool's result, or anything else | repeats it |

use async_trait::async_trait;
use minidsh::llm_api::{ErrorKind, Llm, ModelError, ModelResponse, Request};
use minidsh::message::{Role, ToolCall};
use minidsh::prelude::*;
use minidsh::session_api::Store;
use minidsh::tools_api::FnTool;
use serde_json::{Map, Value, json};
use std::future::ready;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::Semaphore;

/// Long enough for a host to be stopped meanwhile.
const TIMER: Duration = Duration::from_millis(1500);

pub(super) struct Shop {
    store: Arc<dyn Store>,
    gate: Arc<Semaphore>,
}

impl Shop {
    pub(super) fn new(store: impl Store) -> Self {
        Shop { store: Arc::new(store), gate: Arc::new(Semaphore::new(0)) }
    }

    /// Lets one slow reply finish.
    pub(super) fn open_gate(&self) {
        self.gate.add_permits(1);
    }

    /// All that an agent needs, as a new process would make it.
    pub(super) fn scope(&self) -> Result<Scope, AgentError> {
        let builder = Agent::builder()
            .tool(at_once("refund", |call| Ok(json!([call.args()["cents"], call.sender()]))))
            .tool(at_once("webhook", |call| call.wait_for("paid")))
            .tool(at_once("timer", |call| call.sleep(TIMER).map(|()| json!("rang"))))
            .tool(at_once("question", |call| Ok(json!(call.ask::<u8>("How many?")?))))
            .guard(|call: &Call| match (call.name(), call.args()["cents"].as_u64()) {
                ("refund", Some(..=1000)) => Verdict::Ask("it moves money".into()),
                ("refund", _) => Verdict::Deny("too much".into()),
                _ => Verdict::Allow,
            });
        builder.context().provide(self.store.clone());
        builder.context().provide::<dyn Llm>(Arc::new(Clerk(self.gate.clone())));
        builder.into_scope()
    }
}

fn at_once(name: &str, run: fn(&Call) -> Result<Value, BoxError>) -> FnTool {
    let run = move |(), _: Map<String, Value>, call: Call| ready(run(&call));
    tool_with((), name, "", run).with_effect(Effect::Resumable)
}

struct Clerk(Arc<Semaphore>);

#[async_trait]
impl Llm for Clerk {
    async fn call(&self, ctx: &Context, request: Request) -> Result<ModelResponse, ModelError> {
        let last = request.messages().last().cloned().unwrap_or_else(|| Message::user(""));
        let reply = match (last.role, last.content.as_str()) {
            (Role::User, name @ ("refund" | "webhook" | "timer" | "question")) => {
                Message::assistant("").with_call(ToolCall::new("c", name, json!({"cents": 900})))
            }
            (Role::User, "slowly") => {
                ctx.emit(&Delta::Text("Half".into()));
                if let Ok(permit) = self.0.acquire().await {
                    permit.forget();
                }
                Message::assistant("Half and half")
            }
            (Role::User, "fail") => return Err(ModelError::new(ErrorKind::Authentication, "no")),
            (_, text) => Message::assistant(text),
        };
        Ok(reply.into())
    }
}
