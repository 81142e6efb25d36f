//! An agent that an editor has open, and the prompt that it is working on.

use crate::editor::Editor;
use crate::errors::{failed, invalid};
use crate::feed::Feed;
use crate::permission::EditorApprover;
use crate::stop::StopSwitch;
use crate::{commands, controls};
use agent_client_protocol::v1::schema::StopReason;
use agent_client_protocol::{RequestCancellation, Result};
use minidsh_agent_api::{Agent, AgentError, Input, Outcome};
use minidsh_message::Block;
use minidsh_session_api::EndReason;
use minidsh_tools_api::{Approver, CancellationToken};
use std::path::PathBuf;
use std::pin::pin;
use std::sync::Arc;
use tokio::sync::{Mutex, OwnedMutexGuard};

/// What an editor is sent of the conversation so far, when it opens a session.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum History {
    Replayed,
    /// The editor resumes the session, and has asked for none of it.
    Skipped,
}

pub(crate) struct Session {
    pub(crate) agent: Agent,
    pub(crate) editor: Editor,
    stop_switch: Arc<StopSwitch>,
    /// Held while a prompt runs.
    busy: Arc<Mutex<()>>,
}

impl Session {
    /// Shows the editor all that follows, and has it answer approvals.
    pub(crate) async fn attach(
        agent: Agent,
        editor: Editor,
        cwd: PathBuf,
        history: History,
    ) -> Result<Session> {
        let feed = Arc::new(Feed::new(&agent, editor.clone(), cwd));
        if history == History::Replayed {
            let records = agent.session().records().await.map_err(failed)?;
            feed.replay(&records);
        }
        feed.follow();
        controls::follow(&agent, editor.clone());

        let stop_switch = Arc::new(StopSwitch::default());
        let approver = EditorApprover::new(feed, stop_switch.clone());
        agent.context().provide::<dyn Approver>(Arc::new(approver));
        Ok(Session { agent, editor, stop_switch, busy: Arc::default() })
    }

    /// Reserves the session for a prompt.
    ///
    /// This does not wait, so that it is done before the editor's next message is read: a cancel
    /// right behind the prompt must find it.
    pub(crate) fn reserve(self: Arc<Self>) -> Result<Reservation> {
        let Ok(busy) = self.busy.clone().try_lock_owned() else {
            let cause = "this session is still working on a prompt; wait for it, or cancel it";
            return Err(invalid(cause));
        };
        let stop = self.stop_switch.renew();
        Ok(Reservation { session: self, stop, _busy: busy })
    }

    pub(crate) fn cancel(&self) {
        self.stop_switch.stop();
    }

    /// Cancels any prompt, waits for it to end, and closes the agent.
    pub(crate) async fn close(&self) {
        self.cancel();
        drop(self.busy.lock().await);
        self.agent.clone().close().await;
    }

    /// Queues a prompt in place of any turn that was left open, and returns its id.
    async fn send(&self, input: Input) -> Result<String, AgentError> {
        let id = self.agent.send(input).await?;
        let state = self.agent.session().state();
        if let Some(left_open) = state.turn().and_then(|turn| turn.inputs.first()) {
            self.agent.cancel_input(left_open).await?;
        }
        Ok(id)
    }

    /// Does all that is owed, and gives the outcome of the prompt `id`.
    async fn answer(&self, id: &str) -> Result<Outcome, AgentError> {
        match self.agent.advance().await {
            // A model's failure counts only if it is this prompt's.
            Ok(_) | Err(AgentError::Model(_)) => {}
            Err(other) => return Err(other),
        }
        let status = self.agent.status(id).await?;
        status.into_outcome(&self.agent.session().state())
    }

