//! What a run comes to, without what a crash may rightly change.

use crate::{check_history, lock, world::World};
use minidsh::llm_api::StopReason;
use minidsh::session_api::{Effect, EndReason, Event, State, ToolOutcome, USER};
use std::collections::BTreeMap;

/// Stands for a result that matches any.
const ANY: &str = "any result";

/// The lines of each agent.
#[derive(Debug)]
pub(crate) struct Story(BTreeMap<String, Vec<String>>);

impl Story {
    /// Reads the logs of a run that has finished, and checks what must hold in each.
    pub(crate) fn of(world: &World, with_results: bool) -> Result<Story, String> {
        let (mut story, names, effects) =
            (BTreeMap::new(), lock(&world.names), lock(&world.effects));
        for (id, records) in world.disk.logs() {
            let (mut lines, mut missing) = (Vec::new(), None);
            let end = State::fold(&records, |state, record| match &record.event {
                Event::UserMessage(said) if said.source == USER => {
                    lines.push(format!("user: {}", said.content))
                }
                Event::AssistantMessage(said) if said.stop_reason != StopReason::Cancelled => {
                    lines.push(format!("model: {}", said.content))
                }
                Event::TurnEnd(end) if end.reason != EndReason::Interrupted => {
                    lines.push(format!("end: {}", end.reason))
                }
                Event::StepEnd(_) => {
                    for call in state.step().iter().flat_map(|step| &step.calls) {
                        let (called, result) =
                            (&call.called, call.result.as_ref().expect("the grammar requires it"));
                        let key = format!(
                            "{}-{}",
                            state.start().map_or("", |start| &start.uid),
                            called.id
                        );
                        let once =
                            call.started.as_ref().is_some_and(|start| start.effect == Effect::Once);
                        if once
                            && result.outcome == ToolOutcome::Ok
                            && !names.get(&key).is_some_and(|name| effects.contains(name))
                        {
                            missing =
                                Some(format!("{} is logged as ok, but never ran", called.name));
                        }
                        let open = !with_results
                            || state.cancel().is_some()
                            || result.outcome == ToolOutcome::Unknown;
                        lines.push(format!("call: {} {}", called.name, called.args));
                        lines.push(if open {
                            ANY.into()
                        } else {
                            format!("{}: {}", result.outcome, result.result)
                        });
                    }
                }
                _ => {}
            });
            let end = end.map_err(|e| format!("the log of {id} is invalid: {e}"))?;
            missing.map_or(Ok(()), Err)?;
            check_history(&end.derive_messages())?;
            if end.start().is_some_and(|start| start.parent.is_none())
                && (end.turn().is_some() || end.queue().len() > 0)
            {
                return Err("work is still owed at the end".into());
            }
            // How far a subagent got before a cancel is a matter of timing.
            if world.interruptions.cancel_tools.is_empty() || !names.contains_key(&id) {
                story.insert(names.get(&id).cloned().unwrap_or_default(), lines);
            }
        }
        Ok(Story(story))
    }

    pub(crate) fn matches(&self, undisturbed: &Story) -> Result<(), String> {
        let same = |(a, b): (&String, &String)| a == b || a == ANY || b == ANY;
        for agent in self.0.keys().chain(undisturbed.0.keys()) {
            let [ours, theirs] =
                [self, undisturbed].map(|story| story.0.get(agent).cloned().unwrap_or_default());
            let alike = ours.iter().zip(&theirs).take_while(|pair| same(*pair)).count();
            if alike < ours.len().max(theirs.len()) {
                let who = if agent.is_empty() { "the run" } else { agent };
                let before = ours[..alike].join("\n  ");
                let [ours, theirs] =
                    [&ours, &theirs].map(|lines| lines.get(alike).map_or("(the end)", |line| line));
                return Err(format!(
                    "{who} ends differently (-undisturbed, +crashed):\n  {before}\n- {theirs}\n+ {ours}\n\
                    If a tool's answer may vary, use `without_comparing_results`."
                ));
            }
        }
        Ok(())
    }
}
