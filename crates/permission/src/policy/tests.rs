use super::*;
use Decision::{Allow, Ask, Deny};
use minidsh_context::Scope;
use minidsh_fs::{LocalFs, MemoryFs};
use minidsh_fs_api::FsContext;
use serde_json::json;

/// A verdict without its reason.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Decision {
    Allow,
    Ask,
    Deny,
}

/// A rule that begins with `!` denies, and any other allows.
fn permissions(mode: Mode, rules: &[&str]) -> Permissions {
    let mut permissions = Permissions::new(mode);
    for rule in rules {
        permissions = match rule.strip_prefix('!') {
            Some(denied) => permissions.deny(denied.parse().unwrap()),
            None => permissions.allow(rule.parse().unwrap()),
        };
    }
    permissions
}

/// The verdict on a call of `tool`, in the workspace `/workspace`.
async fn verdict(permissions: &Permissions, tool: &str, intent: &Intent) -> Verdict {
    let ctx = Scope::new();
    ctx.mount(MemoryFs::new()).unwrap();
    ctx.mount(permissions.clone()).unwrap();
    Call::new(&ctx, "c", tool, json!({})).verdict(intent).await
}

async fn decide(permissions: &Permissions, tool: &str, intent: &Intent) -> Decision {
    match verdict(permissions, tool, intent).await {
        Verdict::Allow => Allow,
        Verdict::Ask(_) => Ask,
        _ => Deny,
    }
}

async fn check_commands(mode: Mode, rules: &[&str], lines: &[&str], expected: Decision) {
    let permissions = permissions(mode, rules);
    for line in lines {
        let decision = decide(&permissions, "shell", &command(line)).await;
        assert_eq!(decision, expected, "in mode {mode}: {line:.80}");
    }
}

fn command(line: &str) -> Intent {
    Intent::Command(line.into())
}

fn read(path: &str) -> Intent {
    Intent::Read(path.into())
}

fn write(path: &str) -> Intent {
    Intent::Write(path.into())
}

#[tokio::test]
async fn with_no_rules_the_mode_decides() {
    let modes = [Mode::ReadOnly, Mode::Ask, Mode::Edit, Mode::All];
    for (intent, by_mode) in [
        (read("/workspace/a"), [Allow, Allow, Allow, Allow]),
        (write("/workspace/a"), [Deny, Ask, Allow, Allow]),
        (command("ls"), [Deny, Ask, Ask, Allow]),
        (Intent::Other, [Deny, Ask, Ask, Allow]),
        (Intent::Delegate, [Allow, Allow, Allow, Allow]),
    ] {
        for (mode, expected) in modes.into_iter().zip(by_mode) {
            let decision = decide(&Permissions::new(mode), "tool", &intent).await;
            assert_eq!(decision, expected, "in mode {mode}: {intent:?}");
        }
    }
}

#[tokio::test]
async fn a_rule_for_a_tool_lifts_its_calls_above_the_mode() {
    let permissions = permissions(Mode::ReadOnly, &["git__*"]);
    for intent in [Intent::Other, write("/workspace/a"), command("$ANYTHING")] {
        assert_eq!(decide(&permissions, "git__log", &intent).await, Allow, "{intent:?}");
        assert_eq!(decide(&permissions, "other", &intent).await, Deny, "{intent:?}");
    }
}

#[tokio::test]
async fn a_denied_tool_is_denied_whatever_allows_it() {
    let permissions = permissions(Mode::All, &["git__*", "!git__push"]);
    for intent in [Intent::Other, Intent::Delegate, read("/workspace/a")] {
        assert_eq!(decide(&permissions, "git__push", &intent).await, Deny, "{intent:?}");
    }
}

const ALLOW_RULES: &[&str] = &["shell(echo *)", "shell(git status)", "shell(cd *)", "write(out/*)"];

#[tokio::test]
async fn a_line_is_allowed_when_all_its_parts_are() {
    let lines = [
        "echo",
        "echo 'a && b; $(c)'",
        "git  'status' | echo \"$HOME\" ${USER}",
        "echo a 2>&1 >/dev/null",
        "echo a > out/log",
        "(echo a; echo b) && echo $(git status)",
        "echo a \\\n  b # rm x",
        "echo <<'END'\n$(rm x)\nEND",
    ];
    check_commands(Mode::Ask, ALLOW_RULES, &lines, Allow).await;
}

