//! The sessions that the tests render.

use crate::log::Log;
use minidsh_llm_api::{ErrorKind, ModelConfig, ModelError, StopReason, Usage};
use minidsh_message::{Block, Role, ToolSpec};
use minidsh_session_api::{
    ApprovalDecision, ApprovalRequest, AssistantMessage, Custom, Delivery, Edit, Effect, EndReason,
    FORMAT, InputQueued, ModelCall, RequestError, RequestHeader, SessionConfig, SessionRepair,
    SessionRewind, SessionStart, StepEnd, StepStart, SubagentLink, SurfaceReplace, ToolCalled,
    ToolOutcome, ToolResult, ToolStart, ToolSuspend, TurnCancel, TurnEnd, TurnStart, UserMessage,
    Wait,
};
use minidsh_tools_api::meta;
use serde_json::{Map, Value, json};
use std::sync::Arc;

const DIFF: &str = "--- src/total.rs
+++ src/total.rs
@@ -12,4 +12,4 @@
 pub fn total(lines: &[Line], rate: Rate) -> Cents {
-    lines.iter().map(|line| line.net + rate.of(line.net).round()).sum()
+    let net: Cents = lines.iter().map(|line| line.net).sum();
+    net + rate.of(net).round()
 }
";

/// A successful result with these facts in its `meta`.
fn result_with(id: &str, text: &str, facts: &[(&str, &str)]) -> ToolResult {
    let facts: Map<String, Value> =
        facts.iter().map(|(key, value)| (key.to_string(), json!(value))).collect();
    ToolResult::new(id, ToolOutcome::Ok, text).meta(facts)
}

fn ask(id: &str, name: &str, args: &Value, reason: &str, preview: &str) -> ApprovalRequest {
    ApprovalRequest::new(id, name, args.clone()).reason(reason).preview(preview.to_owned())
}

/// A bug is fixed: parallel reads, approvals, a diff, a refusal, a rewind and a compaction.
pub(crate) fn bug_fix() -> Log {
    let mut log = Log::new("7f3a9c21e4b0", "/srv/invoices");
    let model = ModelConfig::new("ollama", "qwen3-coder");
    log.add(SessionConfig::new().model(model.clone()).context_window(16_384));

    log.prompt("Invoice totals are sometimes a cent off. Find out why and fix it.");
    let tools = ["edit_file", "grep", "read_file", "shell"]
        .map(|name| Arc::new(ToolSpec::new(name, "A tool.", json!({"type": "object"}))));
    log.add(RequestHeader::new(model, "You are a coding agent.", tools));
    read_three_things_at_once(&mut log);
    edit_with_an_approval(&mut log);
    run_the_tests_and_answer(&mut log);
    let end_of_first_turn = log.seq();

    log.after(41_000).prompt("Push it.");
    push_and_be_refused(&mut log);
    log.after(9000).add(SessionRewind::new(end_of_first_turn));

    log.prompt("Do credit notes have the same bug?");
    look_at_credit_notes(&mut log);
    compact_the_first_turn(&mut log);
    let answer = "No. Credit notes call `total`, so the fix covers them.";
    log.after(1300).reply(answer, [3050, 1792, 26]).done();
    log
}

fn read_three_things_at_once(log: &mut Log) {
    let plan = "I'll look at where totals are rounded, and at what the tests expect.";
    log.after(940).reply(plan, [1840, 0, 96]);
    let grep = log.call("grep", json!({"pattern": "round\\(", "path": "src"}));
    let code = log.call("read_file", json!({"path": "src/total.rs"}));
    let tests = log.call("read_file", json!({"path": "tests/total.rs"}));
    log.start(&grep).start(&code).start(&tests);
    log.after(60).ok(&code, &"use crate::Cents;\n".repeat(14));
    log.after(25).ok(&tests, &"#[test]\n".repeat(9));
    log.after(230).ok(&grep, "src/total.rs:13").next_step();
}

fn edit_with_an_approval(log: &mut Log) {
    let cause = "`total` rounds the tax on every line, so the errors add up. It should round once.";
    log.after(2300).reply(cause, [4310, 1792, 184]);
    let args = json!({"path": "src/total.rs", "old": "lines.iter()…", "new": "let net…"});
    let edit = log.call("edit_file", args.clone());
    log.add(ask(&edit, "edit_file", &args, "no rule allows writing src/total.rs", DIFF));
    log.after(4100).add(ApprovalDecision::new(&edit, true)).start(&edit);
    let change = [(meta::PATH, "/srv/invoices/src/total.rs"), (meta::DIFF, DIFF)];
    log.after(12).add(result_with(&edit, "Edited src/total.rs.", &change)).next_step();
}

