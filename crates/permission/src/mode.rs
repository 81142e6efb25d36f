//! What is allowed where no rule applies.

use crate::error::RuleError;
use std::fmt;
use std::str::FromStr;

/// What is allowed without a rule.
///
/// | Mode | Written as | Reading files | Writing files | Commands and other tools |
/// |---|---|---|---|---|
/// | `ReadOnly` | `read-only` | allowed | denied | denied |
/// | `Ask` (the default) | `ask` | allowed | asked | asked |
/// | `Edit` | `edit` | allowed | allowed | asked |
/// | `All` | `all` | allowed | allowed | allowed |
///
/// Modes are ordered from the strictest to the most permissive.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Mode {
    /// Files may be read, and everything else is denied.
    ReadOnly,
    /// Files may be read, and everything else needs approval.
    #[default]
    Ask,
    /// Files may be read and written, and everything else needs approval.
    Edit,
    /// Everything is allowed.
    All,
}

impl Mode {
    fn name(self) -> &'static str {
        match self {
            Mode::ReadOnly => "read-only",
            Mode::Ask => "ask",
            Mode::Edit => "edit",
            Mode::All => "all",
        }
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Mode {
    type Err = RuleError;

    /// Reads a mode's name, in any case and with any spaces around it.
    ///
    /// # Errors
    ///
    /// Fails if `text` is not `read-only`, `ask`, `edit` or `all`.
    fn from_str(text: &str) -> Result<Self, RuleError> {
        for mode in [Mode::ReadOnly, Mode::Ask, Mode::Edit, Mode::All] {
            if mode.name().eq_ignore_ascii_case(text.trim()) {
                return Ok(mode);
            }
        }
        Err(RuleError(format!("{text:?} is no mode; use read-only, ask, edit or all")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mode_is_read_as_it_is_printed() {
        for (name, mode) in [
            ("read-only", Mode::ReadOnly),
            ("ask", Mode::Ask),
            ("edit", Mode::Edit),
            ("all", Mode::All),
        ] {
            assert_eq!(mode.to_string(), name);
            assert_eq!(name.parse(), Ok(mode));
        }
    }

    #[test]
    fn case_and_surrounding_spaces_do_not_matter() {
        assert_eq!(" Read-Only\n".parse(), Ok(Mode::ReadOnly));
    }

    #[test]
    fn an_unknown_mode_is_answered_with_the_known_ones() {
        let error = "yes".parse::<Mode>().unwrap_err();
        assert_eq!(error.to_string(), r#""yes" is no mode; use read-only, ask, edit or all"#);
    }

    #[test]
    fn the_default_is_to_ask() {
        assert_eq!(Mode::default(), Mode::Ask);
    }
}
