//! The rules for queued input and for turns, and the count of what they spend.

use super::{Checked, require, require_small_identity};
use crate::{
    EndReason, InputCancel, InputQueued, Spent, State, SubagentLink, ToolResult, Turn, TurnCancel,
    TurnEnd, TurnStart,
};
use minidsh_llm_api::{StopReason, Usage};
use std::sync::Arc;

/// The most inputs that may wait at once.
const MAX_QUEUE: usize = 10_000;

/// Stores index sessions by their owner, and an index entry has a limit.
const MAX_OWNER_BYTES: usize = 256;

impl State {
    /// `input/queued`. Input is taken at any point, whatever the agent is doing.
    pub(super) fn queue_input(&mut self, input: &InputQueued) -> Checked {
        // The queue is held in memory, so a sender must not be able to grow it without end.
        require(self.queue.len() < MAX_QUEUE, "10,000 inputs are waiting already")?;
        require_small_identity(input.sender.as_ref())?;
        if let Some(owner) = &input.owner {
            let is_name = owner.len() <= MAX_OWNER_BYTES && !owner.contains(char::is_control);
            require(is_name, "an owner's name is at most 256 bytes, with no control character")?;
            // Checked in the append itself, so that two tenants cannot both begin one session.
            require(self.is_open_to(owner), "the session has another owner")?;
            self.owner = Some(owner.as_str().into());
        }

        if !self.has_had_input {
            self.title = crate::summary::title_of(&input.content).into();
        }
        self.has_had_input = true;
        Arc::make_mut(&mut self.queue).push_back(Arc::new(input.clone()));
        self.queue_held = false;
        Ok(())
    }

    /// `input/cancel`. An input that the model has seen is stopped with its turn instead.
    pub(super) fn cancel_input(&mut self, cancel: &InputCancel) -> Checked {
        self.unqueue(&cancel.input)?;
        Ok(())
    }

    pub(super) fn unqueue(&mut self, id: &str) -> Checked<Arc<InputQueued>> {
        let Some(index) = self.queue.iter().position(|input| input.id == id) else {
            return Err("no such input is queued");
        };
        let input = self.queue[index].clone();
        Arc::make_mut(&mut self.queue).remove(index);
        Ok(input)
    }

    /// `turn/start`
    pub(super) fn start_turn(&mut self, seq: u64, start: &TurnStart) -> Checked {
        // There is one surface, so one turn at a time can add to it.
        require(self.turn().is_none(), "a turn is open")?;

        let last = self.turn.clone().unwrap_or_default();
        let turn = match start.resumes {
            Some(number) => resume(last, number)?,
            None => Turn { number: last.number + 1, began: seq, ..Turn::default() },
        };
        self.turn = Some(turn);
        self.queue_held = false;
        Ok(())
    }

    /// `turn/cancel`
    pub(super) fn cancel_turn(&mut self, cancel: &TurnCancel) -> Checked {
        let turn = self.open_turn()?;

        // The first cancel is what stops the turn, so its reason stands.
        if turn.cancel.is_none() {
            turn.cancel = Some(Arc::new(cancel.clone()));
        }
        // Whoever interrupts an agent does not want it to start on the next input.
        if cancel.reason == EndReason::Interrupted && cancel.input.is_none() {
            self.queue_held = true;
        }
        Ok(())
    }

    /// `turn/end`
    pub(super) fn end_turn(&mut self, end: &TurnEnd) -> Checked {
        // Only the end of a step makes sure that each of its calls has a result.
        require(self.step.is_none(), "a step is open")?;
        let turn = self.open_turn()?;

        turn.end = Some(Arc::new(end.clone()));
        Ok(())
    }

    /// Counts one request to `model` against the session, and against the open turn if there is one.
    pub(super) fn spend(&mut self, model: &str, usage: Usage) {
        // Priced at once, so that a change of prices does not change what was spent before it.
        self.add_spent(usage, self.config.cost_of(model, usage));
    }

    /// Counts what a tool has spent. A subagent says what its requests cost, which their sum cannot.
    pub(super) fn spend_in_tool(&mut self, result: &ToolResult) {
        let stated = result.meta.get(SubagentLink::COST_KEY).and_then(|cost| cost.as_f64());
        match stated {
            Some(cost) => self.add_spent(result.usage, cost.max(0.0)),
            None => self.spend("", result.usage),
        }
    }

    fn add_spent(&mut self, usage: Usage, cost: f64) {
        self.spent.add(usage, cost);
        if let Ok(turn) = self.open_turn() {
            turn.spent.add(usage, cost);
        }
    }

    pub(super) fn open_turn(&mut self) -> Checked<&mut Turn> {
        match &mut self.turn {
            Some(turn) if turn.end.is_none() => Ok(turn),
            _ => Err("no turn is open"),
        }
    }
}

/// Opens the `last` turn again, for a `turn/start` that resumes the turn `number`.
fn resume(last: Turn, number: u64) -> Checked<Turn> {
    // The surface ends with the last turn's work, so no other turn can be gone on with.
    let is_unfinished = last.end.as_ref().is_some_and(|end| end.reason.is_resumable());
    require(
        number == last.number && is_unfinished,
        "only the last turn can be resumed, if unfinished",
    )?;

    // A reply that the output limit cut off ended the turn, but the model owes the rest of it.
    let was_cut_off =
        last.reply.as_ref().is_some_and(|reply| reply.stop_reason == StopReason::MaxTokens);
    Ok(Turn {
        // Counted afresh, or a turn that a limit ended would end again at once.
        spent: Spent::default(),
        cancel: None,
        end: None,
        unanswered: last.unanswered || was_cut_off,
        ..last
    })
}
