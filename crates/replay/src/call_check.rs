//! Holding what happens to a call today against what happened to it in the recording.

use crate::compare;
use crate::error::Stop;
use crate::recorded::RecordedCall;
use minidsh_session_api::{CallState, Event, ToolOutcome, ToolResult, ToolStart};

pub(crate) struct CallCheck<'a> {
    pub(crate) today: &'a CallState,
    pub(crate) recorded: RecordedCall,
    /// Whether the tool really runs, if it gets to start.
    pub(crate) runs: bool,
}

impl CallCheck<'_> {
    /// Checks an event of the call, and returns what to log for it.
    pub(crate) fn check(&self, event: Event) -> Result<Vec<Event>, Stop> {
        match &event {
            Event::ApprovalRequest(_) => self.check_approval_request()?,
            Event::ToolStart(start) => self.check_start(start)?,
            Event::ToolResult(result) => {
                if let Some(recorded) = self.check_result(result)? {
                    return Ok(self.in_place_of_todays_result(recorded));
                }
            }
            _ => {}
        }
        Ok(vec![event])
    }

    fn check_approval_request(&self) -> Result<(), Stop> {
        let recording_ends_first = self.recorded.start.is_none() && self.recorded.result.is_none();
        if recording_ends_first || self.any_way_is_right() {
            return Ok(());
        }
        self.compare_asking(true)
    }

    fn check_start(&self, start: &ToolStart) -> Result<(), Stop> {
        if self.any_way_is_right() {
            return Ok(());
        }
        if self.recorded.asked || self.recorded.result.is_some() {
            self.compare_asking(self.today.asked.is_some())?;
        }
        let recorded = match (&self.recorded.start, &self.recorded.result) {
            (Some(start), _) => self.show_start(start),
            (None, Some(result)) => format!("does not run: {}", result.result),
            (None, None) => return Err(Stop::EndOfRecording),
        };
        self.compare(&recorded, &self.show_start(start))
    }

    /// Returns the recorded result if that is to be logged instead.
    fn check_result(&self, today: &ToolResult) -> Result<Option<&ToolResult>, Stop> {
        let recorded = self.recorded.result.as_ref().ok_or(Stop::EndOfRecording)?;
        // What stood in for the tool has been through the hooks twice, and the recorded result once.
        let was_played = self.today.started.is_some() && !self.runs;
        if was_played || self.any_way_is_right() {
            return Ok(Some(recorded));
        }
        compare::results(&self.today.called.name, recorded, today)?;
        Ok(None)
    }

    /// Whether the call ends with its recorded result, whatever happens to it on the way.
    fn any_way_is_right(&self) -> bool {
        // A crash did that, and today there is none.
        self.recorded.outcome() == Some(ToolOutcome::Unknown)
    }

    fn in_place_of_todays_result(&self, recorded: &ToolResult) -> Vec<Event> {
        let mut result = recorded.clone();
        result.id = self.today.called.id.clone();
        vec![result.into()]
    }

    fn compare_asking(&self, asks_today: bool) -> Result<(), Stop> {
        let show = |asks| if asks { "needs an approval" } else { "needs no approval" };
        self.compare(show(self.recorded.asked), show(asks_today))
    }

    fn show_start(&self, start: &ToolStart) -> String {
        let args = start.args.as_ref().unwrap_or(&self.today.called.args);
        format!("runs with {args:#}")
    }

    fn compare(&self, recorded: &str, today: &str) -> Result<(), Stop> {
        compare::texts(&format!("the call of {}", self.today.called.name), recorded, today)
    }
}
