//! Reading a log, and those of its subagents.

use futures_util::TryStreamExt;
use minidsh_session::decode;
use minidsh_session_api::{Record, SessionError, Store, StoreStream, SubagentLink};
use std::collections::HashMap;
use std::sync::Arc;

#[derive(Debug, Clone)]
pub(crate) struct Logs {
    pub(crate) root: Arc<[Record]>,
    /// The subagents' logs at any depth, by session id.
    pub(crate) children: HashMap<String, Arc<[Record]>>,
}

impl Logs {
    /// Reads `root`, and looks for its subagents' logs in `store`.
    pub(crate) async fn load(
        store: &dyn Store,
        root: StoreStream<Vec<u8>>,
    ) -> Result<Logs, SessionError> {
        let root = read(root).await?;
        if root.is_empty() {
            return Err(SessionError::damaged(1, "it holds no whole record"));
        }

        let mut children = HashMap::new();
        let mut unsearched = vec![root.clone()];
        while let Some(log) = unsearched.pop() {
            for link in log.iter().filter_map(|record| SubagentLink::from_event(&record.event)) {
                if children.contains_key(&link.session) {
                    continue;
                }
                let child = match read(store.read(&link.session.parse()?, 1)).await {
                    Ok(child) => child,
                    // The subagent's recorded answer will stand in for it.
                    Err(SessionError::NotFound(_)) => continue,
                    Err(error) => return Err(error),
                };
                children.insert(link.session, child.clone());
                unsearched.push(child);
            }
        }
        Ok(Logs { root, children })
    }
}

async fn read(stored: StoreStream<Vec<u8>>) -> Result<Arc<[Record]>, SessionError> {
    let records: Vec<Record> = decode(stored, 1).try_collect().await?;
    Ok(records.into())
}
