//! The rules of the log: which record may come next, and what it does to the state.
//!
//! Each type of record has one method. It first checks the record's rules and then changes the
//! state, in that order, so that a record that is refused leaves no trace. The files follow the
//! way that a log nests: a [`session`] has [`turn`]s, a turn has [`step`]s, and a step has [`call`]s.

mod call;
mod delivery;
mod session;
mod step;
mod turn;

use crate::state::LastTime;
use crate::{Event, Record, SessionError, State};
use serde_json::Value;

/// The error is the rule that was broken, in the words that the user reads.
type Checked<T = ()> = Result<T, &'static str>;

fn require(holds: bool, rule: &'static str) -> Checked {
    if holds { Ok(()) } else { Err(rule) }
}

/// An identity names someone. It is no place for their documents, and is kept in memory.
fn require_small_identity(identity: Option<&Value>) -> Checked {
    let bytes = identity.map_or(0, |identity| identity.to_string().len());
    require(bytes <= 4096, "a sender or decider is at most 4 KiB of JSON")
}

impl State {
    /// Takes in the next record, if the grammar allows it here.
    ///
    /// After a `session/rewind` the surface is out of date until the log has been folded once
    /// more; see [`refold`](Self::refold). [`fold`](Self::fold) takes care of that.
    ///
    /// # Errors
    ///
    /// [`SessionError::Rejected`], which names the rule that the record breaks. The state is then
    /// left as it was.
    pub fn apply(&mut self, record: &Record) -> Result<(), SessionError> {
        if let Err(rule) = self.apply_event(record.seq, &record.event) {
            return Err(SessionError::rejected(record, rule));
        }
        self.seq = record.seq;
        self.time = LastTime(record.time);
        Ok(())
    }

    fn apply_event(&mut self, seq: u64, event: &Event) -> Checked {
        // Records name each other by `seq`, and a gap would mean that one was lost.
        require(seq == self.seq + 1, "it is out of sequence")?;

        // The start holds the format, which a reader must know before it reads anything else.
        let is_first = seq == 1;
        let is_start = matches!(event, Event::SessionStart(_));
        require(is_first == is_start, "a log has one start, at its head")?;

        // What follows an event that this release does not know cannot be judged. It is let
        // through so that the log can still be read and copied; `check_known` stops writers.
        if self.unknown.is_some() {
            return Ok(());
        }

        match event {
            Event::SessionStart(start) => self.start_session(start),
            Event::SessionConfig(config) => self.configure(config)?,
            Event::SessionRepair(_) => self.doubt_calls(),
            Event::SessionRewind(rewind) => self.rewind(seq, rewind.to)?,
            Event::SurfaceReplace(replace) => self.edit_surface(seq, &replace.edits)?,
            Event::Unknown(unknown) => self.meet_unknown(unknown),
            Event::Custom(_) => {}

            Event::InputQueued(input) => self.queue_input(input)?,
            Event::InputCancel(cancel) => self.cancel_input(cancel)?,
            Event::TurnStart(start) => self.start_turn(seq, start)?,
            Event::TurnCancel(cancel) => self.cancel_turn(cancel)?,
            Event::TurnEnd(end) => self.end_turn(end)?,
            Event::ModelCall(call) => self.spend(&call.model, call.usage),

            Event::StepStart(_) => self.start_step()?,
            Event::UserMessage(message) => self.add_user_message(seq, message)?,
            Event::RequestHeader(header) => self.set_header(header)?,
            Event::RequestContext(context) => self.add_context(context)?,
            Event::RequestError(failure) => self.fail_request(failure)?,
            Event::AssistantMessage(reply) => self.add_reply(seq, reply)?,
            Event::StepEnd(_) => self.end_step(seq)?,

            Event::ToolCalled(called) => self.add_call(seq, called)?,
            Event::ApprovalRequest(request) => self.request_approval(request)?,
            Event::ApprovalEdit(edit) => self.edit_approval(edit)?,
            Event::ApprovalDecision(decision) => self.decide_approval(decision)?,
            Event::ToolStart(start) => self.start_call(start)?,
            Event::ToolSuspend(suspend) => self.suspend_call(suspend)?,
            Event::WaitDelivery(delivery) => self.deliver(delivery)?,
            Event::ToolResult(result) => self.finish_call(result)?,
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests;
