//! `MINIDSH_TEST_CERTS` is a folder with `ca.crt`, which signed the server's certificate for
//! 127.0.0.1 alone, and `stranger.crt`, which did not.

use crate::server::Scratch;
use minidsh_session_postgres::PostgresStore;

#[tokio::test]
#[ignore = "needs PostgreSQL with TLS"]
async fn each_sslmode_checks_what_libpq_checks() {
    let certs = std::env::var("MINIDSH_TEST_CERTS").expect("MINIDSH_TEST_CERTS");
    let db = Scratch::new().await;
    let cases = [
        ("127.0.0.1", "disable", None, Ok(false)),
        ("127.0.0.1", "prefer", None, Ok(true)),
        ("127.0.0.1", "require", None, Ok(true)),
        ("127.0.0.1", "require", Some("stranger"), Err("UnknownIssuer")),
        ("localhost", "verify-ca", Some("ca"), Ok(true)),
        ("127.0.0.1", "verify-ca", Some("stranger"), Err("UnknownIssuer")),
        ("127.0.0.1", "verify-full", Some("ca"), Ok(true)),
        ("localhost", "verify-full", Some("ca"), Err("not valid for name")),
        ("127.0.0.1", "verify-full", Some("stranger"), Err("UnknownIssuer")),
        ("127.0.0.1", "verify-full", None, Err("UnknownIssuer")),
    ];
    for (n, (host, mode, root, expected)) in cases.into_iter().enumerate() {
        let root = root.map(|name| format!("&sslrootcert={certs}/{name}.crt")).unwrap_or_default();
        let base = db.url.replace("127.0.0.1", host);
        let url = format!("{base}&application_name=case{n}&sslmode={mode}{root}");
        match (PostgresStore::connect(&url).await, expected) {
            (Ok(_store), Ok(encrypted)) => {
                let rows = format!(
                    "pg_stat_ssl join pg_stat_activity using (pid)
                    where application_name = 'case{n}' and ssl = {encrypted}"
                );
                assert_eq!(db.count(&rows).await, 1, "case {n}");
            }
            (Err(error), Err(why)) => assert!(error.to_string().contains(why), "{n}: {error}"),
            (got, _) => panic!("case {n}: {got:?}"),
        }
    }
}
