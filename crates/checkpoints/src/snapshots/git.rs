//! Snapshots of a workspace, in a git folder of our own.
//!
//! The user's repository is only read: it lends its objects, so that a file which it has is not
//! stored again. Its index, branches, settings and hooks play no part. Everything here blocks.

use crate::saved::{MAX_FILE_BYTES, create_private_folder, unless_missing};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::OsStr;
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::SystemTime;
use std::{env, fs};

/// A snapshot must have a file's very bytes, so no line end is converted and no filter is run.
const ATTRIBUTES: &str = "* -text -eol -filter -ident -working-tree-encoding\n";

/// The user's global settings count, for the files that they ignore. These among them must not.
const SETTINGS: [&str; 5] = [
    "core.autocrlf=false",
    "core.fsmonitor=false",
    "core.hooksPath=/dev/null",
    "core.ignoreStat=false",
    "core.splitIndex=false",
];

/// The permissions of a file that is written anew, with the usual umask.
const USUAL_MODE: u32 = 0o644;

/// How a file differs between two snapshots.
pub(super) struct Difference {
    /// Relative to the workspace.
    pub(super) path: PathBuf,
    /// Git's names for its bytes. `None` stands for no file.
    pub(super) before: Option<String>,
    pub(super) after: Option<String>,
}

/// The workspace at one moment.
pub(super) struct Snapshot {
    tree: String,
    taken: SystemTime,
    /// What was there, is not ignored, and is not in the tree: links, large files and other repositories.
    passed_over: BTreeSet<PathBuf>,
}

pub(super) struct Repository {
    git_folder: PathBuf,
    top: PathBuf,
    workspace: PathBuf,
    users_excludes: PathBuf,
    /// Relative to the workspace.
    left_out: Vec<PathBuf>,
    last_tree: Option<String>,
    /// The permissions that a file had when it was last read, unless they are the usual ones.
    modes: HashMap<PathBuf, u32>,
}

impl Repository {
    /// Sets one up in `git_folder`. Gives `None` if `workspace` is in no git repository.
    pub(super) fn create(
        git_folder: PathBuf,
        workspace: &Path,
        left_out: &[PathBuf],
    ) -> io::Result<Option<Repository>> {
        let question = ["--show-toplevel", "--git-common-dir", "--show-object-format"];
        let answer = git_in(workspace).arg("rev-parse").args(question).output()?;
        let answer = String::from_utf8_lossy(&answer.stdout);
        let [top, users_folder, format] = answer.lines().collect::<Vec<_>>()[..] else {
            return Ok(None);
        };
        let users_folder = workspace.join(users_folder);

        // A crash may have left one, and with it a lock.
        unless_missing(fs::remove_dir_all(&git_folder))?;
        create_private_folder(&git_folder.join("info"))?;
        let format = format!("--object-format={format}");
        run(git_in(&git_folder).args(["init", "--quiet", "--bare", "--template=", &format]), &[])?;
        fs::write(git_folder.join("info/attributes"), ATTRIBUTES)?;
        let lent_objects = users_folder.join("objects").into_os_string().into_encoded_bytes();
        fs::write(git_folder.join("objects/info/alternates"), lent_objects)?;

        let left_out = left_out.iter().filter_map(|folder| folder.canonicalize().ok());
        let left_out =
            left_out.filter_map(|folder| Some(folder.strip_prefix(workspace).ok()?.into()));
        Ok(Some(Repository {
            git_folder,
            top: top.into(),
            workspace: workspace.to_owned(),
            users_excludes: users_folder.join("info/exclude"),
            left_out: left_out.collect(),
            last_tree: None,
            modes: HashMap::new(),
        }))
    }

