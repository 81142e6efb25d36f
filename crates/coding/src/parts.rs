//! The parts of the agent, which a live session and a replay share.
//!
//! They are mounted in two goes. The role and the tools are the same in every session, and come
//! first, so that a caller can add to them or replace them. The rest depends on the settings, which
//! are known only once the session's log is open.

use crate::coding::Coding;
use crate::confinement::{ConfinedShell, Confinement};
use crate::error::CodingError;
use crate::guards;
use crate::outputs::OwnOutputs;
use crate::protected::Protected;
use crate::settings::Settings;
use crate::warning::Warning;
use minidsh::compaction::{Compaction, HistorySearch, SummaryCheck};
use minidsh::context::{Context, Plugin};
use minidsh::eventbus::EventBus;
use minidsh::fs::LocalFs;
use minidsh::fs_api::FileSystem;
use minidsh::mending::{MendArguments, SendBack, ThinkTags};
use minidsh::message::Release;
use minidsh::models::FitServer;
use minidsh::prompt_api::{PromptContext, Section};
use minidsh::repeats::RepeatWatch;
use minidsh::session_api::SessionId;
use minidsh::shell::LocalShell;
use minidsh::shell_api::{Sandboxing, Shell, ShellContext};
use minidsh::subagent::SubagentTool;
use minidsh::tools_api::ToolsContext;
use minidsh::tools_fs::{FileTools, Guidance, OutsideReads};
use minidsh::tools_mcp::{McpConfig, McpProblem};
use minidsh::tools_shell::ShellTool;
use minidsh::{Agent, Builder};
use minidsh_images::ScaleImages;
use minidsh_instructions::{Instructions, text};
use minidsh_situation::Situation;
use std::path::Path;
use std::sync::Arc;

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
        ctx.add_tool(SubagentTool::default().with_setup(|child| {
            child.add_section(
                SUBAGENT_SECTION,
                Section::new(SUBAGENT).built_in_since(Release::SECOND),
            );
        }));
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
    ) -> Result<(), CodingError> {
        let instructions = Instructions::read(workspace)?;
        for file in instructions.skipped() {
            self.warn(Warning::InstructionsSkipped(file.clone()));
        }
        ctx.mount(instructions)?;

        if ctx.get::<dyn FileSystem>().is_err() {
            ctx.mount(self.file_system(settings, workspace)?)?;
        }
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
        let mode = settings.mode().to_string();
        let has_network = settings.has_network();
        let sandbox = move |ctx: &Context| match ctx.shell().map(|shell| shell.sandboxing()) {
            Ok(Sandboxing::On) if has_network => {
                "commands can write only in the workspace and the temporary folder"
            }
            Ok(Sandboxing::On) => {
                "commands can write only in the workspace and the temporary folder, and have no network"
            }
            Ok(Sandboxing::Missing) => "none on this system, so each command is asked about",
            _ => "off",
        };
        let situation = Situation::new(workspace)
            .with_fact("Permission mode", move |_| mode.clone())
            .with_fact("Sandbox", move |ctx| sandbox(ctx).into());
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
        let servers = self.servers_of(settings)?;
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
        Ok(self.servers_of(&self.settings()?)?.in_folder(self.workspace()?))
    }

    fn servers_of(&self, settings: &Settings) -> Result<McpConfig, CodingError> {
        let servers = match &settings.mcp_config {
            Some(file) => self.read_servers(file, settings)?,
            None => McpConfig::default(),
        };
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
        // With a sandbox, this stays only as the supervisor of MCP servers.
        ctx.mount(shell.clone())?;
        if settings.has_sandbox() {
            let coding = self.clone();
            let warn = Box::new(move |warning| coding.warn(warning));
            ctx.provide::<dyn Shell>(Arc::new(ConfinedShell {
                shell,
                confinement: confinement.into(),
                outputs,
                warn,
                sandboxing: Default::default(),
            }));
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
        McpConfig::parse_leniently(&json)
            .map_err(|error| CodingError::Settings(format!("{}: {error}", file.display())))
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
