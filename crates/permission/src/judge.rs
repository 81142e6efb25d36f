//! From a mode and rules to a verdict.

use crate::command_glob::Coverage;
use crate::containment;
use crate::invocation::invocations;
use crate::links::{Links, without_dots};
use crate::mode::Mode;
use crate::rule::{Access, Rule};
use crate::rule_set::RuleSet;
use crate::script::{Redirection, Script};
use crate::word::{self, Word};
use async_trait::async_trait;
use minidsh_fs_api::{FileSystem, FsContext};
use minidsh_tools_api::message::Release;
use minidsh_tools_api::session_api::replays_release_before;
use minidsh_tools_api::{Call, Guard, Intent, ToolsContext, Verdict};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

const UNCLEAR_COMMAND: &str = "a command that cannot be understood before it runs";

/// The rules, with the links that bear on one call.
pub(crate) struct Judge {
    rules: Arc<RuleSet>,
    fs: Option<Arc<dyn FileSystem>>,
    links: Links,
}

/// What the rules make of the parts of a command line, as long as they deny none.
#[derive(Default)]
struct Findings {
    /// The first part that no rule allows, in the words of a verdict.
    not_allowed: Option<String>,
    /// A protected file that the line redirects to.
    protected: Option<PathBuf>,
    /// Whether a part might turn out, when it runs, to be something that is denied.
    might_be_denied: bool,
}

#[async_trait]
impl Guard for Judge {
    async fn check(&self, call: &Call, intent: &Intent) -> Verdict {
        let RuleSet { mode, allow, deny, .. } = &*self.rules;
        let tool = call.name();
        if let Some(rule) = deny.iter().find(|rule| rule.covers_tool(tool)) {
            return denied_by(rule);
        }
        let tool_is_allowed = *mode == Mode::All || allow.iter().any(|rule| rule.covers_tool(tool));

        match intent {
            Intent::Read(path) => self.judge_read(path).await,
            Intent::Write(path) => self.judge_write(path, tool_is_allowed).await,
            Intent::Command(line) => self.judge_command(call, line, tool_is_allowed).await,
            // Whatever it does comes back here as calls of their own.
            Intent::Delegate => Verdict::Allow,
            _ if tool_is_allowed => Verdict::Allow,
            _ => self.leave_to_mode(&format!("the tool {tool}")),
        }
    }
}

impl Judge {
    pub(crate) async fn new(rules: Arc<RuleSet>, call: &Call) -> Judge {
        let fs = call.context().fs().ok();
        let denies_paths = rules.deny.iter().any(|rule| rule.path_glob().is_some());
        let mut links = Links::new(fs.clone(), denies_paths);

        let protected: &[PathBuf] = if rules.mode == Mode::All { &[] } else { &rules.protected };
        if denies_paths || !protected.is_empty() {
            // An intent has only the resolved path, and the description has it as written.
            if let Some(written) = call.context().describe_call(call.name(), call.args()).file() {
                links.add(Path::new(written)).await;
            }
        }
        for path in protected {
            links.add(path).await;
        }
        for glob in rules.deny.iter().filter_map(Rule::path_glob) {
            links.add(&glob.reach(workspace_of(&fs)).start).await;
        }
        Judge { rules, fs, links }
    }

    pub(crate) async fn is_protected(&self, path: &Path) -> bool {
        if self.rules.mode == Mode::All || self.rules.protected.is_empty() {
            return false;
        }
        let names = self.links.names_of(path).await;
        names
            .iter()
            .any(|name| self.rules.protected.iter().any(|protected| lies_in(name, protected)))
    }

    async fn judge_read(&self, path: &Path) -> Verdict {
        match self.rule_denying(Access::Read, path).await {
            Some(rule) => denied_by(rule),
            None => Verdict::Allow,
        }
    }

