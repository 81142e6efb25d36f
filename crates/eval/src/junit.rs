//! The results in the form that CI services show. Each trial is a test case.

use crate::{Results, TrialResult, TrialStatus};
use maud::{Markup, PreEscaped, html};

pub(crate) fn document(results: &Results) -> String {
    let total = results.total();
    let document = html! {
        (PreEscaped("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"))
        testsuites {
            testsuite name="minidsh eval" tests=(results.trials().len()) failures=(total.failed)
                errors=(total.errors) skipped=(total.skipped) {
                @for trial in results.trials() { (test_case(trial)) }
            }
        }
    };
    // XML has no way to write these, and a check's output often has some.
    let is_forbidden = |letter: char| {
        (letter.is_control() && !matches!(letter, '\n' | '\t'))
            || matches!(letter, '\u{fffe}' | '\u{ffff}')
    };
    document.into_string().replace(is_forbidden, "\u{fffd}")
}

fn test_case(trial: &TrialResult) -> Markup {
    let reasons = trial.reasons.join("\n");
    let message = reasons.lines().next().unwrap_or_default();
    html! {
        testcase classname=(trial.case) name={ "trial " (trial.number) } {
            @match trial.status {
                TrialStatus::Passed => {}
                TrialStatus::Failed => failure message=(message) { (reasons) },
                TrialStatus::Error => error message=(message) { (reasons) },
                TrialStatus::Skipped => skipped message=(message) {},
            }
        }
    }
}
