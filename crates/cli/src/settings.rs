//! `minidsh config` and `minidsh trust`.

use crate::{output, text};
use anyhow::Result;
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
    let message = format!("Trusted this version of {file}, which sets {keys}.\n");
    output::print(text::plain(&message));
    Ok(())
}