#[tokio::test]
async fn an_allow_rule_covers_nothing_that_rides_along() {
    let lines = [
        "echo a; rm x",
        "echo a & rm x",
        "echo a || rm x",
        "echo `rm x`",
        "echo \"$(rm x)\"",
        "echo <(rm x)",
        "echo a > x",
        "echo a >> out/../x",
        "echo a &> x",
        "echo a >| x",
        "echo a >& x",
        "> x",
        "echo a > $F",
        "echo a > ~/x",
        "cd /; echo a > out/x",
        "echo < /etc/passwd",
        "git status > out/x --short",
        "PATH=. echo",
        "PATH=.; echo",
        "export A=1",
        "$CMD a",
        "echo ${x@P}",
        "echo ${x:=$(rm x)}",
        "echo $((a[$(rm x)]))",
        "echo $[x]",
        "echo() { rm x; }; echo",
        "for PATH in .; do echo; done",
        "echo <<END\n`rm x`\nEND",
        "echo <<END\n  $(rm x)\nEND",
        "echo 'open",
        "echo a\r\nrm x",
        "git status --short",
        "echox",
        "echo a\\\n;rm x",
        "((x))",
        "[[ -v a[$(rm x)] ]]",
    ];
    check_commands(Mode::Ask, ALLOW_RULES, &lines, Ask).await;
    check_commands(Mode::ReadOnly, ALLOW_RULES, &lines, Deny).await;
}

#[tokio::test]
async fn an_allow_rule_does_not_cover_a_line_too_large_to_judge() {
    let long = format!("echo {}", "a ".repeat(100_000));
    let nested = format!("{}echo{}", "echo $(".repeat(5000), ")".repeat(5000));
    check_commands(Mode::Ask, ALLOW_RULES, &[&long, &nested], Ask).await;
    check_commands(Mode::ReadOnly, ALLOW_RULES, &[&long, &nested], Deny).await;
}

#[tokio::test]
async fn a_redirection_is_judged_like_a_tools_use_of_the_file() {
    let rules = ["shell(cat *)"];
    check_commands(Mode::ReadOnly, &rules, &["cat < a"], Allow).await;
    check_commands(Mode::Edit, &rules, &["cat > a"], Allow).await;
    check_commands(Mode::Edit, &rules, &["cat > /outside/a"], Ask).await;
}

#[tokio::test]
async fn with_no_file_system_no_redirection_is_allowed() {
    let ctx = Scope::new();
    ctx.mount(permissions(Mode::Edit, &["shell(cat *)"])).unwrap();
    let call = Call::new(&ctx, "c", "shell", json!({}));

    assert_eq!(call.verdict(&command("cat a")).await, Verdict::Allow);
    let question = Verdict::Ask("no rule allows the redirection of a".into());
    assert_eq!(call.verdict(&command("cat < a")).await, question);
}

const DENY_RULES: &[&str] = &["!shell(rm *)", "!shell(git push *)", "!read(.env)", "shell"];

#[tokio::test]
async fn a_deny_rule_finds_its_command_anywhere_in_a_line() {
    let lines = [
        "rm x",
        "/bin/rm x",
        "A=1 'r'm x",
        "\\rm x",
        "ls | xargs rm",
        "sudo -u me rm x",
        "find . -exec rm {} +",
        "if true; then rm x; fi",
        "echo $(rm x)",
        "git push",
        "for f in a; do rm $f; done",
        "cat < .env",
        "echo > sub/.env",
        "! rm x",
        "time rm x",
    ];
    check_commands(Mode::All, DENY_RULES, &lines, Deny).await;
}

#[tokio::test]
async fn a_line_that_a_deny_rule_might_cover_is_not_allowed() {
    let lines = [
        "$RM x",
        "git $VERB",
        "bash -c 'rm x'",
        "eval \"$X\"",
        "r\\\nm x",
        "{rm,x}",
        "r? x",
        "echo rm x | sh",
        "echo > ../outside",
    ];
    check_commands(Mode::All, DENY_RULES, &lines, Ask).await;
    check_commands(Mode::ReadOnly, DENY_RULES, &lines, Deny).await;
}

#[tokio::test]
async fn a_deny_rule_leaves_other_lines_alone() {
    let lines = [
        "echo rm x",
        "git log $REV",
        "rmdir x",
        "ls *.rs",
        "find . -name x",
        "cargo test 2>&1 | tail -5",
    ];
    check_commands(Mode::All, DENY_RULES, &lines, Allow).await;
}

#[tokio::test]
async fn denying_another_tool_casts_no_doubt_on_a_line() {
    check_commands(Mode::All, &["!git__push"], &["$ANYTHING"], Allow).await;
}

#[tokio::test]
async fn path_rules_match_the_resolved_path() {
    let rules = [
        "!read(.env)",
        "!Read( secrets/ )",
        "!write(./Cargo.toml)",
        "write(src/**)",
        "!read(/etc/*.key)",
    ];
    let permissions = permissions(Mode::Ask, &rules);
    for (path, reading, writing) in [
        ("/workspace/a/.env", Deny, Deny),
        ("/workspace/a/secrets/deep/key", Deny, Deny),
        ("/workspace/Cargo.toml", Allow, Deny),
        ("/workspace/src/Cargo.toml", Allow, Allow),
        ("/workspace/a/src/x", Allow, Ask),
        ("/etc/a.key", Deny, Deny),
    ] {
        assert_eq!(decide(&permissions, "tool", &read(path)).await, reading, "reading {path}");
        assert_eq!(decide(&permissions, "tool", &write(path)).await, writing, "writing {path}");
    }
}

