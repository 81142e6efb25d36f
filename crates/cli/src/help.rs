//! `-h`, which shows only the common flags that apply to a command. `--help` shows all.

use crate::args::Cli;
use clap::{Arg, Command, CommandFactory};
use std::ffi::OsString;

const MORE: &str = "--help shows every flag.";

const MODEL: [&str; 4] = ["provider", "model", "base-url", "reasoning-effort"];
const WORK: [&str; 6] = ["permissions", "allow", "deny", "max-cost", "max-time", "workspace"];

/// Prints the short help of the command that `words` name, and exits.
pub(crate) fn exit_with_short_help(words: &[OsString]) {
    let mut cli = Cli::command();
    // This gives each command the flags that all share.
    cli.build();
    if let Err(help) = shortened(cli, None).try_get_matches_from(words) {
        help.exit();
    }
}

/// `top` is the command that this one is, or is a subcommand of. The chat has none.
fn shortened(command: Command, top: Option<&str>) -> Command {
    let shown = flags_that_apply(top, command.get_name());
    let hide_unless_shown = |flag: Arg| match flag.get_long() {
        Some(name) if flag.is_global_set() && !shown.contains(&name) => flag.hide(true),
        _ => flag,
    };
    let ending =
        command.get_after_help().map_or(MORE.to_owned(), |text| format!("{MORE}\n\n{text}"));
    command.mut_args(hide_unless_shown).after_help(ending).mut_subcommands(|inner| {
        let name = inner.get_name().to_owned();
        shortened(inner, Some(top.unwrap_or(&name)))
    })
}

fn flags_that_apply(top: Option<&str>, name: &str) -> Vec<&'static str> {
    let groups: &[&[&str]] = match (top, name) {
        (None, _) => &[&MODEL, &WORK, &["session", "continue", "setup"]],
        (Some("run"), _) => &[&MODEL, &WORK, &["session", "continue", "json"]],
        (Some("resume" | "approve" | "deny" | "answer"), _) => &[&["continue", "json", "store"]],
        (Some("serve" | "worker"), _) => &[&MODEL, &WORK, &["store"]],
        (Some("acp" | "eval"), _) => &[&MODEL, &["permissions", "allow", "deny"]],
        (Some("submit"), _) => &[&["session", "json", "store"]],
        (Some("sessions"), "list" | "prune") => &[&["json", "store"]],
        (Some("sessions"), "show" | "explain") => &[&["continue", "json", "store"]],
        (Some("sessions"), "sessions" | "delete") => &[&["store"]],
        (Some("sessions" | "replay"), _) => &[&["continue", "store"]],
        (Some("models"), _) => &[&["provider", "base-url", "json"]],
        (Some("mcp"), _) => &[&["mcp-config"]],
        (Some("doctor"), _) => &[&["workspace", "json"]],
        (Some("config" | "trust" | "rules" | "import"), _) => &[&["workspace"]],
        _ => &[],
    };
    groups.concat()
}
