//! A flag for each setting of the coding agent.

use clap::error::ErrorKind;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches, value_parser};
use minidsh_coding::{CodingError, Setting, Settings};
use std::path::PathBuf;

/// The settings that the command line gives.
pub(crate) struct SettingFlags(pub(crate) Settings);

impl Args for SettingFlags {
    fn augment_args(command: Command) -> Command {
        command.next_help_heading("Settings").args(Setting::all().iter().map(flag))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for SettingFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut flags = SettingFlags(Settings::default());
        flags.update_from_arg_matches(matches)?;
        Ok(flags)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        for setting in Setting::all() {
            for value in matches.get_raw(setting.key()).unwrap_or_default() {
                setting
                    .apply(&value.to_string_lossy(), &mut self.0)
                    .map_err(|error| clap::Error::raw(ErrorKind::ValueValidation, error))?;
            }
        }
        Ok(())
    }
}

fn flag(setting: &'static Setting) -> Arg {
    let action = if setting.is_list() { ArgAction::Append } else { ArgAction::Set };
    let flag = Arg::new(setting.key())
        .long(setting.key())
        .value_name(setting.value_name())
        .help(setting.help())
        .action(action)
        .global(true);
    if setting.is_path() {
        // By this parser, completion scripts know to offer file names.
        flag.value_parser(value_parser!(PathBuf))
    } else {
        flag.value_parser(move |text: &str| check(setting, text))
    }
}

/// Tries a value while the command line is parsed, so that an error names its flag.
fn check(setting: &Setting, text: &str) -> Result<(), CodingError> {
    setting.apply(text, &mut Settings::default())
}
