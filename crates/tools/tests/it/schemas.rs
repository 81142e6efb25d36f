//! The program's author is warned of a schema that is not enforced.

use crate::harness::{scope_with, use_tool};
use minidsh_tools::message::ToolSpec;
use minidsh_tools::tools_api::{BoxError, Call, Tool, ToolOutput, ToolsContext, async_trait};
use serde_json::{Value, json};
use std::io::{self, Read};
use std::sync::{Arc, Mutex};
use tracing::Level;

struct Pay(Arc<ToolSpec>);

#[async_trait]
impl Tool for Pay {
    fn spec(&self) -> Arc<ToolSpec> {
        self.0.clone()
    }

    async fn call(&self, _: Call) -> Result<ToolOutput, BoxError> {
        Ok(ToolOutput::ok("Paid."))
    }
}

/// The warnings that come of listing and calling a tool with this schema, twice.
async fn warnings(schema: Value) -> Vec<String> {
    let (mut reader, writer) = io::pipe().unwrap();
    let subscriber = tracing_subscriber::fmt()
        .with_ansi(false)
        .with_max_level(Level::WARN)
        .with_writer(Mutex::new(writer))
        .finish();
    // While there is only one subscriber, `tracing` lets a thread that has none, such as another
    // test's, turn a warning off for all threads.
    let _second = tracing::Dispatch::new(tracing_subscriber::registry());
    let subscribed = tracing::subscriber::set_default(subscriber);

    let ctx = scope_with([]);
    ctx.add_tool(Pay(Arc::new(ToolSpec::new("pay", "", schema))));
    for _ in 0..2 {
        ctx.tools().unwrap().specs(&ctx);
        assert_eq!(use_tool(&ctx, "pay", json!({"cents": 5})).await.text, "Paid.");
    }

    drop(subscribed);
    let mut trace = String::new();
    reader.read_to_string(&mut trace).unwrap();
    trace.lines().map(str::to_owned).collect()
}

#[tokio::test]
async fn a_schema_that_is_not_enforced_gets_one_warning() {
    assert_eq!(warnings(json!({"type": "object", "required": ["cents"]})).await, [""; 0]);

    let bounded = warnings(json!({"properties": {"cents": {"maximum": 9}}})).await;
    let broken = warnings(json!({"properties": {"cents": {"type": 7}}})).await;

    let (warned, advice) = if cfg!(feature = "jsonschema") {
        assert_eq!(bounded, [""; 0]);
        (broken, "does not compile")
    } else {
        (bounded, "turn on the feature `jsonschema`")
    };
    assert_eq!(warned.len(), 1, "{warned:?}");
    assert!(warned[0].contains(advice) && warned[0].contains(r#"tool="pay""#), "{warned:?}");
}
