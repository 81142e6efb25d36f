//! Environment variables in a server's settings, which keep secrets out of the file.

/// Puts environment variables in place of `${NAME}` and `${NAME:-default}`.
///
/// Fails if a variable is not set and has no default.
pub(crate) fn expand(text: &str) -> Result<String, String> {
    let mut expanded = String::new();
    let mut remaining = text;
    while let Some((before, opened)) = remaining.split_once("${") {
        let Some((reference, after)) = opened.split_once('}') else { break };
        expanded.push_str(before);
        expanded.push_str(&resolve(reference)?);
        remaining = after;
    }
    expanded.push_str(remaining);
    Ok(expanded)
}

/// The value of `NAME` or `NAME:-default`.
fn resolve(reference: &str) -> Result<String, String> {
    match reference.split_once(":-") {
        Some((name, default)) => Ok(std::env::var(name).unwrap_or_else(|_| default.to_owned())),
        None => {
            std::env::var(reference).map_err(|_| format!("the variable {reference} is not set"))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::expand;

    #[test]
    fn references_are_replaced_and_all_else_stays() {
        let path = std::env::var("PATH").unwrap();
        let cases = [
            ("plain $PATH", "plain $PATH".to_owned()),
            ("<${PATH}|${PATH}>", format!("<{path}|{path}>")),
            ("${PATH:-unused}", path),
            ("${MINIDSH_UNSET:-a default}", "a default".to_owned()),
            ("${MINIDSH_UNSET:-}", String::new()),
            ("never closed: ${PATH", "never closed: ${PATH".to_owned()),
        ];
        for (text, expected) in cases {
            assert_eq!(expand(text), Ok(expected), "{text}");
        }
    }

    #[test]
    fn a_missing_variable_is_named() {
        let error = expand("Bearer ${MINIDSH_UNSET}").unwrap_err();
        assert_eq!(error, "the variable MINIDSH_UNSET is not set");
    }
}
