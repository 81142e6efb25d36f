//! One recorded log, and how far the replay has come in it.
//!
//! The two logs differ in their `seq`s: a replay has no crashes, and no notes of tools that do not
//! run. They are kept in step by their landmarks, the records that both must have in the same order.

use crate::recording::child_of;
use minidsh_llm_api::Request;
use minidsh_session_api::*;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

/// What the recording says of one call.
#[derive(Default, Clone)]
pub(crate) struct RecordedCall {
    pub(crate) asked: bool,
    pub(crate) decision: Option<ApprovalDecision>,
    pub(crate) start: Option<ToolStart>,
    pub(crate) result: Option<ToolResult>,
    pub(crate) child: Option<String>,
}

pub(crate) struct Tape {
    records: Arc<[Record]>,
    /// By the `seq` of each reply or error: its request, and the `seq` of the last edit of the surface.
    requests: HashMap<u64, (Request, u64)>,
    /// By the recorded id.
    calls: HashMap<String, RecordedCall>,
    /// The index just after the last landmark that was reached.
    at: usize,
    /// The index up to which input from outside has been played.
    played: usize,
    /// The index from which model calls outside the steps have not been played.
    side_calls: usize,
    /// From each landmark's recorded `seq` to its `seq` today.
    seqs: BTreeMap<u64, u64>,
    /// From a call's id today to its recorded one.
    recorded_ids: HashMap<String, String>,
    in_turn: bool,
}

/// The landmarks that the driver itself appends.
pub(crate) fn is_boundary(event: &Event) -> bool {
    use Event::*;
    matches!(
        event,
        TurnStart(_)
            | TurnEnd(_)
            | StepStart(_)
            | StepEnd(_)
            | AssistantMessage(_)
            | RequestError(_)
    )
}

pub(crate) fn is_landmark(event: &Event) -> bool {
    is_boundary(event)
        || matches!(
            event,
            Event::UserMessage(_)
                | Event::ToolCalled(_)
                | Event::SurfaceReplace(_)
                | Event::SessionRewind(_)
        )
}

impl Tape {
    pub(crate) fn new(records: Arc<[Record]>) -> Result<Self, SessionError> {
        let (mut requests, mut calls, mut edited) =
            (HashMap::new(), HashMap::<String, RecordedCall>::new(), 0);
        let end = State::fold(&records, |state, record| match &record.event {
            Event::AssistantMessage(_) | Event::RequestError(_) => {
                _ = requests.insert(record.seq, (state.request(), edited))
            }
            Event::SurfaceReplace(_) | Event::SessionRewind(_) => edited = record.seq,
            Event::ApprovalRequest(ask) => calls.entry(ask.id.clone()).or_default().asked = true,
            Event::ApprovalDecision(answer) => {
                calls.entry(answer.id.clone()).or_default().decision = Some(answer.clone())
            }
            Event::ToolStart(start) => {
                calls.entry(start.id.clone()).or_default().start = Some(start.clone())
            }
            Event::ToolResult(result) => {
                calls.entry(result.id.clone()).or_default().result = Some(result.clone())
            }
            _ => child_of(record).into_iter().for_each(|(id, child)| {
                calls.entry(id.into()).or_default().child = Some(child.into())
            }),
        })?;
        end.check_known()?;
        let (seqs, recorded_ids) = ([(1, 1)].into(), HashMap::new());
        Ok(Tape {
            records,
            requests,
            calls,
            at: 1,
            played: 1,
            side_calls: 0,
            seqs,
            recorded_ids,
            in_turn: false,
        })
    }

    pub(crate) fn start(&self) -> Option<&SessionStart> {
        self.records.first().and_then(|first| {
            if let Event::SessionStart(start) = &first.event { Some(start) } else { None }
        })
    }

    /// The records from the last landmark that was reached.
    fn ahead(&self) -> &[Record] {
        &self.records[self.at..]
    }

    pub(crate) fn next_landmark(&self) -> Option<&Record> {
        self.ahead().iter().find(|record| is_landmark(&record.event))
    }

    /// Notes that the next landmark is at `seq` today.
    pub(crate) fn reach(&mut self, seq: u64) {
        let Some(Record { seq: recorded, event, .. }) = self.next_landmark() else { return };
        let (recorded, is_call) = (*recorded, matches!(event, Event::ToolCalled(_)));
        self.in_turn =
            if is_boundary(event) { !matches!(event, Event::TurnEnd(_)) } else { self.in_turn };
        self.recorded_ids
            .extend(is_call.then(|| (ToolCalled::id_at(seq), ToolCalled::id_at(recorded))));
        self.seqs.insert(recorded, seq);
        self.at = recorded as usize;
    }

