//! What stands above the timeline: how the session stands, and where its money went.

use super::diff;
use crate::explain::{Explanation, Finding};
use crate::standing::Standing;
use maud::{Markup, html};

pub(super) fn standing(standing: &Standing) -> Markup {
    html! {
        div.standing.done[standing.is_done] {
            b { (standing.headline) }
            @for detail in &standing.details {
                div.text { (detail) }
            }
            @if !standing.commands.is_empty() {
                p.commands {
                    span.dim { "To go on:" }
                    @for command in &standing.commands { " " code { (command) } }
                }
            }
        }
    }
}

pub(super) fn explanation(explanation: &Explanation) -> Markup {
    html! {
        details.explanation {
            summary { "Where the money went" }
            @for section in explanation.sections() {
                p { b { (section.title) } }
                ul {
                    @for each in &section.findings { (finding(each)) }
                }
            }
        }
    }
}

fn finding(finding: &Finding) -> Markup {
    html! {
        li {
            @match &finding.anchor {
                Some(anchor) => a href={ "#" (anchor) } { (finding.text) },
                None => (finding.text),
            }
            @for change in &finding.diffs {
                (diff::diff("The change", change))
            }
        }
    }
}
