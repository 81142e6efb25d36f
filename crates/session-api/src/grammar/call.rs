//! The rules for a tool call, from the model's asking to its one result.
//!
//! Two promises rest on them: a `once` call runs at most once, and what runs is what was approved.

use super::{Checked, require, require_small_identity};
use crate::{
    ApprovalDecision, ApprovalEdit, ApprovalRequest, CallState, Effect, State, SubagentLink,
    ToolCalled, ToolOutcome, ToolResult, ToolStart, ToolSuspend, Wait,
};
use std::sync::Arc;

impl State {
    /// `tool/call`
    pub(super) fn add_call(&mut self, seq: u64, called: &ToolCalled) -> Checked {
        let step = match &mut self.step {
            Some(step) if step.reply.is_some() => step,
            _ => return Err("there is no reply"),
        };
        // A reply and its calls are one message, which must be whole before any call runs.
        let follows_directly = seq == step.seq_of_call(step.calls.len());
        require(follows_directly, "calls follow their reply directly")?;
        // Providers omit and repeat their own ids, while a `seq` is unique in the log.
        require(called.id == ToolCalled::id_at(seq), "a call's id is made from its seq")?;
        // Providers take back nothing else. Arguments that were broken are kept in `raw_args`.
        require(called.args.is_object(), "a call's arguments are an object")?;

        step.calls.push(Arc::new(CallState::new(called.clone())));
        Ok(())
    }

    /// `approval/request`
    pub(super) fn request_approval(&mut self, request: &ApprovalRequest) -> Checked {
        let call = self.open_call(&request.id)?;
        // A second request could change what a decision means, and one after the start is too late.
        require(call.asked.is_none() && call.started.is_none(), "the call is past asking")?;

        call.asked = Some(Arc::new(request.clone()));
        call.waits_for = None;
        Ok(())
    }

    /// `approval/edit`, of a call or of one inside its subagent.
    pub(super) fn edit_approval(&mut self, edit: &ApprovalEdit) -> Checked {
        require(edit.args.is_object(), "a call's arguments are an object")?;
        let call = self.open_call(SubagentLink::outer_id(&edit.id))?;
        // After the decision, an edit would run what no one has approved.
        let is_waiting = call.undecided().any(|request| request.id == edit.id);
        require(is_waiting, "no such approval is waiting")?;

        if edit.id == call.called.id
            && let Some(request) = &mut call.asked
        {
            let request = Arc::make_mut(request);
            request.args = edit.args.clone();
            // It showed what the old arguments would do.
            request.preview = None;
        }
        call.edits.retain(|earlier| earlier.id != edit.id);
        call.edits.push(edit.clone());
        Ok(())
    }

    /// `approval/decision`, on a call or on one inside its subagent.
    pub(super) fn decide_approval(&mut self, decision: &ApprovalDecision) -> Checked {
        require_small_identity(decision.by.as_ref())?;
        let call = self.open_call(SubagentLink::outer_id(&decision.id))?;
        // Nothing is approved before it was shown, and the first decision stands.
        let is_waiting = call.undecided().any(|request| request.id == decision.id);
        require(is_waiting, "no such approval is waiting")?;

        call.decisions.push(decision.clone());
        Ok(())
    }

    /// `tool/start`
    pub(super) fn start_call(&mut self, start: &ToolStart) -> Checked {
        // Whoever has cancelled a turn can rely on it that nothing new begins.
        require(self.cancel().is_none(), "the turn is cancelled")?;
        let call = self.open_call(&start.id)?;
        // Its `args` are then only a stand-in, and not what the model meant.
        require(call.called.raw_args.is_none(), "the call's arguments are broken")?;
        require(!could_repeat_an_effect(call, start), "a `once` call never starts twice")?;
        if let Some(request) = &call.asked {
            let is_approved = call.decision().is_some_and(|decision| decision.approved);
            require(is_approved, "the call is not approved")?;
            // A hook may rewrite the arguments, but not after a person has seen them.
            let args = start.args.as_ref().unwrap_or(&call.called.args);
            require(*args == request.args, "these are not the arguments that were approved")?;
        }

        call.started = Some(Arc::new(start.clone()));
        call.waits_for = None;
        Ok(())
    }

    /// `tool/suspend`
    pub(super) fn suspend_call(&mut self, suspend: &ToolSuspend) -> Checked {
        let call = self.open_call(&suspend.id)?;
        // Any call can be held behind an earlier one. Other waits come from the running tool.
        if suspend.waits_for != Wait::EarlierCall {
            // Such a call goes on by being started again.
            let may_run_again =
                call.started.as_ref().is_some_and(|start| start.effect != Effect::Once);
            require(may_run_again, "only a started call that may run again can suspend")?;
            // A decision finds its call by this id alone.
            let requests = suspend.waits_for.approvals();
            require(
                requests.iter().all(|request| is_inside(&request.id, &suspend.id)),
                "an inner approval's id begins with the call's and a `/`",
            )?;
            // The tool has run since the decisions on calls inside it, and so has used them up.
            call.decisions.retain(|decision| decision.id == suspend.id);
            call.edits.retain(|edit| edit.id == suspend.id);
        }

        call.waits_for = Some(suspend.waits_for.clone());
        call.received_before_wait = call.received.len();
        self.hand_over_early_deliveries();
        Ok(())
    }

    /// `tool/result`
    pub(super) fn finish_call(&mut self, result: &ToolResult) -> Checked {
        let call = self.open_call(&result.id)?;
        // The model decides from the outcome whether to try again, so it must agree with the log.
        match result.outcome {
            ToolOutcome::Ok => require(call.started.is_some(), "the call never started")?,
            ToolOutcome::NotRun => require(call.started.is_none(), "the call has started")?,
            ToolOutcome::Error | ToolOutcome::Denied | ToolOutcome::Unknown => {}
        }

        call.result = Some(Arc::new(result.clone()));
        self.spend_in_tool(result);
        Ok(())
    }

    /// The call `id` of the open step. Its result is the last that the log may say about it.
    fn open_call(&mut self, id: &str) -> Checked<&mut CallState> {
        let calls = match &mut self.step {
            Some(step) => step.calls.as_mut_slice(),
            None => &mut [],
        };
        let Some(call) = calls.iter_mut().find(|call| call.called.id == id) else {
            return Err("the open step has no such call");
        };
        require(call.result.is_none(), "the call has its result")?;
        Ok(Arc::make_mut(call))
    }
}

/// Whether `start` could be the second run of something that must run at most once.
fn could_repeat_an_effect(call: &CallState, start: &ToolStart) -> bool {
    match &call.started {
        // A tool's class can change between two runs of a program. The stricter one counts.
        Some(earlier) => earlier.effect == Effect::Once || start.effect == Effect::Once,
        // No start is logged, but one may have been lost.
        None => call.in_doubt && start.effect == Effect::Once,
    }
}

/// Whether `id` names something in the subagent of the call `call_id`.
fn is_inside(id: &str, call_id: &str) -> bool {
    SubagentLink::inner_id(id).is_some() && SubagentLink::outer_id(id) == call_id
}
