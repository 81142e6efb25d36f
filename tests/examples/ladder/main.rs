//! `cargo xtask demo ladder`: from a hand-written loop to the whole harness, one crate at a time.
//! `docs/tutorial.md` walks through it, and the tests here keep that page true.

mod by_hand;
mod from_the_log;
mod story;

use minidsh::BoxError;

/// A rung that has been run.
struct Rung {
    title: &'static str,
    output: String,
}

async fn climb() -> Result<Vec<Rung>, BoxError> {
    let mut rungs = Vec::new();
    let mut add = |title, output| rungs.push(Rung { title, output });
    add("a loop by hand", by_hand::bare().await?);
    add("llm: routing and retries", by_hand::with_llm().await?);
    add("tools: a pipeline", by_hand::with_tools().await?);
    add("prompt: named sections", by_hand::with_prompt().await?);
    add("eventbus: waterfalls", by_hand::with_waterfalls().await?);
    add("session: a log, and a loop that is a function of it", from_the_log::with_session().await?);
    add("scheduler: calls together", from_the_log::with_scheduler().await?);
    add("context: scopes", from_the_log::with_scopes().await?);
    add("session-jsonl: a store", from_the_log::with_store().await?);
    add("compaction: a surface", from_the_log::with_compaction().await?);
    Ok(rungs)
}

// The clock is paused, so the seconds that look-ups and retries take pass at once.
#[tokio::main(flavor = "current_thread", start_paused = true)]
async fn main() -> Result<(), BoxError> {
    let rungs = climb().await?;
    for (number, Rung { title, output }) in rungs.iter().enumerate() {
        println!("{number}. {title}\n   {output}\n");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    const TUTORIAL: &str = include_str!("../../../docs/tutorial.md");
    const SOURCES: &str = concat!(
        include_str!("by_hand.rs"),
        include_str!("from_the_log.rs"),
        include_str!("story.rs")
    );

    fn without_whitespace(code: &str) -> String {
        code.split_whitespace().collect()
    }

    #[tokio::test(start_paused = true)]
    async fn the_tutorial_quotes_what_each_rung_prints() {
        for Rung { title, output } in climb().await.unwrap() {
            let quote = format!("> {output}\n");
            assert!(
                TUTORIAL.contains(&quote),
                "the tutorial lacks what {title:?} shows:\n{output}"
            );
        }
    }

    #[test]
    fn all_code_in_the_tutorial_is_in_a_rung() {
        let sources = without_whitespace(SOURCES);
        for rest in TUTORIAL.split("```rust\n").skip(1) {
            let (code, _) = rest.split_once("```").expect("the block is closed");
            assert!(
                sources.contains(&without_whitespace(code)),
                "this code is in no rung:\n{code}"
            );
        }
    }
}
