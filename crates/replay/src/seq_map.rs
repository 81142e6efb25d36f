//! From the `seq`s of a recording to those of its replay.

use minidsh_session_api::{Awaited, Edit, Event, SubagentLink, ToolCalled, Wait};
use std::collections::BTreeMap;

/// Each landmark that was reached: its recorded `seq`, and its `seq` today.
pub(crate) struct SeqMap(BTreeMap<u64, u64>);

impl SeqMap {
    /// Both logs begin with their `session/start`.
    pub(crate) fn new() -> Self {
        SeqMap(BTreeMap::from([(1, 1)]))
    }

    pub(crate) fn insert(&mut self, recorded: u64, today: u64) {
        self.0.insert(recorded, today);
    }

    /// Makes a recorded event fit today's log.
    pub(crate) fn translate(&self, mut event: Event) -> Event {
        match &mut event {
            Event::ToolCalled(called) => self.translate_id(&mut called.id),
            Event::ApprovalRequest(request) => self.translate_id(&mut request.id),
            Event::ApprovalEdit(edit) => self.translate_id(&mut edit.id),
            Event::ApprovalDecision(decision) => self.translate_id(&mut decision.id),
            Event::ToolStart(start) => self.translate_id(&mut start.id),
            Event::ToolResult(result) => self.translate_id(&mut result.id),
            Event::ToolSuspend(suspend) => {
                self.translate_id(&mut suspend.id);
                self.translate_wait(&mut suspend.waits_for);
            }
            Event::SessionRewind(rewind) => rewind.to = self.today(rewind.to),
            Event::SurfaceReplace(replace) => {
                for edit in &mut replace.edits {
                    self.translate_edit(edit);
                }
            }
            // Where time ran out is in the recording, as a cancel. Today's clock has no say.
            Event::SessionConfig(config) => config.limits.time_ms = None,
            // The recorded session has dealt with repeated cancels already.
            Event::TurnCancel(cancel) => cancel.id = None,
            _ => {}
        }
        event
    }

    /// Today's `seq` of the last landmark at or before `recorded`.
    fn today(&self, recorded: u64) -> u64 {
        self.0.range(..=recorded).next_back().map_or(1, |(_, today)| *today)
    }

    /// In the id of a call inside a subagent, only the part before the `/` is of this log.
    fn translate_id(&self, id: &mut String) {
        let own_part = ..SubagentLink::outer_id(id).len();
        let Some(number) = id[own_part].strip_prefix("call_") else { return };
        let Ok(recorded) = number.parse() else { return };
        id.replace_range(own_part, &ToolCalled::id_at(self.today(recorded)));
    }

    fn translate_wait(&self, wait: &mut Wait) {
        match wait {
            Wait::Approvals(requests) => {
                for request in requests {
                    self.translate_id(&mut request.id);
                }
            }
            Wait::Any(all) => {
                for awaited in all {
                    if let Awaited::Approval(request) = awaited {
                        self.translate_id(&mut request.id);
                    }
                }
            }
            _ => {}
        }
    }

    fn translate_edit(&self, edit: &mut Edit) {
        match edit {
            Edit::Rewrite { seq, .. } | Edit::Strip { seq, .. } => *seq = self.today(*seq),
            Edit::Collapse { first, last, .. } => {
                *first = self.today(*first);
                *last = self.today(*last);
            }
            _ => {}
        }
    }
}
