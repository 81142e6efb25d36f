//! Folders of skills as people keep them, and skills in a whole agent.

use minidsh::compaction::Compaction;
use minidsh::{Agent, fs::LocalFs, tools_fs::FileTools};
use minidsh_skills::{Documents, Origin, Skill, Skills};
use minidsh_testkit::{ScriptedModel, call, json, say};
use std::fs;
use tempfile::TempDir;

const TEA: &str = "---\nname: tea\ndescription: For thirst\n---\nBoil the water.\n";

fn folder_with(files: &[(&str, &[u8])]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (path, content) in files {
        let path = folder.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    folder
}

fn skills_of(project: &TempDir) -> Skills {
    let root = project.path();
    Skills::new(root).with_folder(&root.join("skills"), Origin::Project(root))
}

#[test]
fn a_skill_is_the_same_however_it_was_saved() {
    let windows = format!("\u{feff}{}", TEA.replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let spaced = format!("\n\n{}", TEA.replace("---", "--- "));
    for saved in [TEA.as_bytes(), windows.as_bytes(), &utf16, spaced.as_bytes()] {
        let skills = skills_of(&folder_with(&[("skills/t/SKILL.md", saved)]));
        let [tea] = skills.all() else { panic!("{skills:?}") };
        assert_eq!((tea.name(), tea.description()), ("tea", "For thirst"));
        assert_eq!(tea.prompt(""), "Follow the skill in skills/t/SKILL.md:\n\nBoil the water.");
    }
}

#[test]
fn a_name_that_cannot_be_typed_gives_way_to_the_folders() {
    let titled = TEA.replace("name: tea", "name: Green Tea");
    let skills = skills_of(&folder_with(&[("skills/green/SKILL.md", titled.as_bytes())]));
    assert_eq!(skills.all()[0].name(), "green");
}

#[test]
fn a_bad_skill_is_named_and_costs_only_itself() {
    let skills = skills_of(&folder_with(&[
        ("skills/a/SKILL.md", b"---\nname: a\n"),
        ("skills/b/SKILL.md", b"No front matter."),
        ("skills/c/SKILL.md", b"caf\xe9"),
        ("skills/d/skill.md", TEA.as_bytes()),
        ("skills/e/SKILL.md", TEA.replace("Boil", "Chill").as_bytes()),
    ]));
    assert_eq!(skills.all().iter().map(Skill::name).collect::<Vec<_>>(), ["tea"]);
    let causes = ["no closing", "no `description`", "not UTF-8", "has its name"];
    assert_eq!(skills.problems().len(), causes.len());
    for (problem, cause) in skills.problems().iter().zip(causes) {
        assert!(problem.contains("SKILL.md is left out") && problem.contains(cause), "{problem}");
    }
}

#[test]
#[cfg(unix)]
fn only_the_users_links_may_lead_anywhere() {
    let elsewhere = folder_with(&[("SKILL.md", TEA.as_bytes())]);
    let project = folder_with(&[("skills/.keep", b"")]);
    let folder = project.path().join("skills");
    std::os::unix::fs::symlink(elsewhere.path(), folder.join("tea")).unwrap();

    assert!(skills_of(&project).problems()[0].ends_with("it leads outside the repository"));
    assert_eq!(Skills::new(project.path()).with_folder(&folder, Origin::User).all().len(), 1);
}

#[test]
fn commands_are_found_in_subfolders() {
    let folder = folder_with(&[
        ("git/fix.MD", b"Fix $1."),
        ("web/fix.md", b""),
        ("README.md", b"About them."),
    ]);
    let commands = Documents::default().with_folder(folder.path(), Origin::User);
    let [fix, second] = commands.all() else { panic!("{commands:?}") };
    assert_eq!(second.name(), "web:fix");
    assert_eq!((fix.name(), fix.filled_with("it")), ("fix".into(), "Fix it.".into()));
}

#[tokio::test]
async fn a_skill_that_was_read_outlasts_a_compaction() {
    let project = folder_with(&[("skills/tea/SKILL.md", TEA.as_bytes())]);
    let read = call("read_file", json!({"path": "skills/tea/SKILL.md"}));
    let script = [read, say("long ".repeat(300)), say("Summary."), say("Yes."), say("Again.")];
    let agent = Agent::builder()
        .model(ScriptedModel::new(script))
        .plugin(LocalFs::new(project.path()).unwrap())
        .plugin(FileTools)
        .plugin(skills_of(&project))
        .build()
        .await
        .unwrap();
    let times_shown = || {
        let messages = agent.session().derive_messages();
        messages.iter().filter(|message| message.content.contains("Boil the water.")).count()
    };

    agent.run("I am thirsty.").await.unwrap();
    let prompt = agent.session().state().header().system.clone();
    assert!(prompt.ends_with("\n- tea (skills/tea/SKILL.md): For thirst"), "{prompt}");

    Compaction::compact_now(agent.context()).await.unwrap();
    assert_eq!(times_shown(), 0);
    for prompt in ["Go on.", "And again."] {
        agent.run(prompt).await.unwrap();
        assert_eq!(times_shown(), 1);
    }
}
