//! A recording as a snapshot test, which is made when it is missing and updated on request.

use crate::Builder;
use crate::agent_api::Agent;
use crate::context::Scope;
use crate::replay::{Recording, ReplayError, Replayed, Update};
use crate::session_api::SessionConfig;
use std::path::Path;

const UPDATE_VARIABLE: &str = "MINIDSH_UPDATE";

impl Builder {
    /// Tests this agent against the recording `path` of a user who says `prompts` in turn.
    ///
    /// | The file | What happens |
    /// |---|---|
    /// | replays | It passes. No model is called and no tool runs. |
    /// | differs | It fails with the first difference. |
    /// | differs, and the variable `MINIDSH_UPDATE` is `1` | It is kept up to the difference, and the rest is recorded live. |
    /// | is missing | It is recorded live, unless the variable `CI` is set. |
    ///
    /// Recording live asks this builder's model and **really runs its tools**. It says so on standard
    /// error first, and shows afterwards how the conversation has changed.
    ///
    /// Needs the feature `replay`.
    ///
    /// # Errors
    /// [`ReplayError::Diverged`] for a difference, [`ReplayError::Missing`] in CI, those of
    /// [`Update::run`], and those of [`into_scope`](Self::into_scope).
    pub async fn snapshot(
        self,
        path: impl AsRef<Path>,
        prompts: impl IntoIterator<Item = impl Into<String>>,
    ) -> Result<Replayed, ReplayError> {
        let prompts: Vec<String> = prompts.into_iter().map(Into::into).collect();
        let switches = Switches { updates: is_set(UPDATE_VARIABLE), is_ci: is_set("CI") };
        check(self, path.as_ref(), &prompts, switches).await
    }
}

#[derive(Clone, Copy)]
struct Switches {
    updates: bool,
    is_ci: bool,
}

fn is_set(variable: &str) -> bool {
    let value = std::env::var(variable).unwrap_or_default().trim().to_lowercase();
    !matches!(value.as_str(), "" | "0" | "false" | "no")
}

async fn check(
    builder: Builder,
    path: &Path,
    prompts: &[String],
    switches: Switches,
) -> Result<Replayed, ReplayError> {
    let (scope, config) = builder.into_parts()?;
    if !path.exists() {
        if switches.is_ci && !switches.updates {
            return Err(ReplayError::Missing(path.to_owned()));
        }
        record(Update::of_missing(path, prompts), path, &scope, config).await?;
    } else {
        let recording = Recording::from_file(path).await?;
        if let Some(update) = recording.plan_update(&scope, Some(prompts)).await? {
            if !switches.updates {
                eprintln!("If that change is meant, run the test with {UPDATE_VARIABLE}=1.");
                return Err(match update.divergence() {
                    Some(divergence) => ReplayError::Diverged(divergence.clone()),
                    None => ReplayError::Unfinished,
                });
            }
            record(update, path, &scope, config).await?;
        }
    }
    // Also after recording, so that an agent that cannot be replayed fails now and not in CI.
    Recording::from_file(path).await?.replay(&scope).await
}

async fn record(
    update: Update,
    path: &Path,
    scope: &Scope,
    config: SessionConfig,
) -> Result<(), ReplayError> {
    eprintln!("Recording {}: the model is asked, and tools really run.", path.display());
    let open = async |store, id| {
        let own_scope = scope.child();
        own_scope.provide(store);
        let agent = Agent::open(own_scope, id).await?;
        agent.configure(|settings| *settings = config).await?;
        Ok(agent)
    };
    let updated = update.run(None, open).await?;
    eprint!("{}", updated.diff);
    for what in updated.left_out {
        eprintln!("The new recording does not have {what}.");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::llm::ScriptedModel;
    use crate::message::Message;

    const USUAL: Switches = Switches { updates: false, is_ci: false };
    const UPDATING: Switches = Switches { updates: true, ..USUAL };

    /// The answers, or the error. The model has only these `replies`, so any other request fails.
    async fn run(path: &Path, prompts: &[&str], replies: &[&str], switches: Switches) -> String {
        let model = ScriptedModel::new(replies.iter().map(|reply| Message::assistant(*reply)));
        let prompts: Vec<String> = prompts.iter().map(|prompt| prompt.to_string()).collect();
        match check(crate::Agent::builder().model(model), path, &prompts, switches).await {
            Ok(replayed) => replayed.answers.join(" "),
            Err(error) => error.to_string(),
        }
    }

    #[tokio::test]
    async fn a_missing_recording_is_made_once_and_never_in_ci() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("recordings/a.jsonl");
        let in_ci = Switches { is_ci: true, ..USUAL };
        assert!(run(&path, &["1"], &["one"], in_ci).await.contains("none is made in CI"));

        assert_eq!(run(&path, &["1"], &["one"], USUAL).await, "one");
        assert_eq!(run(&path, &["1"], &[], in_ci).await, "one");
    }

    #[tokio::test]
    async fn other_prompts_fail_until_they_are_updated_and_only_they_are_paid_for() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.jsonl");
        run(&path, &["1", "2"], &["one", "two"], USUAL).await;

        assert!(run(&path, &["1", "3"], &[], USUAL).await.contains("at prompt 2"));
        assert_eq!(
            run(&path, &["1", "3", "4"], &["three", "four"], UPDATING).await,
            "one three four"
        );
        assert_eq!(run(&path, &["1"], &[], UPDATING).await, "one");
    }
}
