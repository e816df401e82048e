//! Holds the sources to the drawing in `lib.rs`.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

/// The libraries whose types stay in some modules, and those modules.
const KEPT_IN: [(&str, &[&str]); 2] =
    [("rmcp", &["mcp", "servers"]), ("wasmtime", &["capabilities", "contract", "runtime"])];

/// Each module, with one that stands to its right on some line.
fn arrows() -> Vec<(&'static str, &'static str)> {
    let lines = include_str!("lib.rs").lines().filter_map(|line| line.strip_prefix("//! "));
    let mut arrows = Vec::new();
    for line in lines {
        for step in line.split(" -> ").collect::<Vec<_>>().windows(2) {
            for from in step[0].split(", ") {
                arrows.extend(step[1].split(", ").map(|to| (from, to)));
            }
        }
    }
    arrows
}

fn below(module: &str) -> BTreeSet<&'static str> {
    let (arrows, mut found) = (arrows(), BTreeSet::new());
    let mut waiting = vec![module];
    while let Some(next) = waiting.pop() {
        let onward = arrows.iter().filter(|(from, to)| *from == next && found.insert(*to));
        waiting.extend(onward.map(|(_, to)| *to));
    }
    found
}

fn rust_files(path: PathBuf) -> Vec<PathBuf> {
    match fs::read_dir(&path) {
        Ok(entries) => entries.flat_map(|entry| rust_files(entry.unwrap().path())).collect(),
        Err(_) => {
            path.extension().is_some_and(|it| it == "rs").then_some(path).into_iter().collect()
        }
    }
}

/// Each file's module, its path, and its code without comments.
fn sources() -> impl Iterator<Item = (String, PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let sources = rust_files(root.clone()).into_iter().map(move |path| {
        let first = path.strip_prefix(&root).unwrap().iter().next().unwrap();
        let module = first.to_string_lossy().replace(".rs", "");
        let text = fs::read_to_string(&path).unwrap();
        let code = text.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
        (module, path, code)
    });
    sources.filter(|(module, ..)| !["layers", "lib", "main"].contains(&&**module))
}

/// The modules that follow `crate::`, alone or in braces.
fn imports(code: &str) -> impl Iterator<Item = &str> {
    let paths = code.split("crate::").skip(1).flat_map(|rest| match rest.strip_prefix('{') {
        Some(list) => list.split(['}', '{']).next().unwrap().split(',').collect(),
        None => vec![rest],
    });
    let is_of_name = |c: char| c.is_ascii_lowercase() || c == '_';
    paths
        .filter_map(move |path| path.trim().split(|c| !is_of_name(c)).next())
        .filter(|it| !it.is_empty())
}

#[test]
fn imports_point_one_way() {
    let mut wrong = BTreeSet::new();
    for (module, path, code) in sources() {
        let allowed = below(&module);
        assert!(!allowed.contains(&*module), "the drawing has a circle through {module}");
        for other in imports(&code).filter(|it| *it != module && !allowed.contains(it)) {
            wrong.insert(format!("{} imports {other}", path.display()));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn the_types_of_the_protocol_and_of_the_engine_stay_in_their_modules() {
    for (module, path, code) in sources() {
        for (library, modules) in KEPT_IN {
            let is_used = code.contains(&format!("{library}::"));
            assert!(!is_used || modules.contains(&&*module), "{} uses {library}", path.display());
        }
    }
}
