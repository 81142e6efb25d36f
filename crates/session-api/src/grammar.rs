//! Which record may come next, and what it does to the state.

use crate::*;
use minidsh_llm_api::{Header, StopReason, Usage};
use std::sync::Arc;

/// The most inputs that may wait at once.
const MAX_QUEUE: usize = 10_000;

/// The rule that was broken.
type Checked<T = ()> = Result<T, &'static str>;

fn require(holds: bool, rule: &'static str) -> Checked {
    if holds { Ok(()) } else { Err(rule) }
}

impl State {
    /// Takes in the next record. If that breaks the grammar, the state is left as it was.
    pub fn apply(&mut self, record: &Record) -> Result<(), SessionError> {
        self.step_to(record.seq, &record.event)
            .map_err(|rule| SessionError::rejected(record, rule))?;
        self.seq = record.seq;
        Ok(())
    }

    fn step_to(&mut self, seq: u64, event: &Event) -> Checked {
        require(seq == self.seq + 1, "it is out of sequence")?;
        require(
            (seq == 1) == matches!(event, Event::SessionStart(_)),
            "a log has one start, at its head",
        )?;
        match event {
            // What follows an event that we do not know cannot be judged.
            _ if self.unknown.is_some() => {}
            Event::Unknown(unknown) if unknown.fields.get("ignorable") == Some(&true.into()) => {}
            Event::Unknown(unknown) => self.unknown = Some(unknown.kind.clone()),
            Event::Custom(_) => {}
            Event::SessionStart(start) => self.start = Some(Arc::new(start.clone())),
            Event::SessionConfig(config) => self.configure(config)?,
            Event::SessionRepair(_) => {
                let calls = self.step.iter_mut().flat_map(|step| &mut step.calls);
                calls.for_each(|call| Arc::make_mut(call).in_doubt = true);
            }
            Event::SessionRewind(rewind) => self.rewind(seq, rewind.to)?,
            Event::InputQueued(input) => {
                require(self.queue.len() < MAX_QUEUE, "10,000 inputs are waiting already")?;
                Arc::make_mut(&mut self.queue).push_back(Arc::new(input.clone()));
                self.queue_held = false;
            }
            Event::TurnStart(start) => self.start_turn(seq, start.resumes)?,
            Event::TurnCancel(cancel) => {
                self.open_turn()?.cancel.get_or_insert_with(|| Arc::new(cancel.clone()));
                self.queue_held |= cancel.reason == EndReason::Interrupted;
            }
            Event::TurnEnd(end) => {
                require(self.step.is_none(), "a step is open")?;
                self.open_turn()?.end = Some(Arc::new(end.clone()));
            }
            Event::StepStart(_) => {
                require(self.step.is_none(), "a step is open")?;
                self.open_turn()?.spent.steps += 1;
                self.spent.steps += 1;
                self.step = Some(Step::default());
            }
            Event::StepEnd(_) => self.end_step()?,
            Event::UserMessage(message) => self.show(seq, message)?,
            Event::RequestHeader(RequestHeader { model, system, tools }) => {
                self.step_before_reply()?;
                self.header = Arc::new(Header::new(model.clone(), system, tools.clone()));
            }
            Event::RequestError(failed) => {
                self.step_before_reply()?.error = Some(Arc::new(failed.error.clone()))
            }
            Event::AssistantMessage(reply) => {
                let (step, reply) = (self.step_before_reply()?, Arc::new(reply.clone()));
                (step.reply, step.reply_seq) = (Some(reply.clone()), seq);
                self.spend(reply.usage);
                self.open_turn()?.reply = Some(reply);
            }
            Event::ModelCall(call) => self.spend(call.usage),
            Event::ToolCalled(called) => {
                let step =
                    self.step.as_mut().filter(|s| s.reply.is_some()).ok_or("there is no reply")?;
                require(
                    seq == step.reply_seq + step.calls.len() as u64 + 1,
                    "calls follow their reply directly",
                )?;
                require(called.id == ToolCalled::id_at(seq), "a call's id is made from its seq")?;
                require(called.args.is_object(), "a call's arguments are an object")?;
                step.calls.push(Arc::new(CallState::new(called.clone())));
            }
            Event::ApprovalRequest(ask) => {
                let call = self.open_call(&ask.id)?;
                require(call.asked.is_none() && call.started.is_none(), "the call is past asking")?;
                (call.asked, call.waits_for) = (Some(Arc::new(ask.clone())), None);
            }
            Event::ApprovalDecision(decision) => {
                let call = self.open_call(decision.id.split('/').next().unwrap_or_default())?;
                require(
                    call.undecided().any(|ask| ask.id == decision.id),
                    "no such approval is waiting",
                )?;
                call.decisions.push(decision.clone());
            }
            Event::ToolStart(start) => self.start_tool(start)?,
            Event::ToolSuspend(ToolSuspend { id, waits_for }) => {
                self.suspend_tool(id, waits_for)?
            }
            Event::ToolResult(result) => {
                let call = self.open_call(&result.id)?;
                let (ran, outcome) = (call.started.is_some(), result.outcome);
                require(ran || outcome != ToolOutcome::Ok, "the call never started")?;
                require(!ran || outcome != ToolOutcome::NotRun, "the call has started")?;
                call.result = Some(Arc::new(result.clone()));
                self.spend(result.usage);
            }
            Event::SurfaceReplace(replace) => {
                require(
                    self.step.iter().all(|step| step.reply.is_none()),
                    "the step's reply is not settled",
                )?;
                self.surface.edit(seq, &replace.edits)?;
                self.note_mended();
            }
        }
        Ok(())
    }

