//! From the settings to the permissions and the secrets, and what is wrong with the rules.

use crate::protected::Protected;
use crate::settings::Settings;
use crate::stores::SCHEME_END;
use crate::warning::Warning;
use minidsh::context::{Context, Mounted, Plugin};
use minidsh::permission::{Permissions, Rule};
use minidsh_secrets::Secrets;
use std::collections::HashSet;
use std::sync::Arc;

/// The guard that the settings' permissions make.
struct MountedPermissions(Mounted);

pub(crate) fn permissions(settings: &Settings, protected: &Protected) -> Permissions {
    let mut permissions = Permissions::new(settings.mode());
    for rule in &settings.allow {
        permissions = permissions.allow(rule.clone());
    }
    // What a rule was meant to say has been added already, unless it comes from a log.
    for rule in &settings.deny {
        permissions = permissions.deny_as_written(rule.clone());
    }
    for path in protected.for_file_tools() {
        permissions = permissions.protect(path);
    }
    permissions
}

/// Puts `permissions` in place of any that were set before.
pub(crate) fn set_permissions(ctx: &Context, permissions: Permissions) {
    // The new guard comes before the old one goes, so that there is no moment without one.
    let group = ctx.group();
    permissions.mount(group.context());
    if let Ok(earlier) = ctx.get::<MountedPermissions>() {
        earlier.0.unmount();
    }
    ctx.provide(Arc::new(MountedPermissions(group)));
}

/// Those of the environment, and the settings that may hold one, wherever they were given.
pub(crate) fn secrets(settings: &Settings) -> Secrets {
    let mut secrets = Secrets::from_environment();
    for variable in settings.key_variables() {
        secrets = secrets.with(variable, std::env::var(variable).unwrap_or_default());
    }
    for header in &settings.header {
        secrets = secrets.with("MINIDSH_HEADER", header);
        // Of `Authorization: Bearer abc`, the part that may be printed alone.
        let Some((name, value)) = header.split_once(':') else { continue };
        let name = name.to_lowercase();
        if ["auth", "key", "token", "secret", "cookie"].iter().any(|word| name.contains(word)) {
            let credential = value.rsplit(' ').next().unwrap_or_default();
            secrets = secrets.with("MINIDSH_HEADER", credential);
        }
    }
    match &settings.store {
        Some(store) if store.contains(SCHEME_END) => secrets.with("MINIDSH_STORE", store),
        _ => secrets,
    }
}

/// The rules of `settings` that cover less than they seem to, given the names of the `tools` on offer.
///
/// `is_only_logged` tells whether a deny rule comes from the session's log and from nowhere else.
pub(crate) fn rule_warnings(
    settings: &Settings,
    tools: &[&str],
    is_only_logged: impl Fn(&str) -> bool,
) -> Vec<Warning> {
    let names_a_tool = |rule: &Rule| tools.iter().any(|tool| rule.covers_tool(tool));
    let misspelt = |rule: &Rule, meant: &[Rule]| Warning::MisspeltRule {
        rule: rule.to_string(),
        meant: meant.iter().map(Rule::to_string).collect(),
    };

    let mut warnings = Vec::new();
    for rule in settings.allow.iter().filter(|rule| !names_a_tool(rule)) {
        let meant = rule.probably_meant();
        if !meant.is_empty() {
            warnings.push(misspelt(rule, &meant));
        }
    }
    let denied: HashSet<String> = settings.deny.iter().map(Rule::to_string).collect();
    for rule in settings.deny.iter().filter(|rule| !names_a_tool(rule)) {
        let meant = rule.probably_meant();
        let is_understood = meant.iter().all(|meant| denied.contains(&meant.to_string()));
        if meant.is_empty() && rule.is_about_tools() {
            warnings.push(Warning::NoSuchTool(rule.to_string()));
        } else if !is_understood && is_only_logged(&rule.to_string()) {
            warnings.push(misspelt(rule, &meant));
        }
    }
    warnings
}
