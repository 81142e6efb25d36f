//! Following a session from any record, as a reader.

use crate::live::{Live, Present, ends_draft};
use crate::reader::Reader;
use futures_util::StreamExt;
use minidsh_session::decode;
use minidsh_session_api::{Draft, Event, Record, SessionError, SessionId};
use serde::Serialize;
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

/// A follower holds about this much of a log at a time, and no file or connection between pages.
const PAGE_BYTES: usize = 4 << 20;

/// A session that is open elsewhere is asked for news this often, from just after news to when quiet.
const SHORTEST_POLL: Duration = Duration::from_millis(20);
const LONGEST_POLL: Duration = Duration::from_millis(500);

/// Text that comes faster than this is handed on in one piece.
const TEXT_INTERVAL: Duration = Duration::from_millis(15);

/// What a follower gets. As JSON it is `{"type": …, "data": …}`.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "type", content = "data", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Update {
    /// The next record, with no gap. An `assistant/message` has the whole of its reply, and takes
    /// the place of any text before it.
    Record(Box<Record>),
    /// More of the reply that is being written. One who joins late first gets all of it so far.
    Text(String),
    /// The text of the reply so far is void, as when its request is tried again.
    Discard,
}

/// One reader's place in a session. All its methods are cancel-safe.
pub(crate) struct Follower {
    reader: Reader,
    id: SessionId,
    /// Held so that an agent that is opened later finds the same channel.
    _live: Arc<Live>,
    present: watch::Receiver<Present>,
    /// That of the session that it began with. After a delete, the id may name someone else's.
    uid: Option<String>,
    was_open_here: bool,
    next_seq: u64,
    ready: VecDeque<Update>,
    /// The text that was handed on of the reply that is being written.
    text: String,
    poll_interval: Duration,
}

impl Follower {
    pub(crate) fn new(reader: &Reader, id: SessionId, from: u64) -> Self {
        let live = reader.live(&id);
        Follower {
            reader: reader.clone(),
            id,
            present: live.subscribe(),
            _live: live,
            uid: None,
            was_open_here: false,
            next_seq: from.max(1),
            ready: VecDeque::new(),
            text: String::new(),
            poll_interval: SHORTEST_POLL,
        }
    }

    /// The next update, whenever it comes.
    pub(crate) async fn next(&mut self) -> Result<Update, SessionError> {
        loop {
            if let Some(update) = self.ready.pop_front() {
                return Ok(update);
            }
            if !self.text.is_empty() {
                sleep(TEXT_INTERVAL).await;
            }
            if self.fetch_records().await? {
                continue;
            }
            self.fetch_text().await?;
            if self.ready.is_empty() {
                self.news().await;
            }
        }
    }

    /// The next record, or none if the log has no more for now.
    pub(crate) async fn next_record(&mut self) -> Result<Option<Box<Record>>, SessionError> {
        if self.ready.is_empty() {
            self.fetch_records().await?;
        }
        match self.ready.pop_front() {
            Some(Update::Record(record)) => Ok(Some(record)),
            _ => Ok(None),
        }
    }

    /// Whether an agent in this process had the session open when records were last fetched.
    pub(crate) fn was_open_here(&self) -> bool {
        self.was_open_here
    }

    /// Waits until there may be more.
    pub(crate) async fn news(&mut self) {
        let patience = if self.was_open_here { Duration::MAX } else { self.poll_interval };
        if timeout(patience, self.present.changed()).await.is_err() {
            self.poll_interval = (self.poll_interval * 2).min(LONGEST_POLL);
        }
    }

    /// Returns whether there were any.
    async fn fetch_records(&mut self) -> Result<bool, SessionError> {
        let records = match self.recent_records()? {
            Some(records) => records,
            None => self.stored_records().await?,
        };
        let has_any = !records.is_empty();
        for record in records {
            self.next_seq = record.seq + 1;
            if ends_draft(&record.event) {
                self.text.clear();
            }
            self.hand_on(Update::Record(Box::new(record)));
        }
        Ok(has_any)
    }