    /// The recording of the call that has this id today.
    pub(crate) fn call(&self, id: &str) -> RecordedCall {
        self.recorded_ids.get(id).and_then(|id| self.calls.get(id)).cloned().unwrap_or_default()
    }

    /// The open step's recorded request, and the records from its reply or error on.
    pub(crate) fn request(&self) -> Option<(&(Request, u64), &[Record])> {
        let (index, record) =
            self.ahead().iter().enumerate().find(|(_, record)| is_boundary(&record.event))?;
        Some((self.requests.get(&record.seq)?, &self.ahead()[index..]))
    }

    /// Whether the settings changed while the open step's request was on its way.
    pub(crate) fn settings_raced(&self) -> bool {
        self.until_boundary().any(|record| matches!(record.event, Event::SessionConfig(_)))
    }

    /// The next model call outside the steps, passing over one that a crash made the run repeat.
    pub(crate) fn side_call(&mut self) -> Option<ModelCall> {
        let mut left = self.until_boundary().filter_map(|record| match &record.event {
            Event::ModelCall(call) if record.seq as usize > self.side_calls => {
                Some((record.seq, call))
            }
            _ => None,
        });
        let (seq, call) = loop {
            let (seq, call) = left.next()?;
            if !left.clone().any(|(_, later)| {
                (&later.purpose, &later.shown) == (&call.purpose, &call.shown)
                    && !call.shown.is_empty()
            }) {
                break (seq, call.clone());
            }
        };
        drop(left);
        self.side_calls = seq as usize;
        Some(call)
    }

    fn until_boundary(&self) -> impl Iterator<Item = &Record> + Clone {
        self.ahead().iter().take_while(|record| !is_boundary(&record.event))
    }

    /// What came from outside before the next boundary, for a log whose last record is at `seq`.
    ///
    /// All that lies between turns is copied as it is, and so is the rest of a turn that is about to
    /// be cancelled, since where a cancel struck was a matter of timing.
    pub(crate) fn outside(&mut self, seq: u64) -> Vec<Event> {
        let (mut events, mut copying) = (Vec::new(), false);
        let records = self.records.clone();
        let (mut index, mut fresh) = (self.at.max(self.played), true);
        while let Some(record) = records.get(index) {
            if std::mem::take(&mut fresh) {
                copying |= !self.in_turn
                    || self.until_boundary().any(|r| matches!(r.event, Event::TurnCancel(_)));
            }
            if is_boundary(&record.event) && !copying {
                break;
            }
            if copying && is_landmark(&record.event) {
                self.reach(seq + events.len() as u64 + 1);
            }
            if copying || matches!(record.event, Event::InputQueued(_) | Event::SessionConfig(_)) {
                events.push(self.translate(record.event.clone()));
            }
            if matches!(record.event, Event::TurnStart(_)) {
                (copying, fresh) = (false, true);
            }
            index += 1;
        }
        self.played = index;
        events
    }

    /// Makes a recorded event speak of today's `seq`s.
    fn translate(&self, mut event: Event) -> Event {
        let seq = |recorded: &mut u64| {
            *recorded = self.seqs.range(..=*recorded).next_back().map_or(1, |(_, today)| *today)
        };
        let id = |id: &mut String| {
            let outer = id.find('/').unwrap_or(id.len());
            if let Some(mut number) =
                id[..outer].strip_prefix("call_").and_then(|number| number.parse().ok())
            {
                seq(&mut number);
                id.replace_range(..outer, &ToolCalled::id_at(number));
            }
        };
        match &mut event {
            Event::ToolCalled(ToolCalled { id: own, .. })
            | Event::ApprovalRequest(ApprovalRequest { id: own, .. })
            | Event::ApprovalDecision(ApprovalDecision { id: own, .. })
            | Event::ToolStart(ToolStart { id: own, .. })
            | Event::ToolResult(ToolResult { id: own, .. }) => id(own),
            Event::ToolSuspend(suspend) => {
                id(&mut suspend.id);
                if let Wait::Approvals(inner) = &mut suspend.waits_for {
                    inner.iter_mut().for_each(|ask| id(&mut ask.id));
                }
            }
            Event::SessionRewind(rewind) => seq(&mut rewind.to),
            Event::SessionConfig(config) => config.limits.time_ms = None,
            Event::TurnCancel(cancel) => cancel.id = None,
            Event::SurfaceReplace(replace) => {
                replace.edits.iter_mut().for_each(|edit| match edit {
                    Edit::Rewrite { seq: only, .. } | Edit::Strip { seq: only, .. } => seq(only),
                    Edit::Collapse { first, last, .. } => [first, last].into_iter().for_each(seq),
                    _ => {}
                })
            }
            _ => {}
        }
        event
    }
}
