//! A command's output, in bounded memory.

use crate::screen::Screen;
use minidsh_tools_api::Call;
use std::fs::{DirBuilder, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// How much of each end the model gets.
const END_BYTES: usize = 12 << 10;
/// How much goes to the file, and to observers.
const KEPT_BYTES: u64 = 32 << 20;

pub(crate) struct Capture {
    /// The call whose observers see the output as it comes, and how much they have seen.
    observed: Option<Call>,
    shown_bytes: u64,
    /// None to keep the output as it is.
    screen: Option<Screen>,
    head: Vec<u8>,
    /// All that follows the head, until that is too much; then its end.
    tail: Vec<u8>,
    total_bytes: u64,
    /// Where to save an output that is too long for the model.
    path: Option<PathBuf>,
    /// None until the output is that long. After an error nothing more is tried.
    file: Option<io::Result<File>>,
    /// Holds back a character that the pipe has split.
    decoder: encoding_rs::Decoder,
}

impl Capture {
    pub(crate) fn new(
        observed: Option<Call>,
        path: Option<PathBuf>,
        screen: Option<Screen>,
    ) -> Self {
        Capture {
            observed,
            shown_bytes: 0,
            screen,
            head: Vec::new(),
            tail: Vec::new(),
            total_bytes: 0,
            path,
            file: None,
            decoder: encoding_rs::UTF_8.new_decoder_without_bom_handling(),
        }
    }

    pub(crate) fn add(&mut self, bytes: &[u8]) {
        self.show(bytes);
        match self.screen.as_mut().map(|screen| screen.add(bytes)) {
            Some(finished) => self.keep(&finished),
            None => self.keep(bytes),
        }
    }

    fn keep(&mut self, bytes: &[u8]) {
        let room = KEPT_BYTES.saturating_sub(self.total_bytes) as usize;
        let kept = &bytes[..bytes.len().min(room)];
        self.total_bytes += bytes.len() as u64;
        if !kept.is_empty() {
            self.save(kept);
        }
        // Last, since a new file begins with what the ends held before these bytes.
        self.keep_ends(bytes);
    }

    fn show(&mut self, bytes: &[u8]) {
        let room = KEPT_BYTES.saturating_sub(self.shown_bytes) as usize;
        let bytes = &bytes[..bytes.len().min(room)];
        let Some(call) = self.observed.as_ref().filter(|_| !bytes.is_empty()) else { return };
        self.shown_bytes += bytes.len() as u64;
        // The decoder does not grow the string. A bad byte becomes three, and it may hold a few
        // from the last piece.
        let mut text = String::with_capacity(bytes.len() * 3 + 8);
        _ = self.decoder.decode_to_string(bytes, &mut text, false);
        call.progress(text);
    }

    fn save(&mut self, bytes: &[u8]) {
        let Some(path) = &self.path else {
            return;
        };
        if self.total_bytes <= 2 * END_BYTES as u64 {
            return;
        }
        // Until now nothing was dropped, so the two ends are all of the earlier output.
        let file = self.file.get_or_insert_with(|| create_file(path, &self.head, &self.tail));
        if let Ok(open) = file
            && let Err(error) = open.write_all(bytes)
        {
            *file = Err(error);
        }
    }

    fn keep_ends(&mut self, bytes: &[u8]) {
        let room_in_head = END_BYTES - self.head.len();
        let (for_head, for_tail) = bytes.split_at(bytes.len().min(room_in_head));
        self.head.extend(for_head);
        self.tail.extend(for_tail);
        let excess = self.tail.len().saturating_sub(END_BYTES);
        self.tail.drain(..excess);
    }

    /// The text for the model, ending in a line end unless it is empty. More may be added afterwards.
    pub(crate) fn take(&mut self) -> String {
        if let Some(rest) = self.screen.as_mut().map(Screen::take_rest) {
            self.keep(&rest);
        }
        let marker = self.gap_marker();
        let mut bytes = [&self.head, marker.as_bytes(), &self.tail].concat();
        self.head.clear();
        self.tail.clear();
        self.total_bytes = 0;
        if !bytes.is_empty() && !bytes.ends_with(b"\n") {
            bytes.push(b'\n');
        }
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// What stands between the head and the tail. It is empty if nothing is left out.
    fn gap_marker(&self) -> String {
        let left_out = self.total_bytes - (self.head.len() + self.tail.len()) as u64;
        if left_out == 0 {
            return String::new();
        }
        format!("\n[… {left_out} bytes left out{} …]\n", self.whereabouts())
    }

    fn whereabouts(&self) -> String {
        let Some(path) = &self.path else {
            return String::new();
        };
        let path = path.display();
        match &self.file {
            None => String::new(),
            Some(Err(error)) => format!("; they could not be saved: {error}"),
            Some(Ok(_)) if self.total_bytes <= KEPT_BYTES => {
                format!("; the whole output is in {path}")
            }
            Some(Ok(_)) => format!("; the first {} MiB are in {path}", KEPT_BYTES >> 20),
        }
    }
}

fn create_file(path: &Path, head: &[u8], tail: &[u8]) -> io::Result<File> {
    if let Some(folder) = path.parent() {
        let mut builder = DirBuilder::new();
        // Output may hold secrets.
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(folder)?;
    }
    let mut file = File::create(path)?;
    file.write_all(head)?;
    file.write_all(tail)?;
    Ok(file)
}
