//! All that the log says about one tool call.

use crate::outline::Outline;
use crate::words::{self, Labelled};
use minidsh_session_api::{
    ApprovalDecision, ApprovalRequest, Event, Record, SubagentLink, ToolCalled, ToolResult,
    ToolStart, ToolSuspend, Wait,
};
use minidsh_tools_api::{CallDescription, meta};

/// An event, with the place and time of its record.
pub(crate) struct Logged<'a, T> {
    pub(crate) seq: u64,
    pub(crate) time: u64,
    pub(crate) event: &'a T,
}

impl<'a, T> Logged<'a, T> {
    pub(crate) fn new(record: &Record, event: &'a T) -> Self {
        Logged { seq: record.seq, time: record.time, event }
    }
}

pub(crate) struct Approval<'a> {
    pub(crate) request: &'a ApprovalRequest,
    pub(crate) asked_at: u64,
    pub(crate) decision: Option<Logged<'a, ApprovalDecision>>,
}

impl Approval<'_> {
    /// Such as `Approved after 4.1 s`.
    pub(crate) fn verdict(&self) -> String {
        let Some(decision) = &self.decision else {
            return "Approval asked, not answered".into();
        };
        let word = if decision.event.approved { "Approved" } else { "Refused" };
        format!("{word} after {}", words::elapsed(self.asked_at, decision.time))
    }

    /// The reason that the person gave for their decision.
    pub(crate) fn remark(&self) -> Option<&str> {
        self.decision.as_ref()?.event.reason.as_deref()
    }
}

pub(crate) struct Call<'a> {
    pub(crate) seq: u64,
    pub(crate) called: &'a ToolCalled,
    /// Its own, and those of the calls of a subagent that it started.
    pub(crate) approvals: Vec<Approval<'a>>,
    /// Its first start. A call that was suspended or interrupted starts again.
    pub(crate) start: Option<Logged<'a, ToolStart>>,
    pub(crate) result: Option<Logged<'a, ToolResult>>,
    /// The last thing outside the session that it waited for.
    pub(crate) waited_for: Option<String>,
    /// The session that a [`SubagentLink`] names, which is known before the call has a result.
    linked_session: Option<&'a str>,
    /// The subagent that it started, if the report has that log.
    pub(crate) subagent: Option<Box<Outline<'a>>>,
}

impl<'a> Call<'a> {
    pub(crate) fn new(seq: u64, called: &'a ToolCalled) -> Self {
        Call {
            seq,
            called,
            approvals: Vec::new(),
            start: None,
            result: None,
            waited_for: None,
            linked_session: None,
            subagent: None,
        }
    }

    /// The id of the call that `event` is about.
    pub(crate) fn id_in(event: &Event) -> Option<&str> {
        match event {
            Event::ApprovalRequest(ApprovalRequest { id, .. })
            | Event::ApprovalDecision(ApprovalDecision { id, .. })
            | Event::ToolStart(ToolStart { id, .. })
            | Event::ToolSuspend(ToolSuspend { id, .. })
            | Event::ToolResult(ToolResult { id, .. }) => Some(SubagentLink::outer_id(id)),
            Event::Custom(link) if link.name == SubagentLink::NAME => link.data["call"].as_str(),
            _ => None,
        }
    }

    /// Takes in a record that is about this call.
    pub(crate) fn follow(&mut self, record: &'a Record) {
        match &record.event {
            Event::ApprovalRequest(request) => self.add_approval(request, record.time),
            Event::ApprovalDecision(decision) => {
                if let Some(approval) = self.undecided_approval(&decision.id) {
                    approval.decision = Some(Logged::new(record, decision));
                }
            }
            Event::ToolStart(start) if self.start.is_none() => {
                self.start = Some(Logged::new(record, start));
            }
            Event::ToolSuspend(suspend) => match &suspend.waits_for {
                Wait::Approvals(requests) => {
                    for request in requests {
                        self.add_approval(request, record.time);
                    }
                }
                Wait::External(what) => self.waited_for = Some(what.clone()),
                Wait::Any(all) => {
                    for awaited in all {
                        match awaited.as_approval() {
                            Some(request) => self.add_approval(request, record.time),
                            None => self.waited_for = Some(awaited.to_string()),
                        }
                    }
                }
                _ => {}
            },
            Event::Custom(link) => self.linked_session = link.data["session"].as_str(),
            Event::ToolResult(result) => self.result = Some(Logged::new(record, result)),
            _ => {}
        }
    }

