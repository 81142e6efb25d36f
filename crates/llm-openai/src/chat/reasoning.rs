//! Reading a model's reasoning, and sending it back in the form that it came in.
//!
//! The protocol has no place for reasoning, so services have made their own:
//!
//! | Where it is | Whose form that is |
//! |---|---|
//! | the field `reasoning_content` | DeepSeek, llama.cpp |
//! | the field `reasoning` | Groq, OpenRouter |
//! | the list `reasoning_details`, with the upstream provider's signatures | OpenRouter |
//! | parts of type `thinking`, in a `content` that is a list | Mistral |

use super::field::{Field, list, text};
use minidsh_llm_api::Delta;
use minidsh_message::Block;
use serde_json::{Value, json};

/// The reasoning of the reply that is being read.
#[derive(Default)]
pub(super) struct StreamedReasoning {
    text: String,
    /// The field that the text came in.
    field: &'static str,
    details: Vec<Value>,
}

impl StreamedReasoning {
    /// Takes in the reasoning that a delta has beside its content.
    pub(super) fn read_fields(&mut self, delta: &Field<'_>, deltas: &mut Vec<Delta>) {
        for field in ["reasoning_content", "reasoning"] {
            let more = text(delta.get(field));
            if !more.is_empty() {
                self.add_text(field, more, deltas);
                // Some servers send the same reasoning in both fields.
                break;
            }
        }
        for piece in list(delta.get("reasoning_details")) {
            self.add_detail(&piece.into());
        }
    }

    /// Takes in the reasoning in one part of a delta's content.
    pub(super) fn read_part(&mut self, part: &Field<'_>, deltas: &mut Vec<Delta>) {
        for thought in list(part.get("thinking")) {
            self.add_text("thinking", text(thought.get("text")), deltas);
        }
    }

    /// The block, whose data tells [`put_back`] the form. There is none if the model did not reason.
    pub(super) fn into_block(self) -> Option<Block> {
        if !self.details.is_empty() {
            return Some(Block::reasoning(self.text, json!({"reasoning_details": self.details})));
        }
        if self.text.is_empty() {
            return None;
        }
        Some(Block::reasoning(self.text, json!({"field": self.field})))
    }

    fn add_text(&mut self, field: &'static str, more: &str, deltas: &mut Vec<Delta>) {
        self.field = field;
        if !more.is_empty() {
            self.text.push_str(more);
            deltas.push(Delta::Reasoning(more.to_owned()));
        }
    }

    /// Joins the pieces of one detail, since a signature holds only for the whole text.
    fn add_detail(&mut self, piece: &Value) {
        let Value::Object(fields) = piece else {
            return;
        };
        let detail = match self.details.last_mut() {
            Some(last) if continues(last, piece) => last,
            _ => {
                self.details.push(piece.clone());
                return;
            }
        };
        for (key, value) in fields {
            if value.is_null() {
                continue;
            }
            let is_streamed = key == "text" || key == "summary";
            match (&mut detail[key], value) {
                (Value::String(so_far), Value::String(more)) if is_streamed => {
                    so_far.push_str(more)
                }
                (field, _) => *field = value.clone(),
            }
        }
    }
}

/// Whether `piece` is more of `detail`. A signature ends a detail, and an encrypted one comes whole.
fn continues(detail: &Value, piece: &Value) -> bool {
    let same_detail = detail["type"] == piece["type"] && detail["index"] == piece["index"];
    let is_signed = !crate::field::text(&detail["signature"]).is_empty();
    same_detail && !is_signed && piece["type"] != "reasoning.encrypted"
}

/// Adds a reasoning block's text and `data` to `reply`, an assistant message of a request.
pub(super) fn put_back(reply: &mut Value, reasoning: &str, data: &Value) {
    if let Some(details) = data.get("reasoning_details") {
        reply["reasoning_details"] = details.clone();
        return;
    }
    match crate::field::text(&data["field"]) {
        field @ ("reasoning_content" | "reasoning") => reply[field] = reasoning.into(),
        "thinking" => {
            let thought = json!({"type": "text", "text": reasoning});
            let mut content = vec![json!({"type": "thinking", "thinking": [thought]})];
            if let Some(answer) = reply["content"].as_str() {
                content.push(json!({"type": "text", "text": answer}));
            }
            reply["content"] = content.into();
        }
        _ => {}
    }
}
