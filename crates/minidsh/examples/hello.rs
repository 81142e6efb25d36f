//! The smallest agent. For a real model, use `.provider("anthropic", "claude-sonnet-4-5")`.

use minidsh::{llm::EchoModel, prelude::*};

// begin
#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let agent = Agent::builder().model(EchoModel::new()).system("Be brief.").build().await?;
    println!("{}", agent.run("Hello!").await?);
    Ok(())
}
// end
