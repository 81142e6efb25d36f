//! PostgreSQL and Temporal on loopback, with their files in the scratch folder. Their programs are
//! found on the `PATH`.

use anyhow::{Context, Result, ensure};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{fs, net::TcpListener, process::Command, time::Duration};

pub(crate) struct Servers {
    pub(crate) postgres: String,
    pub(crate) temporal: String,
    cluster: Cluster,
    _temporal: tokio::process::Child,
}

impl Servers {
    pub(crate) async fn start(folder: &Path) -> Result<Self> {
        let (cluster, postgres) = Cluster::start(folder)?;
        let (port, log) = (free_port()?.to_string(), log_file(folder, "temporal")?);
        let mut server = tokio::process::Command::new("temporal");
        server.args(["server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", &port]);
        let server = server.stdout(log.try_clone()?).stderr(log).kill_on_drop(true);
        let mut server = server.spawn().context("cannot run `temporal`")?;

        let temporal = format!("127.0.0.1:{port}");
        let probe = ["operator", "namespace", "describe", "-n", "default", "--address", &temporal];
        while run(Command::new("temporal").args(probe)).is_err() {
            ensure!(server.try_wait()?.is_none(), "Temporal has ended; see temporal.log");
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        Ok(Servers { postgres, temporal, cluster, _temporal: server })
    }

    /// Stops it with no checkpoint, so that it has to recover.
    pub(crate) fn crash_postgres(&self) -> Result<()> {
        self.cluster.run("pg_ctl", &["restart", "-D", "data", "-l", "log", "-m", "immediate"])
    }
}

/// The folder of a running PostgreSQL.
struct Cluster(PathBuf);

impl Cluster {
    fn start(scratch: &Path) -> Result<(Self, String)> {
        let folder = scratch.join("postgres");
        fs::create_dir(&folder)?;
        fs::set_permissions(&folder, fs::Permissions::from_mode(0o700))?;
        let password = format!("{:x}", getrandom::u64().map_err(|e| anyhow::anyhow!("{e}"))?);
        fs::write(folder.join("password"), &password)?;
        if rustix::process::geteuid().is_root() {
            fs::set_permissions(scratch, fs::Permissions::from_mode(0o711))?;
            run(Command::new("chown").args(["-R", "postgres"]).arg(&folder))?;
        }
        let (cluster, port) = (Cluster(folder), free_port()?);
        let init = "-D data -U fleet --pwfile password -A scram-sha-256 --no-locale --no-sync";
        cluster.run("initdb", &Vec::from_iter(init.split(' ')))?;
        let options = format!("-h 127.0.0.1 -p {port} -k ''");
        cluster.run("pg_ctl", &["start", "-D", "data", "-l", "log", "-o", &options])?;
        Ok((cluster, format!("postgres://fleet:{password}@127.0.0.1:{port}/postgres")))
    }

    fn run(&self, program: &str, args: &[&str]) -> Result<()> {
        // PostgreSQL refuses to run as root.
        let root = rustix::process::geteuid().is_root();
        let mut command = Command::new(if root { "runuser" } else { program });
        if root {
            command.args(["-u", "postgres", "--", program]);
        }
        run(command.args(args).current_dir(&self.0))
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        _ = self.run("pg_ctl", &["stop", "-D", "data", "-m", "immediate"]);
    }
}

pub(crate) fn log_file(folder: &Path, name: &str) -> Result<fs::File> {
    Ok(fs::File::options().create(true).append(true).open(folder.join(format!("{name}.log")))?)
}

fn run(command: &mut Command) -> Result<()> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    let said = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{command:?} failed: {said}");
    Ok(())
}

fn free_port() -> Result<u16> {
    Ok(TcpListener::bind("127.0.0.1:0")?.local_addr()?.port())
}
