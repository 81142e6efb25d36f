//! Holding what happens to a call today against what happened to it in the recording.

use crate::compare;
use crate::error::Stop;
use crate::recorded::RecordedCall;
use minidsh_session_api::{
    Awaited, CallState, Event, Expected, ToolOutcome, ToolResult, ToolStart, Wait, WaitDelivery,
};

pub(crate) struct CallCheck<'a> {
    pub(crate) today: &'a CallState,
    pub(crate) recorded: RecordedCall,
    /// Whether the tool really runs, if it gets to start.
    pub(crate) runs: bool,
    pub(crate) tool_is_built_in: bool,
    /// None if this release made the recording.
    pub(crate) other_release: Option<OtherRelease>,
}

/// Which of minidsh's own parts have a hand in a call that another release recorded.
#[derive(Clone, Copy)]
pub(crate) struct OtherRelease {
    pub(crate) denied_by_built_in_guard: bool,
}

impl CallCheck<'_> {
    /// Checks an event of the call, and returns what to log for it.
    pub(crate) fn check(&self, event: Event) -> Result<Vec<Event>, Stop> {
        match &event {
            Event::ApprovalRequest(_) => self.check_approval_request()?,
            Event::ToolStart(start) => self.check_start(start)?,
            Event::ToolSuspend(suspend) => {
                if let Some(delivery) = self.recorded_delivery(&suspend.waits_for) {
                    return Ok(vec![event, delivery.into()]);
                }
            }
            Event::ToolResult(result) => {
                if let Some(recorded) = self.check_result(result)? {
                    return Ok(self.in_place_of_todays_result(recorded));
                }
            }
            _ => {}
        }
        Ok(vec![event])
    }

    /// What ended this wait in the recording. Only a tool that really runs gets as far as waiting.
    fn recorded_delivery(&self, wait: &Wait) -> Option<WaitDelivery> {
        let Wait::Any(awaited) = wait else { return None };
        let [Awaited::Delivery(expected)] = awaited.as_slice() else { return None };
        let recorded = self.recorded.received.get(self.today.received.len())?;
        // A call's own key is made from its `seq`, which is another today.
        let is_same_wait = recorded.key == expected.key || Expected::is_call_key(&expected.key);
        if !is_same_wait {
            return None;
        }
        let delivery = WaitDelivery::new(&expected.key).value(recorded.value.clone());
        Some(delivery.timed_out(recorded.timed_out).by(recorded.by.clone()))
    }

    fn check_approval_request(&self) -> Result<(), Stop> {
        let recording_ends_first = self.recorded.start.is_none() && self.recorded.result.is_none();
        if recording_ends_first || self.any_way_is_right() {
            return Ok(());
        }
        self.compare_asking(true)
    }

    fn check_start(&self, start: &ToolStart) -> Result<(), Stop> {
        if self.any_way_is_right() || self.was_decided_under_another_policy() {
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
        let is_denied_early = self.recorded.raced_policy && today.outcome == ToolOutcome::Denied;
        if was_played
            || is_denied_early
            || self.any_way_is_right()
            || self.is_minidshs_own(recorded, today)
        {
            return Ok(Some(recorded));
        }
        compare::results(&self.today.called.name, recorded, today)?;
        Ok(None)
    }

    /// Whether the call ends with its recorded result, whatever happens to it on the way.
    fn any_way_is_right(&self) -> bool {
        match self.recorded.outcome() {
            // A crash did that, and today there is none.
            Some(ToolOutcome::Unknown) => true,
            Some(ToolOutcome::Error) if self.recorded.start.is_none() => {
                // A built-in tool looks at the files before anyone is asked, and they have changed since.
                let failed_its_precheck = self.tool_is_built_in && !self.recorded.asked;
                // Or it refused arguments that it may understand today.
                failed_its_precheck || self.tool_may_differ()
            }
            _ => false,
        }
    }

    /// Whether it was denied or edited under a policy that today's guards no longer see. A call that
    /// really runs is never excused, since it would run as the model made it.
    fn was_decided_under_another_policy(&self) -> bool {
        let was_denied = self.recorded.outcome() == Some(ToolOutcome::Denied);
        let was_edited = self.recorded.edited_args.is_some();
        self.recorded.raced_policy && !self.runs && (was_denied || was_edited)
    }

    /// Whether a difference between the two results can only come from minidsh's own parts.
    fn is_minidshs_own(&self, recorded: &ToolResult, today: &ToolResult) -> bool {
        let same_outcome = recorded.outcome == today.outcome;
        let neither_started = self.recorded.start.is_none() && self.today.started.is_none();
        // A built-in tool's refusal may name a folder, which is another on each machine.
        if self.tool_is_built_in
            && neither_started
            && same_outcome
            && today.outcome == ToolOutcome::Error
        {
            return true;
        }
        let Some(other_release) = self.other_release else { return false };
        if self.today.started.is_some() {
            // A subagent's answer has been compared in its own log. The rest is our wording.
            return same_outcome && self.recorded.child.is_some();
        }
        match today.outcome {
            // The tool may refuse arguments that it took then.
            ToolOutcome::Error if self.tool_is_built_in => true,
            ToolOutcome::Error => same_outcome && self.recorded.start.is_none(),
            ToolOutcome::Denied => {
                let refused = self.today.decision().is_some_and(|decision| !decision.approved);
                same_outcome && (refused || other_release.denied_by_built_in_guard)
            }
            _ => false,
        }
    }

    fn tool_may_differ(&self) -> bool {
        self.other_release.is_some() && self.tool_is_built_in
    }

    fn in_place_of_todays_result(&self, recorded: &ToolResult) -> Vec<Event> {
        let id = &self.today.called.id;
        let mut events = Vec::new();
        // The log takes the result of a call that ran only after its start.
        if self.today.started.is_none()
            && recorded.outcome != ToolOutcome::Unknown
            && let Some(start) = &self.recorded.start
        {
            events.push(ToolStart::new(id, start.effect).args(start.args.clone()).into());
        }
        let mut result = recorded.clone();
        result.id = id.clone();
        events.push(result.into());
        events
    }

    fn compare_asking(&self, asks_today: bool) -> Result<(), Stop> {
        if self.recorded.raced_policy {
            return Ok(());
        }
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
