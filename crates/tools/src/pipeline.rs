//! One call's way from the model to its result: pre, schema, guards, approval, execute, post,
//! finalize. The stages stand below in that order.
//!
//! A call is taken through them from the top each time, also after a crash or a suspension. What
//! the log already says about it decides which stages are skipped.

use crate::approval::{self, Answer};
use crate::panics::catch_panic;
use crate::recovery::{self, Recovery};
use crate::schema::{Schemas, explain_broken_args};
use crate::{execute, finalize, offer, post};
use minidsh_eventbus::EventBus;
use minidsh_message::Release;
use minidsh_session_api::{
    ApprovalRequest, CallState, Playback, SessionError, ToolStart, ToolSuspend, Wait,
    replays_release_before,
};
use minidsh_tools_api::serde_json::Value;
use minidsh_tools_api::{
    BeforeTool, Call, CancellationToken, Effect, Tool, ToolOutcome, ToolOutput, Verdict,
};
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

/// A tool, and a call of it whose arguments are final.
#[derive(Clone)]
pub(crate) struct Sealed {
    pub(crate) tool: Arc<dyn Tool>,
    pub(crate) call: Call,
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

        let reason_to_ask = self.ask_guards(&sealed).await?;
        if !approved && let Some(reason) = reason_to_ask {
            precheck(&sealed).await?;
            let request = self.request_approval(&sealed, reason).await?;
            self.require_approval(&sealed.call, &request).await?;
            // The world may have changed while the person thought, and a deny still wins.
            self.ask_guards(&sealed).await?;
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

    async fn pre_and_schema(&self) -> Result<Sealed, ToolOutput> {
        let Some(tool) = self.tool.clone() else {
            return Err(offer::no_such_tool(&self.call));
        };
        if let Some(why) = &self.broken_args {
            return Err(ToolOutput::error(why));
        }
        // What a person was shown, or what has started, is what runs, whatever a hook would say today.
        if let Some(logged) = self.logged()
            && let Some(args) = recovery::sealed_args(&logged)
        {
            let call = self.call.clone().with_args(args.clone());
            if logged.started.is_none() && logged.edited_args(call.id()).is_some() {
                self.check_edited_args(&*tool, &call).await?;
            }
            return Ok(Sealed { tool, call });
        }
        let call = translate(&*tool, self.call.clone()).map_err(ToolOutput::error)?;
        let call = pre(call).await?;
        self.check_schema(&*tool, &call).map_err(ToolOutput::error)?;
        Ok(Sealed { tool, call })
    }
}

/// Arguments that a person has edited.
impl Dispatch<'_> {
    /// Takes the call, whose arguments are a person's, through the stages before approval.
    pub(crate) async fn check_edit(&self) -> Result<(), String> {
        let Some(tool) = self.tool.clone() else {
            return Err(offer::no_such_tool(&self.call).text);
        };
        // What a person approves is what runs, so it must need no translation.
        if let Some(translated) = tool.translate_args(self.call.args())? {
            return Err(format!("write it with the tool's own names: {translated}"));
        }
        // First and by itself, since the pipeline's own words for this are meant for the model.
        self.shared.schemas.check(&tool.spec(), self.call.args())?;
        self.check_edited_args(&*tool, &self.call).await.map_err(|refusal| refusal.text)?;
        match self.ask_guards(&Sealed { tool, call: self.call.clone() }).await {
            Err(Halt::Refused(refusal)) => Err(refusal.text),
            _ => Ok(()),
        }
    }

    /// An edit must not get around a hook, and a hook must not change what a person has approved. So
    /// arguments that a hook would rewrite are refused.
    async fn check_edited_args(&self, tool: &dyn Tool, call: &Call) -> Result<(), ToolOutput> {
        let rewritten = pre(call.clone()).await?;
        if rewritten.args() != call.args() {
            let args = rewritten.args();
            return Err(ToolOutput::denied(format!("a hook would change the edit to {args}")));
        }
        self.check_schema(tool, call).map_err(ToolOutput::error)
    }
}

/// Before any stage, the arguments get the tool's own names.
fn translate(tool: &dyn Tool, call: Call) -> Result<Call, String> {
    if replays_release_before(call.context(), Release::SECOND) {
        return Ok(call);
    }
    match tool.translate_args(call.args()) {
        Ok(Some(args)) => Ok(call.with_args(args)),
        Ok(None) => Ok(call),
        Err(why) => Err(format!("Not run: {why}")),
    }
}

/// Spares a person the question about a call that cannot work.
async fn precheck(Sealed { tool, call }: &Sealed) -> Result<(), ToolOutput> {
    // It passed when it was recorded, and what it looks at may have changed since.
    if let Ok(playback) = call.context().get::<dyn Playback>()
        && let Some(session) = call.session()
        && playback.reason_to_ask(session.id(), call.id()).is_some()
    {
        return Ok(());
    }
    tool.precheck(call).await.map_err(|error| ToolOutput::error(error.to_string()))
}

/// Stage 1, pre: handlers may rewrite the arguments, or refuse the call.
async fn pre(call: Call) -> Result<Call, ToolOutput> {
    let hook = call.context().waterfall(BeforeTool, call.clone(), async |call| Ok(call));
    let rewritten = hook.await.map_err(ToolOutput::denied)?;
    if rewritten.args() == call.args() {
        return Ok(call);
    }
    // Only the arguments are taken, so a handler cannot swap the name, the id or the session.
    Ok(call.with_args(rewritten.args().clone()))
}

/// The later stages.
impl Dispatch<'_> {
    /// Stage 2, schema: the arguments must fit the tool.
    fn check_schema(&self, tool: &dyn Tool, call: &Call) -> Result<(), String> {
        let checked = self.shared.schemas.check(&tool.spec(), call.args());
        checked.map_err(|why| format!("Not run: invalid arguments: {why}"))
    }

    /// Stage 3, guards: a deny halts the call. Returns the reason to ask a person, if a guard gives one.
    async fn ask_guards(&self, sealed: &Sealed) -> Result<Option<String>, Halt> {
        let intent = match sealed.tool.intent(&sealed.call).await {
            Ok(intent) => intent,
            Err(error) => return Err(ToolOutput::error(error.to_string()).into()),
        };
        match sealed.call.verdict(&intent).await {
            Verdict::Deny(reason) => Err(ToolOutput::denied(reason).into()),
            Verdict::Ask(reason) => Ok(Some(reason)),
            _ => Ok(None),
        }
    }

    /// Stage 4, approval: the question is logged first, so that it can be answered by another process.
    async fn request_approval(
        &self,
        sealed: &Sealed,
        reason: String,
    ) -> Result<ApprovalRequest, SessionError> {
        let call = &sealed.call;
        let preview = sealed.tool.preview(call).await;
        let each_time = approval::is_needed_each_time(&*sealed.tool, call).await;
        let request = ApprovalRequest::new(call.id(), call.name(), call.args().clone())
            .reason(reason)
            .preview(preview)
            .each_time(each_time);
        if let Some(session) = call.session() {
            session.append(request.clone()).await?;
        }
        Ok(request)
    }

    /// Halts the call unless `request` is approved.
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
