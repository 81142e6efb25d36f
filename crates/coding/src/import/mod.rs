//! Converting the permission rules, hooks and MCP servers of Claude Code's and Codex's settings.

mod spelling;

use crate::coding::Coding;
use crate::error::CodingError;
use crate::home::replace_file;
use crate::saved_rules::{self, SavedRules, add_new};
use crate::settings::Settings;
use crate::trusted_file::{HOOKS_FILE, MCP_FILE};
use crate::warning::Warning;
use minidsh_hooks::Hooks;
use minidsh_instructions::{project_folders, text};
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const CLAUDE_SETTINGS: [&str; 2] = [".claude/settings.json", ".claude/settings.local.json"];
const CODEX_SETTINGS: &str = ".codex/config.toml";
const CODEX_HOOKS: &str = ".codex/hooks.json";
/// Claude Code keeps its history in one of its files of settings.
const MAX_SETTINGS_BYTES: u64 = 64 << 20;

/// What an import would do. Show it to the user, and [`apply`](Self::apply) it if they agree.
#[derive(Debug, Default)]
pub struct Import {
    additions: Vec<String>,
    left_out: Vec<String>,
    /// The `ask` rules of all the files, in our spelling.
    asked: Vec<String>,
    /// The new text of each file that changes.
    files: BTreeMap<PathBuf, String>,
}

/// Where the settings of the user, or of the project, come from and go.
struct Level {
    source_folder: PathBuf,
    rules_file: PathBuf,
    hooks_file: PathBuf,
    mcp_file: PathBuf,
    /// The way from the workspace up to the project's root. None for the user's level.
    levels_up: Option<usize>,
}

impl Coding {
    /// Looks at the user's and the project's settings for Claude Code and Codex. It changes nothing.
    ///
    /// # Errors
    ///
    /// If the workspace does not exist, or one of minidsh's own files cannot be read.
    pub fn plan_import(&self) -> Result<Import, CodingError> {
        let workspace = self.workspace()?;
        let mut import = Import::default();
        let levels = self.levels(&workspace);
        // All of these first, since one file's `ask` narrows another's `allow`.
        for level in &levels {
            import.note_ask_rules(level);
        }
        for level in &levels {
            import.take_level(level, &workspace)?;
        }
        Ok(import)
    }

    /// A denial that the user believes to hold must not be ignored without a word.
    pub(crate) fn warn_of_foreign_denials(&self, settings: &Settings, workspace: &Path) {
        let in_force: Vec<String> = settings.deny.iter().map(ToString::to_string).collect();
        for level in self.levels(workspace) {
            for file in CLAUDE_SETTINGS.map(|name| level.source_folder.join(name)) {
                let foreign = read_settings(&file).unwrap_or_default();
                let is_missing = |written: &&str| {
                    let converted = spelling::convert(written, level.levels_up).unwrap_or_default();
                    converted.iter().any(|rule| !in_force.contains(rule))
                };
                let missing: Vec<&str> =
                    texts(&foreign["permissions"]["deny"]).filter(is_missing).collect();
                if !missing.is_empty() {
                    self.warn(Warning::SetUp(format!(
                        "{} denies {}, and minidsh does not; `minidsh import` converts that",
                        file.display(),
                        missing.join(", ")
                    )));
                }
            }
        }
    }

    fn levels(&self, workspace: &Path) -> Vec<Level> {
        let home = self.home();
        let mut levels = Vec::new();
        if let Some(folder) = home.user_folder() {
            levels.push(Level {
                source_folder: folder.to_owned(),
                rules_file: home.rules_file(),
                hooks_file: home.hooks_file(),
                mcp_file: home.mcp_file(),
                levels_up: None,
            });
        }
        let folders = project_folders(workspace);
        let root = folders.last().copied().unwrap_or(workspace);
        if Some(root) != home.user_folder() {
            levels.push(Level {
                source_folder: root.to_owned(),
                rules_file: saved_rules::file_of(home, workspace),
                hooks_file: root.join(HOOKS_FILE),
                mcp_file: root.join(MCP_FILE),
                levels_up: Some(folders.len() - 1),
            });
        }
        levels
    }
}

