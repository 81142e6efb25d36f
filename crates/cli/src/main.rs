//! The `minidsh` command. It uses only the public API of the library crates.

mod approval;
mod args;
mod assemble;
mod chat;
mod checkpoints;
mod config;
mod home;
mod instructions;
mod json;
mod keys;
mod markdown;
mod model;
mod options;
mod replay;
mod rewind;
mod run;
mod screen;
mod sessions;
mod text;
mod trust;
mod view;
#[cfg(feature = "temporal")]
mod worker;

use anyhow::Result;
use args::{Cli, Command};
use assemble::{App, Opening};
use clap::{CommandFactory, Parser};
use std::{fmt, io, process::ExitCode};

/// The command was used wrongly, which exits with 2.
#[derive(Debug)]
struct Usage(String);

impl fmt::Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Usage {}

fn main() -> ExitCode {
    let cli = Cli::parse();
    // One thread is enough for one agent, and spares each step a hand-over between threads.
    let ended = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(Into::into)
        .and_then(|runtime| {
            let ended = runtime.block_on(dispatch(cli));
            runtime.shutdown_timeout(std::time::Duration::from_millis(200));
            ended
        });
    match ended {
        Ok(code) => code.into(),
        Err(error)
            if error
                .downcast_ref::<io::Error>()
                .is_some_and(|e| e.kind() == io::ErrorKind::BrokenPipe) =>
        {
            0.into()
        }
        Err(error) => {
            text::warn(format_args!("{error:#}"));
            if error.is::<Usage>() { 2 } else { 1 }.into()
        }
    }
}

async fn dispatch(cli: Cli) -> Result<u8> {
    let app = App::new(cli.options, cli.place)?;
    match cli.command {
        None => chat::chat(app).await,
        Some(Command::Run { prompt, no_stdin, images }) => {
            run::run(&app, prompt, no_stdin, &images).await
        }
        Some(Command::Resume { id }) => run::resume(&app, id).await,
        Some(Command::Approve(answer)) => run::decide(&app, answer, true).await,
        Some(Command::Deny(answer)) => run::decide(&app, answer, false).await,
        Some(Command::Sessions(command)) => sessions::run(&app, command).await.map(|()| 0),
        Some(Command::Replay { recording, live_tools }) => {
            replay::replay(&app, &recording, live_tools).await.map(|()| 0)
        }
        Some(Command::Config) => {
            Ok(text::print(app.layers(&app.folder()?)?.describe()).map(|()| 0)?)
        }
        Some(Command::Trust) => trust::trust(&app.home, &app.folder()?).map(|()| 0),
        Some(Command::Acp) => acp(app).await.map(|()| 0),
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "minidsh", &mut script);
            Ok(text::print(String::from_utf8(script)?).map(|()| 0)?)
        }
        #[cfg(feature = "temporal")]
        Some(Command::Fleet(command)) => worker::run(app, command).await,
    }
}

async fn acp(app: App) -> Result<()> {
    let serving = minidsh_acp::serve(move |asked: minidsh_acp::Open| {
        let app = app.clone();
        async move {
            let (must_exist, workspace) = (asked.session.is_some(), Some(asked.workspace));
            let opening = Opening {
                id: asked.session,
                must_exist,
                workspace,
                mcp: asked.mcp,
                ..Opening::default()
            };
            Ok(app.open(opening, |_| {}).await.map_err(|e| format!("{e:#}"))?.into())
        }
    });
    Ok(serving.await?)
}
