//! Reading an event where it lies. A field that is missing, null or of another type reads as empty.

/// JSON that borrows its texts. Its `get` gives null for what is missing.
pub(super) type Field<'a> = serde_json_borrow::Value<'a>;

pub(super) fn text<'a>(field: &'a Field<'a>) -> &'a str {
    field.as_str().unwrap_or_default()
}

pub(super) fn count(field: &Field<'_>) -> u64 {
    field.as_u64().unwrap_or(0)
}

pub(super) fn list<'a>(field: &'a Field<'a>) -> &'a [Field<'a>] {
    field.as_array().unwrap_or_default()
}
