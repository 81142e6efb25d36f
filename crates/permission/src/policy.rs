//! From a mode and rules to a verdict.

use crate::script::{Script, Word};
use crate::{Mode, Rule};
use async_trait::async_trait;
use minidsh_context::{Context, Plugin};
use minidsh_fs_api::{FileSystem, FsContext};
use minidsh_tools_api::{Call, Guard, Intent, ToolsContext, Verdict};
use std::path::{Component, Path};

/// Programs that run the rest of their words as a command.
const WRAPPERS: &[&str] = &[
    "builtin", "busybox", "command", "doas", "env", "exec", "find", "nice", "nohup", "setsid",
    "stdbuf", "sudo", "time", "timeout", "watch", "xargs",
];
/// Programs that run text as commands.
const INTERPRETERS: &[&str] =
    &[".", "alias", "bash", "dash", "eval", "sh", "source", "trap", "zsh"];

/// A [`Mode`] with rules on top: an allow rule lifts a call above its mode, and a deny rule beats
/// everything. Mounting it adds it as a guard.
#[derive(Debug, Clone, Default)]
pub struct Permissions {
    mode: Mode,
    allow: Vec<Rule>,
    deny: Vec<Rule>,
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

    fn denied_path(&self, to_write: bool, workspace: &Path, path: &Path) -> Option<&Rule> {
        let covers = |rule: &Rule, kind| rule.covers_path(kind, workspace, path, false);
        self.deny.iter().find(|rule| covers(rule, false) || to_write && covers(rule, true))
    }

    fn allows_write(&self, workspace: &Path, path: &Path) -> bool {
        self.mode >= Mode::Edit
            || self.allow.iter().any(|rule| rule.covers_path(true, workspace, path, true))
    }

    /// The verdict on something that no rule allows.
    fn by_mode(&self, what: String) -> Verdict {
        match self.mode {
            Mode::ReadOnly => {
                Verdict::Deny(format!("the session is read-only, and no rule allows {what}"))
            }
            Mode::All => Verdict::Allow,
            _ => Verdict::Ask(format!("no rule allows {what}")),
        }
    }

    async fn command(&self, line: &str, allowed: bool, fs: Option<&dyn FileSystem>) -> Verdict {
        let screened = !self.deny.iter().all(Rule::is_about_tools);
        if !screened && (allowed || self.allow.is_empty()) {
            return if allowed { Verdict::Allow } else { self.by_mode("this command".into()) };
        }
        let script = Script::parse(line);
        let workspace = fs.map_or(Path::new(""), |fs| fs.workspace());
        let (mut unclear, mut unallowed) = (script.unclear, None);
        for words in &script.commands {
            for run in runs(words) {
                if let Some(rule) = self.deny.iter().find(|rule| rule.covers_command(&run.whole)) {
                    return denied(rule);
                }
                unclear |= run.known.is_some_and(|known| {
                    self.deny.iter().any(|rule| rule.may_cover_command(&known))
                });
            }
            let whole = joined(words.iter().map(|word| word.text.as_str()));
            if !self.allow.iter().any(|rule| rule.covers_command(&whole)) {
                unallowed.get_or_insert(format!("`{whole}`"));
            }
        }
        for (to_write, file) in &script.files {
            let resolved = match fs {
                Some(fs) => fs.resolve(Path::new(file)).await.ok(),
                None => None,
            };
            // Outside the roots a path cannot be resolved, so only a plain one can be judged.
            let path = resolved.clone().unwrap_or_else(|| workspace.join(file));
            unclear |= path.components().any(|part| part == Component::ParentDir);
            if let Some(rule) = self.denied_path(*to_write, workspace, &path) {
                return denied(rule);
            }
            if resolved.is_none() || *to_write && !self.allows_write(workspace, &path) {
                unallowed.get_or_insert(format!("the redirection of {file}"));
            }
        }
        let unclear_form = "a command that cannot be understood before it runs";
        match unallowed.or(script.unclear.then(|| unclear_form.into())).filter(|_| !allowed) {
            Some(what) => self.by_mode(what),
            None if screened && unclear && self.mode == Mode::ReadOnly => {
                self.by_mode(unclear_form.into())
            }
            None if screened && unclear => {
                Verdict::Ask("it is not clear that no deny rule covers this command".into())
            }
            None => Verdict::Allow,
        }
    }
}

#[async_trait]
impl Guard for Permissions {
    async fn check(&self, call: &Call, intent: &Intent) -> Verdict {
        if let Some(rule) = self.deny.iter().find(|rule| rule.covers_tool(call.name())) {
            return denied(rule);
        }
        let allowed =
            self.mode == Mode::All || self.allow.iter().any(|rule| rule.covers_tool(call.name()));
        let fs = call.context().fs().ok();
        let workspace = fs.as_ref().map_or(Path::new(""), |fs| fs.workspace());
        match intent {
            Intent::Command(line) => self.command(line, allowed, fs.as_deref()).await,
            Intent::Read(path) => {
                self.denied_path(false, workspace, path).map_or(Verdict::Allow, denied)
            }
            Intent::Write(path) => match self.denied_path(true, workspace, path) {
                Some(rule) => denied(rule),
                None if allowed || self.allows_write(workspace, path) => Verdict::Allow,
                None => self.by_mode(format!(
                    "writing {}",
                    path.strip_prefix(workspace).unwrap_or(path).display()
                )),
            },
            _ if allowed || *intent == Intent::Delegate => Verdict::Allow,
            _ => self.by_mode(format!("the tool {}", call.name())),
        }
    }
}

impl Plugin for Permissions {
    fn mount(self, ctx: &Context) {
        ctx.add_guard(self);
    }
}

fn denied(rule: &Rule) -> Verdict {
    Verdict::Deny(format!("the rule {rule} forbids this"))
}

/// One program that a command may run, as deny rules see it.
struct Run {
    whole: String,
    /// The part before the first word that is known only when it runs, if there is such a word.
    known: Option<String>,
}

/// The command without its variables or its program's folder, and what it may run in turn.
fn runs(words: &[Word]) -> Vec<Run> {
    let words = &words[words.iter().take_while(|word| word.assigns).count()..];
    let program = |word: &Word| word.text.rsplit('/').next().unwrap_or_default().to_owned();
    let wraps = words.first().is_some_and(|first| WRAPPERS.contains(&program(first).as_str()));
    let starts = words.iter().enumerate().take(if wraps { 32 } else { 1 });
    let with_either_name = |(at, first): (usize, &Word)| {
        let (rest, interprets) =
            (&words[at + 1..], INTERPRETERS.contains(&program(first).as_str()));
        let interprets = interprets && (at == 0 || first.text != ".");
        [first.text.clone(), program(first)].map(|name| {
            let with_name = |rest: &[Word]| {
                joined(
                    [name.as_str()].into_iter().chain(rest.iter().map(|word| word.text.as_str())),
                )
            };
            let known = match rest.iter().position(|word| !word.literal) {
                _ if interprets || !first.literal => Some(String::new()),
                first_unknown => first_unknown.map(|unknown| with_name(&rest[..unknown]) + " "),
            };
            Run { whole: with_name(rest), known }
        })
    };
    starts.flat_map(with_either_name).collect()
}

fn joined<'a>(words: impl Iterator<Item = &'a str>) -> String {
    words.collect::<Vec<_>>().join(" ")
}
