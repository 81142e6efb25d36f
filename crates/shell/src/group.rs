//! Process groups that end with this process, even when it is killed.
//!
//! One watchdog, started on first use, holds the read end of a pipe. Each group is announced on
//! the pipe (`+`), and when the pipe closes the watchdog kills those that were not withdrawn (`-`).
//! A child whose program fails to start is never withdrawn, so the watchdog is then told to forget
//! the groups that are gone (`=`), before their numbers can be given to others.

use rustix::process::{Pid, Signal, getpid, kill_process_group, setsid, test_kill_process_group};
use std::io::{self, PipeWriter, Write};
use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::sync::{Arc, Mutex, PoisonError};
use tokio::process::{Child, Command};

const SCRIPT: &str = r#"
trap '' HUP INT TERM
groups=' '
while read -r sign id; do
    case $sign$groups in
        +*) groups="$groups$id " ;;
        =*) known=$groups groups=' '; for id in $known; do kill -0 "-$id" && groups="$groups$id "; done ;;
        *" $id "*) groups="${groups%% $id *} ${groups#* $id }" ;;
    esac
done
for id in $groups; do kill -9 "-$id"; done
"#;

static WATCHDOG: Mutex<Option<(std::process::Child, Arc<PipeWriter>)>> = Mutex::new(None);

fn watchdog() -> io::Result<Arc<PipeWriter>> {
    let mut watchdog = WATCHDOG.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((process, pipe)) = &mut *watchdog
        && process.try_wait()?.is_none()
    {
        return Ok(pipe.clone());
    }
    let (reader, writer) = io::pipe()?;
    let mut command = std::process::Command::new("/bin/sh");
    command.args(["-c", SCRIPT, "minidsh-watchdog"]).env_clear().current_dir("/").process_group(0);
    let process = command.stdin(reader).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    Ok(watchdog.insert((process, Arc::new(writer))).1.clone())
}

/// Tells the watchdog in one write, without allocating.
fn tell(mut pipe: &PipeWriter, sign: char, leader: Pid) -> io::Result<()> {
    let mut line = io::Cursor::new([0; 16]);
    writeln!(line, "{sign} {}", leader.as_raw_nonzero())?;
    pipe.write_all(&line.get_ref()[..line.position() as usize])
}

/// A process group. Dropping it kills every process in it.
pub(crate) struct Group {
    leader: Pid,
    watchdog: Arc<PipeWriter>,
}

impl Group {
    /// Starts `command` in a session of its own, so that it has no terminal.
    pub(crate) fn spawn(mut command: Command) -> io::Result<(Child, Group)> {
        let watchdog = watchdog()?;
        let pipe = watchdog.clone();
        // The child announces itself, so there is no moment at which it runs unwatched.
        let announce =
            move || setsid().map_err(io::Error::from).and_then(|_| tell(&pipe, '+', getpid()));
        // SAFETY: between fork and exec this makes three system calls, and neither locks nor allocates.
        #[allow(unsafe_code)]
        let child = unsafe { command.pre_exec(announce) }.spawn();
        let child = child.inspect_err(|_| _ = tell(&watchdog, '=', getpid()))?;
        let leader = child.id().and_then(|id| Pid::from_raw(id as i32));
        Ok((
            child,
            Group {
                leader: leader.ok_or_else(|| io::Error::other("the child has no id"))?,
                watchdog,
            },
        ))
    }

    pub(crate) fn is_alive(&self) -> bool {
        test_kill_process_group(self.leader).is_ok()
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        _ = kill_process_group(self.leader, Signal::KILL);
        _ = tell(&self.watchdog, '-', self.leader);
    }
}
