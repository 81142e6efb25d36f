//! Two files that all the workers append to.
//!
//! The *ledger* has a line for each payment, and stands for the world outside. The *holds* file says
//! which worker opened and closed which session, and when.

use anyhow::{Context, Result};
use minidsh_session_api::SessionId;
use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

const LEDGER: &str = "ledger";
const HOLDS: &str = "holds";

/// The ledger's line for one payment.
pub(crate) fn payment(session: impl Display, number: impl Display) -> String {
    format!("{session} {number}")
}

pub(crate) fn record_payment(folder: &Path, payment: &str) -> io::Result<()> {
    append_line(&folder.join(LEDGER), payment)
}

pub(crate) fn read_ledger(folder: &Path) -> io::Result<String> {
    fs::read_to_string(folder.join(LEDGER))
}

/// A worker has opened or closed a session.
pub(crate) struct HoldChange {
    /// As [`now`] gives it.
    pub(crate) time: f64,
    pub(crate) pid: u32,
    pub(crate) session: String,
    pub(crate) opened: bool,
}

impl HoldChange {
    fn parse(line: &str) -> Option<HoldChange> {
        let mut words = line.split_whitespace();
        let time = words.next()?.parse().ok()?;
        let pid = words.next()?.parse().ok()?;
        let session = words.next()?.to_owned();
        let opened = words.next()?.parse().ok()?;
        Some(HoldChange { time, pid, session, opened })
    }
}

pub(crate) fn record_opened(folder: &Path, id: &SessionId) -> io::Result<()> {
    record_hold_change(folder, id, true)
}

pub(crate) fn record_closed(folder: &Path, id: &SessionId) -> io::Result<()> {
    record_hold_change(folder, id, false)
}

fn record_hold_change(folder: &Path, id: &SessionId, opened: bool) -> io::Result<()> {
    let line = format!("{} {} {id} {opened}", now(), std::process::id());
    append_line(&folder.join(HOLDS), &line)
}

pub(crate) fn read_hold_changes(folder: &Path) -> Result<Vec<HoldChange>> {
    let text = fs::read_to_string(folder.join(HOLDS))?;
    // A worker may be writing the last line just now.
    let whole_lines = text.split_inclusive('\n').filter(|line| line.ends_with('\n'));
    let parse =
        |line| HoldChange::parse(line).with_context(|| format!("{HOLDS} has the line {line:?}"));
    whole_lines.map(parse).collect()
}

/// Seconds since 1970, which unlike an `Instant` can be compared between processes.
pub(crate) fn now() -> f64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64()
}

fn append_line(path: &Path, line: &str) -> io::Result<()> {
    let mut file = File::options().create(true).append(true).open(path)?;
    // One write, so that the lines of several workers neither mix nor tear.
    file.write_all(format!("{line}\n").as_bytes())
}