impl Import {
    /// A line for each rule, hook and server that is new, with the file that it would go to.
    pub fn additions(&self) -> &[String] {
        &self.additions
    }

    /// A line for each thing that cannot be converted, with its file.
    pub fn left_out(&self) -> &[String] {
        &self.left_out
    }

    /// Writes the additions. The other harnesses' files stay as they are. A project's hooks and
    /// servers then still wait for [trust](Coding::trust_project).
    ///
    /// # Errors
    ///
    /// If a file cannot be written. Another import adds what is still missing.
    pub fn apply(self) -> Result<(), CodingError> {
        for (file, text) in &self.files {
            replace_file(file, text.as_bytes())?;
        }
        Ok(())
    }

    fn note_ask_rules(&mut self, level: &Level) {
        for name in CLAUDE_SETTINGS {
            // A file that cannot be read is reported by `take_level`.
            let foreign = read_settings(&level.source_folder.join(name)).unwrap_or_default();
            for written in texts(&foreign["permissions"]["ask"]) {
                let converted = spelling::convert(written, level.levels_up);
                self.asked.extend(converted.unwrap_or_default());
            }
        }
    }

    fn take_level(&mut self, level: &Level, workspace: &Path) -> Result<(), CodingError> {
        for name in CLAUDE_SETTINGS.into_iter().chain([CODEX_SETTINGS, CODEX_HOOKS]) {
            let source = level.source_folder.join(name);
            let settings = self.read(&source);
            self.take(&source, &settings, level)?;
        }

        // Only the servers, since the rest of this file is Claude Code's own state.
        let source = level.source_folder.join(".claude.json");
        let state = self.read(&source);
        self.take_servers(&source, &state["mcpServers"], &level.mcp_file)?;
        let project = &state["projects"][workspace.to_string_lossy().as_ref()];
        for (name, _) in entries(&project["mcpServers"]) {
            self.leave_out(&source, format!("the server {name}, which is for this project alone"));
        }

        let codex_rules = level.source_folder.join(".codex/rules");
        if codex_rules.exists() {
            self.leave_out(&codex_rules, "its rules, which are Starlark programs");
        }
        Ok(())
    }

    fn read(&mut self, source: &Path) -> Value {
        read_settings(source).unwrap_or_else(|why| {
            self.leave_out(source, format!("all of it: {why}"));
            Value::Null
        })
    }

    fn take(&mut self, source: &Path, settings: &Value, level: &Level) -> Result<(), CodingError> {
        let mut others = Vec::new();
        for (key, value) in entries(settings) {
            match key.as_str() {
                "permissions" => self.take_rules(source, value, level)?,
                "hooks" => self.take_hooks(source, value, &level.hooks_file)?,
                "mcpServers" | "mcp_servers" => {
                    self.take_servers(source, value, &level.mcp_file)?
                }
                "$schema" | "description" => {}
                other => others.push(other),
            }
        }
        if !others.is_empty() {
            self.leave_out(source, format!("the settings {}", others.join(", ")));
        }
        Ok(())
    }

    fn take_rules(
        &mut self,
        source: &Path,
        permissions: &Value,
        level: &Level,
    ) -> Result<(), CodingError> {
        let target = &level.rules_file;
        let mut saved = match self.files.get(target) {
            Some(text) => toml::from_str(text).map_err(CodingError::settings)?,
            None => SavedRules::read(target)?,
        };
        let count_before = self.additions.len();
        for (key, listed) in entries(permissions) {
            let list = match key.as_str() {
                "allow" => &mut saved.allow,
                "deny" => &mut saved.deny,
                _ => {
                    self.leave_out(source, format!("permissions.{key}: {listed}"));
                    continue;
                }
            };
            for written in texts(listed) {
                let Some(converted) = spelling::convert(written, level.levels_up) else {
                    self.leave_out(source, format!("{key} {written}"));
                    continue;
                };
                let is_narrowed = |rule: &String| {
                    self.asked.iter().any(|asked| spelling::may_overlap(rule, asked))
                };
                if key == "allow" && converted.iter().any(is_narrowed) {
                    self.leave_out(
                        source,
                        format!("allow {written}, since an `ask` rule narrows it"),
                    );
                    continue;
                }
                for rule in converted {
                    if add_new(list, rule.clone()) {
                        let reach =
                            if level.levels_up.is_some() { "this project" } else { "all projects" };
                        self.additions.push(format!("{key} {rule}, for {reach}"));
                    }
                }
            }
        }
        if self.additions.len() > count_before {
            self.files.insert(target.clone(), saved.to_text()?);
        }
        Ok(())
    }

