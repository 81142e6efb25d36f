//! What an open agent is doing at this moment, for those who follow its session.

use minidsh_agent_api::Agent;
use minidsh_agent_api::llm_api::Delta;
use minidsh_eventbus::EventBus;
use minidsh_session_api::{Draft, Event, Record, SessionId, Store, Summary};
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::watch;

/// A follower that is further behind than this many records reads the store.
const MAX_RECENT_RECORDS: usize = 32;

/// How often, at most, a reply that is being written goes to the store.
const DRAFT_INTERVAL: Duration = Duration::from_millis(200);

/// One session's present. Followers pull from it, so a slow one holds nothing up and piles nothing up.
pub(crate) type Live = watch::Sender<Present>;

#[derive(Default)]
pub(crate) struct Present {
    /// The session's, while an agent in this process has it open. Otherwise only the store can tell.
    pub(crate) uid: Option<String>,
    /// The last records, with no gap.
    pub(crate) recent: VecDeque<Record>,
    /// Its `seq` is that of the last record.
    pub(crate) draft: Draft,
}

impl Present {
    fn add_record(&mut self, record: &Record) {
        if self.recent.len() == MAX_RECENT_RECORDS {
            self.recent.pop_front();
        }
        self.recent.push_back(record.clone());
        self.draft.seq = record.seq;
        if ends_draft(&record.event) {
            self.draft.text.clear();
        }
    }

    /// Returns whether anything changed.
    fn add_delta(&mut self, delta: &Delta) -> bool {
        match delta {
            Delta::Text(text) => self.draft.text.push_str(text),
            Delta::Discard => self.draft.text.clear(),
            _ => return false,
        }
        true
    }
}

/// Whether the reply that was being written is in the log with this event, or never will be.
pub(crate) fn ends_draft(event: &Event) -> bool {
    matches!(event, Event::AssistantMessage(_) | Event::RequestError(_) | Event::StepEnd(_))
}

/// Keeps `live` up to date with `agent`, which has just been opened, and the store with its drafts.
pub(crate) fn attach(live: &Arc<Live>, agent: &Agent) {
    let state = agent.session().state();
    let uid = state.start().map(|start| start.uid.clone());
    let draft = Draft::new(state.seq(), "");
    live.send_replace(Present { uid, recent: VecDeque::new(), draft });

    // Events from scopes below the agent's own are its subagents'.
    let ctx = agent.context();
    let own = ctx.clone();
    let present = live.clone();
    ctx.on(move |record: &Record, emitter| {
        if emitter.same_scope(&own) {
            present.send_modify(|present| present.add_record(record));
        }
    });
    let own = ctx.clone();
    let present = live.clone();
    ctx.on(move |delta: &Delta, emitter| {
        if emitter.same_scope(&own) {
            present.send_if_modified(|present| present.add_delta(delta));
        }
    });

    if let Ok(store) = ctx.get::<dyn Store>() {
        ctx.spawn(store_drafts(store, agent.session().id().clone(), live.subscribe()));
    }
}

/// Says that the agent is closed, so that followers turn to the store.
pub(crate) fn detach(live: &Live) {
    live.send_replace(Present::default());
}

async fn store_drafts(store: Arc<dyn Store>, id: SessionId, mut present: watch::Receiver<Present>) {
    let mut stored = Draft::default();
    while present.changed().await.is_ok() {
        // A quick reply is in the log by then, and costs no write.
        tokio::time::sleep(DRAFT_INTERVAL).await;
        let draft = present.borrow_and_update().draft.clone();
        let takes_back_text = draft.seq == stored.seq && !stored.text.is_empty();
        if draft == stored || (draft.text.is_empty() && !takes_back_text) {
            continue;
        }
        if let Err(error) = store.keep_draft(&id, &draft).await {
            tracing::warn!(session = id.as_str(), "followers get only whole replies: {error}");
            return;
        }
        stored = draft;
    }
}

/// Has `agent` offer its store each reply as it is written, for followers in other processes.
pub fn share_drafts(agent: &Agent) {
    attach(&Arc::default(), agent);
}

/// Offers the store of `agent` its session's summary, for lists. Do so when work begins and ends.
///
/// A failure is only traced, since a summary is a cache.
pub async fn keep_summary(agent: &Agent) {
    let Ok(store) = agent.context().get::<dyn Store>() else { return };
    let id = agent.session().id();
    let summary = Summary::of(id.clone(), &agent.session().state());
    if let Err(error) = store.keep_summary(&summary).await {
        tracing::warn!(session = id.as_str(), "lists may show an old status: {error}");
    }
}
