//! Builds a Rust project, and says what to use for the parts of `std` that its target lacks.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use serde::Deserialize;
use serde_json::Value;

use super::{PackagingError, Project, Result, sdk};
use crate::files::FileError;

const TARGET: &str = "wasm32-unknown-unknown";
const INSTALL_RUST: &str = "curl --proto =https -sSf https://sh.rustup.rs | sh";

/// What compiles and then fails when it runs: how the source spells it, the message that `std` then
/// has in the binary, and what to use.
const MISSING: [(&[&str], &str, &str); 7] = [
    (
        &[
            "SystemTime::now",
            "Instant::now",
            "Utc::now",
            "Local::now",
            "::now_utc",
            "Timestamp::now",
            "Zoned::now",
        ],
        NO_CLOCK,
        "Use `creel_sdk::time`",
    ),
    (&["thread::sleep"], "can't sleep", "Use `creel_sdk::time::sleep`"),
    (&["thread::spawn", "thread::scope"], "failed to spawn thread", "Call the function instead"),
    (
        &["std::fs", "fs::read", "fs::write", "File::open", "File::create", "OpenOptions::new"],
        UNSUPPORTED,
        "Use `creel_sdk::dirs`",
    ),
    (&["TcpStream::connect", "UdpSocket::bind"], UNSUPPORTED, "Use `creel_sdk::http`"),
    (&["process::Command"], UNSUPPORTED, "A pack starts no programs"),
    (&["std::env::var", "use std::env;"], "", "Use `creel_sdk::env::var`"),
];
const NO_CLOCK: &str = "time not implemented on this platform";
const UNSUPPORTED: &str = "operation not supported on this platform";

/// Crates that take this target for a browser, and what to use.
const FOR_BROWSERS: [(&str, &str); 6] = [
    ("chrono", "set `default-features = false`, and take the time from `creel_sdk::time::now`"),
    ("time", "leave out its feature `wasm-bindgen`, and use `creel_sdk::time::now`"),
    ("jiff", "leave out its feature `js`, and use `creel_sdk::time::now`"),
    ("uuid", "leave out its features `js` and `v4`, and use `creel_sdk::random::id`"),
    ("getrandom", "use `creel_sdk::random`"),
    ("reqwest", "use `creel_sdk::http`"),
];

impl Project {
    /// Returns the file that Cargo made, wherever its target directory is.
    pub(super) fn cargo(&self, is_for_development: bool) -> Result<PathBuf> {
        if !self.rustc_libraries(&["--target", TARGET])?.exists() {
            return Err(PackagingError::Toolchain {
                tool: "Rust's WebAssembly target",
                command: format!("rustup target add {TARGET} (or your system's package of it)"),
            });
        }
        // It ships with rustc, but some distributions leave it out.
        let linker = format!("wasm-component-ld{}", std::env::consts::EXE_SUFFIX);
        if !self.rustc_libraries(&[])?.with_file_name("bin").join(&linker).exists() {
            let install = "cargo install wasm-component-ld";
            self.run(Command::new(linker).arg("--version"), "wasm-component-ld", install)?;
        }
        let mut cargo = Command::new("cargo");
        cargo.args(["rustc", "--lib", "--release", "--target", TARGET]);
        cargo.arg("--message-format=json-render-diagnostics");
        if is_for_development {
            // For this crate alone, so that both kinds of build share its dependencies.
            cargo.args(["--", "-Copt-level=1"]);
        }
        // The SDK's build script says what this is for.
        if std::env::var_os("RUSTC_BOOTSTRAP").is_none() {
            cargo.env("RUSTC_BOOTSTRAP", "creel_sdk");
        }
        let messages =
            self.run(&mut cargo, "Cargo", INSTALL_RUST).map_err(|it| self.explain(it))?;

        let file = OsString::from(format!("{}.wasm", self.name.replace('-', "_")));
        let files = messages.lines().filter_map(|line| {
            Vec::<PathBuf>::deserialize(serde_json::from_str::<Value>(line).ok()?.get("filenames")?)
                .ok()
        });
        let built = files.flatten().find(|path| path.file_name() == Some(&file));
        let built = built.ok_or_else(|| self.mistake("/lib/crate-type", "[\"cdylib\"]"))?;
        self.check_parts(&std::fs::read(&built).map_err(FileError::at(&built))?)?;
        Ok(built)
    }

