//! How a command gets into the log. Every host goes through here.

use super::{Command, InputBody, Kind, batch, receipt};
use crate::HostError;
use minidsh_agent_api::{
    Agent, AgentError, Input, cancel_input_batch, deadline_batch, resume_batch,
};
use minidsh_message::Content;
use minidsh_session_api::{
    ApprovalDecision, ApprovalEdit, Event, SessionError, State, WaitDelivery,
};

impl Command {
    /// Logs the command in the session of `agent`, unless it is there already. Nothing runs until
    /// [`Agent::advance`] is called.
    ///
    /// A host does this for you. Call it to carry commands over a queue of your own, one at a time
    /// for each session.
    ///
    /// # Errors
    ///
    /// - [`HostError::Refused`] if it is not [valid](Self::validate), makes no sense in the session,
    ///   or has the type of a later release. Sent again, it gets the same answer.
    /// - [`HostError::Agent`] if the log cannot be read or appended to. It is safe to try again.
    pub async fn apply(&self, agent: &Agent) -> Result<(), HostError> {
        self.validate()?;
        self.origin().check_in(agent.session().as_ref(), &self.id).await?;
        match &self.kind {
            // An input needs no receipt, since a session ignores one whose id it has seen.
            Kind::Prompt(body) => agent.follow_up(self.input(body)).await.map_err(input_error),
            Kind::Steer(body) => agent.steer(self.input(body)).await.map_err(input_error),
            Kind::Decide { call, approved, reason } => {
                let decision = self.decision(call, *approved).reason(reason.clone());
                self.once(agent, |state| batch::decide(state, None, decision)).await
            }
            Kind::ApproveEdited { call, args, reason } => {
                let edit = ApprovalEdit::new(call, args.clone());
                let checked = split_refusal(agent.check_edit(&edit).await)?;
                let decision = self.decision(call, true).reason(reason.clone());
                let edit_and_decide = |state: &State| {
                    checked?;
                    batch::decide(state, Some(edit), decision)
                };
                self.once(agent, edit_and_decide).await
            }
            Kind::Deliver { key, value } => {
                let delivery = WaitDelivery::new(key).value(value.clone()).by(self.sender.clone());
                let if_it_fits = |state: &State| match agent.check_delivery(state, &delivery) {
                    Ok(()) => Ok(vec![delivery.into()]),
                    Err(fault) => Err(fault.to_string()),
                };
                self.once(agent, if_it_fits).await
            }
            // A wait ends only once, so this needs no receipt either.
            Kind::Expire { deadline } => {
                Ok(agent.session().append_with(|state| deadline_batch(state, *deadline)).await?)
            }
            Kind::Cancel => self.once(agent, |state| Ok(batch::cancel(state, &self.id))).await,
            Kind::CancelInput { input } => {
                let checked = split_refusal(agent.status(input).await.map(drop))?;
                self.once(agent, |state| checked.map(|()| cancel_input_batch(state, input))).await
            }
            Kind::Resume => self.once(agent, |state| Ok(resume_batch(state))).await,
            Kind::Unknown => {
                Err(HostError::Refused("its type is unknown; upgrade the workers".into()))
            }
        }
    }

    async fn once(
        &self,
        agent: &Agent,
        effect: impl FnOnce(&State) -> Result<Vec<Event>, String> + Send,
    ) -> Result<(), HostError> {
        receipt::apply_once(agent.session().as_ref(), self, effect).await
    }

    fn input(&self, body: &InputBody) -> Input {
        let mut content = Content::from(body.text.clone());
        content.blocks = body.blocks.clone();
        let mut input = Input::new(content).with_id(&self.id);
        if let Some(sender) = &self.sender {
            input = input.with_sender(sender.clone());
        }
        if let Some(owner) = &self.owner {
            input = input.with_owner(owner);
        }
        input
    }

    fn decision(&self, call: &str, approved: bool) -> ApprovalDecision {
        ApprovalDecision::new(call, approved).by(self.sender.clone())
    }
}

/// Splits an error in two. The inner one is a reason to refuse the command, which goes into its
/// receipt. The outer one is a failure of the agent, after which the command may be sent again.
fn split_refusal(checked: Result<(), AgentError>) -> Result<Result<(), String>, HostError> {
    match checked {
        Ok(()) => Ok(Ok(())),
        Err(
            fault @ (AgentError::DoesNotFit(_)
            | AgentError::NotWaiting(_)
            | AgentError::UnknownInput(_)),
        ) => Ok(Err(fault.to_string())),
        Err(failure) => Err(failure.into()),
    }
}

/// An input that the log rejects would be rejected on every attempt, so it counts as refused.
fn input_error(error: AgentError) -> HostError {
    match error {
        AgentError::Session(SessionError::Rejected { rule, .. }) => HostError::Refused(rule),
        other => other.into(),
    }
}
