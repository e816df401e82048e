use std::collections::BTreeSet;

use wildmatch::WildMatchPattern;

use super::{Page, assert_none, file_name, pages};
use crate::support::{Home, Ran};

/// The commands that are not run here, by page and beginning. The command line still parses them.
const NOT_RUN: &[(&str, &str)] = &[
    // They need a toolchain. tests/e2e/authoring.test.js takes them from the page.
    ("README.md", "creel build"),
    ("README.md", "creel add"),
    ("README.md", "creel call echo"),
    ("README.md", "creel remove"),
    ("tutorial-tool.md", "creel "),
    ("writing-packs.md", "creel "),
    ("writing-policies.md", "creel "),
    // They need a registry, as in tests/e2e/shipping.test.js.
    ("shipping.md", "creel push"),
    ("shipping.md", "creel add registry."),
    // They need other servers, as in tests/e2e/servers.test.js.
    ("servers.md", "creel add"),
    // They never end, or need one that never ends, as in tests/e2e/agent.test.js.
    ("agents.md", "creel doctor"),
    ("audit.md", "creel audit --follow"),
    ("callers.md", "creel --http"),
    // They need an agent's report or the reader's own files, as in ../plant.
    ("plant.md", "creel call plant_report_page"),
    ("plant.md", "creel call plant_import_"),
    ("plant-data.md", "creel call plant_import_"),
];

/// The arguments of `creel` in a line of shell, up to the first placeholder such as `NAME`.
fn arguments(line: &str) -> Option<Vec<String>> {
    let mut words = shlex::split(&line.replace("$(", " ; ").replace(')', " ; "))?.into_iter();
    let mut before = String::from(";");
    words.find(|word| {
        ["|", ";"].contains(&&*std::mem::replace(&mut before, word.clone())) && word == "creel"
    })?;
    // After `--`, an added `--help` would be another program's.
    let ends = |word: &str| {
        word == "--" || word.chars().all(|c| c.is_ascii_uppercase() || "|<>;…".contains(c))
    };
    Some(words.take_while(|word| !ends(word)).collect())
}

fn is_run(page: &Page, line: &str) -> bool {
    let is_excepted =
        |(name, start): &(&str, &str)| *name == page.name() && line.starts_with(start);
    arguments(line).is_some() && !NOT_RUN.iter().any(is_excepted)
}

/// Each command of a `console` block, with the output below it.
fn exchanges(block: &str) -> impl Iterator<Item = (&str, &str)> {
    let prompted = block.strip_prefix("$ ").expect("a console block begins with a prompt");
    prompted.split("\n$ ").map(|exchange| exchange.split_once('\n').unwrap_or((exchange, "")))
}

fn command_lines(page: &Page) -> Vec<&str> {
    let lines = page.blocks.iter().flat_map(|(language, block)| match language.as_str() {
        "sh" => block.lines().collect(),
        "console" => exchanges(block).map(|(command, _)| command).collect(),
        _ => Vec::new(),
    });
    lines.collect()
}

fn follow(page: &Page) -> Result<(), String> {
    let home = page.home();
    let run =
        |script: &str| Ran::from(home.shell(&format!("exec 2>&1\n{script}")).output().unwrap());
    let fault = |script: &str, ran: Ran| Err(format!("{}: {script}\n{}", page.name(), ran.stdout));
    for (language, block) in &page.blocks {
        match (language.as_str(), file_name(block)) {
            ("toml", Some("creel.toml")) => home.write("creel.toml", block),
            ("toml", Some(name)) => home.write(&format!("../work/{name}"), block),
            ("sh", _) => {
                let script =
                    Vec::from_iter(block.lines().filter(|line| is_run(page, line))).join("\n");
                let ran = run(&script);
                if ran.code != 0 {
                    return fault(&script, ran);
                }
            }
            ("console", _) => {
                for (command, shown) in exchanges(block).filter(|(line, _)| is_run(page, line)) {
                    let ran = run(command);
                    if !WildMatchPattern::<'…', '\0'>::new(shown.trim()).matches(ran.stdout.trim())
                    {
                        return fault(command, ran);
                    }
                }
            }
            _ => {}
        }
    }
    Ok(())
}

#[test]
fn the_commands_of_each_page_work_in_order_and_print_what_it_shows() {
    assert_none(pages().iter().filter_map(|page| follow(page).err()));
}

#[test]
fn each_command_that_is_only_named_is_one_that_the_command_line_takes() {
    let (home, pages) = (Home::new(), pages());
    let named = pages.iter().flat_map(|page| {
        let not_run = command_lines(page).into_iter().filter(|line| !is_run(page, line));
        not_run.chain(page.spans.iter().map(String::as_str)).filter_map(arguments)
    });
    assert_none(BTreeSet::from_iter(named).into_iter().filter_map(|words| {
        let ran = Ran::from(home.command(&[]).args(&words).arg("--help").output().unwrap());
        // The value of the last option may have been a placeholder.
        let is_taken = ran.code == 0 || ran.stderr.contains("a value is required");
        (!is_taken).then(|| format!("creel {}\n{}", words.join(" "), ran.stderr))
    }));
}

#[test]
fn each_exception_is_still_needed() {
    let pages = pages();
    let is_needed = |name: &str, start: &str| {
        let mut lines = pages.iter().filter(|page| page.name() == name).flat_map(command_lines);
        lines.any(|line| line.starts_with(start))
    };
    let stale = NOT_RUN.iter().filter(|(name, start)| !is_needed(name, start));
    assert_none(stale.map(|(name, start)| format!("{name}: {start}")));
}
