//! What must hold of every adapter.

use super::{CHAT, MISTRAL, RESPONSES};
use minidsh::session_api::{SessionContext, SessionSpec};
use minidsh_llm_api::LlmAdapter;
use minidsh_test_support::provider::Protocol;
use minidsh_testkit::suites;

async fn check_any_log(protocol: Protocol<impl LlmAdapter>) {
    let scope = minidsh::Agent::builder().into_scope().unwrap();
    let sessions = scope.sessions().unwrap();
    let new_session = async || sessions.open(&scope, SessionSpec::default()).await.unwrap();
    protocol.check_any_log(new_session).await;
}

#[tokio::test]
async fn chat_passes_the_suite() {
    suites::adapter(async |reply| CHAT.answering(reply)).await;
}

#[tokio::test]
async fn responses_passes_the_suite() {
    suites::adapter(async |reply| RESPONSES.answering(reply)).await;
}

#[tokio::test]
async fn a_chat_stream_may_be_split_anywhere() {
    CHAT.check_split_streams().await;
}

#[tokio::test]
async fn a_responses_stream_may_be_split_anywhere() {
    RESPONSES.check_split_streams().await;
}

#[tokio::test]
async fn a_chat_stream_cut_short_gives_no_reply() {
    CHAT.check_cut_streams().await;
}

#[tokio::test]
async fn a_responses_stream_cut_short_gives_no_reply() {
    RESPONSES.check_cut_streams().await;
}

#[tokio::test]
async fn any_log_gives_a_request_that_chat_accepts() {
    check_any_log(CHAT).await;
}

#[tokio::test]
async fn any_log_gives_a_request_that_mistral_accepts() {
    check_any_log(MISTRAL).await;
}

#[tokio::test]
async fn any_log_gives_a_request_that_responses_accepts() {
    check_any_log(RESPONSES).await;
}
