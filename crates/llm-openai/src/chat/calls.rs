//! Telling which call a fragment belongs to.
//!
//! A call is streamed in fragments, and those of several calls may be mixed. The protocol tells them
//! apart by `index`. Real servers leave that out or never change it, and likewise leave out, repeat or
//! keep changing the `id` and the name.

use super::field::{Field, text};
use minidsh_llm_api::{Delta, ErrorKind, ModelError};
use minidsh_message::serde::de::IgnoredAny;
use serde_json::{Value, json};

/// Above the loop's own limit. It keeps the search for a fragment's call short.
const MAX_CALLS: usize = 2048;

/// The calls of the reply that is being read.
#[derive(Default)]
pub(super) struct Calls(Vec<Call>);

/// A call as far as it has come.
#[derive(Default)]
pub(super) struct Call {
    /// The `index` of its first fragment.
    index: Option<u64>,
    pub(super) id: String,
    pub(super) name: String,
    pub(super) arguments: String,
    /// What the provider attached to it, or null.
    pub(super) attached: Value,
}

/// One item of a delta's `tool_calls`. A text that it lacks is empty.
struct Fragment<'a> {
    index: Option<u64>,
    id: &'a str,
    name: &'a str,
    arguments: String,
    /// Where Gemini puts its signature.
    extra_content: &'a Field<'a>,
}

impl<'a> Fragment<'a> {
    fn read(item: &'a Field<'a>) -> Self {
        let function = item.get("function");
        // The protocol has the arguments as text, but a server may send the object itself.
        let arguments = match function.get("arguments") {
            object @ Field::Object(_) => Value::from(object).to_string(),
            other => text(other).to_owned(),
        };
        Fragment {
            index: item.get("index").as_u64(),
            id: text(item.get("id")),
            name: text(function.get("name")),
            arguments,
            extra_content: item.get("extra_content"),
        }
    }
}

impl Calls {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn add(
        &mut self,
        item: &Field<'_>,
        deltas: &mut Vec<Delta>,
    ) -> Result<(), ModelError> {
        let fragment = Fragment::read(item);
        let position = match self.continued_by(&fragment) {
            Some(position) => position,
            None => self.begin(fragment.index)?,
        };
        // Deltas name a call by its position, since the server's index may not tell calls apart.
        self.0[position].add(fragment, position as u64, deltas);
        Ok(())
    }

    /// The calls, without any that got neither a name nor arguments.
    pub(super) fn finish(self) -> impl Iterator<Item = Call> {
        self.0.into_iter().filter(|call| !call.name.is_empty() || !call.arguments.is_empty())
    }

    /// The position of the call that `fragment` is more of, unless it begins a new one.
    ///
    /// Of the calls at its index, that is the one with its id, or else the latest.
    fn continued_by(&self, fragment: &Fragment) -> Option<usize> {
        let at_its_index = |call: &Call| fragment.index.is_none() || call.index == fragment.index;
        let has_its_id = |call: &Call| !fragment.id.is_empty() && call.id == fragment.id;
        let position = match self.0.iter().rposition(|call| at_its_index(call) && has_its_id(call))
        {
            Some(position) => position,
            None => self.0.iter().rposition(at_its_index)?,
        };
        if self.0[position].is_ended_by(fragment) {
            return None;
        }
        Some(position)
    }

    /// Adds an empty call, and returns its position.
    fn begin(&mut self, index: Option<u64>) -> Result<usize, ModelError> {
        if self.0.len() == MAX_CALLS {
            let why = format!("the reply has more than {MAX_CALLS} tool calls");
            return Err(ModelError::new(ErrorKind::Other, why));
        }
        self.0.push(Call { index, ..Call::default() });
        Ok(self.0.len() - 1)
    }
}

impl Call {
    fn add(&mut self, fragment: Fragment, position: u64, deltas: &mut Vec<Delta>) {
        if self.id.is_empty() {
            self.id = fragment.id.to_owned();
        }
        self.add_name(fragment.name, position, deltas);
        if fragment.extra_content.is_object() {
            self.attached = json!({"extra_content": Value::from(fragment.extra_content)});
        }
        if !fragment.arguments.is_empty() {
            self.arguments.push_str(&fragment.arguments);
            deltas.push(Delta::arguments(position, fragment.arguments));
        }
    }

    fn add_name(&mut self, name: &str, position: u64, deltas: &mut Vec<Delta>) {
        if name.is_empty() {
            return;
        }
        if self.name.is_empty() {
            self.name.push_str(name);
            deltas.push(Delta::call(position, name));
        } else if name != self.name && self.arguments.is_empty() {
            // Before the arguments begin, what is no repetition is the next piece of the name.
            self.name.push_str(name);
        }
    }

    /// Whether a fragment in this call's place begins another call. Only one with a name can.
    fn is_ended_by(&self, fragment: &Fragment) -> bool {
        if fragment.name.is_empty() || self.name.is_empty() {
            return false;
        }
        let both_have_ids = !fragment.id.is_empty() && !self.id.is_empty();
        if both_have_ids && fragment.id != self.id {
            return true;
        }
        let looks_like_a_start = if fragment.arguments.is_empty() {
            // The same name at the same index, with nothing else, is only a repetition.
            fragment.name != self.name || fragment.index.is_none()
        } else {
            fragment.arguments.trim_start().starts_with('{')
        };
        looks_like_a_start && self.has_whole_arguments()
    }

    fn has_whole_arguments(&self) -> bool {
        // The first test spares most fragments a parse of all that came before them.
        self.arguments.trim_end().ends_with('}')
            && serde_json::from_str::<IgnoredAny>(&self.arguments).is_ok()
    }
}
