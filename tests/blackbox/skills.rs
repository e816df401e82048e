//! Skills: the built-in ones and folders, over MCP and in an OpenClaw agent's prompt.

use std::fs;
use std::os::unix::fs::symlink;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::{Client, Home, Ran, Reply, Web, assert_has, eventually, fake_token};

const GRANT: &str = "components.skills.grant.dirs.mine = 'skills'\n";

fn skill(name: &str, tools: &str, body: &str) -> String {
    format!(
        "---\nname: {name}\ndescription: About {name}.\nmetadata:\n  creel-tools: {tools}\n---\n{body}\n"
    )
}

/// A home that serves `triage`, which needs no tool, and `checkup`, which needs two.
fn home(config: &str) -> Home {
    let home = Home::with(&format!("{GRANT}{config}"));
    home.write("skills/triage/SKILL.md", skill("triage", "", "Sort the alerts."));
    home.write(
        "skills/checkup/SKILL.md",
        skill("checkup", "openclaw_health openclaw_status", "Look."),
    );
    home
}

fn listed(client: &mut Client, method: &str) -> Vec<Value> {
    let list = method.trim_end_matches("/list");
    serde_json::from_value(client.request(method, json!({})).0["result"][list].take()).unwrap()
}

fn prompts(client: &mut Client) -> Vec<String> {
    listed(client, "prompts/list").iter().map(|it| it["name"].as_str().unwrap().into()).collect()
}

/// The text, or the error's message.
fn prompt(client: &mut Client, name: &str) -> String {
    let Reply(reply) = client.request("prompts/get", json!({ "name": name }));
    let text = reply["result"]["messages"][0]["content"]["text"].as_str();
    text.or(reply["error"]["message"].as_str()).unwrap().into()
}

fn read(client: &mut Client, uri: &str) -> Option<Vec<u8>> {
    let Reply(reply) = client.request("resources/read", json!({ "uri": uri }));
    let content = &reply["result"]["contents"][0];
    let blob = || STANDARD.decode(content["blob"].as_str()?).ok();
    content["text"].as_str().map(Vec::from).or_else(blob)
}

/// What is added to the system prompt of the agent `ann`, in each of three turns.
fn system_prompt(home: &Home) -> String {
    let web = Web::start(home, &["--mock"]);
    home.write("../user/.openclaw/openclaw.json", "{}");
    assert_eq!(home.run(&["connect", "openclaw", "--url", &web.url]).code, 0);
    let who = json!({ "agent": "ann", "sessionKey": "agent:ann:main" });
    let event = json!({ "event": "prompt", "prompt": "Hello.", "who": who });
    let [first, .., last] = [(); 3].map(|()| {
        let answer: Value =
            web.post_event(&home.read("openclaw-credential"), &event).body.parse().unwrap();
        answer["system"].as_str().unwrap().to_owned()
    });
    assert_eq!(first, last);
    last
}

#[test]
fn by_default_the_operators_skills_are_prompts() {
    let home = Home::new();
    for profile in ["operator", "read-only"] {
        let mut client = home.serve(&["--profile", profile]);
        assert_eq!(prompts(&mut client), ["cron-failure", "security-review"]);
        let built_in = include_str!("../../components/skills/skills/security-review/SKILL.md");
        let (_, body) = built_in.rsplit_once("\n---\n").unwrap();
        assert!(prompt(&mut client, "security-review").ends_with(body), "nothing is masked");
    }
}