    fn rustc_libraries(&self, arguments: &[&str]) -> Result<PathBuf> {
        let mut rustc = Command::new("rustc");
        rustc.args(["--print", "target-libdir"]).args(arguments);
        Ok(self.run(&mut rustc, "Rust", INSTALL_RUST)?.trim().into())
    }

    /// Adds to a failed build which crates expect a browser, if any do.
    fn explain(&self, error: PackagingError) -> PackagingError {
        let mut tree = Command::new("cargo");
        tree.args(["tree", "--offline", "--target", TARGET, "--edges=normal", "--prefix=none"]);
        let Ok(tree) = tree.current_dir(&self.directory).output() else { return error };
        let tree = String::from_utf8_lossy(&tree.stdout);
        let has = |name: &str| tree.lines().any(|line| line.split(' ').next() == Some(name));
        if !has("wasm-bindgen") && !has("getrandom") {
            return error;
        }
        let known = FOR_BROWSERS.iter().filter(|(name, _)| has(name));
        let advice = known.map(|(name, advice)| format!(" For `{name}`, {advice}."));
        PackagingError::ForBrowsers(advice.collect())
    }

    fn check_parts(&self, binary: &[u8]) -> Result<()> {
        let mut sources = BTreeMap::new();
        sdk::gather(&self.directory, "src", &mut sources)?;
        refuse_missing_parts(&sources, |message| contains(binary, message))?;
        // It may lie on a path that is never taken, which only the author can know.
        if contains(binary, NO_CLOCK) {
            tracing::warn!(
                "`{}` or a dependency reads the clock of `std`, which panics in a component. Take the time from `creel_sdk::time`.",
                self.name
            );
        }
        Ok(())
    }
}

fn contains(binary: &[u8], message: &str) -> bool {
    memchr::memmem::find(binary, message.as_bytes()).is_some()
}

/// The numbered lines of a file without its comments, up to its module of tests.
fn code_of(source: &str) -> impl Iterator<Item = (usize, &str)> {
    let lines: Vec<_> = source.lines().collect();
    let starts_tests =
        |it: &[&str]| it[0] == "#[cfg(test)]" && it[1].starts_with("mod ") && it[1].ends_with('{');
    let end = lines.windows(2).position(starts_tests).unwrap_or(lines.len());
    (1..).zip(lines.into_iter().take(end).map(|line| line.split("//").next().unwrap_or_default()))
}

fn refuse_missing_parts(
    sources: &BTreeMap<String, String>,
    is_in_binary: impl Fn(&str) -> bool,
) -> Result<()> {
    let is_test = |path: &str| path.split(['/', '_', '.']).any(|it| it == "test" || it == "tests");
    let sources = sources.iter().filter(|(path, _)| path.ends_with(".rs") && !is_test(path));
    for (spellings, _, advice) in MISSING.iter().filter(|(_, message, _)| is_in_binary(message)) {
        for (path, source) in sources.clone() {
            for (number, code) in code_of(source) {
                if let Some(found) = spellings.iter().find(|it| code.contains(**it)) {
                    return Err(PackagingError::Unfit(format!(
                        "{path}:{number} uses `{found}`, which does nothing or panics in a component. {advice}."
                    )));
                }
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::refuse_missing_parts;

    #[test]
    fn what_std_lacks_is_refused_everywhere_but_in_tests_and_comments() {
        let call = "fn a() { Instant::now(); }";
        for (path, source, place) in [
            ("src/latest.rs", call.into(), Some("src/latest.rs:1")),
            ("src/lib.rs", format!("#[cfg(test)]\nmod tests;\n{call}"), Some("src/lib.rs:3")),
            ("src/lib.rs", "\nuse std::process::Command;".into(), Some("src/lib.rs:2")),
            ("src/lib.rs", format!("#[cfg(test)]\nmod tests {{\n{call}\n}}"), None),
            ("src/lib.rs", format!("// {call}"), None),
            ("src/tests/clock.rs", call.into(), None),
        ] {
            let refusal = refuse_missing_parts(&[(path.into(), source)].into(), |_| true).err();
            let refusal = refusal.map(|it| it.to_string());
            assert_eq!(
                refusal.as_deref().and_then(|it| it.split(' ').find(|it| it.contains(path))),
                place
            );
        }
    }
}
