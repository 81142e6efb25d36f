//! A copy of a recording that can be committed: without what matches a pattern, or looks like a key.

use crate::Recording;
use minidsh_session_api::{Event, Record, SessionError, SessionId, State, Store};
use minidsh_session_jsonl::JsonlStore;
use regex::{Captures, Regex};
use serde_json::{Map, Value};
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// What looks like a key. Where there is a group, only that is the key.
const KEYS: [&str; 10] = [
    r"\b(?:sk|rk|pk)[-_][A-Za-z0-9_-]{20,}",
    r"\b(?:AKIA|ASIA)[0-9A-Z]{16}\b",
    r"\b(?:gh[pousr]|github_pat|hf|npm|gsk)_[A-Za-z0-9_]{30,}",
    r"\b(?:glpat|xox[abprs]|xai)-[A-Za-z0-9_-]{16,}",
    r"\bAIza[A-Za-z0-9_-]{35}",
    r"\beyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}",
    r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----(.+?)(?:-----END|\z)",
    r"\b[Bb]earer ([A-Za-z0-9._~+/=-]{20,})",
    r"://[^\s/:@]+:([^\s/@]{6,})@",
    r#"(?i-u:api_?key|secret|token|password)[A-Za-z_]*["']? ?[=:] ?["']?([A-Za-z0-9_+/=-]*[0-9][A-Za-z0-9_+/=-]{11,})"#,
];

/// A shorter part of a key, such as a line's number, would also match ordinary text.
const MIN_KEY_BYTES: usize = 6;

/// The fields of a record that the log's own rules read. A pattern such as `\d+` must not break them.
const STRUCTURE: [&str; 11] = [
    "type",
    "id",
    "uid",
    "input",
    "parent",
    "outcome",
    "effect",
    "delivery",
    "stop_reason",
    "source",
    "built_in",
];

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| pattern(r"\[redacted-[0-9]+\]"));

/// Writes copies of recordings in which secrets are replaced, each always by the same
/// `[redacted-N]`. In a replay, a placeholder stands for any text, so such a copy still replays.
///
/// It replaces what its patterns match, and what looks like a key: those of well-known services,
/// private keys, tokens, and passwords in URLs and assignments. That is a guess, so read the copy
/// before you publish it. It does not look into images and PDFs.
#[derive(Debug, Clone, Default)]
pub struct Redactor {
    patterns: Vec<Regex>,
}

/// What a [`Redactor`] wrote.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Redacted {
    /// The log, and then those of its subagents.
    pub files: Vec<PathBuf>,
    /// How many different texts were replaced.
    pub secrets: usize,
    /// How many images and documents were copied as they are.
    pub media: usize,
}

/// Why there is no redacted copy.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RedactError {
    /// A pattern is no regular expression, or matches the empty text.
    #[error("the pattern cannot be used: {0}")]
    Pattern(String),
    /// A pattern matches something that the log cannot do without.
    #[error("the copy would not be a valid log; use a narrower pattern: {0}")]
    BreaksTheLog(SessionError),
    /// The copy exists already, or cannot be written.
    #[error(transparent)]
    Session(#[from] SessionError),
}

impl Redactor {
    /// One that replaces only what looks like a key.
    pub fn new() -> Self {
        Self::default()
    }

    /// Also replaces what the regular expression `pattern` matches.
    ///
    /// # Errors
    ///
    /// [`RedactError::Pattern`], with what is wrong.
    pub fn with_pattern(mut self, pattern: &str) -> Result<Self, RedactError> {
        let compiled =
            Regex::new(pattern).map_err(|error| RedactError::Pattern(error.to_string()))?;
        if compiled.is_match("") {
            return Err(RedactError::Pattern(format!("{pattern:?} matches the empty text")));
        }
        self.patterns.push(compiled);
        Ok(self)
    }

    /// Writes `recording` and its subagents into `folder`, each as `ID.jsonl`.
    ///
    /// # Errors
    ///
    /// If a copy would be no valid log, or one of the files exists. Nothing is written then. Also if
    /// a file cannot be written.
    pub async fn write(
        &self,
        recording: &Recording,
        folder: impl AsRef<Path>,
    ) -> Result<Redacted, RedactError> {
        let mut subagents: Vec<&[Record]> = recording.subagents().collect();
        subagents.sort_by_key(|log| log.first().map(|start| start.time));
        let logs: Vec<&[Record]> = [recording.records()].into_iter().chain(subagents).collect();
        let mut replacer = Replacer::new(&self.patterns, &logs)?;

        let store = JsonlStore::new(folder.as_ref());
        let mut copies = Vec::new();
        for log in logs {
            let id = id_of(log)?;
            if store.path(&id).exists() {
                return Err(SessionError::Exists(id.to_string()).into());
            }
            copies.push((id, replacer.copy(log).map_err(RedactError::BreaksTheLog)?));
        }

        let mut files = Vec::new();
        for (id, copy) in copies {
            store.open(&id).await?.append(1, &copy, true).await?;
            files.push(store.path(&id));
        }
        Ok(Redacted { files, secrets: replacer.placeholders.len(), media: replacer.media })
    }
}