#[test]
fn a_profile_sees_a_skill_only_if_it_holds_all_of_its_tools() {
    let home = home(
        r#"
        profiles.both.tools = ["openclaw_health", "openclaw_status"]
        profiles.one.tools = ["openclaw_health", "skill:checkup", "skill:triage"]
        profiles.spared = { tools = ["openclaw_health", "openclaw_status"], except = ["skill:checkup"] }
        "#,
    );
    for (profile, seen) in [("both", &["checkup"][..]), ("one", &["triage"]), ("spared", &[])] {
        let mut client = home.serve(&["--profile", profile]);
        assert_eq!(prompts(&mut client), seen);
        assert_eq!(listed(&mut client, "skills/list").len(), seen.len());
        assert_eq!(listed(&mut client, "resources/list").len(), seen.len());
        for name in ["checkup", "triage"] {
            let uri = format!("skill://{name}/SKILL.md");
            let ways = [
                !prompt(&mut client, name).starts_with("TOOL_NOT_ALLOWED"),
                read(&mut client, &uri).is_some(),
                client.request("skills/get", json!({ "uri": uri })).0["error"].is_null(),
                client.call(&format!("skill:{name}"), json!({ "path": "SKILL.md" })).0["result"]["isError"]
                    != true,
            ];
            assert_eq!(ways, [seen.contains(&name); 4], "{profile} {name}");
        }
    }
}

#[test]
fn digests_are_of_what_a_client_reads_after_redaction() {
    let (home, token) = (home(""), fake_token());
    let text = format!("---\ndescription: Uses {token}.\n---\nLog in with {token}.");
    home.write("skills/triage/SKILL.md", text);
    home.write("skills/triage/notes/on call #1.md", format!("Or {token}."));
    home.write("skills/triage/chart.png", b"\x89PNG\xff");
    home.write("skills/triage/large.txt", "word ".repeat(20_000));
    home.write("skills/triage/.env", "hidden");
    let mut client = home.serve(&[]);
    let entry = client.request("skills/get", json!({ "uri": "skill://triage/SKILL.md" })).0["result"]["skill"].take();
    assert!(listed(&mut client, "skills/list").contains(&entry));

    let files = entry["resources"].as_array().unwrap();
    let uris: Vec<_> = files.iter().map(|file| file["uri"].as_str().unwrap()).collect();
    let paths = ["SKILL.md", "chart.png", "large.txt", "notes/on%20call%20%231.md"];
    assert_eq!(uris, paths.map(|path| format!("skill://triage/{path}")));
    for (file, uri) in files.iter().zip(uris) {
        let bytes = read(&mut client, uri).unwrap();
        assert_eq!(file["digest"], format!("sha256:{}", hex::encode(Sha256::digest(&bytes))));
        assert_eq!(file["size"], bytes.len());
    }
    let description = format!("description: {}\n", entry["frontmatter"]["description"]);
    assert_has(prompt(&mut client, "triage"), &[&description, "Log in with [REDACTED:"]);
    for path in [".env", "../checkup/SKILL.md", "%2E%2E/%2E%2E/creel.toml"] {
        assert_eq!(read(&mut client, &format!("skill://triage/{path}")), None);
    }
    prompts(&mut client);
    listed(&mut client, "resources/list");
    assert!(!client.transcript.contains(&token));
    assert!(home.audit("skill").iter().any(|record| record["tool"] == "skill:triage"));
    assert!(home.audit("call").iter().any(|record| record["tool"] == "skill:triage"));
}

#[test]
fn a_broken_skill_is_reported_and_disables_itself_alone() {
    let home = home("");
    home.write("skills/open/SKILL.md", "---\nname: open\n");
    home.write("skills/huge/SKILL.md", vec![b'a'; 70 << 20]);
    home.write("skills/a/SKILL.md", skill("twin", "", "One."));
    home.write("skills/group/b/skill.md", skill("twin", "", "Another."));
    home.write("../user/outside/SKILL.md", skill("outside", "", "Elsewhere."));
    symlink(home.path("../user/outside"), home.path("skills/linked")).unwrap();
    let mut client = home.serve(&[]);
    assert_eq!(prompts(&mut client), ["checkup", "cron-failure", "security-review", "triage"]);
    let complaints = [
        "`mine/open/`, the front matter of SKILL.md has no end",
        "`huge/SKILL.md` is over 1 MiB",
        "`mine/a/` and `mine/group/b/` are each named `twin`",
        "`mine/linked/` is a link",
    ];
    assert_has(home.run(&["doctor", "--mock"]).stdout, &complaints);
}

