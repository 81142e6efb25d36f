//! One call's way from the model to its result.

use crate::execute::{contained, execute};
use crate::{ToolPipeline, finalize};
use async_trait::async_trait;
use minidsh_eventbus::EventBus;
use minidsh_session_api::*;
use minidsh_tools_api::*;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use tokio::sync::OnceCell;

/// Why a call does not get to run now.
enum Halt {
    /// This is its result instead.
    Result(Box<ToolOutput>),
    /// It waits, or the turn is stopping.
    Waiting,
    Failed(SessionError),
}

impl From<ToolOutput> for Halt {
    fn from(output: ToolOutput) -> Self {
        Halt::Result(Box::new(output))
    }
}

impl From<SessionError> for Halt {
    fn from(error: SessionError) -> Self {
        Halt::Failed(error)
    }
}

/// A tool, and a call of it whose arguments are final.
type Sealed = (Arc<dyn Tool>, Call);

/// One call on its way.
pub(crate) struct Dispatch<'a> {
    pipeline: &'a ToolPipeline,
    tool: Option<Arc<dyn Tool>>,
    broken: bool,
    stop: &'a CancellationToken,
    sealed: OnceCell<Result<Sealed, ToolOutput>>,
    pub(crate) call: Call,
    pub(crate) reached: AtomicBool,
    /// The result of a call that no session logs.
    pub(crate) output: OnceLock<ToolOutput>,
    pub(crate) failure: OnceLock<SessionError>,
}

#[async_trait]
impl Job for Dispatch<'_> {
    fn execution_mode(&self) -> ExecutionMode {
        self.tool.as_ref().map_or(ExecutionMode::Parallel, |tool| tool.execution_mode())
    }

    async fn footprint(&self) -> Footprint {
        let footprint = async {
            let (tool, call) = self.sealed().await.as_ref().ok()?;
            // The empty name includes every resource.
            Some(
                contained(tool.footprint(call))
                    .await
                    .unwrap_or_else(|_| Footprint::new().writes("")),
            )
        };
        self.stop.run_until_cancelled(footprint).await.flatten().unwrap_or_default()
    }

    async fn run(&self) -> JobEnd {
        self.reached.store(true, Ordering::Relaxed);
        self.to_result().await.unwrap_or_else(|error| {
            _ = self.failure.set(error);
            self.stop.cancel();
            JobEnd::Waiting
        })
    }
}

impl<'a> Dispatch<'a> {
    pub(crate) fn new(
        pipeline: &'a ToolPipeline,
        call: Call,
        broken: bool,
        stop: &'a CancellationToken,
    ) -> Self {
        let tool = call.context().named::<dyn Tool>(call.name());
        let (sealed, reached, output, failure) = Default::default();
        Dispatch { pipeline, tool, broken, stop, sealed, call, reached, output, failure }
    }

    async fn to_result(&self) -> Result<JobEnd, SessionError> {
        let admitted = match self.stop.run_until_cancelled(contained(self.admit())).await {
            Some(Ok(Ok(sealed))) => self.start(sealed).await,
            Some(Ok(Err(halt))) => Err(halt),
            Some(Err(panic)) => {
                Err(ToolOutput::error(format!("Not run: a check panicked: {panic}")).into())
            }
            None => Err(Halt::Waiting),
        };
        let (call, output, ran) = match admitted {
            Ok((tool, call)) => (call.clone(), execute(tool, call, self.stop).await, true),
            Err(Halt::Result(output)) => (self.call.clone(), *output, false),
            Err(Halt::Waiting) => return Ok(JobEnd::Waiting),
            Err(Halt::Failed(error)) => return Err(error),
        };
        let logged = self.logged();
        let started = logged.as_ref().and_then(|logged| logged.started.as_ref());
        if let (Some(session), Some(waits_for)) = (call.session(), &output.waits_for)
            && started.is_some_and(|start| start.effect != Effect::Once)
            // Nothing from outside could end either of these.
            && ![Wait::EarlierCall, Wait::Approvals(Vec::new())].contains(waits_for)
        {
            session.append(ToolSuspend::new(call.id(), waits_for.clone())).await?;
            return Ok(JobEnd::Waiting);
        }
        let mut output = finalize::review(&call, output, ran, self.stop).await;
        if let Some(decision) =
            logged.as_ref().and_then(|logged| logged.decision()).filter(|d| d.approved)
        {
            output.text.extend(
                decision
                    .reason
                    .iter()
                    .map(|note| format!("\n\nThe user approved this, and said: {note}")),
            );
        }
        finalize::cap(&mut output, self.pipeline.max_result_bytes);
        match call.session() {
            Some(session) => {
                finalize::log(&**session, call.id(), output, started.is_some()).await?
            }
            None => _ = self.output.set(output),
        }
        Ok(JobEnd::Done)
    }

