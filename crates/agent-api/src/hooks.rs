//! The loop's seam, and the points at which plugins take part in it.

use crate::{AgentError, Outcome};
use async_trait::async_trait;
use minidsh_context::Context;
use minidsh_eventbus::Hook;
use minidsh_llm_api::{Header, ModelError};
use minidsh_session_api::{RequestContext, Turn, TurnEnd};

/// The service that does what a log says is owed. The usual one is in `minidsh-agent-loop`.
///
/// - It takes its work from the log, and keeps nothing from one call to the next.
/// - It appends what it does, and stops a turn when it finds a cancel in the log.
/// - It runs this crate's hooks and [reply checks](crate::ReplyCheck) as they describe, or plugins
///   that rely on them do nothing.
/// - An [`Agent`](crate::Agent) never calls it twice at once for one session.
///
/// This loop asks no model, and gives every input the same answer:
///
/// ```
/// use minidsh_agent_api::context::{Context, Scope};
/// use minidsh_agent_api::llm_api::{StopReason, Usage};
/// use minidsh_agent_api::session_api::{
///     AssistantMessage, EndReason, SessionContext, SessionSpec, StepEnd, StepStart, TurnEnd,
///     TurnStart, USER, UserMessage,
/// };
/// use minidsh_agent_api::{Agent, AgentError, AgentLoop, Outcome, async_trait};
/// use std::sync::Arc;
///
/// struct Away;
///
/// #[async_trait]
/// impl AgentLoop for Away {
///     async fn advance(&self, ctx: &Context) -> Result<Outcome, AgentError> {
///         let session = ctx.session()?;
///         for input in session.state().queue() {
///             // One batch, so that a crash never leaves a turn open.
///             let turn = vec![
///                 TurnStart::new().into(),
///                 StepStart::new().into(),
///                 UserMessage::new(&input.content, USER).input(input.id.clone()).into(),
///                 AssistantMessage::new("Back soon.", StopReason::EndTurn, Usage::default()).into(),
///                 StepEnd::new().into(),
///                 TurnEnd::new(EndReason::Done).into(),
///             ];
///             session.append_all(turn).await?;
///         }
///         Outcome::of(&session.state())
///     }
/// }
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), AgentError> {
/// let ctx = Scope::new();
/// ctx.mount(minidsh_session::SessionLog)?;
/// ctx.provide::<dyn AgentLoop>(Arc::new(Away));
///
/// let agent = Agent::open(ctx, SessionSpec::default()).await?;
/// assert_eq!(agent.run("Hello").await?.text(), "Back soon.");
/// # Ok(()) }
/// ```
#[async_trait]
pub trait AgentLoop: Send + Sync + 'static {
    /// Advances the session of `ctx` until it is idle or suspended.
    ///
    /// Dropping the future is like a crash: the next call goes on from the log.
    ///
    /// # Errors
    ///
    /// If the last turn ended in an error, as [`Outcome::of`] says, or if the loop cannot go on.
    async fn advance(&self, ctx: &Context) -> Result<Outcome, AgentError>;

    /// Like [`advance`](Self::advance), but may return as soon as one turn has ended, so that its
    /// caller need not wait for the turns that are queued behind it.
    ///
    /// # Errors
    ///
    /// Those of [`advance`](Self::advance).
    async fn advance_turn(&self, ctx: &Context) -> Result<Outcome, AgentError> {
        self.advance(ctx).await
    }
}

