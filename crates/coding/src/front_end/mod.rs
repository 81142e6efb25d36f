//! What the coding agent offers to a person: its slash commands and its controls.

mod mode;
mod model;
mod reports;
mod sessions;

use crate::coding::Coding;
use minidsh::agent_api::front_end::FrontEndContext;
use minidsh::compaction::Compaction;
use minidsh::context::Context;
use minidsh_checkpoints::Checkpoints;
use std::path::Path;

impl Coding {
    /// A command that the caller has added beats a built-in one, and that beats a skill of its name.
    pub(crate) fn mount_front_end(&self, ctx: &Context, workspace: &Path) {
        ctx.add_control("mode", mode::ModeControl);
        ctx.add_control("model", model::ModelControl);
        ctx.add_control("effort", model::EffortControl);

        let mut commands = vec![mode::command(), Compaction::command()];
        commands.extend(model::commands());
        commands.extend(sessions::commands());
        commands.extend(Checkpoints::commands());
        commands.extend(reports::commands());
        // Of a skill and a Markdown command with one name, the skill counts.
        commands.extend(self.users_commands(workspace).into_iter().rev());
        for command in commands {
            ctx.add_default_command(command);
        }
        for command in &self.added_commands {
            ctx.add_command(command.clone());
        }
    }
}
