//! From the words of the command line to a [`Cli`], where a word may also be a prompt.

use crate::args::Cli;
use crate::help;
use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{Command, CommandFactory, FromArgMatches, Parser};
use std::ffi::OsString;

/// Parses this process's arguments, or prints the help or an error and exits.
///
/// Words with a space between them are a prompt, and not a mistyped command. So is a list or front
/// matter, which would pass for a mistyped flag.
pub(crate) fn command_line() -> Cli {
    let mut words: Vec<OsString> = std::env::args_os().collect();
    let error = match parse(&words) {
        Ok(cli) => return cli,
        Err(error) => error,
    };
    if error.kind() == ErrorKind::DisplayHelp && words.iter().any(|word| word == "-h") {
        help::exit_with_short_help(&words);
    }
    if let Some(ContextValue::String(word)) = error.get(ContextKind::InvalidSubcommand)
        && word.trim().contains(char::is_whitespace)
    {
        let others = words.iter().filter(|other| **other != **word);
        return match Cli::try_parse_from(others) {
            Ok(cli) if cli.command.is_none() => Cli { prompt: Some(word.clone()), ..cli },
            _ => error.exit(),
        };
    }
    let Some(place) = words.iter().position(is_prose) else { error.exit() };
    let prompt = words.remove(place);
    words.extend(["--".into(), prompt]);
    Cli::try_parse_from(words).unwrap_or_else(|_| error.exit())
}

/// Clap copies each shared flag into every subcommand that it knows, which is a fifth of the
/// command's start. So it is told of the others only when it has help or an error to write.
fn parse(words: &[OsString]) -> Result<Cli, clap::Error> {
    match with_only_the_subcommands_in(words).try_get_matches_from(words) {
        Ok(matches) => Cli::from_arg_matches(&matches),
        Err(_) => Cli::try_parse_from(words),
    }
}

fn with_only_the_subcommands_in(words: &[OsString]) -> Command {
    let whole = Cli::command();
    let is_named = |subcommand: &&Command| words.iter().any(|word| word == subcommand.get_name());
    Command::new("minidsh")
        .args(whole.get_arguments())
        .subcommands(whole.get_subcommands().filter(is_named))
}

fn is_prose(word: &OsString) -> bool {
    let word = word.to_string_lossy();
    word.starts_with("- ") || (word.starts_with("---") && word.contains(char::is_whitespace))
}
