//! Finding skills, and naming them to the model.

use crate::document::{Document, Origin, entries, shadowing};
use crate::in_use::{self, FILE_NAME, HEADING};
use minidsh_agent_api::message::Release;
use minidsh_context::{Context, Plugin};
use minidsh_prompt_api::{PromptContext, Section};
use std::path::{Path, PathBuf};

/// The specification's limit.
const MAX_DESCRIPTION_CHARS: usize = 1024;

/// After a project's instructions.
const SECTION_ORDER: i32 = 2;
const ADVICE: &str = "When one fits the task, read its file first, and follow it. \
    Paths in it start at its folder.";

/// One skill.
#[derive(Debug, Clone)]
pub struct Skill {
    name: String,
    description: String,
    document: Document,
    /// The path that the model is given. In the workspace it is the same in every checkout.
    shown_path: PathBuf,
    is_the_users: bool,
}

impl Skill {
    /// Its `name`, or its folder's if that is missing or more than one word.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// When to use it.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// The prompt with which a user calls it.
    pub fn prompt(&self, arguments: &str) -> String {
        format!(
            "{HEADING}{}:\n\n{}",
            self.shown_path.display(),
            self.document.filled_with(arguments)
        )
    }

    fn is_offered(&self) -> bool {
        let is_for_users_only = self.document.text("disable-model-invocation");
        !is_for_users_only.is_some_and(|is| is.eq_ignore_ascii_case("true"))
    }

    fn line(&self) -> String {
        let description: String = self.description.chars().take(MAX_DESCRIPTION_CHARS).collect();
        format!("- {} ({}): {description}", self.name, self.shown_path.display())
    }
}

/// The plugin that names skills to the model, and keeps those in use in its sight.
///
/// Mount it before compaction.
#[derive(Debug, Clone)]
pub struct Skills {
    workspace: PathBuf,
    found: Vec<Skill>,
    problems: Vec<String>,
}

impl Skills {
    /// None yet, for an agent that works in `workspace`.
    pub fn new(workspace: impl Into<PathBuf>) -> Self {
        Skills { workspace: workspace.into(), found: Vec::new(), problems: Vec::new() }
    }

    /// Adds each skill in `folder`, which need not exist. Of two with one name, the earlier counts.
    ///
    /// A replay takes the list of the user's own skills from its recording, and compares a project's.
    #[must_use]
    pub fn with_folder(mut self, folder: &Path, origin: Origin) -> Self {
        for folder in entries(folder, &mut self.problems) {
            let mut spellings =
                [FILE_NAME, "skill.md", "Skill.md"].into_iter().map(|name| folder.join(name));
            let Some(file) = spellings.find(|file| file.exists()) else { continue };
            match self.read(&file, origin) {
                Ok(skill) => self.add(skill),
                Err(problem) => self.problems.push(problem),
            }
        }
        self
    }

    /// All that could be read.
    pub fn all(&self) -> &[Skill] {
        &self.found
    }

    /// Each skill's own folder, which the model must be able to read.
    pub fn folders(&self) -> impl Iterator<Item = &Path> {
        self.found.iter().filter_map(|skill| skill.document.path().parent())
    }

    /// A line for each skill that was left out. Tell the user.
    pub fn problems(&self) -> &[String] {
        &self.problems
    }

    fn read(&self, file: &Path, origin: Origin) -> Result<Skill, String> {
        let document = Document::read(file, origin)?;
        let folder = file.parent().unwrap_or(file);
        // The whole folder will be readable, and may be a link while its file leads back.
        origin.admit(folder)?;
        let no_description = || format!("{} is left out: it has no `description`", file.display());
        let folder_name = || folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let is_the_users = matches!(origin, Origin::User);
        Ok(Skill {
            name: document
                .text("name")
                .filter(|name| !name.contains(' '))
                .unwrap_or_else(folder_name),
            description: document.text("description").ok_or_else(no_description)?,
            shown_path: if is_the_users { file.to_owned() } else { self.seen_from_workspace(file) },
            is_the_users,
            document,
        })
    }

    fn seen_from_workspace(&self, file: &Path) -> PathBuf {
        let mut way_up = PathBuf::new();
        for folder in self.workspace.ancestors() {
            if let Ok(way_down) = file.strip_prefix(folder) {
                return way_up.join(way_down);
            }
            way_up.push("..");
        }
        file.to_owned()
    }

    fn add(&mut self, skill: Skill) {
        match self.found.iter().find(|known| known.name == skill.name) {
            Some(known) => self.problems.extend(shadowing(&known.document, &skill.document)),
            None => self.found.push(skill),
        }
    }

    fn section(&self, heading: &str, of_the_user: bool) -> Section {
        let listed = self
            .found
            .iter()
            .filter(|skill| skill.is_the_users == of_the_user && skill.is_offered());
        let mut lines: Vec<String> = listed.map(Skill::line).collect();
        if !lines.is_empty() {
            lines.insert(0, format!("{heading} {ADVICE}"));
        }
        Section::new(lines.join("\n")).with_order(SECTION_ORDER)
    }
}

impl Plugin for Skills {
    fn mount(self, ctx: &Context) {
        let projects = self.section("The project has these skills.", false);
        ctx.add_section("skills", projects.read_since(Release::SECOND));
        let users = self.section("The user has these skills.", true);
        ctx.add_section("users-skills", users.built_in_since(Release::SECOND));
        in_use::mount(ctx, !self.found.is_empty());
    }
}
