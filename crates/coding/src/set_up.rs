//! What the user and the project bring: instructions, skills, commands, agent files and hooks.

use crate::check_up::{Finding, Health};
use crate::coding::Coding;
use crate::error::CodingError;
use crate::kinds;
use crate::settings::Settings;
use crate::trusted_file::HOOKS_FILE;
use crate::warning::Warning;
use minidsh::agent_api::front_end::{Action, Invocation, SlashCommand};
use minidsh::context::Context;
use minidsh::subagent::{Kind, Kinds};
use minidsh_hooks::Hooks;
use minidsh_instructions::{Instructions, NestedInstructions, project_folders, text};
use minidsh_skills::{Documents, Origin, Skills};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

/// The folders of a project, or of the user's home folder, in the order in which they count.
const HARNESS_FOLDERS: [&str; 3] = [".minidsh", ".agents", ".claude"];

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    Live,
    /// What the user's own files and the hooks gave is in the recording.
    Replay,
}

pub(crate) struct SetUp {
    instructions: Instructions,
    pub(crate) skills: Skills,
    agents: Documents,
    hooks: Hooks,
}

impl SetUp {
    pub(crate) fn mount(
        self,
        ctx: &Context,
        settings: &Settings,
        workspace: &Path,
    ) -> Result<(), CodingError> {
        ctx.mount(self.hooks)?;
        ctx.mount(self.instructions)?;
        ctx.mount(NestedInstructions::new(workspace))?;
        ctx.mount(self.skills)?;
        let catalogue = settings.catalogue();
        let from_files = self.agents.all().iter().map(|file| kinds::kind_of(file, &catalogue));
        ctx.mount(from_files.chain([Kind::explore()]).collect::<Kinds>())?;
        Ok(())
    }
}

impl Coding {
    /// Reads it all, and warns of what is left out.
    pub(crate) fn read_set_up(
        &self,
        workspace: &Path,
        purpose: Purpose,
    ) -> Result<SetUp, CodingError> {
        let mut instructions = Instructions::read(workspace)?.with_claude_md()?;
        let mut hooks = Hooks::new(workspace);
        if purpose == Purpose::Live {
            instructions = instructions.with_users_file_in(self.home().config_folder())?;
            hooks = self.read_hooks(workspace)?;
        }
        let skills = self.read_skills(workspace, purpose);
        let agents = self.read_documents(workspace, "agents");

        for file in instructions.skipped() {
            self.warn(Warning::InstructionsSkipped(file.clone()));
        }
        for problem in [skills.problems(), agents.problems(), hooks.problems()].concat() {
            self.warn(Warning::SetUp(problem));
        }
        Ok(SetUp { instructions, skills, agents, hooks })
    }