/// The hook before each step's request, and the place to alter its header or the conversation.
///
/// **When it runs.** Once in each step, after the step's input is logged and before its request is
/// sent. A retry of that request does not run it. A handler also gets the steps of subagents below
/// its scope; `next.context()` says whose step it is.
///
/// **Whether it may run twice.** Yes: if the loop stops before the reply is logged, as in a crash,
/// the hook runs again for the same step. What a handler appended is in the log by then, so it
/// should look there before it appends. A cancel drops the handler's future wherever it stands.
///
/// **What a handler may do.**
///
/// | It | Then |
/// |---|---|
/// | changes the header | the header is logged and sent; the next step starts from a fresh one |
/// | appends messages or surface edits to `next.context().session()` | the request has them |
/// | appends a cancel | no request is sent, and the turn ends |
/// | fails with [`AgentError::Model`] | it counts as a failed request: see [`RequestFailed`] |
/// | fails otherwise | the loop returns that error, and the step stays open |
///
/// ```
/// use minidsh_agent_api::BeforeRequest;
/// use minidsh_agent_api::context::Scope;
/// use minidsh_agent_api::eventbus::EventBus;
///
/// let ctx = Scope::new();
/// ctx.around(BeforeRequest, |mut header, next| {
///     header.tools.retain(|tool| tool.name != "bash");
///     next.run(header)
/// });
/// ```
#[derive(Debug, Clone, Copy)]
pub struct BeforeRequest;

impl Hook for BeforeRequest {
    type Input = Header;
    type Output = Result<Header, AgentError>;
}

/// The hook that gives one request more to read, such as documents that were looked up for it.
///
/// What the handlers add is logged, and follows the conversation in this request only. The history
/// does not grow by it.
///
/// **When it runs.** Once in each step, after [`BeforeRequest`]. A handler also gets the steps of
/// subagents below its scope.
///
/// **Whether it may run twice.** Only until something that it added is logged. After a crash, the
/// request is sent with what the log has. A replay runs it, and reports any difference.
///
/// **What it costs.** A request that ends in context is no prefix of the next. Providers that cache
/// only at marks, as Anthropic does, then reuse the tools and the system prompt but not the
/// conversation.
///
/// ```
/// use minidsh_agent_api::GatherContext;
/// use minidsh_agent_api::context::Scope;
/// use minidsh_agent_api::eventbus::EventBus;
/// use minidsh_agent_api::session_api::RequestContext;
///
/// let ctx = Scope::new();
/// ctx.around(GatherContext, |mut found, next| {
///     found.push(RequestContext::new("Returns are free for 30 days.", "handbook"));
///     next.run(found)
/// });
/// ```
#[derive(Debug, Clone, Copy)]
pub struct GatherContext;

impl Hook for GatherContext {
    type Input = Vec<RequestContext>;
    type Output = Result<Vec<RequestContext>, AgentError>;
}

/// The hook on a request that failed for good, which is after any retries.
///
/// **When it runs.** After the failure is logged, and before its step ends. It does not run if the
/// turn is cancelled.
///
/// **Whether it may run twice.** Yes: if the loop stops before the step has ended, as in a crash,
/// the hook runs again for the same failure. But if the surface was edited or the settings were
/// changed after the failure, that counts as the repair, and a new step follows without the hook.
///
/// **What a handler may do.**
///
/// | It | Then |
/// |---|---|
/// | mends the cause and returns `Ok` | a new step follows, within the turn's limits |
/// | calls `next`, and no handler mends it | the turn ends with the error |
/// | fails with [`AgentError::Model`] | the turn ends with that error |
/// | fails otherwise | the loop returns that error, and the step stays open |
///
/// ```
/// use minidsh_agent_api::RequestFailed;
/// use minidsh_agent_api::context::Scope;
/// use minidsh_agent_api::eventbus::EventBus;
/// use minidsh_agent_api::llm_api::ErrorKind;
/// use minidsh_agent_api::session_api::SessionContext;
///
/// // A conversation that has outgrown its model moves to a larger one.
/// let ctx = Scope::new();
/// ctx.around(RequestFailed, |error, next| async move {
///     let session = next.context().session()?;
///     let mut config = session.state().config().clone();
///     if error.kind != ErrorKind::ContextOverflow || config.model.name == "large" {
///         return next.run(error).await;
///     }
///     config.model.name = "large".into();
///     session.append(config).await?;
///     Ok(())
/// });
/// ```
#[derive(Debug, Clone, Copy)]
pub struct RequestFailed;

impl Hook for RequestFailed {
    type Input = ModelError;
    type Output = Result<(), AgentError>;
}

