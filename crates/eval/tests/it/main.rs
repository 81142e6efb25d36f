//! Evals on scripted models. A script that runs out fails its request, so a trial that is paid for
//! twice shows as an error.

use minidsh::llm_api::{ErrorKind, ModelResponse, StopReason, Usage};
use minidsh::prelude::*;
use minidsh::session_api::Prices;
use minidsh_eval::{Case, Eval, Results, TrialStatus};
use minidsh_testkit::{Map, Scripted, ScriptedModel, call, fail, json, say};
use std::fs;
use std::path::Path;

/// Each trial's agent gets all of `script`, and a tool that appends to a file in its workspace.
async fn run(eval: Eval, script: &[Scripted]) -> Results {
    let agent = async |trial: &minidsh_eval::Trial| {
        let file = trial.workspace().join("f");
        let append = tool_with(file, "append", "", async |file, _: Map, _| {
            Ok(fs::write(&file, fs::read_to_string(&file).unwrap_or_default() + "new\n")?)
        });
        Ok(Agent::builder().model(ScriptedModel::new(script.to_vec())).tool(append))
    };
    eval.run(agent).await.unwrap()
}

fn statuses(results: &Results) -> Vec<TrialStatus> {
    results.trials().iter().map(|trial| trial.status).collect()
}

fn saying(pattern: &str) -> Case {
    Case::new("case", "go").answer_matching(pattern).unwrap()
}

