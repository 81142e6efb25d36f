//! The story of a run: what was said and done, without the details that a crash may rightly change.

use super::world::{TOP_AGENT, World, calls_of_open_step, started_as_once};
use crate::check_history;
use minidsh::llm_api::StopReason;
use minidsh::session_api::{CallState, EndReason, Event, Record, State, ToolOutcome, USER};
use std::collections::BTreeMap;

/// The line that stands for a result which is not compared.
const ANY_RESULT: &str = "any result";

#[derive(Debug)]
pub(super) struct Story {
    /// Those of each agent, by its name.
    lines: BTreeMap<String, Vec<String>>,
    /// For each plugin, the most messages that it added to one step. What it says may rightly depend
    /// on a crash, but a handler that runs twice must not say it twice.
    most_messages: BTreeMap<String, usize>,
}

impl Story {
    /// Reads the logs of a run that has finished, and checks what must hold in each.
    pub(super) async fn of(world: &World, compare_results: bool) -> Result<Story, String> {
        let mut story = BTreeMap::new();
        let mut most_messages = BTreeMap::new();
        for (id, records) in world.logs().await? {
            count_plugins_messages(&records, &mut most_messages);
            let lines = read_log(world, &id, &records, compare_results)?;
            let agent = world.agent_name(&id);
            // How far a subagent got before a cancel is a matter of timing.
            if agent == TOP_AGENT || world.interruptions.cancel_tools.is_empty() {
                story.insert(agent, lines);
            }
        }
        Ok(Story { lines: story, most_messages })
    }

    /// Fails at the first line in which this story differs from that of the undisturbed run.
    pub(super) fn check_against(&self, undisturbed: &Story) -> Result<(), String> {
        for (plugin, count) in &self.most_messages {
            if *count > undisturbed.most_messages.get(plugin).copied().unwrap_or(1) {
                return Err(format!(
                    "one step has {count} messages from {plugin}. A handler may run twice, so it must \
                    look in the log before it appends, or use the hook `GatherContext`."
                ));
            }
        }
        for agent in self.lines.keys().chain(undisturbed.lines.keys()) {
            compare_lines(agent, undisturbed.lines_of(agent), self.lines_of(agent))?;
        }
        Ok(())
    }

    fn lines_of(&self, agent: &str) -> &[String] {
        self.lines.get(agent).map_or(&[], Vec::as_slice)
    }
}

/// Raises the count of each plugin in `most` to that of its busiest step in `records`.
fn count_plugins_messages(records: &[Record], most: &mut BTreeMap<String, usize>) {
    let mut in_step: BTreeMap<&str, usize> = BTreeMap::new();
    for record in records {
        match &record.event {
            Event::StepStart(_) => in_step.clear(),
            Event::UserMessage(message) if message.source != USER => {
                let count = in_step.entry(&message.source).or_default();
                *count += 1;
                let highest = most.entry(message.source.clone()).or_default();
                *highest = (*highest).max(*count);
            }
            _ => {}
        }
    }
}

/// The lines of the session `id`, if its log keeps every promise.
fn read_log(
    world: &World,
    id: &str,
    records: &[Record],
    compare_results: bool,
) -> Result<Vec<String>, String> {
    let mut reader = LogReader { world, compare_results, lines: Vec::new(), never_ran: None };
    let folded = State::fold(records, |state, record| reader.read(state, record));
    let end = folded.map_err(|error| format!("the log of {id} is invalid: {error}"))?;

    if let Some(tool) = reader.never_ran {
        return Err(format!("{tool} is logged as ok, but never ran"));
    }
    check_history(&end.derive_messages())?;

    // Only the top agent must finish. A subagent is left as it is when its parent is cancelled.
    let is_top_agent = end.start().is_some_and(|start| start.parent.is_none());
    let owes_work = end.turn().is_some() || end.queue().len() > 0;
    if is_top_agent && owes_work && !end.is_suspended() {
        return Err("work is still owed at the end".into());
    }
    Ok(reader.lines)
}

/// Turns the records of one log into lines.
struct LogReader<'a> {
    world: &'a World,
    compare_results: bool,
    lines: Vec<String>,
    /// A `once` tool whose success is logged, though the world never saw it run.
    never_ran: Option<String>,
}

