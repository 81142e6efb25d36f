use super::*;
use minidsh_message::Message;

/// The decoder of a protocol whose events have a `word`, say that the reply is `complete`, or are
/// the `last`. A word can be repeated a number of `times`.
#[derive(Default)]
pub(crate) struct Words {
    complete: bool,
}

impl Decoder for Words {
    fn event(&mut self, event: Value, deltas: &mut Vec<Delta>) -> Result<bool, ModelError> {
        if let Some(word) = event["word"].as_str() {
            let times = event["times"].as_u64().unwrap_or(1);
            deltas.push(Delta::Text(word.repeat(times as usize)));
        }
        self.complete |= event["complete"] == true;
        Ok(event["last"] == true)
    }

    fn finish(&mut self, closed: bool) -> Option<ModelResponse> {
        if closed || self.complete { Some(Message::assistant("").into()) } else { None }
    }
}

/// The chunks in brief: the words, and then "done" or the error's message.
async fn outline(
    pieces: impl Stream<Item = Result<&'static str, ModelError>> + Send + 'static,
) -> String {
    let brief = decode(pieces, Words::default()).map(|chunk| match chunk {
        Ok(Chunk::Delta(Delta::Text(word))) => word,
        Ok(Chunk::Done(_)) => "done".to_owned(),
        Ok(other) => panic!("{other:?}"),
        Err(error) => error.message,
    });
    brief.collect::<Vec<_>>().await.join(", ")
}

async fn check(bytes: &'static str, expected: &str) {
    assert_eq!(outline(stream::iter([Ok(bytes)])).await, expected, "{bytes:?}");
}

async fn last_error(pieces: impl Iterator<Item = Bytes> + Send + 'static) -> String {
    let mut chunks = decode(stream::iter(pieces).map(Ok), Words::default());
    loop {
        if let Err(error) = chunks.next().await.expect("the stream ends in an error") {
            return error.message;
        }
    }
}

#[tokio::test]
async fn nothing_counts_after_the_end() {
    check("data: {\"word\":\"a\"}\n\ndata: [DONE]\n\ndata: {\"word\":\"b\"}\n\n", "a, done").await;
    check("data: {\"word\":\"a\",\"last\":true}\n\ndata: {\"error\":1}\n\n", "a, done").await;
}

#[tokio::test]
async fn keep_alives_are_passed_over_and_the_last_blank_line_may_be_missing() {
    check(": hello\n\nevent: ping\n\ndata: ping\n\ndata: [DONE]", "done").await;
}

#[tokio::test]
async fn a_stream_that_just_stops_is_an_error_unless_the_reply_is_complete() {
    check("data: {\"word\":\"a\"}\n\n", "a, the stream ended before the reply did").await;
    check("data: {\"complete\":true}\n\n", "done").await;
}

#[tokio::test]
async fn a_lost_connection_is_an_error_unless_the_reply_is_complete() {
    let lost = || Err(ModelError::new(ErrorKind::Transport, "lost"));
    assert_eq!(outline(stream::iter([Ok("data: {}\n\n"), lost()])).await, "lost");
    assert_eq!(outline(stream::iter([Ok("data: {\"complete\":true}\n\n"), lost()])).await, "done");
}

#[tokio::test]
async fn an_error_event_is_known_in_any_shape() {
    check("event: error\ndata: no\n\n", "no").await;
    check("data: {\"error\":{\"message\":\"no\"}}\n\n", "no").await;
    check("data: {\"type\":\"error\",\"message\":\"no\"}\n\n", "no").await;
    check("data: {\"object\":\"error\",\"message\":\"no\"}\n\n", "no").await;
    check("data: {\"error\":null,\"last\":true}\n\n", "done").await;
}

#[tokio::test]
async fn a_broken_event_is_not_passed_over() {
    check("data: {\n\ndata: [DONE]\n\n", "EOF while parsing an object at line 1 column 1").await;
}

#[tokio::test(start_paused = true)]
async fn a_body_that_stays_open_does_not_hold_up_the_reply() {
    let never_ends = stream::iter([Ok("data: [DONE]\n\n")]).chain(stream::pending());
    assert_eq!(outline(never_ends).await, "done");
}

#[tokio::test]
async fn an_endless_event_is_an_error() {
    let pieces = std::iter::repeat_n(Bytes::from(vec![b'x'; MIB]), 40);
    assert_eq!(last_error(pieces).await, "an event is larger than the limit of 32 MiB");
}

#[tokio::test]
async fn an_endless_reply_is_an_error() {
    let event = Bytes::from(format!("data: {{\"word\":\"x\",\"times\":{MIB}}}\n\n"));
    let pieces = std::iter::repeat_n(event, 70);
    assert_eq!(last_error(pieces).await, "the reply is larger than the limit of 64 MiB");
}

#[tokio::test]
async fn an_endless_stream_is_an_error() {
    let mut reader = Reader::new(stream::iter([Ok("data: {}\n\n")]), Words::default());
    reader.stream_bytes = MAX_STREAM_BYTES;
    let error = reader.read_event(&mut Vec::new()).await.unwrap_err();
    assert_eq!(error.message, "the reply's stream is larger than the limit of 512 MiB");
}
