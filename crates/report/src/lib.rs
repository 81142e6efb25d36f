//! Renders a session's log as one page for people to read, in [`html`] or [`markdown`].
//!
//! A *log* is the list of [`Record`]s that holds all that happened in a session. A report shows it as
//! turns and steps, with each tool call, its approvals and its result. It is made from the records
//! alone, so it needs no model, no tools and no store. Get the records from an open session
//! (a [`Session`](session_api::Session)'s `records`), or write them out as here:
//!
//! ```
//! use minidsh_report::session_api::{
//!     FORMAT, Record, SessionStart, StepStart, TurnStart, USER, UserMessage,
//! };
//!
//! let records = [
//!     Record::new(1, 0, SessionStart::new(FORMAT, "demo", "uid")),
//!     Record::new(2, 0, TurnStart::new()),
//!     Record::new(3, 0, StepStart::new()),
//!     Record::new(4, 0, UserMessage::new("Is <b> bold?", USER)),
//! ];
//!
//! let html = minidsh_report::html(&records)?;
//! assert!(html.contains("Is &lt;b&gt; bold?"));
//!
//! let markdown = minidsh_report::markdown(&records)?;
//! assert!(markdown.starts_with("# Session `demo`"));
//! assert!(markdown.contains("```text\nIs <b> bold?\n```"));
//! # Ok::<(), minidsh_report::session_api::SessionError>(())
//! ```
//!
//! A [`Report`] also takes the logs of subagents, [explains](Report::explain) where the money went,
//! and writes the [trajectory format](Report::atif) of other tools.
//!
//! All that a user, a model or a tool wrote stays text: its markup is never rendered, and its control
//! characters are spelled out. The size of a page is proportional to that of its log.
//!
//! # Limits
//!
//! - Nothing is redacted. A report holds the prompts, the files that were read and the output of
//!   commands.
//! - The log and the page are both held in memory.

mod atif;
mod bill;
mod call;
pub mod embed;
mod explain;
mod html;
mod markdown;
mod note;
mod outline;
mod parts;
mod reader;
mod report;
mod standing;
mod step;
mod summary;
mod views;
mod words;

pub use explain::Explanation;
pub use minidsh_session_api as session_api;
pub use report::Report;

use minidsh_session_api::{Record, SessionError};

/// Renders a whole log as an HTML page that loads nothing from outside.
///
/// The page has a timeline, a chart of the requests' sizes, diffs, approvals, and each step's request
/// as the model saw it.
///
/// # Errors
///
/// Fails if a record cannot follow those before it, such as the end of a step that never started.
/// The error names the record. A log that ends in the middle of a turn is no error.
pub fn html(records: &[Record]) -> Result<String, SessionError> {
    Ok(Report::new(records)?.html())
}

/// Renders a whole log as CommonMark, with all of the log's text in code blocks and code spans.
///
/// # Errors
///
/// Fails as [`html`] does.
pub fn markdown(records: &[Record]) -> Result<String, SessionError> {
    Ok(Report::new(records)?.markdown())
}