    /// Takes a snapshot. Only files whose size or time has changed since the last one are read.
    pub(super) fn snapshot(&mut self) -> io::Result<Snapshot> {
        // By the clock that files get their times from, which lags the system's.
        let taken = tempfile::tempfile_in(&self.git_folder)?.metadata()?.modified()?;
        let mut list = self.git();
        list.args(["ls-files", "-z", "--modified", "--others", "--exclude-standard"]);
        if self.users_excludes.is_file() {
            list.arg("--exclude-from").arg(&self.users_excludes);
        }
        let listed = run(&mut list, &[])?;

        let mut present = Vec::new();
        let mut absent = Vec::new();
        let mut passed_over = BTreeSet::new();
        for name in listed.split(|byte| *byte == 0).filter(|name| !name.is_empty()) {
            // A log holds paths as text, so a name that is none could not be rewound.
            let Ok(name) = str::from_utf8(name) else { continue };
            let path = Path::new(name);
            if self.left_out.iter().any(|folder| path.starts_with(folder)) {
                continue;
            }
            match fs::symlink_metadata(self.workspace.join(path)) {
                Ok(found) if self.can_hold(path, &found) => {
                    self.note_mode(path, &found);
                    present.push(name);
                }
                Ok(_) => {
                    passed_over.insert(path.to_owned());
                    absent.push(name.trim_end_matches('/'));
                }
                Err(_) => absent.push(name),
            }
        }

        self.update_index(&["--force-remove"], &absent)?;
        self.update_index(&["--add", "--remove", "--replace"], &present)?;
        let is_unchanged = present.is_empty() && absent.is_empty();
        let tree = match self.last_tree.take() {
            Some(tree) if is_unchanged => tree,
            _ => self.write_tree()?,
        };
        self.last_tree = Some(tree.clone());
        Ok(Snapshot { tree, taken, passed_over })
    }

    /// The files whose bytes differ, in order of their paths.
    pub(super) fn compare(&self, old: &Snapshot, new: &Snapshot) -> io::Result<Vec<Difference>> {
        if old.tree == new.tree {
            return Ok(Vec::new());
        }
        let options = ["diff-tree", "-r", "-z", "--no-renames", "--relative"];
        let listed = run(self.git().args(options).args([&old.tree, &new.tree]), &[])?;
        let mut differences = parse_differences(&String::from_utf8_lossy(&listed));

        let removed = differences.iter().filter(|file| file.after.is_none());
        let removed_bytes: HashSet<Option<String>> =
            removed.map(|file| file.before.clone()).collect();
        differences.retain(|file| {
            if file.before.is_some() {
                return file.before != file.after;
            }
            // A file that was only out of sight, such as an ignored one that is renamed, must not pass
            // for new. A rewind would remove it, and bring nothing back in its place.
            let was_passed_over = file.path.ancestors().any(|path| old.passed_over.contains(path));
            let is_renamed = removed_bytes.contains(&file.after);
            !was_passed_over && (is_renamed || !self.is_older(&file.path, old.taken))
        });
        Ok(differences)
    }

