//! The rules for a step: what goes into its one request, the answer, and its end.

use super::{Checked, require};
use crate::{
    AssistantMessage, RequestContext, RequestError, RequestHeader, State, Step, UserMessage,
};
use minidsh_llm_api::{Header, StopReason};
use minidsh_message::Message;
use std::sync::Arc;

impl State {
    /// `step/start`
    pub(super) fn start_step(&mut self) -> Checked {
        // Each request must show the model the results of the step before.
        require(self.step.is_none(), "a step is open")?;
        let turn = self.open_turn()?;

        turn.spent.steps += 1;
        self.spent.steps += 1;
        self.step = Some(Step::default());
        Ok(())
    }

    /// `user/message`
    pub(super) fn add_user_message(&mut self, seq: u64, message: &UserMessage) -> Checked {
        self.step_before_answer()?;
        if let Some(id) = &message.input {
            self.claim_input(id)?;
        }

        self.open_turn()?.unanswered = true;
        self.surface.add_user_message(seq, message);
        Ok(())
    }

    /// Moves an input from the queue to the open turn. The record that shows an input to the model
    /// is the one that takes it off the queue, so no crash can lose it or show it twice.
    fn claim_input(&mut self, id: &str) -> Checked {
        let input = self.unqueue(id)?;
        let turn = self.open_turn()?;
        // No later input changes whom the turn acts for.
        if !turn.has_input {
            turn.sender = input.sender.clone().map(Arc::new);
        }
        turn.has_input = true;
        Arc::make_mut(&mut turn.inputs).push(input.id.clone());
        // Steering that gives no schema leaves the turn with the one that it has.
        if let Some(schema) = &input.output_schema {
            turn.output_schema = Some(Arc::new(schema.clone()));
        }
        Ok(())
    }

    /// `request/header`
    pub(super) fn set_header(&mut self, header: &RequestHeader) -> Checked {
        self.step_before_answer()?;

        let header = Header::new(header.model.clone(), &header.system, header.tools.clone());
        self.header = Arc::new(header);
        Ok(())
    }

    /// `request/context`
    pub(super) fn add_context(&mut self, context: &RequestContext) -> Checked {
        let step = self.step_before_answer()?;

        let mut message = Message::user(&context.content);
        message.blocks.clone_from(&context.blocks);
        step.context.push(Arc::new(message));
        Ok(())
    }

    /// `request/error`
    pub(super) fn fail_request(&mut self, failure: &RequestError) -> Checked {
        let step = self.step_before_answer()?;

        step.error = Some(Arc::new(failure.error.clone()));
        Ok(())
    }

    /// `assistant/message`
    pub(super) fn add_reply(&mut self, seq: u64, reply: &AssistantMessage) -> Checked {
        let step = self.step_before_answer()?;

        let reply = Arc::new(reply.clone());
        step.reply = Some(reply.clone());
        step.reply_seq = seq;
        self.spend(&reply.model, reply.usage);
        self.open_turn()?.reply = Some(reply);
        Ok(())
    }

    /// `step/end`
    pub(super) fn end_step(&mut self, seq: u64) -> Checked {
        let step = self.step.as_ref().ok_or("no step is open")?;
        // Only a cancel may give up on a request that has neither a reply nor an error.
        require(step.is_answered() || self.cancel().is_some(), "the model has not answered")?;
        // Providers refuse a history in which a call has no result.
        require(step.open_calls().next().is_none(), "a call has no result")?;

        if let Some(reply) = &step.reply {
            let is_partial =
                matches!(reply.stop_reason, StopReason::Paused | StopReason::Cancelled);
            let has_results = !step.calls.is_empty();
            let is_sent_back = reply.sent_back.is_some();
            self.surface.add_step(seq, step, reply);
            let turn = self.open_turn()?;
            turn.unanswered = is_partial || has_results || is_sent_back;
            turn.replies_sent_back += u32::from(is_sent_back);
        }
        self.step = None;
        Ok(())
    }

    /// The open step, while its request can still be added to or answered.
    fn step_before_answer(&mut self) -> Checked<&mut Step> {
        let step = self.step.as_mut().ok_or("no step is open")?;
        // A step is one request, which is rebuilt from the records before its one answer.
        require(!step.is_answered(), "the step's request is over")?;
        Ok(step)
    }
}
