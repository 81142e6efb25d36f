//! The libFuzzer target of `cargo xtask fuzz`, which names the parser in `MINIDSH_FUZZ`.
#![no_main]

use minidsh_tests::parsers::Parsers;
use std::sync::LazyLock;
use tokio::runtime::{Builder, Runtime};

/// What is set up once, and used for every input.
struct Harness {
    runtime: Runtime,
    parsers: Parsers,
    parser_name: String,
}

static HARNESS: LazyLock<Harness> = LazyLock::new(|| Harness {
    runtime: Builder::new_current_thread().enable_all().build().expect("a runtime"),
    parsers: Parsers::default(),
    parser_name: std::env::var("MINIDSH_FUZZ").unwrap_or_default(),
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let check = HARNESS.parsers.check(&HARNESS.parser_name, input);
    HARNESS.runtime.block_on(check);
});
