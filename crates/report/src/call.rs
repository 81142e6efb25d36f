//! All that the log says about one tool call.

use crate::words;
use minidsh_session_api::*;

/// When a record was logged.
#[derive(Clone, Copy)]
pub(crate) struct Moment {
    pub(crate) seq: u64,
    pub(crate) time: u64,
}

impl From<&Record> for Moment {
    fn from(record: &Record) -> Self {
        Moment { seq: record.seq, time: record.time }
    }
}

pub(crate) struct Approval<'a> {
    pub(crate) request: &'a ApprovalRequest,
    pub(crate) asked: u64,
    pub(crate) answer: Option<(u64, &'a ApprovalDecision)>,
}

impl Approval<'_> {
    pub(crate) fn verdict(&self) -> String {
        let Some((time, decision)) = self.answer else {
            return "Approval asked, not answered".into();
        };
        let word = if decision.approved { "Approved" } else { "Refused" };
        format!("{word} after {}", words::lapse(self.asked, time))
    }

    /// The reason that the person gave.
    pub(crate) fn remark(&self) -> Option<&str> {
        self.answer?.1.reason.as_deref()
    }
}

pub(crate) struct Call<'a> {
    pub(crate) seq: u64,
    pub(crate) called: &'a ToolCalled,
    /// Its own, and those of calls inside it.
    pub(crate) approvals: Vec<Approval<'a>>,
    /// Its first start.
    pub(crate) start: Option<(Moment, &'a ToolStart)>,
    pub(crate) result: Option<(Moment, &'a ToolResult)>,
    /// What outside it last waited for.
    pub(crate) waited_for: Option<&'a str>,
}

impl<'a> Call<'a> {
    pub(crate) fn new(seq: u64, called: &'a ToolCalled) -> Self {
        Call { seq, called, approvals: Vec::new(), start: None, result: None, waited_for: None }
    }

    /// The call that `event` is about.
    pub(crate) fn id_in(event: &Event) -> Option<&str> {
        match event {
            Event::ApprovalRequest(ApprovalRequest { id, .. })
            | Event::ApprovalDecision(ApprovalDecision { id, .. })
            | Event::ToolStart(ToolStart { id, .. })
            | Event::ToolSuspend(ToolSuspend { id, .. })
            | Event::ToolResult(ToolResult { id, .. }) => id.split('/').next(),
            _ => None,
        }
    }

    pub(crate) fn follow(&mut self, record: &'a Record) {
        match &record.event {
            Event::ApprovalRequest(request) => self.ask(request, record.time),
            Event::ToolSuspend(suspend) => match &suspend.waits_for {
                Wait::Approvals(inner) => inner.iter().for_each(|ask| self.ask(ask, record.time)),
                Wait::External(what) => self.waited_for = Some(what),
                _ => {}
            },
            Event::ApprovalDecision(decision) => {
                if let Some(approval) = self.unanswered(&decision.id) {
                    approval.answer = Some((record.time, decision));
                }
            }
            Event::ToolStart(start) => _ = self.start.get_or_insert((record.into(), start)),
            Event::ToolResult(result) => self.result = Some((record.into(), result)),
            _ => {}
        }
    }

    /// The one argument that says most about it, or else all of them.
    pub(crate) fn gist(&self) -> String {
        let args = &self.called.args;
        let telling =
            ["command", "pattern", "path", "prompt"].iter().find_map(|key| args[key].as_str());
        words::gist(telling.or(self.called.raw_args.as_deref()).unwrap_or(&args.to_string()))
    }

    /// Each form of its arguments, with a label.
    pub(crate) fn arguments(&self) -> Vec<(&'static str, String)> {
        let given = match &self.called.raw_args {
            Some(raw) => ("Broken arguments", raw.clone()),
            None => ("Arguments", words::json(&self.called.args)),
        };
        let rewritten = self.start.and_then(|(_, start)| start.args.as_ref());
        let rewritten = rewritten.map(|args| ("Arguments as it ran", words::json(args)));
        [given].into_iter().chain(rewritten).collect()
    }

    pub(crate) fn outcome(&self) -> String {
        self.result.map_or("open".into(), |(_, result)| result.outcome.to_string())
    }

    pub(crate) fn took(&self) -> Option<String> {
        Some(words::lapse(self.start?.0.time, self.result?.0.time))
    }

    /// A text among its result's facts, such as `diff`.
    pub(crate) fn meta(&self, key: &str) -> Option<&'a str> {
        self.result?.1.meta.get(key)?.as_str().filter(|text| !text.is_empty())
    }

    /// What the person was shown, unless the result's diff repeats it.
    pub(crate) fn preview(&self, approval: &Approval<'a>) -> Option<&'a str> {
        approval.request.preview.as_deref().filter(|shown| Some(*shown) != self.meta("diff"))
    }

    fn ask(&mut self, request: &'a ApprovalRequest, asked: u64) {
        // A subagent that suspends again lists what still waits again.
        if self.unanswered(&request.id).is_none() {
            self.approvals.push(Approval { request, asked, answer: None });
        }
    }

    fn unanswered(&mut self, id: &str) -> Option<&mut Approval<'a>> {
        self.approvals.iter_mut().rfind(|ask| ask.request.id == id && ask.answer.is_none())
    }
}

/// Calls in the order in which they ran, with those that overlapped in one group.
///
/// It goes by the order of the records, which no clock can blur.
pub(crate) fn side_by_side<'c, 'a>(calls: &'c [Call<'a>]) -> Vec<Vec<&'c Call<'a>>> {
    let ended = |call: &Call| call.result.map_or(u64::MAX, |(at, _)| at.seq);
    let began = |call: &Call| call.start.map_or(ended(call), |(at, _)| at.seq);
    let mut calls = Vec::from_iter(calls);
    calls.sort_by_key(|call| began(call));
    let (mut groups, mut busy_until) = (Vec::<Vec<_>>::new(), 0);
    let (ran, never_ran): (Vec<_>, Vec<_>) =
        calls.into_iter().partition(|call| call.start.is_some());
    for call in ran {
        match groups.last_mut() {
            Some(group) if began(call) < busy_until => group.push(call),
            _ => groups.push(vec![call]),
        }
        busy_until = busy_until.max(ended(call));
    }
    groups.extend(never_ran.into_iter().map(|call| vec![call]));
    groups.sort_by_key(|group| began(group[0]));
    groups
}
