//! Holds the sources to the drawing in `lib.rs`, and each folder's files to an order.

use std::collections::{BTreeMap, BTreeSet};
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

/// The modules that follow `prefix`, alone or in braces.
fn imports<'a>(code: &'a str, prefix: &'a str) -> impl Iterator<Item = &'a str> {
    let paths = code.split(prefix).skip(1).flat_map(|rest| match rest.strip_prefix('{') {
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
        for other in imports(&code, "crate::").filter(|it| *it != module && !allowed.contains(it)) {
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

/// A folder's own file, which declares the others, stands apart.
#[test]
fn no_files_of_a_folder_import_each_other_in_a_circle() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("");
    let mut siblings = BTreeMap::<PathBuf, Vec<PathBuf>>::new();
    for path in ["components", "host/src", "shell/src"].map(|it| rust_files(root.join(it))).concat()
    {
        if ["lib.rs", "main.rs", "mod.rs"].iter().any(|it| path.ends_with(it)) {
            continue;
        }
        let text = fs::read_to_string(&path).unwrap();
        let lines = text.lines().take_while(|line| !line.starts_with("#[cfg(test)]"));
        let code = String::from_iter(lines.filter(|line| !line.trim_start().starts_with("//")));
        let prefix = if path.with_file_name("").ends_with("src") { "crate::" } else { "super::" };
        let imported = imports(&code, prefix).map(|name| path.with_file_name(format!("{name}.rs")));
        siblings.insert(path.clone(), imported.filter(|it| *it != path).collect());
    }
    assert!(siblings.len() > 100);
    // What imports nothing that is left is in no circle.
    loop {
        let left = BTreeSet::from_iter(siblings.keys().cloned());
        siblings.retain(|_, imported| imported.iter().any(|it| left.contains(it)));
        if siblings.len() == left.len() {
            return assert!(left.is_empty(), "{left:#?}");
        }
    }
}