    fn configure(&mut self, config: &SessionConfig) -> Checked {
        let prices =
            config.prices.iter().flat_map(|p| [p.input, p.output, p.cache_read, p.cache_write]);
        let mut numbers = prices.chain(config.limits.cost).chain(config.model.temperature);
        require(
            numbers.all(|n| n.is_finite() && n >= 0.0),
            "a price, cost or temperature is negative or not finite",
        )?;
        require(
            config.limits.cost.is_none() || config.prices.is_some(),
            "a cost limit needs prices",
        )?;
        require(config.limits.steps > 0, "the step limit must be at least 1")?;
        self.config = Arc::new(config.clone());
        self.note_mended();
        Ok(())
    }

    fn rewind(&mut self, seq: u64, to: u64) -> Checked {
        require(self.turn().is_none(), "a turn is open")?;
        require((1..seq).contains(&to), "it must go back to an earlier record")?;
        self.surface.rewind(seq, to);
        if let Some(turn) = &mut self.turn {
            let end = Some(Arc::new(TurnEnd::new(EndReason::Done)));
            *turn = Turn { number: turn.number, end, ..Turn::default() };
        }
        Ok(())
    }

    fn start_turn(&mut self, seq: u64, resumes: Option<u64>) -> Checked {
        require(self.turn().is_none(), "a turn is open")?;
        let last = self.turn.clone().unwrap_or_default();
        let turn = if let Some(number) = resumes {
            let unfinished = last.end.as_ref().is_some_and(|end| end.reason.is_resumable());
            require(
                number == last.number && unfinished,
                "only the last turn can be resumed, if unfinished",
            )?;
            let cut_off =
                last.reply.as_ref().is_some_and(|r| r.stop_reason == StopReason::MaxTokens);
            let unanswered = last.unanswered || cut_off;
            Turn { spent: Spent::default(), cancel: None, end: None, unanswered, ..last }
        } else {
            Turn { number: last.number + 1, began: seq, ..Turn::default() }
        };
        (self.turn, self.queue_held) = (Some(turn), false);
        Ok(())
    }

