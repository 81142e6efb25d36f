//! Clocks and memory gauges.

use minidsh::BoxError;
use std::time::{Duration, Instant};
use std::{fs, process::Command};

/// Runs this program again, and gives what it printed.
pub(crate) fn again(args: &[&str]) -> Result<String, BoxError> {
    let done = Command::new(std::env::current_exe()?).args(args).output()?;
    if done.status.success() {
        Ok(String::from_utf8(done.stdout)?)
    } else {
        Err(String::from_utf8(done.stderr)?.into())
    }
}

pub(crate) fn kilobytes(field: &str) -> Result<f64, BoxError> {
    let status = fs::read_to_string("/proc/self/status")?;
    Ok(status
        .split(field)
        .nth(1)
        .and_then(|rest| rest.split_whitespace().nth(1))
        .ok_or("no such field")?
        .parse()?)
}

pub(crate) fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

pub(crate) async fn timed<T, E: Into<BoxError>>(
    work: impl Future<Output = Result<T, E>>,
) -> Result<Duration, BoxError> {
    let began = Instant::now();
    work.await.map_err(Into::into).map(|_kept_until_now| began.elapsed())
}

/// The bytes that are allocated now. Resident memory cannot tell, as the allocator keeps what is freed.
pub(crate) fn heap_bytes() -> Result<usize, BoxError> {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        // SAFETY: it takes no argument, and only reads the allocator's counters.
        #[allow(unsafe_code)]
        let heap = unsafe { libc::mallinfo2() };
        Ok(heap.uordblks + heap.hblkhd)
    }
    #[cfg(not(all(target_os = "linux", target_env = "gnu")))]
    Err("this benchmark needs glibc".into())
}
