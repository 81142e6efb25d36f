//! What all parts of one replay share: the tapes, and whether and why it has stopped.

use crate::error::{Divergence, Stop};
use crate::logs::Logs;
use crate::recorded::RecordedCall;
use crate::recording::Options;
use crate::tape::Tape;
use minidsh_session_api::{Session, SessionId, State, ToolOutcome};
use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

pub(crate) struct Player {
    pub(crate) logs: Logs,
    pub(crate) options: Options,
    /// One for each session of the replay, by its id.
    tapes: Mutex<HashMap<SessionId, Arc<Mutex<Tape>>>>,
    /// The replay's own log of the top agent.
    pub(crate) root: OnceLock<Arc<dyn Session>>,
    /// The calls that a built-in guard has denied today, each with its session.
    pub(crate) built_in_denials: Mutex<HashSet<(SessionId, String)>>,
    /// Set once, by the first reason to stop. The end of the recording is no divergence.
    stopped: OnceLock<Option<Divergence>>,
}

impl Player {
    pub(crate) fn new(logs: Logs, options: Options) -> Self {
        Player {
            logs,
            options,
            tapes: Mutex::default(),
            root: OnceLock::new(),
            built_in_denials: Mutex::default(),
            stopped: OnceLock::new(),
        }
    }

    pub(crate) fn add_tape(&self, id: SessionId, tape: Arc<Mutex<Tape>>) {
        lock(&self.tapes).insert(id, tape);
    }

    pub(crate) fn tape(&self, id: &SessionId) -> Option<Arc<Mutex<Tape>>> {
        lock(&self.tapes).get(id).cloned()
    }

    /// Whether a call really runs. A subagent does whenever its log is there, since it then plays
    /// that log in turn.
    pub(crate) fn runs(&self, call: &RecordedCall) -> bool {
        if let Some(child) = &call.child {
            return self.logs.children.contains_key(child);
        }
        let has_finished = call.outcome().is_some_and(|outcome| outcome != ToolOutcome::Unknown);
        self.options.live_tools && call.start.is_some() && has_finished
    }

    /// Stops the replay, unless it has stopped already. `state` is that of the session of `tape`.
    pub(crate) fn stop(&self, tape: &Mutex<Tape>, state: &State, stop: Stop) {
        self.stopped.get_or_init(|| {
            let Stop::Differs { what, diff } = stop else { return None };
            let session = lock(tape).start().map(|start| start.id.clone()).unwrap_or_default();
            Some(Divergence { session, step: state.spent().steps, what, diff })
        });
    }

    pub(crate) fn has_stopped(&self) -> bool {
        self.stopped.get().is_some()
    }

    pub(crate) fn divergence(&self) -> Option<Divergence> {
        self.stopped.get()?.clone()
    }
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
