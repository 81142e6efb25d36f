//! The `minidsh` command. It parses arguments, talks to the terminal and prints.
//!
//! The agent, its settings and its sessions are `minidsh-coding`'s. Each subcommand has a module
//! here, and `view` turns an agent's events into what the terminal shows.

mod acp;
mod answer;
mod app;
mod approval;
mod args;
mod chat;
mod doctor;
mod eval;
mod exit;
mod first_run;
mod flags;
#[cfg(feature = "temporal")]
mod fleet;
mod help;
mod hosted;
mod input;
mod json;
mod keys;
mod mcp;
mod models;
mod output;
mod parse;
mod prune;
mod question;
mod replay;
mod run;
mod serve;
mod sessions;
mod settings;
mod show;
mod signals;
#[cfg(feature = "temporal")]
mod submit;
mod text;
mod view;
#[cfg(feature = "temporal")]
mod worker;

use anyhow::Result;
use app::App;
use args::{Cli, Command};
use clap::CommandFactory;
use exit::Status;
use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;

/// How long the exit waits for a thread that is blocked, such as one that reads standard input.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_millis(200);

fn main() -> ExitCode {
    let cli = parse::command_line();
    let mut runtime = match cli.command {
        Some(Command::Serve(_)) => tokio::runtime::Builder::new_multi_thread(),
        // One thread is enough for one agent, and spares each step a hand-over between threads.
        _ => tokio::runtime::Builder::new_current_thread(),
    };
    let runtime = match runtime.enable_all().build() {
        Ok(runtime) => runtime,
        Err(error) => {
            _ = writeln!(io::stderr(), "minidsh: cannot start: {error}");
            return ExitCode::from(Status::Failed as u8);
        }
    };
    let status = runtime.block_on(async {
        let status = exit::conclude(dispatch(cli).await).await;
        minidsh::tools_mcp::servers_closed().await;
        status
    });
    runtime.shutdown_timeout(SHUTDOWN_TIMEOUT);
    ExitCode::from(status as u8)
}

async fn dispatch(cli: Cli) -> Result<Status> {
    let app = App::new(cli.settings.0, cli.common)?;
    // With any command, since an editor adds this flag to the one that it starts the agent with.
    if cli.setup {
        first_run::choose(&app.coding).await?;
        return Ok(Status::Done);
    }
    let Some(command) = cli.command else {
        return chat::chat(&app, cli.prompt).await;
    };
    if app.flags.json && command.refuses_json() {
        return Err(exit::usage_error("this command prints no JSON; leave out --json"));
    }
    match command {
        // These run a turn, and exit by how it went.
        Command::Run { prompt, no_stdin, images, files, ask_user, output_schema, output } => {
            let prompt = prompt.map(|typed| app.coding.expand_command(&typed).unwrap_or(typed));
            let mut input = input::gather(prompt, no_stdin, &images, &files)?;
            if let Some(file) = output_schema {
                input = input.with_output_schema(answer::read_schema(&file)?);
            }
            return run::run(&app, input, ask_user, output.form()).await;
        }
        Command::Resume { id, output } => return run::resume(&app, id, output.form()).await,
        Command::Approve { answer, args } => return run::decide(&app, answer, true, args).await,
        Command::Deny(answer) => return run::decide(&app, answer, false, None).await,
        Command::Answer { id, text, call, output } => {
            return run::answer(&app, id, text, call, output.form()).await;
        }
        #[cfg(feature = "temporal")]
        Command::Fleet(fleet::FleetCommand::Submit(arguments)) => {
            return submit::submit(&app, arguments).await;
        }

        Command::Eval(arguments) => return eval::run(&app, arguments).await,
        Command::Mcp(command) => return mcp::run(&app, command).await,
        Command::Doctor => return Ok(doctor::doctor(&app.coding, app.flags.json).await),

        // These either succeed or fail.
        Command::Sessions(command) => sessions::run(&app, command).await?,
        Command::Replay(arguments) => replay::run(&app, &arguments).await?,
        Command::Models => models::list(&app.coding, app.flags.json).await?,
        Command::Config => settings::show(&app.coding)?,
        Command::Trust => settings::trust(&app.coding)?,
        Command::Rules(command) => settings::rules(&app.coding, command)?,
        Command::Import { yes } => settings::import(&app.coding, yes).await?,
        Command::Acp => acp::serve(app.coding).await?,
        Command::Serve(arguments) => serve::serve(&app, arguments).await?,
        Command::Completions { shell } => print_completions(shell)?,
        #[cfg(feature = "temporal")]
        Command::Fleet(fleet::FleetCommand::Worker { queue, max_sessions, grace, ask_user }) => {
            let grace = Duration::from_secs(grace.into());
            worker::work(app, &queue, max_sessions.into(), grace, ask_user).await?;
        }
    }
    Ok(Status::Done)
}

fn print_completions(shell: clap_complete::Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "minidsh", &mut script);
    output::print(String::from_utf8(script)?);
    Ok(())
}
