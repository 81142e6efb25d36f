//! Plays the recorded user to a live agent: their inputs, and their answers to the same questions.

use crate::Recording;
use crate::error::ReplayError;
use minidsh_agent_api::{Agent, Outcome};
use minidsh_session_api::{
    ApprovalDecision, ApprovalRequest, Awaited, Delivery, EndReason, Event, Expected, InputQueued,
    Record, SessionError, SessionStatus, State, WaitDelivery,
};
use serde_json::Value;
use std::collections::{HashMap, VecDeque};

#[derive(Debug, Default)]
pub(super) struct User {
    inputs: VecDeque<InputQueued>,
    decisions: Vec<Decided>,
    deliveries: Vec<(Expected, WaitDelivery)>,
    /// Whether the recording went on past every wait. If not, the new one may end in a wait too.
    must_finish: bool,
    left_out: Vec<String>,
}

#[derive(Debug)]
struct Decided {
    /// As the person was shown it.
    request: ApprovalRequest,
    edited_args: Option<Value>,
    decision: ApprovalDecision,
}

/// The user's prompts in a log, each with its `seq`.
pub(super) fn prompts_in(records: &[Record]) -> impl Iterator<Item = (u64, &str)> {
    records.iter().filter_map(|record| match &record.event {
        Event::InputQueued(input) if is_prompt(input) => Some((record.seq, input.content.as_str())),
        _ => None,
    })
}

fn is_prompt(input: &InputQueued) -> bool {
    input.source.is_none() && input.delivery == Delivery::NextTurn
}

impl User {
    /// What the user did in `recording` after its first `kept` records. The top log has all that
    /// they told subagents too.
    pub(super) fn after(recording: &Recording, kept: usize) -> Result<User, SessionError> {
        let mut user = User::default();
        let mut edits = HashMap::new();
        let end = State::fold(recording.records(), |state, record| {
            if record.seq as usize > kept {
                user.note(state, &record.event, &mut edits);
            }
        })?;
        user.must_finish = !end.is_suspended();
        Ok(user)
    }

    /// `state` is that just before `event`. `edits` has each edited request, with its new arguments.
    fn note(
        &mut self,
        state: &State,
        event: &Event,
        edits: &mut HashMap<String, (ApprovalRequest, Value)>,
    ) {
        let request = |id: &str| state.waiting().into_iter().find(|request| request.id == id);
        match event {
            // Plugins send theirs again by themselves.
            Event::InputQueued(input) if input.source.is_none() => {
                self.inputs.push_back(input.clone())
            }
            Event::InputCancel(cancel) => self.inputs.retain(|input| input.id != cancel.input),
            Event::ApprovalEdit(edit) => {
                if let Some(shown) = request(&edit.id) {
                    edits.insert(edit.id.clone(), (shown, edit.args.clone()));
                }
            }
            Event::ApprovalDecision(decision) => {
                let (shown, edited_args) = edits.remove(&decision.id).unzip();
                if let Some(request) = shown.or_else(|| request(&decision.id)) {
                    self.decisions.push(Decided {
                        request,
                        edited_args,
                        decision: decision.clone(),
                    });
                }
            }
            Event::WaitDelivery(delivery) => {
                let expected = state.awaited().into_iter().find_map(|awaited| match awaited {
                    Awaited::Delivery(expected) if expected.key == delivery.key => Some(expected),
                    _ => None,
                });
                let expected = expected.unwrap_or_else(|| Expected::new(&delivery.key));
                self.deliveries.push((expected, delivery.clone()));
            }
            Event::TurnCancel(cancel) if cancel.reason == EndReason::Interrupted => {
                let turn = state.turn().map_or(0, |turn| turn.number);
                self.left_out.push(format!("the cancel of turn {turn}"));
            }
            Event::SessionRewind(rewind) => {
                self.left_out.push(format!("the rewind to record {}", rewind.to))
            }
            _ => {}
        }
    }

    /// Has the user say these, and nothing else.
    pub(super) fn replace_prompts(&mut self, prompts: &[String]) {
        let as_input = |text: &String| InputQueued::new("", text, Delivery::NextTurn);
        self.inputs = prompts.iter().map(as_input).collect();
    }

    pub(super) fn into_left_out(self) -> Vec<String> {
        self.left_out
    }

    pub(super) async fn play(&mut self, agent: &Agent) -> Result<(), ReplayError> {
        loop {
            // When steering came was a matter of timing, so it now comes with its turn's start.
            while let Some(steering) = self.inputs.pop_front_if(|input| !is_prompt(input)) {
                send(agent, steering).await?;
            }
            if SessionStatus::of(&agent.session().state()) == SessionStatus::Running {
                self.see_through(agent).await?;
            }
            let Some(prompt) = self.inputs.pop_front() else { return Ok(()) };
            send(agent, prompt).await?;
        }
    }

    async fn see_through(&mut self, agent: &Agent) -> Result<(), ReplayError> {
        while let Outcome::Suspended(_) = agent.advance().await? {
            let mut has_answered = false;
            for awaited in agent.awaited() {
                has_answered |= self.answer(agent, &awaited).await?;
            }
            if has_answered {
                continue;
            }
            if self.must_finish || !self.inputs.is_empty() {
                let awaited: Vec<String> = agent.awaited().iter().map(Awaited::to_string).collect();
                return Err(ReplayError::NeedsAnswer(awaited.join(", and ")));
            }
            break;
        }
        Ok(())
    }

    /// Gives the recorded answer to this very thing, once. Returns whether there was one.
    async fn answer(&mut self, agent: &Agent, awaited: &Awaited) -> Result<bool, ReplayError> {
        match awaited {
            Awaited::Approval(request) => {
                let is_same = |old: &Decided| {
                    old.request.name == request.name && old.request.args == request.args
                };
                let Some(index) = self.decisions.iter().position(is_same) else { return Ok(false) };
                let Decided { edited_args, mut decision, .. } = self.decisions.remove(index);
                decision.id.clone_from(&request.id);
                match edited_args {
                    Some(args) => agent.decide_edited(decision, args).await?,
                    None => agent.decide(decision).await?,
                }
            }
            Awaited::Delivery(expected) => {
                let is_same = |(old, _): &(Expected, WaitDelivery)| is_same_wait(old, expected);
                let Some(index) = self.deliveries.iter().position(is_same) else {
                    return Ok(false);
                };
                let (_, mut delivery) = self.deliveries.remove(index);
                delivery.key.clone_from(&expected.key);
                agent.deliver_with(delivery).await?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }
}

/// A question or a timer is named after its call, which has another id now.
fn is_same_wait(old: &Expected, new: &Expected) -> bool {
    let are_calls_own = Expected::is_call_key(&old.key) && Expected::is_call_key(&new.key);
    (old.key == new.key || are_calls_own) && old.question == new.question
}

async fn send(agent: &Agent, mut input: InputQueued) -> Result<(), SessionError> {
    let under_a_new_id = |state: &State| {
        input.id = InputQueued::id_at(state.seq() + 1);
        vec![input.into()]
    };
    agent.session().append_with(under_a_new_id).await
}
