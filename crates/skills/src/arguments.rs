//! Putting what a user typed after a command into its text.

const ALL: &str = "ARGUMENTS";

/// `$ARGUMENTS` is all of `arguments`, and `$1` or `$ARGUMENTS[0]` their first word. A text that has
/// no place for them is followed by them.
pub(crate) fn fill(text: &str, arguments: &str) -> String {
    let words: Vec<&str> = arguments.split_whitespace().collect();
    // Newer texts count from 0, and that shows only in their use of it.
    let first_number = if has_zero(text) { 0 } else { 1 };

    let mut pieces = text.split('$');
    let mut filled = pieces.next().unwrap_or_default().to_owned();
    let mut has_place = false;
    for piece in pieces {
        let value = match piece.strip_prefix(ALL) {
            Some(rest) => Some(indexed(rest, &words).unwrap_or((arguments, rest))),
            None => numbered_word(piece, &words, first_number),
        };
        match value {
            Some((value, rest)) => filled.extend([value, rest]),
            None => filled.extend(["$", piece]),
        }
        has_place |= value.is_some();
    }
    if !has_place && !words.is_empty() {
        filled += &format!("\n\nArguments: {arguments}");
    }
    filled
}

fn has_zero(text: &str) -> bool {
    text.split('$').skip(1).filter_map(numbered).any(|(number, _)| number == 0)
}

/// The word that a leading `[N]` names, and the text after that.
fn indexed<'a>(text: &'a str, words: &[&'a str]) -> Option<(&'a str, &'a str)> {
    let (index, rest) = text.strip_prefix('[')?.split_once(']')?;
    Some((words.get(index.parse::<usize>().ok()?).unwrap_or(&""), rest))
}

/// The word that a leading digit names, and the text after that. `first_number` names the first.
fn numbered_word<'a>(
    text: &'a str,
    words: &[&'a str],
    first_number: usize,
) -> Option<(&'a str, &'a str)> {
    let (number, rest) = numbered(text)?;
    let index = number.checked_sub(first_number)?;
    Some((words.get(index)?, rest))
}

/// A leading digit and the text after it, unless it begins a price such as `10` or `0.50`.
fn numbered(text: &str) -> Option<(usize, &str)> {
    let (digit, rest) = text.split_at_checked(1)?;
    let goes_on = rest.trim_start_matches(['.', ',']).starts_with(|c: char| c.is_ascii_digit());
    if goes_on { None } else { Some((digit.parse().ok()?, rest)) }
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_place_is_filled_once() {
        for (text, filled) in [
            ("Fix $ARGUMENTS.", "Fix a $2."),
            ("$2 then $1, not $3", "$2 then a, not $3"),
            ("$0 and $1", "a and $2"),
            ("$ARGUMENTS[1]!", "$2!"),
            ("It costs $1.50 in $HOME", "It costs $1.50 in $HOME\n\nArguments: a $2"),
        ] {
            assert_eq!(super::fill(text, "a $2"), filled);
        }
    }
}
