//! npm's folders in the user's home, which npm and npx make when they are first used.

/// `_npx` holds the packages that npx has fetched.
pub(crate) const CACHES_IN_HOME: [&str; 3] = [".npm/_cacache", ".npm/_logs", ".npm/_npx"];

/// A sandbox can grant only a folder that exists. They are made only for a command that names npm,
/// so that no one else finds them in their home.
pub(crate) fn make_caches_for(line: &str) {
    let mut words = line.split(|c: char| !c.is_ascii_alphanumeric());
    if words.any(|word| word == "npm" || word == "npx")
        && let Some(home) = std::env::home_dir()
    {
        for cache in CACHES_IN_HOME {
            // If this fails, npm says so itself.
            _ = std::fs::create_dir_all(home.join(cache));
        }
    }
}
