//! The parts of the agent, which a live session and a replay share.
//!
//! They are mounted in two goes. The role and the tools are the same in every session, and come
//! first, so that a caller can add to them or replace them. The rest depends on the settings, which
//! are known only once the session's log is open.

use crate::coding::Coding;
use crate::error::CodingError;
use crate::settings::Settings;
use crate::warning::Warning;
use minidsh::compaction::Compaction;
use minidsh::context::{Context, Mounted, Plugin};
use minidsh::eventbus::EventBus;
use minidsh::fs::LocalFs;
use minidsh::fs_api::FileSystem;
use minidsh::message::Release;
use minidsh::permission::Permissions;
use minidsh::prompt_api::{PromptContext, Section};
use minidsh::repeats::RepeatWatch;
use minidsh::shell::{LocalShell, Sandbox};
use minidsh::shell_api::Shell;
use minidsh::subagent::SubagentTool;
use minidsh::tools_api::ToolsContext;
use minidsh::tools_fs::FileTools;
use minidsh::tools_mcp::{McpConfig, McpProblem};
use minidsh::tools_shell::ShellTool;
use minidsh::{Agent, Builder};
use minidsh_instructions::{Instructions, text};
use std::path::Path;
use std::sync::Arc;

/// The section of the prompt that holds minidsh's own words, and none of the user's.
const ROLE_SECTION: &str = "role";
/// It names no absolute path, so that a recording replays in any checkout.
const ROLE: &str = "You are a careful software engineer. \
    Use the tools to look before you answer or change anything, check your work, \
    and say plainly what you did and what you could not do. Keep answers short. \
    Paths are relative to the workspace.";

/// The settings that may hold a secret, as variables. Commands do not get them.
const SECRET_VARIABLES: [&str; 2] = ["MINIDSH_STORE", "MINIDSH_HEADER"];

/// The guard that the settings' permissions make.
struct MountedPermissions(Mounted);

impl Coding {
    /// A builder with the role and the built-in tools.
    pub(crate) fn builder_with_fixed_parts(&self) -> Builder {
        let builder = Agent::builder().without_defaults();
        let ctx = builder.context();
        ctx.add_section(ROLE_SECTION, Section::new(ROLE).built_in_since(Release::FIRST));
        // Not through `Context::mount`, which would ask for the file system and the shell. They
        // come with the settings, and a tool looks for them only when it is called.
        FileTools.mount(ctx);
        ShellTool::default().with_output_folder(self.home().outputs()).mount(ctx);
        ctx.add_tool(SubagentTool::default());
        builder
    }

    /// Mounts the instructions, the file system, the shell, the permissions and the plugins. A file
    /// system or a shell that the caller has mounted is kept.
    pub(crate) fn mount_configured_parts(
        &self,
        ctx: &Context,
        settings: &Settings,
        workspace: &Path,
    ) -> Result<(), CodingError> {
        let instructions = Instructions::read(workspace)?;
        for file in instructions.skipped() {
            self.warn(Warning::InstructionsSkipped(file.clone()));
        }
        ctx.mount(instructions)?;

        if ctx.get::<dyn FileSystem>().is_err() {
            ctx.mount(self.file_system(settings, workspace)?)?;
        }
        if ctx.get::<dyn Shell>().is_err() {
            ctx.mount(shell(settings, workspace)?)?;
        }
        set_permissions(ctx, settings);
        ctx.mount(Compaction::default())?;
        ctx.mount(RepeatWatch::default())?;
        Ok(())
    }

    /// Starts the MCP servers of the settings and `more`, and offers their tools. A server that
    /// fails is only a warning.
    pub(crate) async fn connect_servers(
        &self,
        ctx: &Context,
        settings: &Settings,
        more: McpConfig,
        workspace: &Path,
    ) -> Result<(), CodingError> {
        let servers = match &settings.mcp_config {
            Some(file) => self.read_servers(file, settings)?,
            None => McpConfig::default(),
        };
        let coding = self.clone();
        ctx.on(move |problem: &McpProblem, _| coding.warn(Warning::Mcp(problem.clone())));
        servers.merge(more).in_folder(workspace).connect(ctx).await;
        Ok(())
    }

    fn read_servers(&self, file: &Path, settings: &Settings) -> Result<McpConfig, CodingError> {
        let Some(json) = text::read_file(file)? else {
            return Err(CodingError::Settings(format!("there is no MCP file {}", file.display())));
        };
        // A worker or an editor's server reads its settings once, and opens sessions for days.
        if let Some(project) = &settings.project_servers
            && project.text.as_ref() != Some(&json)
        {
            let ignored = vec!["mcp-config".to_owned()];
            self.warn(Warning::UntrustedProject { file: project.named_by.clone(), ignored });
            return Ok(McpConfig::default());
        }
        json.parse().map_err(|error| CodingError::Settings(format!("{}: {error}", file.display())))
    }

    fn file_system(&self, settings: &Settings, workspace: &Path) -> Result<LocalFs, CodingError> {
        // A long output is saved in the home, and the model is told to read it there.
        let mut files = LocalFs::new(workspace)?.with_read_only_root(self.home().outputs())?;
        for root in &settings.add_root {
            files = files.with_root(root).map_err(CodingError::settings)?;
        }
        Ok(files)
    }
}

/// Puts the permissions of `settings` in place of any that were set before.
pub(crate) fn set_permissions(ctx: &Context, settings: &Settings) {
    let mut permissions = Permissions::new(settings.mode());
    for rule in &settings.allow {
        permissions = permissions.allow(rule.clone());
    }
    for rule in &settings.deny {
        permissions = permissions.deny_as_written(rule.clone());
    }

    // The new guard comes before the old one goes, so that there is no moment without one.
    let group = ctx.group();
    permissions.mount(group.context());
    if let Ok(earlier) = ctx.get::<MountedPermissions>() {
        earlier.0.unmount();
    }
    ctx.provide(Arc::new(MountedPermissions(group)));
}

fn shell(settings: &Settings, workspace: &Path) -> Result<LocalShell, CodingError> {
    let mut shell = LocalShell::new(workspace);
    for name in SECRET_VARIABLES {
        shell = shell.without_variable(name);
    }
    if !settings.has_sandbox() {
        if !settings.has_network() {
            return Err(CodingError::settings("--network off needs --sandbox on"));
        }
        return Ok(shell.without_sandbox());
    }

    let mut sandbox = Sandbox::default();
    for root in &settings.add_root {
        sandbox = sandbox.with_root(root);
    }
    if !settings.has_network() {
        sandbox = sandbox.without_tcp();
    }
    Ok(shell.with_sandbox(sandbox))
}
