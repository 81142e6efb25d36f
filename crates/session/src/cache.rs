//! A cache of what a long log folds to, so that opening it reads only the records since.
//!
//! It is never the truth. Whatever is wrong with it, the log is read from its start instead.

use crate::sender_ids::SenderIds;
use minidsh_session_api::{CachedState, Projection, State, Writer};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::collections::BTreeMap;

/// Another release may fold the same log to something else. Raise the number after the dash if this one comes to.
const MADE_BY: &str = concat!(env!("CARGO_PKG_VERSION"), "-1");

/// Reading fewer records than this is as quick as reading a cache.
const MIN_RECORDS: u64 = 256;
/// A conversation that was never compacted has about three records for each message, and its cache
/// would be as large as its log.
const MIN_RECORDS_PER_MESSAGE: u64 = 4;

#[derive(Serialize, Deserialize)]
struct Contents<'a> {
    made_by: Cow<'a, str>,
    state: CachedState,
    sender_ids: Cow<'a, SenderIds>,
    projections: Cow<'a, BTreeMap<String, CachedProjection>>,
}

#[derive(Clone, Serialize, Deserialize)]
struct CachedProjection {
    /// The last record that it has taken in.
    seq: u64,
    version: u32,
    json: String,
}

/// What an open session knows of its cache.
#[derive(Default)]
pub(crate) struct Cache {
    /// The cache has nothing of the records after this one, or lacks a projection that has needed them.
    covers_up_to: u64,
    /// Those that are not asked for in this process are passed on as they are.
    projections: BTreeMap<String, CachedProjection>,
}

impl Cache {
    /// The cache that `writer` has, with the state and the ids that it holds.
    pub(crate) async fn load(writer: &mut dyn Writer) -> Option<(Cache, State, SenderIds)> {
        if writer.last_seq() < MIN_RECORDS {
            return None;
        }
        let contents: Contents = serde_json::from_slice(&writer.take_cache().await?).ok()?;
        let state = contents.state.into_state();
        if contents.made_by != MADE_BY || state.seq() > writer.last_seq() {
            return None;
        }
        let cache =
            Cache { covers_up_to: state.seq(), projections: contents.projections.into_owned() };
        Some((cache, state, contents.sender_ids.into_owned()))
    }

    /// Fills the empty `projection` as far as it can, and gives the last record that it has then taken in.
    pub(crate) fn restore(&mut self, projection: &mut dyn Projection) -> u64 {
        let version = projection.cache_version();
        let Some(cacheable) = projection.as_cacheable() else { return 0 };
        let seq = match self.projections.get(cacheable.cache_name()) {
            Some(cached)
                if cached.version == version
                    && cacheable.restore_from_cache(&cached.json).is_ok() =>
            {
                cached.seq
            }
            _ => 0,
        };
        self.covers_up_to = self.covers_up_to.min(seq);
        seq
    }

    /// Whether a new one is worth making. Its cost is spread over at least as many new records as it
    /// has messages, so a step still costs only what is new in it.
    pub(crate) fn is_due(&self, state: &State) -> bool {
        let messages = state.surface().messages().len() as u64;
        let uncovered = state.seq() - self.covers_up_to;
        uncovered >= MIN_RECORDS.max(messages) && state.seq() >= MIN_RECORDS_PER_MESSAGE * messages
    }

    /// Takes in `projection`, which has had the records up to `seq`.
    pub(crate) fn note(&mut self, projection: &mut dyn Projection, seq: u64) {
        let version = projection.cache_version();
        if let Some(cacheable) = projection.as_cacheable()
            && let Ok(json) = cacheable.to_cache()
        {
            self.projections
                .insert(cacheable.cache_name().to_owned(), CachedProjection { seq, version, json });
        }
    }

    /// The bytes of a new cache, unless `state` is in the middle of a step.
    pub(crate) fn encode(&mut self, state: &State, sender_ids: &SenderIds) -> Option<Vec<u8>> {
        self.covers_up_to = state.seq();
        let contents = Contents {
            made_by: MADE_BY.into(),
            state: CachedState::of(state)?,
            sender_ids: Cow::Borrowed(sender_ids),
            projections: Cow::Borrowed(&self.projections),
        };
        serde_json::to_vec(&contents).ok()
    }
}
