//! `cargo xtask fuzz`: libFuzzer on one parser, with the stable compiler.

use crate::commands::{cargo, output, root, run};
use anyhow::{Result, ensure};
use std::fs;
use std::process::Command;

const COVERAGE: &str = "-Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=4 \
    -Cllvm-args=-sanitizer-coverage-inline-8bit-counters -Cllvm-args=-sanitizer-coverage-pc-table \
    -Cllvm-args=-sanitizer-coverage-trace-compares";

/// Starts from the inputs in `tests/fuzz/PARSER`, and puts one that fails there, where the tests
/// run it.
pub(crate) fn fuzz(parser: &str, seconds: &str) -> Result<()> {
    let kept = root().join("tests/fuzz").join(parser);
    ensure!(kept.is_dir(), "each parser has a folder in tests/fuzz, and {parser} has none");
    let corpus = root().join("target/corpus").join(parser);
    fs::create_dir_all(&corpus)?;
    // With a target named, build scripts are compiled without the coverage flags.
    let host = output(Command::new("rustc").args(["--print", "host-tuple"]))?;

    run(cargo()
        .args(["run", "--package", "minidsh-tests", "--example", "fuzz", "--profile", "fuzz"])
        .args(["--no-default-features", "--features", "fuzz", "--target", host.trim()])
        .args(["--", "-timeout=10", "-max_len=16384"])
        .arg(format!("-max_total_time={seconds}"))
        .arg(format!("-artifact_prefix={}/", kept.display()))
        .args([corpus, kept])
        .env("RUSTFLAGS", COVERAGE)
        .env("MINIDSH_FUZZ", parser))
}
