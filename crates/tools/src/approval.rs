//! Stage 4: asking a person. The answer comes from the log if it is there, or else from an
//! [`Approver`].

use crate::seal::Sealed;
use minidsh_session_api::{
    ApprovalDecision, ApprovalRequest, Playback, Session, SessionError, State,
};
use minidsh_tools_api::{Approver, Call, Guard, Tool, ToolOutput};

/// Where a request for approval stands.
pub(crate) enum Answer {
    Approved,
    /// With the reason that the model is given.
    Refused(String),
    /// The request waits in the log.
    Pending,
}

impl From<&ApprovalDecision> for Answer {
    fn from(decision: &ApprovalDecision) -> Self {
        if decision.approved {
            return Answer::Approved;
        }
        match &decision.reason {
            Some(reason) => Answer::Refused(format!("the user refused, and said: {reason}")),
            None => Answer::Refused("the user refused".into()),
        }
    }
}

/// Spares a person the question about a call that cannot work.
pub(crate) async fn precheck(Sealed { tool, call }: &Sealed) -> Result<(), ToolOutput> {
    // It passed when it was recorded, and what it looks at may have changed since.
    if let Ok(playback) = call.context().get::<dyn Playback>()
        && let Some(session) = call.session()
        && playback.reason_to_ask(session.id(), call.id()).is_some()
    {
        return Ok(());
    }
    tool.precheck(call).await.map_err(|error| ToolOutput::error(error.to_string()))
}

/// Makes the request and logs it, so that it can be answered by another process.
pub(crate) async fn request(
    Sealed { tool, call }: &Sealed,
    reason: String,
) -> Result<ApprovalRequest, SessionError> {
    let preview = tool.preview(call).await;
    let each_time = is_needed_each_time(&**tool, call).await;
    let request = ApprovalRequest::new(call.id(), call.name(), call.args().clone())
        .reason(reason)
        .preview(preview)
        .each_time(each_time);
    if let Some(session) = call.session() {
        session.append(request.clone()).await?;
    }
    Ok(request)
}

/// Whether some guard wants a person to see this very call, whatever they have answered before.
async fn is_needed_each_time(tool: &dyn Tool, call: &Call) -> bool {
    let Ok(intent) = tool.intent(call).await else { return true };
    for guard in call.context().all::<dyn Guard>() {
        if guard.asks_each_time(call, &intent).await {
            return true;
        }
    }
    false
}

/// The answer to `request`, which is about `call`.
pub(crate) async fn answer(call: &Call, request: &ApprovalRequest) -> Result<Answer, SessionError> {
    let Some(session) = call.session() else {
        // With no log to wait in, the answer comes now or never.
        return Ok(match ask_approver(call, request).await {
            Some(decision) => Answer::from(&decision),
            None => Answer::Refused("it needs an approval, and there is no one to ask".into()),
        });
    };
    let is_decided = logged_decision(&session.state(), call.id()).is_some();
    if !is_decided && let Some(decision) = ask_approver(call, request).await {
        log_unless_decided(&**session, call.id(), decision).await?;
    }
    // The log has the last word: a decision may have reached it while the approver was asked.
    Ok(match logged_decision(&session.state(), call.id()) {
        Some(decision) => Answer::from(decision),
        None => Answer::Pending,
    })
}

async fn ask_approver(call: &Call, request: &ApprovalRequest) -> Option<ApprovalDecision> {
    let approver = call.context().get::<dyn Approver>().ok()?;
    approver.approve(call, request).await
}

async fn log_unless_decided(
    session: &dyn Session,
    call_id: &str,
    mut decision: ApprovalDecision,
) -> Result<(), SessionError> {
    // It is about this call, whatever id the approver put in it.
    decision.id = call_id.to_owned();
    let batch = |state: &State| match logged_decision(state, call_id) {
        Some(_) => Vec::new(),
        None => vec![decision.into()],
    };
    session.append_with(batch).await
}

fn logged_decision<'a>(state: &'a State, call_id: &str) -> Option<&'a ApprovalDecision> {
    state.step()?.call(call_id)?.decision()
}
