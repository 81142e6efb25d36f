//! The results as one web page, which needs no script and loads nothing.

use crate::results::COLUMNS;
use crate::{Results, Tally, TrialResult, TrialStatus};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use std::path::{Component, Path};

pub(crate) fn document(results: &Results, other: Option<&Results>) -> String {
    let runs: Vec<Run<'_>> =
        [results].into_iter().chain(other).map(|run| Run::seen_from(results, run)).collect();
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { "Eval " (runs[0].name) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                h1 { (runs[0].name) @if let Some(second) = runs.get(1) { " beside " (second.name) } }
                @if let Some(comparison) = other.and_then(|other| results.comparison(other, |_| true)) {
                    p.verdict { (comparison) }
                }
                div.scrolls tabindex="0" { (table(results, other, &runs)) }
                p.note { "Steps and tokens are those of a mean trial, and the cost is that of all. "
                    "Trials that ended in an error or were skipped are in no rate." }
                @for run in &runs { (failures(run)) }
            }
        }
    };
    page.into_string()
}

struct Run<'a> {
    results: &'a Results,
    name: String,
    /// The way to its folder from the page, as the start of a link.
    link: String,
}

impl<'a> Run<'a> {
    fn seen_from(page: &Results, results: &'a Results) -> Self {
        let name = results.folder().file_name().unwrap_or_default().to_string_lossy().into_owned();
        Run { results, name, link: relative_link(page.folder(), results.folder()) }
    }
}

fn table(results: &Results, other: Option<&Results>, runs: &[Run<'_>]) -> Markup {
    html! {
        table {
            thead { tr {
                th { "case" }
                @if other.is_some() { th { "run" } }
                @for column in COLUMNS { th.number { (column) } }
                th { "trials" }
            } }
            @for (name, _) in results.cases() {
                tbody {
                    @for (index, run) in runs.iter().enumerate() {
                        @let tally = run.results.cases().into_iter().find(|(case, _)| *case == name);
                        tr {
                            @if index == 0 {
                                th rowspan=(runs.len()) {
                                    (name)
                                    @if let Some(comparison) = other.and_then(|other| results.comparison(other, |case| case == name)) {
                                        div.note { (comparison.verdict()) }
                                    }
                                }
                            }
                            @if other.is_some() { td { (run.name) } }
                            (cells(tally.map(|(_, tally)| tally).unwrap_or_default()))
                            td { @for trial in run.results.trials_of(name) { (mark(run, trial)) " " } }
                        }
                    }
                }
            }
            tfoot {
                @for (index, run) in runs.iter().enumerate() {
                    tr {
                        @if index == 0 { th rowspan=(runs.len()) { "all" } }
                        @if other.is_some() { td { (run.name) } }
                        (cells(run.results.total()))
                        td {}
                    }
                }
            }
        }
    }
}

fn cells(tally: Tally) -> Markup {
    html! { @for cell in tally.cells() { td.number { (cell) } } }
}

/// A sign for how the trial went, which links its report if it has one.
fn mark(run: &Run<'_>, trial: &TrialResult) -> Markup {
    let (word, sign) = match trial.status {
        TrialStatus::Passed => ("passed", "✓"),
        TrialStatus::Failed => ("failed", "✗"),
        TrialStatus::Error => ("error", "!"),
        TrialStatus::Skipped => ("skipped", "–"),
    };
    let label = format!("{}, trial {}: {word}", trial.case, trial.number);
    let report =
        trial.session.as_ref().map(|_| format!("./{}{}/report.html", run.link, trial.folder));
    html! { a.mark.(word) href=[report] title=(label) aria-label=(label) { (sign) } }
}

fn failures(run: &Run<'_>) -> Markup {
    let failed: Vec<&TrialResult> =
        run.results.trials().iter().filter(|trial| !trial.reasons.is_empty()).collect();
    html! {
        @if !failed.is_empty() {
            h2 { "What did not pass in " (run.name) }
            @for trial in failed {
                p { (mark(run, trial)) " " b { (trial.case) ", trial " (trial.number) } }
                pre { (trial.reasons.join("\n")) }
            }
        }
    }
}

/// Relative, so that it holds when both folders are moved together, as out of CI.
fn relative_link(from: &Path, to: &Path) -> String {
    let shared = from.components().zip(to.components()).take_while(|(a, b)| a == b).count();
    let mut link = "../".repeat(from.components().count() - shared);
    for part in to.components().skip(shared).map(Component::as_os_str) {
        let escaped =
            part.to_string_lossy().replace('%', "%25").replace('#', "%23").replace('?', "%3F");
        link += &format!("{escaped}/");
    }
    link
}
