//! The page in real Chromium.

use crate::log::Log;
use crate::stories;
use base64::prelude::{BASE64_STANDARD, Engine};
use minidsh_session_api::{Event, State};
use serde_json::{Value, json};
use std::fs;
use std::path::Path;
use std::process::Command;

/// Opens `page` from a file, and returns what Chromium prints.
fn chromium(page: &str, flags: &[&str]) -> String {
    let scratch = tempfile::tempdir().unwrap();
    let file = scratch.path().join("page.html");
    fs::write(&file, page).unwrap();

    let mut command = Command::new("chromium");
    command
        .args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"])
        .args(["--disable-background-networking", "--disable-component-update"])
        .arg(format!("--user-data-dir={}", scratch.path().join("profile").display()));
    if is_root() {
        // Chromium refuses to start its sandbox as root.
        command.arg("--no-sandbox");
    }
    let output = command.args(flags).arg(file).output().expect("chromium is on the PATH");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn is_root() -> bool {
    Command::new("id").arg("-u").output().is_ok_and(|id| id.stdout == b"0\n")
}

/// What the JavaScript `body` returns when it is run on the page of `log`.
///
/// It can use `all(selector)` and `texts(selector)`. The page admits no script of ours, so it is put
/// in a frame, and `body` looks in from outside.
fn inspect(log: &Log, body: &str) -> Value {
    let page = BASE64_STANDARD.encode(log.html());
    let harness = format!(
        r#"<!doctype html><iframe width=1200 height=800></iframe><output></output><script>
        const frame = document.querySelector("iframe");
        frame.onload = () => {{
            const all = (selector, within = frame.contentDocument) => [...within.querySelectorAll(selector)];
            const texts = (selector, within) => all(selector, within).map((each) => each.textContent);
            let answer;
            try {{ answer = (() => {{ {body} }})(); }} catch (error) {{ answer = String(error); }}
            document.querySelector("output").textContent = new TextEncoder().encode(JSON.stringify(answer)).join();
        }};
        frame.srcdoc = new TextDecoder().decode(Uint8Array.from(atob("{page}"), (c) => c.charCodeAt(0)));
        </script>"#
    );
    let dom = chromium(&harness, &["--dump-dom"]);
    let (_, output) = dom.split_once("<output>").unwrap();
    let (output, _) = output.split_once("</output>").unwrap();
    // The answer comes as a list of bytes, which no escaping of the dumped page can change.
    let answer: Vec<u8> = output.split(',').map(|byte| byte.parse().unwrap()).collect();
    serde_json::from_slice(&answer).unwrap()
}

#[test]
#[ignore = "needs chromium"]
fn markup_stays_text() {
    let markup = r#""'></title></template></script><img class=planted src=x onerror="top.ran=1"><script class=planted>top.ran=1</script>&lt; `é` 日本 <!--"#;
    let seen = inspect(
        &stories::everywhere(markup),
        r#"all("[data-step]")[1].click();
        return {
            planted: [frame.contentDocument, ...all("template").map((t) => t.content)].flatMap((part) => all(".planted, [onerror]", part)).length,
            ran: "ran" in window,
            prompt: texts(".said .text")[0],
            reply: texts(".step > .text")[0],
            results: texts(".call > .mono"),
            request: texts(".message.tool .mono"),
        };"#,
    );
    let expected = json!({
        "planted": 0,
        "ran": false,
        "prompt": markup,
        "reply": markup,
        "results": [markup, markup],
        "request": [markup, markup],
    });
    assert_eq!(seen, expected);
}

/// The request that `state` stands for, with each message as its role, its text and its calls.
fn request_at(state: &State) -> Value {
    let mut request = vec![json!(["system", state.header().system, []])];
    for message in state.derive_messages().iter() {
        let calls: Vec<String> = message
            .tool_calls
            .iter()
            .map(|call| format!("{} {} {}", call.id, call.name, call.arguments))
            .collect();
        request.push(json!([message.role, message.content, calls]));
    }
    Value::Array(request)
}

/// The request that each reply in `log` answered.
fn requests_in(log: &Log) -> Vec<Value> {
    let mut requests = Vec::new();
    State::fold(&log.records, |state, record| {
        if let Event::AssistantMessage(_) = record.event {
            requests.push(request_at(state));
        }
    })
    .unwrap();
    requests
}

#[test]
#[ignore = "needs chromium"]
fn each_step_shows_the_request_that_the_log_stands_for() {
    for log in [stories::bug_fix(), stories::tangled(150)] {
        let requests = requests_in(&log);
        let seen = inspect(
            &log,
            r##"const requests = [], later = all("#later")[0];
            all("[data-step]")[0].click();
            const read = (message) => [message.classList[1], texts(".mono:not(.asked)", message).join(""), texts(".asked", message)];
            while (requests.length < 999) {
                requests.push(all("dialog[open] .message").map(read));
                if (later.disabled) break;
                later.click();
            }
            return requests;"##,
        );
        assert_eq!(seen.as_array().map(Vec::len), Some(requests.len()), "{seen}");
        for (index, request) in requests.iter().enumerate() {
            assert_eq!(&seen[index], request, "step {}", index + 1);
        }
    }
}

#[test]
#[ignore = "needs chromium"]
fn the_page_is_laid_out_to_be_read() {
    let seen = inspect(
        &stories::bug_fix(),
        r##"const boxes = (selector) => all(selector).map((each) => each.getBoundingClientRect());
        const distinct = (side) => new Set(boxes("#step-1 .call").map((box) => box[side])).size;
        const tokens = (selector) => all(selector).slice(0, 2).map((bar) => Math.round(bar.getBBox().height * 14) * 10);
        const seen = {
            parallel: {rows: distinct("top"), columns: distinct("left")},
            top: texts(".scale span")[0], input: tokens("rect.fresh"), cached: tokens("rect.cached"),
            removed: texts(".diff .removed").length, added: texts(".diff .added").length,
            approvals: texts(".approval b"), rewound: texts(".step.undone h3"),
            dead_links: all("a").filter((a) => !all(a.getAttribute("href")).length).length,
        };
        seen.backgrounds = ["light", "dark"].map((scheme) => {
            frame.style.colorScheme = scheme;
            frame.getBoundingClientRect();
            return getComputedStyle(all("body")[0]).backgroundColor;
        });
        frame.width = 380;
        seen.overflows_a_phone = all("html")[0].scrollWidth > all("html")[0].clientWidth;
        return seen;"##,
    );
    let expected = json!({
        "parallel": {"rows": 1, "columns": 3},
        "top": "14,000", "input": [1840, 4310], "cached": [0, 1790],
        "removed": 1, "added": 2,
        "approvals": ["Approved after 4.1 s", "Refused after 5.2 s"], "rewound": ["Step 5", "Step 6"],
        "dead_links": 0,
        "backgrounds": ["rgb(250, 250, 248)", "rgb(20, 23, 28)"],
        "overflows_a_phone": false,
    });
    assert_eq!(seen, expected);
}

#[test]
#[ignore = "needs chromium"]
fn the_page_serves_a_phone_and_a_keyboard() {
    let seen = inspect(
        &stories::bug_fix(),
        r##"frame.width = 390;
        const page = frame.contentDocument;
        const nav = all("nav")[0], bar = all("svg a")[0];
        const seen = {
            files_in_sight: nav.scrollHeight <= nav.clientHeight && all("nav .file").length > 0,
            rewound_opacity: getComputedStyle(all(".step.undone")[0]).opacity,
        };
        bar.focus();
        seen.chart_outline = getComputedStyle(bar).outlineStyle;
        all("[data-step]")[0].click();
        all("#later")[0].focus();
        all("#later")[0].dispatchEvent(new KeyboardEvent("keydown", {key: "PageDown", bubbles: true}));
        seen.scrolled_by_keys = page.activeElement.id;
        seen.page_behind = getComputedStyle(page.documentElement).overflowY;
        return seen;"##,
    );
    let expected = json!({
        "files_in_sight": true, "rewound_opacity": "1", "chart_outline": "none",
        "scrolled_by_keys": "request", "page_behind": "hidden",
    });
    assert_eq!(seen, expected);
}

/// Saves a picture of `page` in `file`, and returns its bytes. To Chromium, scheme 0 is dark.
fn screenshot(page: &str, file: &Path, scheme: u8) -> Vec<u8> {
    let destination = format!("--screenshot={}", file.display());
    let scheme = format!("--blink-settings=preferredColorScheme={scheme}");
    chromium(page, &[&destination, &scheme, "--window-size=1200,1250", "--hide-scrollbars"]);
    fs::read(file).unwrap()
}

/// Leaves `report.html`, `report-light.png` and `report-dark.png` in `target/tmp`, to be looked at.
#[test]
#[ignore = "needs chromium"]
fn screenshots() {
    let page = stories::bug_fix().html();
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    fs::write(folder.join("report.html"), &page).unwrap();

    let dark = screenshot(&page, &folder.join("report-dark.png"), 0);
    let light = screenshot(&page, &folder.join("report-light.png"), 1);

    assert!(dark != light, "the page ignores the colour scheme");
}
