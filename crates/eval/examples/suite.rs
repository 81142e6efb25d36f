//! Scores two prompts on a small suite, and compares them. The model is scripted, so no key is needed.

use minidsh::llm_api::{ModelError, ModelResponse, async_trait};
use minidsh::message::ToolSpec;
use minidsh::prelude::*;
use minidsh_eval::{Case, Eval, Results};
use std::path::Path;

/// Stands in for a real model. It gets sums right only if it is told to take care.
struct Pupil;

#[async_trait]
impl Model for Pupil {
    async fn complete(
        &self,
        messages: &[Message],
        _: &[ToolSpec],
    ) -> Result<ModelResponse, ModelError> {
        let has_read = |words| messages.iter().any(|message| message.content.contains(words));
        let answer = match (has_read("17 + 25"), has_read("Take care")) {
            (true, true) => "42",
            (true, false) => "32",
            (false, _) => "Paris",
        };
        Ok(Message::assistant(answer).into())
    }
}

async fn score(prompt: &str, out: &Path) -> Result<Results, BoxError> {
    let cases = [
        Case::new("adds", "What is 17 + 25?").answer_matching(r"\b42\b")?,
        Case::new("knows a capital", "What is the capital of France?").answer_matching("Paris")?,
    ];
    let eval = Eval::new(cases, out).with_repeats(5);
    Ok(eval.run(async |_| Ok(Agent::builder().model(Pupil).system(prompt))).await?)
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    let out = std::env::temp_dir().join("minidsh-eval-example");
    let hasty = score("Be quick.", &out.join("hasty")).await?;
    let careful = score("Take care.", &out.join("careful")).await?;

    println!("{hasty}\n{careful}\n{}", careful.compare_with(&hasty)?);
    println!("See {}", careful.folder().join("index.html").display());
    Ok(())
}
