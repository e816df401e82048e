//! `creel backup` and `creel restore`.

use std::os::unix::fs::PermissionsExt;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;

use crate::support::{Client, Home, Web, assert_has, eventually};

const DENYING: &str = r#"policy.defaults = { rate = "off", rules = [{ tools = ["openclaw_cron_list"], action = "deny" }] }"#;

fn store(client: &mut Client, text: &str) {
    assert_eq!(client.call("powercontext_memory_store", json!({ "text": text })).code(), "OK");
}

#[test]
fn a_backup_that_is_made_among_writes_opens_whole_in_a_home_of_another_layout() {
    let (home, is_done) = (Home::with(DENYING), AtomicBool::new(false));
    let (mut client, token) = (home.serve(&[]), home.token(&["--profile", "operator"]));
    store(&mut client, "The first entry.");
    home.write("../user/skill/run.lock", "echo");
    home.shell("chmod +x ~/skill/run.lock; ln -s ~/skill ~/skill/again; mkdir $CREEL_HOME/skills; ln -s ~/skill $CREEL_HOME/skills").status().unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            (0..)
                .take_while(|_| !is_done.load(Ordering::Relaxed))
                .for_each(|n| store(&mut client, &format!("Entry {n}.")))
        });
        let ran = home.run(&["backup", "all.tar"]);
        is_done.store(true, Ordering::Relaxed);
        assert_eq!(ran.code, 0, "{ran:?}");
    });
    let archive = home.path("../work/all.tar");
    assert_eq!(archive.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_has(home.run(&["backup", "all.tar"]).stderr, &["exists already"]);

    let other = Home::new().env("CREEL_HOME", "").env("OPENCLAW_MOCK", 1);
    other.run(&["call", "openclaw_cron_status"]);
    let ran = other.run(&["restore", "--yes", archive.to_str().unwrap()]);
    assert_eq!(ran.code, 0, "{ran:?}");
    let script = other.path("../user/.local/share/creel/skills/skill/run.lock");
    assert_eq!(script.metadata().unwrap().permissions().mode() & 0o777, 0o700);
    assert_eq!(other.read("../user/.config/creel/creel.toml"), DENYING);
    assert_has(other.run(&["memory", "list"]).stdout, &["The first entry."]);
    assert_eq!(other.run(&["audit", "verify"]).code, 0);
    assert_has(
        other.env("CREEL_TOKEN", token).call("openclaw_cron_list", json!({})).stdout,
        &["POLICY_DENIED"],
    );
}

#[test]
fn running_hosts_take_up_a_restore_which_keeps_later_revocations_and_records() {
    let home = Home::with(DENYING).env("OPENCLAW_MOCK", 1);
    let (mut client, web, token) =
        (home.serve(&[]), Web::start(&home, &[]), home.token(&["--profile", "operator"]));
    let status = || web.call(&token, "openclaw_cron_status", json!({})).status;
    store(&mut client, "The old whelk.");
    assert_eq!((status(), home.run(&["backup", "all.tar"]).code), (200, 0));

    store(&mut client, "The new whelk.");
    home.run(&["token", "--revoke", &token]);
    home.configure("# Nothing is denied.");
    eventually(|| (client.call("openclaw_cron_list", json!({})).code() == "OK").then_some(()));
    assert_has(home.run(&["restore", "all.tar"]).stderr, &["no terminal", "--yes"]);
    assert_has(home.at_a_terminal(&["restore", "all.tar"], "y"), &["before-restore-", "Restored"]);

    eventually(|| {
        (client.call("openclaw_cron_list", json!({})).code() == "POLICY_DENIED").then_some(())
    });
    let found =
        client.call("powercontext_memory_search", json!({ "query": "whelk" })).text().to_owned();
    assert!(found.contains("old whelk") && !found.contains("new whelk"), "{found}");
    assert_eq!((status(), home.audit("token-revoked").len()), (401, 1));
    assert_eq!(home.run(&["audit", "verify"]).code, 0);
}

#[test]
fn a_damaged_archive_changes_nothing_and_a_damaged_database_is_mended() {
    let home = Home::with(DENYING);
    store(&mut home.serve(&[]), "The first entry.");
    home.run(&["backup", "all.tar"]);
    let whole = std::fs::read(home.path("../work/all.tar")).unwrap();
    let at = memchr::memmem::find(&whole, b"action = ").unwrap();
    home.configure("# Mine.");
    for damaged in [
        whole[..whole.len() / 2].to_vec(),
        [&whole[..at], b"A", &whole[at + 1..]].concat(),
        b"text".into(),
    ] {
        home.write("../work/bad.tar", damaged);
        assert_has(
            home.run(&["restore", "--yes", "bad.tar"]).stderr,
            &["is damaged, or is not a backup"],
        );
        assert_eq!(home.read("creel.toml"), "# Mine.");
    }
    home.write("memory.db", "junk".repeat(2000));
    assert_eq!(home.run(&["restore", "--yes", "all.tar"]).code, 0);
    assert_has(home.run(&["memory", "list"]).stdout, &["The first entry."]);
}
