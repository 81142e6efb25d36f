//! What a sweep runs, and the checks that it runs what its author meant.

use super::world::{Interruptions, World};
use minidsh::Builder;
use minidsh::llm_api::ErrorKind;
use minidsh::session_api::{Event, Record, ToolOutcome};
use minidsh::tools_api::Tool;
use serde_json::Value;
use std::collections::{HashMap, HashSet};

/// An agent, and all that its user does.
pub(super) struct Scenario<'a> {
    pub(super) agent: Box<dyn Fn() -> Builder + Send + Sync + 'a>,
    pub(super) prompts: Vec<String>,
    /// The tools whose approvals the user denies.
    pub(super) denied: Vec<String>,
    /// The arguments that the user gives a tool in approving it, by the tool's name.
    pub(super) edits: HashMap<String, Value>,
    /// What comes whenever a call waits for a key.
    pub(super) deliveries: HashMap<String, Value>,
    /// What comes before the first prompt, with its key.
    pub(super) early_deliveries: Vec<(String, Value)>,
    /// What the user answers to any question.
    pub(super) answer: Option<Value>,
    pub(super) interruptions: Interruptions,
    pub(super) allow_bad_calls: bool,
    pub(super) on_files: bool,
}

impl Scenario<'_> {
    /// Refuses a scenario that would pass only because it does less than its author meant.
    /// `undisturbed` is the world after the run with no crash.
    pub(super) async fn check(&self, undisturbed: &World) -> Result<(), String> {
        let logs = undisturbed.logs().await?;
        let builder = (self.agent)();
        let denied = self.denied.iter().map(|name| ("deny", name));
        let edited = self.edits.keys().map(|name| ("edit", name));
        for (method, name) in denied.chain(edited) {
            if builder.context().named::<dyn Tool>(name).is_none() {
                return Err(format!("`{method}` names {name:?}, and there is no such tool"));
            }
        }
        for records in logs.values() {
            self.check_log(records)?;
        }
        Ok(())
    }

    fn check_log(&self, records: &[Record]) -> Result<(), String> {
        let mut started = HashSet::new();
        for record in records {
            match &record.event {
                // This is how a script that has run out fails.
                Event::RequestError(failed) if failed.error.kind == ErrorKind::Other => {
                    return Err(failed.error.to_string());
                }
                Event::ToolStart(start) => {
                    started.insert(&start.id);
                }
                Event::ToolResult(result) => {
                    // An error with no start means an unknown tool, or arguments that do not fit.
                    let is_bad_call =
                        result.outcome == ToolOutcome::Error && !started.contains(&result.id);
                    if is_bad_call && !self.allow_bad_calls {
                        let advice = "if that is meant, use `allowing_bad_calls`";
                        return Err(format!(
                            "a call could not start ({advice}): {}",
                            result.result
                        ));
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }
}
