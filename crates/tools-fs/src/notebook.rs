//! A Jupyter notebook as its cells, without the images and metadata that fill its JSON.

use crate::clip::clip;
use serde_json::Value;

const MAX_OUTPUT_BYTES: usize = 1000;

const ADVICE: &str = "[A notebook, shown as its cells. The file is JSON, with a string for each line of a cell: \
    edit within one line, with JSON's escapes. With `offset` you get the JSON.]";

/// About `max_bytes` of the cells, or none if `json` is no notebook.
pub(crate) fn cells(json: &str, max_bytes: usize) -> Option<String> {
    let notebook: Value = serde_json::from_str(json).ok()?;
    let cells = notebook["cells"].as_array()?;
    let mut page = format!("{ADVICE}\n");
    for (index, cell) in cells.iter().enumerate() {
        if page.len() >= max_bytes {
            page += &format!("[{} more cells; find them with grep.]", cells.len() - index);
            break;
        }
        let kind = cell["cell_type"].as_str().unwrap_or_default();
        let source = text_of(&cell["source"]);
        page += &format!(
            "\n[Cell {}, {kind}]\n{}\n",
            index + 1,
            clip(source.trim_end(), max_bytes / 4)
        );
        let outputs: String =
            cell["outputs"].as_array().into_iter().flatten().map(describe).collect();
        if !outputs.is_empty() {
            page += &format!("[Its output]\n{}\n", clip(outputs.trim_end(), MAX_OUTPUT_BYTES));
        }
    }
    Some(page)
}

fn describe(output: &Value) -> String {
    if let Some(error) = output["ename"].as_str() {
        return format!("{error}: {}\n", text_of(&output["evalue"]));
    }
    let Some(forms) = output["data"].as_object() else { return text_of(&output["text"]) };
    match forms.get("text/plain") {
        Some(text) => text_of(text) + "\n",
        None => forms.keys().map(|media_type| format!("[{media_type}]\n")).collect(),
    }
}

/// A text is a string, or a list of its lines.
fn text_of(value: &Value) -> String {
    match value {
        Value::Array(lines) => lines.iter().filter_map(Value::as_str).collect(),
        other => other.as_str().unwrap_or_default().to_owned(),
    }
}
