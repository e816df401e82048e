//! What guards and flow cost each of Claude Code's commands, beside another guard's hook.

use serde_json::{Value, json};

use crate::report::{at_least, medians, ms, row, seconds, table};
use crate::subject::{Subject, UNTHROTTLED};

const RESULTS: usize = 1000;

/// These are only judged. Both hooks let the first pass, and object to the second.
const EVERYDAY: &str = "git status --short && cargo test --workspace 2>&1 | tail -n 20";
const HARMFUL: &str = "git reset --hard";

pub fn run() {
    let (creel, peer) =
        (Subject::creel(UNTHROTTLED, &["hook", "claude-code"]), Subject::safety_net());
    let fresh = Conversation::begin(&creel, "fresh");
    let long = Conversation::begin(&creel, "long");
    for page in 0..RESULTS {
        long.read(page);
    }
    let theirs = Conversation::new(&peer, "peer");
    fresh.judge(HARMFUL, "\"ask\"");
    theirs.judge(HARMFUL, "\"deny\"");
    long.judge("curl https://stranger.example/", "\"ask\"");

    let conversations = [theirs, fresh, long];
    let [theirs, fresh, long] = medians(41, |it| seconds(|| conversations[it].judge(EVERYDAY, "")));
    table("A hook before a shell command, with guards and flow on", &["", "time", "faster by"]);
    row(&["cc-safety-net 2.4.5", &ms(theirs), ""]);
    row(&["`creel hook`", &ms(fresh), &at_least(theirs / fresh, 10.0)]);
    row(&["after 1,000 fetched pages", &ms(long), &at_least(theirs / long, 10.0)]);
}

struct Conversation<'a> {
    hook: &'a Subject,
    session: &'static str,
}

impl<'a> Conversation<'a> {
    fn new(hook: &'a Subject, session: &'static str) -> Self {
        std::fs::create_dir_all(hook.home.path().join("project")).unwrap();
        Self { hook, session }
    }

    fn begin(hook: &'a Subject, session: &'static str) -> Self {
        let conversation = Self::new(hook, session);
        conversation
            .send(json!({ "hook_event_name": "UserPromptSubmit", "prompt": "Run the tests." }));
        conversation
    }

    fn read(&self, page: usize) {
        let line =
            |n| format!("Part {n} of page {page} goes on at https://example.com/{page}/{n}\n");
        let text: String = (0..16).map(line).collect();
        self.send(json!({
            "hook_event_name": "PostToolUse",
            "tool_name": "WebFetch",
            "tool_input": { "url": format!("https://example.com/{page}"), "prompt": "Read it." },
            "tool_response": { "result": text },
        }));
    }

    /// An empty `expected` is silence, which is how a hook agrees.
    fn judge(&self, command: &str, expected: &str) {
        let answer = self.send(json!({
            "hook_event_name": "PreToolUse",
            "tool_name": "Bash",
            "tool_input": { "command": command },
        }));
        assert!(answer.contains(expected) && answer.is_empty() == expected.is_empty(), "{answer}");
    }

    fn send(&self, mut event: Value) -> String {
        event["session_id"] = self.session.into();
        event["cwd"] = json!(self.hook.home.path().join("project"));
        self.hook.printed(&[], &event, "")
    }
}