    fn show(&mut self, seq: u64, message: &UserMessage) -> Checked {
        self.step_before_reply()?;
        if let Some(id) = &message.input {
            let at = self
                .queue
                .iter()
                .position(|input| input.id == *id)
                .ok_or("no such input is queued")?;
            let schema =
                Arc::make_mut(&mut self.queue).remove(at).and_then(|i| i.output_schema.clone());
            let turn = self.open_turn()?;
            turn.has_input = true;
            turn.output_schema = schema.map(Arc::new).or(turn.output_schema.take());
        }
        self.open_turn()?.unanswered = true;
        self.surface.add_user(seq, message);
        Ok(())
    }

    fn end_step(&mut self) -> Checked {
        let step = self.step.as_ref().ok_or("no step is open")?;
        let settled = step.reply.is_some() || step.error.is_some() || self.cancel().is_some();
        require(settled, "the model has not answered")?;
        require(step.open_calls().next().is_none(), "a call has no result")?;
        if let Some(reply) = &step.reply {
            let unfinished =
                matches!(reply.stop_reason, StopReason::Paused | StopReason::Cancelled);
            let unanswered = unfinished || !step.calls.is_empty();
            self.surface.add_step(self.seq + 1, step, reply);
            self.open_turn()?.unanswered = unanswered;
        }
        self.step = None;
        Ok(())
    }

    fn start_tool(&mut self, start: &ToolStart) -> Checked {
        require(self.cancel().is_none(), "the turn is cancelled")?;
        let call = self.open_call(&start.id)?;
        require(call.called.raw_args.is_none(), "the call's arguments are broken")?;
        let may_have_run = call.started.iter().any(|first| first.effect == Effect::Once)
            || start.effect == Effect::Once && (call.in_doubt || call.started.is_some());
        require(!may_have_run, "a `once` call never starts twice")?;
        if let Some(asked) = &call.asked {
            require(call.decision().is_some_and(|d| d.approved), "the call is not approved")?;
            let args = start.args.as_ref().unwrap_or(&call.called.args);
            require(*args == asked.args, "these are not the arguments that were approved")?;
        }
        (call.started, call.waits_for) = (Some(Arc::new(start.clone())), None);
        Ok(())
    }

    fn suspend_tool(&mut self, id: &str, waits_for: &Wait) -> Checked {
        let call = self.open_call(id)?;
        if *waits_for != Wait::EarlierCall {
            let repeatable =
                call.started.as_ref().is_some_and(|start| start.effect != Effect::Once);
            require(repeatable, "only a started call that may run again can suspend")?;
            if let Wait::Approvals(inner) = waits_for {
                let inside = |ask: &ApprovalRequest| {
                    ask.id.split_once('/').is_some_and(|(outer, _)| outer == id)
                };
                require(
                    inner.iter().all(inside),
                    "an inner approval's id begins with the call's and a `/`",
                )?;
            }
            call.decisions.retain(|decision| decision.id == id);
        }
        call.waits_for = Some(waits_for.clone());
        Ok(())
    }

    fn spend(&mut self, usage: Usage) {
        let cost = self.config.prices.map_or(0.0, |prices| prices.of(usage));
        let turn = self.turn.iter_mut().filter(|turn| turn.end.is_none());
        for spent in turn.map(|turn| &mut turn.spent).chain([&mut self.spent]) {
            spent.usage += usage;
            spent.cost += cost;
        }
    }

    fn note_mended(&mut self) {
        self.step.iter_mut().for_each(|step| step.mended = step.error.is_some());
    }

    fn open_turn(&mut self) -> Checked<&mut Turn> {
        self.turn.as_mut().filter(|turn| turn.end.is_none()).ok_or("no turn is open")
    }

    fn step_before_reply(&mut self) -> Checked<&mut Step> {
        let step = self.step.as_mut().ok_or("no step is open")?;
        require(step.reply.is_none() && step.error.is_none(), "the step's request is over")?;
        Ok(step)
    }

    fn open_call(&mut self, id: &str) -> Checked<&mut CallState> {
        let mut calls = self.step.iter_mut().flat_map(|step| &mut step.calls);
        let call =
            calls.find(|call| call.called.id == id).ok_or("the open step has no such call")?;
        require(call.result.is_none(), "the call has its result")?;
        Ok(Arc::make_mut(call))
    }
}
