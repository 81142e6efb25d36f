//! A command's time limit, which stands still while this process does.
//!
//! After Ctrl-Z and `fg`, the command may long have ended, or have been stuck all the while on a
//! pipe that no one read. Neither is a command that took too long.

use std::time::Duration;
use tokio::time::{Instant, sleep};

const TICK: Duration = Duration::from_millis(250);
/// A tick that takes this long was not merely late.
const SUSPENDED: Duration = Duration::from_millis(750);

pub(crate) async fn sleep_while_awake(mut remaining: Duration) {
    while !remaining.is_zero() {
        let began = Instant::now();
        sleep(TICK.min(remaining)).await;
        let elapsed = began.elapsed();
        if elapsed < SUSPENDED {
            remaining = remaining.saturating_sub(elapsed);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_jump_of_the_clock_does_not_count() {
        let began = Instant::now();
        let jump = tokio::time::advance(Duration::from_secs(60));
        tokio::join!(biased; sleep_while_awake(Duration::from_secs(2)), jump);
        assert_eq!(began.elapsed().as_secs(), 62);
    }
}
