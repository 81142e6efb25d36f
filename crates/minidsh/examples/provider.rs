//! A streaming provider of one's own, and the agent's live events.

use futures_util::{StreamExt, stream};
use minidsh::llm_api::{Chunk, ChunkStream, LlmAdapter, Request};
use minidsh::prelude::*;

/// Says the last message backwards, a word at a time.
struct Mirror;

impl LlmAdapter for Mirror {
    fn stream(&self, request: Request) -> ChunkStream {
        let last_text = request.messages().last().map_or("", |message| &message.content);

        // A stream is any number of deltas, which are for display, and then the whole reply.
        let mut chunks = Vec::new();
        let mut reply_text = String::new();
        for word in last_text.split(' ').rev() {
            let delta = format!("{word} ");
            reply_text.push_str(&delta);
            chunks.push(Chunk::Delta(Delta::Text(delta)));
        }
        let reply = Message::assistant(reply_text);
        chunks.push(Chunk::Done(Box::new(reply.into())));

        stream::iter(chunks).map(Ok).boxed()
    }
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let agent = Agent::builder().adapter("mirror", "small", Mirror).build().await?;
    let mut events = agent.events();

    // The task owns the agent and drops it after the turn, which ends the stream of events.
    let running = tokio::spawn(async move { agent.run("one two three").await });
    while let Some(event) = events.recv().await {
        let event = event?;
        if let AgentEvent::Delta(Delta::Text(word)) = event {
            println!("{word}");
        }
    }

    let outcome = running.await??;
    assert_eq!(outcome.text(), "three two one ");
    Ok(())
}
