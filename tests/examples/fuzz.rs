//! The libFuzzer target of `cargo xtask fuzz`, which names the parser in `MINIDSH_FUZZ`.
#![no_main]

use minidsh_tests::parsers::Parsers;
use std::sync::LazyLock;
use tokio::runtime::{Builder, Runtime};

static SHARED: LazyLock<(Runtime, Parsers, String)> = LazyLock::new(|| {
    let runtime = Builder::new_current_thread().enable_all().build().expect("a runtime");
    (runtime, Parsers::default(), std::env::var("MINIDSH_FUZZ").unwrap_or_default())
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (runtime, parsers, name) = &*SHARED;
    runtime.block_on(parsers.check(name, input));
});
