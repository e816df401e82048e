//! Writes a `role!` for each interface that a component can export. The generator takes only
//! literals, and these spell the contract's version. It also finds out whether prints can be caught.

use std::collections::BTreeSet;
use std::error::Error;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

const WORLDS: &str = "../../wit/world.wit";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={WORLDS}");
    println!("cargo::rerun-if-env-changed=RUSTC_BOOTSTRAP");
    println!("cargo::rustc-check-cfg=cfg(catches_prints)");
    if can_catch_prints()? {
        println!("cargo::rustc-cfg=catches_prints");
    }
    let worlds = fs::read_to_string(WORLDS)?;
    let after = |start: &'static str| {
        worlds.lines().filter_map(move |line| line.trim().strip_prefix(start)?.strip_suffix(';'))
    };
    let version = after("package creel:plugin@").next().ok_or("the WIT names no package")?;
    let role = |name: &str| {
        let module = name.replace('-', "_");
        let [types, role] = ["types", name].map(|it| format!("creel:plugin/{it}@{version}"));
        let world = format!("world with-{name} {{ import {types}; export {role}; }}");
        format!(
            "role!({module}, \"export_{module}\", \"package creel:sdk; {world}\", {types:?});\n"
        )
    };
    let roles: String = BTreeSet::from_iter(after("export ")).into_iter().map(role).collect();
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("roles.rs"), roles)?)
}

/// On this target `std` drops what is printed, unless it is caught as the test harness does. That is
/// not a stable interface, so `creel build` unlocks it for this crate alone, and it is tried first.
fn can_catch_prints() -> Result<bool, Box<dyn Error>> {
    let target = env::var("TARGET")?;
    if target != "wasm32-unknown-unknown" || env::var_os("RUSTC_BOOTSTRAP").is_none() {
        return Ok(false);
    }
    let out = env::var("OUT_DIR")?;
    let trial = Path::new(&out).join("trial.rs");
    let source = "#![feature(internal_output_capture)]
        pub fn catch(into: std::sync::Arc<std::sync::Mutex<Vec<u8>>>) {
            std::io::set_output_capture(Some(into));
        }";
    fs::write(&trial, source)?;
    let mut rustc = Command::new(env::var("RUSTC")?);
    rustc.args(["--crate-name=creel_sdk", "--crate-type=lib", "--emit=metadata"]);
    Ok(rustc.args(["--target", &target, "--out-dir", &out]).arg(trial).output()?.status.success())
}
