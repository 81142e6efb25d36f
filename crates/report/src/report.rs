//! A log with those of its subagents, and the forms in which it can be shown.

use crate::explain::Explanation;
use crate::outline::Outline;
use crate::{atif, html, markdown, reader};
use minidsh_message::escape;
use minidsh_session_api::{Event, Record, SessionError};
use serde_json::Value;
use std::collections::HashMap;
use std::fmt;

/// A session that has been read, and can be shown in any form.
pub struct Report<'a> {
    pub(crate) outline: Outline<'a>,
}

impl<'a> Report<'a> {
    /// Reads one log.
    ///
    /// # Errors
    ///
    /// Fails if a record cannot follow those before it, such as the end of a step that never
    /// started. The error names the record. A log that ends in the middle of a turn is no error.
    pub fn new(records: &'a [Record]) -> Result<Self, SessionError> {
        Report::with_subagents(records, [])
    }

    /// Reads a log with those of its subagents, at any depth and in any order. A subagent whose
    /// log is not among them is only named.
    ///
    /// # Errors
    ///
    /// As for [`new`](Self::new), in any of the logs.
    pub fn with_subagents(
        records: &'a [Record],
        subagents: impl IntoIterator<Item = &'a [Record]>,
    ) -> Result<Self, SessionError> {
        let mut by_id = HashMap::new();
        for log in subagents {
            if let Some(Event::SessionStart(start)) = log.first().map(|record| &record.event) {
                by_id.insert(start.id.as_str(), log);
            }
        }
        Ok(Report { outline: reader::read_family(records, &mut by_id)? })
    }

    /// A web page that loads nothing from outside.
    pub fn html(&self) -> String {
        // The whole page is escaped at once, so that no field can be forgotten.
        escape::visible(&html::page(&self.outline).into_string())
    }

    /// What that page shows, to [embed](crate::embed) in another.
    pub fn html_body(&self) -> String {
        escape::visible(&html::body(&self.outline).into_string())
    }

    /// CommonMark, with all of the log's text in code blocks and code spans.
    pub fn markdown(&self) -> String {
        escape::visible(&markdown::page(&self.outline))
    }

    /// Where the tokens and the money went.
    pub fn explain(&self) -> Explanation {
        Explanation::of(&self.outline)
    }

    /// The session in the Agent Trajectory Interchange Format, which Harbor and Terminal-Bench take.
    pub fn atif(&self) -> Value {
        atif::trajectory(&self.outline)
    }
}

impl fmt::Debug for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Report").field("session", &self.outline.session_id()).finish()
    }
}