/// The hook on a turn that is about to end as done, because the model's last reply has no calls.
///
/// **When it runs.** After that reply's step has ended, if no steering waits. It does not run for a
/// turn that ends in any other way.
///
/// **Whether it may run twice.** Yes: after a crash, and again at the next such reply of a turn that a
/// handler has made go on. A cancel drops the handler's future wherever it stands.
///
/// **What a handler may do.**
///
/// | It | Then |
/// |---|---|
/// | queues an input for the [next step](minidsh_session_api::Delivery::NextStep) | the turn goes on |
/// | appends a cancel | the turn ends with that reason |
/// | does neither | the turn ends as done |
/// | fails | the loop returns that error, and the turn stays open |
///
/// ```
/// use minidsh_agent_api::BeforeDone;
/// use minidsh_agent_api::context::Scope;
/// use minidsh_agent_api::eventbus::EventBus;
/// use minidsh_agent_api::session_api::{Delivery, InputQueued, SessionContext};
///
/// let ctx = Scope::new();
/// ctx.around(BeforeDone, |ending, next| async move {
///     if ending.can_go_on {
///         // An id counts once in a session, so each turn is sent back only once.
///         let id = format!("review-{}", ending.turn.began);
///         let review = InputQueued::new(id, "Check your work.", Delivery::NextStep);
///         next.context().session()?.append(review.source("review".to_owned())).await?;
///     }
///     next.run(ending).await
/// });
/// ```
#[derive(Debug, Clone, Copy)]
pub struct BeforeDone;

impl Hook for BeforeDone {
    type Input = Ending;
    type Output = Result<(), AgentError>;
}

/// What [`BeforeDone`] is given.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Ending {
    /// The turn, with its last reply.
    pub turn: Turn,
    /// Whether the turn's limits leave it another step. If not, queued input would begin a new turn.
    pub can_go_on: bool,
}

impl Ending {
    /// For a loop that runs the hook.
    pub fn new(turn: Turn, can_go_on: bool) -> Self {
        Ending { turn, can_go_on }
    }
}

/// The hook on the end of a turn, whatever its reason.
///
/// **When it runs.** Just before the end is logged, so the session's state still has the turn, with
/// its sender, its reply and what it spent. A cancel waits for it, so a handler should be quick.
///
/// **Whether it may run twice.** Yes: after a crash, if steering arrives meanwhile and the turn goes
/// on, and when a resumed turn ends again. It is never skipped. Key an effect by the turn's number,
/// and leave it out in a [replay](minidsh_session_api::is_replay).
///
/// **What a handler may do.** Add to the end's [`notes`](TurnEnd::notes), which are logged, and
/// which a replay compares. Other changes are not taken. If it fails, the loop returns that error,
/// and the turn stays open.
///
/// ```
/// use minidsh_agent_api::BeforeTurnEnd;
/// use minidsh_agent_api::context::Scope;
/// use minidsh_agent_api::eventbus::EventBus;
/// use minidsh_agent_api::session_api::EndReason;
///
/// let ctx = Scope::new();
/// ctx.around(BeforeTurnEnd, |mut end, next| {
///     let needs_a_person = end.reason != EndReason::Done;
///     end.notes.insert("escalate".into(), needs_a_person.into());
///     next.run(end)
/// });
/// ```
#[derive(Debug, Clone, Copy)]
pub struct BeforeTurnEnd;

impl Hook for BeforeTurnEnd {
    type Input = TurnEnd;
    type Output = Result<TurnEnd, AgentError>;
}

/// The hook before a compaction asks the model for a summary. A handler that gives `false` keeps the
/// conversation as it is, and a request that does not fit then fails.
///
/// **Whether it may run twice.** Yes: after a crash, and whenever a summary is tried again.
#[derive(Debug, Clone, Copy)]
pub struct BeforeSummary;

impl Hook for BeforeSummary {
    type Input = SummaryCause;
    type Output = Result<bool, AgentError>;
}

/// What [`BeforeSummary`] is given.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum SummaryCause {
    /// The user asked for it.
    Asked,
    /// The window is nearly full.
    Full,
}
