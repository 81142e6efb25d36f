//! From a mode and rules to a verdict.

use crate::invocation::invocations;
use crate::mode::Mode;
use crate::rule::{Access, Rule};
use crate::script::{Redirection, Script};
use crate::word::{self, Word};
use async_trait::async_trait;
use minidsh_context::{Context, Plugin};
use minidsh_fs_api::{FileSystem, FsContext};
use minidsh_tools_api::{Call, Guard, Intent, ToolsContext, Verdict};
use std::path::{Component, Path, PathBuf};

const UNCLEAR_COMMAND: &str = "a command that cannot be understood before it runs";

/// A [`Mode`] with [`Rule`]s on top. Mounting it adds it as a guard.
///
/// A call is judged in this order:
///
/// 1. If a deny rule covers it, it is denied, in every mode.
/// 2. If an allow rule covers it, it is allowed, in every mode.
/// 3. Otherwise the mode decides.
///
/// # Command lines
///
/// A command line is parsed, and judged part by part. For `shell(…)` rules to allow it, they must
/// cover every command in its lists, pipes and substitutions, and it must be allowed to write every
/// file that it redirects to. One denied part denies the line. A deny rule also sees through
/// quotes, a program's folder, and wrappers such as `sudo` and `xargs`.
///
/// Some lines cannot be understood before they run, such as `$CMD x`, and no `shell(…)` rule allows
/// them. If a deny rule might cover a line, a person is asked even in [`Mode::All`]; in
/// [`Mode::ReadOnly`] it is denied.
#[derive(Debug, Clone, Default)]
pub struct Permissions {
    mode: Mode,
    allow: Vec<Rule>,
    deny: Vec<Rule>,
}

/// What the rules make of the parts of a command line, as long as they deny none.
#[derive(Default)]
struct Findings {
    /// The first part that no rule allows, in the words of a verdict.
    not_allowed: Option<String>,
    /// Whether a part might turn out, when it runs, to be something that is denied.
    might_be_denied: bool,
}

impl Permissions {
    /// A mode with no rules.
    pub fn new(mode: Mode) -> Self {
        Permissions { mode, ..Self::default() }
    }

    /// Adds an allow rule.
    #[must_use]
    pub fn allow(mut self, rule: Rule) -> Self {
        self.allow.push(rule);
        self
    }

    /// Adds a deny rule. A file that may not be read may not be written either.
    #[must_use]
    pub fn deny(mut self, rule: Rule) -> Self {
        self.deny.push(rule);
        self
    }

    fn judge_read(&self, path: &Path, workspace: &Path) -> Verdict {
        match self.rule_denying(Access::Read, workspace, path) {
            Some(rule) => denied_by(rule),
            None => Verdict::Allow,
        }
    }

    fn judge_write(&self, path: &Path, workspace: &Path, tool_is_allowed: bool) -> Verdict {
        if let Some(rule) = self.rule_denying(Access::Write, workspace, path) {
            return denied_by(rule);
        }
        if tool_is_allowed || self.allows_write(workspace, path) {
            return Verdict::Allow;
        }
        let shown = path.strip_prefix(workspace).unwrap_or(path);
        self.leave_to_mode(&format!("writing {}", shown.display()))
    }

    async fn judge_command_line(
        &self,
        line: &str,
        fs: Option<&dyn FileSystem>,
        tool_is_allowed: bool,
    ) -> Verdict {
        // The line is parsed only if something in it could change the verdict.
        let parts_can_be_denied = self.deny.iter().any(|rule| !rule.is_about_tools());
        if !parts_can_be_denied {
            if tool_is_allowed {
                return Verdict::Allow;
            }
            if self.allow.is_empty() {
                return self.leave_to_mode("this command");
            }
        }

        let script = Script::parse(line);
        let findings = match self.inspect(&script, fs).await {
            Ok(findings) => findings,
            Err(rule) => return denied_by(rule),
        };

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
        if self.mode == Mode::ReadOnly {
            return self.leave_to_mode(UNCLEAR_COMMAND);
        }
        Verdict::Ask("it is not clear that no deny rule covers this command".into())
    }

    /// Holds each part of a command line against the rules. The error is the rule that denies one.
    async fn inspect(
        &self,
        script: &Script,
        fs: Option<&dyn FileSystem>,
    ) -> Result<Findings, &Rule> {
        let mut findings = Findings::default();
        for command in &script.commands {
            self.inspect_command(command, &mut findings)?;
        }
        for redirection in &script.redirections {
            self.inspect_redirection(redirection, fs, &mut findings).await?;
        }
        Ok(findings)
    }

