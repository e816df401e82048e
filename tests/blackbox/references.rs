//! The pages of the manual that are made from the source. `make references` writes them again.

use expect_test::expect_file;

use crate::support::Home;

const NOTICE: &str = "<!-- Made by `make references`. Change the source, not this page. -->";

fn check(page: &str, text: &str) {
    let path = format!("{}/../docs/reference/{page}", env!("CARGO_MANIFEST_DIR"));
    expect_file![path].assert_eq(&format!("{NOTICE}\n\n{}\n", text.trim_end()));
}

#[test]
fn the_tool_reference_is_what_the_built_ins_declare() {
    let home = Home::new();
    assert_eq!(home.run(&["init", "plant", "--no-demo"]).code, 0);
    let mut page = String::from(
        "# Tool reference\n\nEach built-in tool, with its effect and its arguments. `creel tools NAME` prints the same, and\n`--json` gives the whole schema.\n",
    );
    for component in ["openclaw", "memory", "plant"] {
        page += &format!("\n## `{component}`\n\n");
        let described = home.run(&["tools", &format!("{component}/*")]).stdout;
        for tool in described.split_terminator("\n\n") {
            let (heading, rest) = tool.split_once('\n').unwrap();
            let rest = format!("\n{rest}").replace("\n  ", "\n").replacen("\n- ", "\n\n- ", 1);
            page += &format!("### {heading}\n{}\n\n", rest.replace('<', "\\<"));
        }
        page.pop();
    }
    check("tools.md", &page);
}

/// The cases of an enum in the contract, as the rows of a table.
fn cases(name: &str, spell: fn(&str) -> String) -> String {
    let contract = include_str!("../../wit/types.wit");
    let body =
        contract.split_once(&format!("enum {name} {{")).unwrap().1.split_once('}').unwrap().0;
    let (mut rows, mut meaning) = (String::new(), String::new());
    for line in body.trim().lines().map(str::trim) {
        match line.strip_prefix("///") {
            Some(words) => meaning += words,
            None => {
                rows += &format!(
                    "| `{}` |{} |\n",
                    spell(line.trim_end_matches(',')),
                    std::mem::take(&mut meaning)
                )
            }
        }
    }
    rows
}

#[test]
fn the_error_reference_is_what_the_contract_says() {
    let codes = cases("code", |case| case.to_uppercase().replace('-', "_"));
    let page = format!(
        "# Error reference\n\nA failure is an `isError` result whose text is a code, the cause, the next step, and whether a retry\ncan help.\n\n| Code | Meaning |\n|---|---|\n{codes}"
    );
    check("errors.md", &page);
}
