//! The tool with which a model searches what compactions have dropped.

use minidsh_agent_api::AgentError;
use minidsh_context::{Context, Plugin};
use minidsh_llm_api::Header;
use minidsh_message::{Release, ToolSpec};
use minidsh_session_api::futures_util::TryStreamExt;
use minidsh_session_api::serde_json::{Value, json};
use minidsh_session_api::{
    Cacheable, Edit, Event, Projection, Record, Session, SessionContext, SessionError,
};
use minidsh_tools_api::{
    Alias, BoxError, Call, Effect, Intent, Tool, ToolOutput, ToolsContext, async_trait,
    translate_names,
};
use serde::{Deserialize, Serialize};
use std::sync::{Arc, LazyLock};

const NAME: &str = "search_history";
const MAX_MATCHES: usize = 20;
const EXCERPT_BYTES: usize = 300;
const RECORD_BYTES: usize = 24 << 10;

static SPEC: LazyLock<Arc<ToolSpec>> = LazyLock::new(|| {
    let description = "Searches all of this conversation, with what was summarised or left out.";
    let properties = json!({
        "query": {"type": "string", "description": "Words that must all be there, in any letter case"},
        "record": {"type": "integer", "description": "Instead, show the match of this number whole"},
    });
    Arc::new(ToolSpec::new(NAME, description, json!({"type": "object", "properties": properties})))
});

/// The plugin that offers the tool `search_history`, from a session's first compaction on. The log
/// still has all that was dropped. It needs [`Compaction`](crate::Compaction), which holds the tool
/// back until then.
#[derive(Debug, Clone, Copy)]
pub struct HistorySearch;

impl Plugin for HistorySearch {
    fn mount(self, ctx: &Context) {
        ctx.add_tool(self);
        ctx.provide(Arc::new(self));
    }
}

/// The search tool, taken out of a request because nothing has been compacted yet.
///
/// A change of tools empties the provider's cache, as the compaction does anyway.
pub(crate) struct HeldBack {
    place: usize,
    spec: Arc<ToolSpec>,
}

impl HeldBack {
    /// None if `header` does not offer the tool, or may go on offering it.
    pub(crate) async fn take(
        ctx: &Context,
        header: &mut Header,
    ) -> Result<Option<Self>, AgentError> {
        if ctx.get::<HistorySearch>().is_err() || was_compacted(ctx).await? {
            return Ok(None);
        }
        let Some(place) = header.tools.iter().position(|tool| tool.name == NAME) else {
            return Ok(None);
        };
        Ok(Some(HeldBack { place, spec: header.tools.remove(place) }))
    }

    pub(crate) fn put_back(self, header: &mut Header) {
        header.tools.insert(self.place, self.spec);
    }
}

pub(crate) async fn was_compacted(ctx: &Context) -> Result<bool, AgentError> {
    Ok(ctx.session()?.project(|compacted: &Compacted| compacted.0).await?)
}

#[derive(Default, Serialize, Deserialize)]
struct Compacted(bool);

impl Projection for Compacted {
    fn apply(&mut self, record: &Record) {
        if let Event::SurfaceReplace(replace) = &record.event {
            self.0 |= replace.edits.iter().any(|edit| edit.withheld().is_none());
        }
    }

    fn as_cacheable(&mut self) -> Option<&mut dyn Cacheable> {
        Some(self)
    }
}

#[async_trait]
impl Tool for HistorySearch {
    fn spec(&self) -> Arc<ToolSpec> {
        SPEC.clone()
    }

    fn translate_args(&self, args: &Value) -> Result<Option<Value>, String> {
        translate_names(args, &SPEC, &[Alias::new("pattern", "query")])
    }

    fn effect(&self) -> Effect {
        Effect::Read
    }

    fn built_in_since(&self) -> Option<Release> {
        Some(Release::SECOND)
    }

    /// It shows only what the model has been shown before.
    async fn intent(&self, _: &Call) -> Result<Intent, BoxError> {
        Ok(Intent::Delegate)
    }

