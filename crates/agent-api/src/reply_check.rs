//! Checking a reply before anyone sees it.

use crate::AgentError;
use async_trait::async_trait;
use minidsh_context::Context;

/// What a [`ReplyCheck`] makes of a reply's text.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum ReplyVerdict {
    /// It stands.
    Accept,
    /// This text takes its place, for the user and for the model. Its tool calls stand.
    Replace(String),
    /// It is withheld, with its tool calls, and the model is told this and answers again. The fourth
    /// time in one turn, the turn ends as [refused](minidsh_session_api::EndReason::Refused).
    SendBack(String),
}

/// A guard on what the model says. A closure from `&str` to [`ReplyVerdict`] is one.
///
/// **When it runs.** On each reply that has text, before it is logged, also in subagents below its
/// scope. Checks run in the order in which they were added, each on the text that the one before
/// left. The model's own text stays in the log, as the reply's
/// [`draft`](minidsh_session_api::AssistantMessage::draft).
///
/// **Whether it may run twice.** Never for one reply: after a crash, the model is asked again. A
/// replay runs it on the recorded draft, and reports a different verdict.
///
/// ```
/// use minidsh_agent_api::{ReplyCheck, ReplyVerdict, context::Scope};
/// use std::sync::Arc;
///
/// let ctx = Scope::new();
/// ctx.add::<dyn ReplyCheck>(Arc::new(|text: &str| match text.contains("guarantee") {
///     true => ReplyVerdict::SendBack("Promise nothing.".into()),
///     false => ReplyVerdict::Accept,
/// }));
/// ```
#[async_trait]
pub trait ReplyCheck: Send + Sync + 'static {
    /// Judges the `text` of a reply to the agent whose context is `ctx`.
    ///
    /// # Errors
    ///
    /// The loop returns the error. The reply is neither shown nor logged, and the step stays open.
    async fn check(&self, ctx: &Context, text: &str) -> Result<ReplyVerdict, AgentError>;

    /// Whether observers get nothing of a reply until it has passed. If not, it streams as it comes,
    /// and they are told to [discard](minidsh_llm_api::Delta::Discard) one that does not pass.
    fn holds_stream(&self) -> bool {
        true
    }
}

#[async_trait]
impl<F: Fn(&str) -> ReplyVerdict + Send + Sync + 'static> ReplyCheck for F {
    async fn check(&self, _: &Context, text: &str) -> Result<ReplyVerdict, AgentError> {
        Ok(self(text))
    }
}
