//! A command's output, in bounded memory.

use minidsh_tools_api::Call;
use std::fs::{DirBuilder, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// How much of each end the model gets.
const END_BYTES: usize = 12 << 10;
/// How much goes to the file, and to observers.
const KEPT_BYTES: u64 = 32 << 20;

pub(crate) struct Capture<'a> {
    call: &'a Call,
    head: Vec<u8>,
    /// All that follows the head, until that is too much; then its end.
    tail: Vec<u8>,
    total: u64,
    path: Option<PathBuf>,
    file: Option<io::Result<File>>,
    live: encoding_rs::Decoder,
}

impl<'a> Capture<'a> {
    pub(crate) fn new(call: &'a Call, path: Option<PathBuf>) -> Self {
        let live = encoding_rs::UTF_8.new_decoder_without_bom_handling();
        Capture { call, head: Vec::new(), tail: Vec::new(), total: 0, path, file: None, live }
    }

    pub(crate) fn add(&mut self, bytes: &[u8]) {
        let kept = &bytes[..bytes.len().min(KEPT_BYTES.saturating_sub(self.total) as usize)];
        self.total += bytes.len() as u64;
        if !kept.is_empty() {
            // The decoder holds back a character that the pipe has split.
            let mut text = String::with_capacity(kept.len() * 3 + 8);
            _ = self.live.decode_to_string(kept, &mut text, false);
            self.call.progress(text);
            self.save(kept);
        }
        let (head, tail) = bytes.split_at(bytes.len().min(END_BYTES - self.head.len()));
        self.head.extend(head);
        self.tail.extend(tail);
        self.tail.drain(..self.tail.len().saturating_sub(END_BYTES));
    }

    fn save(&mut self, bytes: &[u8]) {
        let Some(path) = self.path.as_ref().filter(|_| self.total > 2 * END_BYTES as u64) else {
            return;
        };
        let file = self
            .file
            .take()
            .unwrap_or_else(|| create(path, &[&self.head[..], &self.tail].concat()));
        self.file = Some(file.and_then(|mut file| file.write_all(bytes).map(|()| file)));
    }

    /// The text for the model, ending in a line end unless it is empty.
    pub(crate) fn finish(mut self) -> String {
        let left_out = self.total - (self.head.len() + self.tail.len()) as u64;
        if left_out > 0 {
            let place = match (&self.file, &self.path) {
                (Some(Ok(_)), Some(path)) if self.total <= KEPT_BYTES => {
                    format!("; the whole output is in {}", path.display())
                }
                (Some(Ok(_)), Some(path)) => {
                    format!("; the first {} MiB are in {}", KEPT_BYTES >> 20, path.display())
                }
                (Some(Err(error)), _) => format!("; they could not be saved: {error}"),
                _ => String::new(),
            };
            self.head.extend(format!("\n[… {left_out} bytes left out{place} …]\n").bytes());
        }
        self.head.append(&mut self.tail);
        self.head.extend(self.head.last().is_some_and(|last| *last != b'\n').then_some(b'\n'));
        String::from_utf8_lossy(&self.head).into_owned()
    }
}

fn create(path: &Path, start: &[u8]) -> io::Result<File> {
    let mut folders = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
    path.parent().map_or(Ok(()), |folder| folders.recursive(true).create(folder))?;
    let mut file = File::create(path)?;
    file.write_all(start).map(|()| file)
}
