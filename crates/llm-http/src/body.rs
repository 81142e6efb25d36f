//! A request's body, in which each message is written once and then sent from where it lies.

use bytes::{BufMut, Bytes, BytesMut};
use minidsh_llm_api::{Header, Request};
use minidsh_message::{Message, Role};
use serde_json::{Map, Value};
use std::{ops::Range, sync::Arc};

/// Writes requests in one protocol. It is kept with the history, and sees each message once.
pub trait Renderer: Send + 'static {
    /// Appends `message`. `own` says that this request's model wrote it.
    fn message(&mut self, out: &mut BytesMut, message: &Message, own: bool);

    /// Ends the body. Each edit puts its bytes in place of a range of what was written, in order.
    fn close(&self, written: usize) -> Vec<(Range<usize>, Vec<u8>)> {
        vec![(written..written, b"]}".into())]
    }
}

/// The bytes of a request, in pieces.
#[derive(Debug, Clone)]
pub struct Body(pub(crate) Vec<Bytes>);

struct Kept<R> {
    variant: &'static str,
    header: Arc<Header>,
    renderer: R,
    written: Bytes,
}

impl Body {
    /// Renders `request`, going on from the last one that had the same history, header and
    /// `variant`. Otherwise `begin` writes all that comes before the messages.
    pub fn render<R: Renderer>(
        request: &Request,
        variant: &'static str,
        begin: impl FnOnce(&mut BytesMut) -> R,
    ) -> Body {
        let (header, messages) = (request.header(), request.messages());
        let reusable = |kept: &Kept<R>| {
            kept.variant == variant && (Arc::ptr_eq(&kept.header, header) || kept.header == *header)
        };
        let fresh = || {
            let mut out = BytesMut::new();
            let mut renderer = begin(&mut out);
            // Several providers insist that the user speaks first, which an edit may have undone.
            if messages.get(0).is_none_or(|first| first.role == Role::Assistant) {
                renderer.message(
                    &mut out,
                    &Message::user("(The conversation so far is left out.)"),
                    false,
                );
            }
            Kept { variant, header: header.clone(), renderer, written: out.freeze() }
        };
        messages.fold_kept(reusable, fresh, |kept, seen| {
            // No copy, once the last request has let go of these bytes.
            let mut out = BytesMut::from(std::mem::take(&mut kept.written));
            let origin = Some(header.model.origin());
            for message in messages.iter_from(seen) {
                kept.renderer.message(&mut out, message, message.origin == origin);
            }
            kept.written = out.freeze();
            let (mut pieces, mut sent) = (Vec::new(), 0);
            for (range, bytes) in kept.renderer.close(kept.written.len()) {
                pieces.extend([kept.written.slice(sent..range.start), bytes.into()]);
                sent = range.end;
            }
            pieces.push(kept.written.slice(sent..));
            pieces.retain(|piece| !piece.is_empty());
            Body(pieces)
        })
    }

    /// The whole body, copied into one piece.
    pub fn to_vec(&self) -> Vec<u8> {
        self.0.concat()
    }
}

/// Writes `fields` and opens the list `messages`. Fields that are null are left out, and `extra`
/// is merged over the rest: its objects field by field, and its lists, such as `tools`, at the end.
pub fn open_body(
    out: &mut BytesMut,
    mut fields: Value,
    extra: &Map<String, Value>,
    messages: &str,
) {
    merge(&mut fields, extra);
    if let Value::Object(fields) = &mut fields {
        fields.retain(|key, value| !value.is_null() && key != messages);
        fields.insert(messages.into(), Value::Array(Vec::new()));
    }
    write_item(out, &fields);
    out.truncate(out.len() - "]}".len());
}

fn merge(into: &mut Value, extra: &Map<String, Value>) {
    for (key, value) in extra {
        match (&mut into[key], value) {
            (ours @ Value::Object(_), Value::Object(theirs)) => merge(ours, theirs),
            (Value::Array(ours), Value::Array(theirs)) => ours.extend(theirs.iter().cloned()),
            (ours, theirs) => *ours = theirs.clone(),
        }
    }
}

/// Appends `item` to the list that is open.
pub fn write_item(out: &mut BytesMut, item: &Value) {
    if out.last().is_some_and(|last| *last != b'[') {
        out.extend_from_slice(b",");
    }
    serde_json::to_writer(out.writer(), item).expect("a `Value` is always JSON");
}