    fn inspect_command(&self, command: &[Word], findings: &mut Findings) -> Result<(), &Rule> {
        for invocation in invocations(command) {
            if let Some(rule) = self.deny.iter().find(|rule| rule.covers_command(&invocation.text))
            {
                return Err(rule);
            }
            if let Some(prefix) = &invocation.known_prefix
                && self.deny.iter().any(|rule| rule.may_cover_command(prefix))
            {
                findings.might_be_denied = true;
            }
        }

        let text = word::join(command);
        if !self.allow.iter().any(|rule| rule.covers_command(&text)) {
            findings.not_allowed.get_or_insert(format!("`{text}`"));
        }
        Ok(())
    }

    async fn inspect_redirection(
        &self,
        redirection: &Redirection,
        fs: Option<&dyn FileSystem>,
        findings: &mut Findings,
    ) -> Result<(), &Rule> {
        let Redirection { access, file } = redirection;
        let workspace = workspace_of(fs);
        let resolved = resolve(fs, file).await;
        let is_resolved = resolved.is_some();

        // A path that is not resolved is judged as written, and a `..` in it could lead anywhere.
        let path = resolved.unwrap_or_else(|| workspace.join(file));
        if path.components().any(|part| part == Component::ParentDir) {
            findings.might_be_denied = true;
        }
        if let Some(rule) = self.rule_denying(*access, workspace, &path) {
            return Err(rule);
        }

        let is_allowed =
            is_resolved && (*access == Access::Read || self.allows_write(workspace, &path));
        if !is_allowed {
            findings.not_allowed.get_or_insert(format!("the redirection of {file}"));
        }
        Ok(())
    }

    fn rule_denying(&self, access: Access, workspace: &Path, path: &Path) -> Option<&Rule> {
        self.deny.iter().find(|rule| rule.denies_path(access, workspace, path))
    }

    fn allows_write(&self, workspace: &Path, path: &Path) -> bool {
        self.mode >= Mode::Edit || self.allow.iter().any(|rule| rule.allows_write(workspace, path))
    }

    /// The verdict on something that no rule allows.
    fn leave_to_mode(&self, what: &str) -> Verdict {
        match self.mode {
            Mode::ReadOnly => {
                Verdict::Deny(format!("the session is read-only, and no rule allows {what}"))
            }
            Mode::Ask | Mode::Edit => Verdict::Ask(format!("no rule allows {what}")),
            Mode::All => Verdict::Allow,
        }
    }
}

#[async_trait]
impl Guard for Permissions {
    fn is_built_in(&self) -> bool {
        true
    }

    async fn check(&self, call: &Call, intent: &Intent) -> Verdict {
        let tool = call.name();
        if let Some(rule) = self.deny.iter().find(|rule| rule.covers_tool(tool)) {
            return denied_by(rule);
        }
        let tool_is_allowed =
            self.mode == Mode::All || self.allow.iter().any(|rule| rule.covers_tool(tool));

        let fs = call.context().fs().ok();
        let fs = fs.as_deref();
        match intent {
            Intent::Read(path) => self.judge_read(path, workspace_of(fs)),
            Intent::Write(path) => self.judge_write(path, workspace_of(fs), tool_is_allowed),
            Intent::Command(line) => self.judge_command_line(line, fs, tool_is_allowed).await,
            // Whatever it does comes back here as calls of their own.
            Intent::Delegate => Verdict::Allow,
            _ if tool_is_allowed => Verdict::Allow,
            _ => self.leave_to_mode(&format!("the tool {tool}")),
        }
    }
}

impl Plugin for Permissions {
    fn mount(self, ctx: &Context) {
        ctx.add_guard(self);
    }
}

fn denied_by(rule: &Rule) -> Verdict {
    Verdict::Deny(format!("the rule {rule} forbids this"))
}

fn workspace_of(fs: Option<&dyn FileSystem>) -> &Path {
    match fs {
        Some(fs) => fs.workspace(),
        None => Path::new(""),
    }
}

/// The file's real path, unless there is no file system or the file is out of its reach.
async fn resolve(fs: Option<&dyn FileSystem>, file: &str) -> Option<PathBuf> {
    let fs = fs?;
    fs.resolve(Path::new(file)).await.ok()
}

#[cfg(test)]
mod tests;
