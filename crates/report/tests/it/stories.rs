//! The sessions that the tests render.

use crate::log::Log;
use minidsh_llm_api::{ErrorKind, ModelConfig, ModelError, StopReason, Usage};
use minidsh_message::{Block, ToolSpec};
use minidsh_session_api::*;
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

fn changed(id: &str, text: &str, path: &str, diff: &str) -> ToolResult {
    let meta = Map::from_iter([("path".into(), path.into()), ("diff".into(), diff.into())]);
    ToolResult::new(id, ToolOutcome::Ok, text).meta(meta)
}

fn ask(id: &str, name: &str, args: &Value, reason: &str, preview: &str) -> ApprovalRequest {
    ApprovalRequest::new(id, name, args.clone()).reason(reason).preview(preview.to_owned())
}

/// A bug is fixed: parallel reads, approvals, a diff, a refusal, a compaction and a rewind.
pub(crate) fn bug_fix() -> Log {
    let mut log = Log::new("7f3a9c21e4b0", "/srv/invoices");
    let model = ModelConfig::new("ollama", "qwen3-coder");
    let tool = |name| Arc::new(ToolSpec::new(name, "A tool.", json!({"type": "object"})));
    log.add(SessionConfig::new().model(model.clone()).context_window(16_384));
    log.prompt("Invoice totals are sometimes a cent off. Find out why and fix it.");
    log.add(RequestHeader::new(
        model,
        "You are a coding agent.",
        ["edit_file", "grep", "read_file", "shell"].map(tool),
    ));
    log.after(940).reply(
        "I'll look at where totals are rounded, and at what the tests expect.",
        [1840, 0, 96],
    );
    let grep = log.call("grep", json!({"pattern": "round\\(", "path": "src"}));
    let code = log.call("read_file", json!({"path": "src/total.rs"}));
    let tests = log.call("read_file", json!({"path": "tests/total.rs"}));
    log.start(&grep).start(&code).start(&tests);
    log.after(60)
        .ok(&code, &"use crate::Cents;\n".repeat(14))
        .after(25)
        .ok(&tests, &"#[test]\n".repeat(9));
    log.after(230).ok(&grep, "src/total.rs:13").next_step();

    log.after(2300).reply(
        "`total` rounds the tax on every line, so the errors add up. It should round once.",
        [4310, 1792, 184],
    );
    let args = json!({"path": "src/total.rs", "old": "lines.iter()…", "new": "let net…"});
    let edit = log.call("edit_file", args.clone());
    log.add(ask(&edit, "edit_file", &args, "no rule allows writing src/total.rs", DIFF));
    log.after(4100).add(ApprovalDecision::new(&edit, true)).start(&edit);
    log.after(12)
        .add(changed(&edit, "Edited src/total.rs.", "/srv/invoices/src/total.rs", DIFF))
        .next_step();

    log.after(700).reply("", [4620, 4288, 31]);
    let test = log.call("shell", json!({"command": "cargo test"}));
    log.start(&test)
        .after(6200)
        .ok(&test, "test result: ok. 48 passed; 0 failed\n[exit status 0]")
        .next_step();
    let answer = "Fixed. Tax is now rounded once, on the sum:\n\n```rust\nnet + rate.of(net).round()\n```\n\nAll 48 tests pass.";
    log.after(1500).reply(answer, [6950, 4608, 72]).done();
    let fixed = log.seq();

    log.after(41_000).prompt("Push it.").after(800).reply("", [7080, 6912, 28]);
    let args = json!({"command": "git push origin main"});
    let push = log.call("shell", args.clone());
    log.add(ask(&push, "shell", &args, "no rule allows this command", "git push origin main"));
    log.after(5200).add(ApprovalDecision::new(&push, false).reason("Not to main.".to_owned()));
    log.add(ToolResult::new(&push, ToolOutcome::Denied, "Permission denied: the user refused"))
        .next_step();
    log.after(900)
        .reply("Nothing was pushed. Which branch should it go to?", [7170, 7040, 19])
        .done();

    log.after(9000).add(SessionRewind::new(fixed)).prompt("Do credit notes have the same bug?");
    log.after(850).reply("", [7090, 6912, 35]);
    let read = log.call("read_file", json!({"path": "src/credit.rs"}));
    log.start(&read).after(9).ok(&read, &"use crate::total;\n".repeat(8)).next_step();
    log.after(1100).reply("", [12_480, 7040, 40]);
    let grep = log.call("grep", json!({"pattern": "total\\("}));
    log.start(&grep).after(140).ok(&grep, "src/credit.rs:31").next_step();
    let seqs = Vec::from_iter(log.state().surface().places().iter().map(|place| place.seq));
    let summary = "Totals were a cent off; src/total.rs now rounds once.";
    log.after(2600).add(
        ModelCall::new("summary", "Summarise.", &seqs[..10])
            .reply(summary)
            .usage(Usage::new(5200, 140)),
    );
    let collapse = Edit::collapse(seqs[0], seqs[9], Some(summary.into()));
    log.add(SurfaceReplace::new([collapse, Edit::rewrite(seqs[12], "[left out]")]));
    log.after(1300)
        .reply("No. Credit notes call `total`, so the fix covers them.", [3050, 1792, 26])
        .done();
    log
}

