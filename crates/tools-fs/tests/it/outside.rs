//! Reading outside the workspace.

use minidsh::Agent;
use minidsh_fs::LocalFs;
use minidsh_testkit::{ScriptedModel, call, events, say};
use minidsh_tools_fs::{FileTools, OutsideReads};
use serde_json::json;
use std::fs;

#[tokio::test]
async fn each_read_outside_is_asked_and_no_write_gets_there() {
    let folder = tempfile::tempdir().unwrap();
    let workspace = folder.path().join("workspace");
    let outside = folder.path().join("dependency.rs");
    fs::create_dir(&workspace).unwrap();
    fs::write(&outside, "fn hidden() {}").unwrap();
    let model = ScriptedModel::new([
        call("read_file", json!({"path": outside})),
        call("write_file", json!({"path": outside, "content": ""})),
        say("Done."),
    ]);
    let wider = LocalFs::new(&workspace).unwrap().with_root(folder.path()).unwrap();
    let agent = Agent::builder()
        .model(model)
        .plugin(LocalFs::new(&workspace).unwrap())
        .plugin(FileTools)
        .plugin(OutsideReads::new(wider))
        .build()
        .await
        .unwrap();

    agent.run("Look.").await.unwrap();
    assert_eq!(agent.waiting()[0].reason, OutsideReads::REASON);
    assert!(!events(agent.session()).await.contains("fn hidden"));

    assert_eq!(agent.approve_all().await.unwrap().text(), "Done.");
    assert!(events(agent.session()).await.contains("fn hidden"));
    assert_eq!(fs::read_to_string(outside).unwrap(), "fn hidden() {}");
}
