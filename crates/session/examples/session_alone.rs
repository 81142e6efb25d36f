//! The session crate alone: a log with a grammar, and the messages derived from it.

use minidsh_session::SessionLog;
use minidsh_session::context::Scope;
use minidsh_session::llm_api::{StopReason, Usage};
use minidsh_session::session_api::{
    AssistantMessage, SessionContext, SessionError, SessionSpec, StepEnd, StepStart, TurnStart,
    USER, UserMessage,
};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), SessionError> {
    let ctx = Scope::new();
    ctx.mount(SessionLog)?;
    let session = ctx.sessions()?.open(&ctx, SessionSpec::default()).await?;

    session.append(TurnStart::new()).await?;
    session.append(StepStart::new()).await?;
    session.append(UserMessage::new("What time is it?", USER)).await?;

    // A step cannot end before the model has answered, and the error says so.
    let refused = session.append(StepEnd::new()).await.unwrap_err();
    println!("{refused}");

    let reply = AssistantMessage::new("It is 10:00.", StopReason::EndTurn, Usage::new(9, 5));
    session.append(reply).await?;
    session.append(StepEnd::new()).await?;

    for message in session.derive_messages().iter() {
        println!("{:?}: {}", message.role, message.content);
    }
    Ok(())
}
