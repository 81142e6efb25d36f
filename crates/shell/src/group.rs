//! Process groups that end with this process, even when it is killed.

use crate::watchdog::Watchdog;
use rustix::process::{Pid, Signal, getpid, kill_process_group, setsid, test_kill_process_group};
use std::io;
use tokio::process::{Child, Command};

/// A process group. Dropping it kills every process in it.
pub(crate) struct Group {
    leader: Pid,
    watchdog: Watchdog,
}

impl Group {
    /// Starts `command` in a session of its own, so that it has no terminal.
    pub(crate) fn spawn(mut command: Command) -> io::Result<(Child, Group)> {
        let watchdog = Watchdog::get()?;
        let childs_watchdog = watchdog.clone();
        // The child announces itself, so there is no moment at which it runs unwatched.
        let announce = move || {
            setsid()?;
            childs_watchdog.watch(getpid())
        };
        // SAFETY: between fork and exec this makes three system calls, and neither locks nor allocates.
        #[allow(unsafe_code)]
        unsafe {
            command.pre_exec(announce)
        };

        let child = match command.spawn() {
            Ok(child) => child,
            Err(error) => {
                // The child may have announced itself before its program failed to start. Its id is
                // not known here, and must be forgotten before it is given to another process.
                _ = watchdog.forget_dead_groups();
                return Err(error);
            }
        };
        let Some(leader) = child.id().and_then(|id| Pid::from_raw(id as i32)) else {
            return Err(io::Error::other("the child has no id"));
        };
        Ok((child, Group { leader, watchdog }))
    }

    /// Whether any process is left in it.
    pub(crate) fn is_alive(&self) -> bool {
        test_kill_process_group(self.leader).is_ok()
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        _ = kill_process_group(self.leader, Signal::KILL);
        _ = self.watchdog.forget(self.leader);
    }
}
