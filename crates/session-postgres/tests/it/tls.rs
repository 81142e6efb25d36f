//! What each `sslmode` checks.
//!
//! `MINIDSH_TEST_CERTS` is a folder with `ca.crt`, which signed the server's certificate for
//! 127.0.0.1 alone, and `stranger.crt`, which did not.

use crate::server::TestDatabase;
use Expected::{Encrypted, Plain, Refused};
use minidsh_session_postgres::PostgresStore;

#[derive(Debug)]
enum Expected {
    Plain,
    Encrypted,
    /// With an error that holds this text.
    Refused(&'static str),
}

/// Whether the one connection of this application is encrypted, as the server sees it.
async fn is_encrypted(db: &TestDatabase, application: &str) -> bool {
    let connections = format!(
        "pg_stat_ssl join pg_stat_activity using (pid) where application_name = '{application}'"
    );
    assert_eq!(db.count(&connections).await, 1, "connections of {application}");
    db.count(&format!("{connections} and ssl")).await == 1
}

#[tokio::test]
#[ignore = "needs PostgreSQL with TLS"]
async fn each_sslmode_checks_what_libpq_checks() {
    let certs = std::env::var("MINIDSH_TEST_CERTS").expect("MINIDSH_TEST_CERTS");
    let db = TestDatabase::new().await;
    let cases = [
        ("127.0.0.1", "disable", None, Plain),
        ("127.0.0.1", "prefer", None, Encrypted),
        ("127.0.0.1", "require", None, Encrypted),
        ("127.0.0.1", "require", Some("stranger"), Refused("UnknownIssuer")),
        ("localhost", "verify-ca", Some("ca"), Encrypted),
        ("127.0.0.1", "verify-ca", Some("stranger"), Refused("UnknownIssuer")),
        ("127.0.0.1", "verify-full", Some("ca"), Encrypted),
        ("localhost", "verify-full", Some("ca"), Refused("not valid for name")),
        ("127.0.0.1", "verify-full", Some("stranger"), Refused("UnknownIssuer")),
        ("127.0.0.1", "verify-full", None, Refused("UnknownIssuer")),
    ];
    for (number, (host, mode, authority, expected)) in cases.into_iter().enumerate() {
        let case = format!("{mode} to {host}, trusting {authority:?}");
        let application = format!("case{number}");
        let mut url = db.url.replace("127.0.0.1", host);
        url += &format!("&application_name={application}&sslmode={mode}");
        if let Some(authority) = authority {
            url += &format!("&sslrootcert={certs}/{authority}.crt");
        }

        let connected = PostgresStore::connect(&url).await;
        match (&connected, expected) {
            (Ok(_), Plain) => assert!(!is_encrypted(&db, &application).await, "{case}"),
            (Ok(_), Encrypted) => assert!(is_encrypted(&db, &application).await, "{case}"),
            (Err(error), Refused(why)) => {
                assert!(error.to_string().contains(why), "{case}: {error}");
            }
            (_, expected) => panic!("{case}: expected {expected:?}, got {connected:?}"),
        }
    }
}
