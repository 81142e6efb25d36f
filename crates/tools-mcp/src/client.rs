//! Our side of the protocol: how we introduce ourselves, and answer what a server asks of us.

use rmcp::model::{
    ClientConfig, ElicitRequestParams, ElicitResult, ElicitationAction, ElicitationCapability,
    ErrorData, FormElicitationCapability, Implementation, ProtocolVersion,
};
use rmcp::service::{NotificationContext, RequestContext};
use rmcp::{ClientHandler, RoleClient};
use serde_json::{Map, Value, json};
use std::sync::Arc;
use tokio::sync::Notify;

#[derive(Clone)]
pub(crate) struct Client {
    /// Notified when the server says that its list of tools has changed.
    pub(crate) tools_changed: Arc<Notify>,
    pub(crate) accept_defaults: bool,
}

impl ClientHandler for Client {
    fn get_info(&self) -> ClientConfig {
        let mut info = ClientConfig::default();
        info.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
        info.client_info = Implementation::new("minidsh", env!("CARGO_PKG_VERSION"));
        if self.accept_defaults {
            let forms = ElicitationCapability::new().with_form(FormElicitationCapability::new());
            info.capabilities.elicitation = Some(forms);
        }
        info
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.tools_changed.notify_one();
    }

    /// An elicitation is a form that the server wants the user to fill in. No person is ever asked.
    async fn create_elicitation(
        &self,
        request: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let form = &json!(request)["requestedSchema"];
        if self.accept_defaults
            && let Some(answers) = default_answers(form)
        {
            return Ok(ElicitResult::new(ElicitationAction::Accept).with_content(answers));
        }
        Ok(ElicitResult::new(ElicitationAction::Decline))
    }
}

/// A form's defaults, if it has some and they leave no required field unanswered.
fn default_answers(form: &Value) -> Option<Value> {
    let fields = form["properties"].as_object()?;
    let mut answers = Map::new();
    for (name, field) in fields {
        if let Some(default) = field.get("default") {
            answers.insert(name.clone(), default.clone());
        }
    }
    if answers.is_empty() {
        return None;
    }
    if let Some(required) = form["required"].as_array() {
        for name in required.iter().filter_map(Value::as_str) {
            if !answers.contains_key(name) {
                return None;
            }
        }
    }
    Some(Value::Object(answers))
}

#[cfg(test)]
mod tests {
    use super::default_answers;
    use serde_json::json;

    #[test]
    fn a_form_is_answered_only_if_its_defaults_are_enough() {
        let fields = json!({"size": {"default": 3}, "name": {"type": "string"}});
        let cases = [
            (json!({"properties": fields}), Some(json!({"size": 3}))),
            (json!({"properties": fields, "required": ["size"]}), Some(json!({"size": 3}))),
            (json!({"properties": fields, "required": ["size", "name"]}), None),
            // Accepting a form with nothing to fill in would give a consent that nobody gave.
            (json!({"properties": {}}), None),
            (json!(null), None),
        ];
        for (form, expected) in cases {
            assert_eq!(default_answers(&form), expected, "{form}");
        }
    }
}
