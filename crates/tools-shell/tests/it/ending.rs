//! How the end of a command is worded.

use crate::{command, printing, run};
use minidsh_tools_shell::shell_api::Exit;
use minidsh_tools_shell::tools_api::{CancellationToken, ToolOutcome, meta};
use serde_json::json;
use std::time::Duration;
use tokio::time::Instant;

#[tokio::test]
async fn the_exit_status_stands_on_a_line_of_its_own_and_decides_the_outcome() {
    for (printed, code, outcome, text) in [
        ("", 0, ToolOutcome::Ok, "[exit status 0]"),
        ("a\n", 0, ToolOutcome::Ok, "a\n[exit status 0]"),
        ("a", 3, ToolOutcome::Error, "a\n[exit status 3]"),
    ] {
        let ctx = printing([printed], Some(Exit::new(code)));
        let output = run(command(&ctx, "any")).await;
        assert_eq!(output.text, text);
        assert_eq!(output.outcome, outcome, "{text}");
        assert_eq!(output.meta["exit_status"], code, "{text}");
    }
}

#[tokio::test]
async fn the_sandbox_is_mentioned_only_if_something_was_refused_in_one() {
    for (printed, confinement, ending, notice) in [
        ("x: Permission denied", Some("Confined."), "1]\n[Confined.]", Some("Confined.")),
        ("x: No such file", Some("Confined."), "[exit status 1]", None),
        ("x: Permission denied", None, "[exit status 1]", None),
    ] {
        let mut exit = Exit::new(1);
        exit.confinement = confinement.map(str::to_owned);
        let ctx = printing([printed], Some(exit));
        let output = run(command(&ctx, "any")).await;

        assert!(output.text.ends_with(ending), "{}", output.text);
        let noted = output.meta.get(meta::NOTICE).and_then(|note| note.as_str());
        assert_eq!(noted, notice, "{}", output.text);
    }
}

#[tokio::test(start_paused = true)]
async fn a_command_that_takes_too_long_has_an_unknown_outcome() {
    for (timeout_s, seconds) in
        [(json!(null), 120), (json!(5), 5), (json!(5.0), 5), (json!(0), 1), (json!(1e9), 86_400)]
    {
        let ctx = printing(["early"], None);
        let args = json!({"command": "any", "timeout_s": timeout_s});
        let began = Instant::now();
        let output = run(command(&ctx, "any").with_args(args)).await;

        assert_eq!(began.elapsed(), Duration::from_secs(seconds), "{timeout_s}");
        assert_eq!(output.outcome, ToolOutcome::Unknown, "{timeout_s}");
        let why = format!("timed out after {seconds} s (timeout_s)");
        assert_eq!(
            output.text,
            format!("early\n[Outcome unknown: the command {why}, and was killed.]")
        );
    }
}

#[tokio::test]
async fn a_call_that_is_cancelled_already_starts_no_command() {
    let ctx = printing(["started"], Some(Exit::new(0)));
    let stop = CancellationToken::new();
    stop.cancel();
    let output = run(command(&ctx, "any").with_stop(stop)).await;
    assert_eq!(output.text, "[Outcome unknown: the command was interrupted, and was killed.]");
}
