//! Where the money went.

use crate::log::Log;
use minidsh_llm_api::{ModelConfig, Usage};
use minidsh_report::Report;
use minidsh_session_api::{Edit, ModelCall, Prices, RequestHeader, SessionConfig, SurfaceReplace};
use serde_json::{Value, json};

const MINUTE: u64 = 60_000;

fn header(system: &str) -> RequestHeader {
    RequestHeader::new(ModelConfig::default(), system, Vec::new())
}

/// After one turn of 10,000 tokens. A token costs 0.0001, and a tenth of that from the cache.
fn one_turn() -> Log {
    let mut prices = Prices::new(100.0, 0.0);
    prices.cache_read = 10.0;
    let mut log = Log::new("s", "/work");
    log.add(SessionConfig::new().prices(prices).context_window(20_000));
    log.prompt("Read it.").add(header("Be brief.\nIt is 10:00.")).reply("", [1000, 500, 0]);
    let read = log.call("read_file", json!({"path": "a"}));
    log.start(&read).ok(&read, &"word ".repeat(8000)).next_step();
    log.reply("Read.", [10_000, 1000, 0]).done();
    log
}

fn explained(log: &Log) -> Value {
    json!(Report::new(&log.records).unwrap().explain())
}

#[test]
fn the_window_is_split_by_kind_and_adds_up_to_the_providers_count() {
    let window = explained(&one_turn())["window"].clone();
    assert_eq!(window[0]["kind"], "results of read_file");
    let shares = window.as_array().unwrap();
    let total: u64 = shares.iter().map(|share| share["tokens"].as_u64().unwrap()).sum();
    assert!(total.abs_diff(10_000) <= shares.len() as u64, "{total}");
}

#[test]
fn a_request_that_extends_a_cached_one_is_no_miss() {
    let mut log = one_turn();
    log.after(60 * MINUTE).prompt("More.").reply("Yes.", [10_100, 9984, 0]).done();
    assert_eq!(explained(&log)["cache_misses"], json!([]));
}

#[test]
fn each_miss_has_its_cause_and_its_price() {
    let mut log = one_turn();
    log.prompt("Two.").add(header("Be brief.\nIt is 10:01.")).reply("2", [10_100, 0, 0]).done();
    log.after(7 * MINUTE).prompt("Three.").reply("3", [10_200, 0, 0]).done();
    log.prompt("Four.").reply("4", [10_300, 200, 0]).done();

    let seqs = log.message_seqs();
    let summary = ModelCall::new("summary", "Sum up.", Vec::new()).usage(Usage::new(5000, 0));
    let collapse = Edit::collapse(seqs[1], seqs[3], Some("It was read.".to_owned()));
    log.add(summary).add(SurfaceReplace::new(vec![collapse]));
    log.prompt("Five.").reply("5", [1500, 0, 0]).done();

    insta::assert_snapshot!(Report::new(&log.records).unwrap().explain());
    let cost = explained(&log)["cache_misses"][0]["cost"].as_f64().unwrap();
    assert!((cost - 10_000.0 * 0.000_09).abs() < 1e-9, "{cost}");
}

#[test]
fn without_cache_figures_only_steps_with_a_cause_are_listed() {
    let mut log = Log::new("s", "/work");
    log.prompt("One.").add(header("a")).reply("1", [5000, 0, 1]).done();
    log.prompt("Two.").reply("2", [5010, 0, 1]).done();
    log.prompt("Three.").add(header("b")).reply("3", [5020, 0, 1]).done();
    let misses = explained(&log)["cache_misses"].clone();
    assert_eq!(misses.as_array().unwrap().len(), 1);
    assert_eq!(misses[0]["step"], 3);
}

#[test]
fn a_summary_after_the_last_step_is_on_that_steps_bill() {
    let mut log = one_turn();
    log.add(ModelCall::new("summary", "Sum up.", Vec::new()).usage(Usage::new(5000, 0)));
    // 9,000 fresh tokens, 1,000 cached ones, and the summary's 5,000.
    assert!(log.html().contains("5,000 tokens in summaries · cost 1.4100"));
}
