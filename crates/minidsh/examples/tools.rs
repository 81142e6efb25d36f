//! Typed tools: the schema comes from the argument's type.

use minidsh::prelude::*;
use minidsh_testkit::{ScriptedModel, call, json, say, transcript};
use schemars::JsonSchema;
use serde::Deserialize;
use std::sync::{Arc, Mutex};

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    // begin
    #[derive(Deserialize, JsonSchema)]
    struct Sum {
        numbers: Vec<i64>,
    }
    let sum = tool("sum", "Adds numbers", async |Sum { numbers }| Ok(numbers.iter().sum::<i64>()));
    // end

    let notes = Arc::new(Mutex::new(Vec::new()));
    // begin
    #[derive(Deserialize, JsonSchema)]
    struct Note {
        text: String,
    }
    let note = tool_with(notes.clone(), "note", "Keeps a note", async |notes, Note { text }, _| {
        notes.lock().unwrap().push(text);
        Ok("Kept.")
    });
    // end

    let script = [
        call("sum", json!({"numbers": [1, 2, 3]})),
        call("note", json!({"text": "6"})),
        say("It is 6."),
    ];
    let agent = Agent::builder()
        .model(ScriptedModel::new(script))
        .tool(sum.read_only())
        .tool(note)
        .build()
        .await?;
    agent.run("Add 1, 2 and 3, and note it.").await?;
    print!("{}", transcript(agent.session()));
    assert_eq!(*notes.lock().unwrap(), ["6"]);
    Ok(())
}
