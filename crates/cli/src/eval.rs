//! `minidsh eval`.

use crate::app::App;
use crate::exit::{Status, usage_error};
use crate::{args, json, output, signals, text};
use anyhow::Result;
use minidsh_coding::Opening;
use minidsh_eval::{Case, Eval, EvalError, Results, Tally, Trial, TrialResult};
use serde_json::json;
use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicUsize, Ordering};

const BAR_COLUMNS: usize = 30;
const REASON_COLUMNS: usize = 120;

pub(crate) async fn run(app: &App, arguments: args::Eval) -> Result<Status> {
    if app.flags.session.is_some() || app.flags.latest || app.flags.workspace.is_some() {
        return Err(usage_error("each trial has a session and a workspace of its own"));
    }
    let cases = Case::read_all(&arguments.file).map_err(explain)?;
    // Read first, so that a mistyped folder costs nothing.
    let other = arguments.compare.as_ref().map(Results::read).transpose()?;
    if !arguments.out.exists() {
        app.coding.check_model()?;
    }

    let mut eval = Eval::new(cases, &arguments.out)
        .with_repeats(arguments.repeat)
        .with_trials_at_once(arguments.jobs.get())
        .on_trial(progress(app.flags.json));
    if let Some(cost) = arguments.max_total_cost {
        eval = eval.with_max_cost(cost);
    }
    let agent = async |trial: &Trial| {
        let opening = Opening::default().with_workspace(trial.workspace());
        Ok(app.coding.builder_for(opening).await?)
    };
    let results = tokio::select! {
        results = eval.run(agent) => results.map_err(explain)?,
        () = signals::stop_requested() => {
            text::warn("interrupted; the same command goes on");
            return Ok(Status::Interrupted);
        }
    };

    // These sessions are in no store of the command's, so no one could rewind them.
    for session in results.trials().iter().filter_map(|trial| trial.session.as_ref()) {
        app.coding.delete_checkpoints(session)?;
    }
    report(&results, other.as_ref(), app.flags.json)?;
    Ok(status_of(results.total()))
}

fn explain(error: EvalError) -> anyhow::Error {
    match error {
        EvalError::Cases(mistake) => usage_error(mistake),
        other => other.into(),
    }
}

/// Prints each trial as JSON, or else keeps a bar on the terminal.
fn progress(as_json: bool) -> impl Fn(&TrialResult, usize) + Send + Sync {
    let ended = AtomicUsize::new(0);
    move |trial, total| {
        let ended = ended.fetch_add(1, Ordering::Relaxed) + 1;
        if as_json {
            json::print_line(&json!(trial));
        } else if io::stderr().is_terminal() {
            let bar = "#".repeat(BAR_COLUMNS * ended / total);
            let end = if ended == total { "\n" } else { "" };
            _ = write!(io::stderr(), "\r[{bar:<BAR_COLUMNS$}] {ended} of {total} trials{end}");
        }
    }
}

fn report(results: &Results, other: Option<&Results>, as_json: bool) -> Result<()> {
    // The results come out even if there is nothing to compare them with.
    let comparison = other.map(|other| results.compare_with(other)).transpose();
    let compared = comparison.as_ref().ok().and_then(Option::as_ref);
    if as_json {
        let mut total = json!(results.total());
        if let Some(comparison) = compared {
            total["comparison"] = json!({"other": comparison.other, "chance": comparison.chance});
        }
        json::print_line(&total);
    } else {
        let mut lines = vec![results.to_string()];
        for trial in results.trials().iter().filter(|trial| !trial.reasons.is_empty()) {
            let reason = text::brief(&trial.reasons.join("; "), REASON_COLUMNS);
            lines.push(format!("{}, trial {}: {reason}", trial.case, trial.number));
        }
        lines.extend(compared.map(ToString::to_string));
        lines.push(format!("See {}\n", results.folder().join("index.html").display()));
        output::print(text::plain(&lines.join("\n")));
    }
    comparison?;
    Ok(())
}

fn status_of(total: Tally) -> Status {
    if total.failed + total.errors > 0 {
        Status::Failed
    } else if total.skipped > 0 {
        Status::LimitReached
    } else {
        Status::Done
    }
}
