//! One line: a record, with `"end":true` if it ends its batch, and the CRC-32 of all before it.

use std::io::Write;

const END: &[u8] = br#","end":true"#;
const MORE: &[u8] = br#","end":false"#;
const SEAL_LEN: usize = br#","crc":"01234567"}"#.len();

/// Adds the line for `record` to `out`, unless `record` is not a JSON object on one line.
pub(crate) fn encode(out: &mut Vec<u8>, record: &[u8], ends_batch: bool) -> Option<()> {
    let (open, from) =
        (record.strip_suffix(b"}").filter(|open| !open.contains(&b'\n'))?, out.len());
    out.extend_from_slice(open);
    out.extend_from_slice(if ends_batch { END } else { MORE });
    out.extend(seal(&out[from..]));
    out.push(b'\n');
    Some(())
}

/// The record in `line` and whether it ends its batch, if the checksum holds.
pub(crate) fn decode(line: &[u8]) -> Option<(Vec<u8>, bool)> {
    let (body, sealed) = line.split_at_checked(line.len().checked_sub(SEAL_LEN)?)?;
    let open =
        body.strip_suffix(END).or(body.strip_suffix(MORE)).filter(|_| sealed == seal(body))?;
    Some(([open, b"}"].concat(), body.ends_with(END)))
}

fn seal(body: &[u8]) -> [u8; SEAL_LEN] {
    let mut seal = [0; SEAL_LEN];
    write!(&mut seal[..], r#","crc":"{:08x}"}}"#, crc32fast::hash(body))
        .expect("it has this length");
    seal
}
