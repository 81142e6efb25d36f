use minidsh_tests::parsers::{PARSERS, Parsers};

#[tokio::test]
async fn the_fuzzers_seeds_and_findings_pass() {
    let parsers = Parsers::default();
    for name in PARSERS {
        let inputs = Vec::from_iter(std::fs::read_dir(format!("fuzz/{name}")).unwrap());
        assert!(!inputs.is_empty());
        for input in inputs.into_iter().map(|entry| entry.unwrap().path()) {
            println!("{}", input.display());
            parsers.check(name, &std::fs::read(input).unwrap()).await;
        }
    }
}
