//! Slash commands, which an editor sends as prompts.

use crate::editor::Editor;
use crate::errors::failed;
use crate::markdown::fenced;
use agent_client_protocol::Result;
use agent_client_protocol::v1::schema::{
    AvailableCommand, AvailableCommandInput, AvailableCommandsUpdate, SessionUpdate,
    UnstructuredCommandInput,
};
use minidsh_agent_api::Agent;
use minidsh_agent_api::front_end::{Action, FrontEndContext, Line};
use minidsh_message::Block;
use minidsh_tools_api::CancellationToken;

pub(crate) fn announce(agent: &Agent, editor: &Editor) {
    let mut available = Vec::new();
    for command in agent.context().commands() {
        let form = command.arguments().map(UnstructuredCommandInput::new);
        let input = form.map(AvailableCommandInput::Unstructured);
        available.push(AvailableCommand::new(command.name(), command.summary()).input(input));
    }
    if !available.is_empty() {
        editor
            .send(SessionUpdate::AvailableCommandsUpdate(AvailableCommandsUpdate::new(available)));
    }
}

/// Runs the command that `prompt` begins with, if it does. Gives what is left for the model.
pub(crate) async fn run_any(
    agent: &Agent,
    editor: &Editor,
    mut prompt: Vec<Block>,
    stop: &CancellationToken,
) -> Result<Option<Vec<Block>>> {
    let Some(Block::Text { text, .. }) = prompt.first() else { return Ok(Some(prompt)) };
    let Ok(Line::Command(command, arguments)) = Line::read(agent, text) else {
        return Ok(Some(prompt));
    };
    let action = tokio::select! {
        action = command.run(agent, &arguments) => action.map_err(failed)?,
        () = stop.cancelled(), if command.is_cancellable() => return Ok(None),
    };
    let text = match action {
        Action::Prompt(text) => {
            prompt[0] = Block::text(text);
            return Ok(Some(prompt));
        }
        Action::Show(text) | Action::ShowDiff(text) => text,
        Action::Choose(menu) => {
            let mut text = menu.text;
            for item in &menu.items {
                text += format!("\n{}  {}", item.line, item.detail).trim_end();
            }
            text
        }
        Action::Switch(Some(id)) => format!("open the session {id} from the editor's list"),
        _ => return Err(failed(format!("/{} cannot be used in an editor", command.name()))),
    };
    if !text.is_empty() {
        editor.say(&fenced(&text));
    }
    Ok(None)
}
