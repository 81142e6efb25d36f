//! A project's files that name programs to run. Each counts only in a version that the user trusts.

use crate::coding::Coding;
use crate::error::CodingError;
use crate::home::{Home, replace_file};
use crate::warning::Warning;
use minidsh_instructions::{project_folders, text};
use serde_json::json;
use sha2::{Digest, Sha256};
use std::io;
use std::path::{Path, PathBuf};

pub(crate) const HOOKS_FILE: &str = ".minidsh/hooks.json";
pub(crate) const MCP_FILE: &str = ".mcp.json";

pub(crate) struct TrustedFile {
    pub(crate) path: PathBuf,
    pub(crate) text: String,
}

impl TrustedFile {
    /// The nearest of this name, from `workspace` up to the root of its repository. It may not be trusted yet.
    pub(crate) fn find(workspace: &Path, name: &str) -> Result<Option<Self>, CodingError> {
        for folder in project_folders(workspace) {
            let path = folder.join(name);
            if path.is_file()
                && let Some(text) = text::read_file(&path)?
            {
                return Ok(Some(TrustedFile { path, text }));
            }
        }
        Ok(None)
    }

    pub(crate) fn trust(&self, home: &Home) -> io::Result<()> {
        // Only the mark's name counts. What it holds tells a person what it is for.
        replace_file(&self.mark(home), self.path.as_os_str().as_encoded_bytes())
    }

    /// Marks are stored under this name, so its form must stay as it is.
    fn mark(&self, home: &Home) -> PathBuf {
        let version = json!([self.path.to_string_lossy(), self.text]);
        home.trust_marks().join(hex::encode(Sha256::digest(version.to_string())))
    }
}

impl Coding {
    /// The project's file of this name, if it is trusted. One that is not is warned of, as setting `what`.
    pub(crate) fn trusted_file(
        &self,
        workspace: &Path,
        name: &str,
        what: &str,
    ) -> Result<Option<TrustedFile>, CodingError> {
        let Some(file) = TrustedFile::find(workspace, name)? else { return Ok(None) };
        if file.mark(self.home()).exists() {
            return Ok(Some(file));
        }
        self.warn(Warning::UntrustedProject { file: file.path, ignored: vec![what.to_owned()] });
        Ok(None)
    }
}
