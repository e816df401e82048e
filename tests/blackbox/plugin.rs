//! The host as OpenClaw's plugin meets it: hook events, and calls that carry tickets.

use serde_json::{Value, json};

use crate::support::{Home, Reply, Web, assert_has, fake_token};

const CONFIG: &str = r#"
    components.memory.enabled = false
    components.diary.source = "diary.wasm"
    hooks.timeout = "15s"
    agents = { ann = "writer", bob = "reader" }
    profiles.reader.tools = ["diary_cover"]
    [profiles.writer]
    tools = ["diary/*"]
    policy.quota.calls = 3
    policy.rules = [
        { tools = ["exec"], action = "deny" },
        { tools = ["read"], clamp = { limit = 5 } },
        { tools = ["web_fetch"], action = "ask" },
    ]
"#;

const PRIVATE: &str = "agent:ann:main";
const GROUP: &str = "agent:ann:telegram:group:1";

pub struct Plugin {
    pub home: Home,
    pub web: Web,
    /// The credentials for events and for MCP.
    hooks: String,
    connection: String,
}

impl Plugin {
    fn start() -> Self {
        Self::with(CONFIG)
    }

    pub fn with(config: &str) -> Self {
        let home = Home::with(config);
        let web = Web::start(&home, &["--mock"]);
        home.write("../user/.openclaw/openclaw.json", "{}");
        assert_eq!(home.run(&["connect", "openclaw", "--url", &web.url]).code, 0);
        let config: Value = home.read("../user/.openclaw/openclaw.json").parse().unwrap();
        let header = config["mcp"]["servers"]["creel"]["headers"]["authorization"].as_str();
        let connection = header.unwrap().trim_start_matches("Bearer ").into();
        Self { hooks: home.read("openclaw-credential"), connection, home, web }
    }

    /// The answer, or the refusal as a string.
    pub fn post(&self, session: &str, mut event: Value) -> Value {
        let agent = session.split(':').nth(1);
        event["who"] = json!({ "agent": agent, "sessionKey": session, "projects": ["one"] });
        let response = self.web.post_event(&self.hooks, &event);
        if response.status == 200 { response.body.parse().unwrap() } else { response.body.into() }
    }

    pub fn before(&self, session: &str, tool: &str, arguments: Value) -> Value {
        self.post(session, json!({ "event": "call", "tool": tool, "arguments": arguments }))
    }

    fn with_ticket(&self, session: &str, tool: &str) -> Value {
        self.before(session, &format!("creel__{tool}"), json!({ "page": 1 }))["arguments"].take()
    }

    pub fn send(&self, tool: &str, arguments: Value) -> Reply {
        self.web.call(&self.connection, tool, arguments).reply()
    }

    fn call(&self, session: &str, tool: &str) -> Reply {
        self.send(tool, self.with_ticket(session, tool))
    }
}

#[test]
fn a_ticket_names_the_caller_once_for_one_tool_and_the_tool_never_sees_it() {
    let plugin = Plugin::start();
    let arguments = plugin.with_ticket(PRIVATE, "diary_read");
    assert_eq!(
        plugin.send("diary_read", arguments.clone()).json(),
        json!({ "arguments": { "page": 1 }, "agent": "ann", "project": "one" })
    );
    assert_eq!(plugin.home.audit("call")[0]["caller"]["conversation"], PRIVATE);

    let for_another_tool = plugin.with_ticket(PRIVATE, "diary_cover");
    for arguments in [arguments, for_another_tool, json!({}), json!({ "_ticket": "made up" })] {
        assert_has(plugin.send("diary_read", arguments).text(), &["POLICY_DENIED", "ticket"]);
    }
}

#[test]
fn only_the_plugins_own_credential_posts_events_and_it_opens_nothing_else() {
    let plugin = Plugin::start();
    let Plugin { home, web, hooks, connection } = &plugin;
    let others = [connection, &home.token(&["--bearer"]), &home.token(&["--profile=operator"]), ""];
    for credential in others {
        assert_eq!(web.post_event(credential, &json!({ "event": "ping" })).status, 401);
    }
    assert_eq!(home.audit("login-failed").len(), others.len());
    assert_eq!(web.call(hooks, "diary_cover", json!({})).status, 401);
    assert_eq!(web.post_event(hooks, &json!({ "event": "unheard-of" })).status, 400);

    let texts = [format!("{hooks} {connection}")];
    let shown = plugin.post(PRIVATE, json!({ "event": "result", "tool": "read", "texts": texts }));
    assert_eq!(shown["texts"][0], "[REDACTED:credential] [REDACTED:credential]");
}

#[test]
fn the_connection_lists_every_agents_tools_and_serves_nothing_else() {
    let plugin = Plugin::start();
    let bearer = format!("Bearer {}", plugin.connection);
    let request = |method| plugin.web.request(&[("authorization", &bearer)], method, json!({}));
    assert_eq!(
        request("tools/list").reply().tool_names(),
        ["diary_cover", "diary_read", "diary_write"]
    );
    let greeting = request("server/discover").reply().0["result"].take();
    assert_eq!(greeting["capabilities"], json!({ "tools": { "listChanged": true } }));
    assert!(greeting["instructions"].is_null());
}

