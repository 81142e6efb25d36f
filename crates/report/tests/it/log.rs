//! Writes logs record by record, with a clock that only the test moves.

use minidsh_llm_api::{StopReason, Usage};
use minidsh_session_api::{
    AssistantMessage, Effect, EndReason, Event, FORMAT, Record, SessionStart, State, StepEnd,
    StepStart, ToolCalled, ToolOutcome, ToolResult, ToolStart, TurnEnd, TurnStart, USER,
    UserMessage,
};
use serde_json::Value;

/// 2026-09-21 14:13 UTC.
const START_TIME: u64 = 1_790_000_000_000;

pub(crate) struct Log {
    pub(crate) records: Vec<Record>,
    time: u64,
}

impl Log {
    pub(crate) fn new(id: &str, workspace: &str) -> Self {
        Log::starting_with(SessionStart::new(FORMAT, id, "uid").workspace(workspace.to_owned()))
    }

    pub(crate) fn starting_with(start: SessionStart) -> Self {
        let mut log = Log { records: Vec::new(), time: START_TIME };
        log.add(start);
        log
    }

    pub(crate) fn html(&self) -> String {
        minidsh_report::html(&self.records).unwrap()
    }

    pub(crate) fn markdown(&self) -> String {
        minidsh_report::markdown(&self.records).unwrap()
    }

    /// The `seq` of the last record.
    pub(crate) fn seq(&self) -> u64 {
        self.records.len() as u64
    }

    pub(crate) fn state(&self) -> State {
        State::fold(&self.records, |_, _| {}).unwrap()
    }

    /// The `seq` of each message that the model sees.
    pub(crate) fn message_seqs(&self) -> Vec<u64> {
        self.state().surface().places().iter().map(|place| place.seq).collect()
    }

    pub(crate) fn add(&mut self, event: impl Into<Event>) -> &mut Self {
        self.records.push(Record::new(self.seq() + 1, self.time, event));
        self
    }

    /// Moves the clock on.
    pub(crate) fn after(&mut self, ms: u64) -> &mut Self {
        self.time += ms;
        self
    }

    /// Starts a turn and its first step.
    pub(crate) fn prompt(&mut self, text: &str) -> &mut Self {
        self.add(TurnStart::new()).add(StepStart::new()).add(UserMessage::new(text, USER))
    }

    /// A reply, with its input, cached and output tokens.
    pub(crate) fn reply(&mut self, text: &str, [input, cached, output]: [u64; 3]) -> &mut Self {
        let mut usage = Usage::new(input, output);
        usage.cache_read_tokens = cached;
        self.add(AssistantMessage::new(text, StopReason::EndTurn, usage).model("qwen3-coder"))
    }

    /// The id that a call must have to be the next record.
    pub(crate) fn next_call_id(&self) -> String {
        ToolCalled::id_at(self.seq() + 1)
    }

    /// Adds a call, and returns its id.
    pub(crate) fn call(&mut self, name: &str, args: Value) -> String {
        let id = self.next_call_id();
        self.add(ToolCalled::new(&id, name, args));
        id
    }

    pub(crate) fn start(&mut self, id: &str) -> &mut Self {
        self.add(ToolStart::new(id, Effect::Resumable))
    }

    pub(crate) fn ok(&mut self, id: &str, text: &str) -> &mut Self {
        self.add(ToolResult::new(id, ToolOutcome::Ok, text))
    }

    pub(crate) fn next_step(&mut self) -> &mut Self {
        self.add(StepEnd::new()).add(StepStart::new())
    }

    /// Ends the step and its turn.
    pub(crate) fn done(&mut self) -> &mut Self {
        self.add(StepEnd::new()).add(TurnEnd::new(EndReason::Done))
    }
}
