//! The system prompt.

use crate::{text, trust::project_folders};
use anyhow::Result;
use minidsh::prelude::*;
use std::path::Path;

const ROLE: &str = "You are a careful software engineer. Use the tools to look before you answer or change anything, \
    check your work, and say plainly what you did and what you could not do. Keep answers short.";

/// Adds the role, and each `AGENTS.md` from the repository's root down to the workspace.
pub(crate) fn mount(ctx: &Context, workspace: &Path) -> Result<()> {
    // No path of this machine is in the prompt, so a recording replays in any checkout.
    ctx.add_section("role", Section::new(format!("{ROLE} Paths are relative to the workspace.")));
    let folders = project_folders(workspace);
    let (root, mut notes) = (folders.last().copied().unwrap_or(workspace), Vec::new());
    for folder in folders.into_iter().rev() {
        let Some(file) = ["AGENTS.md", "agents.md", "Agents.md"]
            .iter()
            .map(|name| folder.join(name))
            .find(|f| f.is_file())
        else {
            continue;
        };
        // A link in a cloned repository could otherwise send any file of the user's to the model.
        if !file.canonicalize()?.starts_with(root) {
            text::warn(format_args!(
                "{} leads outside the repository, and is not read",
                file.display()
            ));
        } else if let Some(said) = text::read_file(&file)?.filter(|said| !said.trim().is_empty()) {
            let name = folder.strip_prefix(root)?.join("AGENTS.md");
            notes.push(format!(
                "The project's instructions in {}:\n\n{}",
                name.display(),
                said.trim()
            ));
        }
    }
    ctx.add_section("agents-md", Section::new(notes.join("\n\n")).with_order(1));
    Ok(())
}