#[tokio::test]
async fn each_trial_has_a_fresh_copy_and_every_scorer_has_its_say() {
    let folder = tempfile::tempdir().unwrap();
    let start = folder.path().join("start");
    fs::create_dir(&start).unwrap();
    fs::write(start.join("f"), "old\n").unwrap();
    let good = Case::new("good", "go")
        .in_copy_of(&start)
        .checked_by(r#"test "$(cat f)" = "$(printf 'old\nnew')" && grep -q done"#)
        .must_call("append");
    let bad = Case::new("bad", "go")
        .answer_matching("^x")
        .unwrap()
        .must_call("other")
        .must_not_call("append");
    let bad = bad
        .checked_by("echo oh; exit 3")
        .scored_by(|attempt| Err(format!("not {}", attempt.answer)));

    let eval = Eval::new([good, bad], folder.path().join("out")).with_repeats(2);
    let results = run(eval, &[call("append", json!({})), say("done")]).await;

    assert_eq!((results.total().passed, results.total().failed), (2, 2));
    let expected = [
        "the answer does not match ^x",
        "other was not called",
        "append was called",
        "the check failed (exit status: 3)\noh",
        "not done",
    ];
    assert_eq!(results.trials()[1].reasons, expected);
    assert_eq!(fs::read_to_string(start.join("f")).unwrap(), "old\n");
}

#[tokio::test]
async fn changed_scorers_run_with_no_model_and_a_changed_prompt_is_noticed() {
    let out = tempfile::tempdir().unwrap();
    assert_eq!(
        statuses(&run(Eval::new([saying("no")], out.path()), &[say("yes")]).await),
        [TrialStatus::Failed]
    );
    assert_eq!(
        statuses(&run(Eval::new([saying("yes")], out.path()), &[]).await),
        [TrialStatus::Passed]
    );

    let other = Case::new("case", "another prompt").answer_matching("yes").unwrap();
    let results = run(Eval::new([other], out.path()), &[]).await;
    assert!(
        results.trials()[0].reasons[0].starts_with("its log has another prompt"),
        "{results:?}"
    );
}

#[tokio::test]
async fn an_outage_is_an_error_and_the_next_run_goes_on_from_it() {
    let out = tempfile::tempdir().unwrap();
    let eval = || Eval::new([saying("done").checked_by("test $(wc -l < f) = 1")], out.path());
    let outage = [call("append", json!({})), fail(ErrorKind::Authentication, "down")];
    let first = run(eval(), &outage).await;
    assert_eq!((first.total().errors, first.total().scored()), (1, 0));

    assert_eq!(statuses(&run(eval(), &[say("done")]).await), [TrialStatus::Passed]);
}

#[tokio::test]
async fn a_judge_is_paid_once_for_each_criterion() {
    let out = tempfile::tempdir().unwrap();
    let judged = async |criterion: &str, verdicts: Vec<Scripted>| {
        let judge = move || Agent::builder().model(ScriptedModel::new(verdicts.clone()));
        let eval = Eval::new([Case::new("case", "go").judged_by(criterion)], out.path());
        run(eval.with_judge(judge), &[say("Hello")]).await.trials()[0].reasons.clone()
    };
    let verdict = |meets| vec![say(json!({"reason": "So.", "meets_criterion": meets}).to_string())];

    assert_eq!(judged("It is rude.", verdict(false)).await, ["the judge says: So."]);
    assert_eq!(judged("It is rude.", Vec::new()).await, ["the judge says: So."]);
    assert!(judged("It is kind.", Vec::new()).await[0].starts_with("its judge failed"));
    assert!(judged("It is kind.", verdict(true)).await.is_empty());
}

/// An agent whose one reply costs 1.
fn costing_one(text: &str) -> Builder {
    let usage = Usage::new(1_000_000, 0);
    let reply = ModelResponse::new(Message::assistant(text), StopReason::EndTurn, usage);
    let builder = Agent::builder().model(ScriptedModel::new([Scripted::from(reply)]));
    builder.configure(|config| config.prices = Some(Prices::new(1.0, 1.0)))
}

#[tokio::test]
async fn what_the_judges_of_an_earlier_run_cost_counts_from_the_start() {
    let out = tempfile::tempdir().unwrap();
    let agent = async |_: &minidsh_eval::Trial| Ok(costing_one("yes"));
    let judge = || costing_one(r#"{"reason": "So.", "meets_criterion": true}"#);
    let old = Case::new("old", "go").judged_by("It agrees.");
    Eval::new([old.clone()], out.path()).with_judge(judge).run(agent).await.unwrap();

    let eval = Eval::new([Case::new("new", "go").must_not_call("x"), old], out.path());
    let eval = eval.with_judge(judge).with_trials_at_once(1).with_max_cost(1.5);

    let results = eval.run(agent).await.unwrap();
    assert_eq!(statuses(&results), [TrialStatus::Skipped, TrialStatus::Passed]);
}

#[tokio::test]
async fn no_trial_begins_past_the_limit_on_cost_even_in_a_later_run() {
    let out = tempfile::tempdir().unwrap();
    let one_each = async |_: &minidsh_eval::Trial| Ok(costing_one("yes"));
    for _ in 0..2 {
        let eval = Eval::new([saying("yes")], out.path()).with_repeats(4).with_trials_at_once(1);
        let total = eval.with_max_cost(1.5).run(one_each).await.unwrap().total();
        assert_eq!((total.passed, total.skipped, total.cost), (2, 2, 2.0));
    }
}

#[tokio::test]
async fn two_runs_are_compared_on_a_page_whose_links_lead_to_reports_and_whose_text_stays_text() {
    let folder = tempfile::tempdir().unwrap();
    let case = Case::new("<b>case", "go")
        .answer_matching("yes")
        .unwrap()
        .checked_by(r"printf '\033<i>'; grep -q yes");
    let eval = |name: &str| Eval::new([case.clone()], folder.path().join(name)).with_repeats(5);
    run(eval("old"), &[say("no")]).await;
    let new = run(eval("new"), &[say("yes")]).await;

    let comparison = new.compare_with(&Results::read(folder.path().join("old")).unwrap()).unwrap();
    let expected = "This run passes 5 of 5 trials, and the other 0 of 5. \
        The difference: unlikely to be chance (p = 0.008).";
    assert_eq!(comparison.to_string(), expected);

    let page = fs::read_to_string(new.folder().join("index.html")).unwrap();
    let links: Vec<&str> =
        page.split("href=\"").skip(1).map(|rest| rest.split('"').next().unwrap()).collect();
    assert!(
        links.len() >= 10 && links.iter().all(|link| new.folder().join(link).is_file()),
        "{links:?}"
    );
    let junit = fs::read_to_string(folder.path().join("old/junit.xml")).unwrap();
    assert!(junit.contains(r#"tests="5" failures="5""#), "{junit}");
    for text in ["<b>case", "<i>"] {
        assert!(!page.contains(text) && !junit.contains(text), "{text} is not escaped");
    }
    assert!(!junit.contains('\x1b'));
}

#[test]
fn a_file_is_read_as_people_save_it_and_a_mistake_names_its_line() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("cases.toml");
    let read = |path: &Path, text: &str| {
        fs::write(path, text).unwrap();
        Case::read_all(path)
    };
    let good = "[[case]]\nname = 'a'\nprompt = 'go'\nanswer = 'x'\n";
    assert_eq!(read(&path, &format!("\u{feff}{}", good.replace('\n', "\r\n"))).unwrap().len(), 1);

    for (text, expected) in [
        (String::new(), "line 1: there is no [[case]]"),
        (format!("{good}chek = 'true'\n"), "line 5: unknown field `chek`"),
        (good.replace("'x'", "'('"), "line 4: regex parse error"),
        (good.replace("answer = 'x'", ""), "line 2: the case \"a\" has no scorer"),
        (format!("{good}workspace = 'nowhere'\n"), "line 2: the workspace of"),
        (
            format!("{good}{}", good.replace("'a'", "'A'")),
            "line 6: the case \"A\" would share a folder",
        ),
    ] {
        let error = read(&path, &text).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}
