use crate::server::Scratch;
use minidsh_session_postgres::PostgresStore;

async fn check(url: &str, says: &str) {
    let error = PostgresStore::connect(url).await.unwrap_err();
    let shown = format!("{error} {error:?}");
    assert!(shown.contains(says), "{url}: {shown}");
    assert!(!shown.contains("open") && !shown.contains("sesame"), "{url}: {shown}");
}

#[tokio::test]
async fn a_bad_url_is_explained_without_its_password() {
    // Bound but not listening, so connections are refused.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let at = socket.local_addr().unwrap().to_string();
    for (url, says) in [
        ("postgres://u:sesame@HOST/db", &*format!("connect (PostgreSQL at {at}/db)")),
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
        ("postgres://u:sesame@HOST/db?pool_size=0", "from 1 to 1000"),
    ] {
        check(&url.replace("HOST", &at), says).await;
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn neither_a_refused_login_nor_debug_shows_the_password() {
    let db = Scratch::new().await;
    check(&format!("{}&password=sesame", db.url), "password authentication failed").await;

    let expected = format!("PostgresStore {{ database: {}/{} }}", db.address(), db.name);
    assert_eq!(format!("{:?}", db.store().await), expected);
}
