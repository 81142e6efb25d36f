//! Editing a text in the user's own editor.

use std::process::Command;
use std::{env, fs, io};

const USUAL_EDITOR: &str = if cfg!(windows) { "notepad" } else { "vi" };

/// Opens `text` in `$VISUAL` or `$EDITOR`, and gives what was saved. `extension` tells the editor
/// the language. It blocks.
pub(crate) fn edit_externally(text: &str, extension: &str) -> io::Result<String> {
    let is_set = |editor: &String| !editor.trim().is_empty();
    let editor = ["VISUAL", "EDITOR"].iter().find_map(|name| env::var(name).ok().filter(is_set));
    let editor = editor.unwrap_or_else(|| USUAL_EDITOR.to_owned());
    let words = shlex::split(&editor).unwrap_or_default();
    let Some((program, arguments)) = words.split_first() else {
        return Err(io::Error::other(format!("the editor {editor:?} is no command")));
    };

    let file = tempfile::Builder::new().prefix("minidsh-").suffix(extension).tempfile()?;
    fs::write(&file, text)?;
    let status =
        Command::new(program).args(arguments).arg(file.path()).status().map_err(|error| {
            io::Error::other(format!("cannot start the editor {program}: {error}; set EDITOR"))
        })?;
    if !status.success() {
        return Err(io::Error::other(format!(
            "{program} ended with {status}, so nothing was changed"
        )));
    }

    let saved = fs::read_to_string(&file)?;
    let saved = saved.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    // Editors end a file with a line end, whether it had one or not.
    Ok(saved.strip_suffix('\n').unwrap_or(&saved).to_owned())
}
