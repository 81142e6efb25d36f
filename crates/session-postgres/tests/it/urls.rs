//! A URL that does not work is explained, and its password is never shown.

use crate::server::TestDatabase;
use minidsh_session_postgres::PostgresStore;

/// The passwords in these tests are made of the words `open` and `sesame`.
async fn check(url: &str, explanation: &str) {
    let error = PostgresStore::connect(url).await.unwrap_err();
    let shown = format!("{error} {error:?}");
    assert!(shown.contains(explanation), "{url} is not explained: {shown}");
    for secret in ["open", "sesame"] {
        assert!(!shown.contains(secret), "{url} shows its password: {shown}");
    }
}

#[tokio::test]
async fn a_bad_url_is_explained_without_its_password() {
    // Bound but not listening, so connections are refused.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let address = socket.local_addr().unwrap().to_string();
    let cannot_connect = format!("connect (PostgreSQL at {address}/db)");

    for (url, explanation) in [
        ("postgres://u:sesame@HOST/db", cannot_connect.as_str()),
        ("postgres://u:sesame@HOST/db", "check the URL and the server"),
        ("mysql://u:sesame@HOST/db", "write it as postgres://"),
        ("postgres://u:open@sesame@HOST/db", "percent-encoded"),
        ("postgres://u:open/sesame@HOST/db", "percent-encoded"),
        ("postgres://u:open?sesame@HOST/db", "percent-encoded"),
        ("postgres://HOST/db?password=open@sesame", "percent-encoded"),
        ("postgres://HOST/db?password=open&sesame=1", "percent-encoded"),
        ("postgres://u:sesame/db", "`port`"),
        ("postgres://u:sesame@/db", "names no host"),
        ("postgres://u:sesame@HOST/db?colour=red", "unknown option `colour`"),
        ("postgres://u:sesame@HOST/db?sslmode=yes", "sslmode must be"),
        ("postgres://u:sesame@HOST/db?sslmode=verify-ca", "needs sslrootcert"),
        ("postgres://u:sesame@HOST/db?sslrootcert=system", "needs sslmode=verify-full"),
        ("postgres://u:sesame@HOST/db?sslrootcert=Cargo.toml", "no PEM certificate"),
        ("postgres://u:sesame@HOST/db?sslrootcert=absent.pem", "sslrootcert absent.pem: "),
        ("postgres://u:sesame@HOST/db?sslrootcert=%ff", "percent-encoded"),
        ("postgres://u:sesame@HOST/db?pool_size=0", "from 1 to 1000"),
    ] {
        check(&url.replace("HOST", &address), explanation).await;
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_refused_login_does_not_show_the_password() {
    let db = TestDatabase::new().await;
    check(&format!("{}&password=sesame", db.url), "password authentication failed").await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn debug_does_not_show_the_password() {
    let db = TestDatabase::new().await;
    let expected = format!("PostgresStore {{ database: {}/{} }}", db.address(), db.name);
    assert_eq!(format!("{:?}", db.store().await), expected);
}