fn run_the_tests_and_answer(log: &mut Log) {
    log.after(700).reply("", [4620, 4288, 31]);
    let test = log.call("shell", json!({"command": "cargo test"}));
    log.start(&test);
    log.after(6200).ok(&test, "test result: ok. 48 passed; 0 failed\n[exit status 0]").next_step();
    let answer = "Fixed. Tax is now rounded once, on the sum:\n\n\
        ```rust\nnet + rate.of(net).round()\n```\n\n\
        All 48 tests pass.";
    log.after(1500).reply(answer, [6950, 4608, 72]).done();
}

fn push_and_be_refused(log: &mut Log) {
    log.after(800).reply("", [7080, 6912, 28]);
    let args = json!({"command": "git push origin main"});
    let push = log.call("shell", args.clone());
    log.add(ask(&push, "shell", &args, "no rule allows this command", "git push origin main"));
    log.after(5200).add(ApprovalDecision::new(&push, false).reason("Not to main.".to_owned()));
    log.add(ToolResult::new(&push, ToolOutcome::Denied, "Permission denied: the user refused"));
    log.next_step();
    let answer = "Nothing was pushed. Which branch should it go to?";
    log.after(900).reply(answer, [7170, 7040, 19]).done();
}

fn look_at_credit_notes(log: &mut Log) {
    log.after(850).reply("", [7090, 6912, 35]);
    let read = log.call("read_file", json!({"path": "src/credit.rs"}));
    log.start(&read).after(9).ok(&read, &"use crate::total;\n".repeat(8)).next_step();
    log.after(1100).reply("", [12_480, 7040, 40]);
    let grep = log.call("grep", json!({"pattern": "total\\("}));
    log.start(&grep).after(140).ok(&grep, "src/credit.rs:31").next_step();
}

fn compact_the_first_turn(log: &mut Log) {
    let seqs = log.message_seqs();
    let first_turn = &seqs[..10];
    let credit_file = seqs[12];
    let summary = "Totals were a cent off; src/total.rs now rounds once.";
    let summarising = ModelCall::new("summary", "Summarise.", first_turn)
        .reply(summary)
        .usage(Usage::new(5200, 140));
    log.after(2600).add(summarising);
    log.add(SurfaceReplace::new([
        Edit::collapse(first_turn[0], first_turn[9], Some(summary.into())),
        Edit::rewrite(credit_file, "[left out]"),
    ]));
}

/// A forked subagent has a bad day: its own subagent waits for approvals, a request fails, and the
/// resumed turn is cut off. No reply has a token count.
pub(crate) fn mishaps() -> Log {
    let start = SessionStart::new(FORMAT, "child", "uid")
        .parent("parent".to_owned())
        .forked_from("original".to_owned());
    let mut log = Log::starting_with(start);

    log.prompt("Delegate it.").reply("", [0; 3]);
    let task = log.call("task", json!({"prompt": "Round once."}));
    let inner_edit = SubagentLink::nested_id(&task, "call_5");
    let inner_push = SubagentLink::nested_id(&task, "call_6");
    let edit = ask(&inner_edit, "edit_file", &json!({"path": "src/total.rs"}), "it writes", DIFF);
    let push = ask(&inner_push, "shell", &json!({"command": "git push"}), "", "git push");
    log.start(&task).add(ToolSuspend::new(&task, Wait::Approvals(vec![edit, push.clone()])));
    log.after(90_000).add(ApprovalDecision::new(&inner_edit, true)).start(&task);
    log.add(ToolSuspend::new(&task, Wait::Approvals(vec![push])));
    log.after(10_000).add(result_with(&task, "Done.", &[(SubagentLink::META_KEY, "grandchild")]));
    log.next_step();

    let error = ModelError::new(ErrorKind::Other, "the line is down");
    log.add(RequestError::new(error)).add(StepEnd::new());
    log.add(TurnEnd::new(EndReason::Interrupted).detail("try later".to_owned()));

    log.add(TurnStart::new().resumes(1)).add(StepStart::new());
    log.add(AssistantMessage::new("It is", StopReason::MaxTokens, Usage::default())).next_step();
    log
}

