//! Asking the person what a suspended turn waits for, and passing on what they say.

use super::Conversation;
use crate::activity::Activity;
use crate::asking::{Asking, Choice, KeyOutcome, Stage, Subject};
use crate::row::{Row, style};
use crate::{approval, question};
use crossterm::event::KeyEvent;
use minidsh_session_api::{ApprovalDecision, ApprovalRequest, EndReason, TurnCancel, USER};
use minidsh_tools_api::{BoxError, PreviewForm, ToolsContext};
use serde_json::Value;
use std::io;
use std::time::Instant;

impl Conversation {
    /// Asks about the first thing that the suspended turn waits for.
    pub(super) async fn ask_next(&mut self) {
        self.work.is_suspended = false;
        let awaited = self.agent.awaited();
        let subject = if let Some(request) = self.agent.waiting().into_iter().next() {
            if self.grants.cover(&self.agent, &request) {
                return self.decide(ApprovalDecision::new(&request.id, true)).await;
            }
            approval::describe(&self.agent, &request, &mut self.transcript);
            Subject::Approval(request)
        } else if let Some((id, question)) = question::open_in(&awaited).into_iter().next() {
            let columns = self.transcript.layout().columns;
            let lines = Row::lines(style::WARNING.bold(), &question.text).into_iter();
            self.transcript
                .add(Activity::Note(lines.flat_map(|row| row.wrapped(columns)).collect()));
            Subject::Question { id: id.to_owned(), question: question.clone() }
        } else {
            return self.note(
                style::WARNING,
                "The turn waits for something outside; /resume looks again.",
            );
        };

        let asking = Asking::new(&self.agent, subject);
        if !self.terminal.screen.can_redraw() {
            self.transcript
                .add(Activity::Note(asking.rows(self.transcript.layout().columns, false)));
        }
        self.asking = Some(asking);
        self.needs_frame = true;
    }

    /// Acts on a choice whose key no other has followed, and ends a wait that has lasted for the
    /// session's time limit.
    pub(super) async fn keep_question_on_time(&mut self) -> io::Result<()> {
        let Some(asking) = &mut self.asking else { return Ok(()) };
        let now = Instant::now();
        if let Some(choice) = asking.take_settled_choice(now) {
            self.needs_frame = true;
            return self.choose(choice).await;
        }
        if asking.deadline.is_some_and(|deadline| deadline <= now) {
            if asking.owns_the_box() {
                self.history.keep_unsent(&self.input.take());
            }
            self.report(
                self.agent.session().append(TurnCancel::new(USER, EndReason::TimeLimit)).await,
            );
            self.after_answer();
        }
        Ok(())
    }

    /// Acts on `key` if it is for the choices, and says whether it is.
    pub(super) async fn offer_to_choices(&mut self, key: KeyEvent) -> io::Result<bool> {
        let Some(asking) = self.asking.as_mut().filter(|_| self.input.is_empty()) else {
            return Ok(false);
        };
        match asking.on_key(key, Instant::now()) {
            KeyOutcome::Taken => {}
            KeyOutcome::Chose(choice) => self.choose(choice).await?,
            KeyOutcome::ForTheBox(held_back) => {
                self.input.paste(&String::from_iter(held_back));
                return Ok(false);
            }
        }
        Ok(true)
    }

    async fn choose(&mut self, choice: Choice) -> io::Result<()> {
        let Some(asking) = &mut self.asking else { return Ok(()) };
        let request = match (&asking.subject, &choice) {
            (Subject::Approval(request), _) => request.clone(),
            (Subject::Question { question, .. }, Choice::Answer(number)) => {
                let text = question::choices(question).swap_remove(number - 1);
                self.answer_with(text).await;
                return Ok(());
            }
            _ => return Ok(()),
        };
        match choice {
            Choice::No => asking.stage = Stage::TakingReason,
            Choice::Edit => self.begin_edit(request).await?,
            Choice::Always => {
                let saved = self.grants.add(&self.agent, &request).await;
                self.report(saved);
                self.decide(ApprovalDecision::new(&request.id, true)).await;
            }
            Choice::Yes | Choice::Answer(_) => {
                self.decide(ApprovalDecision::new(&request.id, true)).await
            }
        }
        Ok(())
    }

    /// Takes the input box's `text` for a reason, an edited command or a question's answer.
    pub(super) async fn answer_with(&mut self, text: String) {
        let Some(asking) = &self.asking else { return };
        match (&asking.subject, &asking.stage) {
            (Subject::Approval(request), Stage::Editing(name)) => {
                let mut args = request.args.clone();
                args[name] = text.as_str().into();
                if !self.decide_edited(request.id.clone(), args).await {
                    self.set_input(&text);
                }
            }
            (Subject::Approval(request), _) => {
                let reason = Some(text.trim().to_owned()).filter(|reason| !reason.is_empty());
                self.decide(ApprovalDecision::new(&request.id, false).reason(reason)).await;
            }
            (Subject::Question { .. }, _) if text.trim().is_empty() => {}
            (Subject::Question { id, question }, _) => {
                let delivered = self.agent.deliver(id, question::interpret(question, &text)).await;
                if self.report(delivered).is_some() {
                    self.inbox.show(Activity::Prompt(text));
                    self.after_answer();
                }
            }
        }
    }

    /// A command is edited in the input box, and any other call's arguments in the user's editor.
    async fn begin_edit(&mut self, request: ApprovalRequest) -> io::Result<()> {
        let description = self.agent.context().describe_call(&request.name, &request.args);
        let command = description
            .subject()
            .filter(|_| description.preview_form() == Some(PreviewForm::Command));
        let mut arguments = request.args.as_object().into_iter().flatten();
        if let Some(command) = command
            && let Some((name, _)) = arguments.find(|(_, value)| *value == command)
            && let Some(asking) = &mut self.asking
        {
            asking.stage = Stage::Editing(name.clone());
            self.set_input(command);
            return Ok(());
        }

        let Some(text) = self.report(as_toml(&request.args)) else { return Ok(()) };
        let Some(edited) = self.edit_outside(text.clone(), ".toml").await? else { return Ok(()) };
        if edited.trim_end() == text.trim_end() {
            self.note(style::DIM, "nothing was changed, so the question stands");
        } else if let Some(args) = self.report(toml::from_str::<Value>(&edited)) {
            self.decide_edited(request.id, args).await;
        }
        Ok(())
    }

    /// Says whether the edit was taken.
    async fn decide_edited(&mut self, id: String, args: Value) -> bool {
        let decided = self.agent.decide_edited(ApprovalDecision::new(id, true), args).await;
        let is_taken = self.report(decided).is_some();
        if is_taken {
            self.after_answer();
        }
        is_taken
    }

    async fn decide(&mut self, decision: ApprovalDecision) {
        let decided = self.agent.decide(decision).await;
        if self.report(decided).is_some() {
            self.after_answer();
        }
    }

    fn after_answer(&mut self) {
        self.asking = None;
        self.advance();
    }
}

/// In TOML, unlike in JSON, a text of many lines is written as those lines.
fn as_toml(args: &Value) -> Result<String, BoxError> {
    let mut args = args.clone();
    if let Some(arguments) = args.as_object_mut() {
        // TOML has no null, and to a tool it means the same as no argument.
        arguments.retain(|_, value| !value.is_null());
    }
    Ok(toml::to_string_pretty(&args)?)
}
