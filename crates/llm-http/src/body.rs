//! A request's body, in which each message is written once and then sent from where it lies.

use bytes::{BufMut, Bytes, BytesMut};
use minidsh_llm_api::{Header, Request};
use minidsh_message::{Message, Role};
use serde_json::{Map, Value};
use std::ops::Range;
use std::sync::Arc;

/// Closes the list of messages, and the body.
const END: &str = "]}";

/// Opens a conversation that would otherwise begin with a reply, or be empty.
const STAND_IN_OPENING: &str = "(The conversation so far is left out.)";

/// Writes the messages of a request in one protocol.
///
/// A renderer is kept with the history from step to step, and sees each message once, in order. What
/// it writes must depend only on the request, so that a restart gives the same bytes. It must accept
/// whatever a session can hold, and mend or leave out what its provider would refuse.
///
/// ```
/// use minidsh_llm_http::llm_api::{Header, Request};
/// use minidsh_llm_http::message::Message;
/// use minidsh_llm_http::serde_json::{Map, json};
/// use minidsh_llm_http::{Body, BytesMut, Renderer, not_blank, open_body, write_item};
///
/// struct Pairs;
///
/// impl Renderer for Pairs {
///     fn message(&mut self, out: &mut BytesMut, message: &Message, _own: bool) {
///         write_item(out, &json!([message.role, not_blank(&message.content)]));
///     }
/// }
///
/// let messages = [Message::user("Hi"), Message::assistant("")];
/// let request = Request::new(Header::default(), messages.into_iter().collect());
/// let body = Body::render(&request, "", |out| {
///     open_body(out, json!({}), &Map::new(), "chat");
///     Pairs
/// });
/// assert_eq!(body.to_vec(), br#"{"chat":[["user","Hi"],["assistant","(empty)"]]}"#);
/// ```
pub trait Renderer: Send + 'static {
    /// Appends `message` to `out`, which holds all that has been written.
    ///
    /// `own` says that this request's model wrote the message, and so may get its reasoning back.
    fn message(&mut self, out: &mut BytesMut, message: &Message, own: bool);

    /// The edits that make a whole body of the `written` bytes so far.
    ///
    /// Each edit puts its bytes in place of a range. The ranges must ascend, and must not overlap.
    /// They hold for one request only, so the next one goes on from the bytes as they were written.
    /// By default there is one edit, which closes the list that [`open_body`] opened.
    fn close(&self, written: usize) -> Vec<(Range<usize>, Vec<u8>)> {
        vec![(written..written, END.into())]
    }
}

/// The bytes of a request, in pieces that it shares with the next request.
#[derive(Debug, Clone)]
pub struct Body(Vec<Bytes>);

impl Body {
    /// Renders `request`.
    ///
    /// It goes on from the last request that had the same history, header, type of renderer and
    /// `variant`. Use `variant` to name any setting of your adapter that changes what is written.
    /// If there was no such request, `begin` writes all that comes before the messages, usually with
    /// [`open_body`], and returns a new renderer.
    ///
    /// # Panics
    ///
    /// Panics if the edits from [`Renderer::close`] are out of order or out of bounds.
    pub fn render<R: Renderer>(
        request: &Request,
        variant: &'static str,
        begin: impl FnOnce(&mut BytesMut) -> R,
    ) -> Body {
        request.messages().fold_kept(
            |draft: &Draft<R>| !draft.began_empty && draft.is_for(variant, request.header()),
            || Draft::begin(request, variant, begin),
            |draft, seen| {
                draft.catch_up(request, seen);
                draft.to_body()
            },
        )
    }

    /// The whole body, copied into one piece.
    pub fn to_vec(&self) -> Vec<u8> {
        self.0.concat()
    }

    pub(crate) fn pieces(&self) -> Vec<Bytes> {
        self.0.clone()
    }

    pub(crate) fn len(&self) -> usize {
        self.0.iter().map(Bytes::len).sum()
    }
}

/// A body without its end, which is kept with the history.
struct Draft<R> {
    variant: &'static str,
    header: Arc<Header>,
    /// It then has the stand-in opening, which the first real message makes wrong.
    began_empty: bool,
    renderer: R,
    written: Bytes,
}

impl<R: Renderer> Draft<R> {
    fn begin(
        request: &Request,
        variant: &'static str,
        begin: impl FnOnce(&mut BytesMut) -> R,
    ) -> Self {
        let mut out = BytesMut::new();
        let mut renderer = begin(&mut out);
        // Several providers insist that the user speaks first, which an edit may have undone.
        let first = request.messages().get(0);
        if first.is_none_or(|first| first.role == Role::Assistant) {
            renderer.message(&mut out, &Message::user(STAND_IN_OPENING), false);
        }
        Draft {
            variant,
            header: request.header().clone(),
            began_empty: first.is_none(),
            renderer,
            written: out.freeze(),
        }
    }

    fn is_for(&self, variant: &str, header: &Arc<Header>) -> bool {
        // From step to step it is usually the very same header, which spares comparing every tool.
        self.variant == variant && (Arc::ptr_eq(&self.header, header) || self.header == *header)
    }

    /// Writes the messages after the first `seen`.
    fn catch_up(&mut self, request: &Request, seen: usize) {
        // This copies nothing, once the last request has let go of these bytes.
        let mut out = BytesMut::from(std::mem::take(&mut self.written));
        let origin = request.header().model.origin();
        for message in request.messages().iter_from(seen) {
            let own = message.origin.as_ref() == Some(&origin);
            self.renderer.message(&mut out, message, own);
        }
        self.written = out.freeze();
    }

    /// Slices of the written bytes, with the renderer's closing edits between them.
    fn to_body(&self) -> Body {
        let mut pieces = Vec::new();
        let mut position = 0;
        for (range, replacement) in self.renderer.close(self.written.len()) {
            pieces.push(self.written.slice(position..range.start));
            pieces.push(replacement.into());
            position = range.end;
        }
        pieces.push(self.written.slice(position..));
        pieces.retain(|piece| !piece.is_empty());
        Body(pieces)
    }
}

/// Writes the object `fields`, and opens in it a last field named `messages`, which is a list.
///
/// `extra` holds the user's own fields, and is merged over `fields`: objects field by field, and
/// lists, such as `tools`, at their end. After that, fields that are null are left out.
///
/// # Panics
///
/// May panic if `fields` is not an object.
pub fn open_body(
    out: &mut BytesMut,
    mut fields: Value,
    extra: &Map<String, Value>,
    messages: &str,
) {
    merge(&mut fields, extra);
    if let Value::Object(fields) = &mut fields {
        // The list must come last, even if `extra` has a field of its name.
        fields.retain(|key, value| !value.is_null() && key != messages);
        fields.insert(messages.into(), Value::Array(Vec::new()));
    }
    write_item(out, &fields);
    out.truncate(out.len() - END.len());
}

fn merge(into: &mut Value, extra: &Map<String, Value>) {
    for (key, value) in extra {
        match (&mut into[key], value) {
            (ours @ Value::Object(_), Value::Object(theirs)) => merge(ours, theirs),
            (Value::Array(ours), Value::Array(theirs)) => ours.extend_from_slice(theirs),
            (ours, theirs) => *ours = theirs.clone(),
        }
    }
}

/// Appends `item` to the list that is open, after a comma unless it is the first.
pub fn write_item(out: &mut BytesMut, item: &Value) {
    let is_first = matches!(out.last(), None | Some(b'['));
    if !is_first {
        out.extend_from_slice(b",");
    }
    serde_json::to_writer(out.writer(), item).expect("a `Value` is always JSON");
}

#[cfg(test)]
mod tests;
