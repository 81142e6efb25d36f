//! The fuzzer's seeds, and the inputs with which it has found a fault, as ordinary tests.

use minidsh_tests::parsers::{PARSERS, Parsers};
use std::fs;

#[tokio::test]
async fn the_fuzzers_seeds_and_findings_pass() {
    let parsers = Parsers::default();
    for name in PARSERS {
        let entries: Vec<_> = fs::read_dir(format!("fuzz/{name}")).unwrap().collect();
        assert!(!entries.is_empty(), "{name} has no inputs");
        for entry in entries {
            let input = entry.unwrap().path();
            // Shown only if the check panics.
            println!("{}", input.display());
            parsers.check(name, &fs::read(input).unwrap()).await;
        }
    }
}
