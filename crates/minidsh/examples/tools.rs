//! Typed tools: the schema that the model sees comes from the type of the argument.

use minidsh::prelude::*;
use minidsh_testkit::{ScriptedModel, call, json, say, transcript};
use schemars::JsonSchema;
use serde::Deserialize;
use std::sync::{Arc, Mutex};

#[derive(Deserialize, JsonSchema)]
struct Sum {
    numbers: Vec<i64>,
}

#[derive(Deserialize, JsonSchema)]
struct Note {
    text: String,
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    // A tool with no state. Being read-only, it may run beside other calls, and again after a crash.
    let sum = tool("sum", "Adds numbers", async |Sum { numbers }| Ok(numbers.iter().sum::<i64>()));
    let sum = sum.read_only();

    // A tool with state. Each call gets a clone of it, then the arguments, and then the `Call`.
    let notes = Arc::new(Mutex::new(Vec::new()));
    let note = tool_with(notes.clone(), "note", "Keeps a note", async |notes, Note { text }, _| {
        notes.lock().unwrap().push(text);
        Ok("Kept.")
    });

    let model = ScriptedModel::new([
        call("sum", json!({"numbers": [1, 2, 3]})),
        call("note", json!({"text": "6"})),
        say("It is 6."),
    ]);
    let agent = Agent::builder().model(model).tool(sum).tool(note).build().await?;
    agent.run("Add 1, 2 and 3, and note it.").await?;

    print!("{}", transcript(agent.session()));
    assert_eq!(*notes.lock().unwrap(), ["6"]);
    Ok(())
}
