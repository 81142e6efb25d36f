//! Instructions, resources and the search for tools, in a whole agent.

use crate::host::assert_contains;
use crate::remote::{response, status};
use crate::stand_in::introduction;
use minidsh::Agent;
use minidsh_test_support::provider::Provider;
use minidsh_testkit::{Scripted, ScriptedModel, call, say};
use minidsh_tools_mcp::McpConfig;
use serde_json::{Value, json};

/// A server with instructions, a resource, and that many tools of a kilobyte each.
fn wiki(tool_count: usize) -> Provider {
    let tool =
        |n| json!({"name": format!("t{n}"), "description": "x".repeat(1000), "inputSchema": {}});
    let tools: Vec<Value> = (0..tool_count).map(tool).collect();
    Provider::new(move |_, request| {
        let result = match request.body["method"].as_str() {
            Some("initialize") => {
                let mut introduction = introduction();
                introduction["capabilities"]["resources"] = json!({});
                introduction["instructions"] = json!("Search before you write.");
                introduction
            }
            Some("tools/list") => json!({"tools": tools}),
            Some("resources/list") => json!({"resources": [{"uri": "wiki:a", "name": "Home"}]}),
            Some("resources/templates/list") => json!({"resourceTemplates": []}),
            Some("resources/read") => json!({"contents": [{"uri": "wiki:a", "text": "Welcome"}]}),
            _ => return status(202),
        };
        response(request, "result", result)
    })
}

async fn run(
    server: &Provider,
    option: fn(McpConfig) -> McpConfig,
    steps: impl IntoIterator<Item = Scripted>,
) -> Agent {
    let model = ScriptedModel::new(steps.into_iter().chain([say("Done.")]));
    let agent = Agent::builder().model(model).build().await.unwrap();
    let file = json!({"mcpServers": {"s": {"url": server.url}}});
    option(file.to_string().parse().unwrap()).connect(agent.context()).await;
    agent.run("Go.").await.unwrap();
    agent
}

fn offered(agent: &Agent) -> Vec<String> {
    agent.session().state().header().tools.iter().map(|tool| tool.name.clone()).collect()
}

#[tokio::test]
async fn instructions_are_in_the_prompt_only_if_asked_for() {
    let server = wiki(1);
    let prompt = |agent: Agent| agent.session().state().header().system.clone();
    assert_contains(&prompt(run(&server, McpConfig::with_instructions, []).await), "Search before");
    assert_eq!(prompt(run(&server, |config| config, []).await), "");
}

#[tokio::test]
async fn resources_are_listed_and_read() {
    let steps = [call("s__resources", json!({})), call("s__resources", json!({"uri": "wiki:a"}))];
    let agent = run(&wiki(1), McpConfig::with_resources, steps).await;

    let messages = agent.session().derive_messages();
    assert_eq!(messages[2].content, "wiki:a  Home");
    assert_contains(&messages[4].content, "Welcome");
}

#[tokio::test]
async fn a_few_tools_are_offered_and_many_are_searched_for() {
    let few = run(&wiki(2), McpConfig::with_search, []).await;
    assert_eq!(offered(&few), ["s__t0", "s__t1"]);

    let search = |query| call("tool_search", json!({"query": query}));
    let many = run(&wiki(40), McpConfig::with_search, [search("t31"), search("t17")]).await;
    assert_eq!(offered(&many), ["tool_search", "s__t31", "s__t17"]);
}