    async fn judge_write(&self, path: &Path, tool_is_allowed: bool) -> Verdict {
        if let Some(rule) = self.rule_denying(Access::Write, path).await {
            return denied_by(rule);
        }
        if self.rules.mode == Mode::Plan {
            return Verdict::Deny("nothing may be changed until the user approves a plan".into());
        }
        if self.is_protected(path).await {
            return self.judge_protected(path);
        }
        if tool_is_allowed || self.allows_write(path) {
            return Verdict::Allow;
        }
        self.leave_to_mode(&format!("writing {}", self.shorten(path).display()))
    }

    fn judge_protected(&self, path: &Path) -> Verdict {
        let path = self.shorten(path).display();
        if self.rules.mode == Mode::ReadOnly {
            return self.leave_to_mode(&format!("writing {path}"));
        }
        Verdict::Ask(format!("writing {path} could loosen the agent's own guards"))
    }

    /// In a mode that counts on a sandbox, the sandbox stands in for an allow rule.
    async fn judge_command(&self, call: &Call, line: &str, tool_is_allowed: bool) -> Verdict {
        let mode = self.rules.mode;
        let why_not_contained = match containment::check(mode, call).await {
            None => return self.judge_command_line(call, line, tool_is_allowed).await,
            Some(Ok(())) => return self.judge_command_line(call, line, true).await,
            Some(Err(why)) => why,
        };
        match self.judge_command_line(call, line, tool_is_allowed).await {
            Verdict::Deny(reason) => Verdict::Deny(reason),
            // A rule was not written to let a command change files during planning.
            Verdict::Allow if mode == Mode::Auto => Verdict::Allow,
            _ => Verdict::Ask(why_not_contained),
        }
    }

    async fn judge_command_line(&self, call: &Call, line: &str, tool_is_allowed: bool) -> Verdict {
        let RuleSet { mode, allow, deny, .. } = &*self.rules;
        // The line is parsed only if something in it could change the verdict.
        let parts_can_be_denied = deny.iter().any(|rule| !rule.is_about_tools());
        if !parts_can_be_denied {
            let counts_on_sandbox = matches!(mode, Mode::Plan | Mode::Auto);
            if *mode == Mode::All || (counts_on_sandbox && tool_is_allowed) {
                return Verdict::Allow;
            }
            if allow.is_empty() {
                return self.leave_to_mode("this command");
            }
        }

        let mut script = Script::parse(line);
        if replays_release_before(call.context(), Release::SECOND) {
            script.quoting_cats.clear();
        }
        let description = call.context().describe_call(call.name(), call.args());
        let folder = description.folder();
        if folder.is_some() && script.has_relative_redirection() {
            script.is_unclear = true;
        }
        let mut findings = match self.inspect(&script).await {
            Ok(findings) => findings,
            Err(rule) => return denied_by(rule),
        };
        // A rule allows a command in this project, and not in any folder.
        if let Some(folder) = folder
            && (folder.starts_with('~') || self.resolve(folder).await.is_none())
        {
            findings.not_allowed.get_or_insert(format!("a command in {folder}"));
        }

        if let Some(path) = &findings.protected {
            return self.judge_protected(path);
        }
        if !tool_is_allowed {
            if let Some(part) = &findings.not_allowed {
                return self.leave_to_mode(part);
            }
            if script.is_unclear {
                return self.leave_to_mode(UNCLEAR_COMMAND);
            }
        }

        // The line is allowed, but a deny rule beats that, so no doubt about one may remain.
        let is_in_doubt = parts_can_be_denied && (script.is_unclear || findings.might_be_denied);
        if !is_in_doubt {
            return Verdict::Allow;
        }
        if *mode == Mode::ReadOnly {
            return self.leave_to_mode(UNCLEAR_COMMAND);
        }
        Verdict::Ask("it is not clear that no deny rule covers this command".into())
    }

    /// Holds each part of a command line against the rules. The error is the rule that denies one.
    async fn inspect(&self, script: &Script) -> Result<Findings, &Rule> {
        let mut findings = Findings::default();
        for (index, command) in script.commands.iter().enumerate() {
            self.check_not_denied(command, &mut findings)?;
            if !script.quoting_cats.contains(&index) {
                self.check_allowed(command, &mut findings);
            }
        }
        for redirection in &script.redirections {
            self.inspect_redirection(redirection, &mut findings).await?;
        }
        Ok(findings)
    }

