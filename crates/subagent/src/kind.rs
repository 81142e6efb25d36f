//! Kinds of subagent, among which a model chooses by name.

use minidsh_context::{Context, Plugin};
use minidsh_message::Release;
use minidsh_prompt_api::{PromptContext, Section};
use minidsh_session_api::SessionConfig;
use minidsh_tools_api::{Tool, names_elsewhere};
use std::fmt;
use std::sync::Arc;

const LIST_SECTION: &str = "kinds";
const PROMPT_SECTION: &str = "kind";
/// After a project's instructions and skills.
const SECTION_ORDER: i32 = 3;

const READING_TOOLS: [&str; 3] = ["read_file", "glob", "grep"];

type Settings = dyn Fn(&mut SessionConfig) + Send + Sync;

/// A subagent with a prompt of its own, and perhaps fewer tools and another model.
///
/// Mount [`Kinds`], and offer a tool [that takes them](crate::SubagentTool::with_kinds).
#[derive(Clone)]
#[must_use]
pub struct Kind {
    name: String,
    description: String,
    prompt: Section,
    /// None for all of its parent's.
    tools: Option<Vec<String>>,
    denied_tools: Vec<String>,
    settings: Option<Arc<Settings>>,
}

impl Kind {
    /// The parent's model chooses by the `description`. `prompt` is added to the child's system prompt.
    pub fn new(name: &str, description: &str, prompt: &str) -> Self {
        Kind {
            name: name.to_owned(),
            description: description.to_owned(),
            prompt: Section::new(prompt).with_order(SECTION_ORDER),
            tools: None,
            denied_tools: Vec::new(),
            settings: None,
        }
    }

    /// The kind `explore`, which only reads files.
    pub fn explore() -> Self {
        let description = "Finds and reads files, and changes nothing. Several can run at once.";
        let prompt = "You can only read. Answer with what you found, and name its files and lines.";
        let mut kind = Kind::new("explore", description, prompt).with_tools(READING_TOOLS);
        kind.prompt = kind.prompt.built_in_since(Release::SECOND);
        kind
    }

    /// Leaves it only these of its parent's tools. The names may be those of other harnesses, such
    /// as `Bash`. If it is left only `read_file`, `glob` or `grep`, its calls run side by side.
    pub fn with_tools(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Kind { tools: Some(names.into_iter().map(Into::into).collect()), ..self }
    }

    /// Takes these tools from it.
    pub fn without_tools(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Kind { denied_tools: names.into_iter().map(Into::into).collect(), ..self }
    }

    /// As [`SubagentTool::with_settings`](crate::SubagentTool::with_settings), for this kind.
    pub fn with_settings(
        self,
        change: impl Fn(&mut SessionConfig) + Send + Sync + 'static,
    ) -> Self {
        Kind { settings: Some(Arc::new(change)), ..self }
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The kind of `ctx` that has this name, in any letter case. The error lists them all.
    pub(crate) fn find(ctx: &Context, name: &str) -> Result<Kind, String> {
        let kinds = ctx.get::<Kinds>().unwrap_or_default();
        if let Some(kind) = kinds.0.iter().find(|kind| kind.name.eq_ignore_ascii_case(name)) {
            return Ok(kind.clone());
        }
        let names: Vec<&str> = kinds.0.iter().map(Kind::name).collect();
        Err(format!(
            "There is no agent {name:?}. Leave `agent` out, or use one of: {}.",
            names.join(", ")
        ))
    }

    pub(crate) fn only_reads(&self) -> bool {
        let is_reading = |listed: &String| {
            // A pattern may stand for tools that write as well.
            !listed.ends_with('*') && READING_TOOLS.iter().any(|tool| stands_for(listed, tool))
        };
        self.tools.as_ref().is_some_and(|tools| tools.iter().all(is_reading))
    }

    pub(crate) fn set_up(&self, child: &Context) {
        child.add_section(PROMPT_SECTION, self.prompt.clone());
        for (name, _) in child.all_named::<dyn Tool>() {
            if !self.keeps(&name) {
                child.mask::<dyn Tool>(&name);
            }
        }
        if !self.keeps("task") {
            child.mask::<Section>(LIST_SECTION);
        }
    }

    pub(crate) fn change(&self, config: &mut SessionConfig) {
        if let Some(change) = &self.settings {
            change(config);
        }
    }

    fn keeps(&self, tool: &str) -> bool {
        let is_in = |list: &Vec<String>| list.iter().any(|listed| stands_for(listed, tool));
        self.tools.as_ref().is_none_or(is_in) && !is_in(&self.denied_tools)
    }
}

/// Whether `listed`, from a kind's list, stands for `tool`.
fn stands_for(listed: &str, tool: &str) -> bool {
    // A job is of no use without the tools that read and stop it.
    if matches!(tool, "job_output" | "job_stop") && stands_for(listed, "shell") {
        return true;
    }
    let is_named = |name: &str| match listed.strip_suffix('*') {
        Some(start) => name.starts_with(start),
        // A server's name stands for all its tools.
        None => {
            name.eq_ignore_ascii_case(listed)
                || name.strip_prefix(listed).is_some_and(|rest| rest.starts_with("__"))
        }
    };
    is_named(tool) || names_elsewhere(tool).iter().any(|name| is_named(name))
}

impl fmt::Debug for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Kind")
            .field("name", &self.name)
            .field("tools", &self.tools)
            .finish_non_exhaustive()
    }
}