/// Has `text` in every field that a user, a model, a tool or a plugin can fill.
pub(crate) fn everywhere(text: &str) -> Log {
    let (own, object) = (|| text.to_owned(), json!({text: text, "command": text}));
    let mut log = Log::new(text, text);
    let model = ModelConfig::new(text, text);
    log.add(SessionConfig::new().model(model.clone())).prompt(text);
    let blocks = [Block::text(text), Block::image(text, text), Block::image("image/png", text)];
    log.add(UserMessage::new(text, text).blocks(blocks));
    log.add(RequestHeader::new(model, text, [Arc::new(ToolSpec::new(text, text, object.clone()))]));
    let blocks =
        [Block::reasoning(own(), text.into()), Block::text(text), Block::provider(text.into())];
    log.add(
        AssistantMessage::new(text, StopReason::ToolUse, Usage::new(9, 1))
            .blocks(blocks)
            .model(text),
    );
    let (id, broken) = (log.call(text, json!({})), ToolCalled::id_at(log.seq() + 1));
    log.add(ToolCalled::new(&broken, text, json!({})).raw_args(own()));
    log.add(ToolResult::new(&broken, ToolOutcome::Error, text));
    log.add(ask(&id, text, &object, text, text))
        .add(ApprovalDecision::new(&id, true).reason(own()));
    log.add(ToolStart::new(&id, Effect::Resumable).args(object.clone()));
    log.add(ToolSuspend::new(
        &id,
        Wait::Approvals(vec![ask(&format!("{id}/{text}"), text, &object, text, text)]),
    ));
    log.add(ToolSuspend::new(&id, Wait::External(own()))).add(Custom::new(text, text));
    log.add(changed(&id, text, text, &format!("--- a\n+++ a\n@@ -0,0 +1 @@\n+{text}"))).next_step();
    let error = ModelError::new(ErrorKind::Other, text);
    log.add(ModelCall::new(text, text, []).reply(text).error(Box::new(error.clone())));
    log.add(SurfaceReplace::new([Edit::rewrite(5, own())]));
    log.add(RequestError::new(error)).add(SessionRepair::new(text));
    log.add(TurnCancel::new(text, EndReason::Interrupted).detail(own())).add(StepEnd::new());
    log.add(TurnEnd::new(EndReason::Interrupted).detail(own())).add(InputQueued::new(
        text,
        text,
        Delivery::NextTurn,
    ));
    log
}

/// A turn for each choice, after which the surface may be edited or rewound to any record.
pub(crate) fn tangled(choices: impl IntoIterator<Item = (u8, usize)>) -> Log {
    let mut log = Log::new("tangled", "/");
    for (turn, (kind, pick)) in choices.into_iter().enumerate() {
        log.prompt(&format!("\nprompt {turn}"));
        if turn % 5 == 0 {
            log.add(RequestHeader::new(ModelConfig::default(), format!("system {turn}"), []));
        }
        log.reply(&format!("reply {turn}"), [100, 50, 1]);
        let id = log.call("look", json!({}));
        log.start(&id).ok(&id, &format!("result {turn}")).done();
        let surface = log.state().surface().clone();
        let entries = || surface.places().iter().zip(surface.messages().iter());
        let any = surface.places()[pick % surface.places().len()].seq;
        let prompts = Vec::from_iter(
            entries().filter(|(_, m)| m.role == minidsh_message::Role::User).map(|(p, _)| p.seq),
        );
        let (first, last) = (prompts[pick % prompts.len()], entries().next_back().unwrap().0.seq);
        let content = format!("edit {turn}");
        match kind % 6 {
            0 => log.add(SurfaceReplace::new([Edit::rewrite(any, content)])),
            1 => log.add(SurfaceReplace::new([Edit::collapse(
                first,
                last,
                (pick % 2 == 0).then_some(content),
            )])),
            3 if pick % 3 == 0 => log.add(SurfaceReplace::new([Edit::strip(any)])),
            2 => log.add(SessionRewind::new(log.seq() - pick as u64 % log.seq())),
            _ => &mut log,
        };
    }
    log
}
