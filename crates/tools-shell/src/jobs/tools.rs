//! `job_output` and `job_stop`.

use super::ledger::{self, Ledger};
use super::{Job, Jobs, LOST, Progress};
use crate::args::{MAX_TIMEOUT_S, seconds_of_milliseconds};
use async_trait::async_trait;
use minidsh_message::{Release, ToolSpec};
use minidsh_tools_api::{Alias, BoxError, Call, Effect, Intent, Tool, ToolOutput, translate_names};
use serde::Deserialize;
use serde_json::{Value, json};
use std::sync::{Arc, LazyLock};
use std::time::Duration;
use tokio::time::timeout;

/// A model that polls a quiet job then sees time pass, and is not taken to be stuck.
const GLANCE_S: u64 = 2;
const DEFAULT_WAIT_S: u64 = 120;

/// A program that has just printed something is usually about to print the rest of it.
const SETTLING_TIME: Duration = Duration::from_millis(100);

static OUTPUT_SPEC: LazyLock<Arc<ToolSpec>> = LazyLock::new(|| {
    let timeout = format!("The longest wait; {DEFAULT_WAIT_S} by default");
    let properties = json!({
        "job": {"type": "integer"},
        "wait": {"type": "string", "enum": ["output", "end"], "description": "Wait for more output, or for the end"},
        "timeout_s": {"type": "integer", "minimum": 1, "maximum": MAX_TIMEOUT_S, "description": timeout},
    });
    let parameters = json!({"type": "object", "properties": properties, "required": ["job"]});
    Arc::new(ToolSpec::new(
        "job_output",
        "Gives what a job has printed since you last asked.",
        parameters,
    ))
});

static STOP_SPEC: LazyLock<Arc<ToolSpec>> = LazyLock::new(|| {
    let parameters =
        json!({"type": "object", "properties": {"job": {"type": "integer"}}, "required": ["job"]});
    Arc::new(ToolSpec::new("job_stop", "Ends a job and its processes.", parameters))
});

const ALIASES: [Alias; 7] = [
    Alias::converting("id", "job", job_number),
    Alias::converting("job_id", "job", job_number),
    Alias::converting("task_id", "job", job_number),
    Alias::converting("bash_id", "job", job_number),
    Alias::converting("shell_id", "job", job_number),
    Alias::converting("block", "wait", |block| {
        Some(json!(if block.as_bool()? { "end" } else { "output" }))
    }),
    Alias::converting("timeout", "timeout_s", seconds_of_milliseconds),
];

fn job_number(id: &Value) -> Option<Value> {
    id.as_u64().or_else(|| id.as_str()?.parse().ok()).map(Value::from)
}

#[derive(Deserialize)]
struct Args {
    job: u64,
    wait: Option<Wait>,
    timeout_s: Option<f64>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Wait {
    Output,
    End,
}

pub(super) struct JobOutput(pub(super) Jobs);

#[async_trait]
impl Tool for JobOutput {
    fn spec(&self) -> Arc<ToolSpec> {
        OUTPUT_SPEC.clone()
    }

    fn translate_args(&self, args: &Value) -> Result<Option<Value>, String> {
        translate_names(args, &OUTPUT_SPEC, &ALIASES)
    }

    fn effect(&self) -> Effect {
        Effect::Read
    }

    fn built_in_since(&self) -> Option<Release> {
        Some(Release::SECOND)
    }

    /// The guards have judged the job's command.
    async fn intent(&self, _: &Call) -> Result<Intent, BoxError> {
        Ok(Intent::Delegate)
    }

    async fn call(&self, call: Call) -> Result<ToolOutput, BoxError> {
        let args: Args = call.parse()?;
        let job = find(&self.0, &call, args.job).await?;
        if let Some(job) = &job {
            let usual = if args.wait.is_some() { DEFAULT_WAIT_S } else { GLANCE_S };
            let seconds =
                args.timeout_s.map_or(usual, |seconds| (seconds as u64).min(MAX_TIMEOUT_S));
            let waiting = wait(job, args.wait.unwrap_or(Wait::Output));
            tokio::select! {
                _ = timeout(Duration::from_secs(seconds), waiting) => {}
                () = call.cancelled() => {}
            }
        }
        report(&call, args.job, job.as_deref()).await
    }
}

async fn wait(job: &Job, until: Wait) {
    let mut progress = job.progress.subscribe();
    let has_ended = |progress: &Progress| progress.end.is_some();
    if until == Wait::End {
        _ = progress.wait_for(has_ended).await;
        return;
    }
    _ = progress.wait_for(|progress| progress.has_unread || has_ended(progress)).await;
    _ = timeout(SETTLING_TIME, progress.wait_for(has_ended)).await;
}

pub(super) struct JobStop(pub(super) Jobs);

#[async_trait]
impl Tool for JobStop {
    fn spec(&self) -> Arc<ToolSpec> {
        STOP_SPEC.clone()
    }

    fn translate_args(&self, args: &Value) -> Result<Option<Value>, String> {
        translate_names(args, &STOP_SPEC, &ALIASES)
    }

    fn effect(&self) -> Effect {
        Effect::Idempotent
    }

    fn built_in_since(&self) -> Option<Release> {
        Some(Release::SECOND)
    }

    /// It ends only what the guards have let this agent start.
    async fn intent(&self, _: &Call) -> Result<Intent, BoxError> {
        Ok(Intent::Delegate)
    }

    async fn call(&self, call: Call) -> Result<ToolOutput, BoxError> {
        let args: Args = call.parse()?;
        let job = find(&self.0, &call, args.job).await?;
        if let Some(job) = &job {
            job.stop().await;
        }
        report(&call, args.job, job.as_deref()).await
    }
}

/// None for a job that an earlier agent started.
async fn find(jobs: &Jobs, call: &Call, number: u64) -> Result<Option<Arc<Job>>, BoxError> {
    let session = call.session().ok_or("A job needs a session.")?;
    match session.project(Ledger::count).await? {
        0 => Err("No job has been started. Call shell with `background`.".into()),
        count if !(1..=count).contains(&number) => {
            Err(format!("There is no job {number}. The last is job {count}.").into())
        }
        _ => Ok(jobs.get(session.id(), number)),
    }
}

/// What the job has printed since the last report, and how it stands.
async fn report(call: &Call, number: u64, job: Option<&Job>) -> Result<ToolOutput, BoxError> {
    let mut printed = String::new();
    let mut end = Some(LOST.to_owned());
    if let Some(job) = job {
        job.progress.send_modify(|progress| {
            printed = progress.unread.take();
            progress.has_unread = false;
            end = progress.end.clone();
        });
    }
    let Some(end) = end else {
        let seconds = job.map_or(0, |job| job.began.elapsed().as_secs());
        return Ok(ToolOutput::ok(format!(
            "{printed}[Job {number} is still running, after {seconds} s.]"
        )));
    };
    if let Some(session) = call.session() {
        session.append(ledger::end(number)).await?;
    }
    Ok(ToolOutput::ok(format!("{printed}[Job {number} {end}.]")))
}
