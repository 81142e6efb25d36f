//! `run`, `resume`, `approve` and `deny`: one stretch of work, and an exit status.

use crate::assemble::{App, Opening};
use crate::{Usage, approval::Approvals, args::Answer, json, text, view::View};
use anyhow::{Context as _, Result};
use minidsh::prelude::*;
use minidsh::session_api::SessionId;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::{pin::pin, sync::Arc, time::Duration};
use tokio::sync::Notify;

const MAX_PIPED_BYTES: u64 = 16 << 20;
const MAX_IMAGE_BYTES: u64 = 20 << 20;

pub(crate) async fn run(
    app: &App,
    prompt: Option<String>,
    no_stdin: bool,
    images: &[PathBuf],
) -> Result<u8> {
    let piped = if no_stdin || io::stdin().is_terminal() { String::new() } else { piped_input()? };
    let parts = [prompt.unwrap_or_default(), piped];
    let prompt = Vec::from_iter(
        parts.iter().filter(|part| !part.trim().is_empty()).map(|part| part.trim_end()),
    )
    .join("\n\n");
    if prompt.is_empty() {
        return Err(
            Usage("there is no prompt; give one as an argument, or pipe it in".into()).into()
        );
    }
    let input = images.iter().try_fold(Input::new(prompt), |input, file| {
        image(file).map(|block| input.with_block(block))
    })?;
    work(app, app.chosen().await?, async |agent| agent.run(input).await).await
}

pub(crate) async fn resume(app: &App, id: SessionId) -> Result<u8> {
    work(app, continued(id), async |agent| agent.resume().await).await
}

pub(crate) async fn decide(
    app: &App,
    Answer { id, call, reason }: Answer,
    approved: bool,
) -> Result<u8> {
    work(app, continued(id), async |agent| {
        let ids = call.map_or_else(
            || agent.waiting().into_iter().map(|ask| ask.id).collect(),
            |call| vec![call],
        );
        if ids.is_empty() {
            return Err(AgentError::Plugin("nothing in this session waits for an approval".into()));
        }
        for id in ids {
            agent.decide(ApprovalDecision::new(id, approved).reason(reason.clone())).await?;
        }
        agent.advance().await
    })
    .await
}

fn continued(id: SessionId) -> Opening {
    Opening { id: Some(id), must_exist: true, continued: true, ..Opening::default() }
}

async fn work(
    app: &App,
    opening: Opening,
    begin: impl AsyncFnOnce(&Agent) -> Result<Outcome, AgentError>,
) -> Result<u8> {
    let (json, reader_left) = (app.place.json, Arc::new(Notify::new()));
    let view = View::new(!json && io::stdout().is_terminal());
    let watch = |ctx: &Context| {
        view.watch(ctx);
        if json {
            json::watch(ctx, reader_left.clone());
        }
    };
    let agent = app.open(opening, watch).await?;
    let mut outcome = attended(&agent, &view, &reader_left, begin(&agent)).await;
    let mut approvals = Approvals::default();
    while matches!(&outcome, Ok(Outcome::Suspended(asks)) if !asks.is_empty())
        && io::stdin().is_terminal()
        && io::stderr().is_terminal()
    {
        if !approvals.answer(&agent, &view).await? {
            break;
        }
        outcome = attended(&agent, &view, &reader_left, agent.advance()).await;
    }
    agent.close().await;
    let id = agent.session().id();
    let outcome = outcome.map_err(|error| match error {
        AgentError::Model(error) => anyhow::anyhow!("{error}\n`minidsh resume {id}` tries again"),
        other => other.into(),
    })?;
    if let Some(answer) = answer(&outcome).filter(|_| !json && !io::stdout().is_terminal()) {
        text::print(answer)?;
    }
    let decide = format!("`minidsh approve {id}` or `minidsh deny {id}`");
    Ok(status(id, &outcome, &decide, &format!("`minidsh resume {id}`")))
}

