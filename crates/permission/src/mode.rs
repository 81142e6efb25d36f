//! What is allowed where no rule applies.

use crate::error::RuleError;
use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

/// What is allowed without a rule.
///
/// | Mode | Written as | Reading files | Writing files | Commands and other tools |
/// |---|---|---|---|---|
/// | `ReadOnly` | `read-only` | allowed | denied | denied |
/// | `Plan` | `plan` | allowed | denied | asked, but for commands in a read-only sandbox |
/// | `Ask` (the default) | `ask` | allowed | asked | asked |
/// | `Edit` | `edit` | allowed | allowed | asked |
/// | `Auto` | `auto` | allowed | allowed | asked, but for commands in a sandbox with no network |
/// | `All` | `all` | allowed | allowed | allowed |
///
/// Modes are ordered as in this table, from the strictest to the most permissive.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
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
    /// Files may not be written. A command runs unasked if the context's shell keeps it from the
    /// network and from writing the workspace. Everything else needs approval.
    Plan,
    /// Files may be written. A command runs unasked if the context's shell keeps it in a sandbox
    /// with no network. Everything else needs approval.
    Auto,
}

const STRICTEST_FIRST: [Mode; 6] =
    [Mode::ReadOnly, Mode::Plan, Mode::Ask, Mode::Edit, Mode::Auto, Mode::All];

impl Ord for Mode {
    fn cmp(&self, other: &Self) -> Ordering {
        let rank = |mode: &Mode| STRICTEST_FIRST.iter().position(|each| each == mode);
        rank(self).cmp(&rank(other))
    }
}

impl PartialOrd for Mode {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Mode {
    fn name(self) -> &'static str {
        match self {
            Mode::ReadOnly => "read-only",
            Mode::Ask => "ask",
            Mode::Edit => "edit",
            Mode::All => "all",
            Mode::Plan => "plan",
            Mode::Auto => "auto",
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
    /// Fails if `text` is not the name of a mode.
    fn from_str(text: &str) -> Result<Self, RuleError> {
        for mode in STRICTEST_FIRST {
            if mode.name().eq_ignore_ascii_case(text.trim()) {
                return Ok(mode);
            }
        }
        Err(RuleError(format!("{text:?} is no mode; use read-only, plan, ask, edit, auto or all")))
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
            ("plan", Mode::Plan),
            ("auto", Mode::Auto),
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
        assert_eq!(
            error.to_string(),
            r#""yes" is no mode; use read-only, plan, ask, edit, auto or all"#
        );
    }

    #[test]
    fn the_default_is_to_ask() {
        assert_eq!(Mode::default(), Mode::Ask);
    }
}
