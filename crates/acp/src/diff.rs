//! From the log's unified diffs to the protocol's old and new texts.

use agent_client_protocol::v1::schema::Diff;
use std::path::Path;

/// Each hunk, with the line at which it starts in the new file.
///
/// None unless all of `unified` is understood, so that no part of a change goes unshown.
pub(crate) fn hunks(path: &Path, unified: &str) -> Option<Vec<(u32, Diff)>> {
    let (mut hunks, mut last) = (Vec::<(u32, Diff)>::new(), "");
    for line in
        lines(unified).skip_while(|line| line.starts_with("--- ") || line.starts_with("+++ "))
    {
        if let Some(ranges) = line.strip_prefix("@@ -") {
            let start = ranges.split_once(" +")?.1.split([',', ' ']).next()?.parse::<u32>().ok()?;
            let old = (!ranges.starts_with("0,0 ")).then(String::new);
            hunks.push((start.max(1), Diff::new(path, "").old_text(old)));
            continue;
        }
        let ((sign, text), (_, hunk)) = (line.split_at_checked(1)?, hunks.last_mut()?);
        // A `\` says that the line before it has no line end.
        let (old, new) = (hunk.old_text.as_mut(), Some(&mut hunk.new_text));
        let sides = match if sign == "\\" { last } else { sign } {
            " " => [old, new],
            "-" => [Some(old?), None],
            "+" => [None, new],
            _ => return None,
        };
        for side in sides.into_iter().flatten() {
            if sign == "\\" { _ = side.pop() } else { side.push_str(text) }
        }
        last = sign;
    }
    Some(hunks).filter(|hunks| !hunks.is_empty())
}

/// Lines as the diff counts them: a lone carriage return ends one too.
fn lines(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let end = rest
            .find(['\r', '\n'])
            .map_or(rest.len(), |at| at + if rest[at..].starts_with("\r\n") { 2 } else { 1 });
        let line;
        (line, rest) = rest.split_at(end);
        (!line.is_empty()).then_some(line)
    })
}
