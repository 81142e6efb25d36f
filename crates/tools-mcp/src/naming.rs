//! The name under which a server's tool is offered to the model.

/// The longest name that all providers take.
const MAX_NAME_LEN: usize = 64;
/// An underscore and eight hexadecimal digits.
const HASH_SUFFIX_LEN: usize = 9;

/// `SERVER__TOOL`, or its start and a hash if that is too long or taken. `None` if both are taken.
pub(crate) fn tool_name(
    server: &str,
    tool: &str,
    is_taken: impl Fn(&str) -> bool,
) -> Option<String> {
    // Gemini wants a letter or an underscore first.
    let prefix = if server.starts_with(|c: char| c.is_ascii_alphabetic()) { "" } else { "_" };
    let is_invalid = |c: char| !c.is_ascii_alphanumeric() && c != '-';
    let mut name = format!("{prefix}{server}__{tool}").replace(is_invalid, "_");
    if name.len() <= MAX_NAME_LEN && !is_taken(&name) {
        return Some(name);
    }

    // The hash is of the original names, so it tells `a.b` from `a_b`.
    let hash = crc32fast::hash(format!("{server}\n{tool}").as_bytes());
    name.truncate(MAX_NAME_LEN - HASH_SUFFIX_LEN);
    let hashed = format!("{name}_{hash:08x}");
    if is_taken(&hashed) { None } else { Some(hashed) }
}

#[cfg(test)]
mod tests {
    use super::tool_name;

    #[test]
    fn a_name_has_only_what_providers_take() {
        let cases = [
            ("files", "read-text_file", "files__read-text_file"),
            ("my files", "é.b", "my_files____b"),
            ("1password", "get", "_1password__get"),
        ];
        for (server, tool, expected) in cases {
            assert_eq!(tool_name(server, tool, |_| false).unwrap(), expected);
        }
    }

    #[test]
    fn only_a_name_of_more_than_64_characters_is_cut() {
        let longest = "x".repeat(61);
        assert_eq!(tool_name("s", &longest, |_| false).unwrap(), format!("s__{longest}"));

        let cut = tool_name("s", &"x".repeat(62), |_| false).unwrap();
        assert_eq!(cut, format!("s__{}_43314a6f", "x".repeat(52)));
    }

    #[test]
    fn a_taken_name_gets_a_hash() {
        assert_eq!(tool_name("s", "a_b", |name| name == "s__a_b").unwrap(), "s__a_b_c0676d9e");
        assert_eq!(tool_name("s", "a_b", |_| true), None);
    }
}
