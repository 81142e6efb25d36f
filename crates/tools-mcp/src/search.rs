//! `tool_search`: finding the servers' tools, when there are too many to offer them all.

use async_trait::async_trait;
use minidsh_agent_api::BeforeRequest;
use minidsh_context::Context;
use minidsh_eventbus::EventBus;
use minidsh_message::{Release, ToolSpec};
use minidsh_tools_api::session_api::{
    Cacheable, Event, Projection, Record, SessionContext, replays_release_before,
};
use minidsh_tools_api::{
    Alias, BoxError, Call, Effect, Intent, Tool, ToolOutput, ToolsContext, translate_names,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// The name of the tool that finds the servers' tools.
pub const TOOL_SEARCH: &str = "tool_search";

/// About 4,000 tokens.
const MAX_OFFERED_BYTES: usize = 16_000;
const MAX_FOUND: usize = 5;
const DESCRIPTION_CHARS: usize = 200;

/// The key, in a result's meta, of the names that it found.
const FOUND: &str = "found_tools";

/// The size of the spec of each tool that the servers have, by its name.
#[derive(Clone, Default)]
pub(crate) struct Sizes(Arc<Mutex<HashMap<String, usize>>>);

impl Sizes {
    pub(crate) fn add(&self, spec: &ToolSpec) {
        self.lock().insert(spec.name.clone(), json!(spec).to_string().len());
    }

    /// The size of those of `tools` that are a server's.
    fn total_of(&self, tools: &[Arc<ToolSpec>]) -> usize {
        let sizes = self.lock();
        tools.iter().filter_map(|tool| sizes.get(&tool.name)).sum()
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<String, usize>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The names that a session's searches have found, in order.
#[derive(Default, Serialize, Deserialize)]
struct Found(Vec<String>);

impl Projection for Found {
    fn apply(&mut self, record: &Record) {
        let Event::ToolResult(result) = &record.event else { return };
        let names = result.meta.get(FOUND).and_then(Value::as_array).into_iter().flatten();
        for name in names.filter_map(Value::as_str) {
            if !self.0.iter().any(|known| known == name) {
                self.0.push(name.to_owned());
            }
        }
    }

    fn as_cacheable(&mut self) -> Option<&mut dyn Cacheable> {
        Some(self)
    }
}

pub(crate) fn mount(ctx: &Context, sizes: Sizes, servers: &[String]) {
    let description =
        format!("Finds tools of these servers, which you can then call: {}.", servers.join(", "));
    let query =
        json!({"type": "string", "description": "Words for what the tool does, or its name"});
    let parameters =
        json!({"type": "object", "properties": {"query": query}, "required": ["query"]});
    ctx.add_tool(ToolSearch {
        spec: Arc::new(ToolSpec::new(TOOL_SEARCH, description, parameters)),
        sizes: sizes.clone(),
    });

    ctx.around(BeforeRequest, move |mut header, next| {
        let sizes = sizes.clone();
        async move {
            let bytes = sizes.total_of(&header.tools);
            if bytes <= MAX_OFFERED_BYTES || replays_release_before(next.context(), Release::SECOND)
            {
                header.tools.retain(|tool| tool.name != TOOL_SEARCH);
                return next.run(header).await;
            }
            let found = next.context().session()?.project(|found: &Found| found.0.clone()).await?;
            let is_from_a_server = |tool: &mut Arc<ToolSpec>| sizes.lock().contains_key(&tool.name);
            let hidden: Vec<Arc<ToolSpec>> =
                header.tools.extract_if(.., is_from_a_server).collect();
            // In the order of finding, so that each list of tools begins with the one before.
            for name in found {
                header.tools.extend(hidden.iter().find(|tool| tool.name == name).cloned());
            }
            next.run(header).await
        }
    });
}

struct ToolSearch {
    spec: Arc<ToolSpec>,
    sizes: Sizes,
}

#[async_trait]
impl Tool for ToolSearch {
    fn spec(&self) -> Arc<ToolSpec> {
        self.spec.clone()
    }

    fn translate_args(&self, args: &Value) -> Result<Option<Value>, String> {
        translate_names(args, &self.spec, &[Alias::new("pattern", "query")])
    }

    fn effect(&self) -> Effect {
        Effect::Read
    }

    fn built_in_since(&self) -> Option<Release> {
        Some(Release::SECOND)
    }

    /// The guards judge each tool that it finds when that is called.
    async fn intent(&self, _: &Call) -> Result<Intent, BoxError> {
        Ok(Intent::Delegate)
    }

    async fn call(&self, call: Call) -> Result<ToolOutput, BoxError> {
        let mut tools = call.context().all_named::<dyn Tool>();
        tools.retain(|(name, _)| self.sizes.lock().contains_key(&**name));
        let specs: Vec<Arc<ToolSpec>> = tools.iter().map(|(_, tool)| tool.spec()).collect();
        let ranked = rank(&specs, call.args()["query"].as_str().unwrap_or_default());
        if ranked.is_empty() {
            return Ok(ToolOutput::ok(format!(
                "None of the {} tools has these words. Try others, or a server's name.",
                specs.len()
            )));
        }

        let best = &ranked[..ranked.len().min(MAX_FOUND)];
        let mut lines = vec!["You can now call:".to_owned()];
        for spec in best {
            let description: String = spec.description.chars().take(DESCRIPTION_CHARS).collect();
            lines.push(format!("{}: {}", spec.name, description.replace('\n', " ")));
        }
        if ranked.len() > best.len() {
            lines.push(format!("[{} more fit less well.]", ranked.len() - best.len()));
        }
        let names: Vec<&str> = best.iter().map(|spec| spec.name.as_str()).collect();
        Ok(ToolOutput::ok(lines.join("\n")).with_meta(FOUND, names))
    }
}

/// The tools that have any word of `query`, the best first. A rare word counts for more, and so does
/// one in a tool's name.
fn rank<'a>(specs: &'a [Arc<ToolSpec>], query: &str) -> Vec<&'a ToolSpec> {
    let query = query.to_lowercase();
    let texts: Vec<[String; 2]> = specs
        .iter()
        .map(|spec| [spec.name.to_lowercase(), spec.description.to_lowercase()])
        .collect();
    let mut scores = vec![0; specs.len()];
    for word in query.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()) {
        let word = word.strip_suffix('s').filter(|stem| stem.len() > 2).unwrap_or(word);
        let points = |[name, description]: &[String; 2]| {
            3 * usize::from(name.contains(word)) + usize::from(description.contains(word))
        };
        let holders = texts.iter().filter(|text| points(text) > 0).count();
        for (score, text) in scores.iter_mut().zip(&texts) {
            *score += points(text) * specs.len() / holders.max(1);
        }
    }
    let mut ranked: Vec<(&ToolSpec, usize)> =
        specs.iter().map(Arc::as_ref).zip(scores).filter(|(_, score)| *score > 0).collect();
    ranked.sort_by_key(|(spec, score)| (Reverse(*score), spec.name.len()));
    ranked.into_iter().map(|(spec, _)| spec).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rare_word_in_a_name_counts_most() {
        let tools = [
            ("git__list_branches", "Lists branches"),
            ("git__list_issues", "Lists them"),
            ("git__close", "Closes an issue"),
            ("mail__send", "Sends"),
        ];
        let specs =
            tools.map(|(name, description)| Arc::new(ToolSpec::new(name, description, json!({}))));
        let names =
            |query| rank(&specs, query).iter().map(|spec| spec.name.clone()).collect::<Vec<_>>();
        assert_eq!(names("List the issues")[0], "git__list_issues");
        assert_eq!(names("git__close")[0], "git__close");
        assert!(names("weather").is_empty());
    }
}
