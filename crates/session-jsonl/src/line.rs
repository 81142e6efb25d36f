//! One line of a file: a record with two more fields at its end.
//!
//! ```text
//! {"seq":2,"time":0,"type":"turn/start","end":true,"crc":"01234567"}
//! '------ the record, without its } --'
//! '------ the body, which the checksum covers ---'
//! ```
//!
//! The fields are added and taken off as bytes. So a line is still JSON, and its record comes back
//! exactly as it was, without being parsed.

use std::io::{self, Write};

const ENDS_BATCH: &[u8] = br#","end":true"#;
const CONTINUES_BATCH: &[u8] = br#","end":false"#;
const CHECKSUM_LEN: usize = br#","crc":"01234567"}"#.len();

/// The most bytes that a line adds to its record, its line end included.
pub(crate) const OVERHEAD: usize = CONTINUES_BATCH.len() + CHECKSUM_LEN;

/// What a line holds.
pub(crate) struct Line {
    pub(crate) record: Vec<u8>,
    pub(crate) ends_batch: bool,
}

/// Adds the line for `record` to `out`, with its line end.
pub(crate) fn encode(out: &mut Vec<u8>, record: &[u8], ends_batch: bool) -> io::Result<()> {
    let unclosed = match record.strip_suffix(b"}") {
        Some(unclosed) if !unclosed.contains(&b'\n') => unclosed,
        _ => return Err(io::Error::other("a record is not a JSON object on one line")),
    };
    let body_start = out.len();
    out.extend_from_slice(unclosed);
    out.extend_from_slice(if ends_batch { ENDS_BATCH } else { CONTINUES_BATCH });
    let checksum = checksum_field(&out[body_start..]);
    out.extend_from_slice(&checksum);
    out.push(b'\n');
    Ok(())
}

/// Reads a line without its line end. Gives `None` unless it is whole and its checksum holds.
pub(crate) fn decode(line: &[u8]) -> Option<Line> {
    let (body, checksum) = line.split_last_chunk::<CHECKSUM_LEN>()?;
    if *checksum != checksum_field(body) {
        return None;
    }
    let ends_batch = body.ends_with(ENDS_BATCH);
    let marker = if ends_batch { ENDS_BATCH } else { CONTINUES_BATCH };
    let unclosed = body.strip_suffix(marker)?;
    Some(Line { record: [unclosed, b"}"].concat(), ends_batch })
}

/// The field with the CRC-32 of `body`, and the brace that closes the line.
fn checksum_field(body: &[u8]) -> [u8; CHECKSUM_LEN] {
    let crc = crc32fast::hash(body);
    let mut field = [0; CHECKSUM_LEN];
    write!(&mut field[..], r#","crc":"{crc:08x}"}}"#).expect("it has this length");
    field
}