    /// One line with the argument that says most about the call, or else with all of them.
    pub(crate) fn subject(&self) -> String {
        // A report has only the log, so it cannot ask the tool.
        let description = CallDescription::guess(&self.called.args);
        if let Some(subject) = description.subject() {
            return words::excerpt(subject);
        }
        match &self.called.raw_args {
            Some(raw) => words::excerpt(raw),
            None => words::excerpt(&self.called.args.to_string()),
        }
    }

    /// Its arguments as the model gave them, and as it ran with them if a hook rewrote them.
    pub(crate) fn arguments(&self) -> Vec<Labelled> {
        let given = match &self.called.raw_args {
            Some(raw) => Labelled::new("Broken arguments", raw),
            None => Labelled::new("Arguments", words::json(&self.called.args)),
        };
        let mut forms = vec![given];
        if let Some(start) = &self.start
            && let Some(rewritten) = &start.event.args
        {
            forms.push(Labelled::new("Arguments as it ran", words::json(rewritten)));
        }
        forms
    }

    /// Its outcome as the log spells it, or `open` if it has no result.
    pub(crate) fn outcome(&self) -> String {
        match &self.result {
            Some(result) => result.event.outcome.to_string(),
            None => "open".into(),
        }
    }

    /// The time from its start to its result, if it has both.
    pub(crate) fn duration(&self) -> Option<String> {
        let start = self.start.as_ref()?;
        let result = self.result.as_ref()?;
        Some(words::elapsed(start.time, result.time))
    }

    /// The `seq` of its start, or of its end if it never ran.
    pub(crate) fn first_seq(&self) -> u64 {
        self.start.as_ref().map_or(self.last_seq(), |start| start.seq)
    }

    /// The `seq` of its result. A call that has none ends after all others.
    pub(crate) fn last_seq(&self) -> u64 {
        self.result.as_ref().map_or(u64::MAX, |result| result.seq)
    }

    /// The path of the file that it changed.
    pub(crate) fn path(&self) -> Option<&'a str> {
        self.meta_text(meta::PATH)
    }

    /// The change that it made, as a unified diff.
    pub(crate) fn diff(&self) -> Option<&'a str> {
        self.meta_text(meta::DIFF)
    }

    /// The session of the subagent that it started.
    pub(crate) fn child_session(&self) -> Option<&'a str> {
        self.linked_session.or_else(|| self.meta_text(SubagentLink::META_KEY))
    }

    /// What the person was shown for `approval`, unless the result's diff repeats it.
    pub(crate) fn preview(&self, approval: &Approval<'a>) -> Option<&'a str> {
        let preview = approval.request.preview.as_deref();
        if preview == self.diff() { None } else { preview }
    }

    fn meta_text(&self, key: &str) -> Option<&'a str> {
        let result = self.result.as_ref()?.event;
        let text = result.meta.get(key)?.as_str()?;
        if text.is_empty() { None } else { Some(text) }
    }

    fn add_approval(&mut self, request: &'a ApprovalRequest, asked_at: u64) {
        // Each time that a subagent suspends, it lists all that it still waits for.
        if self.undecided_approval(&request.id).is_none() {
            self.approvals.push(Approval { request, asked_at, decision: None });
        }
    }

    fn undecided_approval(&mut self, id: &str) -> Option<&mut Approval<'a>> {
        self.approvals
            .iter_mut()
            .rfind(|approval| approval.request.id == id && approval.decision.is_none())
    }
}
