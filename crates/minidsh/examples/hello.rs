//! The smallest agent.

use minidsh::llm::EchoModel;
use minidsh::prelude::*;

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    // For a real model, replace `.model(…)` with `.model_named("claude-sonnet-5-6")`.
    let agent = Agent::builder().model(EchoModel::new()).system("Be brief.").build().await?;
    let outcome = agent.run("Hello!").await?;
    println!("{outcome}");
    Ok(())
}
