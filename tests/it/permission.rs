use minidsh::fs::MemoryFs;
use minidsh::permission::{Mode, Permissions, Rule};
use minidsh::prelude::*;
use minidsh::tools_api::Intent;
use minidsh_testkit::json;

/// Rules that begin with `!` deny.
async fn verdict(mode: Mode, rules: &[&str], name: &str, intent: Intent) -> &'static str {
    let ctx = Scope::new();
    let add = |all: Permissions, rule: &&str| match rule.strip_prefix('!') {
        Some(rule) => all.deny(rule.parse().unwrap()),
        None => all.allow(rule.parse().unwrap()),
    };
    ctx.mount(MemoryFs::new())
        .and(ctx.mount(rules.iter().fold(Permissions::new(mode), add)))
        .unwrap();
    match Call::new(&ctx, "c", name, json!({})).verdict(&intent).await {
        Verdict::Allow => "allow",
        Verdict::Ask(_) => "ask",
        _ => "deny",
    }
}

async fn check_commands(mode: Mode, rules: &[&str], expected: &str, commands: &[&str]) {
    for command in commands {
        assert_eq!(
            verdict(mode, rules, "shell", Intent::Command((*command).into())).await,
            expected,
            "{command:.80}"
        );
    }
}

#[tokio::test]
async fn the_four_modes() {
    let intents = [
        Intent::Read("/workspace/a".into()),
        Intent::Write("/workspace/a".into()),
        Intent::Command("ls".into()),
        Intent::Other,
        Intent::Delegate,
    ];
    for (mode, expected) in [
        (Mode::ReadOnly, ["allow", "deny", "deny", "deny", "allow"]),
        (Mode::Ask, ["allow", "ask", "ask", "ask", "allow"]),
        (Mode::Edit, ["allow", "allow", "ask", "ask", "allow"]),
        (Mode::All, ["allow"; 5]),
    ] {
        for (intent, expected) in intents.iter().zip(expected) {
            assert_eq!(
                verdict(mode, &[], "tool", intent.clone()).await,
                expected,
                "{mode} {intent:?}"
            );
        }
    }
}

#[tokio::test]
async fn an_allow_rule_covers_its_commands_and_nothing_that_rides_along() {
    let rules = ["shell(echo *)", "shell(git status)", "shell(cd *)", "write(out/*)"];
    let allowed = [
        "echo",
        "echo 'a && b; $(c)'",
        "git  'status' | echo \"$HOME\" ${USER}",
        "echo a 2>&1 >/dev/null",
        "echo a > out/log",
        "(echo a; echo b) && echo $(git status)",
        "echo a \\\n  b # rm x",
        "echo <<'END'\n$(rm x)\nEND",
    ];
    check_commands(Mode::Ask, &rules, "allow", &allowed).await;
    let long = format!("echo {}", "a ".repeat(100_000));
    let nested = format!("{}echo{}", "echo $(".repeat(5000), ")".repeat(5000));
    let asked = [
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
        &long,
        &nested,
    ];
    check_commands(Mode::Ask, &rules, "ask", &asked).await;
    check_commands(Mode::ReadOnly, &rules, "deny", &asked).await;
}

#[tokio::test]
async fn a_deny_rule_finds_its_command_or_else_asks() {
    let rules = ["!shell(rm *)", "!shell(git push *)", "!read(.env)", "shell"];
    let denied = [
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
    check_commands(Mode::All, &rules, "deny", &denied).await;
    check_commands(
        Mode::All,
        &rules,
        "ask",
        &[
            "$RM x",
            "git $VERB",
            "bash -c 'rm x'",
            "eval \"$X\"",
            "r\\\nm x",
            "{rm,x}",
            "r? x",
            "echo rm x | sh",
        ],
    )
    .await;
    check_commands(
        Mode::All,
        &rules,
        "allow",
        &[
            "echo rm x",
            "git log $REV",
            "rmdir x",
            "ls *.rs",
            "find . -name x",
            "cargo test 2>&1 | tail -5",
        ],
    )
    .await;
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
    for (path, read, write) in [
        ("/workspace/a/.env", "deny", "deny"),
        ("/workspace/a/secrets/deep/key", "deny", "deny"),
        ("/workspace/Cargo.toml", "allow", "deny"),
        ("/workspace/src/Cargo.toml", "allow", "allow"),
        ("/workspace/a/src/x", "allow", "ask"),
        ("/etc/a.key", "deny", "deny"),
    ] {
        let got = (
            verdict(Mode::Ask, &rules, "t", Intent::Read(path.into())).await,
            verdict(Mode::Ask, &rules, "t", Intent::Write(path.into())).await,
        );
        assert_eq!(got, (read, write), "{path}");
    }
    assert_eq!(
        verdict(Mode::All, &["git__*", "!git__push"], "git__push", Intent::Other).await,
        "deny"
    );
    assert_eq!(verdict(Mode::ReadOnly, &["git__*"], "git__log", Intent::Other).await, "allow");
}

#[test]
fn a_rule_that_cannot_be_read_is_refused() {
    for bad in [
        "",
        "rm -rf",
        "shell(",
        "shell()",
        "exec(ls)",
        "read([)",
        "read(../x)",
        &format!("read({})", "{a,".repeat(1000)),
    ] {
        assert!(bad.parse::<Rule>().unwrap_err().to_string().contains("is no rule"), "{bad}");
    }
}

#[tokio::test]
async fn a_path_rule_holds_however_an_accent_is_spelt() {
    for (rule, file) in [("e\u{301}", "é"), ("é", "e\u{301}")] {
        let (rule, read) =
            (format!("!read({rule})"), Intent::Read(format!("/workspace/{file}").into()));
        assert_eq!(verdict(Mode::All, &[&rule], "read_file", read).await, "deny");
    }
}
