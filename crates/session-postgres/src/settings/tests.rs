//! What good URLs mean. Nothing here connects. `tests/it/urls.rs` has the bad ones.

use super::*;

fn parse(url: &str) -> Settings {
    Settings::parse(url, Environment::default()).unwrap()
}

fn full_environment() -> Environment {
    Environment {
        password: Some("from-environment".into()),
        sslmode: Some("verify-ca".into()),
        sslrootcert: Some("environment.pem".into()),
    }
}

#[test]
fn a_bare_url_gets_the_defaults() {
    let settings = parse("postgres://agents@db/shop");

    assert_eq!(settings.pool_size, 16);
    assert_eq!(settings.trust, Trust::Anyone);
    assert_eq!(settings.config.get_ssl_mode(), SslMode::Prefer);
    assert_eq!(settings.config.get_password(), None);
    assert_eq!(settings.config.get_application_name(), Some("minidsh"));
    assert_eq!(settings.config.get_connect_timeout(), Some(&Duration::from_secs(5)));
}

#[test]
fn the_drivers_options_reach_it_from_among_ours() {
    let settings = parse(
        "postgres://db/shop?application_name=mine&pool_size=3&&connect_timeout=9\
        &sslmode=require&options=-csearch_path%3Dagents",
    );

    assert_eq!(settings.pool_size, 3);
    assert_eq!(settings.config.get_application_name(), Some("mine"));
    assert_eq!(settings.config.get_connect_timeout(), Some(&Duration::from_secs(9)));
    assert_eq!(settings.config.get_options(), Some("-csearch_path=agents"));
}

#[test]
fn the_address_has_the_server_and_the_database_but_no_login() {
    for (url, expected) in [
        ("postgres://agents:sesame@db:6432/shop", "db:6432/shop"),
        ("postgresql://agents@db/shop", "db:5432/shop"),
        ("postgres://agents@db", "db:5432/agents"),
        ("postgres://first:1,second:2/shop", "first:1/shop"),
        #[cfg(unix)]
        ("postgres:///shop?host=/sockets", "/sockets/shop"),
    ] {
        assert_eq!(parse(url).address, expected, "{url}");
    }
}

#[test]
fn sslmode_decides_whether_to_encrypt_and_whom_to_trust() {
    let file = || PathBuf::from("my ca.pem");
    for (query, mode, trust) in [
        ("sslmode=disable&sslrootcert=my%20ca.pem", SslMode::Disable, Trust::Anyone),
        ("sslmode=prefer", SslMode::Prefer, Trust::Anyone),
        ("sslmode=prefer&sslrootcert=my%20ca.pem", SslMode::Prefer, Trust::SignedBy(file())),
        ("sslmode=require", SslMode::Require, Trust::Anyone),
        ("sslmode=require&sslrootcert=my%20ca.pem", SslMode::Require, Trust::SignedBy(file())),
        ("sslmode=verify-ca&sslrootcert=my%20ca.pem", SslMode::Require, Trust::SignedBy(file())),
        ("sslmode=verify-full", SslMode::Require, Trust::Named(None)),
        ("sslmode=verify-full&sslrootcert=system", SslMode::Require, Trust::Named(None)),
        (
            "sslmode=verify-full&sslrootcert=my%20ca.pem",
            SslMode::Require,
            Trust::Named(Some(file())),
        ),
    ] {
        let settings = parse(&format!("postgres://db/shop?{query}"));
        assert_eq!(settings.config.get_ssl_mode(), mode, "{query}");
        assert_eq!(settings.trust, trust, "{query}");
    }
}

#[test]
fn the_environment_fills_in_what_the_url_leaves_out() {
    let settings = Settings::parse("postgres://agents@db/shop", full_environment()).unwrap();

    assert_eq!(settings.config.get_password(), Some("from-environment".as_bytes()));
    assert_eq!(settings.config.get_ssl_mode(), SslMode::Require);
    assert_eq!(settings.trust, Trust::SignedBy("environment.pem".into()));
}

#[test]
fn the_url_wins_over_the_environment() {
    let url = "postgres://agents:p%40ss%2Fword@db/shop?sslmode=verify-full&sslrootcert=url.pem";
    let settings = Settings::parse(url, full_environment()).unwrap();

    assert_eq!(settings.config.get_password(), Some("p@ss/word".as_bytes()));
    assert_eq!(settings.trust, Trust::Named(Some("url.pem".into())));
}

#[test]
fn a_pool_has_1_to_1000_connections() {
    for (text, expected) in
        [("0", None), ("1", Some(1)), ("1000", Some(1000)), ("1001", None), ("many", None)]
    {
        assert_eq!(parse_pool_size(text).ok(), expected, "{text}");
    }
}
