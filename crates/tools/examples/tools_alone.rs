//! The tools crate alone: the pipeline, with no model and no session.

use minidsh_context::Scope;
use minidsh_message::ToolCall;
use minidsh_tools::ToolPipeline;
use minidsh_tools_api::{BoxError, Call, ToolsContext, Verdict, tool};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Pay {
    cents: u64,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    let ctx = Scope::new();
    ctx.mount(ToolPipeline::default())?;
    ctx.add_tool(tool("pay", "Pays", async |Pay { cents }| Ok(format!("Paid {cents}."))));
    ctx.add_guard(|call: &Call| match call.args()["cents"].as_u64() {
        Some(1000..) => Verdict::Deny("that is too much".into()),
        _ => Verdict::Allow,
    });

    let calls = [r#"{"cents": 5}"#, r#"{"cents": 5000}"#, "{}"]
        .map(|args| ToolCall::parse("1", "pay", args));
    for output in ctx.tools()?.call(&ctx, &calls).await {
        println!("{}: {}", output.outcome, output.text);
    }
    Ok(())
}
