//! Deleting a session that has subagents.

use crate::{delegating, task};
use minidsh::session::{MemoryStore, delete, fork};
use minidsh::session_api::futures_util::StreamExt;
use minidsh::session_api::{SessionData, SessionError, SessionId, Store, async_trait};
use minidsh_testkit::say;
use std::sync::{Arc, Mutex};

#[derive(Default)]
struct Deleted(Mutex<Vec<SessionId>>);

#[async_trait]
impl SessionData for Deleted {
    async fn delete(&self, session: &SessionId) -> Result<(), SessionError> {
        self.0.lock().unwrap().push(session.clone());
        Ok(())
    }
}

#[tokio::test]
async fn subagents_and_data_go_with_their_session_and_not_with_its_fork() {
    let store = MemoryStore::new();
    let script = [task(), task(), say("a"), say("b"), say("done")];
    let shared = delegating(script).plugin(store.clone()).into_scope().unwrap();
    let deleted = Arc::new(Deleted::default());
    shared.add::<dyn SessionData>(deleted.clone());
    let agent = minidsh::Agent::builder_in(&shared).session("s").build().await.unwrap();
    agent.run("go").await.unwrap();
    let id = agent.session().id().clone();

    assert!(matches!(delete(&shared, &id).await, Err(SessionError::InUse(_))));
    agent.close().await;
    let forked = fork(&store, &id, None).await.unwrap();
    delete(&shared, &forked).await.unwrap();
    assert_eq!(store.list().count().await, 3);

    delete(&shared, &id).await.unwrap();
    assert_eq!(store.list().count().await, 0);
    assert_eq!(deleted.0.lock().unwrap().len(), 4, "the fork, two subagents and the session");
    assert!(matches!(delete(&shared, &id).await, Err(SessionError::NotFound(_))));
}