    /// Everything between the log's word on the call and its start.
    async fn admit(&self) -> Result<Sealed, Halt> {
        let logged = self.logged();
        if let Some(logged) = &logged {
            self.recover(logged)?;
        }
        let (tool, call) = self.sealed().await.clone()?;
        let mut approved = logged.as_ref().is_some_and(|logged| logged.started.is_some());
        if let Some(asked) = logged.and_then(|logged| logged.asked.clone()) {
            self.decision(&call, &asked).await?;
            approved = true;
        }
        loop {
            let intent = tool.intent(&call).await.map_err(|e| ToolOutput::error(e.to_string()))?;
            let reason = match call.verdict(&intent).await {
                Verdict::Deny(reason) => return Err(ToolOutput::denied(reason).into()),
                Verdict::Ask(reason) if !approved => reason,
                _ => return Ok((tool, call)),
            };
            let ask = ApprovalRequest::new(call.id(), call.name(), call.args().clone());
            let ask = ask.reason(reason).preview(tool.preview(&call).await);
            if let Some(session) = call.session() {
                session.append(ask.clone()).await?;
            }
            self.decision(&call, &ask).await?;
            // Round again: the world may have changed while the person thought, and a deny still wins.
            approved = true;
        }
    }

    /// Halts a call that must not run again, or not yet.
    fn recover(&self, logged: &CallState) -> Result<(), Halt> {
        let once_now = self.tool.as_ref().is_none_or(|tool| tool.effect() == Effect::Once);
        let may_have_run = match &logged.started {
            Some(start) => start.effect == Effect::Once || once_now,
            None => logged.in_doubt && once_now && logged.decision().is_none_or(|d| d.approved),
        };
        if may_have_run {
            return Err(ToolOutput::new(ToolOutcome::Unknown, logged.abandoned().result).into());
        }
        let suspended = logged.started.is_some() && logged.status() == CallStatus::Waiting;
        if suspended { Err(Halt::Waiting) } else { Ok(()) }
    }

    /// The final arguments: those that were logged, or else the model's after the hook.
    async fn sealed(&self) -> &Result<Sealed, ToolOutput> {
        let seal = async {
            let tool = self.tool.clone().ok_or_else(|| self.no_such_tool())?;
            if self.broken {
                let why = "Not run: the arguments are not a valid JSON object, or the output limit cut them off. \
                    Send the call again, in smaller parts if it was long.";
                return Err(ToolOutput::error(why));
            }
            let fixed = self.logged().and_then(|logged| match (&logged.asked, &logged.started) {
                (Some(asked), _) => Some(asked.args.clone()),
                (_, Some(start)) => {
                    Some(start.args.as_ref().unwrap_or(&logged.called.args).clone())
                }
                _ => None,
            });
            let mut call = self.call.clone();
            if let Some(args) = fixed {
                return Ok((tool, call.with_args(args)));
            }
            let hooked = call.context().waterfall(BeforeTool, call.clone(), async |call| Ok(call));
            let hooked = hooked.await.map_err(ToolOutput::denied)?;
            if hooked.args() != call.args() {
                call = call.with_args(hooked.args().clone());
            }
            let checked = self.pipeline.schemas.check(&tool.spec(), call.args());
            checked
                .map_err(|why| ToolOutput::error(format!("Not run: invalid arguments: {why}")))?;
            Ok((tool, call))
        };
        let panicked = |panic| ToolOutput::error(format!("Not run: a hook panicked: {panic}"));
        self.sealed.get_or_init(async || contained(seal).await.map_err(panicked)?).await
    }

    /// Passes once `ask` is approved, in the log or by an [`Approver`].
    async fn decision(&self, call: &Call, ask: &ApprovalRequest) -> Result<(), Halt> {
        let in_log = || self.logged()?.decision().cloned();
        let mut decision = in_log();
        if let (None, Ok(approver)) = (&decision, call.context().get::<dyn Approver>()) {
            decision = approver.approve(call, ask).await;
            if let (Some(session), Some(answer)) =
                (call.session(), decision.take_if(|_| call.session().is_some()))
            {
                let answer =
                    ApprovalDecision::new(call.id(), answer.approved).reason(answer.reason);
                session
                    .append_with(|_| Vec::from_iter(in_log().is_none().then(|| answer.into())))
                    .await?;
            }
        }
        match decision.or_else(in_log) {
            Some(decision) if decision.approved => Ok(()),
            Some(ApprovalDecision { reason: Some(reason), .. }) => {
                Err(ToolOutput::denied(format!("the user refused, and said: {reason}")).into())
            }
            Some(_) => Err(ToolOutput::denied("the user refused").into()),
            None if call.session().is_some() => Err(Halt::Waiting),
            None => {
                Err(ToolOutput::denied("it needs an approval, and there is no one to ask").into())
            }
        }
    }

    async fn start(&self, (tool, call): Sealed) -> Result<Sealed, Halt> {
        if let Some(session) = call.session() {
            let rewritten = (call.args() != self.call.args()).then(|| call.args().clone());
            let start = ToolStart::new(call.id(), tool.effect()).args(rewritten);
            match session.append(start).await {
                Err(SessionError::Rejected { .. }) if session.state().cancel().is_some() => {
                    return Err(Halt::Waiting);
                }
                started => started?,
            }
        }
        Ok((tool, call))
    }

    fn logged(&self) -> Option<Arc<CallState>> {
        self.call.session()?.state().step()?.call(self.call.id()).cloned()
    }

    fn no_such_tool(&self) -> ToolOutput {
        let tools = self.call.context().all_named::<dyn Tool>();
        let names: Vec<&str> = tools.iter().map(|(name, _)| &**name).collect();
        ToolOutput::error(format!(
            "There is no tool {:?}. The tools are: {}.",
            self.call.name(),
            names.join(", ")
        ))
    }
}
