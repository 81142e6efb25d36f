//! The plugin: a mode and rules, as a guard.

use crate::judge::Judge;
use crate::mode::Mode;
use crate::on_disk::{self, DeniedPaths};
use crate::rule::Rule;
use crate::rule_set::RuleSet;
use async_trait::async_trait;
use minidsh_context::{Context, Plugin};
use minidsh_tools_api::{Call, Guard, Intent, ToolsContext, Verdict};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A [`Mode`] with [`Rule`]s on top. Mounting it adds it as a guard.
///
/// A call is judged in this order:
///
/// 1. If a deny rule covers it, it is denied, in every mode.
/// 2. If it writes a [protected](Self::protect) file, the mode decides as it does about a command.
/// 3. If an allow rule covers it, it is allowed, in every mode.
/// 4. Otherwise the mode decides.
///
/// # Links
///
/// A deny rule covers a file under the name that the call used, and under its resolved name. If the
/// rule names a link, it covers the link's target too. An allow rule counts only for the resolved name.
///
/// # Command lines
///
/// A command line is parsed, and judged part by part. For `shell(…)` rules to allow it, they must
/// cover every command in its lists, pipes and substitutions, and it must be allowed to write every
/// file that it redirects to. One denied part denies the line. A deny rule also sees through
/// quotes, a program's folder, its options, and wrappers such as `sudo` and `xargs`.
///
/// Some lines cannot be understood before they run, such as `$CMD x`, and no `shell(…)` rule allows
/// them. If a deny rule might cover a line, a person is asked even in [`Mode::All`]; in
/// [`Mode::ReadOnly`] it is denied.
#[derive(Debug, Clone, Default)]
pub struct Permissions {
    rules: Arc<RuleSet>,
}

impl Permissions {
    /// A mode with no rules.
    pub fn new(mode: Mode) -> Self {
        Permissions { rules: Arc::new(RuleSet { mode, ..RuleSet::default() }) }
    }

    /// Adds an allow rule.
    #[must_use]
    pub fn allow(mut self, rule: Rule) -> Self {
        Arc::make_mut(&mut self.rules).allow.push(rule);
        self
    }

    /// Adds a deny rule, and those that were [probably meant](Rule::probably_meant) by it. A file
    /// that may not be read may not be written either.
    #[must_use]
    pub fn deny(self, rule: Rule) -> Self {
        let meant = rule.probably_meant();
        meant.into_iter().fold(self.deny_as_written(rule), Self::deny_as_written)
    }

    /// Adds a deny rule and no other, as for a rule from a log, whose meaning must not change.
    #[must_use]
    pub fn deny_as_written(mut self, rule: Rule) -> Self {
        Arc::make_mut(&mut self.rules).deny.push(rule);
        self
    }

    /// Protects a file or folder through which the agent could loosen its own guards. No allow rule
    /// covers a write there, and a person is asked each time in every mode but [`Mode::All`].
    ///
    /// `path` is absolute, or a name such as `.git` that is protected in any folder.
    #[must_use]
    pub fn protect(mut self, path: impl Into<PathBuf>) -> Self {
        Arc::make_mut(&mut self.rules).protected.push(path.into());
        self
    }

    /// Finds what the deny rules cover on the local disk now, for a sandbox to enforce. Rules about
    /// a name in any folder are looked for in `workspace` and in `other_roots`.
    ///
    /// It blocks while it walks those folders, and returns at once if no rule is about paths.
    pub fn denied_paths(&self, workspace: &Path, other_roots: &[PathBuf]) -> DeniedPaths {
        on_disk::find(&self.rules.deny, workspace, other_roots)
    }
}

#[async_trait]
impl Guard for Permissions {
    async fn check(&self, call: &Call, intent: &Intent) -> Verdict {
        Judge::new(self.rules.clone(), call).await.check(call, intent).await
    }

    fn is_built_in(&self) -> bool {
        true
    }

    async fn asks_each_time(&self, call: &Call, intent: &Intent) -> bool {
        let Intent::Write(path) = intent else { return false };
        Judge::new(self.rules.clone(), call).await.is_protected(path).await
    }

    async fn for_search(&self, call: &Call) -> Option<Arc<dyn Guard>> {
        Some(Arc::new(Judge::new(self.rules.clone(), call).await))
    }
}

impl Plugin for Permissions {
    fn mount(self, ctx: &Context) {
        ctx.add_guard(self);
    }
}

#[cfg(test)]
mod tests;