    /// The editor's answer for a prompt that came to `outcome`.
    async fn conclude(
        &self,
        outcome: Result<Outcome, AgentError>,
        was_cancelled: bool,
    ) -> Result<StopReason> {
        if was_cancelled {
            if let Ok(Outcome::Suspended(_)) = outcome {
                self.end_suspended_turn().await?;
            }
            // The protocol demands this even after an error, which the next prompt meets again.
            return Ok(StopReason::Cancelled);
        }
        match outcome {
            Ok(Outcome::Suspended(approvals)) if !approvals.is_empty() => {
                self.end_suspended_turn().await?;
                let cause =
                    "the editor did not answer a permission request, so the turn was stopped";
                Err(failed(cause))
            }
            Ok(Outcome::Suspended(_)) => {
                let notice = "\n\nA tool waits for something outside. A new prompt interrupts it.";
                self.editor.say(notice);
                Ok(StopReason::EndTurn)
            }
            Ok(Outcome::Stopped { reason, .. }) => Ok(self.explain_stop(reason)),
            Ok(_) => Ok(StopReason::EndTurn),
            Err(error @ AgentError::EmptyInput) => Err(invalid(error)),
            Err(error) => Err(failed(error)),
        }
    }

    /// Logs a cancel, and has the loop give the waiting calls their results and end the turn.
    async fn end_suspended_turn(&self) -> Result<()> {
        self.agent.cancel().await.map_err(failed)?;
        self.agent.advance().await.map_err(failed)?;
        Ok(())
    }

    /// The protocol's nearest reason. Where it is not exact, the real one is added to the reply.
    fn explain_stop(&self, reason: EndReason) -> StopReason {
        let nearest = match reason {
            EndReason::Interrupted => return StopReason::Cancelled,
            EndReason::Refused => {
                // A hook that has blocked the prompt says why.
                let state = self.agent.session().state();
                let cancel = state.last_turn().and_then(|turn| turn.cancel.as_ref());
                if let Some(detail) = cancel.and_then(|cancel| cancel.detail.as_deref()) {
                    self.editor.say(detail);
                }
                return StopReason::Refusal;
            }
            EndReason::OutputLimit | EndReason::TokenLimit => StopReason::MaxTokens,
            _ => StopReason::MaxTurnRequests,
        };
        self.editor.say(&format!("\n\nStopped: {reason}."));
        nearest
    }
}

/// The right to run one prompt in a session. No other can start until it is dropped.
pub(crate) struct Reservation {
    session: Arc<Session>,
    stop: CancellationToken,
    _busy: OwnedMutexGuard<()>,
}

impl Reservation {
    /// Runs a command or one turn. `withdrawal` is the editor's `$/cancel_request` for this prompt.
    pub(crate) async fn run(
        self,
        prompt: Vec<Block>,
        withdrawal: RequestCancellation,
    ) -> Result<StopReason> {
        let Session { agent, editor, .. } = &*self.session;
        let outcome = match commands::run_any(agent, editor, prompt, &self.stop).await? {
            Some(prompt) => self.send_and_answer(Input::new(prompt), &withdrawal).await,
            None => Ok(Outcome::Idle),
        };
        self.session.conclude(outcome, self.stop.is_cancelled()).await
    }

    async fn send_and_answer(
        &self,
        input: Input,
        withdrawal: &RequestCancellation,
    ) -> Result<Outcome, AgentError> {
        let id = self.session.send(input).await?;
        let mut answering = pin!(self.session.answer(&id));
        tokio::select! {
            biased;
            outcome = &mut answering => return outcome,
            cancelled = self.cancel_when_asked(&id, withdrawal) => cancelled?,
        }
        // A cancel is only a record in the log. The turn must keep running to see it and to end.
        answering.await
    }

    /// Cancels the prompt `id` once the editor asks for that in either way.
    async fn cancel_when_asked(
        &self,
        id: &str,
        withdrawal: &RequestCancellation,
    ) -> Result<(), AgentError> {
        tokio::select! {
            () = self.stop.cancelled() => {}
            () = withdrawal.cancelled() => self.stop.cancel(),
        }
        self.session.agent.cancel_input(id).await?;
        // Input that was queued earlier, or that a plugin has added, stops too.
        self.session.agent.interrupt().await
    }
}