struct Replacer {
    /// Matches the keys that were found anywhere, and all that the patterns do.
    secrets: Option<Regex>,
    placeholders: HashMap<String, String>,
    media: usize,
}

impl Replacer {
    /// Keys are looked for first, since one that is known by what stands before it may stand alone
    /// elsewhere.
    fn new(patterns: &[Regex], logs: &[&[Record]]) -> Result<Self, RedactError> {
        let mut alternatives = Vec::new();
        // In reverse order, so that a key comes before any that it begins with.
        for key in find_keys(logs).iter().rev() {
            alternatives.push(regex::escape(key));
        }
        for pattern in patterns {
            alternatives.push(format!("(?:{pattern})"));
        }

        let mut secrets = None;
        if !alternatives.is_empty() {
            let any = Regex::new(&alternatives.join("|"));
            secrets = Some(any.map_err(|error| RedactError::Pattern(error.to_string()))?);
        }
        Ok(Replacer { secrets, placeholders: HashMap::new(), media: 0 })
    }

    /// The encoded records of the copy, which is checked against the grammar.
    fn copy(&mut self, log: &[Record]) -> Result<Vec<Vec<u8>>, SessionError> {
        let mut records = Vec::new();
        for record in log {
            let mut json = serde_json::json!(record);
            let Replacer { secrets, placeholders, media } = self;
            visit_texts(&mut json, media, &mut |text| {
                let Some(secrets) = secrets else { return };
                let placeholder_for = |found: &Captures<'_>| {
                    let next = format!("[redacted-{}]", placeholders.len() + 1);
                    placeholders.entry(found[0].to_owned()).or_insert(next).clone()
                };
                *text = secrets.replace_all(text, placeholder_for).into_owned();
            });
            records.push(Record::decode(record.seq, json.to_string().as_bytes())?);
        }
        State::fold(&records, |_, _| {})?.check_known()?;
        records.iter().map(Record::encode).collect()
    }
}

/// All the texts in `logs` that look like a key.
fn find_keys(logs: &[&[Record]]) -> BTreeSet<String> {
    let finders = KEYS.map(pattern);
    let mut keys = BTreeSet::new();
    let mut note_keys = |text: &mut String| {
        for found in finders.iter().flat_map(|finder| finder.captures_iter(text)) {
            let key = found.get(1).unwrap_or(found.get_match()).as_str();
            // Line by line, since tools number the lines of a private key.
            let parts = key.split_whitespace().filter(|part| part.len() >= MIN_KEY_BYTES);
            keys.extend(parts.map(str::to_owned));
        }
    };
    for record in logs.iter().copied().flatten() {
        visit_texts(&mut serde_json::json!(record), &mut 0, &mut note_keys);
    }
    keys
}

/// Calls `visit` with each text of a record that is content, and counts its images and documents.
fn visit_texts(record: &mut Value, media: &mut usize, visit: &mut impl FnMut(&mut String)) {
    let Value::Object(fields) = record else { return };
    let is_link =
        fields.get("name").is_some_and(|name| name == minidsh_session_api::SubagentLink::NAME);
    for (name, value) in fields {
        match (name.as_str(), value) {
            _ if is_link || STRUCTURE.contains(&name.as_str()) => {}
            ("blocks", Value::Array(blocks)) => {
                for block in blocks.iter_mut().filter_map(Value::as_object_mut) {
                    visit_block(block, media, visit);
                }
            }
            (_, value) => visit_all(value, visit),
        }
    }
}

fn visit_block(
    block: &mut Map<String, Value>,
    media: &mut usize,
    visit: &mut impl FnMut(&mut String),
) {
    let is_media = block.contains_key("media_type");
    *media += usize::from(is_media);
    for (name, value) in block {
        let is_encoding = name == "type" || (is_media && name != "name");
        if !is_encoding {
            visit_all(value, visit);
        }
    }
}

/// The names of fields too, since a model may put anything into its arguments.
fn visit_all(value: &mut Value, visit: &mut impl FnMut(&mut String)) {
    match value {
        Value::String(text) => visit(text),
        Value::Array(items) => {
            for item in items {
                visit_all(item, visit);
            }
        }
        Value::Object(fields) => {
            for (mut name, mut field) in std::mem::take(fields) {
                visit(&mut name);
                visit_all(&mut field, visit);
                fields.insert(name, field);
            }
        }
        _ => {}
    }
}

fn id_of(log: &[Record]) -> Result<SessionId, SessionError> {
    match log.first().map(|first| &first.event) {
        Some(Event::SessionStart(start)) => start.id.parse(),
        _ => Err(SessionError::damaged(1, "it has no start")),
    }
}

fn pattern(constant: &str) -> Regex {
    Regex::new(constant).expect("this file's own patterns are valid")
}

/// Whether `today` is the `recorded` text with something in the place of each placeholder.
pub(crate) fn matches_redacted(recorded: &str, today: &str) -> bool {
    let parts: Vec<&str> = PLACEHOLDER.split(recorded).collect();
    let [first, middle @ .., last] = parts.as_slice() else { return false };
    let Some(mut rest) = today.strip_prefix(first) else { return false };
    for part in middle {
        let Some((_, after)) = rest.split_once(part) else { return false };
        rest = after;
    }
    rest.ends_with(last)
}
