//! The parts of the agent, which a live session and a replay share.
//!
//! They are mounted in two goes. The role and the tools are the same in every session, and come
//! first, so that a caller can add to them or replace them. The rest depends on the settings, which
//! are known only once the session's log is open.

use crate::coding::Coding;
use crate::confinement::{ConfinedShell, Confinement};
use crate::error::CodingError;
use crate::guards;
use crate::modes::logged_mode;
use crate::outputs::OwnOutputs;
use crate::plan::ProposePlan;
use crate::protected::Protected;
use crate::set_up::Purpose;
use crate::settings::Settings;
use crate::trusted_file::MCP_FILE;
use crate::warning::Warning;
use minidsh::compaction::{Compaction, HistorySearch, SummaryCheck};
use minidsh::context::{Context, Plugin};
use minidsh::eventbus::EventBus;
use minidsh::fs::LocalFs;
use minidsh::fs_api::FileSystem;
use minidsh::mending::{MendArguments, SendBack, ThinkTags};
use minidsh::message::Release;
use minidsh::models::FitServer;
use minidsh::permission::Mode;
use minidsh::prompt_api::{PromptContext, Section};
use minidsh::repeats::RepeatWatch;
use minidsh::session_api::{SessionContext, SessionId};
use minidsh::shell::LocalShell;
use minidsh::shell_api::{Sandboxing, Shell, ShellContext};
use minidsh::subagent::SubagentTool;
use minidsh::tools_api::ToolsContext;
use minidsh::tools_fs::{FileTools, Guidance, OutsideReads};
use minidsh::tools_mcp::{McpConfig, McpProblem};
use minidsh::tools_shell::ShellTool;
use minidsh::{Agent, Builder};
use minidsh_images::ScaleImages;
use minidsh_instructions::text;
use minidsh_situation::Situation;
use std::path::Path;
use std::sync::{Arc, Mutex};

/// The section of the prompt that holds minidsh's own words, and none of the user's.
const ROLE_SECTION: &str = "role";
const ROLE: &str = "You are a careful software engineer. \
    Use the tools to look before you answer or change anything, check your work, \
    and say plainly what you did and what you could not do. Keep answers short. \
    Paths are relative to the workspace.";

const RULES_SECTION: &str = "rules";
const RULES: &str = "Prefer the file tools to commands for reading, searching and editing. \
    Send calls that do not depend on each other in one reply. \
    Before you stop, run what shows that your change works. \
    Leave the user's own uncommitted changes alone.";

const ADDED_SECTION: &str = "added-by-settings";

const SUBAGENT_SECTION: &str = "subagent";
const SUBAGENT: &str = "You are a subagent. Your last message is your whole result, \
    and the agent that asked sees nothing else of your work.";

/// The most steps that a model may go round in and be noticed.
const LONGEST_CIRCLE: usize = 3;

/// Our own variables that may hold a secret. Commands do not get them.
const SECRET_VARIABLES: [&str; 3] = ["MINIDSH_STORE", "MINIDSH_HEADER", "MINIDSH_TOKEN"];

impl Coding {
    /// A builder with the role and the built-in tools.
    pub(crate) fn builder_with_fixed_parts(&self) -> Builder {
        let builder = Agent::builder().without_defaults();
        let ctx = builder.context();
        ctx.add_section(ROLE_SECTION, Section::new(ROLE).built_in_since(Release::FIRST));
        ctx.add_section(RULES_SECTION, Section::new(RULES).built_in_since(Release::SECOND));
        // Not through `Context::mount`, which would ask for the file system and the shell. They
        // come with the settings, and a tool looks for them only when it is called.
        FileTools.mount(ctx);
        Guidance.mount(ctx);
        ShellTool::default()
            .with_output_folder(self.home().outputs())
            .with_terminal_view()
            .with_jobs()
            .with_sandbox_exit()
            .mount(ctx);
        ctx.add_tool(SubagentTool::default().with_kinds().with_setup(tell_subagent));
        builder
    }

