//! A plan that a tool call proposes, as the editor's list of steps.

use agent_client_protocol::v1::schema::{Plan, PlanEntry, PlanEntryPriority, PlanEntryStatus};

/// The items of the Markdown's outermost lists, or else all of it as one step.
pub(crate) fn of_markdown(markdown: &str) -> Plan {
    let mut steps: Vec<&str> = markdown.lines().filter_map(item_text).collect();
    if steps.is_empty() {
        steps.push(markdown.trim());
    }
    let entry = |step| PlanEntry::new(step, PlanEntryPriority::Medium, PlanEntryStatus::Pending);
    Plan::new(steps.into_iter().map(entry).collect())
}

fn item_text(line: &str) -> Option<&str> {
    let (mark, text) = line.split_once(' ')?;
    let is_number =
        mark.strip_suffix(['.', ')']).is_some_and(|digits| digits.parse::<u32>().is_ok());
    if is_number || ["-", "*", "+"].contains(&mark) { Some(text.trim()) } else { None }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_outermost_items_are_the_steps() {
        for (markdown, expected) in [
            ("# Plan\r\n1. Look\r\n   - closely\r\n- Mend", vec!["Look", "Mend"]),
            ("Just do it.\n", vec!["Just do it."]),
        ] {
            let steps: Vec<String> =
                of_markdown(markdown).entries.into_iter().map(|entry| entry.content).collect();
            assert_eq!(steps, expected);
        }
    }
}
