//! Why a text is not in a file: the lines that come nearest, and how they differ.

use crate::clip::clip;
use std::collections::HashMap;
use strsim::sorensen_dice;

/// Only this many lines of the wanted text are looked for, and of the file compared letter by letter.
const MAX_WANTED_LINES: usize = 50;
const MAX_COMPARED_LINES: usize = 50_000;
const MAX_LINE_BYTES: usize = 300;
const MIN_LIKENESS: f64 = 0.6;

const MAX_QUOTED_LINES: usize = 20;

/// Both texts have LF for every line end. The result is not ended by a full stop.
pub(crate) fn explain(text: &str, old: &str) -> String {
    let wanted: Vec<&str> = old.trim_matches('\n').lines().collect();
    let Some(start) = best_place(text, &wanted[..wanted.len().min(MAX_WANTED_LINES)]) else {
        return "`old` is not in it, nor is anything like it. Read the file again".into();
    };
    let found: Vec<&str> = text.lines().skip(start).take(wanted.len()).collect();
    let Some(index) = (0..found.len()).find(|index| !fits(found[*index], &wanted, *index)) else {
        return format!(
            "`old` is not in it. It begins at line {}, but has more lines or line ends than are there",
            start + 1
        );
    };

    let first_quoted = index.saturating_sub(MAX_QUOTED_LINES / 2);
    let numbered = (start + 1..).zip(&found).skip(first_quoted).take(MAX_QUOTED_LINES);
    let quote: String = numbered
        .map(|(number, line)| format!("{number}\t{}\n", clip(line, MAX_LINE_BYTES)))
        .collect();
    format!(
        "`old` is not in it. The nearest lines are:\n{quote}At line {}, {}. Copy the text exactly, without line numbers",
        start + index + 1,
        difference(found[index], wanted[index]),
    )
}

/// A wanted text may begin and end in the middle of a line.
fn fits(line: &str, wanted: &[&str], index: usize) -> bool {
    match (index == 0, index + 1 == wanted.len()) {
        (true, true) => line.contains(wanted[index]),
        (true, false) => line.ends_with(wanted[index]),
        (false, true) => line.starts_with(wanted[index]),
        (false, false) => line == wanted[index],
    }
}

/// The index of the line at which `wanted` fits best.
fn best_place(text: &str, wanted: &[&str]) -> Option<usize> {
    let mut indexes_of = HashMap::<String, Vec<usize>>::new();
    for (index, line) in wanted.iter().enumerate() {
        indexes_of.entry(normalize(without_number(line))).or_default().push(index);
    }
    indexes_of.remove("");
    let (longest, indexes) = indexes_of.iter().max_by_key(|(line, at)| (line.len(), at[0]))?;
    let longest_index = indexes[0];

    // Each line that is alike votes for the place that it implies. A long one says more than `}` does.
    let mut votes = HashMap::<usize, f64>::new();
    for (number, line) in text.lines().enumerate() {
        let line = normalize(line);
        let mut vote = |index: usize, weight: f64| {
            *votes.entry(number.saturating_sub(index)).or_default() += weight
        };
        if let Some(indexes) = indexes_of.get(&line) {
            for index in indexes {
                vote(*index, line.len() as f64);
            }
        } else if line.contains(longest.as_str()) {
            vote(longest_index, 0.9 * longest.len() as f64);
        } else if number < MAX_COMPARED_LINES && line.len().max(longest.len()) <= MAX_LINE_BYTES {
            let likeness = sorensen_dice(&line, longest);
            if likeness >= MIN_LIKENESS {
                vote(longest_index, 0.8 * likeness * longest.len() as f64);
            }
        }
    }
    // Of places that fit alike, the first.
    let best = votes.into_iter().max_by(|a, b| a.1.total_cmp(&b.1).then(b.0.cmp(&a.0)));
    best.map(|(place, _)| place)
}

/// How the file's line `found` differs from the line `wanted` of `old`.
fn difference(found: &str, wanted: &str) -> &'static str {
    if without_number(wanted) != wanted && !found.contains(wanted.trim()) {
        return "`old` has the line's number, which is no part of the file";
    }
    let without_blanks = |line: &str| line.replace(char::is_whitespace, "");
    let has_same_text = without_blanks(found).contains(&without_blanks(wanted));
    let wanted_is_blank = wanted.trim().is_empty();
    if has_same_text && wanted_is_blank == found.trim().is_empty() {
        return difference_in_blanks(found, wanted);
    }
    if !wanted_is_blank && normalize(found).contains(&normalize(wanted)) {
        return "the quotes or dashes are of another kind";
    }
    "the text differs"
}

fn difference_in_blanks(found: &str, wanted: &str) -> &'static str {
    match (found.contains('\t'), wanted.contains('\t')) {
        (true, false) => return "the file has tabs where `old` has spaces",
        (false, true) => return "the file has spaces where `old` has tabs",
        _ => {}
    }
    let has_odd_space = |line: &str| line.contains(|c: char| c.is_whitespace() && !c.is_ascii());
    if has_odd_space(found) != has_odd_space(wanted) {
        return "one of them has a space that is no plain one";
    }
    let found_has_end_blanks =
        found.trim_end() != found && found.trim_end().ends_with(wanted.trim_end());
    let wanted_has_end_blanks = found == wanted.trim_end();
    if found_has_end_blanks || wanted_has_end_blanks {
        return "the blanks at the end of the line differ";
    }
    if found.trim_start() == wanted.trim_start() {
        return "the indentation differs";
    }
    "the blanks within the line differ"
}

/// A line without its blanks, and with plain quotes and dashes.
fn normalize(line: &str) -> String {
    let plain = |c| match c {
        '‘' | '’' | '“' | '”' | '"' => '\'',
        '–' | '—' | '−' => '-',
        other => other,
    };
    line.chars().filter(|c| !c.is_whitespace()).map(plain).collect()
}

/// A line that was copied from `read_file` with its number.
fn without_number(line: &str) -> &str {
    match line.split_once('\t') {
        Some((number, rest)) if number.trim_start().parse::<u32>().is_ok() => rest,
        _ => line,
    }
}

#[cfg(test)]
mod tests {
    use super::explain;

    #[test]
    fn the_first_line_that_differs_is_named_with_its_difference() {
        for (file, old, expected) in [
            ("\tif a {\n\t\tgo()\n", "    if a {\n        go()", "At line 3, the file has tabs"),
            (
                "width = 1  \nheight = 2\n",
                "width = 1\nheight = 2",
                "At line 3, the blanks at the end",
            ),
            ("width    = 1\n", "width = 1", "At line 3, the blanks within"),
            ("def f():\n    return 1\n", "def f():\n  return 1", "At line 4, the indentation"),
            ("It’s “open” today\n", "It's \"open\"", "At line 3, the quotes"),
            (
                "total = price * 2\n",
                "3\ttotal = price * 2",
                "At line 3, `old` has the line's number",
            ),
            ("total = price * count\n", "total = prices * count", "At line 3, the text differs"),
            (
                "}\nfn a() {\n}\nfn other() {\n  two()\n}\n",
                "}\nfn other() {\n  one()\n}",
                "At line 7, the text differs",
            ),
            ("width = 1\n", "something else entirely", "nor is anything like it"),
        ] {
            let told = explain(&format!("// A file.\n\n{file}"), old);
            assert!(told.contains(expected), "{old:?}: {told}");
        }
    }
}
