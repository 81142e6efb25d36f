//! How many children there may be, and what they may spend.

use crate::{Payments, delegating, first_child, results, stop_reason, task};
use minidsh::llm_api::{ModelResponse, StopReason, Usage};
use minidsh::message::ToolCall;
use minidsh::prelude::*;
use minidsh::session_api::{Prices, Rate, ToolOutcome};
use minidsh_subagent::SubagentTool;
use minidsh_testkit::{Scripted, ScriptedModel, call, json, say};

const LIMIT_REACHED: &str = "The limit on subagents is reached; do this task yourself.";
const NOTHING_LEFT: &str = "Not run: this turn has nothing left to spend.";

/// A million tokens cost a million, so a cost can be read as a number of tokens.
fn one_a_token() -> Prices {
    Prices::new(1e6, 1e6)
}

fn task_that_uses(tokens: u64) -> Scripted {
    let call = ToolCall::new("", "task", json!({"prompt": "Do your part."}));
    let reply = Message::assistant("").with_call(call);
    ModelResponse::new(reply, StopReason::ToolUse, Usage::new(tokens, 0)).into()
}

/// Runs `script` with `subagent`, and returns how many tools each request offered.
async fn tools_offered(subagent: SubagentTool, script: Vec<Scripted>) -> Vec<usize> {
    let model = ScriptedModel::new(script);
    let agent = Agent::builder().model(model.clone()).tool(subagent).build().await.unwrap();
    agent.run("go").await.unwrap();
    model.calls().iter().map(|request| request.tools.len()).collect()
}

#[tokio::test]
async fn by_default_a_grandchild_is_not_offered_the_tool() {
    let script = vec![task(), task(), say("grandchild"), say("child"), say("parent")];
    assert_eq!(tools_offered(SubagentTool::default(), script).await, [1, 1, 0, 1, 1]);
}

#[tokio::test]
async fn with_one_level_a_child_is_not_offered_the_tool() {
    let subagent = SubagentTool::default().with_limits(1, 1);
    let script = vec![task(), say("child"), say("parent")];
    assert_eq!(tools_offered(subagent, script).await, [1, 0, 1]);
}

#[tokio::test]
async fn with_no_levels_a_call_is_refused() {
    let subagent = SubagentTool::default().with_limits(0, 1);
    let agent = delegating([task(), say("done")]).tool(subagent).build().await.unwrap();

    agent.run("go").await.unwrap();

    assert_eq!(results(&agent).await[0].result, LIMIT_REACHED);
}

#[tokio::test]
async fn the_number_of_children_is_limited_in_each_turn() {
    let first_turn = [task(), say("first"), task(), say("done")];
    let second_turn = [task(), say("second"), say("done")];
    let builder = delegating(first_turn.into_iter().chain(second_turn));
    let agent = builder.tool(SubagentTool::default().with_limits(1, 1)).build().await.unwrap();

    agent.run("go").await.unwrap();
    agent.run("again").await.unwrap();

    let results = results(&agent).await;
    let texts: Vec<_> = results.iter().map(|result| &result.result).collect();
    let outcomes: Vec<_> = results.iter().map(|result| result.outcome).collect();
    assert_eq!(texts, ["first", LIMIT_REACHED, "second"]);
    assert_eq!(outcomes, [ToolOutcome::Ok, ToolOutcome::Error, ToolOutcome::Ok]);
}

#[tokio::test]
async fn a_child_that_goes_on_is_not_counted_twice() {
    let agent = delegating([task(), call("pay", json!({})), say("paid"), say("done")])
        .tool(SubagentTool::default().with_limits(1, 1))
        .tool(Payments::default().tool())
        .ask_before("pay")
        .build()
        .await
        .unwrap();

    agent.run("go").await.unwrap();
    agent.approve_all().await.unwrap();

    assert_eq!(results(&agent).await[0].result, "paid");
}

#[tokio::test]
async fn what_a_child_spends_counts_against_its_parent() {
    let answer = Message::assistant("That was dear.");
    let dear = ModelResponse::new(answer, StopReason::EndTurn, Usage::new(900, 200));
    let builder = delegating([task(), dear.into()]);
    let agent =
        builder.configure(|config| config.limits.tokens = Some(1000)).build().await.unwrap();

    let outcome = agent.run("go").await.unwrap();

    assert_eq!(stop_reason(outcome), EndReason::TokenLimit);
    assert_eq!(results(&agent).await[0].usage, Usage::new(900, 200));
}

#[tokio::test(start_paused = true)]
async fn a_child_may_spend_what_its_parent_has_left() {
    let builder = delegating([task_that_uses(300), say("mine"), say("done")]).configure(|config| {
        config.prices = Some(one_a_token());
        config.limits.tokens = Some(1000);
        config.limits.cost = Some(500.0);
        config.limits.time_ms = Some(60_000);
    });
    let agent = builder.build().await.unwrap();

    agent.run("go").await.unwrap();

    let limits = first_child(&agent).await.config().limits;
    assert_eq!(limits.tokens, Some(700));
    assert_eq!(limits.cost, Some(200.0));
    assert_eq!(limits.time_ms, None);
}