#[tokio::test]
async fn a_path_rule_holds_however_an_accent_is_spelt() {
    let composed = "\u{e9}";
    let decomposed = "e\u{301}";
    for (in_rule, in_path) in [(decomposed, composed), (composed, decomposed)] {
        let permissions = permissions(Mode::All, &[&format!("!read({in_rule})")]);
        let intent = read(&format!("/workspace/{in_path}"));
        assert_eq!(decide(&permissions, "tool", &intent).await, Deny, "{in_rule:?}");
    }
}

#[tokio::test]
async fn a_question_names_the_first_thing_that_no_rule_allows() {
    let permissions = permissions(Mode::Ask, &["shell(echo *)"]);
    for (intent, what) in [
        (Intent::Other, "the tool deploy"),
        (write("/workspace/src/a"), "writing src/a"),
        (write("/outside/a"), "writing /outside/a"),
        (command("echo > a; ls  '-l'; pwd"), "`ls -l`"),
        (command("echo > a > b"), "the redirection of a"),
        (command("echo $((1))"), "a command that cannot be understood before it runs"),
    ] {
        let question = Verdict::Ask(format!("no rule allows {what}"));
        assert_eq!(verdict(&permissions, "deploy", &intent).await, question);
    }
}

#[tokio::test]
async fn other_verdicts_give_their_reasons() {
    let read_only = Permissions::new(Mode::ReadOnly);
    assert_eq!(
        verdict(&read_only, "shell", &command("ls")).await,
        Verdict::Deny("the session is read-only, and no rule allows this command".into())
    );

    let without_rm = permissions(Mode::All, &["!shell(rm *)"]);
    assert_eq!(
        verdict(&without_rm, "shell", &command("rm x")).await,
        Verdict::Deny("the rule shell(rm *) forbids this".into())
    );
    assert_eq!(
        verdict(&without_rm, "shell", &command("$RM x")).await,
        Verdict::Ask("it is not clear that no deny rule covers this command".into())
    );
}

#[tokio::test]
async fn another_tools_spelling_denies_but_does_not_allow() {
    check_commands(Mode::All, &["!shell(rm:*)"], &["rm x", "rm:x"], Deny).await;
    check_commands(Mode::All, &["!Bash"], &["ls"], Deny).await;
    check_commands(
        Mode::Ask,
        &["shell(rm:*)", "Bash", "shell(ls),shell(rm *)"],
        &["rm x", "ls"],
        Ask,
    )
    .await;

    let logged = Permissions::new(Mode::All).deny_as_written("Bash".parse().unwrap());
    assert_eq!(decide(&logged, "shell", &command("ls")).await, Allow);
}

#[tokio::test]
async fn a_protected_file_is_asked_about_whatever_allows_it() {
    for (mode, expected) in
        [(Mode::ReadOnly, Deny), (Mode::Ask, Ask), (Mode::Edit, Ask), (Mode::All, Allow)]
    {
        let permissions = permissions(mode, &["tool", "write(/)"]);
        let permissions = permissions.protect(".git").protect("/workspace/home");
        for intent in [
            write("/workspace/a/.git/hooks/pre-commit"),
            write("/workspace/home/config.toml"),
            command("echo x > .git/config"),
        ] {
            assert_eq!(decide(&permissions, "tool", &intent).await, expected, "{mode}: {intent:?}");
        }
        for intent in [write("/workspace/.gitignore"), read("/workspace/.git/config")] {
            assert_eq!(decide(&permissions, "tool", &intent).await, Allow, "{mode}: {intent:?}");
        }
    }
}

#[cfg(unix)]
#[tokio::test]
async fn a_denial_holds_through_a_link_on_either_side() {
    let root = tempfile::tempdir().unwrap();
    for folder in ["app", "vault", "config", "far"] {
        std::fs::create_dir(root.path().join(folder)).unwrap();
    }
    for (link, target) in [
        ("app/.env", ".env.production"),
        ("config/secrets", "../vault"),
        ("far/id.pem", "../app/plain"),
        ("innocent", "app/real.pem"),
    ] {
        std::os::unix::fs::symlink(target, root.path().join(link)).unwrap();
    }
    let ctx = Scope::new();
    ctx.mount(LocalFs::new(root.path()).unwrap()).unwrap();
    let rules = ["!read(.env)", "!read(config/secrets/**)", "!read(*.pem)"];
    ctx.mount(permissions(Mode::All, &rules)).unwrap();

    for (written, is_denied) in [
        ("app/.env", true),
        ("app/.env.production", true),
        ("config/secrets/key", true),
        ("vault/key", true),
        ("far/id.pem", true),
        ("innocent", true),
        ("app/main.rs", false),
    ] {
        let resolved = ctx.fs().unwrap().resolve(Path::new(written)).await.unwrap();
        let call = Call::new(&ctx, "c", "read_file", json!({"path": written}));
        let redirection = command(&format!("cat < {written}"));
        for intent in [Intent::Read(resolved.clone()), Intent::Write(resolved), redirection] {
            let verdict = call.verdict(&intent).await;
            assert_eq!(matches!(verdict, Verdict::Deny(_)), is_denied, "{written}: {intent:?}");
        }
    }
}
