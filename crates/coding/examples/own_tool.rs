//! The shipped coding agent, with one tool of your own. It works in the current folder, with the
//! model that your `config.toml` or the environment names:
//!
//! ```sh
//! MINIDSH_PROVIDER=ollama MINIDSH_MODEL=qwen3 cargo run -p minidsh-coding --example own_tool
//! ```

use minidsh_coding::{Coding, Settings, prelude::*};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Ticket {
    id: u32,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    let ticket = tool("ticket", "Reads a ticket", async |Ticket { id }| {
        Ok(format!("Ticket {id}: the README does not say how to run the tests."))
    });
    let mut settings = Settings::default();
    settings.allow.push("ticket".parse()?);
    let coding = Coding::new(settings)?;
    let agent = coding.builder().await?.tool(ticket).build().await?;
    println!("{}", agent.run("Is ticket 7 right?").await?);
    Ok(())
}
