//! How a server's failure is told to people.

use std::fmt;

/// The event that says that a server, or one of its tools, cannot be used.
///
/// It is emitted in the context given to [`McpConfig::connect`](crate::McpConfig::connect): while
/// connecting, and later if a changed list of tools cannot be used.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct McpProblem {
    /// The server's name in the configuration.
    pub server: String,
    /// What is wrong.
    pub detail: String,
}

impl fmt::Display for McpProblem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "MCP server {:?}: {}", self.server, self.detail)
    }
}

/// An error's message, without the URL that reqwest adds, which may hold a token, and without the
/// type names and advice that rmcp adds for programmers.
pub(crate) fn plain_message(error: impl ToString) -> String {
    let full_message = error.to_string();
    let mut message = full_message.as_str();
    if let Some((_type_names, cause)) = message.split_once("] error: ") {
        message = cause;
    }
    for unwanted in [" for url (", "; raise it with"] {
        if let Some((before, _)) = message.split_once(unwanted) {
            message = before;
        }
    }
    message.to_owned()
}

#[cfg(test)]
mod tests {
    use super::plain_message;

    #[test]
    fn a_message_loses_its_url_and_what_is_meant_for_programmers() {
        let cases = [
            ("connection closed", "connection closed"),
            ("Transport [rmcp::Worker] error: broken pipe", "broken pipe"),
            ("no answer for url (http://127.0.0.1/?key=secret)", "no answer"),
            ("too large; raise it with max_size for url (http://127.0.0.1/)", "too large"),
        ];
        for (error, expected) in cases {
            assert_eq!(plain_message(error), expected, "{error}");
        }
    }
}
