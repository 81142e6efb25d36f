//! The process that kills this one's children after it has died.
//!
//! One watchdog, started on first use, holds the read end of a pipe and is told there which process
//! groups exist. However this process ends, the pipe closes, and the watchdog then kills them.
//!
//! | Line | Meaning |
//! |---|---|
//! | `+ ID` | Watch this group. |
//! | `- ID` | Forget this group. |
//! | `= ID` | Forget every group that is gone. The id is not used. |

use rustix::process::{Pid, getpid};
use std::io::{self, PipeWriter, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex, PoisonError};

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

/// Room for a sign, a space, any process id and a line end.
const MAX_LINE_BYTES: usize = 16;

static RUNNING: Mutex<Option<Running>> = Mutex::new(None);

struct Running {
    process: Child,
    watchdog: Watchdog,
}

/// The write end of the watchdog's pipe.
#[derive(Clone)]
pub(crate) struct Watchdog(Arc<PipeWriter>);

impl Watchdog {
    /// The watchdog of this process. One is started if there is none, or if it has died.
    pub(crate) fn get() -> io::Result<Self> {
        let mut slot = RUNNING.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(running) = &mut *slot
            && running.process.try_wait()?.is_none()
        {
            return Ok(running.watchdog.clone());
        }
        let running = start()?;
        let watchdog = running.watchdog.clone();
        *slot = Some(running);
        Ok(watchdog)
    }

    /// Has the group of `leader` killed when this process dies. It neither locks nor allocates.
    pub(crate) fn watch(&self, leader: Pid) -> io::Result<()> {
        self.send('+', leader)
    }

    pub(crate) fn forget(&self, leader: Pid) -> io::Result<()> {
        self.send('-', leader)
    }

    pub(crate) fn forget_dead_groups(&self) -> io::Result<()> {
        self.send('=', getpid())
    }

    /// In one write, so that the lines of several processes do not mix.
    fn send(&self, sign: char, id: Pid) -> io::Result<()> {
        let mut line = io::Cursor::new([0; MAX_LINE_BYTES]);
        writeln!(line, "{sign} {}", id.as_raw_nonzero())?;
        let len = line.position() as usize;
        let mut pipe = &*self.0;
        pipe.write_all(&line.get_ref()[..len])
    }
}

fn start() -> io::Result<Running> {
    let (reader, writer) = io::pipe()?;
    let process = Command::new("/bin/sh")
        .args(["-c", SCRIPT, "minidsh-watchdog"])
        .env_clear()
        .current_dir("/")
        // A group of its own, so that a signal to ours does not end it too.
        .process_group(0)
        .stdin(reader)
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()?;
    Ok(Running { process, watchdog: Watchdog(Arc::new(writer)) })
}
