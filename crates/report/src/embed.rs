//! The parts of the HTML page, for a page of your own that shows sessions.
//!
//! Such a page has [`STYLE`], then any [report's body](crate::Report::html_body) in an element of
//! the class `report`, and at its end the [`dialog`] and [`SCRIPT`]. The body may be replaced as
//! the session goes on.

use crate::html;
use minidsh_message::escape;

/// The CSS. It styles the whole page, in light and dark.
pub const STYLE: &str = include_str!("html/page.css");

/// The JavaScript that shows what the model saw.
pub const SCRIPT: &str = include_str!("html/request.js");

/// The element in which [`SCRIPT`] shows it.
pub fn dialog() -> String {
    html::dialog().into_string()
}

/// What a call would do, as HTML: a diff in colour, or else the text as it is.
pub fn preview(text: &str) -> String {
    escape::visible(&html::preview(text).into_string())
}

/// The source by which a content security policy admits this `script`.
pub fn script_source(script: &str) -> String {
    html::script_source(script)
}
