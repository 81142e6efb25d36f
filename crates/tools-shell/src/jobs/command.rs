//! Jobs as the user sees them: `/jobs`, and their count in the status line.

use super::Jobs;
use minidsh_agent_api::Agent;
use minidsh_agent_api::front_end::{Action, FrontEndContext, Invocation, SlashCommand};
use minidsh_context::Context;
use minidsh_tools_api::BoxError;

pub(super) fn mount(jobs: &Jobs, ctx: &Context) {
    let listed = jobs.clone();
    let handler = move |call| list_or_stop(listed.clone(), call);
    let command = SlashCommand::new("jobs", "list the background jobs, or stop one", handler);
    ctx.add_default_command(command.with_arguments("[stop N]").during_turns());

    let counted = jobs.clone();
    ctx.add_status_item(move |agent: &Agent| {
        let jobs = counted.of(agent.session().id());
        match jobs.values().filter(|job| job.is_running()).count() {
            0 => None,
            1 => Some("1 job".to_owned()),
            count => Some(format!("{count} jobs")),
        }
    });
}

async fn list_or_stop(jobs: Jobs, call: Invocation) -> Result<Action, BoxError> {
    let jobs = jobs.of(call.agent.session().id());
    match call.words()[..] {
        [] => {}
        ["stop", number] => match number.parse().ok().and_then(|number| jobs.get(&number)) {
            Some(job) => job.stop().await,
            None => return Err(format!("there is no job {number}; /jobs lists them").into()),
        },
        _ => return Err("use /jobs, or /jobs stop N".into()),
    }

    let mut lines = Vec::new();
    for (number, job) in &jobs {
        let standing = match &job.progress.borrow().end {
            Some(end) => end.clone(),
            None => format!("has run for {} s", job.began.elapsed().as_secs()),
        };
        lines.push(format!("job {number} {standing}: {}", job.line));
    }
    if lines.is_empty() {
        lines.push("no job has been started".to_owned());
    }
    Ok(Action::Show(lines.join("\n")))
}