    /// Mounts the instructions, the file system, the shell, the permissions and the plugins. A file
    /// system or a shell that the caller has mounted is kept.
    ///
    /// `origins` are the sessions that this one was forked from.
    pub(crate) fn mount_configured_parts(
        &self,
        ctx: &Context,
        settings: &Settings,
        workspace: &Path,
        origins: Vec<SessionId>,
        purpose: Purpose,
    ) -> Result<(), CodingError> {
        let set_up = self.read_set_up(workspace, purpose)?;
        if ctx.get::<dyn FileSystem>().is_err() {
            let mut files = self.file_system(settings, workspace)?;
            for folder in set_up.skills.folders().filter_map(|folder| folder.canonicalize().ok()) {
                if !folder.starts_with(workspace) {
                    files = files.with_read_only_root(folder)?;
                }
            }
            ctx.mount(files)?;
        }
        set_up.mount(ctx, settings, workspace)?;
        set_added_prompt(ctx, settings);
        ctx.mount(ProposePlan)?;

        let protected = Protected::new(self.home(), settings, workspace);
        let permissions = guards::permissions(settings, &protected);
        let outputs = OwnOutputs::new(self.home(), origins);
        if ctx.get::<dyn Shell>().is_err() {
            let confinement =
                Confinement::new(self.home(), settings, permissions.clone(), protected);
            self.mount_shell(ctx, settings, workspace, confinement, outputs.clone())?;
        }
        guards::set_permissions(ctx, permissions);
        ctx.add_guard(outputs);
        ctx.mount(guards::secrets(settings))?;
        ctx.mount(Compaction::default())?;
        ctx.mount(SummaryCheck)?;
        ctx.mount(HistorySearch)?;
        ctx.mount(RepeatWatch::default().with_circles_of(LONGEST_CIRCLE))?;
        ctx.mount(FitServer)?;
        ctx.mount(MendArguments)?;
        ctx.mount(ThinkTags)?;
        ctx.mount(SendBack)?;
        ctx.mount(ScaleImages)?;
        Ok(())
    }

    /// Tells the model where it works, and under which guards.
    pub(crate) async fn mount_situation(
        &self,
        ctx: &Context,
        settings: &Settings,
        workspace: &Path,
    ) -> Result<(), CodingError> {
        let first = Arc::new(settings.clone());
        let settings_now = move |ctx: &Context| {
            let mut settings = Settings::clone(&first);
            let logged =
                ctx.session().ok().and_then(|session| logged_mode(session.state().config()));
            settings.permissions = logged.or(settings.permissions);
            settings
        };
        let for_sandbox = settings_now.clone();
        let situation = Situation::new(workspace)
            .with_fact("Permission mode", move |ctx| settings_now(ctx).mode().to_string())
            .with_fact("Sandbox", move |ctx| describe_sandbox(ctx, &for_sandbox(ctx)));
        Ok(situation.mount(ctx).await?)
    }

    /// Lets the file tools read anywhere that a person approves.
    pub(crate) fn mount_outside_reads(
        &self,
        ctx: &Context,
        settings: &Settings,
        workspace: &Path,
    ) -> Result<(), CodingError> {
        let top = workspace.ancestors().last().unwrap_or(workspace);
        let whole_disk = self.file_system(settings, workspace)?.with_read_only_root(top)?;
        ctx.mount(OutsideReads::new(whole_disk))?;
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
        let servers = self.servers_of(settings, workspace)?;
        let coding = self.clone();
        ctx.on(move |problem: &McpProblem, _| coding.warn(Warning::Mcp(problem.clone())));
        let servers = servers.merge(more).in_folder(workspace);
        servers.with_instructions().with_resources().with_search().connect(ctx).await;
        Ok(())
    }

    /// The MCP servers that a new session would have, to log in to or to look at.
    ///
    /// # Errors
    ///
    /// If the settings are wrong, or the file that they name cannot be read.
    pub fn mcp_servers(&self) -> Result<McpConfig, CodingError> {
        let workspace = self.workspace()?;
        Ok(self.servers_of(&self.settings()?, &workspace)?.in_folder(workspace))
    }

