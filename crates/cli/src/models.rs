//! `minidsh models`.

use crate::{json, output, text};
use anyhow::Result;
use minidsh::models::{Ability, Catalogue, ModelInfo};
use minidsh_coding::{Coding, OfferedModel};
use serde_json::json;

const NAME_COLUMNS: usize = 100;

pub(crate) async fn list(coding: &Coding, as_json: bool) -> Result<()> {
    let offer = coding.offered_models().await?;
    if as_json {
        for OfferedModel { provider, name, known, .. } in &offer.models {
            json::print_line(&json!({"provider": provider, "name": name, "entry": known}));
        }
    } else {
        output::print(table(&offer.models));
    }
    if let Some(why) = offer.why_not_asked {
        let date = Catalogue::provenance().date;
        text::warn(format_args!("these are from the catalogue of {date}, since {why}"));
    }
    Ok(())
}

fn table(models: &[OfferedModel]) -> String {
    let name_of = |model: &OfferedModel| text::brief(&model.name, NAME_COLUMNS);
    let provider_width = models.iter().map(|model| model.provider.len()).max().unwrap_or(0).max(8);
    let name_width = models.iter().map(|model| name_of(model).len()).max().unwrap_or(0).max(5);
    let row = |provider: &str, name: &str, [window, input, output, notes]: [String; 4]| {
        let line = format!(
            "{provider:<provider_width$}  {name:<name_width$}  {window:>8}  {input:>7}  {output:>7}  {notes}"
        );
        format!("{}\n", line.trim_end())
    };

    let mut table = row("provider", "model", ["window", "$/M in", "$/M out", ""].map(String::from));
    for model in models {
        let cells = model.known.as_ref().map(figures).unwrap_or_default();
        table += &row(&model.provider, &name_of(model), cells);
    }
    table
}

fn figures(model: &ModelInfo) -> [String; 4] {
    let mut notes = Vec::new();
    for (ability, word) in
        [(Ability::Reasoning, "reasoning"), (Ability::Images, "images"), (Ability::Pdfs, "PDFs")]
    {
        if model.can(ability) {
            notes.push(word.to_owned());
        }
    }
    if let Some(day) = &model.retires {
        notes.push(format!("until {}", text::plain(day)));
    }
    [
        model.context_window.map(|window| window.to_string()).unwrap_or_default(),
        model.prices.map(|prices| format!("{:.2}", prices.input)).unwrap_or_default(),
        model.prices.map(|prices| format!("{:.2}", prices.output)).unwrap_or_default(),
        notes.join(", "),
    ]
}
