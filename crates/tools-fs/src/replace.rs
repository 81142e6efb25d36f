//! Replacing text whatever the file's line ends are.

use crate::text::Text;

/// The most text that an edit may leave, which is as much as can be read again.
const MAX_TEXT_BYTES: usize = 256 << 20;

/// `text` with LF for every line end, and the places in that where a CR was dropped.
fn unified(text: &str, line_end: char) -> (String, Vec<usize>) {
    if line_end == '\r' {
        return (text.replace('\r', "\n"), Vec::new());
    }
    let dropped = text.match_indices("\r\n").enumerate().map(|(before, (at, _))| at - before);
    (text.replace("\r\n", "\n"), dropped.collect())
}

/// The text of `file` with `new` for `old`, and how often. The error helps a model to try again.
pub(crate) fn replace(
    file: &Text,
    old: &str,
    new: &str,
    all: bool,
) -> Result<(String, usize), String> {
    let (text, line_end) = (&*file.text, file.line_end());
    let (flat, dropped) = unified(text, line_end);
    let (old, new) = (old.replace("\r\n", "\n"), new.replace("\r\n", "\n"));
    let found = matches(&flat, &old, all)?;
    if old == new {
        return Err("`old` and `new` are the same".into());
    }
    // What the two have in common stays as it is, with its own line ends.
    let same = |pair: &(char, char)| pair.0 == pair.1;
    let head: usize =
        old.chars().zip(new.chars()).take_while(same).map(|(c, _)| c.len_utf8()).sum();
    let tails = old[head..].chars().rev().zip(new[head..].chars().rev());
    let tail: usize = tails.take_while(same).map(|(c, _)| c.len_utf8()).sum();
    let inserted = &new[head..new.len() - tail];

    let kept = text.len() - found.len() * (old.len() - head - tail);
    if found.len().saturating_mul(inserted.len()).saturating_add(kept) > MAX_TEXT_BYTES {
        return Err(format!("it would be larger than {} MiB", MAX_TEXT_BYTES >> 20));
    }

    let (mut ends, mut passed) = (flat.match_indices('\n').map(|(at, _)| at).peekable(), None);
    let in_file = |at: usize| at + dropped.partition_point(|cr| *cr < at);
    let (mut edited, mut done) = (String::with_capacity(text.len() + new.len()), 0);
    for at in &found {
        // New lines end as the line that they are put in does, or else the one before.
        passed = std::iter::from_fn(|| ends.next_if(|end| *end < at + head)).last().or(passed);
        let nearest = ends.peek().or(passed.as_ref());
        let crlf = nearest.is_some_and(|end| dropped.binary_search(end).is_ok());
        edited += &text[done..in_file(at + head)];
        edited += &inserted.replace('\n', &if crlf { "\r\n".into() } else { line_end.to_string() });
        done = in_file(at + old.len() - tail);
    }
    Ok((edited + &text[done..], found.len()))
}

fn matches(text: &str, old: &str, all: bool) -> Result<Vec<usize>, String> {
    let first_char = old.chars().next().ok_or("`old` is empty; use write_file to make a file")?;
    let mut found: Vec<usize> = text.match_indices(old).map(|(at, _)| at).collect();
    let line_of = |at: &usize| (text[..*at].matches('\n').count() + 1).to_string();
    if let ([only], false) = (&found[..], all) {
        let next = only + first_char.len_utf8();
        found.extend(text[next..].find(old).map(|overlapping| next + overlapping));
    }
    match found.len() {
        0 => {
            let wanted = old.lines().map(str::trim).find(|line| !line.is_empty());
            let near = wanted.and_then(|line| text.find(line)).map(|at| line_of(&at));
            let near = near.map(|line| {
                format!(" Its first line is at line {line}, so check the spacing and what follows.")
            });
            Err(format!(
                "`old` is not in it.{} Copy the text exactly, without line numbers",
                near.unwrap_or_default()
            ))
        }
        2.. if !all => {
            let lines = Vec::from_iter(found.iter().take(10).map(line_of)).join(", ");
            Err(format!(
                "`old` is in it {} times, at lines {lines}. Add the lines around it, or set `all`",
                found.len()
            ))
        }
        _ => Ok(found),
    }
}

/// `content` with the line ends of `file`, if all of those are alike.
pub(crate) fn with_line_ends_of(file: &Text, content: &str) -> String {
    let (feeds, pairs) = (file.text.matches('\n').count(), file.text.matches("\r\n").count());
    match file.line_end() {
        _ if content.contains('\r') => content.into(),
        '\n' if feeds > 0 && feeds == pairs => content.replace('\n', "\r\n"),
        line_end => content.replace('\n', &line_end.to_string()),
    }
}
