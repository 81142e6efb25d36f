//! What a person is shown of a call that waits for them, and what their "always" covers.

use crate::activity::Activity;
use crate::markdown::Markdown;
use crate::row::{Row, style};
use crate::text;
use crate::transcript::{Transcript, diff_rows};
use minidsh_agent_api::Agent;
use minidsh_agent_api::front_end::LastingApprovals;
use minidsh_session_api::ApprovalRequest;
use minidsh_tools_api::{ApprovalScope, BoxError, PreviewForm, ToolsContext};
use std::collections::HashSet;

const NAME_COLUMNS: usize = 64;
const REASON_COLUMNS: usize = 120;
const INDENT: usize = 4;

/// Adds all of what would run to `transcript`, never cut short.
pub fn describe(agent: &Agent, request: &ApprovalRequest, transcript: &mut Transcript) {
    let description = agent.context().describe_call(&request.name, &request.args);
    let title = match description.file() {
        Some(file) => format!("Approve {} {file}?", request.name),
        None => format!("Approve {}?", request.name),
    };
    let reason = format!(" ({})", text::brief(&request.reason, REASON_COLUMNS));
    let layout = transcript.layout();
    let mut rows =
        Row::new(style::WARNING.bold(), &title).with(style::DIM, &reason).wrapped(layout.columns);

    // A return is spelt out even before a line feed, since the call would be given it.
    let verbatim = |text: &str| -> Vec<Row> {
        text.split('\n').map(|line| Row::new(style::BOLD, line).indented(INDENT)).collect()
    };
    match (&request.preview, description.preview_form()) {
        (Some(command), Some(PreviewForm::Command)) => rows.extend(verbatim(command)),
        (Some(plan), Some(PreviewForm::Plan)) => rows.extend(Markdown::render(plan, layout)),
        // A diff without a hunk would show nothing.
        (Some(diff), _) if diff.contains("\n@@") => {
            rows.extend(diff_rows(diff, false));
            transcript.add(Activity::DiffShown(diff.clone()));
        }
        _ => rows.extend(verbatim(&format!("{:#}", request.args))),
    }
    transcript.add(Activity::Note(rows));
}

/// What the user has answered "always" to, for as long as the session stays open.
#[derive(Debug, Default)]
pub struct Grants(HashSet<(String, ApprovalScope)>);

impl Grants {
    /// Whether `request` needs no asking.
    pub fn cover(&self, agent: &Agent, request: &ApprovalRequest) -> bool {
        !request.each_time && self.0.contains(&grant_for(agent, request))
    }

    /// What an answer of "always" would cover, unless that answer cannot be given.
    pub fn offer(agent: &Agent, request: &ApprovalRequest) -> Option<String> {
        if request.each_time {
            return None;
        }
        let lasting = agent.context().get::<dyn LastingApprovals>().ok();
        let saved = lasting.and_then(|lasting| lasting.describe(agent, request));
        Some(saved.unwrap_or_else(|| match grant_for(agent, request) {
            (_, ApprovalScope::Command(_)) => "this command".to_owned(),
            (tool, _) => text::brief(&tool, NAME_COLUMNS),
        }))
    }

    /// Takes an answer of "always" to `request`, and saves it if the agent can.
    ///
    /// # Errors
    ///
    /// If saving fails.
    pub async fn add(&mut self, agent: &Agent, request: &ApprovalRequest) -> Result<(), BoxError> {
        self.0.insert(grant_for(agent, request));
        match agent.context().get::<dyn LastingApprovals>() {
            Ok(lasting) if lasting.describe(agent, request).is_some() => {
                lasting.save(agent, request).await
            }
            _ => Ok(()),
        }
    }
}

fn grant_for(agent: &Agent, request: &ApprovalRequest) -> (String, ApprovalScope) {
    let description = agent.context().describe_call(&request.name, &request.args);
    (request.name.clone(), description.approval_scope().clone())
}
