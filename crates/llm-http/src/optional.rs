//! Noticing that a server has refused a field which the request can do without.

use crate::words::Words;
use futures_util::{StreamExt, TryStreamExt};
use minidsh_llm_api::{ChunkStream, ErrorKind, ModelConfig, ModelError, Request};

/// How servers say that they do not take a field, as against that it is missing or has a wrong value.
const REFUSALS: &[&str] = &[
    "unsupported",
    "not supported",
    "does not support",
    "unknown",
    "unrecognized",
    "unexpected",
    "extra_forbidden",
    "not permitted",
    "not allowed",
    "must be verified",
    "only enabled when",
    "is not enabled",
];

/// A field that an adapter sends of its own accord, and that not every server takes.
#[derive(Debug, Clone, Copy)]
pub struct OptionalField {
    name: &'static str,
    other_names: &'static [&'static str],
}

impl OptionalField {
    /// The field of this `name`, in lower case.
    pub const fn new(name: &'static str) -> Self {
        OptionalField { name, other_names: &[] }
    }

    /// Adds other names, in lower case, by which an error may speak of it.
    #[must_use]
    pub const fn or(self, other_names: &'static [&'static str]) -> Self {
        OptionalField { other_names, ..self }
    }

    /// Whether it may be sent to `model`.
    pub fn is_taken_by(self, model: &ModelConfig) -> bool {
        model.takes(self.name)
    }

    fn is_named_in(self, words: &Words) -> bool {
        words.has_name(self.name) || self.other_names.iter().any(|name| words.has_name(name))
    }
}

/// `chunks`, which answer `request`, with the [refused field](ModelError::refused_field) set in an
/// error that refuses one of `fields`.
pub fn name_refused_field(
    chunks: ChunkStream,
    request: &Request,
    fields: &'static [OptionalField],
) -> ChunkStream {
    let header = request.header().clone();
    let named = chunks.map_err(move |mut error| {
        error.refused_field = refused_field(&error, &header.model, fields).map(Box::from);
        error
    });
    named.boxed()
}

fn refused_field(
    error: &ModelError,
    model: &ModelConfig,
    fields: &[OptionalField],
) -> Option<&'static str> {
    let words = Words::of(&error.message);
    if error.kind != ErrorKind::BadRequest || error.by_policy || !words.has_any(REFUSALS) {
        return None;
    }
    let mut sent = fields.iter().filter(|field| field.is_taken_by(model));
    Some(sent.find(|field| field.is_named_in(&words))?.name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_refusal_of_a_field_that_was_sent_counts() {
        let fields = [
            OptionalField::new("reasoning").or(&["reasoning_content"]),
            OptionalField::new("gone"),
        ];
        let mut model = ModelConfig::default();
        model.left_out.push("gone".into());
        let cases = [
            ("property 'reasoning_content' is unsupported", Some("reasoning")),
            ("messages.2.reasoning: Extra inputs are not permitted", Some("reasoning")),
            ("The `reasoning_content` must be passed back", None),
            ("Unsupported parameter: 'reasoning_effort'", None),
            ("Unknown parameter: 'gone'", None),
        ];
        for (message, expected) in cases {
            let error = ModelError::new(ErrorKind::BadRequest, message);
            assert_eq!(refused_field(&error, &model, &fields), expected, "{message}");
        }
    }
}
