use crate::{Desk, run, session, write_file};
use minidsh_coding::minidsh::message::Block;
use minidsh_coding::minidsh::session_api::{
    Delivery, Event, InputQueued, SessionConfig, SessionId, StepStart, TurnStart, USER, UserMessage,
};
use minidsh_coding::sessions::Head;
use minidsh_coding::{Coding, CodingError, CopiedSession};
use minidsh_testkit::{call, json, say};

/// The session `s` has one turn, in which a subagent changed `a` from "old" to "new".
async fn after_a_delegated_change(desk: &Desk) -> (Coding, SessionId) {
    desk.write("project/a", "old");
    let task = call("task", json!({"prompt": "Change a."}));
    let script = [task, write_file("a", "new"), say("changed"), say("done")];
    let coding = desk.scripted("permissions = 'edit'", script);
    run(&coding, "s", "go").await;
    assert_eq!(desk.read("project/a").unwrap(), "new");
    (coding, "s".parse().unwrap())
}

#[tokio::test]
async fn a_fork_can_be_rewound_after_the_original_is_deleted() {
    let desk = Desk::new();
    let (coding, original) = after_a_delegated_change(&desk).await;
    desk.write("home/outputs/s/call_1", "a long output");

    let fork = coding.fork_session(&original, None).await.unwrap();
    coding.delete_session(&original).await.unwrap();
    coding.rewind_session(&fork, 0).await.unwrap();

    assert_eq!(desk.read("project/a").unwrap(), "old");
    assert_eq!(desk.at("home/sessions").read_dir().unwrap().count(), 1, "only the fork is left");
    assert!(!desk.at("home/checkpoints/s").exists());
    assert!(!desk.at("home/outputs/s").exists());
}

#[tokio::test]
async fn a_copy_includes_the_subagents() {
    let desk = Desk::new();
    let (coding, id) = after_a_delegated_change(&desk).await;

    let copied = coding.copy_session(&id, desk.at("elsewhere").to_str().unwrap()).await.unwrap();

    assert_eq!(copied.len(), 2, "{copied:?}");
    assert_eq!(copied[0].id, id);
    for CopiedSession { id, records, .. } in copied {
        let copy = desk.read(&format!("elsewhere/{id}.jsonl")).unwrap();
        assert_eq!(copy.lines().count() as u64, records, "{id}");
    }
}

#[tokio::test]
async fn the_latest_session_is_of_this_folder_and_has_had_a_prompt() {
    let desk = Desk::new();
    let (coding, id) = after_a_delegated_change(&desk).await;
    coding.open(session("empty")).await.unwrap().close().await;
    assert_eq!(coding.latest_session().await.unwrap(), id);

    let error = coding.with_workspace(desk.at("home")).latest_session().await.unwrap_err();
    assert!(matches!(error, CodingError::NothingToContinue(_)), "{error}");
}

#[tokio::test]
async fn a_first_prompt_is_found_wherever_and_however_it_was_logged() {
    let queued = |text| InputQueued::new("1", text, Delivery::NextTurn);
    let mut after_settings: Vec<Event> = vec![SessionConfig::new().into(); 50];
    after_settings.push(queued("Hello").into());
    let imported = vec![
        TurnStart::new().into(),
        StepStart::new().into(),
        UserMessage::new("Hello", USER).into(),
    ];
    let only_an_image = vec![queued("").blocks(vec![Block::image("image/png", "AAAA")]).into()];

    for (events, prompt) in [(after_settings, "Hello"), (imported, "Hello"), (only_an_image, "")] {
        let desk = Desk::new();
        let coding = desk.scripted("", []);
        let agent = coding.open(session("s")).await.unwrap();
        agent.session().append_all(events).await.unwrap();
        agent.close().await;

        let id = coding.latest_session().await.unwrap();
        let store = coding.store().await.unwrap();
        assert_eq!(Head::read(&*store, &id).await.unwrap().prompt, prompt);
    }
}
