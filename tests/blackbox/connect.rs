//! `creel connect openclaw`.

use std::fs;

use crate::support::{Home, assert_has};

const FILE: &str = "../user/.openclaw/openclaw.json";

const OPENCLAW: &str = r#"// Mine.
{
  agents: { entries: { main: {}, helper: {} } }, /* two */
  tools: { profile: 'minimal' },
  plugins: {
    allow: [
      'other', // keep
    ],
    deny: ['creel', 'bad'],
  },
}
"#;

fn with_openclaw(config: &str) -> Home {
    let home = Home::new();
    home.write(FILE, config);
    home
}

fn files_beside(home: &Home, file: &str) -> Vec<String> {
    let entries = fs::read_dir(home.path(file).parent().unwrap()).unwrap();
    let mut names: Vec<_> =
        entries.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn it_keeps_the_rest_of_the_file_makes_a_backup_and_can_be_repeated() {
    let home = with_openclaw(OPENCLAW);
    let ran = home.run(&["connect", "openclaw"]);
    assert_eq!(ran.code, 0, "{ran:?}");
    let edited = home.read(FILE);
    assert_has(&edited, &["// Mine.", "/* two */", "'other', // keep", "'bad']", "creel__*"]);
    assert!(!edited.contains("'creel'") && !edited.contains(&home.read("openclaw-credential")));
    assert_has(ran.stdout, &["Bearer [REDACTED:credential]", "will run Creel"]);
    assert_has(home.read("creel.toml"), &["main = \"agent\"", "helper = \"agent\"", "memory/*"]);
    let files = files_beside(&home, FILE);
    assert_eq!(home.read(&FILE.replace("openclaw.json", &files[1])), OPENCLAW);

    assert_has(home.run(&["connect", "openclaw"]).stdout, &["Nothing was changed"]);
    assert_eq!((home.read(FILE), files_beside(&home, FILE)), (edited, files));
}

#[test]
fn print_changes_nothing() {
    let home = with_openclaw(OPENCLAW);
    let ran = home.run(&["connect", "openclaw", "--print"]);
    assert_has(ran.stdout, &["plugins.entries.creel.hooks.allowConversationAccess = true"]);
    assert_eq!(home.read(FILE), OPENCLAW);
    assert_eq!(files_beside(&home, "creel.toml"), [""; 0]);
}

#[test]
fn one_agent_gets_a_profile_and_the_others_keep_theirs() {
    let home = with_openclaw(OPENCLAW);
    let first = home.run(&["connect", "openclaw", "--agent=main", "--profile=read-only"]);
    assert_has(first.stderr, &["`helper` has no profile"]);
    assert_eq!(home.run(&["connect", "openclaw", "--profile=operator"]).code, 2);
    home.run(&["connect", "openclaw", "--agent=helper", "--agent=main"]);
    assert_has(home.read("creel.toml"), &["main = \"read-only\"", "helper = \"agent\""]);
}

#[test]
fn what_it_cannot_edit_safely_is_refused_and_left_as_it_is() {
    for (config, cause) in [
        ("{\n  token: 'hidden' ]", "line 2 is not JSON5"),
        ("[]", "not an object"),
        ("{ mcp: 5 }", "not an object"),
        ("{ plugins: { enabled: false } }", "plugins.enabled"),
        ("{ plugins: { $include: './more.json' } }", "$include"),
        ("{ mcp: { servers: { creel: { command: 'creel' } } } }", "starts a command"),
    ] {
        let home = with_openclaw(config);
        let ran = home.run(&["connect", "openclaw"]);
        assert_eq!((ran.code, home.read(FILE)), (1, config.into()));
        assert_has(ran.stderr, &[cause]);
        assert!(!home.path("openclaw-plugin").exists() && !home.path("creel.toml").exists());
    }
    assert_has(Home::new().run(&["connect", "openclaw"]).stderr, &["--config"]);
    for option in ["--url=http://creel.test", "--url=https://me:word@creel.test", "--profile=nope"]
    {
        assert_eq!(with_openclaw("{}").run(&["connect", "openclaw", option]).code, 2);
    }
}

#[test]
fn a_failure_at_the_last_file_puts_the_others_back() {
    // Its backup's name is too long for a file system.
    let (home, name) = (Home::with("# Mine.\n"), format!("../work/{}", "x".repeat(250)));
    home.write(&name, "{}");
    assert_eq!(home.run(&["connect", "openclaw", "--config", &name]).code, 1);
    assert_eq!((home.read(&name), home.read("creel.toml")), ("{}".into(), "# Mine.\n".into()));
    assert!(!home.path("openclaw-plugin/index.js").exists());
    assert!(!files_beside(&home, "creel.toml").iter().any(|name| name.ends_with(".bak")));
}
