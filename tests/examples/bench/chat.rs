//! How soon the chat shows a key, while it draws a long reply and in a long session.

use crate::measure::median;
use crate::workload::Workload;
use minidsh::prelude::*;
use minidsh_test_support::provider::Provider;
use minidsh_test_support::streams::{chunk, sse};
use serde_json::json;
use std::io::{Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

const PARAGRAPH: &str =
    "Some **Markdown** with `code` and [a link](x).\n\n- an item\n\n```rust\nlet a = 1;\n```\n";
/// Characters that nothing else on the screen has.
const END_OF_REPLY: char = 'Ω';
const KEYS: [char; 8] = ['а', 'б', 'в', 'г', 'д', 'е', 'ж', 'з'];
const TIME_BETWEEN_KEYS: Duration = Duration::from_millis(30);

pub(crate) async fn typing(folder: &Path) -> Result<String, BoxError> {
    let small = converse(folder, "small", 1_000_000)?;
    let large = converse(folder, "large", 10_000_000)?;

    let workload = Workload { reads: 0, result_bytes: 0 };
    let builder = workload.add_to(Agent::builder()).jsonl(folder.join("sessions"));
    let agent = builder.session("long").build().await?;
    for _ in 0..1000 {
        agent.run("go").await?;
    }
    agent.close().await;
    let long = converse(folder, "long", 1_000_000)?;
    Ok(format!("1 MB: {small}; 10 MB: {large}; 1 MB after 1,000 turns: {long}"))
}

/// Has a reply of `bytes` drawn in the pseudo-terminal of util-linux's `script`, and types meanwhile.
fn converse(folder: &Path, session: &str, bytes: usize) -> Result<String, BoxError> {
    let text = |text: &str| chunk(json!({"content": text}), None);
    let paragraphs = std::iter::repeat_n(text(PARAGRAPH), bytes / PARAGRAPH.len());
    let end = [text(&END_OF_REPLY.to_string()), chunk(json!({}), Some("stop"))];
    let provider = Provider::answering([sse(paragraphs.chain(end))]);

    let flags = format!(
        "--provider openai --model m --context-window 100000000 --base-url {}",
        provider.url
    );
    let mut script = Command::new("script")
        .args(["-qec", &format!(r#""$BIN" 'go on' --session {session} {flags}"#), "/dev/null"])
        .current_dir(folder)
        .env_clear()
        // Cargo puts examples in a folder beside the binaries.
        .env("BIN", std::env::current_exe()?.with_file_name("../minidsh"))
        .env("MINIDSH_HOME", folder)
        .env("TERM", "xterm")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    let began = Instant::now();
    let mut keyboard = script.stdin.take().ok_or("there is no input")?;
    let shown = watch(script.stdout.take().ok_or("there is no output")?);
    while shown.recv()? != '┃' {}
    let opened = began.elapsed();

    let mut delays = Vec::new();
    let mut has_ended = false;
    while !has_ended {
        let key = KEYS[delays.len() % KEYS.len()];
        let pressed = Instant::now();
        // It takes the place of the last key.
        write!(keyboard, "\x7f{key}")?;
        for c in shown.iter().take_while(|c| *c != key) {
            has_ended |= c == END_OF_REPLY;
        }
        delays.push(pressed.elapsed());
        std::thread::sleep(TIME_BETWEEN_KEYS);
    }
    let drawn = began.elapsed();
    write!(keyboard, "\x7f/exit\r")?;
    script.wait()?;

    let slowest = delays.iter().max().copied().unwrap_or_default();
    let usual = median(delays);
    Ok(format!(
        "open in {opened:.0?}, drawn in {drawn:.2?}, a key in {usual:.0?} (at most {slowest:.0?})"
    ))
}

/// The characters past ASCII that `screen` is sent.
fn watch(mut screen: impl Read + Send + 'static) -> mpsc::Receiver<char> {
    let (sender, shown) = mpsc::channel();
    std::thread::spawn(move || {
        let mut buffer = vec![0; 64 << 10];
        let mut character = Vec::new();
        while let Ok(length @ 1..) = screen.read(&mut buffer) {
            for byte in buffer[..length].iter().filter(|byte| !byte.is_ascii()) {
                character.push(*byte);
                if let Ok(whole) = str::from_utf8(&character) {
                    whole.chars().for_each(|c| _ = sender.send(c));
                    character.clear();
                }
            }
        }
    });
    shown
}
