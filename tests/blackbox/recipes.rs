//! Each recipe in the manual passes its own cases, and needs its settings to.

use crate::support::Home;

#[test]
fn each_recipe_does_what_its_cases_say() {
    let recipes: Vec<_> = include_str!("../../docs/recipes.md").split("\n## ").skip(1).collect();
    assert!(recipes.len() >= 6);
    for recipe in recipes {
        let block = |start| recipe.split_once(start).unwrap().1.split_once("```").unwrap().0;
        for (config, code) in [(block("```toml\n"), 0), ("policy.defaults.guards = []", 1)] {
            let home = Home::with(config);
            home.write("../work/cases.toml", block("# cases.toml\n"));
            let ran = home.run(&["--mock", "policy", "test", "cases.toml"]);
            assert_eq!(ran.code, code, "{ran:?}");
        }
    }
}
