//! The command stops when it is told to, and its status is true, whatever becomes of its output.

use crate::desk::{BINARY, Desk, assert_has, finish, until};
use minidsh_test_support::streams::{chat_calls, chat_says};
use serde_json::json;
use std::fs::File;
use std::process::{Child, Stdio};

/// It prints more than a pipe holds, and then never ends.
const NOISY_COMMAND: &str = "seq 100000; echo $$ > pid; exec sleep 600";

/// A run whose JSON events go to a pipe that no one reads.
struct StalledRun {
    desk: Desk,
    process: Child,
}

impl StalledRun {
    fn start(timeout_s: u64, flags: &[&str]) -> StalledRun {
        let call = chat_calls("shell", json!({"command": NOISY_COMMAND, "timeout_s": timeout_s}));
        let desk = Desk::new([call, chat_says("done")]);
        let mut command = desk.command(BINARY);
        command.args(["run", "go", "--json", "--session", "s", "--permissions", "all"]).args(flags);
        command.stdout(Stdio::piped()).stderr(File::create(desk.at("errors")).unwrap());
        let process = command.spawn().unwrap();
        until("the command", || desk.read("project/pid").is_some_and(|pid| pid.ends_with('\n')));
        StalledRun { desk, process }
    }

    fn waits_for_the_command_to_end(&self) {
        until("the command to end", || self.desk.script("kill -0 $(cat pid)").code != 0);
    }

    fn exit_status(&mut self) -> Option<i32> {
        let pid = self.process.id().to_string();
        let state = || finish(self.desk.command("ps").args(["-o", "stat=", "-p", &pid])).out;
        until("minidsh to end", || state().starts_with('Z'));
        self.process.wait().unwrap().code()
    }
}

impl Drop for StalledRun {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

#[test]
fn one_signal_stops_a_run_whose_reader_has_stalled() {
    for signal in ["INT", "TERM"] {
        let mut run = StalledRun::start(500, &[]);

        run.desk.script(&format!("kill -{signal} {}", run.process.id()));

        assert_eq!(run.exit_status(), Some(130), "{signal}");
        run.waits_for_the_command_to_end();
        assert_has(&run.desk.read("errors").unwrap(), "`minidsh resume s` goes on");
    }
}

#[test]
fn the_time_limit_stops_a_run_whose_reader_has_stalled() {
    let mut run = StalledRun::start(500, &["--max-time", "3"]);

    assert_eq!(run.exit_status(), Some(4));
    run.waits_for_the_command_to_end();
    assert_has(&run.desk.read("errors").unwrap(), "its reader has stalled");
}

#[test]
fn a_command_times_out_while_the_reader_stalls_and_no_event_is_lost() {
    let mut run = StalledRun::start(3, &[]);
    run.waits_for_the_command_to_end();

    let events = std::io::read_to_string(run.process.stdout.take().unwrap()).unwrap();

    assert_eq!(run.exit_status(), Some(0));
    assert_has(events.lines().last().unwrap(), "turn/end");
}

#[test]
#[cfg(target_os = "linux")]
fn output_that_cannot_be_written_is_a_failure() {
    let desk = Desk::new([chat_says("done")]);
    desk.ok(&["run", "go", "--session", "s"]);
    for words in ["run go", "run go --json", "sessions show s", "config", "completions bash"] {
        desk.script(&format!(r#""$0" {words} > /dev/full"#)).is(1, "No space left");
    }
}

#[test]
fn a_closed_pipe_does_not_hide_how_the_turn_ended() {
    let cut_off =
        chat_says("half").replace(r#""finish_reason":"stop""#, r#""finish_reason":"length""#);
    let desk = Desk::new([cut_off]);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);

    finish(desk.command(BINARY).args(["run", "go"]).stdout(writer)).is(4, "goes on");
}