#[test]
fn edits_to_a_folder_are_taken_up_while_serving() {
    let home = home("");
    let mut client = home.serve(&[]);
    assert_has(prompt(&mut client, "triage"), &["Sort the alerts."]);
    home.write("skills/triage/SKILL.md", skill("triage", "", "Sort the alarms."));
    client.receive(|message| message["method"] == "notifications/prompts/list_changed");
    eventually(|| prompt(&mut client, "triage").contains("Sort the alarms.").then_some(()));

    fs::remove_dir_all(home.path("skills/checkup")).unwrap();
    home.write("skills/own/SKILL.md", skill("cron-failure", "", "Ask the night shift."));
    eventually(|| prompt(&mut client, "cron-failure").contains("night shift").then_some(()));
    eventually(|| {
        (prompts(&mut client) == ["cron-failure", "security-review", "triage"]).then_some(())
    });
}

#[test]
fn a_component_that_could_write_to_a_skills_folder_is_disabled() {
    let writer = |grant: &str| {
        format!(
            "components.skills.grant.dirs.mine = 'links/skills'\ncomponents.reach = {{ source = \"reach.wasm\", grant = {{ {grant} }} }}"
        )
    };
    let home = Home::new();
    home.write("all/skills/triage/SKILL.md", skill("triage", "", "Sort."));
    fs::create_dir(home.path("links")).unwrap();
    symlink(home.path("all/skills"), home.path("links/skills")).unwrap();
    let dir = |path| format!("dirs.out = {{ path = '{path}', writable = true }}");
    let database = "sql.main = { path = 'all/skills/triage/SKILL.md', writable = true }".into();
    for grant in [dir("all"), dir("all/skills"), dir("all/skills/new"), dir("links"), database] {
        home.configure(&writer(&grant));
        let ran = home.call("change", json!({ "steps": [] }));
        assert_has(ran.stdout, &["TOOL_NOT_ALLOWED"]);
        assert_has(ran.stderr, &["overlaps the skills of `skills`"]);
    }
    for grant in [dir("all/other"), "dirs.notes = 'all/skills'".into()] {
        home.configure(&writer(&grant));
        assert_eq!(home.call("change", json!({ "steps": [] })).code, 0);
    }
}

#[test]
fn a_warm_launch_lists_without_the_code_of_the_skills_component() {
    let home = home("");
    let cache = home.path("own-cache");
    let home = home.env("CREEL_CACHE", cache.display());
    let digest = home.run(&["--health", "--mock"]).json()["components"]["skills"].take();
    let directory = cache.read_dir().unwrap().next().unwrap().unwrap().path();
    let code = directory.join(digest.as_str().unwrap()).with_extension("cwasm");
    fs::remove_file(&code).unwrap();

    let mut client = home.serve(&[]);
    assert!(!client.tools().is_empty() && prompts(&mut client).contains(&"triage".into()));
    assert!(!code.exists());
    assert_has(prompt(&mut client, "triage"), &["Sort the alerts."]);
    assert!(code.exists());
}

#[test]
fn a_new_skill_is_served_by_the_command_that_it_prints_until_it_is_removed() {
    let home = Home::new();
    let printed = home.run(&["new", "skill", "my notes/night_shift"]).stdout;
    let add = |options: &str| {
        let command = format!("{} {options}", printed.lines().last().unwrap());
        Ran::from(home.shell(&command).output().unwrap())
    };
    assert_has(add("").stderr, &["no terminal"]);
    assert_has(add("--yes --grant dirs.a=b").stderr, &["only --name and --yes"]);
    assert_has(add("--yes --name memory").stderr, &["belongs to a component"]);
    assert_eq!((add("--yes").code, add("--yes").code), (0, 0));
    assert_has(prompt(&mut home.serve(&[]), "night-shift"), &["Write the steps"]);
    assert_has(home.run(&["list"]).stdout, &["my notes/night_shift)"]);

    home.run(&["new", "skill", "night_shift"]);
    assert_has(home.run(&["add", "night_shift", "--yes"]).stderr, &["another folder"]);
    assert_eq!(home.run(&["remove", "night_shift"]).code, 0);
    assert_has(home.call("skill:night-shift", json!({})).stdout, &["TOOL_NOT_ALLOWED"]);
    assert!(home.path("../work/my notes/night_shift/SKILL.md").exists());
}

