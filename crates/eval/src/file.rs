//! Cases from a TOML file.

use crate::{Case, EvalError};
use serde::Deserialize;
use std::io::Read;
use std::path::{Path, PathBuf};
use toml::Spanned;

const MAX_BYTES: u64 = 16 << 20;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    case: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Entry {
    name: Spanned<String>,
    prompt: String,
    workspace: Option<PathBuf>,
    check: Option<String>,
    answer: Option<Spanned<String>>,
    #[serde(default)]
    must_call: Vec<String>,
    #[serde(default)]
    must_not_call: Vec<String>,
    judge: Option<String>,
}

impl Case {
    /// Reads the cases of a TOML file of up to 16 MiB. A `workspace` is relative to the file.
    ///
    /// ```toml
    /// [[case]]
    /// name = "mends the test"
    /// prompt = "Make the tests pass."
    /// workspace = "broken"
    /// check = "cargo test"
    /// answer = "(?i)pass"
    /// must-call = ["shell"]
    /// must-not-call = ["task"]
    /// judge = "It says what was wrong."
    /// ```
    ///
    /// # Errors
    ///
    /// If the file cannot be read or has no case. A mistake in it is named with its line.
    pub fn read_all(path: impl AsRef<Path>) -> Result<Vec<Case>, EvalError> {
        let path = path.as_ref();
        let text = read_text(path)?;
        let mistake = |offset: usize, why: &dyn std::fmt::Display| {
            let line = text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1;
            EvalError::Cases(format!("{}, line {line}: {why}", path.display()))
        };
        let file: File = toml::from_str(&text).map_err(|error| {
            mistake(error.span().map_or(0, |span| span.start), &error.message())
        })?;
        if file.case.is_empty() {
            return Err(mistake(0, &"there is no [[case]]"));
        }

        let mut cases = Vec::new();
        for entry in file.case {
            let mut case = Case::new(entry.name.get_ref(), entry.prompt);
            if let Some(folder) = entry.workspace {
                case = case.in_copy_of(path.parent().unwrap_or(Path::new("")).join(folder));
            }
            if let Some(pattern) = entry.answer {
                let matching = case.answer_matching(pattern.get_ref());
                case = matching.map_err(|error| mistake(pattern.span().start, &error))?;
            }
            for tool in entry.must_call {
                case = case.must_call(tool);
            }
            for tool in entry.must_not_call {
                case = case.must_not_call(tool);
            }
            if let Some(command) = entry.check {
                case = case.checked_by(command);
            }
            if let Some(criterion) = entry.judge {
                case = case.judged_by(criterion);
            }
            if let Some(fault) = case.fault(&cases) {
                return Err(mistake(entry.name.span().start, &fault));
            }
            cases.push(case);
        }
        Ok(cases)
    }
}

fn read_text(path: &Path) -> Result<String, EvalError> {
    let file = std::fs::File::open(path).map_err(EvalError::at(path))?;
    let mut text = String::new();
    file.take(MAX_BYTES + 1).read_to_string(&mut text).map_err(EvalError::at(path))?;
    if text.len() as u64 > MAX_BYTES {
        return Err(EvalError::Cases(format!("{} is larger than 16 MiB", path.display())));
    }
    Ok(text)
}
