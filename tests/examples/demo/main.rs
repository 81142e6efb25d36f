//! `cargo xtask demo`: the real stack on a scripted model, with no key and no network.

mod budget;
mod layout;
mod payment;
mod two_models;

use minidsh::BoxError;
use std::path::Path;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    // The last part starts this program again, with a folder, to have a process to kill.
    if let Some(folder) = std::env::args().nth(1) {
        return payment::pay_until_killed(Path::new(&folder)).await;
    }

    layout::heading("1. Any model fits behind one trait");
    two_models::show().await?;

    layout::heading("2. An agent reads two files at once, and a guard refuses its write");
    let run = budget::run().await?;

    layout::heading("3. A plugin has counted the calls");
    run.show_metrics();

    layout::heading("4. The log is the only state. What the model sees is derived from it");
    run.show_log().await?;

    let folder = tempfile::tempdir()?;
    layout::heading("5. A process is killed in the middle of a payment");
    payment::kill_and_resume(folder.path()).await?;

    layout::heading("6. That log is now a test, which calls no model and pays no one");
    payment::replay(folder.path()).await
}
