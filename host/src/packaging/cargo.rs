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
const MISSING: [(&[&str], &str, &str); 5] = [
    (
        &[
            "SystemTime::now",
            "Instant::now",
            "Utc::now",
            "Local::now",
            "::now_utc",
            "Timestamp::now",
        ],
        "time not implemented on this platform",
        "time",
    ),
    (&["thread::sleep"], "can't sleep", "time::sleep"),
    (&["fs::read", "fs::write", "File::open", "File::create"], UNSUPPORTED, "dirs"),
    (&["TcpStream::connect"], UNSUPPORTED, "http"),
    (&["std::env::var"], "", "env::var"),
];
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
        self.refuse_missing_parts(&std::fs::read(&built).map_err(FileError::at(&built))?)?;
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

    fn refuse_missing_parts(&self, binary: &[u8]) -> Result<()> {
        let mut sources = BTreeMap::new();
        sdk::gather(&self.directory, "src", &mut sources)?;
        sources.retain(|path, _| path.ends_with(".rs") && !path.contains("test"));
        let in_binary = |message: &str| memchr::memmem::find(binary, message.as_bytes()).is_some();
        for (spellings, _, instead) in MISSING.iter().filter(|(_, message, _)| in_binary(message)) {
            for (path, source) in &sources {
                let lines = source.lines().take_while(|line| !line.starts_with("#[cfg(test)]"));
                for (number, line) in (1..).zip(lines) {
                    let code = line.split("//").next().unwrap_or_default();
                    if let Some(found) = spellings.iter().find(|it| code.contains(**it)) {
                        return Err(PackagingError::Unfit(format!(
                            "{path}:{number} uses `{found}`, which does nothing or panics in a component. Use `creel_sdk::{instead}`."
                        )));
                    }
                }
            }
        }
        Ok(())
    }
}
