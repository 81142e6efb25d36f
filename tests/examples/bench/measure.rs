//! Clocks and memory gauges.

use minidsh::BoxError;
use std::fs;
use std::process::Command;
use std::time::{Duration, Instant};

/// Runs this program again with `args`, and returns what it printed.
pub(crate) fn run_in_new_process(args: &[&str]) -> Result<String, BoxError> {
    let program = std::env::current_exe()?;
    let output = Command::new(program).args(args).output()?;
    if !output.status.success() {
        let error = String::from_utf8(output.stderr)?;
        return Err(error.into());
    }
    Ok(String::from_utf8(output.stdout)?)
}

pub(crate) fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

/// How long `work` takes, without the time to drop what it returns.
pub(crate) async fn timed<T, E: Into<BoxError>>(
    work: impl Future<Output = Result<T, E>>,
) -> Result<Duration, BoxError> {
    let began = Instant::now();
    let _output = work.await.map_err(Into::into)?;
    Ok(began.elapsed())
}

/// The memory that this process has in RAM.
pub(crate) fn resident_kilobytes() -> Result<f64, BoxError> {
    status_kilobytes(std::process::id(), "VmRSS:")
}

/// The most memory that this process has had in RAM.
pub(crate) fn peak_resident_kilobytes() -> Result<f64, BoxError> {
    peak_resident_kilobytes_of(std::process::id())
}

pub(crate) fn peak_resident_kilobytes_of(process: u32) -> Result<f64, BoxError> {
    status_kilobytes(process, "VmHWM:")
}

/// Reads the number from a line such as `VmRSS:   1234 kB`.
fn status_kilobytes(process: u32, label: &str) -> Result<f64, BoxError> {
    let status = fs::read_to_string(format!("/proc/{process}/status"))?;
    let value = status.lines().find_map(|line| line.strip_prefix(label)).ok_or("no such field")?;
    let number = value.trim_end_matches("kB").trim();
    Ok(number.parse()?)
}

/// The bytes that are allocated now. Resident memory cannot tell, as the allocator keeps what is freed.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub(crate) fn heap_bytes() -> Result<usize, BoxError> {
    // SAFETY: it takes no argument, and only reads the allocator's counters.
    #[allow(unsafe_code)]
    let heap = unsafe { libc::mallinfo2() };
    // Large blocks are mapped on their own, and counted apart from the rest.
    Ok(heap.uordblks + heap.hblkhd)
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub(crate) fn heap_bytes() -> Result<usize, BoxError> {
    Err("this benchmark needs glibc".into())
}
