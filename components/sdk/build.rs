//! Writes a `role!` for each interface that a component can export. The generator takes only
//! literals, and these spell the contract's version.

use std::collections::BTreeSet;
use std::error::Error;
use std::path::Path;
use std::{env, fs};

const WORLDS: &str = "../../wit/world.wit";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={WORLDS}");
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
