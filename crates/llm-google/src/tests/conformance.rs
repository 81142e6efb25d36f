//! What must hold of every adapter.

use super::GOOGLE;
use minidsh::session_api::{SessionContext, SessionSpec};
use minidsh_testkit::suites;

#[tokio::test]
async fn it_passes_the_suite() {
    suites::adapter(async |reply| GOOGLE.answering(reply)).await;
}

#[tokio::test]
async fn a_stream_may_be_split_anywhere() {
    GOOGLE.check_split_streams().await;
}

#[tokio::test]
async fn a_stream_cut_short_gives_no_reply() {
    GOOGLE.check_cut_streams().await;
}

#[tokio::test]
async fn any_log_gives_a_request_that_is_accepted() {
    let scope = minidsh::Agent::builder().into_scope().unwrap();
    let sessions = scope.sessions().unwrap();
    let new_session = async || sessions.open(&scope, SessionSpec::default()).await.unwrap();
    GOOGLE.check_any_log(new_session).await;
}
