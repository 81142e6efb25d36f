//! Chat Completions: telling which call a fragment belongs to.
//!
//! The protocol says by `index`. Real servers leave that out or never change it, and likewise leave
//! out, repeat or keep changing the `id` and the name.

use crate::text;
use minidsh_llm_api::{Delta, ErrorKind, ModelError};
use minidsh_message::Block;
use serde_json::{Value, json};

/// Above the loop's own limit. It keeps the search for a fragment's call short.
const MAX_CALLS: usize = 2048;

#[derive(Default)]
struct Partial {
    index: Option<u64>,
    id: String,
    name: String,
    arguments: String,
    data: Value,
}

#[derive(Default)]
pub(crate) struct Calls(Vec<Partial>);

impl Calls {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn add(
        &mut self,
        fragment: &Value,
        deltas: &mut Vec<Delta>,
    ) -> Result<(), ModelError> {
        let (index, id, name) = (
            fragment["index"].as_u64(),
            text(&fragment["id"]),
            text(&fragment["function"]["name"]),
        );
        let arguments = match &fragment["function"]["arguments"] {
            object @ Value::Object(_) => object.to_string(),
            other => text(other).to_owned(),
        };
        let in_place = |call: &Partial| index.is_none() || call.index == index;
        let by_id =
            self.0.iter().rposition(|call| in_place(call) && !id.is_empty() && call.id == id);
        let known = by_id.or_else(|| self.0.iter().rposition(in_place));
        let at = match known.filter(|at| !self.0[*at].is_ended_by(index, id, name, &arguments)) {
            Some(at) => at,
            None if self.0.len() == MAX_CALLS => {
                return Err(ModelError::new(
                    ErrorKind::Other,
                    format!("the reply has more than {MAX_CALLS} tool calls"),
                ));
            }
            None => {
                self.0.push(Partial { index, ..Partial::default() });
                self.0.len() - 1
            }
        };
        let call = &mut self.0[at];
        if call.id.is_empty() {
            call.id = id.into();
        }
        if !name.is_empty() && call.name.is_empty() {
            deltas.push(Delta::call(at as u64, name));
        }
        if call.name.is_empty() || call.name != name && call.arguments.is_empty() {
            call.name.push_str(name);
        }
        if fragment["extra_content"].is_object() {
            call.data = json!({"extra_content": fragment["extra_content"]});
        }
        call.arguments.push_str(&arguments);
        deltas.extend((!arguments.is_empty()).then_some(Delta::arguments(at as u64, arguments)));
        Ok(())
    }

    pub(crate) fn finish(self, blocks: &mut Vec<Block>) -> Vec<(String, String, String)> {
        let real =
            self.0.into_iter().filter(|call| !(call.name.is_empty() && call.arguments.is_empty()));
        Vec::from_iter(real.map(|call| {
            blocks.push(Block::call(call.data));
            (call.id, call.name, call.arguments)
        }))
    }
}

impl Partial {
    /// Whether a fragment in this call's place begins another call. Only one with a name can.
    fn is_ended_by(&self, index: Option<u64>, id: &str, name: &str, arguments: &str) -> bool {
        if name.is_empty() || self.name.is_empty() {
            return false;
        }
        let another_id = !id.is_empty() && !self.id.is_empty() && id != self.id;
        let begins = arguments.trim_start().starts_with('{')
            || arguments.is_empty() && (name != self.name || index.is_none());
        another_id
            || begins
                && self.arguments.trim_end().ends_with('}')
                && serde_json::from_str::<Value>(&self.arguments).is_ok()
    }
}
