//! `minidsh config`, `trust`, `rules` and `import`.

use crate::args::RulesCommand;
use crate::{keys, output, text};
use anyhow::{Result, bail};
use minidsh_coding::Coding;

pub(crate) fn show(coding: &Coding) -> Result<()> {
    let mut table = String::new();
    for setting in coding.report_settings()? {
        let sources = setting.sources.join(", ");
        table += &format!("{:<18} {:<32} {sources}\n", setting.key, setting.value);
    }
    output::print(text::plain(&table));
    Ok(())
}

pub(crate) fn trust(coding: &Coding) -> Result<()> {
    let trusted = coding.trust_project()?;
    let file = trusted.file.display();
    let keys = trusted.keys.join(", ");
    let mut message = format!("Trusted this version of {file}, which sets {keys}.\n");
    for file in &trusted.other_files {
        message += &format!("Trusted this version of {}.\n", file.display());
    }
    output::print(text::plain(&message));
    Ok(())
}

pub(crate) fn rules(coding: &Coding, command: RulesCommand) -> Result<()> {
    match command {
        RulesCommand::List => print_lines("", &coding.saved_rules()?),
        RulesCommand::Remove { rule } => coding.remove_saved_rule(&rule)?,
    }
    Ok(())
}

pub(crate) async fn import(coding: &Coding, is_agreed: bool) -> Result<()> {
    let import = coding.plan_import()?;
    print_lines("add       ", import.additions());
    print_lines("left out  ", import.left_out());
    if import.additions().is_empty() {
        text::warn("there is nothing to add");
        return Ok(());
    }
    let is_agreed =
        is_agreed || (keys::can_ask() && keys::confirm("Add these? [y]es or [n]o ").await?);
    if !is_agreed {
        bail!("nothing was changed; `minidsh import --yes` adds these");
    }
    import.apply()?;
    text::warn("added; a project's hooks and servers also need `minidsh trust`");
    Ok(())
}

/// A line end within an item is spelt out, since the items come from other people's files.
fn print_lines(prefix: &str, items: &[String]) {
    for item in items {
        output::print(text::plain(&format!("{prefix}{}\n", item.replace('\n', "\\n"))));
    }
}
