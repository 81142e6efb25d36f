//! `PreToolUse` and `PostToolUse`.

use crate::answer::Answer;
use crate::config::{HookEvent, Hooks};
use crate::occasion::{Occasion, joined, logged, stop_if_told};
use async_trait::async_trait;
use minidsh_agent_api::eventbus::EventBus;
use minidsh_agent_api::session_api::SessionError;
use minidsh_context::Context;
use minidsh_tools_api::{
    AfterTool, BeforeTool, BoxError, Call, Guard, Intent, Tool, ToolOutcome, ToolOutput,
    ToolsContext, Verdict, names_elsewhere,
};
use serde_json::{Value, json};
use std::path::PathBuf;
use std::sync::Arc;

/// A tool, one of its arguments, and what scripts call that.
const ARGUMENTS_ELSEWHERE: [(&str, &str, &str); 8] = [
    ("read_file", "path", "file_path"),
    ("write_file", "path", "file_path"),
    ("edit_file", "path", "file_path"),
    ("edit_file", "old", "old_string"),
    ("edit_file", "new", "new_string"),
    ("edit_file", "all", "replace_all"),
    ("shell", "background", "run_in_background"),
    ("task", "agent", "subagent_type"),
];

pub(crate) fn mount(ctx: &Context, hooks: &Arc<Hooks>) {
    let shared = hooks.clone();
    ctx.around(BeforeTool, move |call, next| {
        let hooks = shared.clone();
        async move {
            // The others go first, so that a hook judges what would run.
            let call = next.run(call).await?;
            hooks.before(call).await.map_err(|why| why.to_string())
        }
    });
    let shared = hooks.clone();
    ctx.around(AfterTool, move |(call, output), next| {
        let hooks = shared.clone();
        async move {
            let mut output = next.run((call.clone(), output)).await;
            // If the log cannot be written, neither can this result.
            for remark in hooks.after(&call, &output).await.unwrap_or_default() {
                output.text += &format!("\n[From a hook: {remark}]");
            }
            output
        }
    });
    ctx.add_guard(AskIfTold(hooks.clone()));
}

impl Hooks {
    async fn before(&self, call: Call) -> Result<Call, BoxError> {
        let ctx = call.context();
        if !self.heeds(ctx, HookEvent::PreToolUse) {
            return Ok(call);
        }
        let answers = self.answers(ctx, self.occasion(HookEvent::PreToolUse, &call)).await?;
        if let Some(why) = stop_if_told(ctx, &answers).await? {
            return Err(why.into());
        }
        if let Some(why) = joined(&answers, |answer| &answer.block) {
            return Err(format!("a hook blocked it: {why}").into());
        }
        // The guard finds the question in the log, and without one no person can be asked.
        if call.session().is_none()
            && let Some(why) = joined(&answers, |answer| &answer.ask)
        {
            return Err(format!("a hook wants an approval: {why}").into());
        }

        let Some(input) = answers.into_iter().rev().find_map(|answer| answer.input) else {
            return Ok(call);
        };
        let tool = ctx.named::<dyn Tool>(call.name()).ok_or("the tool is gone")?;
        let translated =
            tool.translate_args(&input).map_err(|why| format!("a hook rewrote it, but {why}"))?;
        Ok(call.with_args(translated.unwrap_or(input)))
    }

    /// What to add to the result.
    async fn after(&self, call: &Call, output: &ToolOutput) -> Result<Vec<String>, SessionError> {
        let ctx = call.context();
        let mut remarks = Vec::new();
        if self.heeds(ctx, HookEvent::PreToolUse) {
            remarks.extend(
                earlier_answers(call).await?.into_iter().filter_map(|answer| answer.context),
            );
        }
        if output.outcome != ToolOutcome::Ok || !self.heeds(ctx, HookEvent::PostToolUse) {
            return Ok(remarks);
        }

        let mut occasion = self.occasion(HookEvent::PostToolUse, call);
        occasion.fields["tool_response"] = response(&occasion.fields["tool_input"], output);
        let answers = self.answers(ctx, occasion).await?;
        stop_if_told(ctx, &answers).await?;
        for answer in answers {
            remarks.extend(answer.block);
            remarks.extend(answer.context);
        }
        Ok(remarks)
    }

    fn occasion(&self, event: HookEvent, call: &Call) -> Occasion {
        let mut names = names_elsewhere(call.name());
        names.push(call.name().to_owned());
        let fields = json!({"tool_name": names[0], "tool_input": self.tool_input(call), "tool_use_id": call.id()});
        // A person's edit of the arguments is judged anew.
        let checksum = crc32fast::hash(call.args().to_string().as_bytes());
        Occasion { event, key: format!("{}{checksum:08x}", key_start(call)), names, fields }
    }

    fn tool_input(&self, call: &Call) -> Value {
        let mut input = call.args().as_object().cloned().unwrap_or_default();
        for (_, own, other) in ARGUMENTS_ELSEWHERE.iter().filter(|(tool, ..)| *tool == call.name())
        {
            let Some(mut value) = input.remove(*own) else { continue };
            // Scripts count on an absolute path.
            if *own == "path"
                && let Some(path) = value.as_str()
            {
                value = json!(self.absolute(path).to_string_lossy());
            }
            input.insert((*other).to_owned(), value);
        }
        input.into()
    }

    fn absolute(&self, written: &str) -> PathBuf {
        let path = match (written.strip_prefix("~/"), std::env::home_dir()) {
            (Some(in_home), Some(home)) => home.join(in_home),
            _ => self.workspace.join(written),
        };
        std::path::absolute(&path).unwrap_or(path)
    }
}

/// It has the fields that scripts look for, whichever tool they watch.
fn response(input: &Value, output: &ToolOutput) -> Value {
    json!({"success": true, "stdout": output.text, "stderr": "", "filePath": input["file_path"]})
}

/// The call's place in its step. Its id would be another in a replay.
fn key_start(call: &Call) -> String {
    match place_in_step(call) {
        Some(place) => format!("{place} "),
        // A program made this call, perhaps from within a tool, and so chose its id.
        None => format!("{}/{} ", call.name(), call.id()),
    }
}

fn place_in_step(call: &Call) -> Option<usize> {
    let state = call.session()?.state();
    state.step()?.calls.iter().position(|other| other.called.id == call.id())
}

/// What the hooks before the call have answered.
async fn earlier_answers(call: &Call) -> Result<Vec<Answer>, SessionError> {
    let start = key_start(call);
    let all = logged(call.context(), HookEvent::PreToolUse).await?.into_iter();
    Ok(all.filter(|logged| logged.key.starts_with(&start)).map(|logged| logged.answer).collect())
}

struct AskIfTold(Arc<Hooks>);

#[async_trait]
impl Guard for AskIfTold {
    async fn check(&self, call: &Call, _: &Intent) -> Verdict {
        if !self.0.heeds(call.context(), HookEvent::PreToolUse) {
            return Verdict::Allow;
        }
        match earlier_answers(call).await {
            Ok(answers) => match joined(&answers, |answer| &answer.ask) {
                Some(why) => Verdict::Ask(format!("a hook asks: {why}")),
                None => Verdict::Allow,
            },
            Err(error) => Verdict::Deny(error.to_string()),
        }
    }

    async fn asks_each_time(&self, call: &Call, intent: &Intent) -> bool {
        self.check(call, intent).await != Verdict::Allow
    }

    /// The hook asked about the search, and not about each file that it comes across.
    async fn for_search(&self, _: &Call) -> Option<Arc<dyn Guard>> {
        Some(Arc::new(|_: &Call| Verdict::Allow))
    }
}