/// Has `text` in every field that a user, a model, a tool or a plugin can fill.
pub(crate) fn everywhere(text: &str) -> Log {
    let owned = || text.to_owned();
    let object = json!({text: text, "command": text});
    let model = ModelConfig::new(text, text);
    // Never a valid id, which would add the commands that go on.
    let mut log = Log::new(&format!("/{text}"), text);

    log.add(SessionConfig::new().model(model.clone())).prompt(text);
    let blocks = [Block::text(text), Block::image(text, text), Block::image("image/png", text)];
    log.add(UserMessage::new(text, text).blocks(blocks));
    log.add(RequestHeader::new(model, text, [Arc::new(ToolSpec::new(text, text, object.clone()))]));
    let blocks =
        [Block::reasoning(owned(), text.into()), Block::text(text), Block::provider(text.into())];
    let reply = AssistantMessage::new(text, StopReason::ToolUse, Usage::new(9, 1));
    log.add(reply.blocks(blocks).model(text));

    let id = log.call(text, json!({}));
    let broken = log.next_call_id();
    log.add(ToolCalled::new(&broken, text, json!({})).raw_args(owned()));
    log.add(ToolResult::new(&broken, ToolOutcome::Error, text));
    log.add(ask(&id, text, &object, text, text));
    log.add(ApprovalDecision::new(&id, true).reason(owned()));
    log.add(ToolStart::new(&id, Effect::Resumable).args(object.clone()));
    let inner = ask(&SubagentLink::nested_id(&id, text), text, &object, text, text);
    log.add(ToolSuspend::new(&id, Wait::Approvals(vec![inner])));
    log.add(ToolSuspend::new(&id, Wait::External(owned())));
    log.add(Custom::new(text, text));
    let diff = format!("--- a\n+++ a\n@@ -0,0 +1 @@\n+{text}");
    log.add(result_with(&id, text, &[(meta::PATH, text), (meta::DIFF, &diff)])).next_step();

    let error = ModelError::new(ErrorKind::Other, text);
    let prompt = log.message_seqs()[0];
    log.add(ModelCall::new(text, text, []).reply(text).error(Box::new(error.clone())));
    log.add(SurfaceReplace::new([Edit::rewrite(prompt, owned())]));
    log.add(RequestError::new(error));
    log.add(SessionRepair::new(text));
    log.add(TurnCancel::new(text, EndReason::Interrupted).detail(owned()));
    log.add(StepEnd::new());
    log.add(TurnEnd::new(EndReason::Interrupted).detail(owned()));
    log.add(InputQueued::new(text, text, Delivery::NextTurn));
    log
}

/// Many turns, after each of which the conversation may be edited, or rewound to any record.
pub(crate) fn tangled(turns: usize) -> Log {
    let mut log = Log::new("tangled", "/");
    for turn in 0..turns {
        log.prompt(&format!("\nprompt {turn}"));
        if turn % 5 == 0 {
            log.add(RequestHeader::new(ModelConfig::default(), format!("system {turn}"), []));
        }
        log.reply(&format!("reply {turn}"), [100, 50, 1]);
        let id = log.call("look", json!({}));
        log.start(&id).ok(&id, &format!("result {turn}")).done();
        disturb(&mut log, turn);
    }
    log
}

/// Rewrites, collapses, strips or rewinds, or does nothing.
fn disturb(log: &mut Log, turn: usize) {
    // These only have to look random, and to be the same in every run.
    let action = (turn * turn / 7 + turn) % 256 % 6;
    let pick = turn * 7919 % 61;

    let seqs = log.message_seqs();
    let any_message = seqs[pick % seqs.len()];
    let content = format!("edit {turn}");
    match action {
        0 => {
            log.add(SurfaceReplace::new([Edit::rewrite(any_message, content)]));
        }
        1 => {
            // From a prompt to the end, so that no call is parted from its result.
            let prompts = prompt_seqs(log);
            let first = prompts[pick % prompts.len()];
            let last = seqs[seqs.len() - 1];
            let summary = if pick.is_multiple_of(2) { Some(content) } else { None };
            log.add(SurfaceReplace::new([Edit::collapse(first, last, summary)]));
        }
        2 => {
            let distance = pick as u64 % log.seq();
            log.add(SessionRewind::new(log.seq() - distance));
        }
        3 if pick.is_multiple_of(3) => {
            log.add(SurfaceReplace::new([Edit::strip(any_message)]));
        }
        _ => {}
    }
}

fn prompt_seqs(log: &Log) -> Vec<u64> {
    let state = log.state();
    let surface = state.surface();
    let entries = surface.places().iter().zip(surface.messages().iter());
    entries.filter(|(_, message)| message.role == Role::User).map(|(place, _)| place.seq).collect()
}
