//! The tool `hand_off`. It only says who is next: its result in the log is the handover.

use crate::active::META_KEY;
use crate::{Member, Team};
use minidsh_message::ToolSpec;
use minidsh_tools_api::serde_json::json;
use minidsh_tools_api::{BoxError, Call, Effect, Intent, Tool, ToolOutput, async_trait};
use std::sync::Arc;

pub(crate) const NAME: &str = "hand_off";

/// What a member is offered who can hand over to these `others`.
pub(crate) fn spec(others: &[&Member]) -> ToolSpec {
    let mut description =
        "Hands the conversation to a colleague, who sees all of it and answers from here on:"
            .to_owned();
    for member in others {
        description += &format!("\n- {}: {}", member.name, member.description);
    }
    let names: Vec<&str> = others.iter().map(|member| member.name()).collect();
    let parameters = json!({
        "type": "object",
        "properties": {"to": {"type": "string", "enum": names}},
        "required": ["to"],
    });
    ToolSpec::new(NAME, description, parameters)
}

pub(crate) struct HandOff {
    team: Arc<Team>,
    spec: Arc<ToolSpec>,
}

impl HandOff {
    pub(crate) fn new(team: Arc<Team>) -> Self {
        let everyone: Vec<&Member> = team.members().iter().collect();
        HandOff { spec: Arc::new(spec(&everyone)), team }
    }
}

#[async_trait]
impl Tool for HandOff {
    fn spec(&self) -> Arc<ToolSpec> {
        self.spec.clone()
    }

    fn effect(&self) -> Effect {
        Effect::Read
    }

    /// Each call of the next member's is judged by itself.
    async fn intent(&self, _: &Call) -> Result<Intent, BoxError> {
        Ok(Intent::Delegate)
    }

    async fn call(&self, call: Call) -> Result<ToolOutput, BoxError> {
        let name = call.args()["to"].as_str().unwrap_or_default();
        let member =
            self.team.member(name).ok_or_else(|| format!("There is no colleague {name:?}."))?;
        let text = format!("From here on you are {name}: {}", member.description);
        Ok(ToolOutput::ok(text).with_meta(META_KEY, name))
    }
}