#[tokio::test]
async fn no_child_starts_when_the_tokens_are_spent() {
    let builder = delegating([task_that_uses(300)]);
    let agent = builder.configure(|config| config.limits.tokens = Some(100)).build().await.unwrap();

    agent.run("go").await.unwrap();

    assert_eq!(results(&agent).await[0].result, NOTHING_LEFT);
}

#[tokio::test]
async fn no_child_starts_when_the_money_is_spent() {
    let builder = delegating([task_that_uses(300)]).configure(|config| {
        config.prices = Some(one_a_token());
        config.limits.cost = Some(100.0);
    });
    let agent = builder.build().await.unwrap();

    agent.run("go").await.unwrap();

    assert_eq!(results(&agent).await[0].result, NOTHING_LEFT);
}

#[tokio::test]
async fn a_childs_requests_cost_what_their_own_rates_say() {
    let answer = |text, tokens| {
        ModelResponse::new(Message::assistant(text), StopReason::EndTurn, Usage::new(tokens, 0))
            .into()
    };
    let model = ScriptedModel::new([task_that_uses(1), answer("child", 10), answer("parent", 1)]);
    let builder = Agent::builder().model(model).tool(SubagentTool::default()).configure(|config| {
        config.prices = Some(one_a_token());
        config.rates = vec![Rate::new("model", 10, Prices::new(2e6, 0.0))];
    });
    let agent = builder.build().await.unwrap();

    agent.run("go").await.unwrap();

    assert_eq!(agent.session().state().spent().cost, 1.0 + 20.0 + 1.0);
}

#[tokio::test]
async fn a_child_stops_at_its_own_limit_also_after_an_approval_and_its_parent_goes_on() {
    let brief = SubagentTool::default().with_settings(|config| config.limits.steps = 1);
    let agent = delegating([task(), call("pay", json!({})), say("done")])
        .tool(brief)
        .tool(Payments::default().tool())
        .ask_before("pay")
        .build()
        .await
        .unwrap();

    agent.run("go").await.unwrap();
    let outcome = agent.approve_all().await.unwrap();

    assert_eq!(outcome, Outcome::Done("done".into()));
    let result = &results(&agent).await[0].result;
    assert!(result.starts_with("The subagent stopped: the step limit was reached"), "{result}");
}

#[tokio::test(start_paused = true)]
async fn a_child_can_have_a_time_limit_of_its_own() {
    let brief = SubagentTool::default().with_settings(|config| config.limits.time_ms = Some(500));
    let hang = tool("hang", "", async |()| Ok(std::future::pending::<String>().await));
    let builder = delegating([task(), call("hang", json!({})), say("done")]);
    let agent = builder.tool(brief).tool(hang).build().await.unwrap();

    assert_eq!(agent.run("go").await.unwrap(), Outcome::Done("done".into()));

    let result = &results(&agent).await[0].result;
    assert!(result.contains("time limit"), "{result}");
}

#[tokio::test]
async fn a_childs_own_budget_is_at_most_what_its_parent_has_left() {
    for (own, expected) in [(Some(50), 50), (Some(5000), 700), (None, 700)] {
        let subagent = SubagentTool::default().with_settings(move |config| {
            config.limits.tokens = own;
            config.limits.cost = own.map(|own| own as f64);
        });
        let builder = delegating([task_that_uses(300), say("mine"), say("done")]).tool(subagent);
        let builder = builder.configure(|config| {
            config.prices = Some(one_a_token());
            config.limits.tokens = Some(1000);
            config.limits.cost = Some(1000.0);
        });
        let agent = builder.build().await.unwrap();

        agent.run("go").await.unwrap();

        let limits = first_child(&agent).await.config().limits;
        assert_eq!(limits.tokens, Some(expected), "asking for {own:?}");
        assert_eq!(limits.cost, Some(expected as f64), "asking for {own:?}");
    }
}

#[tokio::test]
async fn a_child_with_its_own_model_and_prices_costs_what_they_say() {
    let answer = Message::assistant("child");
    let answer = ModelResponse::new(answer, StopReason::EndTurn, Usage::new(10, 0));
    let dear = SubagentTool::default().with_settings(|config| {
        config.model.name = "large".into();
        config.prices = Some(Prices::new(3e6, 0.0));
    });
    let builder = delegating([task_that_uses(1), answer.into(), say("done")]).tool(dear);
    let agent =
        builder.configure(|config| config.prices = Some(one_a_token())).build().await.unwrap();

    agent.run("go").await.unwrap();

    assert_eq!(first_child(&agent).await.header().model.name, "large");
    assert_eq!(agent.session().state().spent().cost, 1.0 + 30.0);
}
