//! Settings from `MINIDSH_` variables.

use super::table::Setting;
use super::values::Settings;
use crate::error::CodingError;
use crate::providers::Providers;

/// Reads `MINIDSH_MAX_STEPS=5` as `--max-steps=5`, and so on. A blank variable is not set.
pub(super) fn read(
    variable: impl Fn(&str) -> Option<String>,
    providers: &Providers,
) -> Result<Settings, CodingError> {
    let mut settings = Settings::default();
    for setting in Setting::all() {
        let name = format!("MINIDSH_{}", setting.key().to_uppercase().replace('-', "_"));
        let value = variable(&name).unwrap_or_default();
        let value = value.trim();
        if value.is_empty() {
            continue;
        }
        let applied = setting.apply(value, &mut settings);
        if let Err(why) = applied.and_then(|()| settings.normalise_provider(providers)) {
            return Err(invalid(setting, value, &why));
        }
    }
    Ok(settings)
}

/// One line, in the words that the command has for a wrong flag.
fn invalid(setting: &Setting, value: &str, why: &CodingError) -> CodingError {
    let flag = format!("--{} <{}>", setting.key(), setting.value_name());
    let message = format!("error: invalid value '{value}' for '{flag}': {why}");
    let first_line = message.lines().next().unwrap_or_default();
    CodingError::Settings(format!("in a MINIDSH_ variable: {first_line}"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::Value;

    #[track_caller]
    fn check(name: &str, value: &str, expected: &str) {
        let variable = |asked: &str| if asked == name { Some(value.to_owned()) } else { None };
        let actual = match read(variable, &Providers::default()) {
            Ok(settings) => Value::from(settings.to_values()).to_string(),
            Err(error) => error.to_string(),
        };
        assert_eq!(actual, expected);
    }

    #[test]
    fn a_variable_is_read_as_its_flag() {
        check("MINIDSH_MAX_STEPS", " 5 ", r#"{"max-steps":5}"#);
        check("MINIDSH_PROVIDER", "Groq", r#"{"provider":"groq"}"#);
        check("MINIDSH_DENY", "shell", r#"{"deny":["shell"]}"#);
        check("MINIDSH_MODEL", " ", "{}");
    }

    #[test]
    fn a_wrong_value_is_named_with_its_flag() {
        check(
            "MINIDSH_MAX_TIME",
            "soon",
            "in a MINIDSH_ variable: error: invalid value 'soon' for '--max-time <SECONDS>': \
             invalid digit found in string",
        );
    }
}
