//! The images and PDFs whose paths a message has.

use base64::prelude::{BASE64_STANDARD, Engine};
use minidsh_message::Block;
use minidsh_message::media::{self, ImageScaler};
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

const MAX_FILE_MIB: u64 = 20;
const MAX_FILES: usize = 20;
const EXTENSIONS: [&str; 6] = ["png", "jpg", "jpeg", "gif", "webp", "pdf"];
/// What a path begins with that was typed or dropped on purpose. A bare name may be only a mention.
const BEGINNINGS: [&str; 5] = ["@", "/", "~/", "./", "../"];

/// Reads the files that `message` names. It blocks.
pub(crate) fn read_named(
    message: &str,
    workspace: &Path,
    scaler: Option<&dyn ImageScaler>,
) -> io::Result<Vec<(PathBuf, Block)>> {
    let mut attached: Vec<(PathBuf, Block)> = Vec::new();
    for word in words(message) {
        let Some(path) = media_path(&word, workspace) else { continue };
        if attached.iter().any(|(earlier, _)| *earlier == path) {
            continue;
        }
        if attached.len() == MAX_FILES {
            return Err(io::Error::other(format!("a message can have at most {MAX_FILES} files")));
        }
        let Some(block) = media_block(&path, &read_file(&path)?, scaler) else {
            return Err(io::Error::other(format!("{} is no image or PDF", path.display())));
        };
        attached.push((path, block));
    }
    Ok(attached)
}

/// The bytes of a file for the model.
///
/// # Errors
///
/// If it cannot be read, or with [`FileTooLarge`](io::ErrorKind::FileTooLarge).
pub fn read_file(file: &Path) -> io::Result<Vec<u8>> {
    let name = file.display();
    let limit = MAX_FILE_MIB << 20;
    let mut bytes = Vec::new();
    // Its size is not asked for, since a pipe has none.
    let read = File::open(file).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes));
    let length = read.map_err(|error| io::Error::other(format!("cannot read {name}: {error}")))?;
    if length as u64 > limit {
        let why = format!("{name} is larger than {MAX_FILE_MIB} MiB");
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, why));
    }
    Ok(bytes)
}

/// The `bytes` of `file` as a block, if they are an image or a PDF.
pub fn media_block(file: &Path, bytes: &[u8], scaler: Option<&dyn ImageScaler>) -> Option<Block> {
    let media_type = media::type_of(bytes)?;
    if media_type == media::PDF {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        return Some(Block::pdf(name, BASE64_STANDARD.encode(bytes)));
    }
    Some(match scaler.and_then(|scaler| scaler.shrink(bytes)) {
        Some((media_type, smaller)) => Block::image(media_type, BASE64_STANDARD.encode(smaller)),
        None => Block::image(media_type, BASE64_STANDARD.encode(bytes)),
    })
}

/// The file that the user means by `typed`.
pub(crate) fn resolve(typed: &str, workspace: &Path) -> PathBuf {
    match typed.strip_prefix("~/").zip(std::env::home_dir()) {
        Some((rest, home)) => home.join(rest),
        None => workspace.join(typed),
    }
}

fn media_path(word: &str, workspace: &Path) -> Option<PathBuf> {
    let word = word.trim_start_matches('(').trim_end_matches([',', '.', '?', '!', ':', ';', ')']);
    let extension = word.rsplit_once('.')?.1.to_lowercase();
    let is_meant =
        BEGINNINGS.iter().any(|start| word.starts_with(start)) || Path::new(word).is_absolute();
    if !is_meant || !EXTENSIONS.contains(&extension.as_str()) {
        return None;
    }
    Some(resolve(word.trim_start_matches('@'), workspace)).filter(|path| path.is_file())
}

/// The words of `message`, in which a path may have spaces as terminals write them when a file is
/// dropped: within quotes, or after backslashes. Unlike a shell, it takes an apostrophe for one.
fn words(message: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut open_quote = None;
    let mut chars = message.chars().peekable();
    while let Some(c) = chars.next() {
        let last = words.len() - 1;
        let word = &mut words[last];
        match c {
            '\'' | '"' if open_quote == Some(c) => open_quote = None,
            '\'' | '"' if open_quote.is_none() && matches!(word.as_str(), "" | "@") => {
                open_quote = Some(c)
            }
            '\\' if cfg!(unix) => word.extend(chars.next_if(|next| *next != '\n')),
            ' ' if open_quote.is_some() => word.push(c),
            ' ' | '\t' | '\n' => {
                open_quote = None;
                words.push(String::new());
            }
            _ => word.push(c),
        }
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_counts_as_it_is_typed_or_dropped_and_a_bare_name_does_not() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path();
        for name in ["a.PDF", "my file.pdf"] {
            std::fs::write(root.join(name), "%PDF-1.7").unwrap();
        }
        let root_text = root.display();
        let cases = [
            ("what's in @a.PDF?".to_owned(), vec!["a.PDF"]),
            (format!("it's '{root_text}/my file.pdf' and ./a.PDF"), vec!["my file.pdf", "a.PDF"]),
            (format!(r"{root_text}/my\ file.pdf"), vec!["my file.pdf"]),
            (r#"@"my file.pdf" twice @"my file.pdf""#.to_owned(), vec!["my file.pdf"]),
            ("delete a.PDF, and make @b.pdf".to_owned(), vec![]),
        ];
        for (message, expected) in cases {
            let found = read_named(&message, root, None).unwrap();
            let names: Vec<_> = found.iter().map(|(path, _)| path.file_name().unwrap()).collect();
            assert_eq!(names, expected, "{message}");
        }
    }
}