    /// The records from `next_seq` on, if this process can tell without the store.
    fn recent_records(&mut self) -> Result<Option<Vec<Record>>, SessionError> {
        let present = self.present.borrow_and_update();
        self.was_open_here = present.uid.is_some();
        let Some(uid) = &present.uid else { return Ok(None) };
        check_uid(&mut self.uid, uid, &self.id)?;
        if self.next_seq > present.draft.seq {
            return Ok(Some(Vec::new()));
        }
        let first = present.recent.iter().position(|record| record.seq == self.next_seq);
        Ok(first.map(|first| present.recent.range(first..).cloned().collect()))
    }

    async fn stored_records(&mut self) -> Result<Vec<Record>, SessionError> {
        let page =
            in_own_task(read_page(self.reader.clone(), self.id.clone(), self.next_seq)).await?;
        if !page.is_empty() || self.uid.is_none() {
            self.check_stored_uid().await?;
        }
        Ok(page)
    }

    /// Checks that the id still names the same session, or notes which one it names.
    pub(crate) async fn check_stored_uid(&mut self) -> Result<(), SessionError> {
        let first = in_own_task(read_first(self.reader.clone(), self.id.clone())).await?;
        match first.map(|record| record.event) {
            Some(Event::SessionStart(start)) => check_uid(&mut self.uid, &start.uid, &self.id),
            _ => Ok(()),
        }
    }

    async fn fetch_text(&mut self) -> Result<(), SessionError> {
        let draft = match self.live_draft() {
            Some(draft) => Some(draft),
            None => in_own_task(read_draft(self.reader.clone(), self.id.clone())).await?,
        };
        let Some(draft) = draft.filter(|draft| draft.seq + 1 == self.next_seq) else {
            return Ok(());
        };
        if draft.text != self.text && self.live_draft().is_none() {
            self.check_stored_uid().await?;
        }
        if !draft.text.starts_with(&self.text) {
            self.text.clear();
            self.hand_on(Update::Discard);
        }
        if draft.text.len() > self.text.len() {
            self.hand_on(Update::Text(draft.text[self.text.len()..].to_owned()));
            self.text = draft.text;
        }
        Ok(())
    }

    fn live_draft(&self) -> Option<Draft> {
        let present = self.present.borrow();
        if present.uid.is_some() && present.uid == self.uid {
            Some(present.draft.clone())
        } else {
            None
        }
    }

    fn hand_on(&mut self, update: Update) {
        self.ready.push_back(update);
        self.poll_interval = SHORTEST_POLL;
    }
}

fn check_uid(known: &mut Option<String>, found: &str, id: &SessionId) -> Result<(), SessionError> {
    if known.get_or_insert_with(|| found.to_owned()) == found {
        Ok(())
    } else {
        Err(SessionError::NotFound(id.to_string()))
    }
}

/// Reads in a task of its own. A consumer may stop polling at any point, and must not then keep a
/// permit to read, or a connection, from everyone else.
async fn in_own_task<T: Send + 'static>(
    read: impl Future<Output = Result<T, SessionError>> + Send + 'static,
) -> Result<T, SessionError> {
    let task = AbortOnDropHandle::new(tokio::spawn(read));
    task.await.unwrap_or_else(|panic| Err(SessionError::store("read", panic)))
}

async fn read_first(reader: Reader, id: SessionId) -> Result<Option<Record>, SessionError> {
    let _permit = reader.read_permit().await;
    decode(reader.store().read(&id, 1), 1).next().await.transpose()
}

async fn read_draft(reader: Reader, id: SessionId) -> Result<Option<Draft>, SessionError> {
    reader.store().draft(&id).await
}

async fn read_page(reader: Reader, id: SessionId, from: u64) -> Result<Vec<Record>, SessionError> {
    let _permit = reader.read_permit().await;
    let mut stored = reader.store().read(&id, from);
    let mut page = Vec::new();
    let mut page_bytes = 0;
    while page_bytes < PAGE_BYTES {
        let bytes = match stored.next().await {
            // A writer may be in the middle of that batch.
            None | Some(Err(SessionError::TornTail { .. })) => break,
            Some(bytes) => bytes?,
        };
        page_bytes += bytes.len();
        page.push(Record::decode(from + page.len() as u64, &bytes)?);
    }
    Ok(page)
}
