//! What is on the screen, and when it is drawn.

use super::Conversation;
use crate::activity::Activity;
use crate::asking::Asking;
use crate::row::{Row, style};
use crate::transcript::SPINNER_FRAME;
use crate::{status, text};
use std::time::{Duration, Instant};

/// What comes within this time of a frame is drawn together in the next.
const FRAME_INTERVAL: Duration = Duration::from_millis(8);
/// The most time and rows that one frame spends on a backlog, so that keys are read in between.
const BACKLOG_TIME: Duration = Duration::from_millis(8);
const BACKLOG_ROWS: usize = 2000;

const MAX_INPUT_ROWS: usize = 10;
const MAX_QUEUED_SHOWN: usize = 5;

impl Conversation {
    /// When the next frame is due, if one is without anything happening.
    pub(super) fn next_frame(&self) -> Option<Instant> {
        let is_moving = self.work.began().is_some()
            || self.completion.is_waiting()
            || self.asking.as_ref().is_some_and(Asking::is_timed);
        if self.needs_frame || !self.inbox.is_empty() {
            Some(self.last_frame + FRAME_INTERVAL)
        } else if is_moving {
            Some(self.last_frame + SPINNER_FRAME)
        } else {
            None
        }
    }

    pub(super) fn draw(&mut self) {
        let began = Instant::now();
        self.last_frame = began;
        if !self.terminal.has_caught_up() {
            return;
        }
        // The last frame had the choices, and the terminal has taken it.
        if !self.needs_frame
            && self.input.is_empty()
            && self.menu.is_none()
            && let Some(asking) = &mut self.asking
        {
            asking.note_quiet(began);
        }
        self.needs_frame = false;

        let (columns, height) = self.terminal.screen.room();
        self.transcript.set_columns(columns);
        while began.elapsed() < BACKLOG_TIME
            && self.transcript.finished_count() < BACKLOG_ROWS
            && let Some(activity) = self.inbox.next()
        {
            self.add_to_transcript(activity);
        }
        self.update_completion();

        let finished = self.take_finished();
        let live = self.live_rows(columns, height);
        self.terminal.draw(finished, live);
        self.terminal.call_for_attention(self.asking.is_some());
    }

    /// Leaves the transcript on the screen, and none of the live rows.
    pub(super) fn draw_last_frame(&mut self) {
        let began = Instant::now();
        // All of it is in the log, so a long backlog need not hold up the exit.
        while began.elapsed() < super::GRACE / 4
            && let Some(activity) = self.inbox.next()
        {
            self.add_to_transcript(activity);
        }
        self.transcript.settle();
        let finished = self.take_finished();
        self.terminal.draw(finished, Vec::new());
    }

    pub(super) fn show_backlog(&mut self) {
        while let Some(activity) = self.inbox.next() {
            self.add_to_transcript(activity);
        }
    }

    /// Notes are wrapped here, since whoever wrote one did not know the screen's width.
    fn add_to_transcript(&mut self, activity: Activity) {
        let columns = self.transcript.layout().columns;
        self.transcript.add(match activity {
            Activity::Note(rows) => {
                Activity::Note(rows.into_iter().flat_map(|row| row.wrapped(columns)).collect())
            }
            other => other,
        });
    }

    fn take_finished(&mut self) -> Vec<Row> {
        self.transcript.take_finished().into_iter().map(|printed| printed.row).collect()
    }

    pub(super) fn update_completion(&mut self) {
        let (word, is_first_word) = self.input.last_word();
        let is_message = !self.asking.as_ref().is_some_and(Asking::owns_the_box);
        self.completion.update(self.agent.context(), word, is_first_word && is_message);
    }

    fn live_rows(&self, columns: usize, height: usize) -> Vec<Row> {
        if !self.terminal.screen.can_redraw() {
            return self.only_row(columns);
        }
        let mut rows = Vec::new();
        if let Some(began) = self.work.began() {
            rows = self.transcript.live_rows(began, " · esc cancels");
        }
        if let Some(asking) = &self.asking {
            rows.extend(asking.rows(columns, !self.input.is_empty()));
        }
        rows.extend(self.queued_rows(columns));

        // No rule across the screen: a narrower window would wrap it, and push rows out of reach.
        rows.push(Row::default());
        if let Some((picker, _)) = &self.menu {
            rows.extend(picker.rows(columns, true));
            return rows;
        }
        rows.extend(self.input.rows(columns, (height / 2).clamp(1, MAX_INPUT_ROWS), self.hint()));
        match &self.completion.offers {
            Some(offers) => rows.extend(offers.rows(columns)),
            None => {
                let next_mode = self.next_mode.as_ref().map(|mode| mode.name.as_str());
                rows.push(status::line(&self.agent, next_mode, columns));
            }
        }
        rows
    }

    /// For a terminal that cannot redraw: the row that keys go to.
    fn only_row(&self, columns: usize) -> Vec<Row> {
        match &self.menu {
            Some((picker, _)) => picker.rows(columns, false),
            None => self.input.rows(columns, 1, self.hint()),
        }
    }

    fn hint(&self) -> &str {
        match &self.asking {
            _ if self.may_leave => "ctrl-c again leaves",
            Some(asking) => asking.hint(),
            None if self.work.turn_began.is_some() => "type to steer",
            None => "",
        }
    }

    /// Steering that the model has not seen, and lines that wait for the work to stop.
    fn queued_rows(&self, columns: usize) -> Vec<Row> {
        let state = self.agent.session().state();
        let steering = state.queue().filter(|input| input.source.is_none());
        let steering =
            steering.filter(|input| input.delivery == minidsh_session_api::Delivery::NextStep);
        let lines = steering.map(|input| &input.content).chain(&self.queued);
        let row = |line: &String| {
            Row::new(style::DIM, &format!("  queued: {}", text::brief(line, columns)))
        };
        lines.take(MAX_QUEUED_SHOWN).map(row).collect()
    }
}
