//! A record: one flat JSON object.

use crate::{Event, FORMAT, SessionError};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Map, Value};
use std::{borrow::Cow, io};

/// The most bytes in one encoded record.
pub const MAX_RECORD_BYTES: usize = 256 << 20;

/// Below the 128 levels that `serde_json` reads, so that whatever is written can be read back.
const MAX_DEPTH: usize = 120;

/// An event, with its place and time in the log.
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

    /// The record as one line of JSON. Fails if it is too large or too deep to be read back.
    pub fn encode(&self) -> Result<Vec<u8>, SessionError> {
        let mut bytes = Vec::with_capacity(256);
        let written =
            self.serialize(&mut serde_json::Serializer::with_formatter(&mut bytes, Depth(0)));
        let rule = match written {
            Ok(()) if bytes.len() <= MAX_RECORD_BYTES => return Ok(bytes),
            Ok(()) => format!("it is larger than {} MiB", MAX_RECORD_BYTES >> 20),
            Err(error) => error.to_string(),
        };
        Err(SessionError::rejected(self, rule))
    }

    /// Reads the record that a store holds at `seq`.
    pub fn decode(seq: u64, bytes: &[u8]) -> Result<Self, SessionError> {
        let damaged = |cause: &dyn std::fmt::Display| SessionError::damaged(seq, cause);
        let json = str::from_utf8(bytes).map_err(|e| damaged(&e))?;
        if seq == 1 {
            Self::check_format(bytes)?;
        }
        let head: Head = serde_json::from_str(json).map_err(|e| damaged(&e))?;
        if head.seq != seq {
            return Err(damaged(&format!(
                "it has seq {}, so records are missing or repeated",
                head.seq
            )));
        }
        let event = Event::parse(&head.kind, json).map_err(|e| damaged(&e))?;
        Ok(Record { seq, time: head.time, event })
    }

    /// Fails if `first`, the start of a log, names a format newer than [`FORMAT`].
    pub fn check_format(first: &[u8]) -> Result<(), SessionError> {
        match serde_json::from_slice::<Value>(first).ok().and_then(|start| start["format"].as_u64())
        {
            Some(format) if format > FORMAT.into() => Err(SessionError::NewerFormat { format }),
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

/// An event of a type that this release does not know.
///
/// It can be read and copied. Unless it says `"ignorable": true`, the session cannot go on past it.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(transparent)]
#[non_exhaustive]
pub struct Unknown {
    /// Its `type`.
    #[serde(skip)]
    pub kind: String,
    /// All its fields but `seq`, `time` and `type`.
    pub fields: Map<String, Value>,
}

impl Unknown {
    pub(crate) fn parse(kind: &str, json: &str) -> serde_json::Result<Self> {
        let mut fields: Map<String, Value> = serde_json::from_str(json)?;
        fields.retain(|key, _| !matches!(key.as_str(), "seq" | "time" | "type"));
        Ok(Unknown { kind: kind.into(), fields })
    }
}

/// Compact JSON that refuses to nest deeper than [`MAX_DEPTH`].
struct Depth(usize);

impl Depth {
    fn step<W: ?Sized + io::Write>(
        &mut self,
        out: &mut W,
        by: isize,
        bracket: &[u8],
    ) -> io::Result<()> {
        self.0 = self.0.saturating_add_signed(by);
        if self.0 > MAX_DEPTH {
            return Err(io::Error::other(format!("it nests deeper than {MAX_DEPTH} levels")));
        }
        out.write_all(bracket)
    }
}

impl serde_json::ser::Formatter for Depth {
    fn begin_array<W: ?Sized + io::Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.step(out, 1, b"[")
    }

    fn end_array<W: ?Sized + io::Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.step(out, -1, b"]")
    }

    fn begin_object<W: ?Sized + io::Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.step(out, 1, b"{")
    }

    fn end_object<W: ?Sized + io::Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.step(out, -1, b"}")
    }
}
