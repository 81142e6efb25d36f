//! `minidsh worker`: runs the sessions of a Temporal task queue.

use crate::app::App;
use crate::exit::usage_error;
use crate::fleet::Queue;
use crate::question::Questions;
use crate::{hosted, text};
use anyhow::Result;
use minidsh_coding::Opening;
use minidsh_temporal::Worker;
use std::time::Duration;

pub(crate) async fn work(
    app: App,
    queue: &Queue,
    max_sessions: usize,
    grace: Duration,
    ask_user: bool,
) -> Result<()> {
    if app.flags.session.is_some() || app.flags.latest {
        return Err(usage_error("a worker runs every session of its task queue, not a chosen one"));
    }
    let coding = app.coding;
    // Checked now, or the worker would take sessions only to fail them.
    coding.check_model()?;
    coding.store().await?;
    let store = coding.settings()?.store.unwrap_or_default();
    if !store.starts_with("postgres") {
        text::warn(
            "sessions are in files, so a frozen worker keeps them; use --store postgres://…",
        );
    }

    let client = queue.connect().await?;
    text::warn(format_args!("serving {client}"));
    let questions = if ask_user { Questions::Offered } else { Questions::Withheld };
    let worker = Worker::new(&client, move |id| {
        let coding = coding.clone();
        // A session goes on under the settings that it has logged, whichever worker takes it up.
        let opening = Opening::session(id).with_logged_settings();
        async move { hosted::open(&coding, opening, questions).await }
    });
    worker.with_max_sessions(max_sessions).with_grace(grace).run().await?;
    Ok(())
}
