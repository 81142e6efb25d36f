//! PostgreSQL and Temporal on loopback, with their files in the scratch folder. Their programs are
//! found on the `PATH`.

use anyhow::{Context, Result, anyhow, ensure};
use std::fs::{self, File, Permissions};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use tokio::process::Child;
use tokio::time::sleep;

const STARTUP_POLL: Duration = Duration::from_millis(100);

/// Both servers. Dropping this stops them.
pub(crate) struct Servers {
    pub(crate) postgres_url: String,
    pub(crate) temporal_address: String,
    postgres: Postgres,
    _temporal: Child,
}

impl Servers {
    pub(crate) async fn start(folder: &Path) -> Result<Self> {
        let postgres = Postgres::start(folder)?;

        let port = free_port()?;
        let temporal_address = format!("127.0.0.1:{port}");
        let mut temporal = spawn_temporal(folder, port)?;
        while !temporal_is_ready(&temporal_address) {
            let exit_status = temporal.try_wait()?;
            ensure!(exit_status.is_none(), "Temporal has ended; see temporal.log");
            sleep(STARTUP_POLL).await;
        }
        Ok(Servers {
            postgres_url: postgres.url(),
            temporal_address,
            postgres,
            _temporal: temporal,
        })
    }

    /// Stops PostgreSQL with no checkpoint, so that it has to recover, and starts it again.
    pub(crate) fn crash_postgres(&self) -> Result<()> {
        self.postgres.run("pg_ctl", &["restart", "-D", "data", "-l", "log", "-m", "immediate"])
    }
}

fn spawn_temporal(folder: &Path, port: u16) -> Result<Child> {
    let stdout = open_log(folder, "temporal")?;
    let stderr = stdout.try_clone()?;
    tokio::process::Command::new("temporal")
        .args(["server", "start-dev", "--headless", "--ip", "127.0.0.1"])
        .args(["--port", &port.to_string()])
        .stdout(stdout)
        .stderr(stderr)
        .kill_on_drop(true)
        .spawn()
        .context("cannot run `temporal`")
}

/// The server listens before its namespace exists, so this asks for the namespace.
fn temporal_is_ready(address: &str) -> bool {
    let mut probe = Command::new("temporal");
    probe.args(["operator", "namespace", "describe", "-n", "default", "--address", address]);
    run(&mut probe).is_ok()
}

/// A running PostgreSQL. Dropping this stops it.
struct Postgres {
    folder: PathBuf,
    port: u16,
    password: String,
}

impl Postgres {
    fn start(scratch: &Path) -> Result<Self> {
        let folder = scratch.join("postgres");
        fs::create_dir(&folder)?;
        fs::set_permissions(&folder, Permissions::from_mode(0o700))?;

        let random = getrandom::u64().map_err(|error| anyhow!("{error}"))?;
        let password = format!("{random:x}");
        fs::write(folder.join("password"), &password)?;

        if is_root() {
            // The user `postgres` must be able to reach its folder, and own it.
            fs::set_permissions(scratch, Permissions::from_mode(0o711))?;
            run(Command::new("chown").args(["-R", "postgres"]).arg(&folder))?;
        }

        let port = free_port()?;
        let postgres = Postgres { folder, port, password };
        let init = "-D data -U fleet --pwfile password -A scram-sha-256 --no-locale --no-sync";
        let init: Vec<&str> = init.split(' ').collect();
        postgres.run("initdb", &init)?;
        let options = format!("-h 127.0.0.1 -p {port} -k ''");
        postgres.run("pg_ctl", &["start", "-D", "data", "-l", "log", "-o", &options])?;
        Ok(postgres)
    }

    fn url(&self) -> String {
        format!("postgres://fleet:{}@127.0.0.1:{}/postgres", self.password, self.port)
    }

    /// Runs one of PostgreSQL's programs, which refuse to run as root.
    fn run(&self, program: &str, args: &[&str]) -> Result<()> {
        let mut command = if is_root() {
            let mut as_postgres = Command::new("runuser");
            as_postgres.args(["-u", "postgres", "--", program]);
            as_postgres
        } else {
            Command::new(program)
        };
        run(command.args(args).current_dir(&self.folder))
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        _ = self.run("pg_ctl", &["stop", "-D", "data", "-m", "immediate"]);
    }
}

pub(crate) fn log_path(folder: &Path, name: &str) -> PathBuf {
    folder.join(format!("{name}.log"))
}

/// Opens it to append, since a worker that replaces another goes on in the same log.
pub(crate) fn open_log(folder: &Path, name: &str) -> Result<File> {
    let file = File::options().create(true).append(true).open(log_path(folder, name))?;
    Ok(file)
}

fn run(command: &mut Command) -> Result<()> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    let stderr = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{command:?} failed: {stderr}");
    Ok(())
}

fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

fn free_port() -> Result<u16> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let address = listener.local_addr()?;
    Ok(address.port())
}
