//! Renders a session's log as one self-contained page, in [`html`] or [`markdown`].
//!
//! A page grows in step with its log, and all that a user, a model or a tool wrote stays text.
//!
//! ```
//! use minidsh_session_api::*;
//!
//! let events: [Event; 4] = [
//!     SessionStart::new(FORMAT, "s", "uid").into(),
//!     TurnStart::new().into(),
//!     StepStart::new().into(),
//!     UserMessage::new("Is <b> bold?", USER).into(),
//! ];
//! let records = Vec::from_iter((1..).zip(events).map(|(seq, event)| Record::new(seq, 0, event)));
//!
//! assert!(minidsh_report::html(&records)?.contains("Is &lt;b&gt; bold?"));
//! # Ok::<(), SessionError>(())
//! ```

mod call;
mod html;
mod markdown;
mod note;
mod outline;
mod views;
mod words;

use minidsh_session_api::{Record, SessionError};
use outline::Outline;

/// A whole log as an HTML page that loads nothing: a timeline, a chart of the context, diffs,
/// approvals, and each step's request.
///
/// Fails if the records break the log's grammar. A log that ends in the middle of a turn does not.
pub fn html(records: &[Record]) -> Result<String, SessionError> {
    Ok(words::visible(&html::page(&Outline::of(records)?).into_string()))
}

/// A whole log as CommonMark, with all of its text in code blocks and code spans.
///
/// Fails as [`html`] does.
pub fn markdown(records: &[Record]) -> Result<String, SessionError> {
    Ok(words::visible(&markdown::page(&Outline::of(records)?)))
}
