//! The slash commands that every agent has in a chat.

use crate::{status, text};
use minidsh_agent_api::front_end::{Action, FrontEndContext, Invocation, SlashCommand};
use minidsh_context::Context;
use minidsh_tools_api::{BoxError, ToolsContext};

/// The chat acts on these itself. They are commands only so that they are listed and completed.
pub(crate) const EXIT_LINES: [&str; 2] = ["/exit", "/quit"];

const SUMMARY_COLUMNS: usize = 100;

const KEYS: &str = "
enter        send; during a turn, steer it
ctrl-j       new line; so are shift-enter, alt-enter and \\ enter
esc          cancel the turn
shift-tab    change the mode
ctrl-o       show what was folded
ctrl-t       fold or unfold reasoning
ctrl-r       search what you have sent
ctrl-g       write in your $EDITOR
@path        complete a path; an image or a PDF is attached
!command     run it, and show the model; !! does not show it";

pub(crate) fn add_to(ctx: &Context) {
    let at_any_time = [
        SlashCommand::new("usage", "show tokens, cache hits and the window", usage),
        SlashCommand::new("tools", "list the tools on offer", tools),
        SlashCommand::new("help", "list the commands and the keys", help),
        SlashCommand::new("exit", "leave; so does ctrl-d", async |_| {
            Ok(Action::Show(String::new()))
        }),
    ];
    let resume = SlashCommand::new("resume", "go on with a turn that was stopped", async |_| {
        Ok(Action::Resume)
    });
    ctx.add_default_command(resume);
    for command in at_any_time {
        ctx.add_default_command(command.during_turns());
    }
}

async fn usage(call: Invocation) -> Result<Action, BoxError> {
    Ok(Action::Show(status::usage(&call.agent.session().state())))
}

async fn tools(call: Invocation) -> Result<Action, BoxError> {
    let ctx = call.agent.context();
    let mut lines = Vec::new();
    for tool in ctx.tools()?.specs(ctx).iter() {
        let first_sentence = tool.description.split_inclusive(". ").next().unwrap_or_default();
        lines.push(format!("{:<12} {}", tool.name, text::brief(first_sentence, SUMMARY_COLUMNS)));
    }
    Ok(Action::Show(lines.join("\n")))
}

async fn help(call: Invocation) -> Result<Action, BoxError> {
    let mut help = String::new();
    for command in call.agent.context().commands() {
        help += &format!(
            "{:<25} {}\n",
            command.usage(),
            text::brief(command.summary(), SUMMARY_COLUMNS)
        );
    }
    Ok(Action::Show(help + KEYS))
}
