use std::fs;

use super::{Page, assert_none, file_name, pages};

/// No host can start here with a block that holds one of these, so it is only read.
const ONLY_READ: &[&str] = &[
    // It needs that server. tests/e2e/replicas.test.js starts one.
    "store = ",
    // It needs the page's policy. tests/e2e/authoring.test.js builds that, and uses this block.
    "[policy.defaults.recipients]",
];

fn complaints(page: &Page, block: &str) -> Option<String> {
    let mut home = page.home();
    for rest in block.split("-env = \"").skip(1) {
        home = home.env(rest.split('"').next().unwrap(), "a stand-in");
    }
    let before = fs::read_to_string(home.path("creel.toml")).unwrap_or_default();
    home.write("creel.toml", before + block);
    let is_only_read = ONLY_READ.iter().any(|part| block.contains(part));
    let ran = home.run(if is_only_read { &["list"] } else { &["tools", "--json"] });
    // The packs that the examples make up have no file.
    let is_sound = ran.code == 0 && ran.stderr.lines().all(|line| line.contains("`source`"));
    (!is_sound).then(|| format!("{}:\n{block}{}", page.name(), ran.stderr))
}

#[test]
fn each_creel_toml_starts_a_host_without_a_warning() {
    assert_none(pages().iter().flat_map(|page| {
        let configs = page.blocks.iter().filter(|(language, block)| {
            language == "toml" && file_name(block).is_none_or(|name| name == "creel.toml")
        });
        configs.filter_map(|(_, block)| complaints(page, block))
    }));
}
