//! Markdown files with front matter, and folders of them.

use crate::arguments;
use crate::front_matter::FrontMatter;
use std::collections::VecDeque;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

const MAX_FILE_BYTES: u64 = 1 << 20;

/// How many levels of subfolders are searched.
const MAX_DEPTH: usize = 4;

/// Whose a folder is.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Origin<'a> {
    /// The user's own. Its links may lead anywhere.
    User,
    /// That of the project in this folder, which someone else may have written. A link that leads
    /// out of the project is not followed, since it could send any file to the model.
    Project(&'a Path),
}

impl Origin<'_> {
    /// Refuses a path that does not exist, or that leads out of its project. The error names it.
    pub(crate) fn admit(self, path: &Path) -> Result<(), String> {
        let shown = path.display();
        let resolved =
            path.canonicalize().map_err(|error| format!("{shown} is left out: {error}"))?;
        if let Origin::Project(root) = self
            && !root.canonicalize().is_ok_and(|root| resolved.starts_with(root))
        {
            return Err(format!("{shown} is left out: it leads outside the repository"));
        }
        Ok(())
    }
}

/// A Markdown file with front matter, such as a command or an agent file.
#[derive(Debug, Clone)]
pub struct Document {
    path: PathBuf,
    front: FrontMatter,
    body: String,
    /// Such as `git:`, if another in the same folder of documents has its name.
    prefix: String,
}

impl Document {
    /// The error names the file.
    pub(crate) fn read(path: &Path, origin: Origin) -> Result<Document, String> {
        let named = |why: &dyn std::fmt::Display| format!("{} is left out: {why}", path.display());
        origin.admit(path)?;
        let metadata = fs::metadata(path).map_err(|error| named(&error))?;
        if !metadata.is_file() || metadata.len() > MAX_FILE_BYTES {
            return Err(named(&"it is no file of at most 1 MiB"));
        }

        let bytes = fs::read(path).map_err(|error| named(&error))?;
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        if is_malformed || text.contains('\0') {
            return Err(named(&"it is not UTF-8 text"));
        }
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let (front, body) = FrontMatter::split(&text).map_err(|why| named(&why))?;
        Ok(Document { path: path.to_owned(), front, body, prefix: String::new() })
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Its `name`, or else the file's without the extension. Where two subfolders have that name, the
    /// second is `SUBFOLDER:NAME`.
    pub fn name(&self) -> String {
        let stem = || self.path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        self.prefix.clone() + &self.text("name").unwrap_or_else(stem)
    }

    /// The value of `key`, in any letter case, on one line. None if it is missing or blank.
    pub fn text(&self, key: &str) -> Option<String> {
        self.front.text(key)
    }

    /// The items of `key`, in any letter case. None if it is missing or blank.
    pub fn list(&self, key: &str) -> Option<Vec<String>> {
        self.front.list(key)
    }

    /// The text after the front matter.
    pub fn body(&self) -> &str {
        &self.body
    }

    /// The body with `arguments` in place of `$ARGUMENTS`, and their words in place of `$1` to `$9`.
    /// If it has no such place, they follow it.
    pub fn filled_with(&self, arguments: &str) -> String {
        arguments::fill(&self.body, arguments)
    }
}

/// The `.md` files of some folders and their subfolders. One bad file costs only itself.
#[derive(Debug, Clone, Default)]
pub struct Documents {
    found: Vec<Document>,
    problems: Vec<String>,
}

impl Documents {
    /// Adds those of `folder`, which need not exist. Of two with one name, the earlier counts.
    #[must_use]
    pub fn with_folder(mut self, folder: &Path, origin: Origin) -> Self {
        let is_markdown = |path: &Path| {
            let is_readme =
                path.file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case("readme"));
            !is_readme && path.extension().is_some_and(|end| end.eq_ignore_ascii_case("md"))
        };
        let mut unvisited = VecDeque::from([(folder.to_owned(), 0)]);
        while let Some((subfolder, depth)) = unvisited.pop_front() {
            for path in entries(&subfolder, &mut self.problems) {
                if is_markdown(&path) {
                    self.add(&path, folder, origin);
                } else if depth < MAX_DEPTH && path.is_dir() && !path.is_symlink() {
                    unvisited.push_back((path, depth + 1));
                }
            }
        }
        self
    }

    /// All that could be read.
    pub fn all(&self) -> &[Document] {
        &self.found
    }

    /// A line for each file that was left out. Tell the user.
    pub fn problems(&self) -> &[String] {
        &self.problems
    }

    fn add(&mut self, path: &Path, top: &Path, origin: Origin) {
        let mut new = match Document::read(path, origin) {
            Ok(new) => new,
            Err(problem) => return self.problems.push(problem),
        };
        if self.named(&new.name()).is_some_and(|known| known.path.starts_with(top))
            && let Some(subfolder) = path.parent().and_then(Path::file_name)
        {
            new.prefix = format!("{}:", subfolder.display());
        }
        match self.named(&new.name()) {
            Some(known) => self.problems.extend(shadowing(known, &new)),
            None => self.found.push(new),
        }
    }

    fn named(&self, name: &str) -> Option<&Document> {
        self.found.iter().find(|known| known.name() == name)
    }
}

/// The problem that `later` is left out for `earlier`. None for a copy, as people keep for each harness.
pub(crate) fn shadowing(earlier: &Document, later: &Document) -> Option<String> {
    if earlier.body == later.body {
        return None;
    }
    Some(format!("{} is left out: {} has its name", later.path.display(), earlier.path.display()))
}

/// What `folder` holds, in order of name.
pub(crate) fn entries(folder: &Path, problems: &mut Vec<String>) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = match fs::read_dir(folder) {
        Ok(entries) => entries.flatten().map(|entry| entry.path()).collect(),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Vec::new()
        }
        Err(error) => {
            problems.push(format!("{} is left out: {error}", folder.display()));
            Vec::new()
        }
    };
    paths.sort();
    paths
}