    /// What was passed over in `old` and is gone now.
    pub(super) fn lost_since<'a>(&self, old: &'a Snapshot) -> Vec<&'a PathBuf> {
        let is_gone = |path: &&PathBuf| self.workspace.join(path).symlink_metadata().is_err();
        old.passed_over.iter().filter(is_gone).collect()
    }

    pub(super) fn unusual_mode_of(&self, path: &Path) -> Option<u32> {
        self.modes.get(path).copied()
    }

    fn note_mode(&mut self, path: &Path, found: &fs::Metadata) {
        #[cfg(unix)]
        match std::os::unix::fs::MetadataExt::mode(found) & 0o777 {
            USUAL_MODE => self.modes.remove(path),
            mode => self.modes.insert(path.to_owned(), mode),
        };
    }

    /// Calls `take` with the bytes of each of `names`, in order.
    pub(super) fn read_each(
        &self,
        names: &[&str],
        mut take: impl FnMut(&[u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        /// So many files, each of the largest size, are the most that is in memory.
        const FILES_AT_ONCE: usize = 32;
        let cut_short = || io::Error::other("git has lost a file of the snapshot");

        for names in names.chunks(FILES_AT_ONCE) {
            let mut read = self.git();
            read.args(["cat-file", "--batch=%(objectsize)"]);
            let output = run(&mut read, names.join("\n").as_bytes())?;

            // Each file is a line with its size, its bytes, and a line end.
            let mut rest = &output[..];
            for _ in names {
                let line_end = rest.iter().position(|byte| *byte == b'\n').ok_or_else(cut_short)?;
                let size = String::from_utf8_lossy(&rest[..line_end]);
                let size: usize = size.parse().map_err(|_| cut_short())?;
                let end = line_end + 1 + size;
                take(rest.get(line_end + 1..end).ok_or_else(cut_short)?)?;
                rest = rest.get(end + 1..).ok_or_else(cut_short)?;
            }
        }
        Ok(())
    }

    fn can_hold(&self, path: &Path, found: &fs::Metadata) -> bool {
        // Git would stop at a file that it cannot read.
        found.is_file()
            && found.len() <= MAX_FILE_BYTES as u64
            && fs::File::open(self.workspace.join(path)).is_ok()
    }

    /// Whether the file was there at `moment`. In doubt it was.
    fn is_older(&self, path: &Path, moment: SystemTime) -> bool {
        let found = fs::metadata(self.workspace.join(path));
        let created = found.and_then(|found| found.created().or_else(|_| found.modified()));
        created.ok().is_none_or(|created| created < moment)
    }

    fn update_index(&self, options: &[&str], names: &[&str]) -> io::Result<()> {
        if !names.is_empty() {
            let mut update = self.git();
            update.arg("update-index").args(options).args(["-z", "--stdin"]);
            run(&mut update, (names.join("\0") + "\0").as_bytes())?;
        }
        Ok(())
    }

    fn write_tree(&self) -> io::Result<String> {
        let name = run(self.git().args(["write-tree", "--missing-ok"]), &[])?;
        Ok(String::from_utf8_lossy(&name).trim().to_owned())
    }

    fn git(&self) -> Command {
        let mut git = git_in(&self.workspace);
        git.env("GIT_DIR", &self.git_folder).env("GIT_WORK_TREE", &self.top);
        git
    }
}

impl Drop for Repository {
    fn drop(&mut self) {
        // What is left goes when the session is next opened or deleted.
        _ = fs::remove_dir_all(&self.git_folder);
    }
}

/// Reads what `git diff-tree -z` prints: for each file `:MODE MODE NAME NAME STATUS`, and its path.
fn parse_differences(listed: &str) -> Vec<Difference> {
    // Git's name for no file is all zeros.
    let name_unless_zeros =
        |name: &str| Some(name.to_owned()).filter(|name| name.contains(|c| c != '0'));
    let mut differences = Vec::new();
    let mut fields = listed.split('\0');
    while let (Some(head), Some(path)) = (fields.next(), fields.next()) {
        let words: Vec<&str> = head.trim_start_matches(':').split(' ').collect();
        if let [_, _, before, after, _] = words[..] {
            differences.push(Difference {
                path: path.into(),
                before: name_unless_zeros(before),
                after: name_unless_zeros(after),
            });
        }
    }
    differences
}

fn git_in(folder: &Path) -> Command {
    let mut git = Command::new("git");
    // Run from a git hook, this process has variables that name the user's own index.
    for (name, _) in env::vars_os().filter(|(name, _)| names_a_repository(name)) {
        git.env_remove(name);
    }
    for setting in SETTINGS {
        git.args(["-c", setting]);
    }
    git.current_dir(folder).stdin(Stdio::null());
    git
}

fn names_a_repository(variable: &OsStr) -> bool {
    let variable = variable.to_string_lossy();
    variable.starts_with("GIT_") && !variable.starts_with("GIT_CONFIG_")
}

/// Runs `git` with `input`, and gives what it prints.
fn run(git: &mut Command, input: &[u8]) -> io::Result<Vec<u8>> {
    if !input.is_empty() {
        // Through a file, since two pipes could both fill up.
        let mut file = tempfile::tempfile()?;
        file.write_all(input)?;
        file.rewind()?;
        git.stdin(file);
    }
    let output = git.output()?;
    if !output.status.success() {
        return Err(io::Error::other(String::from_utf8_lossy(&output.stderr).trim()));
    }
    Ok(output.stdout)
}
