use crate::{Desk, acme, run};
use minidsh_coding::minidsh::permission::Mode;
use minidsh_coding::minidsh::session::MemoryStore;
use minidsh_coding::sessions::newest_first;
use minidsh_coding::{Coding, Home, Settings};
use minidsh_testkit::say;

const NOT_TRUSTED: &str = "project/.minidsh.toml is not trusted, so it cannot set permissions; \
    read it, then run `minidsh trust`";

#[test]
fn a_project_widens_nothing_until_that_version_is_trusted() {
    let desk = Desk::new();
    let mode = || desk.coding("").settings().unwrap().permissions;
    desk.write("project/.minidsh.toml", "permissions = 'edit'\nmodel = 'm'");
    assert_eq!(mode(), None);
    assert_eq!(desk.take_warnings(), [NOT_TRUSTED]);

    assert_eq!(desk.coding("").trust_project().unwrap().keys, ["model", "permissions"]);
    assert_eq!(mode(), Some(Mode::Edit));

    desk.write("project/.minidsh.toml", "permissions = 'all'\nmodel = 'm'");
    assert_eq!(mode(), None);
}

#[test]
fn trust_ends_when_the_mcp_file_changes() {
    let desk = Desk::new();
    desk.write("project/.minidsh.toml", "mcp-config = 'mcp.json'");
    desk.write("project/mcp.json", "first");
    desk.coding("").trust_project().unwrap();
    assert_eq!(desk.coding("").settings().unwrap().mcp_config, Some(desk.at("project/mcp.json")));

    desk.write("project/mcp.json", "second");
    assert_eq!(desk.coding("").settings().unwrap().mcp_config, None);
}

#[tokio::test]
async fn an_untrusted_project_is_warned_of_once() {
    let desk = Desk::new();
    desk.write("project/.minidsh.toml", "permissions = 'all'");
    run(&desk.scripted("", [say("done")]), "s", "go").await;
    assert_eq!(desk.take_warnings(), [NOT_TRUSTED]);
}

#[test]
fn a_cost_that_is_no_number_is_refused() {
    let mut settings = Settings::default();
    settings.max_cost = Some(f64::NAN);
    let error = Coding::in_home(Home::at("unused").unwrap(), settings).unwrap_err();
    assert!(error.is_usage(), "{error}");
}

#[tokio::test]
async fn a_file_can_name_a_provider_of_your_own() {
    let desk = Desk::new();
    desk.write("home/config.toml", "provider = 'Acme'\nmodel = 'm'");

    let coding = desk.coding("").with_provider(acme());

    assert_eq!(coding.settings().unwrap().provider.unwrap(), "acme");
    assert_eq!(run(&coding, "s", "hello").await.text(), "echo: hello");
}

#[tokio::test]
async fn a_url_can_name_a_store_of_your_own() {
    let desk = Desk::new();
    let coding = desk.scripted("store = 'memory://here'", [say("done")]);
    let error = coding.store().await.err().unwrap();
    assert_eq!(error.to_string(), "a store is a postgres:// URL, a folder, or `home`");

    let coding = coding.with_store("memory", async |url| {
        assert_eq!(url, "memory://here");
        Ok(MemoryStore::default())
    });
    run(&coding, "s", "go").await;

    let store = coding.store().await.unwrap();
    assert_eq!(newest_first(&*store).await.unwrap().len(), 1);
    assert!(!desk.at("home/sessions").exists());
}
