//! Turning a history that was made elsewhere into a log.

use minidsh_llm_api::{StopReason, Usage};
use minidsh_message::{Message, Role};
use minidsh_session_api::{
    AssistantMessage, Delivery, Effect, EndReason, Event, InputCancel, InputQueued, State, StepEnd,
    StepStart, ToolCalled, ToolOutcome, ToolResult, ToolStart, TurnEnd, TurnStart, USER,
    UserMessage,
};

/// The batch that gives a log in this `state` the conversation `messages`, or what is wrong with them.
pub(crate) fn import_batch(
    state: &State,
    owner: Option<&str>,
    messages: &[Message],
) -> Result<Vec<Event>, String> {
    if state.last_turn().is_some() || state.queue().len() > 0 {
        return Err("the session has a conversation already".into());
    }
    let mut import = Import { last_seq: state.seq(), batch: Vec::new(), is_in_turn: false };
    if let Some(owner) = owner {
        import.name_owner(owner);
    }
    let mut rest = messages;
    while !rest.is_empty() {
        let first = messages.len() - rest.len();
        let step =
            Step::at_start_of(rest).map_err(|why| format!("from message {first} on, {why}"))?;
        rest = &rest[step.len()..];

        if first == 0 || !step.questions.is_empty() {
            import.begin_turn();
        }
        import.add_step(&step).map_err(|why| format!("from message {first} on, {why}"))?;
    }
    import.end_turn();
    Ok(import.batch)
}

/// The messages of one step.
struct Step<'a> {
    questions: &'a [Message],
    reply: &'a Message,
    results: &'a [Message],
}

impl<'a> Step<'a> {
    fn at_start_of(messages: &'a [Message]) -> Result<Self, &'static str> {
        let (questions, rest) = leading(messages, Role::User);
        let Some((reply, rest)) = rest.split_first() else {
            return Err("the user has no reply; leave that out, and send it as the next input");
        };
        match reply.role {
            Role::Assistant => Ok(Step { questions, reply, results: leading(rest, Role::Tool).0 }),
            Role::System => Err("there is a system message; make that the agent's prompt"),
            Role::User | Role::Tool => Err("there is a tool's result with no call before it"),
        }
    }

    fn len(&self) -> usize {
        self.questions.len() + 1 + self.results.len()
    }
}

/// Splits off the messages at the start that have this `role`.
fn leading(messages: &[Message], role: Role) -> (&[Message], &[Message]) {
    messages.split_at(messages.iter().take_while(|message| message.role == role).count())
}

struct Import {
    /// That of the log, before the batch.
    last_seq: u64,
    batch: Vec<Event>,
    is_in_turn: bool,
}

impl Import {
    /// A session belongs to the owner of its first input, so one is logged and withdrawn.
    fn name_owner(&mut self, owner: &str) {
        let id = InputQueued::id_at(self.last_seq + 1);
        let input = InputQueued::new(&id, "(an imported conversation)", Delivery::NextTurn);
        self.push(input.owner(owner.to_owned()));
        self.push(InputCancel::new(id));
    }

    fn begin_turn(&mut self) {
        self.end_turn();
        self.push(TurnStart::new().imported(true));
        self.is_in_turn = true;
    }

    fn end_turn(&mut self) {
        if std::mem::take(&mut self.is_in_turn) {
            self.push(TurnEnd::new(EndReason::Done));
        }
    }

    fn add_step(&mut self, step: &Step<'_>) -> Result<(), String> {
        self.push(StepStart::new());
        for question in step.questions {
            self.push(UserMessage::new(&question.content, USER).blocks(question.blocks.clone()));
        }
        self.push(reply_of(step.reply));

        // Results may come in any order, and ids may repeat, so each is taken once.
        let mut results: Vec<&Message> = step.results.iter().collect();
        let mut outcomes = Vec::new();
        for call in &step.reply.tool_calls {
            let answers = |result: &&Message| result.tool_call_id.as_deref() == Some(&call.id);
            let Some(index) = results.iter().position(answers) else {
                return Err(format!("the call {:?} has no result", call.id));
            };
            let id = ToolCalled::id_at(self.last_seq + self.batch.len() as u64 + 1);
            let provider_id = call.provider_id.clone().unwrap_or_else(|| call.id.clone());
            self.push(
                ToolCalled::new(&id, &call.name, call.arguments.clone()).provider_id(provider_id),
            );
            outcomes.push(result_of(id, results.remove(index)));
        }
        if let Some(stray) = results.first() {
            let id = stray.tool_call_id.as_deref().unwrap_or_default();
            return Err(format!("the result for {id:?} has no call"));
        }

        for outcome in outcomes {
            self.push(ToolStart::new(&outcome.id, Effect::Once));
            self.push(outcome);
        }
        self.push(StepEnd::new());
        Ok(())
    }

    fn push(&mut self, event: impl Into<Event>) {
        self.batch.push(event.into());
    }
}

fn reply_of(message: &Message) -> AssistantMessage {
    let has_calls = !message.tool_calls.is_empty();
    let stop_reason = if has_calls { StopReason::ToolUse } else { StopReason::EndTurn };
    let origin = message.origin.clone().unwrap_or_default();
    AssistantMessage::new(&message.content, stop_reason, Usage::default())
        .blocks(message.blocks.clone())
        .provider(origin.provider)
        .model(origin.model)
}

fn result_of(id: String, message: &Message) -> ToolResult {
    let outcome = if message.is_error { ToolOutcome::Error } else { ToolOutcome::Ok };
    ToolResult::new(id, outcome, &message.content).blocks(message.blocks.clone())
}