    /// Each place that may have a folder of this `name`. The project's nearest is first, and the user's last.
    fn folders<'a>(&self, workspace: &'a Path, name: &str) -> Vec<(PathBuf, Origin<'a>)> {
        let in_project = project_folders(workspace);
        let root = in_project.last().copied().unwrap_or(workspace);
        let user_folder = self.home().user_folder();
        let mut folders = Vec::new();
        // An agent may work in the user's home folder.
        for folder in in_project.into_iter().filter(|folder| Some(*folder) != user_folder) {
            for harness in HARNESS_FOLDERS {
                folders.push((folder.join(harness).join(name), Origin::Project(root)));
            }
        }
        folders.push((self.home().config_folder().join(name), Origin::User));
        if let Some(folder) = user_folder {
            for harness in HARNESS_FOLDERS {
                folders.push((folder.join(harness).join(name), Origin::User));
            }
        }
        folders
    }

    fn read_skills(&self, workspace: &Path, purpose: Purpose) -> Skills {
        let mut skills = Skills::new(workspace);
        for (folder, origin) in self.folders(workspace, "skills") {
            if purpose == Purpose::Live || !matches!(origin, Origin::User) {
                skills = skills.with_folder(&folder, origin);
            }
        }
        skills
    }

    fn read_documents(&self, workspace: &Path, name: &str) -> Documents {
        let mut documents = Documents::default();
        for (folder, origin) in self.folders(workspace, name) {
            documents = documents.with_folder(&folder, origin);
        }
        documents
    }

    fn read_hooks(&self, workspace: &Path) -> Result<Hooks, CodingError> {
        let root = project_folders(workspace).last().copied().unwrap_or(workspace);
        let users_file = self.home().hooks_file();
        let mut files = Vec::new();
        if let Some(json) = text::read_file(&users_file)? {
            files.push((users_file.clone(), json));
        }
        // The home may be the project's `.minidsh`.
        if workspace.join(HOOKS_FILE) != users_file
            && let Some(file) = self.trusted_file(workspace, HOOKS_FILE, "hooks")?
        {
            files.push((file.path, file.text));
        }

        let mut hooks = Hooks::new(workspace).with_project_folder(root);
        for (file, json) in files {
            hooks = hooks.with_file(&json).map_err(|error| CodingError::in_file(&file, error))?;
        }
        Ok(hooks)
    }

    /// A command for each skill and each Markdown command. A later one replaces an earlier one of its name.
    pub(crate) fn users_commands(&self, workspace: &Path) -> Vec<SlashCommand> {
        let files = self.read_documents(workspace, "commands");
        for problem in files.problems() {
            self.warn(Warning::SetUp(problem.clone()));
        }
        let mut commands = Vec::new();
        for file in files.all() {
            let first_line = || file.body().lines().next().unwrap_or_default().to_owned();
            let summary = file.text("description").unwrap_or_else(first_line);
            let called = file.clone();
            commands
                .push(prompting(&file.name(), &summary, move |typed| called.filled_with(typed)));
        }
        // The agent's own reading of them has warned of their faults.
        for skill in self.clone().on_warning(|_| {}).read_skills(workspace, Purpose::Live).all() {
            let called = skill.clone();
            commands.push(prompting(skill.name(), skill.description(), move |typed| {
                called.prompt(typed)
            }));
        }
        commands
    }

    /// The prompt that `line` stands for, if it calls a skill or a Markdown command as `/NAME arguments`.
    pub fn expand_command(&self, line: &str) -> Option<String> {
        let called = line.strip_prefix('/')?;
        let (name, arguments) = called.split_once(char::is_whitespace).unwrap_or((called, ""));
        let workspace = self.workspace().ok()?;
        let skills = self.read_skills(&workspace, Purpose::Live);
        if let Some(skill) = skills.all().iter().find(|skill| skill.name() == name) {
            return Some(skill.prompt(arguments.trim()));
        }
        let files = self.read_documents(&workspace, "commands");
        let file = files.all().iter().find(|file| file.name() == name)?;
        Some(file.filled_with(arguments.trim()))
    }

    /// What a new session would load, as `minidsh doctor` shows it: a good finding for each topic
    /// that has anything, and a weak one for each thing that is left out. It warns of nothing.
    pub fn report_set_up(&self) -> Vec<Finding> {
        let warnings = Arc::new(Mutex::new(Vec::new()));
        let heard = warnings.clone();
        let quiet = self.clone().on_warning(move |warning| {
            heard.lock().unwrap_or_else(PoisonError::into_inner).push(warning.to_string());
        });
        // The settings' own warnings are no part of this, and must not be lost.
        let found = self.settings().and_then(|settings| quiet.find_set_up(&settings));
        let mut findings =
            found.unwrap_or_else(|error| vec![Finding::new("set-up", Health::Broken, error)]);
        for warning in warnings.lock().unwrap_or_else(PoisonError::into_inner).iter() {
            findings.push(Finding::new("set-up", Health::Weak, warning));
        }
        findings
    }

    fn find_set_up(&self, settings: &Settings) -> Result<Vec<Finding>, CodingError> {
        let workspace = self.workspace()?;
        let set_up = self.read_set_up(&workspace, Purpose::Live)?;
        let commands = self.read_documents(&workspace, "commands");
        self.servers_of(settings, &workspace)?;
        self.warn_of_foreign_denials(settings, &workspace);

        let shorten =
            |file: &PathBuf| file.strip_prefix(&workspace).unwrap_or(file).display().to_string();
        let names =
            |documents: &Documents| documents.all().iter().map(|file| file.name()).collect();
        let loaded: [(&str, Vec<String>); 5] = [
            ("instructions", set_up.instructions.files().iter().map(shorten).collect()),
            ("skills", set_up.skills.all().iter().map(|skill| skill.name().to_owned()).collect()),
            ("commands", names(&commands)),
            ("agents", names(&set_up.agents)),
            ("hooks", set_up.hooks.describe()),
        ];
        let mut findings = Vec::new();
        for (topic, items) in loaded.into_iter().filter(|(_, items)| !items.is_empty()) {
            findings.push(Finding::new(topic, Health::Good, items.join(", ")));
        }

        let mut remarks = commands.problems().to_vec();
        let catalogue = settings.catalogue();
        let provider = settings.provider_or_default();
        for file in set_up.agents.all() {
            remarks.extend(kinds::remarks(file, &catalogue, provider));
        }
        findings.extend(remarks.iter().map(|remark| Finding::new("set-up", Health::Weak, remark)));
        Ok(findings)
    }
}

fn prompting(
    name: &str,
    summary: &str,
    prompt: impl Fn(&str) -> String + Send + Sync + 'static,
) -> SlashCommand {
    let handler =
        move |call: Invocation| std::future::ready(Ok(Action::Prompt(prompt(&call.arguments))));
    SlashCommand::new(name, summary, handler).with_arguments("…")
}
