//! One call's way from the model to its result: pre, schema, guards, approval, execute, post,
//! finalize. This file has their order, and leaves the details of each to a module of its own.
//!
//! A call is taken through them from the top each time, also after a crash or a suspension. What
//! the log already says about it decides which stages are skipped.

use crate::approval::{self, Answer};
use crate::panics::catch_panic;
use crate::recovery::{self, Recovery};
use crate::schema::{Schemas, explain_broken_args};
use crate::seal::{self, Sealed};
use crate::{execute, finalize, guards, offer, post};
use minidsh_session_api::{ApprovalRequest, CallState, SessionError, ToolStart, ToolSuspend, Wait};
use minidsh_tools_api::serde_json::Value;
use minidsh_tools_api::{Call, CancellationToken, Effect, Tool, ToolOutcome, ToolOutput};
use std::sync::Arc;
use tokio::sync::OnceCell;

/// What all the calls of a pipeline share.
pub(crate) struct Shared {
    pub(crate) max_result_bytes: usize,
    pub(crate) schemas: Schemas,
}

/// One call on its way.
pub(crate) struct Dispatch<'a> {
    shared: &'a Shared,
    /// The call as the model made it.
    call: Call,
    tool: Option<Arc<dyn Tool>>,
    /// Why the model's arguments cannot be used, if they cannot.
    broken_args: Option<String>,
    stop: &'a CancellationToken,
    /// What came of the first two stages. A scheduler may ask for it early, to place the call.
    sealed: OnceCell<Result<Sealed, ToolOutput>>,
}

/// How far a call got.
pub(crate) enum Progress {
    /// It has no result yet: it waits, or the turn is stopping.
    Waiting,
    /// Its result is in the log.
    Logged,
    /// It belongs to no session, and this is its result.
    Returned(Box<ToolOutput>),
}

/// Why a call does not get to run now.
enum Halt {
    /// This is its output instead.
    Refused(Box<ToolOutput>),
    /// It waits, or the turn is stopping.
    Waiting,
    /// The log cannot be written.
    Failed(SessionError),
}

/// The order of the stages.
impl<'a> Dispatch<'a> {
    pub(crate) fn new(
        shared: &'a Shared,
        call: Call,
        raw_args: Option<&str>,
        stop: &'a CancellationToken,
    ) -> Self {
        let tool = offer::tool_for(&call);
        let broken_args = raw_args.map(explain_broken_args);
        Dispatch { shared, call, tool, broken_args, stop, sealed: OnceCell::new() }
    }

    /// Takes the call as far as it can go.
    pub(crate) async fn run(&self) -> Result<Progress, SessionError> {
        let output = match self.check_and_execute().await {
            Ok(reviewed) => reviewed,
            Err(Halt::Refused(output)) => self.post_refusal(*output).await,
            Err(Halt::Waiting) => return Ok(Progress::Waiting),
            Err(Halt::Failed(error)) => return Err(error),
        };
        self.finalize(output).await
    }

    /// The way of a call that nothing halts, up to its last stage.
    async fn check_and_execute(&self) -> Result<ToolOutput, Halt> {
        // Nothing has happened until the start is logged, so the checks may be dropped at any point.
        let checks = catch_panic(self.check());
        let sealed = match self.stop.run_until_cancelled(checks).await {
            Some(Ok(checked)) => checked?,
            Some(Err(panic)) => {
                return Err(ToolOutput::error(format!("Not run: a check panicked: {panic}")).into());
            }
            None => return Err(Halt::Waiting),
        };
        let output = self.execute(&sealed).await?;
        Ok(self.post(&sealed, output).await)
    }

    /// The four stages that may keep a call from running.
    async fn check(&self) -> Result<Sealed, Halt> {
        let logged = self.logged();
        if let Some(logged) = &logged {
            self.recover(logged)?;
        }
        let sealed = self.seal().await.clone()?;

        // A person who was asked is not asked again, and neither is anyone about a call that has
        // started before.
        let mut approved = logged.as_ref().is_some_and(|logged| logged.started.is_some());
        if let Some(request) = logged.and_then(|logged| logged.asked.clone()) {
            self.require_approval(&sealed.call, &request).await?;
            approved = true;
        }

        let reason_to_ask = guards::ask(&sealed).await?;
        if !approved && let Some(reason) = reason_to_ask {
            approval::precheck(&sealed).await?;
            let request = approval::request(&sealed, reason).await?;
            self.require_approval(&sealed.call, &request).await?;
            // The world may have changed while the person thought, and a deny still wins.
            guards::ask(&sealed).await?;
        }
        Ok(sealed)
    }

    /// Halts a call that must not run again, or not yet.
    fn recover(&self, logged: &CallState) -> Result<(), Halt> {
        // Of a tool that is gone, the worst is assumed.
        let effect = self.tool.as_ref().map_or(Effect::Once, |tool| tool.effect());
        match recovery::assess(logged, effect) {
            Recovery::Proceed => Ok(()),
            Recovery::StillSuspended => Err(Halt::Waiting),
            Recovery::MayHaveRun => {
                Err(ToolOutput::new(ToolOutcome::Unknown, logged.abandoned().result).into())
            }
        }
    }

    /// The call with its final arguments, or the output that refuses it. Worked out only once.
    pub(crate) async fn seal(&self) -> &Result<Sealed, ToolOutput> {
        let seal = async || match catch_panic(self.pre_and_schema()).await {
            Ok(sealed) => sealed,
            Err(panic) => Err(ToolOutput::error(format!("Not run: a hook panicked: {panic}"))),
        };
        self.sealed.get_or_init(seal).await
    }

