//! Builds the built-in components to WebAssembly, for the binary to embed.

use std::fmt::Write as _;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use sha2::{Digest, Sha256};
use walkdir::{DirEntry, WalkDir};

const TARGET: &str = "wasm32-unknown-unknown";
const BUILT_INS: [&str; 5] = ["memory", "openclaw", "plant", "security-policy", "skills"];
const SOURCES: [&str; 4] = ["components", "wit", "Cargo.lock", "catalog"];
const SCAFFOLD_SOURCES: [&str; 7] = [
    "host/templates",
    "wit",
    "components/sdk",
    ".cargo/config.toml",
    "Cargo.lock",
    "Cargo.toml",
    "LICENSE",
];
const LEFT_BY_TOOLS: [&str; 2] = ["__pycache__", "node_modules"];

fn main() {
    if let Err(error) = build() {
        println!("cargo::error={error}");
    }
}

fn build() -> Result<(), Box<dyn std::error::Error>> {
    let workspace = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("..");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    for source in SOURCES {
        println!("cargo::rerun-if-changed={}", workspace.join(source).display());
    }
    require_target()?;
    list_scaffold_files(&workspace, &out)?;

    // OUT_DIR is <target>/<profile>/build/<package>/out. Every profile shares one guest build.
    let guests = out.ancestors().nth(4).ok_or("OUT_DIR is too shallow")?.join("guests");
    let mut cargo = Command::new(env::var("CARGO")?);
    cargo.current_dir(&workspace).args(["build", "--profile", "guest", "--target", TARGET]);
    cargo.arg("--target-dir").arg(&guests);
    cargo.args(BUILT_INS.map(|name| format!("--package=creel-{name}")));
    // These are meant for the host's build.
    for variable in ["CARGO_ENCODED_RUSTFLAGS", "RUSTFLAGS", "RUSTC_WORKSPACE_WRAPPER"] {
        cargo.env_remove(variable);
    }
    if !cargo.status()?.success() {
        // Cargo shows the inner build's messages only if this script fails.
        std::process::exit(1);
    }

    let mut table = String::from("[");
    for name in BUILT_INS {
        let file = format!("creel_{}.wasm", name.replace('-', "_"));
        let bytes = fs::read(guests.join(TARGET).join("guest").join(&file))?;
        let digest = hex::encode(Sha256::digest(&bytes));
        fs::write(out.join(&file), bytes)?;
        write!(
            table,
            "BuiltIn {{ name: {name:?}, digest: {digest:?}, bytes: include_bytes!({file:?}) }},"
        )?;
    }
    Ok(fs::write(out.join("built_ins.rs"), table + "]")?)
}

/// Writes the table of the files that `creel new` copies, by their paths in the repository.
fn list_scaffold_files(workspace: &Path, out: &Path) -> Result<(), Box<dyn std::error::Error>> {
    let mut table = String::from("[");
    for source in SCAFFOLD_SOURCES {
        println!("cargo::rerun-if-changed={}", workspace.join(source).display());
        let is_own = |entry: &DirEntry| !LEFT_BY_TOOLS.iter().any(|it| entry.file_name() == *it);
        let entries = WalkDir::new(workspace.join(source)).sort_by_file_name();
        for entry in entries.into_iter().filter_entry(is_own) {
            let path = entry?.into_path();
            if path.is_file() {
                let name = path.strip_prefix(workspace)?.to_string_lossy().replace('\\', "/");
                write!(table, "({name:?}, include_str!({path:?})),")?;
            }
        }
    }
    Ok(fs::write(out.join("scaffold_files.rs"), table + "]")?)
}

fn require_target() -> Result<(), Box<dyn std::error::Error>> {
    let mut rustc = Command::new(env::var("RUSTC")?);
    let printed = rustc.args(["--print", "target-libdir", "--target", TARGET]).output()?.stdout;
    if Path::new(String::from_utf8(printed)?.trim()).exists() {
        Ok(())
    } else {
        Err(format!("the WebAssembly target is missing: run `rustup target add {TARGET}`").into())
    }
}
