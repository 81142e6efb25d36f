//! Where and how a process can end.

use std::fmt;

/// How the process ends, at one append or sync.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Crash {
    /// Killed before the write.
    KillBefore,
    /// Killed after the write, before any sync.
    KillAfter,
    /// The power fails before any sync: all that was not synced is lost.
    PowerLoses,
    /// Likewise, but half of that had reached the disk, and the next batch is torn.
    PowerTears,
    /// The power fails just after any sync.
    PowerAfter,
}

impl Crash {
    pub(super) const ALL: [Crash; 5] = [
        Crash::KillBefore,
        Crash::KillAfter,
        Crash::PowerLoses,
        Crash::PowerTears,
        Crash::PowerAfter,
    ];

    /// Whether writes that were not synced are at risk. After a kill the system still has them.
    pub(super) fn is_power_cut(self) -> bool {
        matches!(self, Crash::PowerLoses | Crash::PowerTears | Crash::PowerAfter)
    }
}

/// A crash at one operation, that is, one append or sync.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct CrashPoint {
    /// Counts from 0, from the start of the process.
    pub(super) operation: usize,
    pub(super) crash: Crash,
}

/// Short, since a failed sweep prints a list of these.
impl fmt::Debug for CrashPoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "({}, {:?})", self.operation, self.crash)
    }
}

/// How many of a recovery's operations are crashed at in turn. After those it is an ordinary run.
const RECOVERY_POINTS: usize = 4;

/// The crashes of each run in the sweep of a scenario that takes this many operations.
///
/// A plan's first crash ends the first process. Its second, if any, ends the one that recovers.
pub(super) fn plans(operations: usize) -> Vec<Vec<CrashPoint>> {
    let mut plans = Vec::new();
    for operation in 0..operations {
        for (kind, crash) in Crash::ALL.into_iter().enumerate() {
            let first = CrashPoint { operation, crash };
            plans.push(vec![first]);
            for later in 0..RECOVERY_POINTS {
                // The kinds take turns. Every kind at every point would take five times as long.
                let crash = Crash::ALL[(operation + kind + later) % Crash::ALL.len()];
                plans.push(vec![first, CrashPoint { operation: later, crash }]);
            }
        }
    }
    plans
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_operation_is_crashed_in_every_way() {
        let plans = plans(3);
        for operation in 0..3 {
            for crash in Crash::ALL {
                let plan = vec![CrashPoint { operation, crash }];
                assert!(plans.contains(&plan), "{plan:?} is missing");
            }
        }
    }

    #[test]
    fn each_recovery_is_crashed_again_with_the_kinds_in_turn() {
        let plans = plans(1);
        let shown: Vec<_> = plans[..6].iter().map(|plan| format!("{plan:?}")).collect();
        insta::assert_snapshot!(shown.join("\n"), @r"
        [(0, KillBefore)]
        [(0, KillBefore), (0, KillBefore)]
        [(0, KillBefore), (1, KillAfter)]
        [(0, KillBefore), (2, PowerLoses)]
        [(0, KillBefore), (3, PowerTears)]
        [(0, KillAfter)]
        ");
    }
}