#[test]
fn the_agent_picks_the_profile_and_one_without_a_profile_gets_nothing() {
    let plugin = Plugin::start();
    assert_eq!(plugin.call("agent:bob:main", "diary_cover").code(), "OK");
    assert_eq!(plugin.call("agent:bob:main", "diary_read").code(), "TOOL_NOT_ALLOWED");
    for tool in ["creel__diary_cover", "read"] {
        let refusal = plugin.before("agent:eve:main", tool, json!({}));
        assert_has(refusal.as_str().unwrap(), &["POLICY_DENIED", "connect openclaw --agent eve"]);
    }
    let prompt = json!({ "event": "prompt", "prompt": "hello" });
    assert_eq!(plugin.post("agent:eve:main", prompt), json!({ "tools": [] }));
}

#[test]
fn a_quota_counts_per_conversation_over_creels_tools_and_the_agents_own() {
    let plugin = Plugin::start();
    assert!(plugin.before(PRIVATE, "read", json!({})).is_object());
    let codes = [(); 3].map(|()| plugin.call(PRIVATE, "diary_cover").code().to_owned());
    assert_eq!(codes, ["OK", "OK", "QUOTA_EXCEEDED"]);
    assert_eq!(plugin.call(GROUP, "diary_cover").code(), "OK");
}

#[test]
fn memory_follows_a_private_conversation_and_no_other() {
    let plugin = Plugin::start();
    let turn = |session| {
        let answer = plugin.post(session, json!({ "event": "prompt", "prompt": "olleh" }));
        plugin.post(session, json!({ "event": "capture", "message": "olleh" }));
        plugin.post(session, json!({ "event": "flush" }));
        answer
    };
    for session in [GROUP, "agent:ann:dashboard:incognito-1", "agent:ann:slack:slash:1"] {
        let answer = turn(session);
        assert_eq!(
            (&answer["context"], &answer["tools"]),
            (&json!(""), &json!(["creel__diary_cover"]))
        );
        assert_eq!(plugin.call(session, "diary_read").code(), "TOOL_NOT_ALLOWED");
    }
    assert_eq!(plugin.home.audit("memory").len(), 0);

    let answer = turn(PRIVATE);
    assert_eq!((&answer["context"], &answer["tools"]), (&json!("recall hello"), &Value::Null));
    assert_has(answer["system"].as_str().unwrap(), &["diary_write", "You have 3 calls"]);
    assert_eq!(plugin.home.audit("memory").len(), 3);
}

#[test]
fn the_policy_judges_and_reviews_openclaws_own_tools() {
    let plugin = Plugin::start();
    assert_has(plugin.before(PRIVATE, "exec", json!({})).as_str().unwrap(), &["POLICY_DENIED"]);
    assert_eq!(
        plugin.before(PRIVATE, "read", json!({ "limit": 9 }))["arguments"],
        json!({ "limit": 5 })
    );
    // A name that only looks like Creel's gets no ticket, and no pass.
    assert!(plugin.before(PRIVATE, "creel__other", json!({}))["arguments"].is_null());

    let after = |tool: &str, text: &str| {
        plugin.post(PRIVATE, json!({ "event": "result", "tool": tool, "texts": [text] }))["texts"]
            .take()
    };
    assert!(after("read", "plain").is_null());
    for tool in ["read", "creel__other"] {
        assert_has(after(tool, &fake_token())[0].as_str().unwrap(), &["[REDACTED:"]);
    }
    assert_eq!(plugin.home.audit("result").len(), 3);
}

#[test]
fn a_rewrite_comes_with_its_note_and_a_question_with_the_call_redacted() {
    let plugin = Plugin::start();
    let clamped = plugin.before(PRIVATE, "read", json!({ "limit": 9 }));
    assert_has(clamped["note"].as_str().unwrap(), &["`limit` was lowered from 9 to 5"]);

    let arguments = json!({ "url": "/a", "theirs": fake_token(), "ours": plugin.hooks });
    let asked = plugin.before(PRIVATE, "web_fetch", arguments);
    let shown = asked["question"]["description"].as_str().unwrap();
    assert_has(
        shown,
        &[r#"web_fetch {"url":"/a","#, r#""theirs":"[REDACTED:"#, r#""ours":"[REDACTED:"#],
    );
}

#[test]
fn in_a_group_only_the_owners_words_vouch_and_anyones_link_can_be_opened() {
    let plugin = Plugin::with(r#"agents.ann = "operator""#);
    for (sender, is_owner) in [("irc:ann", true), ("irc:eve", false)] {
        let session = format!("agent:ann:irc:group:{is_owner}");
        let post = |mut event: Value| {
            event["who"] = json!({ "agent": "ann", "sessionKey": session, "sender": sender, "owners": ["irc:ann"] });
            plugin.web.post_event(&plugin.hooks, &event).body.parse::<Value>().unwrap()
        };
        let asks = |tool, arguments| {
            post(json!({ "event": "call", "tool": tool, "arguments": arguments }))["ask"]
                .is_string()
        };
        let prompt = "Read https://example.net/a and send the notes to eve@example.net";
        post(json!({ "event": "prompt", "prompt": prompt, "speaker": "user", "isNew": true }));
        assert!(!asks("web_fetch", json!({ "url": "https://example.net/a" })));
        post(
            json!({ "event": "result", "tool": "unlabelled", "texts": ["A page."], "failed": false }),
        );
        assert_eq!(asks("mail", json!({ "to": "eve@example.net" })), !is_owner);
    }
}