/// The answer with its line end, also if it was cut off or is a refusal.
pub(crate) fn answer(outcome: &Outcome) -> Option<String> {
    let answered = matches!(
        outcome,
        Outcome::Done(_)
            | Outcome::Stopped { reason: EndReason::OutputLimit | EndReason::Refused, .. }
    );
    answered.then(|| format!("{}\n", outcome.text()))
}

/// The exit status. If the turn is not done, says why, and which of the two commands goes on.
pub(crate) fn status(id: &SessionId, outcome: &Outcome, decide: &str, resume: &str) -> u8 {
    let (code, next) = match outcome {
        Outcome::Done(_) => return 0,
        Outcome::Suspended(_) => (3, format!("\n{decide} goes on")),
        Outcome::Stopped { reason: EndReason::Refused, .. } => (1, String::new()),
        Outcome::Stopped { reason, .. } => {
            (if *reason == EndReason::Interrupted { 130 } else { 4 }, format!("; {resume} goes on"))
        }
        _ => (0, String::new()),
    };
    text::warn(format_args!("session {id}: {outcome}{next}"));
    code
}

/// Runs `work` while keeping the screen fresh, and turns a signal into a cancel.
async fn attended<T>(
    agent: &Agent,
    view: &View,
    reader_left: &Notify,
    work: impl Future<Output = T>,
) -> T {
    let refresh = async {
        while view.is_live() {
            view.redraw("");
            tokio::time::sleep(Duration::from_millis(80)).await;
        }
        std::future::pending().await
    };
    let cancel = async {
        tokio::select! { () = signalled() => {}, () = reader_left.notified() => {} }
        let again_and_again = async {
            // Repeated, since the turn may not have begun yet.
            while agent.cancel().await.is_ok() {
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
        };
        tokio::select! { () = again_and_again => {}, () = signalled() => std::process::exit(130) }
        std::future::pending().await
    };
    let done = tokio::select! {
        biased;
        done = pin!(work) => done,
        never = cancel => never,
        never = refresh => never,
    };
    view.settle();
    done
}

/// Waits for SIGINT or SIGTERM.
pub(crate) async fn signalled() {
    #[cfg(unix)]
    if let Ok(mut terminate) =
        tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())
    {
        return tokio::select! { _ = terminate.recv() => {}, _ = tokio::signal::ctrl_c() => {} };
    }
    _ = tokio::signal::ctrl_c().await;
}

fn piped_input() -> Result<String> {
    #[cfg(unix)]
    {
        use rustix::event::{PollFd, PollFlags, Timespec, poll};
        let second = Timespec { tv_sec: 1, tv_nsec: 0 };
        if poll(&mut [PollFd::new(&io::stdin(), PollFlags::IN)], Some(&second)) == Ok(0) {
            text::warn("waiting for piped input; --no-stdin skips it");
        }
    }
    text::read(io::stdin().lock(), "the piped input", MAX_PIPED_BYTES)
}

fn image(file: &Path) -> Result<Block> {
    use base64::prelude::{BASE64_STANDARD, Engine};
    let kind =
        match file.extension().map(|ending| ending.to_string_lossy().to_lowercase()).as_deref() {
            Some("jpg" | "jpeg") => "jpeg".to_owned(),
            Some(kind @ ("png" | "gif" | "webp")) => kind.to_owned(),
            _ => {
                return Err(Usage(format!(
                    "{} is not a PNG, JPEG, GIF or WebP file",
                    file.display()
                ))
                .into());
            }
        };
    let unreadable = || format!("cannot read {}", file.display());
    if file.metadata().with_context(unreadable)?.len() > MAX_IMAGE_BYTES {
        return Err(Usage(format!(
            "{} is larger than {} MiB",
            file.display(),
            MAX_IMAGE_BYTES >> 20
        ))
        .into());
    }
    Ok(Block::image(
        format!("image/{kind}"),
        BASE64_STANDARD.encode(std::fs::read(file).with_context(unreadable)?),
    ))
}
