//! The slash commands `/rewind` and `/diff`.

use crate::change_log::ChangeLog;
use crate::file_system::CheckpointedFs;
use crate::plugin::Checkpoints;
use crate::report::{FileOutcome, RewoundFile};
use crate::rewind::{preview_rewind, rewind};
use futures_util::TryStreamExt;
use minidsh_agent_api::Agent;
use minidsh_agent_api::front_end::{Action, Invocation, Menu, MenuItem, SlashCommand};
use minidsh_fs_api::FileSystem;
use minidsh_session_api::{Event, State};
use minidsh_tools_api::BoxError;
use similar::TextDiff;
use std::time::Duration;

const PROMPT_CHARS: usize = 200;
/// A larger file is only named, since comparing it would take long.
const MAX_DIFFED_BYTES: usize = 1 << 20;
/// After this long, a diff that is right but not the shortest will do.
const DIFF_TIMEOUT: Duration = Duration::from_millis(200);

impl Checkpoints {
    /// The slash commands `/rewind` and `/diff`. Add them to an agent that has a person in front of it.
    pub fn commands() -> [SlashCommand; 2] {
        [
            SlashCommand::new(
                "rewind",
                "go back to the end of turn N, files too",
                rewind_on_command,
            )
            .with_arguments("[N]"),
            SlashCommand::new("diff", "show what this session has changed", diff).during_turns(),
        ]
    }
}

async fn rewind_on_command(call: Invocation) -> Result<Action, BoxError> {
    let agent = &call.agent;
    let (turn, is_confirmed) = match call.words()[..] {
        [] => return offer_turns(agent).await,
        [turn] => (turn, false),
        [turn, "yes"] => (turn, true),
        _ => return Err("use /rewind, or /rewind N".into()),
    };
    let Ok(turn) = turn.parse() else {
        return Err(format!("{turn:?} is not the number of a turn").into());
    };

    if !is_confirmed {
        let preview = preview_rewind(agent, turn).await?;
        if !preview.files.is_empty() {
            let mut lines: Vec<String> = preview.files.iter().map(preview_line).collect();
            lines.push(format!("Go back to the end of turn {turn}?"));
            let yes = MenuItem::new("Yes, rewind", "", format!("/rewind {turn} yes"));
            return Ok(Action::Choose(Menu::new(lines.join("\n"), vec![yes])));
        }
    }
    let latest = agent.session().state().last_turn().map_or(0, |turn| turn.number);
    let mut text = rewind(agent, turn).await?.to_string();
    if latest != turn {
        text += &format!("\n/rewind {latest} goes forward again.");
    }
    Ok(Action::Show(text))
}

fn preview_line(file: &RewoundFile) -> String {
    let path = file.path.display();
    let cause = if file.during_command { " (changed while a command ran)" } else { "" };
    match &file.outcome {
        FileOutcome::Restored => format!("will restore {path}{cause}"),
        FileOutcome::Removed => format!("will remove {path}{cause}"),
        FileOutcome::LeftAlone => format!("will leave {path} alone: something else has changed it"),
        FileOutcome::Failed(why) => format!("will leave {path} alone: {why}"),
    }
}

/// A menu of the turns to undo, the latest first.
async fn offer_turns(agent: &Agent) -> Result<Action, BoxError> {
    let mut items = Vec::new();
    let mut state = State::default();
    let mut records = agent.session().read(1);
    while let Some(record) = records.try_next().await? {
        // A turn's first input is its prompt, and any later one steered it.
        if let Event::UserMessage(message) = &record.event
            && message.input.is_some()
            && let Some(turn) = state.turn()
            && !turn.has_input
        {
            let prompt: String = message.content.chars().take(PROMPT_CHARS).collect();
            let line = format!("/rewind {}", turn.number - 1);
            items.push(MenuItem::new(format!("turn {}", turn.number), prompt, line));
        }
        state.apply(&record)?;
    }
    if items.is_empty() {
        return Ok(Action::Show("there is no turn to undo".to_owned()));
    }
    items.reverse();
    Ok(Action::Choose(Menu::new("Go back to before which turn?", items)))
}

/// Each file that the agent has changed: as it was before its first change, against how it is now.
async fn diff(call: Invocation) -> Result<Action, BoxError> {
    let session = call.agent.session();
    let files = call.agent.context().get::<CheckpointedFs>()?;
    let mut diffs = String::new();
    for (path, changes) in ChangeLog::read(&**session).await?.after(0, files.workspace()) {
        let name = path.strip_prefix(files.workspace()).unwrap_or(&path).display().to_string();
        let now = files.read_if_present(&path).await.map(Option::unwrap_or_default).ok();
        let saved = files.saved(session.id());
        let hash = changes[0].before.clone();
        let comparing = tokio::task::spawn_blocking(move || {
            let then = hash.map_or(Some(Vec::new()), |hash| saved.load(&hash));
            diff_of(&name, then, now)
        });
        diffs += &comparing.await?;
    }
    if diffs.is_empty() {
        return Ok(Action::Show("this session has changed no file".to_owned()));
    }
    Ok(Action::ShowDiff(diffs))
}

/// `None` stands for bytes that cannot be had.
fn diff_of(name: &str, then: Option<Vec<u8>>, now: Option<Vec<u8>>) -> String {
    if then.is_some() && then == now {
        return String::new();
    }
    let as_text = |bytes: Option<Vec<u8>>| {
        let bytes = bytes.filter(|bytes| bytes.len() <= MAX_DIFFED_BYTES)?;
        String::from_utf8(bytes).ok()
    };
    let (Some(then), Some(now)) = (as_text(then), as_text(now)) else {
        return format!("--- {name}\n+++ {name}\n(too large to compare, or not text)\n");
    };
    let diff = TextDiff::configure().timeout(DIFF_TIMEOUT).diff_lines(&then, &now);
    diff.unified_diff().header(name, name).to_string()
}
