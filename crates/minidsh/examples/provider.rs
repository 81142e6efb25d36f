//! A streaming provider of one's own, and the agent's live events.

use futures_util::{StreamExt, stream};
use minidsh::llm_api::{Chunk, ChunkStream, LlmAdapter, Request};
use minidsh::prelude::*;

/// Says the last message backwards, a word at a time.
struct Mirror;

impl LlmAdapter for Mirror {
    fn stream(&self, request: Request) -> ChunkStream {
        let last = request.messages().last().map_or("", |message| &message.content);
        let words = Vec::from_iter(last.split(' ').rev().map(|word| format!("{word} ")));
        let whole = Chunk::Done(Box::new(Message::assistant(words.concat()).into()));
        let deltas = words.into_iter().map(|word| Chunk::Delta(Delta::Text(word)));
        stream::iter(deltas.chain([whole]).map(Ok)).boxed()
    }
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let agent = Agent::builder().adapter("mirror", "small", Mirror).build().await?;
    let mut events = agent.events();
    let running = tokio::spawn(async move { agent.run("one two three").await });
    // The stream ends when the agent is dropped.
    while let Some(event) = events.recv().await {
        if let AgentEvent::Delta(Delta::Text(word)) = event? {
            println!("{word}");
        }
    }
    assert_eq!(running.await??.text(), "three two one ");
    Ok(())
}