    async fn call(&self, call: Call) -> Result<ToolOutput, BoxError> {
        let session = call.session().ok_or("There is no conversation.")?;
        let text = match call.args()["record"].as_u64() {
            Some(seq) => show_record(&**session, seq).await?,
            None => {
                let query = call.args()["query"].as_str().unwrap_or_default();
                search(&**session, query).await?
            }
        };
        Ok(ToolOutput::ok(text))
    }
}

async fn show_record(session: &dyn Session, wanted_seq: u64) -> Result<String, BoxError> {
    let whole_if_wanted = |seq, text: &str| {
        if seq != wanted_seq {
            return None;
        }
        let end = text.floor_char_boundary(RECORD_BYTES);
        Some(text[..end].to_owned())
    };
    let matches = find(session, whole_if_wanted).await?;
    let found = matches.into_iter().next().ok_or("No match has that number.")?;
    Ok(found.shown)
}

/// A line for each of the latest texts that have all the words of `query`, newest first.
async fn search(session: &dyn Session, query: &str) -> Result<String, BoxError> {
    let query = query.to_lowercase();
    let words: Vec<&str> = query.split_whitespace().collect();
    if words.is_empty() {
        return Err("Give a `query`, or a `record`.".into());
    }
    let matches = find(session, |_, text| excerpt(text, &words)).await?;
    let count = matches.len();
    if count == 0 {
        return Ok("Nothing has all these words.".into());
    }
    let latest = matches.into_iter().rev().take(MAX_MATCHES);
    let mut lines: Vec<String> = latest.map(|found| found.shown).collect();
    if count > MAX_MATCHES {
        lines.push(format!("[These are the latest of {count}.]"));
    }
    Ok(lines.join("\n"))
}

struct Match {
    seq: u64,
    /// What the model is shown of the record, after its number and its kind.
    shown: String,
}

/// What `pick` makes of each text of the conversation, but for those that were undone or withheld.
async fn find(
    session: &dyn Session,
    pick: impl Fn(u64, &str) -> Option<String>,
) -> Result<Vec<Match>, SessionError> {
    let mut matches: Vec<Match> = Vec::new();
    let mut own_calls = Vec::new();
    let mut records = session.read(1);
    while let Some(Record { seq, event, .. }) = records.try_next().await? {
        let (kind, text) = match event {
            Event::UserMessage(message) => (message.source, message.content),
            Event::AssistantMessage(reply) => ("you".into(), reply.content),
            Event::ToolCalled(call) if call.name == NAME => {
                own_calls.push(call.id);
                continue;
            }
            Event::ToolCalled(call) => (call.name, call.args.to_string()),
            Event::ToolResult(result) if !own_calls.contains(&result.id) => {
                ("result".into(), result.result)
            }
            Event::SurfaceReplace(replace) => {
                for withheld in replace.edits.iter().filter_map(Edit::withheld) {
                    matches.retain(|found| found.seq != withheld);
                }
                continue;
            }
            Event::SessionRewind(rewind) => {
                matches.retain(|found| found.seq <= rewind.to);
                continue;
            }
            _ => continue,
        };
        if let Some(picked) = pick(seq, &text) {
            matches.push(Match { seq, shown: format!("[record {seq}, {kind}] {picked}") });
        }
    }
    Ok(matches)
}

/// The text around the first of `words`, if it has them all.
fn excerpt(text: &str, words: &[&str]) -> Option<String> {
    let lower = text.to_lowercase();
    if !words.iter().all(|word| lower.contains(word)) {
        return None;
    }
    let first_word = lower.find(words[0])?;
    // A few letters have another length in lower case, which only shifts the excerpt a little.
    let start = text.floor_char_boundary(first_word.saturating_sub(EXCERPT_BYTES / 3));
    let end = text.floor_char_boundary(start + EXCERPT_BYTES);
    Some(text[start..end].replace('\n', " "))
}
