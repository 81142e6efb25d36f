//! The section, and the messages that follow it.

use crate::git;
use crate::told::{NAME, Told, facts_in, line_of};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use minidsh_agent_api::{AgentError, tell_news};
use minidsh_context::Context;
use minidsh_message::Release;
use minidsh_prompt_api::{PromptContext, Section};
use minidsh_session_api::{Event, SessionContext, SessionError, UserMessage, current_time};
use std::collections::BTreeMap;
use std::env::consts::{ARCH, OS};
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

// These follow the user's new message, so they say which turn they mean.
const INTERRUPTED: &str = "The user interrupted your turn before their latest message. \
    Do what that message asks, and go on with the earlier work only if it asks for that.";
const REWOUND: &str = "The user went back to an earlier point of this conversation. \
    What happened after that point may have left changes, so look before you rely on a file.";

type Look = dyn Fn(&Context) -> String + Send + Sync;

/// The facts that a model is told. The [front page](crate) says when.
pub struct Situation {
    workspace: PathBuf,
    more_facts: Vec<(String, Box<Look>)>,
}

impl Situation {
    /// For an agent that works in the folder `workspace`.
    pub fn new(workspace: impl Into<PathBuf>) -> Self {
        Situation { workspace: workspace.into(), more_facts: Vec::new() }
    }

    /// Adds a fact of your own. `look` gives its value, and is asked again in each turn.
    #[must_use]
    pub fn with_fact(
        mut self,
        name: &str,
        look: impl Fn(&Context) -> String + Send + Sync + 'static,
    ) -> Self {
        self.more_facts.push((name.to_owned(), Box::new(look)));
        self
    }

    /// Mounts it in the context of an agent that is open. In a replay's context, which has no
    /// session yet, it only leaves room for what the recording has.
    ///
    /// # Errors
    ///
    /// If the session's log cannot be read.
    pub async fn mount(self, ctx: &Context) -> Result<(), SessionError> {
        let text = match ctx.session() {
            Ok(session) => match session.project(|told: &Told| told.section.clone()).await? {
                Some(first) => first,
                None => self.first_section(ctx).await,
            },
            Err(_) => String::new(),
        };
        let section = Section::new(&text).with_order(i32::MAX).built_in_since(Release::SECOND);
        ctx.add_section(NAME, section);

        let shared = Arc::new((self, text));
        let is_own =
            |event: &Event| matches!(event, Event::UserMessage(message) if message.source == NAME);
        tell_news(ctx, is_own, move |agent| {
            let shared = shared.clone();
            async move { shared.0.news(&agent, &shared.1).await }
        });
        Ok(())
    }

    async fn first_section(&self, ctx: &Context) -> String {
        let mut lines = vec!["When this session began:".to_owned()];
        lines.extend(self.facts(ctx).into_iter().map(|(_, line)| line));
        if let Some(changes) = git::changes(&self.workspace).await {
            lines.push(line_of("Uncommitted changes", &changes));
        }
        lines.join("\n")
    }

    /// The name and the line of each fact that is kept up to date.
    fn facts(&self, ctx: &Context) -> Vec<(&str, String)> {
        let mut facts = vec![
            ("Workspace", self.workspace.display().to_string()),
            ("System", format!("{OS} on {ARCH}")),
            ("Date", date(current_time(ctx))),
            ("Git branch", git::branch(&self.workspace)),
        ];
        facts.extend(self.more_facts.iter().map(|(name, look)| (name.as_str(), look(ctx))));
        facts.into_iter().map(|(name, value)| (name, line_of(name, &value))).collect()
    }

    async fn news(&self, agent: &Context, section: &str) -> Result<Vec<Event>, AgentError> {
        let session = agent.session()?;
        // Within a turn, it is the model that changes things.
        if session.state().turn().is_some_and(|turn| turn.spent.steps > 1) {
            return Ok(Vec::new());
        }
        let told = session.project(Told::clone).await?;
        let mut known: BTreeMap<String, String> = facts_in(section).collect();
        known.extend(told.changed.clone());

        let mut lines = Vec::new();
        for (name, line) in self.facts(agent) {
            let is_in_doubt = told.may_have_forgotten && told.changed.contains_key(name);
            if is_in_doubt || known.get(name) != Some(&line) {
                lines.push(line);
            }
        }
        if !lines.is_empty() {
            lines.insert(0, "This has changed since the session began:".into());
        }
        if told.was_interrupted {
            lines.push(INTERRUPTED.into());
        }
        if told.was_rewound {
            lines.push(REWOUND.into());
        }
        if lines.is_empty() {
            return Ok(Vec::new());
        }
        Ok(vec![UserMessage::new(lines.join("\n"), NAME).into()])
    }
}

/// The day in the system's time zone.
fn date(ms: u64) -> String {
    let time = Timestamp::from_millisecond(ms.try_into().unwrap_or_default()).unwrap_or_default();
    time.to_zoned_datetime(local_zone()).date().to_string()
}

/// To name the system's zone, jiff first lists every zone that there is, which is a third of the
/// command's start. A date needs no name.
fn local_zone() -> TimeZone {
    if std::env::var_os("TZ").is_none()
        && let Ok(rules) = std::fs::read("/etc/localtime")
        && let Ok(zone) = TimeZone::tzif("Local", &rules)
    {
        return zone;
    }
    TimeZone::system()
}

impl fmt::Debug for Situation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Situation").field("workspace", &self.workspace).finish_non_exhaustive()
    }
}
