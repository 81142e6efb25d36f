//! What the results say with `Guidance`, and not without it.

use crate::{tools_over, use_tool};
use minidsh_fs::MemoryFs;
use minidsh_tools_fs::Guidance;
use serde_json::{Value, json};

/// The result's text without `Guidance`, and with it.
async fn both_results(files: impl Fn() -> MemoryFs, tool: &str, args: Value) -> (String, String) {
    let plain = tools_over(files());
    let guided = tools_over(files());
    guided.mount(Guidance).unwrap();
    (use_tool(&plain, tool, args.clone()).await.text, use_tool(&guided, tool, args).await.text)
}

#[tokio::test]
async fn an_edit_shows_the_new_lines() {
    let files = || MemoryFs::new().with_file("f", "a\nb\n");
    let args = json!({"path": "f", "old": "b", "new": "c"});
    let (plain, guided) = both_results(files, "edit_file", args).await;
    assert_eq!(plain, "Edited f.");
    assert!(guided.contains("2\tc"), "{guided}");
}

#[tokio::test]
async fn a_search_names_what_it_skipped() {
    let files = || {
        MemoryFs::new()
            .with_file(".gitignore", "build/\n")
            .with_file("build/out.js", "needle")
            .with_file("blob.bin", "\0needle")
    };
    let (plain, guided) = both_results(files, "grep", json!({"pattern": "needle"})).await;
    for name in ["build", "blob.bin"] {
        assert!(guided.contains(name), "{guided}");
        assert!(!plain.contains(name), "{plain}");
    }
}

#[tokio::test]
async fn a_notebook_is_its_cells_without_their_images() {
    let plot = json!({"data": {"image/png": "iVBORw0KGgo"}});
    let cell = json!({"cell_type": "code", "source": ["x = 1\n", "plot(x)"], "outputs": [plot]});
    let files = || MemoryFs::new().with_file("n.ipynb", json!({"cells": [cell]}).to_string());
    let (plain, guided) = both_results(files, "read_file", json!({"path": "n.ipynb"})).await;
    assert!(plain.contains("iVBORw0KGgo"), "{plain}");
    let cells = "[Cell 1, code]\nx = 1\nplot(x)\n[Its output]\n[image/png]\n";
    assert!(guided.ends_with(cells), "{guided}");
}
