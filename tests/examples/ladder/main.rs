//! `cargo xtask demo ladder`: from a hand-written loop to the whole harness, one crate at a time.
//! `docs/tutorial.md` walks through it.

mod by_hand;
mod from_the_log;
mod story;

use minidsh::BoxError;

/// Each rung's name, and what it shows.
async fn climb() -> Result<Vec<(&'static str, String)>, BoxError> {
    Ok(vec![
        ("a loop by hand", by_hand::bare().await?),
        ("llm: routing and retries", by_hand::with_llm().await?),
        ("tools: a pipeline", by_hand::with_tools().await?),
        ("prompt: named sections", by_hand::with_prompt().await?),
        ("eventbus: waterfalls", by_hand::with_waterfalls().await?),
        (
            "session: a log, and a loop that is a function of it",
            from_the_log::with_session().await?,
        ),
        ("scheduler: calls together", from_the_log::with_scheduler().await?),
        ("context: scopes", from_the_log::with_scopes().await?),
        ("session-jsonl: a store", from_the_log::with_store().await?),
        ("compaction: a surface", from_the_log::with_compaction().await?),
    ])
}

#[tokio::main(flavor = "current_thread", start_paused = true)]
async fn main() -> Result<(), BoxError> {
    for (number, (name, shown)) in climb().await?.into_iter().enumerate() {
        println!("{number}. {name}\n   {shown}\n");
    }
    Ok(())
}

#[cfg(test)]
#[tokio::test(start_paused = true)]
async fn the_tutorial_has_this_code_and_this_output() {
    let tutorial = include_str!("../../../docs/tutorial.md");
    for (name, shown) in climb().await.unwrap() {
        assert!(
            tutorial.contains(&format!("> {shown}\n")),
            "the tutorial lacks what {name:?} shows:\n{shown}"
        );
    }
    let squeezed = |code: &str| String::from_iter(code.split_whitespace());
    let sources = squeezed(concat!(
        include_str!("by_hand.rs"),
        include_str!("from_the_log.rs"),
        include_str!("story.rs")
    ));
    for block in tutorial.split("```rust\n").skip(1).filter_map(|rest| rest.split("```").next()) {
        assert!(sources.contains(&squeezed(block)), "this code is in no rung:\n{block}");
    }
}
