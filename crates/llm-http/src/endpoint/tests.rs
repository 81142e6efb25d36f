//! Over real HTTP, against a stand-in on loopback.

use super::*;
use crate::events::tests::Words;
use crate::{BytesMut, Renderer, open_body};
use minidsh_llm_api::Chunk;
use minidsh_llm_api::{Header, Request};
use minidsh_message::{History, Message};
use minidsh_test_support::provider::{Answer, Provider};
use minidsh_test_support::streams::sse;
use serde_json::{Map, json};

const KEY: &str = "sk-test-0123456789";

struct NoMessages;

impl Renderer for NoMessages {
    fn message(&mut self, _: &mut BytesMut, _: &Message, _: bool) {}
}

async fn post(endpoint: &Endpoint) -> Result<Vec<Chunk>, ModelError> {
    let body = Body::render(&Request::new(Header::default(), History::new()), "", |out| {
        open_body(out, json!({"model": "m"}), &Map::new(), "messages");
        NoMessages
    });
    let headers = [("x-version", "1"), ("x-team", "the adapter's")];
    endpoint.post("reply", &headers, body, Words::default()).try_collect().await
}

fn answering(answer: impl Into<Answer>) -> Endpoint {
    Endpoint::new(&Provider::answering([answer]).url).unwrap()
}

fn reply() -> Answer {
    sse([json!({"word": "hi", "last": true})]).into()
}

fn refusal(status: u16, message: &str) -> Answer {
    Answer::error(status, json!({"error": {"message": message}}))
}

#[test]
fn a_bad_base_url_is_refused_and_not_quoted() {
    let cases = [
        ("localhost:8080/secret", "begins with http://"),
        ("secret", "begins with http://"),
        ("http://secret@localhost", "user name or password"),
        ("http://:secret@localhost", "user name or password"),
    ];
    for (url, words) in cases {
        let message = Endpoint::new(url).unwrap_err().message;
        assert!(message.contains(words), "{url}: {message}");
        assert!(!message.contains("secret"), "{url}: {message}");
    }
}

#[test]
fn a_bad_header_is_refused() {
    for (name, value) in [("a b", "c"), ("a", "b\r\nc: d")] {
        let error =
            Endpoint::new("http://localhost").unwrap().with_header(name, value).unwrap_err();
        assert!(error.message.contains("HTTP does not allow"), "{name}: {error}");
    }
}

#[test]
fn a_local_model_gets_more_time() {
    let hosts = [("localhost", 30), ("127.0.0.1", 30), ("[::1]", 30), ("provider.invalid", 5)];
    for (host, minutes) in hosts {
        let endpoint = Endpoint::new(&format!("http://{host}/v1")).unwrap();
        assert_eq!(endpoint.idle_timeout.as_secs(), minutes * 60, "{host}");
    }
}

#[tokio::test]
async fn the_query_is_kept_and_the_users_header_beats_the_adapters() {
    let provider = Provider::answering([reply()]);
    let endpoint = Endpoint::new(&format!("{}/?v=1", provider.url)).unwrap();
    post(&endpoint.with_header("X-Team", " mine ").unwrap()).await.unwrap();

    let seen = provider.seen().remove(0);
    assert_eq!(seen.path, "/v1/reply?v=1");
    assert_eq!(seen.body, json!({"model": "m", "messages": []}));
    assert_eq!(seen.headers["content-type"], "application/json");
    assert_eq!(seen.headers["x-version"], "1");
    assert_eq!(seen.headers["x-team"], "mine");
}

#[tokio::test]
async fn an_error_keeps_what_the_provider_said_but_not_the_key() {
    let mut answer = refusal(429, &format!("slow down, {KEY}"));
    answer.headers += "x-request-id: req_7\r\nretry-after: 1.5\r\n";
    let error = post(&answering(answer).with_key(KEY)).await.unwrap_err();

    assert_eq!(error.retry_after_ms, Some(1500));
    assert_eq!(
        error.to_string(),
        "the provider's rate limit was reached: slow down, [hidden] (HTTP 429) (request req_7); \
         resume in a while"
    );
}

