//! The tool with which a model searches what compactions have dropped.

use minidsh_agent_api::BeforeRequest;
use minidsh_context::{Context, Plugin};
use minidsh_eventbus::EventBus;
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
/// still has all that was dropped. Mount it after [`Compaction`](crate::Compaction).
#[derive(Debug, Clone, Copy)]
pub struct HistorySearch;

impl Plugin for HistorySearch {
    fn mount(self, ctx: &Context) {
        ctx.add_tool(self);
        // A change of tools empties the provider's cache, as the compaction does anyway.
        ctx.around(BeforeRequest, |mut header, next| async move {
            if !next.context().session()?.project(|compacted: &Compacted| compacted.0).await? {
                header.tools.retain(|tool| tool.name != NAME);
            }
            next.run(header).await
        });
    }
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
        if let Some(seq) = call.args()["record"].as_u64() {
            let whole =
                |text: &str| Some(text[..text.floor_char_boundary(RECORD_BYTES)].to_owned());
            let found =
                find(&**session, |at, text| if at == seq { whole(text) } else { None }).await?;
            let (_, text) = found.into_iter().next().ok_or("No match has that number.")?;
            return Ok(ToolOutput::ok(text));
        }

        let query = call.args()["query"].as_str().unwrap_or_default().to_lowercase();
        let words: Vec<&str> = query.split_whitespace().collect();
        if words.is_empty() {
            return Err("Give a `query`, or a `record`.".into());
        }
        let found = find(&**session, |_, text| excerpt(text, &words)).await?;
        let mut lines: Vec<String> =
            found.iter().rev().take(MAX_MATCHES).map(|(_, text)| text.clone()).collect();
        match found.len() {
            0 => lines.push("Nothing has all these words.".into()),
            count if count > MAX_MATCHES => {
                lines.push(format!("[These are the latest of {count}.]"))
            }
            _ => {}
        }
        Ok(ToolOutput::ok(lines.join("\n")))
    }
}

/// What `pick` makes of each text of the conversation, but for those that were undone or withheld.
async fn find(
    session: &dyn Session,
    pick: impl Fn(u64, &str) -> Option<String>,
) -> Result<Vec<(u64, String)>, SessionError> {
    let mut found: Vec<(u64, String)> = Vec::new();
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
                    found.retain(|(seq, _)| *seq != withheld);
                }
                continue;
            }
            Event::SessionRewind(rewind) => {
                found.retain(|(seq, _)| *seq <= rewind.to);
                continue;
            }
            _ => continue,
        };
        found.extend(
            pick(seq, &text).map(|picked| (seq, format!("[record {seq}, {kind}] {picked}"))),
        );
    }
    Ok(found)
}

/// The text around the first of `words`, if it has them all.
fn excerpt(text: &str, words: &[&str]) -> Option<String> {
    let lower = text.to_lowercase();
    if !words.iter().all(|word| lower.contains(word)) {
        return None;
    }
    // A few letters have another length in lower case, which only shifts the excerpt a little.
    let start = text.floor_char_boundary(lower.find(words[0])?.saturating_sub(EXCERPT_BYTES / 3));
    let end = text.floor_char_boundary(start + EXCERPT_BYTES);
    Some(text[start..end].replace('\n', " "))
}
