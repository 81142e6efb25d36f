//! From an output to the result in the log.

use crate::execute::{GRACE, contained};
use minidsh_eventbus::EventBus;
use minidsh_message::{Block, Content};
use minidsh_session_api::{Session, SessionError, ToolResult};
use minidsh_tools_api::{AfterTool, Call, CancellationToken, ToolOutcome, ToolOutput};

/// Runs the [`AfterTool`] hook. If that fails the text is withheld, since it may be there to redact.
pub(crate) async fn review(
    call: &Call,
    output: ToolOutput,
    ran: bool,
    stop: &CancellationToken,
) -> ToolOutput {
    let outcome = output.outcome;
    let withheld = |why: String| {
        ToolOutput::new(outcome, format!("The result ({outcome}) is withheld: {why}"))
    };
    let hook = async {
        call.context()
            .waterfall(AfterTool, (call.clone(), output), async |(_, output)| output)
            .await
    };
    let mut output = tokio::select! {
        biased;
        reviewed = contained(hook) => reviewed.unwrap_or_else(|panic| withheld(format!("a hook panicked: {panic}"))),
        () = async { stop.cancelled().await; tokio::time::sleep(GRACE).await } => withheld("the turn was stopped".into()),
    };
    if !ran {
        output.outcome = outcome;
    }
    output
}

/// Keeps the head and the tail of a long text.
pub(crate) fn cap(output: &mut ToolOutput, max_bytes: usize) {
    let text = &mut output.text;
    if text.len() > max_bytes {
        let cut = text.floor_char_boundary(max_bytes / 2)
            ..text.ceil_char_boundary(text.len() - max_bytes / 2);
        text.replace_range(cut.clone(), &format!("\n[… {} bytes left out …]\n", cut.len()));
    }
}

pub(crate) async fn log(
    session: &dyn Session,
    id: &str,
    output: ToolOutput,
    started: bool,
) -> Result<(), SessionError> {
    // The log knows better than a hook whether the call began.
    let outcome = match output.outcome {
        ToolOutcome::Ok if !started => ToolOutcome::NotRun,
        ToolOutcome::NotRun if started => ToolOutcome::Error,
        outcome => outcome,
    };
    let text = Some(output.text).filter(|text| !text.is_empty()).map(Block::text);
    let content = Content::from(Vec::from_iter(text.into_iter().chain(output.attachments)));
    let result = ToolResult::new(id, outcome, content.text).blocks(content.blocks);
    match session.append(result.meta(output.meta).usage(output.usage)).await {
        Err(SessionError::Rejected { rule, .. }) => {
            session
                .append(ToolResult::new(
                    id,
                    outcome,
                    format!("The result ({outcome}) cannot be kept: {rule}."),
                ))
                .await
        }
        logged => logged,
    }
}