    /// The user's own, then the project's, then those of the setting. Of two with one name, the later counts.
    pub(crate) fn servers_of(
        &self,
        settings: &Settings,
        workspace: &Path,
    ) -> Result<McpConfig, CodingError> {
        let users_file = self.home().mcp_file();
        let mut files = Vec::new();
        if let Some(json) = text::read_file(&users_file)? {
            files.push((users_file, json));
        }
        let is_named = settings.mcp_config.as_ref().is_some_and(|file| file.ends_with(MCP_FILE));
        if !is_named && let Some(file) = self.trusted_file(workspace, MCP_FILE, "mcpServers")? {
            files.push((file.path, file.text));
        }

        let mut servers = McpConfig::default();
        for (file, json) in files.iter().filter(|(_, json)| !json.trim().is_empty()) {
            servers = servers.merge(parse_servers(file, json)?);
        }
        if let Some(file) = &settings.mcp_config {
            servers = servers.merge(self.read_servers(file, settings)?);
        }
        Ok(servers.with_tokens_in(self.home().tokens()))
    }

    fn mount_shell(
        &self,
        ctx: &Context,
        settings: &Settings,
        workspace: &Path,
        confinement: Confinement,
        outputs: OwnOutputs,
    ) -> Result<(), CodingError> {
        settings.check_network()?;
        let mut shell = LocalShell::new(workspace).without_sandbox();
        for name in SECRET_VARIABLES {
            shell = shell.without_variable(name);
        }
        // A key's variable may have any name, such as `AWS_BEARER_TOKEN_BEDROCK`.
        for name in settings.key_variables() {
            shell = shell.without_variable(name);
        }
        // With a sandbox, this stays only as the supervisor of MCP servers.
        ctx.mount(shell.clone())?;
        if settings.has_sandbox() {
            let coding = self.clone();
            let warn = Box::new(move |warning| coding.warn(warning));
            let confined = Arc::new(ConfinedShell {
                shell,
                confinement: Mutex::new(confinement.into()),
                outputs,
                warn,
                sandboxing: Default::default(),
            });
            ctx.provide::<dyn Shell>(confined.clone());
            ctx.provide(confined);
        }
        Ok(())
    }

    pub(crate) fn read_servers(
        &self,
        file: &Path,
        settings: &Settings,
    ) -> Result<McpConfig, CodingError> {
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
        parse_servers(file, &json)
    }

    pub(crate) fn file_system(
        &self,
        settings: &Settings,
        workspace: &Path,
    ) -> Result<LocalFs, CodingError> {
        // A long output is saved in the home, and the model is told to read it there.
        let mut files = LocalFs::new(workspace)?.with_read_only_root(self.home().outputs())?;
        for root in &settings.add_root {
            files = files.with_root(root).map_err(CodingError::settings)?;
        }
        Ok(files)
    }
}

pub(crate) fn tell_subagent(child: &Context) {
    child.add_section(SUBAGENT_SECTION, Section::new(SUBAGENT).built_in_since(Release::SECOND));
}

/// Puts the setting `system` into the prompt, in place of any earlier one.
pub(crate) fn set_added_prompt(ctx: &Context, settings: &Settings) {
    let section = Section::new(settings.system.clone().unwrap_or_default());
    ctx.add_section(ADDED_SECTION, section);
}

fn describe_sandbox(ctx: &Context, settings: &Settings) -> String {
    match ctx.shell().map(|shell| shell.sandboxing()) {
        Ok(Sandboxing::On) => {}
        Ok(Sandboxing::Missing) => {
            return "none on this system, so each command is asked about".into();
        }
        _ => return "off".into(),
    }
    let workspace = if settings.mode() == Mode::Plan { "" } else { "the workspace and " };
    let network = if settings.commands_have_network() { "" } else { ", and have no network" };
    format!("commands can write only in {workspace}the temporary folder{network}")
}

fn parse_servers(file: &Path, json: &str) -> Result<McpConfig, CodingError> {
    McpConfig::parse_leniently(json).map_err(|error| CodingError::in_file(file, error))
}
