//! The way out of the mode `plan`: the model proposes a plan, and a person approves it.

use crate::modes::{logged_mode, put_mode};
use async_trait::async_trait;
use minidsh::agent_api::BeforeRequest;
use minidsh::context::{Context, Plugin};
use minidsh::eventbus::EventBus;
use minidsh::message::{Release, ToolSpec};
use minidsh::permission::Mode;
use minidsh::session_api::{
    Cacheable, Event, Projection, Record, Session, SessionContext, SessionError,
};
use minidsh::tools_api::{
    BoxError, Call, CallDescription, Effect, Guard, Intent, PreviewForm, Tool, ToolOutput,
    ToolsContext, Verdict, translate_names,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::sync::{Arc, LazyLock};

const NAME: &str = "propose_plan";

/// The key, in the result's meta, that marks a plan as approved.
const APPROVED: &str = "plan_approved";

pub(crate) const MODE_AFTERWARDS: Mode = Mode::Auto;

static SPEC: LazyLock<Arc<ToolSpec>> = LazyLock::new(|| {
    let description = "You are planning: look around, but you can change nothing. When you know what \
        to do, propose it with this. If the user approves, you can carry it out.";
    let plan = json!({"type": "string", "description": "The steps, in Markdown"});
    let parameters = json!({"type": "object", "properties": {"plan": plan}, "required": ["plan"]});
    Arc::new(ToolSpec::new(NAME, description, parameters))
});

/// The tool, and the guard that asks about it.
#[derive(Clone, Copy)]
pub(crate) struct ProposePlan;

impl Plugin for ProposePlan {
    fn mount(self, ctx: &Context) {
        ctx.add_tool(self);
        ctx.add_guard(self);
        // The mode changes between steps, so that all calls of one reply are judged alike.
        ctx.around(BeforeRequest, |mut header, next| async move {
            let session = next.context().session()?;
            let state = session.state();
            let is_subagent = state.is_subagent();
            let mut is_planning = !is_subagent && logged_mode(state.config()) == Some(Mode::Plan);
            if is_planning && is_approved(&session).await? {
                let mut config = state.config().clone();
                put_mode(&mut config, MODE_AFTERWARDS);
                session.append(config).await?;
                is_planning = false;
            }
            if !is_planning {
                header.tools.retain(|tool| tool.name != NAME);
            }
            next.run(header).await
        });
    }
}

/// Whether a plan was approved in the open turn.
pub(crate) async fn is_approved(session: &Arc<dyn Session>) -> Result<bool, SessionError> {
    Ok(session.state().turn().is_some()
        && session.project(|approved: &Approved| approved.0).await?)
}

#[derive(Default, Serialize, Deserialize)]
struct Approved(bool);

impl Projection for Approved {
    fn apply(&mut self, record: &Record) {
        match &record.event {
            Event::ToolResult(result) => self.0 |= result.meta.contains_key(APPROVED),
            Event::TurnStart(start) if start.resumes.is_none() => self.0 = false,
            _ => {}
        }
    }

    fn as_cacheable(&mut self) -> Option<&mut dyn Cacheable> {
        Some(self)
    }
}

#[async_trait]
impl Tool for ProposePlan {
    fn spec(&self) -> Arc<ToolSpec> {
        SPEC.clone()
    }

    fn translate_args(&self, args: &Value) -> Result<Option<Value>, String> {
        translate_names(args, &SPEC, &[])
    }

    fn effect(&self) -> Effect {
        Effect::Idempotent
    }

    fn built_in_since(&self) -> Option<Release> {
        Some(Release::SECOND)
    }

    fn describe(&self, args: &Value) -> CallDescription {
        CallDescription::guess(args)
            .with_subject(args["plan"].as_str())
            .with_preview_form(PreviewForm::Plan)
    }

    /// It does nothing itself, and its own guard asks.
    async fn intent(&self, _: &Call) -> Result<Intent, BoxError> {
        Ok(Intent::Delegate)
    }

    async fn preview(&self, call: &Call) -> Option<String> {
        call.args()["plan"].as_str().map(str::to_owned)
    }

    async fn call(&self, _: Call) -> Result<ToolOutput, BoxError> {
        let text = format!(
            "The user approved. The mode is {MODE_AFTERWARDS} from your next step on. Carry out the plan."
        );
        Ok(ToolOutput::ok(text).with_meta(APPROVED, true))
    }
}

#[async_trait]
impl Guard for ProposePlan {
    async fn check(&self, call: &Call, _: &Intent) -> Verdict {
        if call.name() != NAME {
            return Verdict::Allow;
        }
        Verdict::Ask(format!("approving this plan switches to the mode {MODE_AFTERWARDS}"))
    }

    fn is_built_in(&self) -> bool {
        true
    }

    async fn asks_each_time(&self, call: &Call, _: &Intent) -> bool {
        call.name() == NAME
    }
}
