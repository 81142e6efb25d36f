//! A run for the person who watches it: the answer as it streams, a line for each call, and a spinner.
//!
//! The rows are the chat's. Here the answer goes to standard output, and all else to standard error.

use crate::output;
use anstyle::Style;
use minidsh::Agent;
use minidsh::context::Context;
use minidsh::session_api::ApprovalRequest;
use minidsh_chat::parts::{self, Activity, Detail, Screen, Transcript, style};
use minidsh_coding::Coding;
use std::io::{self, IsTerminal};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

/// A handle on what the terminal shows. Clones share it.
#[derive(Clone)]
pub(crate) struct View(Arc<Mutex<ViewState>>);

struct ViewState {
    detail: Detail,
    screen: Screen,
    transcript: Transcript,
}

impl View {
    pub(crate) fn new(streams_answer: bool) -> View {
        let screen = Screen::new(io::stderr().is_terminal());
        let detail = match (streams_answer, screen.can_redraw()) {
            (true, _) => Detail::Replies,
            (false, true) => Detail::Output,
            (false, false) => Detail::Calls,
        };
        let mut transcript = Transcript::new(detail, screen.paint());
        transcript.set_columns(screen.room().0);
        View(Arc::new(Mutex::new(ViewState { detail, screen, transcript })))
    }

    /// Shows the events of the agent of `ctx`, and of its subagents.
    pub(crate) fn watch(&self, ctx: &Context) {
        let view = self.clone();
        let detail = self.lock().detail;
        parts::watch(ctx, detail, move |activity| {
            view.change(|transcript| transcript.add(activity))
        });
    }

    /// `coding`, with its warnings shown here. Printed past the view, they would tear its rows.
    pub(crate) fn take_warnings(&self, coding: &Coding) -> Coding {
        let view = self.clone();
        coding
            .clone()
            .on_warning(move |warning| view.note(style::PLAIN, &format!("minidsh: {warning}")))
    }

    /// Whether there is a terminal to redraw.
    pub(crate) fn is_live(&self) -> bool {
        self.lock().screen.can_redraw()
    }

    /// Adds a line to the scrollback.
    pub(crate) fn note(&self, style: Style, line: &str) {
        self.change(|transcript| transcript.add(Activity::note(style, line)));
    }

    /// Adds all of what would run to the scrollback.
    pub(crate) fn note_approval(&self, agent: &Agent, request: &ApprovalRequest) {
        self.change(|transcript| parts::describe_approval(agent, request, transcript));
    }

    /// Redraws the unfinished rows, the running calls and the spinner, of work that `began` then.
    pub(crate) fn redraw(&self, began: Instant) {
        let ViewState { screen, transcript, .. } = &mut *self.lock();
        // The window may have been resized.
        transcript.set_columns(screen.room().0);
        output::eprint(screen.draw(transcript.live_rows(began, "")));
    }

    /// Takes the redrawn rows away, for a question or the end.
    pub(crate) fn settle(&self) {
        self.change(Transcript::settle);
        self.lock().erase();
    }

    /// Makes `change`, and prints the rows that it finishes.
    fn change(&self, change: impl FnOnce(&mut Transcript)) {
        let mut state = self.lock();
        change(&mut state.transcript);
        for run in state.transcript.take_finished().chunk_by(|a, b| a.is_reply == b.is_reply) {
            state.erase();
            let text = state.screen.print(run.iter().map(|printed| &printed.row));
            if run[0].is_reply { output::print(text) } else { output::eprint(text) }
        }
    }

    fn lock(&self) -> MutexGuard<'_, ViewState> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl ViewState {
    fn erase(&mut self) {
        let erasure = self.screen.erase();
        if !erasure.is_empty() {
            output::eprint(erasure);
        }
    }
}
