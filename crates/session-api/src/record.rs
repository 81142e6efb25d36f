//! A record: one flat JSON object.

use crate::depth_limit::DepthLimit;
use crate::{Event, FORMAT, SessionError};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;
use std::borrow::Cow;

const MIB: usize = 1024 * 1024;

/// The most bytes in one encoded record.
pub const MAX_RECORD_BYTES: usize = 256 * MIB;

/// Most records fit in this, and so are encoded with one allocation.
const USUAL_RECORD_BYTES: usize = 256;

/// An event, with its place and time in the log.
///
/// It is stored as one flat JSON object: `seq`, `time` and `type`, and then the event's fields.
///
/// ```
/// use minidsh_session_api::{Record, USER, UserMessage};
///
/// let record = Record::new(4, 1000, UserMessage::new("Hello", USER));
/// let bytes = record.encode()?;
/// assert_eq!(
///     bytes,
///     br#"{"seq":4,"time":1000,"type":"user/message","content":"Hello","source":"user"}"#
/// );
/// assert_eq!(Record::decode(4, &bytes)?, record);
/// # Ok::<(), minidsh_session_api::SessionError>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Record {
    /// Counts from 1, without gaps.
    pub seq: u64,
    /// Milliseconds since 1970, UTC.
    pub time: u64,
    /// What happened.
    pub event: Event,
}

/// The fields that every record has.
#[derive(Serialize, Deserialize)]
struct Head<'a> {
    seq: u64,
    time: u64,
    #[serde(rename = "type", borrow)]
    kind: Cow<'a, str>,
}

impl Record {
    /// Puts a record together.
    pub fn new(seq: u64, time: u64, event: impl Into<Event>) -> Self {
        Record { seq, time, event: event.into() }
    }

    /// The record as one line of JSON, without a line end.
    ///
    /// # Errors
    ///
    /// [`SessionError::Rejected`] if it could not be read back: it is larger than
    /// [`MAX_RECORD_BYTES`], or nests deeper than 120 levels.
    pub fn encode(&self) -> Result<Vec<u8>, SessionError> {
        let mut bytes = Vec::with_capacity(USUAL_RECORD_BYTES);
        let mut serializer =
            serde_json::Serializer::with_formatter(&mut bytes, DepthLimit::default());
        if let Err(error) = self.serialize(&mut serializer) {
            return Err(SessionError::rejected(self, error.to_string()));
        }
        if bytes.len() > MAX_RECORD_BYTES {
            let rule = format!("it is larger than {} MiB", MAX_RECORD_BYTES / MIB);
            return Err(SessionError::rejected(self, rule));
        }
        Ok(bytes)
    }

    /// Reads the record that a store holds at `seq`.
    ///
    /// Fields that this release does not know are passed over. A type or a value that it does not
    /// know gives an [`Event::Unknown`].
    ///
    /// # Errors
    ///
    /// - [`SessionError::Damaged`] if `bytes` are not a record, or are one with another `seq`.
    /// - [`SessionError::NewerFormat`] if this is the first record, and names a later format.
    pub fn decode(seq: u64, bytes: &[u8]) -> Result<Self, SessionError> {
        let json = str::from_utf8(bytes).map_err(|error| SessionError::damaged(seq, error))?;
        // Checked before the rest, since a later format may lay out even the head differently.
        if seq == 1 {
            Self::check_format(bytes)?;
        }

        let damaged = |error: serde_json::Error| SessionError::damaged(seq, error);
        let head: Head = serde_json::from_str(json).map_err(damaged)?;
        if head.seq != seq {
            let cause = format!("it has seq {}, so records are missing or repeated", head.seq);
            return Err(SessionError::damaged(seq, cause));
        }
        let event = Event::parse(&head.kind, json).map_err(damaged)?;
        Ok(Record { seq, time: head.time, event })
    }

    /// Checks that `first`, the start of a log, names no format newer than [`FORMAT`].
    ///
    /// # Errors
    ///
    /// [`SessionError::NewerFormat`] if it does. Bytes that name no format at all pass.
    pub fn check_format(first: &[u8]) -> Result<(), SessionError> {
        let Ok(start) = serde_json::from_slice::<Value>(first) else { return Ok(()) };
        match start["format"].as_u64() {
            Some(format) if format > u64::from(FORMAT) => Err(SessionError::NewerFormat { format }),
            _ => Ok(()),
        }
    }
}

impl Serialize for Record {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Flat<'a> {
            #[serde(flatten)]
            head: Head<'a>,
            #[serde(flatten)]
            event: &'a Event,
        }
        let head = Head { seq: self.seq, time: self.time, kind: self.event.kind().into() };
        Flat { head, event: &self.event }.serialize(serializer)
    }
}

#[cfg(test)]
mod tests;
