//! Who a registration or a task belongs to.

use std::iter;
use std::sync::Arc;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

/// A scope or a mounted plugin. Owners form a tree, and one ends with any of its ancestors.
#[derive(Default)]
pub(crate) struct Owner {
    parent: Option<Arc<Owner>>,
    pub(crate) ended: CancellationToken,
    /// Counts running tasks, and is never sent to. Each task holds a receiver, so the channel is
    /// closed exactly when none runs.
    tasks: watch::Sender<()>,
}

/// Counts as a running task of an owner and of all its ancestors, until it is dropped.
pub(crate) struct RunningTask {
    _receivers: Vec<watch::Receiver<()>>,
}

impl Owner {
    pub(crate) fn below(parent: &Arc<Owner>) -> Owner {
        Owner {
            parent: Some(parent.clone()),
            ended: parent.ended.child_token(),
            tasks: watch::Sender::default(),
        }
    }

    /// Whether this is `ancestor` or lies below it.
    pub(crate) fn is_within(&self, ancestor: &Owner) -> bool {
        self.lineage().any(|owner| std::ptr::eq(owner, ancestor))
    }

    pub(crate) fn track_task(&self) -> RunningTask {
        RunningTask { _receivers: self.lineage().map(|owner| owner.tasks.subscribe()).collect() }
    }

    /// Waits until no task of this owner, or of one below it, is running.
    pub(crate) async fn tasks_stopped(&self) {
        self.tasks.closed().await;
    }

    /// This owner, its parent, and so on up to the root.
    fn lineage(&self) -> impl Iterator<Item = &Owner> {
        iter::successors(Some(self), |owner| owner.parent.as_deref())
    }
}