#[tokio::test]
async fn an_error_inside_a_stream_gets_the_same_care() {
    let mut answer = Answer::from(sse([json!({"error": "Bearer 0123456789 is busy"})]));
    answer.headers += "request-id: req_8\r\n";
    let endpoint = answering(answer).with_header("authorization", "Bearer 0123456789").unwrap();
    let error = post(&endpoint).await.unwrap_err();

    assert_eq!(error.message, "Bearer [hidden] is busy");
    assert_eq!(error.request_id.as_deref(), Some("req_8"));
}

#[tokio::test]
async fn a_long_message_is_cut() {
    let error = post(&answering(refusal(400, &"字".repeat(1000)))).await.unwrap_err();
    assert_eq!(error.message, "字".repeat(666));
}

#[tokio::test]
async fn a_wait_in_milliseconds_is_preferred() {
    let mut answer = refusal(429, "no");
    answer.headers += "retry-after: 1\r\nretry-after-ms: 20\r\n";
    assert_eq!(post(&answering(answer)).await.unwrap_err().retry_after_ms, Some(20));
}

#[tokio::test]
async fn an_error_says_what_to_do() {
    let refusing = |status| answering(refusal(status, "no"));
    let cases = [
        (refusing(401).with_key(" "), "set the API key"),
        (refusing(401).with_key(KEY), "check the API key"),
        (refusing(401).with_key_from("MINIDSH_TEST_UNSET"), "set MINIDSH_TEST_UNSET"),
        (refusing(402), "add credit or raise the quota, then resume"),
        (refusing(413), "compact the session, or use a model with a larger window"),
        (refusing(400), "check the model's name and settings"),
        (refusing(404), "check the model's name, and the base URL, which often ends in /v1"),
    ];
    for (endpoint, advice) in cases {
        assert_eq!(post(&endpoint).await.unwrap_err().advice.as_deref(), Some(advice));
    }
}

#[tokio::test]
async fn a_web_page_points_to_the_base_url() {
    let mut page = Answer::from("<html>".to_owned());
    page.headers += "content-type: text/html\r\n";
    let error = post(&answering(page)).await.unwrap_err();

    assert_eq!(error.message, "the answer is not an event stream: <html>");
    assert!(error.to_string().contains("base URL"), "{error}");
}

#[tokio::test]
async fn an_error_with_the_status_of_a_success_is_read_by_its_words() {
    let error = post(&answering(refusal(200, "rate limit reached"))).await.unwrap_err();
    assert_eq!(error.kind, ErrorKind::RateLimit);
    assert_eq!(error.status, None);
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let elsewhere = Provider::answering([reply()]);
    let mut redirect = refusal(302, "moved");
    redirect.headers += &format!("location: {}\r\n", elsewhere.url);

    assert_eq!(post(&answering(redirect)).await.unwrap_err().status, Some(302));
    assert!(elsewhere.seen().is_empty());
}

#[tokio::test]
async fn a_quiet_connection_ends_in_an_error() {
    let quiet = Answer { pause: Duration::from_secs(600), ..reply() };
    let endpoint = answering(quiet).with_idle_timeout(Duration::from_millis(100));
    let error = post(&endpoint).await.unwrap_err();

    assert_eq!(error.kind, ErrorKind::Transport);
    assert!(error.message.ends_with("sent nothing for 100ms"), "{error}");
}

#[tokio::test]
async fn a_kept_connection_that_the_server_closed_is_replaced_once() {
    let hang_up = Answer { hang_up: true, ..Answer::default() };
    let provider = Provider::answering([reply(), hang_up.clone(), reply(), hang_up]);
    let endpoint = Endpoint::new(&provider.url).unwrap();

    post(&endpoint).await.unwrap();
    assert_eq!(provider.seen().len(), 1);
    post(&endpoint).await.unwrap();
    assert_eq!(provider.seen().len(), 3, "it is sent again, and answered");
    post(&endpoint).await.unwrap_err();
    assert_eq!(provider.seen().len(), 5, "it is sent again only once");
    post(&endpoint).await.unwrap_err();
    assert_eq!(provider.seen().len(), 6, "after a failure no connection is kept");
}
