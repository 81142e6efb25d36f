use crate::suites::contract::assert_breaks;
use crate::{ScriptedModel, suites};
use futures_util::{StreamExt, stream};
use minidsh::llm_api::{
    AsAdapter, Chunk, ChunkStream, Delta, ErrorKind, LlmAdapter, ModelError, ModelResponse,
    Request, StopReason, Usage,
};

type Answer = Result<ModelResponse, ModelError>;

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    NeverFinishes,
    FinishesTwice,
    SendsNoDeltas,
    LosesText,
    LosesCalls,
    LosesStopReason,
    LosesUsage,
    SwallowsErrors,
    LosesErrorKind,
    LosesErrorMessage,
}

/// Streams `answer`, with one fault.
struct Faulty {
    answer: Answer,
    fault: Fault,
}

impl Faulty {
    fn reply_chunks(&self, mut reply: ModelResponse) -> Vec<Chunk> {
        let delta = Chunk::Delta(Delta::Text(reply.message.content.clone()));
        match self.fault {
            Fault::LosesText => reply.message.content.clear(),
            Fault::LosesCalls => reply.message.tool_calls.clear(),
            Fault::LosesStopReason => reply.stop_reason = StopReason::EndTurn,
            Fault::LosesUsage => reply.usage = Usage::default(),
            _ => {}
        }
        let done = Chunk::Done(Box::new(reply));
        match self.fault {
            Fault::NeverFinishes => vec![delta],
            Fault::FinishesTwice => vec![delta, done.clone(), done],
            Fault::SendsNoDeltas => vec![done],
            _ => vec![delta, done],
        }
    }

    fn errors(&self, error: ModelError) -> Vec<ModelError> {
        match self.fault {
            Fault::SwallowsErrors => Vec::new(),
            Fault::LosesErrorKind => vec![ModelError::new(ErrorKind::Other, error.message)],
            Fault::LosesErrorMessage => vec![ModelError::new(error.kind, "it failed")],
            _ => vec![error],
        }
    }
}

impl LlmAdapter for Faulty {
    fn stream(&self, _: Request) -> ChunkStream {
        match self.answer.clone() {
            Ok(reply) => stream::iter(self.reply_chunks(reply)).map(Ok).boxed(),
            Err(error) => stream::iter(self.errors(error)).map(Err).boxed(),
        }
    }
}

#[tokio::test]
async fn a_sound_adapter_passes() {
    suites::adapter(async |answer| match answer {
        Ok(reply) => AsAdapter::new(ScriptedModel::new([reply])),
        Err(error) => AsAdapter::new(ScriptedModel::new([error])),
    })
    .await;
}

#[tokio::test]
async fn each_fault_is_reported_as_the_requirement_that_it_breaks() {
    for (fault, requirement) in [
        (Fault::NeverFinishes, "a stream ends in the whole reply"),
        (Fault::FinishesTwice, "only deltas come before the reply"),
        (Fault::SendsNoDeltas, "the deltas add up to the text"),
        (Fault::LosesText, "the text is kept (for a reply of text)"),
        (Fault::LosesCalls, "the calls are kept (for a reply with two calls)"),
        (Fault::LosesStopReason, "the stop reason is kept (for a reply cut off in its text)"),
        (Fault::LosesUsage, "the usage is kept"),
        (Fault::SwallowsErrors, "a failed request ends in an error (for RateLimit)"),
        (Fault::LosesErrorKind, "an error keeps its kind"),
        (Fault::LosesErrorMessage, "an error keeps the provider's words"),
    ] {
        assert_breaks(suites::adapter(async |answer| Faulty { answer, fault }), requirement).await;
    }
}
