//! Two files that all the workers append to: the ledger of effects, and who held which session when.

use anyhow::{Context, Result};
use minidsh_session_api::SessionId;
use std::io::{self, Write};
use std::time::{SystemTime, UNIX_EPOCH};
use std::{fmt::Display, fs, path::Path};

pub(crate) const LEDGER: &str = "ledger";
const HOLDS: &str = "holds";

/// A worker has opened or closed a session.
pub(crate) struct Entry {
    pub(crate) time: f64,
    pub(crate) pid: u32,
    pub(crate) session: String,
    pub(crate) opened: bool,
}

pub(crate) fn now() -> f64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64()
}

/// One write, so that lines neither mix nor tear.
pub(crate) fn append(file: &Path, line: impl Display) -> io::Result<()> {
    fs::File::options()
        .create(true)
        .append(true)
        .open(file)?
        .write_all(format!("{line}\n").as_bytes())
}

pub(crate) fn note(folder: &Path, id: &SessionId, opened: bool) -> io::Result<()> {
    append(&folder.join(HOLDS), format_args!("{} {} {id} {opened}", now(), std::process::id()))
}

pub(crate) fn entries(folder: &Path) -> Result<Vec<Entry>> {
    let parse = |line: &str| {
        let mut words = line.split_whitespace();
        Some(Entry {
            time: words.next()?.parse().ok()?,
            pid: words.next()?.parse().ok()?,
            session: words.next()?.into(),
            opened: words.next()?.parse().ok()?,
        })
    };
    let text = fs::read_to_string(folder.join(HOLDS))?;
    let whole = text.split_inclusive('\n').filter(|line| line.ends_with('\n'));
    whole
        .map(|line| parse(line).with_context(|| format!("{HOLDS} has the line {line:?}")))
        .collect()
}
