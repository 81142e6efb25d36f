//! Strangers, other tenants, other sites' pages, and requests that are wrong or too much.

use crate::service::{Service, text_of};
use minidsh::llm::EchoModel;
use minidsh_server::{Authenticate, BearerToken};
use serde_json::{Value, json};

/// Each route of the description but health, for the session `s`, with a body that it takes.
async fn described_routes(service: &Service) -> Vec<(String, Value)> {
    let description = service.ok("GET /openapi.json", Value::Null).await;
    let mut routes = Vec::new();
    for (path, methods) in description["paths"].as_object().unwrap() {
        let body = match path.split('/').nth(3) {
            Some("inputs" | "steering") if !path.ends_with("cancel") => json!({"content": "Hello"}),
            Some("approvals") => json!({"approved": true}),
            Some("deliveries") => json!({"value": 1}),
            _ => json!({}),
        };
        let path =
            path.replace("{session}", "s").replace("{input}", "a").replace("{awaited}", "call_5");
        for method in methods.as_object().unwrap().keys().filter(|_| path != "/health") {
            routes.push((format!("{} {path}", method.to_uppercase()), body.clone()));
        }
    }
    assert_eq!(routes.len(), 14);
    routes
}

#[tokio::test]
async fn the_description_has_every_schema_that_it_names() {
    let service = Service::start(EchoModel::new()).await;
    let description = service.ok("GET /openapi.json", Value::Null).await;
    for reference in description.to_string().split(r##""$ref":"#"##).skip(1) {
        let (pointer, _) = reference.split_once('"').unwrap();
        assert!(description.pointer(pointer).is_some(), "{pointer}");
    }
}

#[tokio::test]
async fn a_stranger_gets_only_the_health() {
    let service = Service::start(EchoModel::new()).await;
    let mut routes: Vec<String> =
        described_routes(&service).await.into_iter().map(|(route, _)| route).collect();
    let others = [
        "openapi.json",
        "console",
        "console/inbox",
        "console/sessions",
        "console/sessions/s",
        "nowhere",
        "ag-ui",
    ];
    routes.extend(others.map(|path| format!("GET /{path}")));
    let status_of = async |route: &str| {
        let mut request = Service::request("", route, "{}");
        request.headers_mut().remove("user");
        service.send(request).await.status()
    };

    for route in routes {
        assert_eq!(status_of(&route).await, 401, "{route}");
    }
    assert_eq!(status_of("GET /health").await, 200);
}

#[tokio::test]
async fn another_tenants_session_looks_like_none() {
    let service = Service::start(EchoModel::new()).await;
    service.ok("POST /sessions/s/inputs", json!({"id": "a", "content": "Hello"})).await;
    let before = service.ok("GET /sessions/s", Value::Null).await;
    let mut routes = described_routes(&service).await;
    routes.retain(|(route, _)| route.contains("/sessions/s"));
    let message = json!({"id": "m", "role": "user", "content": "Hello"});
    routes.push((
        "POST /ag-ui".into(),
        json!({"threadId": "s", "runId": "r", "messages": [message]}),
    ));

    let none = json!({"code": "not_found", "message": "there is no session \"s\""});
    for (route, body) in routes {
        assert_eq!(service.ask("south", &route, body).await, (404, none.clone()), "{route}");
    }
    assert_eq!(service.ask("south", "GET /sessions", Value::Null).await.1["sessions"], json!([]));
    assert_eq!(service.ok("GET /sessions/s", Value::Null).await, before);
}

#[tokio::test]
async fn only_an_input_creates_a_session() {
    let service = Service::start(EchoModel::new()).await;
    for (route, body) in described_routes(&service).await {
        if route.contains("/sessions/s") && body.get("content").is_none()
            || route.starts_with("GET /sessions/s")
        {
            assert_eq!(service.ask("root", &route, body).await.0, 404, "{route}");
        }
    }
    assert_eq!(service.ask("root", "GET /sessions", Value::Null).await.1["sessions"], json!([]));
}

#[tokio::test]
async fn what_another_sites_form_can_send_is_refused() {
    let service = Service::start(EchoModel::new()).await;
    service.ok("POST /sessions/s/inputs", json!({"content": "Hello"})).await;
    for (route, body) in
        [("POST /sessions/s/inputs", r#"{"content":"Hi"}"#), ("POST /sessions/s/cancel", "")]
    {
        let mut request = Service::request("north", route, body);
        request
            .headers_mut()
            .insert("content-type", "text/plain; x=application/json".parse().unwrap());
        assert_eq!(service.send(request).await.status(), 415, "{route}");
    }
}

#[tokio::test]
async fn a_wrong_request_is_told_its_cause_in_json() {
    let service = Service::start(EchoModel::new()).await;
    let inputs = "POST /sessions/s/inputs";
    let too_large = json!({"content": "x".repeat(300_000)}).to_string();
    let too_deep = format!(r#"{{"value":{}"#, "[".repeat(100_000));
    for (route, body, status, cause) in [
        (inputs, r#"{"text":"Hi"}"#, 400, "unknown field `text`"),
        (inputs, r#"{"content":" "}"#, 422, "empty"),
        (inputs, r#"{"content":"Hi","files":[{"data":"PGI+"}]}"#, 400, "no PNG"),
        (inputs, "{", 400, "EOF"),
        (inputs, &too_large, 413, "256 KiB"),
        ("POST /sessions/s/deliveries/key", &too_deep, 400, "recursion limit"),
        ("POST /sessions/s/approvals/call_5", r#"{"approved":false,"args":{}}"#, 400, "a denial"),
        ("POST /sessions/..%2Fs/inputs", r#"{"content":"Hi"}"#, 400, "../s"),
        ("GET /sessions?status=asleep", "", 400, "suspended"),
        ("GET /sessions?state=done", "", 400, "unknown field `state`"),
        ("GET /sessions?limit=0", "", 400, "1 to 1000"),
        ("PUT /sessions", "", 405, "method"),
        ("GET /session", "", 404, "no such route"),
    ] {
        let response = service.send(Service::request("north", route, body.to_owned())).await;
        assert_eq!(response.status(), status, "{route}");
        let error: Value = serde_json::from_str(&text_of(response).await).unwrap();
        assert!(error["message"].as_str().unwrap().contains(cause), "{route}: {error}");
    }
}

#[tokio::test]
async fn a_caller_who_cannot_wait_has_sent_nothing() {
    let mut service = Service::start(EchoModel::new()).await;
    service.server = service.server.with_max_waiting(0);
    assert_eq!(
        service.ask("north", "POST /sessions/s/inputs", json!({"content": "Hi"})).await.0,
        429
    );
    assert_eq!(service.ask("north", "GET /sessions/s", Value::Null).await.0, 404);
}

#[tokio::test]
async fn a_token_admits_only_itself() {
    for (token, header, is_admitted) in [
        ("secret", "Bearer secret", true),
        ("secret", "bearer  secret", true),
        ("secret", "Bearer secre", false),
        ("secret", "Basic secret", false),
        ("", "Bearer ", false),
    ] {
        let request = axum::http::Request::builder().header("authorization", header);
        let (parts, ()) = request.body(()).unwrap().into_parts();
        assert_eq!(BearerToken::new(token).caller(&parts).await.is_some(), is_admitted, "{header}");
    }
}
