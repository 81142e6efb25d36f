//! How a session ended, or what it waits for, and the commands that go on from there.

use crate::outline::{Ending, Outline};
use crate::words;
use minidsh_session_api::{Awaited, EndReason, SessionId, State};

pub(crate) struct Standing {
    /// In our own words.
    pub(crate) headline: String,
    pub(crate) is_done: bool,
    /// In the log's words: an error, or each thing that is awaited.
    pub(crate) details: Vec<String>,
    pub(crate) commands: Vec<String>,
}

impl Standing {
    pub(crate) fn of(outline: &Outline) -> Standing {
        let state = &outline.state;
        let Some(turn) = state.last_turn() else {
            return Standing::new("No turn has started", Vec::new(), Vec::new());
        };
        if let Some(end) = &turn.end {
            let ending = Ending::of(end);
            let is_final = matches!(end.reason, EndReason::Done | EndReason::Refused);
            let commands = if is_final { Vec::new() } else { commands(state, &["resume"]) };
            let details = ending.detail.iter().cloned().collect();
            let is_done = end.reason == EndReason::Done;
            return Standing { headline: ending.title(), is_done, details, commands };
        }
        if !state.is_suspended() {
            let headline = "Still running, or its process has ended";
            return Standing::new(headline, Vec::new(), commands(state, &["resume"]));
        }

        let awaited = state.awaited();
        let details = awaited.iter().map(|each| words::excerpt(&each.to_string())).collect();
        let mut verbs: Vec<&str> = awaited.iter().flat_map(verbs_for).copied().collect();
        verbs.sort_unstable();
        verbs.dedup();
        Standing::new("Waiting for", details, commands(state, &verbs))
    }

    fn new(headline: &str, details: Vec<String>, commands: Vec<String>) -> Standing {
        Standing { headline: headline.to_owned(), is_done: false, details, commands }
    }
}

fn verbs_for(awaited: &Awaited) -> &'static [&'static str] {
    match awaited {
        Awaited::Approval(_) => &["approve", "deny"],
        Awaited::Delivery(expected) if expected.question.is_some() => &["answer"],
        _ => &["resume"],
    }
}

fn commands(state: &State, verbs: &[&str]) -> Vec<String> {
    // A subagent goes on only through its parent.
    let Some(start) = state.start().filter(|start| start.parent.is_none()) else {
        return Vec::new();
    };
    // People paste these into a shell, so only a valid id is put in.
    let Ok(id) = start.id.parse::<SessionId>() else { return Vec::new() };
    verbs.iter().map(|verb| format!("minidsh {verb} {id}")).collect()
}
