use minidsh_tools_api::context::Scope;
use minidsh_tools_api::message::ToolSpec;
use minidsh_tools_api::{
    BoxError, Call, CallDescription, Effect, ExecutionMode, Footprint, Intent, Tool, ToolOutput,
    ToolsContext, async_trait, tool,
};
use serde_json::json;
use std::sync::Arc;

/// Implements only what it must.
struct Bare;

#[async_trait]
impl Tool for Bare {
    fn spec(&self) -> Arc<ToolSpec> {
        Arc::new(ToolSpec::new("bare", "", json!({})))
    }

    async fn call(&self, _: Call) -> Result<ToolOutput, BoxError> {
        Ok(ToolOutput::ok(""))
    }
}

/// Also says what it would do.
struct Intends(Intent);

#[async_trait]
impl Tool for Intends {
    fn spec(&self) -> Arc<ToolSpec> {
        Bare.spec()
    }

    async fn call(&self, call: Call) -> Result<ToolOutput, BoxError> {
        Bare.call(call).await
    }

    async fn intent(&self, _: &Call) -> Result<Intent, BoxError> {
        Ok(self.0.clone())
    }
}

#[tokio::test]
async fn every_default_is_the_cautious_one() {
    let call = Call::new(&Scope::new(), "1", "bare", json!({"path": "a"}));
    assert_eq!(Bare.execution_mode(), ExecutionMode::Exclusive);
    assert_eq!(Bare.effect(), Effect::Once);
    assert_eq!(Bare.timeout(), None);
    assert_eq!(Bare.intent(&call).await.unwrap(), Intent::Other);
    assert_eq!(Bare.preview(&call).await, None);
    assert_eq!(Bare.describe(call.args()), CallDescription::guess(call.args()));
}

#[tokio::test]
async fn the_default_footprint_is_the_path_in_the_intent() {
    let call = Call::new(&Scope::new(), "1", "bare", json!({}));
    for (intent, footprint) in [
        (Intent::Read("a".into()), Footprint::new().reads("a")),
        (Intent::Write("a".into()), Footprint::new().writes("a")),
        (Intent::Command("ls".into()), Footprint::new()),
    ] {
        assert_eq!(Intends(intent.clone()).footprint(&call).await, footprint, "{intent:?}");
    }
}

#[test]
fn a_tool_takes_the_place_of_another_of_its_name() {
    let ctx = Scope::new();
    ctx.add_tool(Bare);
    ctx.add_tool(tool("bare", "The second", async |()| Ok(())));
    assert_eq!(ctx.named::<dyn Tool>("bare").unwrap().spec().description, "The second");
}