impl LogReader<'_> {
    /// `state` is the state just before `record`.
    fn read(&mut self, state: &State, record: &Record) {
        match &record.event {
            Event::UserMessage(message) if message.source == USER => {
                self.lines.push(format!("user: {}", message.content));
            }
            // Whether a cancel leaves part of a reply, or ends the turn, depends on the crash.
            Event::AssistantMessage(reply) if reply.stop_reason != StopReason::Cancelled => {
                self.lines.push(format!("model: {}", reply.content));
            }
            Event::TurnEnd(end) if end.reason != EndReason::Interrupted => {
                self.lines.push(format!("end: {}", end.reason));
            }
            // Calls are read when their step ends, so that they are in the model's order.
            Event::StepEnd(_) => {
                for call in calls_of_open_step(state) {
                    self.read_call(state, call);
                }
            }
            _ => {}
        }
    }

    fn read_call(&mut self, state: &State, call: &CallState) {
        let called = &call.called;
        let result = call.result.as_ref().expect("the grammar requires it");

        if started_as_once(call) && result.outcome == ToolOutcome::Ok {
            let uid = state.start().map_or("", |start| &start.uid);
            let idempotency_key = format!("{uid}-{}", called.id);
            if !self.world.has_had_effect(&idempotency_key) {
                self.never_ran = Some(called.name.clone());
            }
        }

        self.lines.push(format!("call: {} {}", called.name, called.args));
        let was_cut_short = state.cancel().is_some() || result.outcome == ToolOutcome::Unknown;
        if self.compare_results && !was_cut_short {
            self.lines.push(format!("{}: {}", result.outcome, result.result));
        } else {
            self.lines.push(ANY_RESULT.into());
        }
    }
}

fn compare_lines(agent: &str, undisturbed: &[String], crashed: &[String]) -> Result<(), String> {
    let alike = crashed.iter().zip(undisturbed).take_while(|(a, b)| lines_match(a, b)).count();
    if alike == crashed.len() && alike == undisturbed.len() {
        return Ok(());
    }

    let who = if agent == TOP_AGENT { "the run" } else { agent };
    let before = crashed[..alike].join("\n  ");
    let expected = undisturbed.get(alike).map_or("(the end)", String::as_str);
    let found = crashed.get(alike).map_or("(the end)", String::as_str);
    Err(format!(
        "{who} ends differently (-undisturbed, +crashed):\n  {before}\n- {expected}\n+ {found}\n\
        If a tool's answer may vary, use `without_comparing_results`."
    ))
}

fn lines_match(a: &str, b: &str) -> bool {
    a == b || a == ANY_RESULT || b == ANY_RESULT
}

#[cfg(test)]
mod tests {
    use super::*;

    fn story(agent: &str, lines: &[&str]) -> Story {
        let lines = lines.iter().map(|line| line.to_string()).collect();
        Story { lines: BTreeMap::from([(agent.to_owned(), lines)]), most_messages: BTreeMap::new() }
    }

    #[test]
    fn stories_match_line_by_line() {
        let table: [(&str, &[&str], &[&str], bool); 6] = [
            ("the same", &["a", "b"], &["a", "b"], true),
            ("another line", &["a", "b"], &["a", "c"], false),
            ("a line more", &["a"], &["a", "b"], false),
            ("a line fewer", &["a", "b"], &["a"], false),
            ("a result lost in the crash", &["ok: 1"], &[ANY_RESULT], true),
            ("a result that a cancel left open", &[ANY_RESULT], &["ok: 1"], true),
        ];
        for (name, undisturbed, crashed, matches) in table {
            let checked = story(TOP_AGENT, crashed).check_against(&story(TOP_AGENT, undisturbed));
            assert_eq!(checked.is_ok(), matches, "{name}: {checked:?}");
        }
    }

    #[test]
    fn a_difference_is_shown_after_the_lines_that_match() {
        let undisturbed = story(TOP_AGENT, &["user: go", "call: look {}", "ok: 1"]);
        let crashed = story(TOP_AGENT, &["user: go", "call: look {}", "ok: 2"]);
        insta::assert_snapshot!(crashed.check_against(&undisturbed).unwrap_err(), @r"
        the run ends differently (-undisturbed, +crashed):
          user: go
          call: look {}
        - ok: 1
        + ok: 2
        If a tool's answer may vary, use `without_comparing_results`.
        ");
    }

    #[test]
    fn an_agent_that_is_in_only_one_story_is_a_difference() {
        let with = story("/task", &["user: go"]);
        let without = Story { lines: BTreeMap::new(), most_messages: BTreeMap::new() };
        for checked in [with.check_against(&without), without.check_against(&with)] {
            let difference = checked.unwrap_err();
            assert!(difference.starts_with("/task ends differently"), "{difference}");
        }
    }
}