    fn take_hooks(
        &mut self,
        source: &Path,
        hooks: &Value,
        target: &Path,
    ) -> Result<(), CodingError> {
        for (event, groups) in entries(hooks) {
            for group in groups.as_array().into_iter().flatten() {
                let alone = json!({"hooks": {event: [group]}}).to_string();
                let parsed = match Hooks::new(".").with_file(&alone) {
                    Ok(parsed) => parsed,
                    Err(error) => {
                        self.leave_out(source, format!("a {event} hook: {error}"));
                        continue;
                    }
                };
                for problem in parsed.problems() {
                    self.leave_out(source, problem);
                }
                if parsed.describe().is_empty() {
                    continue;
                }
                let what = format!("the hook {}", parsed.describe().join("; "));
                self.change_json(source, target, &what, |file| {
                    let mut known = file["hooks"][event].as_array().cloned().unwrap_or_default();
                    if !known.contains(group) {
                        known.push(group.clone());
                        file["hooks"][event] = known.into();
                    }
                })?;
            }
        }
        Ok(())
    }

    fn take_servers(
        &mut self,
        source: &Path,
        servers: &Value,
        target: &Path,
    ) -> Result<(), CodingError> {
        for (name, entry) in entries(servers) {
            let (server, unknown) = spelling::convert_server(entry);
            for field in unknown {
                self.leave_out(source, format!("`{field}` of the server {name}"));
            }
            let address = server["command"].as_str().unwrap_or("remote");
            let mut is_taken = false;
            self.change_json(source, target, &format!("the server {name} ({address})"), |file| {
                match file["mcpServers"].get(name) {
                    Some(known) => is_taken = *known != server,
                    None => file["mcpServers"][name] = server.clone(),
                }
            })?;
            if is_taken {
                self.leave_out(
                    source,
                    format!("the server {name}, since {} has one of that name", target.display()),
                );
            }
        }
        Ok(())
    }

    fn change_json(
        &mut self,
        source: &Path,
        target: &Path,
        what: &str,
        change: impl FnOnce(&mut Value),
    ) -> Result<(), CodingError> {
        let text = match self.files.get(target) {
            Some(text) => Some(text.clone()),
            None => text::read_file(target)?.filter(|text| !text.trim().is_empty()),
        };
        let parsed = serde_json::from_str::<Map<String, Value>>(text.as_deref().unwrap_or("{}"));
        let is_plain = |file: &Map<String, Value>| {
            !file.contains_key("servers")
                && ["hooks", "mcpServers"]
                    .iter()
                    .all(|key| file.get(*key).is_none_or(Value::is_object))
        };
        // Writing it anew would lose its comments.
        let Some(before) = parsed.ok().filter(is_plain).map(Value::Object) else {
            self.leave_out(source, format!("{what}; add it to {} by hand", target.display()));
            return Ok(());
        };
        let mut after = before.clone();
        change(&mut after);
        if after != before {
            self.additions.push(format!("{what}, in {}", target.display()));
            self.files.insert(target.to_owned(), format!("{after:#}\n"));
        }
        Ok(())
    }

    fn leave_out(&mut self, source: &Path, what: impl std::fmt::Display) {
        self.left_out.push(format!("{}: {what}", source.display()));
    }
}

/// Null for a file that is missing.
fn read_settings(file: &Path) -> Result<Value, String> {
    let Ok(opened) = std::fs::File::open(file) else {
        return if file.exists() { Err("it cannot be opened".into()) } else { Ok(Value::Null) };
    };
    let text = text::read(opened, "it", MAX_SETTINGS_BYTES).map_err(|error| error.to_string())?;
    if file.extension().is_some_and(|extension| extension == "toml") {
        return toml::from_str(&text).map_err(|error| error.message().to_owned());
    }
    jsonc_parser::parse_to_serde_value(&text, &Default::default())
        .map_err(|error| error.to_string())
}

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn texts(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}