#[test]
fn an_openclaw_agent_gets_the_text_of_its_skills_at_no_cost_to_its_quota() {
    let home = home(
        r#"
        agents.ann = "ann"
        [profiles.ann]
        tools = ["openclaw_health", "openclaw_status", "skills/*"]
        policy = { quota.calls = 1, rules = [{ tools = ["skill:denied"], action = "deny" }] }
        "#,
    );
    home.write("skills/triage/SKILL.md", skill("triage", "", &format!("Use {}.", fake_token())));
    home.write("skills/denied/SKILL.md", skill("denied", "", "Never."));
    home.write("skills/manual/SKILL.md", "---\ndisable-model-invocation: true\n---\nOn request.");
    let system = system_prompt(&home);
    assert_has(
        &system,
        &["You have 1 call", "About checkup.", "Look.\n</skill>", "Use [REDACTED:"],
    );
    assert_eq!(system.matches("<skill ").count(), 2, "{system}");
    assert!(
        home.audit("skill")
            .iter()
            .any(|it| it["tool"] == "skill:denied" && it["verdict"] == "deny")
    );
}

#[test]
fn a_skill_past_the_prompts_budget_is_left_out_whole() {
    let config = |budget| {
        format!("hooks.skills = '{budget}'\nagents.ann = 'ann'\nprofiles.ann.tools = ['skills/*']")
    };
    for (budget, expected) in [("4KiB", 2), ("1KiB", 1), ("0B", 0)] {
        let home = home(&config(budget));
        home.write("skills/long/SKILL.md", skill("long", "", &"Go on. ".repeat(200)));
        let system = system_prompt(&home);
        assert_eq!(system.matches("</skill>").count(), expected);
        assert_eq!(system.contains("Go on."), expected == 2);
    }
}

#[test]
fn a_skill_is_served_as_it_was_written_but_for_real_secrets() {
    let home = home("");
    let samples = concat!(
        "DB_PASSWORD=changeme\npassword: \"testpass123\"\npostgres://app:test@localhost/db\n",
        "password: \"Test123!@#\"\n- **Weak Password Reset**: Use tokens\n",
        "Authorization: Bearer eyJhbGciOiJIUzI1NiIs...\n",
    );
    let text = skill("long", "", &format!("{samples}{}", "Go on. ".repeat(20_000)));
    home.write("skills/long/SKILL.md", &text);
    home.write("skills/long/a/b/c/d/e/f.md", "Deep.");
    symlink("long", home.path("skills/link")).unwrap();
    let secrets = [fake_token(), ["k8Jd", "93Lm", "Qz71", "xVb5"].concat(), "Lobster2027!".into()];
    let lines = secrets.clone().map(|secret| format!("DB_PASSWORD={secret}\n")).concat();
    home.write("skills/long/real.md", lines);

    let mut client = home.serve(&[]);
    assert!(read(&mut client, "skill://long/SKILL.md").unwrap() == text.as_bytes());
    assert_eq!(read(&mut client, "skill://long/a/b/c/d/e/f.md").unwrap(), b"Deep.");
    let real = String::from_utf8(read(&mut client, "skill://long/real.md").unwrap()).unwrap();
    assert!(secrets.iter().all(|secret| !real.contains(secret)), "{real}");
    home.write("../work/samples", samples);
    assert_has(home.run(&["redact", "samples"]).stdout, &["DB_PASSWORD=[REDACTED"]);
}

#[test]
fn add_serves_a_skill_in_utf_16_and_refuses_one_that_would_not_be_served() {
    let home = Home::new();
    let text = format!("\u{feff}{}", skill("wide", "", "Sort é."));
    home.write(
        "../work/wide/SKILL.md",
        Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes)),
    );
    assert_eq!(home.run(&["add", "wide", "--yes"]).code, 0);
    assert_has(prompt(&mut home.serve(&[]), "wide"), &["Sort é."]);

    home.write("../work/open/SKILL.md", "---\nname: open\n");
    assert_has(home.run(&["add", "open", "--yes"]).stderr, &["would not be served", "has no end"]);
    assert!(!home.read("creel.toml").contains("open"));
}