    /// Stages 1 and 2, pre and schema.
    async fn pre_and_schema(&self) -> Result<Sealed, ToolOutput> {
        let Some(tool) = self.tool.clone() else {
            return Err(offer::no_such_tool(&self.call));
        };
        if let Some(why) = &self.broken_args {
            return Err(ToolOutput::error(why));
        }
        let schemas = &self.shared.schemas;
        // What a person was shown, or what has started, is what runs, whatever a hook would say today.
        if let Some(logged) = self.logged()
            && let Some(args) = recovery::sealed_args(&logged)
        {
            let call = self.call.clone().with_args(args.clone());
            if logged.started.is_none() && logged.edited_args(call.id()).is_some() {
                seal::check_edited_args(schemas, &*tool, &call).await?;
            }
            return Ok(Sealed { tool, call });
        }
        seal::from_model(schemas, tool, self.call.clone()).await
    }
}

/// The stages from approval on.
impl Dispatch<'_> {
    /// Stage 4, approval: halts the call unless `request` is approved.
    async fn require_approval(&self, call: &Call, request: &ApprovalRequest) -> Result<(), Halt> {
        match approval::answer(call, request).await? {
            // An edit came while the person was asked. The call is ready, and begins again with it.
            Answer::Approved if self.was_edited_since_sealing(call) => Err(Halt::Waiting),
            Answer::Approved => Ok(()),
            Answer::Refused(why) => Err(ToolOutput::denied(why).into()),
            Answer::Pending => Err(Halt::Waiting),
        }
    }

    fn was_edited_since_sealing(&self, sealed: &Call) -> bool {
        let Some(logged) = self.logged() else { return false };
        logged.edited_args(sealed.id()).is_some_and(|args| args != sealed.args())
    }

    /// Stage 5, execute: the start is logged, and then the tool runs. It may suspend instead of ending.
    async fn execute(&self, sealed: &Sealed) -> Result<ToolOutput, Halt> {
        self.log_start(sealed).await?;
        let output = execute::run_tool(sealed.tool.clone(), sealed.call.clone(), self.stop).await;
        if let Some(session) = self.call.session()
            && let Some(wait) = &output.waits_for
            && self.may_suspend(wait)
        {
            session.append(ToolSuspend::new(self.call.id(), wait.clone())).await?;
            return Err(Halt::Waiting);
        }
        Ok(output)
    }

    /// After a crash, this record is the only proof that the tool may have run.
    async fn log_start(&self, sealed: &Sealed) -> Result<(), Halt> {
        let Some(session) = self.call.session() else {
            return Ok(());
        };
        let mut start = ToolStart::new(self.call.id(), sealed.tool.effect());
        if sealed.call.args() != self.call.args() {
            start.args = Some(sealed.call.args().clone());
        }
        match session.append(start).await {
            Ok(()) => Ok(()),
            // A cancel got into the log first. Whoever ends the turn gives the call its result.
            Err(SessionError::Rejected { .. }) if session.state().cancel().is_some() => {
                Err(Halt::Waiting)
            }
            Err(error) => Err(Halt::Failed(error)),
        }
    }

    fn may_suspend(&self, wait: &Wait) -> bool {
        // Nothing from outside could end a wait for an earlier call, or for nothing at all.
        let can_end = match wait {
            Wait::EarlierCall => false,
            Wait::Approvals(requests) => !requests.is_empty(),
            Wait::Any(awaited) => !awaited.is_empty(),
            _ => true,
        };
        let start = self.logged().and_then(|logged| logged.started.clone());
        let may_run_again = start.is_some_and(|start| start.effect != Effect::Once);
        can_end && may_run_again
    }

    /// Stage 6, post: handlers review the output of a call that ran.
    async fn post(&self, sealed: &Sealed, output: ToolOutput) -> ToolOutput {
        post::review(&sealed.call, output, self.stop).await
    }

    /// They review a refusal too, but cannot pass it off as anything else.
    async fn post_refusal(&self, refusal: ToolOutput) -> ToolOutput {
        let outcome = refusal.outcome;
        let mut reviewed = post::review(&self.call, refusal, self.stop).await;
        reviewed.outcome = outcome;
        reviewed
    }

    /// Stage 7, finalize: the text is completed and cut to size, and the result is logged.
    async fn finalize(&self, mut output: ToolOutput) -> Result<Progress, SessionError> {
        let logged = self.logged();
        if let Some(logged) = &logged {
            finalize::add_approval_remarks(&mut output.text, logged);
        }
        finalize::cap(&mut output.text, self.shared.max_result_bytes);

        let Some(session) = self.call.session() else {
            return Ok(Progress::Returned(Box::new(output)));
        };
        let has_started = logged.is_some_and(|logged| logged.started.is_some());
        finalize::log_result(&**session, self.call.id(), output, has_started).await?;
        Ok(Progress::Logged)
    }
}

impl Dispatch<'_> {
    pub(crate) fn id(&self) -> &str {
        self.call.id()
    }

    /// As the model sent them.
    pub(crate) fn args(&self) -> &Value {
        self.call.args()
    }

    /// None if no tool of the call's name is on offer.
    pub(crate) fn tool(&self) -> Option<&dyn Tool> {
        self.tool.as_deref()
    }

    /// What the log says about the call at this moment.
    fn logged(&self) -> Option<Arc<CallState>> {
        let state = self.call.session()?.state();
        state.step()?.call(self.call.id()).cloned()
    }
}

impl From<ToolOutput> for Halt {
    fn from(output: ToolOutput) -> Self {
        Halt::Refused(Box::new(output))
    }
}

impl From<SessionError> for Halt {
    fn from(error: SessionError) -> Self {
        Halt::Failed(error)
    }
}
