//! `cargo xtask sweep [POINTS [SEED]]`: crashes generated scenarios until that many points have passed.

#[tokio::main(flavor = "current_thread", start_paused = true)]
async fn main() -> Result<(), std::num::ParseIntError> {
    let number = |at, default: u64| std::env::args().nth(at).map_or(Ok(default), |arg| arg.parse());
    let (wanted, first) = (number(1, 100_000)?, number(2, 0)?);
    let (mut points, mut seed) = (0, first);
    while points < wanted {
        eprint!("\rseed {seed}, {points} points so far ");
        points += minidsh_tests::scenario::sweep(seed).run().await as u64;
        seed += 1;
    }
    println!("\r{points} crash points passed, in the scenarios of seeds {first} to {}", seed - 1);
    Ok(())
}
