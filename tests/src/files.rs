//! What must hold of the parsers of users' files and of models' Markdown, for any input.

use minidsh_chat::parts::{Activity, Detail, Paint, Transcript};
use minidsh_eval::Case;
use minidsh_hooks::Hooks;
use minidsh_skills::{Origin, Skills};
use std::fs;

/// A file of hooks is refused, or can be described.
pub(crate) fn check_hooks(json: &str) {
    if let Ok(hooks) = Hooks::new("/workspace").with_file(json) {
        assert!(hooks.describe().iter().all(|line| !line.is_empty()));
    }
}

/// A skill is loaded or named as a problem, and is never passed over in silence.
pub(crate) fn check_skill(bytes: &[u8]) {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("tea")).unwrap();
    fs::write(folder.path().join("tea/SKILL.md"), bytes).unwrap();

    let skills = Skills::new(folder.path()).with_folder(folder.path(), Origin::User);
    assert!(!skills.all().is_empty() || !skills.problems().is_empty());
    for skill in skills.all() {
        assert!(!skill.prompt("one 'two three'").is_empty());
    }
}

/// A file of an eval's cases is refused with a reason, or has a case.
pub(crate) fn check_cases(bytes: &[u8]) {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    match Case::read_all(file.path()) {
        Ok(cases) => assert!(!cases.is_empty()),
        Err(error) => assert!(!error.to_string().is_empty()),
    }
}

/// A reply is laid out with no control character, at the narrowest width.
pub(crate) fn check_markdown(text: &str) {
    let mut transcript = Transcript::new(Detail::Conversation, Paint::NoColours);
    transcript.set_columns(20);
    transcript.add(Activity::Text(text.to_owned()));
    let mut rows = transcript.live_rows(std::time::Instant::now(), "");
    transcript.settle();
    rows.extend(transcript.take_finished().into_iter().map(|printed| printed.row));
    for row in rows {
        assert!(!row.painted(Paint::Nothing).contains(char::is_control), "{row:?}");
    }
}