    fn check_not_denied(&self, command: &[Word], findings: &mut Findings) -> Result<(), &Rule> {
        for invocation in invocations(command) {
            for rule in &self.rules.deny {
                let Some(glob) = rule.command_glob() else { continue };
                match glob.denies(&invocation) {
                    Coverage::Yes => return Err(rule),
                    Coverage::Maybe => findings.might_be_denied = true,
                    Coverage::No => {}
                }
            }
        }
        Ok(())
    }

    fn check_allowed(&self, command: &[Word], findings: &mut Findings) {
        let text = word::join(command);
        let mut allowed = self.rules.allow.iter().filter_map(Rule::command_glob);
        if !allowed.any(|glob| glob.matches(&text)) {
            findings.not_allowed.get_or_insert(format!("`{text}`"));
        }
    }

    async fn inspect_redirection(
        &self,
        redirection: &Redirection,
        findings: &mut Findings,
    ) -> Result<(), &Rule> {
        let Redirection { access, file } = redirection;
        let written = self.workspace().join(file);
        let resolved = self.resolve(file).await;
        // A path that is not resolved is judged only as written, and a `..` in it could lead anywhere.
        if resolved.is_none() && written.components().any(|part| part == Component::ParentDir) {
            findings.might_be_denied = true;
        }

        let written = without_dots(&written);
        for path in resolved.iter().chain([&written]) {
            if let Some(rule) = self.rule_denying(*access, path).await {
                return Err(rule);
            }
            if *access == Access::Write && self.is_protected(path).await {
                findings.protected = Some(path.clone());
            }
        }

        let is_allowed =
            resolved.is_some_and(|path| *access == Access::Read || self.allows_write(&path));
        if !is_allowed {
            findings.not_allowed.get_or_insert(format!("the redirection of {file}"));
        }
        Ok(())
    }

    async fn rule_denying(&self, access: Access, path: &Path) -> Option<&Rule> {
        if self.rules.deny.is_empty() {
            return None;
        }
        let names = self.links.names_of(path).await;
        let covers_a_name = |rule: &&Rule| {
            names.iter().any(|name| rule.denies_path(access, self.workspace(), name))
        };
        self.rules.deny.iter().find(covers_a_name)
    }

    fn allows_write(&self, path: &Path) -> bool {
        let RuleSet { mode, allow, .. } = &*self.rules;
        *mode >= Mode::Edit || allow.iter().any(|rule| rule.allows_write(self.workspace(), path))
    }

    /// The verdict on something that no rule allows.
    fn leave_to_mode(&self, what: &str) -> Verdict {
        match self.rules.mode {
            Mode::ReadOnly => {
                Verdict::Deny(format!("the session is read-only, and no rule allows {what}"))
            }
            Mode::Plan | Mode::Ask | Mode::Edit | Mode::Auto => {
                Verdict::Ask(format!("no rule allows {what}"))
            }
            Mode::All => Verdict::Allow,
        }
    }

    fn workspace(&self) -> &Path {
        workspace_of(&self.fs)
    }

    fn shorten<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(self.workspace()).unwrap_or(path)
    }

    /// The file's real path, unless there is no file system or the file is out of its reach.
    async fn resolve(&self, file: &str) -> Option<PathBuf> {
        self.fs.as_ref()?.resolve(Path::new(file)).await.ok()
    }
}

/// Whether `path` is at or below `protected`, which is absolute or a name in any folder.
fn lies_in(path: &Path, protected: &Path) -> bool {
    if protected.is_absolute() {
        return path.starts_with(protected);
    }
    path.ancestors().any(|ancestor| ancestor.ends_with(protected))
}

fn denied_by(rule: &Rule) -> Verdict {
    Verdict::Deny(format!("the rule {rule} forbids this"))
}

fn workspace_of(fs: &Option<Arc<dyn FileSystem>>) -> &Path {
    match fs {
        Some(fs) => fs.workspace(),
        None => Path::new(""),
    }
}
