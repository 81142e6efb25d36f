//! A project's `.minidsh.toml` comes with the code, so until the user trusts that version of it, it
//! may only narrow what the agent can do.

use crate::config::{self, Values};
use crate::options::{Options, is_on};
use crate::{Usage, home::Home, text};
use anyhow::Result;
use minidsh::permission::Mode;
use std::path::{Path, PathBuf};

/// The folders from `workspace` up to the root of its repository; outside one, only itself.
pub(crate) fn project_folders(workspace: &Path) -> Vec<&Path> {
    let depth = workspace.ancestors().position(|folder| folder.join(".git").exists()).unwrap_or(0);
    workspace.ancestors().take(depth + 1).collect()
}

/// The nearest project file, and what it sets.
pub(crate) fn project(workspace: &Path) -> Result<Option<(PathBuf, Options)>> {
    for file in project_folders(workspace).into_iter().map(|folder| folder.join(".minidsh.toml")) {
        if let Some(options) = config::read(&file)? {
            return Ok(Some((file, options)));
        }
    }
    Ok(None)
}

/// What of `project` counts, given the `user`'s own settings.
pub(crate) fn admit(home: &Home, file: &Path, project: &Options, user: &Options) -> Result<Values> {
    let mut values = config::values(project);
    if mark(home, file, project)?.exists() {
        return Ok(values);
    }
    let mode = |options: &Options| options.permissions.as_ref().map_or(Mode::Ask, |mode| mode.0);
    let mut ignored = Vec::new();
    values.retain(|key, _| {
        let harmless = match key.as_str() {
            "deny" | "model" | "reasoning-effort" | "context-window" | "max-output-tokens"
            | "idle-timeout" => true,
            "permissions" => mode(project) <= mode(user),
            "sandbox" => is_on(&project.sandbox),
            "network" => !is_on(&project.network),
            "max-steps" => user.max_steps.is_none() || project.max_steps <= user.max_steps,
            "max-tokens" => user.max_tokens.is_none() || project.max_tokens <= user.max_tokens,
            "max-time" => user.max_time.is_none() || project.max_time <= user.max_time,
            "max-cost" => user.max_cost.is_none() || project.max_cost <= user.max_cost,
            _ => false,
        };
        ignored.extend((!harmless).then(|| key.clone()));
        harmless
    });
    if !ignored.is_empty() {
        let (file, ignored) = (file.display(), ignored.join(", "));
        text::warn(format_args!(
            "{file} is not trusted, so its {ignored} are ignored; read it, then run `minidsh trust`"
        ));
    }
    Ok(values)
}

pub(crate) fn trust(home: &Home, workspace: &Path) -> Result<()> {
    let (file, project) =
        project(workspace)?.ok_or(Usage("this project has no .minidsh.toml".into()))?;
    crate::home::write_private(&mark(home, &file, &project)?, file.as_os_str().as_encoded_bytes())?;
    let keys = Vec::from_iter(config::values(&project).keys().cloned()).join(", ");
    Ok(text::print(text::plain(&format!(
        "Trusted this version of {}, which sets {keys}.\n",
        file.display()
    )))?)
}

/// The file whose presence says that this version is trusted, with the MCP file that it names.
fn mark(home: &Home, file: &Path, project: &Options) -> Result<PathBuf> {
    let servers = project.mcp_config.as_deref().and_then(|file| text::read_file(file).ok());
    let version = serde_json::to_vec(&(file.to_string_lossy(), config::values(project), servers))?;
    Ok(home.data.join("trusted").join(text::sha256(&version)))
}
