//! The fields that are sent unless a server has refused them, as an older gateway may.

use minidsh_llm_api::ModelConfig;
use minidsh_llm_http::OptionalField;

pub(crate) const CACHE_MARKS: OptionalField = OptionalField::new("cache_control");
pub(crate) const EAGER_ARGUMENTS: OptionalField = OptionalField::new("eager_input_streaming");
pub(crate) const DISPLAY: OptionalField = OptionalField::new("display");
/// Thinking that is asked for only so that it can be shown, with no effort set.
pub(crate) const UNASKED_THINKING: OptionalField = OptionalField::new("thinking");

/// Those that a request to `model` can do without.
pub(crate) fn of(model: &ModelConfig) -> &'static [OptionalField] {
    match model.reasoning_effort {
        Some(_) => &[CACHE_MARKS, EAGER_ARGUMENTS, DISPLAY],
        None => &[CACHE_MARKS, EAGER_ARGUMENTS, DISPLAY, UNASKED_THINKING],
    }
}
