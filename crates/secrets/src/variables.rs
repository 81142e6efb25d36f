//! Which variables of the environment look secret.

use std::path::Path;

/// A name looks secret if one of its words ends in one of these, as `PGPASSWORD` does.
const SECRET_ENDINGS: [&str; 8] =
    ["TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "APIKEY", "CREDENTIAL", "CREDENTIALS"];

/// Or if its last word is one of these. They are too short to count as endings.
const SECRET_LAST_WORDS: [&str; 7] = ["KEY", "PASS", "PAT", "PWD", "AUTH", "DSN", "COOKIE"];

/// With one of these as its last word, a name is only about a secret, as `TOKEN_URL` is.
const ABOUT_A_SECRET: [&str; 11] = [
    "FILE", "PATH", "DIR", "URL", "URI", "ENDPOINT", "NAME", "TYPE", "HELPER", "STORE", "PROVIDER",
];

/// The part of a variable's value that looks secret, if any.
pub(crate) fn secret_part<'a>(name: &str, value: &'a str) -> Option<&'a str> {
    let names_a_file = || value.starts_with('/') && Path::new(value).exists();
    if has_secret_name(name) && !names_a_file() {
        return Some(value);
    }
    login_in_url(value)
}

fn has_secret_name(name: &str) -> bool {
    let name = name.to_uppercase();
    let words: Vec<&str> = name.split(['_', '-', '.']).collect();
    let last_word = words.last().copied().unwrap_or_default();
    if name == "PWD" || ABOUT_A_SECRET.contains(&last_word) {
        return false;
    }
    let has_secret_ending =
        |word: &&str| SECRET_ENDINGS.iter().any(|ending| word.ends_with(ending));
    SECRET_LAST_WORDS.contains(&last_word) || words.iter().any(has_secret_ending)
}

/// The `USER:PASSWORD` of a URL. The password alone may be a common word, such as `postgres`.
fn login_in_url(value: &str) -> Option<&str> {
    let (_, after_scheme) = value.split_once("://")?;
    let authority = after_scheme.split('/').next()?;
    let (login, _) = authority.rsplit_once('@')?;
    if login.contains(':') { Some(login) } else { None }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn which_names_look_secret() {
        for name in [
            "OPENAI_API_KEY",
            "GITHUB_TOKEN",
            "AWS_SECRET_ACCESS_KEY",
            "PGPASSWORD",
            "DB_PASS",
            "MYSQL_PWD",
            "SECRET_KEY_BASE",
            "npm_config__authToken",
            "SENTRY_DSN",
        ] {
            assert_eq!(secret_part(name, "value"), Some("value"), "{name}");
        }
        for name in [
            "PATH",
            "PWD",
            "OLDPWD",
            "SSH_AUTH_SOCK",
            "GIT_AUTHOR_NAME",
            "TOKENIZERS_PARALLELISM",
            "MAX_TOKENS",
            "OAUTH_TOKEN_URL",
            "PASSWORD_STORE_DIR",
            "KEYBOARD",
            "GIT_ASKPASS",
        ] {
            assert_eq!(secret_part(name, "value"), None, "{name}");
        }
    }

    #[test]
    fn a_url_has_a_secret_only_if_it_has_a_password() {
        assert_eq!(secret_part("DATABASE_URL", "postgres://app:s@fe@db/app"), Some("app:s@fe"));
        assert_eq!(secret_part("REMOTE", "ssh://git@example.com:22/a@b"), None);
    }

    #[cfg(unix)]
    #[test]
    fn the_path_of_a_file_with_secrets_is_none() {
        assert_eq!(secret_part("GOOGLE_APPLICATION_CREDENTIALS", "/dev/null"), None);
    }
}