/// The plugin that lists kinds in the system prompt. Of two with one name, the earlier counts.
///
/// A replay takes the list from its recording, and compares the requests of each kind that was used.
#[derive(Debug, Clone, Default)]
pub struct Kinds(Vec<Kind>);

impl FromIterator<Kind> for Kinds {
    fn from_iter<I: IntoIterator<Item = Kind>>(kinds: I) -> Self {
        let mut distinct: Vec<Kind> = Vec::new();
        for kind in kinds {
            if !distinct.iter().any(|known| known.name.eq_ignore_ascii_case(&kind.name)) {
                distinct.push(kind);
            }
        }
        Kinds(distinct)
    }
}

impl Plugin for Kinds {
    fn mount(self, ctx: &Context) {
        let mut lines = vec!["A task can go to one of these, as its `agent`:".to_owned()];
        lines.extend(self.0.iter().map(|kind| format!("- {}: {}", kind.name, kind.description)));
        let list = Section::new(lines.join("\n")).with_order(SECTION_ORDER);
        ctx.add_section(LIST_SECTION, list.built_in_since(Release::SECOND));
        ctx.provide(Arc::new(self));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::SubagentTool;
    use minidsh::prelude::*;
    use minidsh_testkit::{ScriptedModel, calls, json, say, transcript};
    use std::time::Duration;
    use tokio::time::Instant;

    #[test]
    fn tools_are_named_as_for_other_harnesses() {
        let kind = Kind::new("k", "", "").with_tools(["Bash", "read", "mcp__git", "Edit(a)"]);
        let kind = kind.without_tools(["mcp__git__push"]);
        let all =
            ["shell", "job_stop", "read_file", "edit_file", "git__log", "git__push", "gitlab__log"];
        let kept: Vec<&str> = all.into_iter().filter(|tool| kind.keeps(tool)).collect();
        assert_eq!(kept, ["shell", "job_stop", "read_file", "git__log"]);
    }

    #[test]
    fn a_kind_with_a_pattern_does_not_pass_for_one_that_only_reads() {
        let with = |tools: [&str; 2]| Kind::new("k", "", "").with_tools(tools);
        assert!(with(["Read", "Grep"]).only_reads());
        assert!(!with(["Read", "*"]).only_reads());
    }

    /// How long two calls of the kind `agent` take if each needs a second, and the transcript.
    async fn call_twice(agent: &str) -> (u64, String) {
        let task = ("task", json!({"prompt": "Look.", "agent": agent}));
        let answer = || say("Seen.").after(Duration::from_secs(1));
        let model =
            ScriptedModel::new([calls([task.clone(), task]), answer(), answer(), say("Done.")]);
        let agent = Agent::builder()
            .model(model)
            .tool(SubagentTool::default().with_kinds())
            .plugin(Kinds::from_iter([Kind::explore(), Kind::new("mender", "Mends", "Mend.")]))
            .build()
            .await
            .unwrap();
        let began = Instant::now();
        agent.run("Go.").await.unwrap();
        (began.elapsed().as_secs(), transcript(agent.session()))
    }

    #[tokio::test(start_paused = true)]
    async fn only_those_that_read_run_side_by_side() {
        assert_eq!(call_twice("Explore").await.0, 1);
        assert_eq!(call_twice("mender").await.0, 2);
    }

    #[tokio::test(start_paused = true)]
    async fn an_unknown_kind_is_answered_with_the_known_ones() {
        assert!(call_twice("critic").await.1.contains("use one of: explore, mender."));
    }
}
