//! A subscriber that stores every delivery, repeats too, and fails as a payload or its
//! configuration says.

use creel_sdk::sql::Database;
use creel_sdk::subscriber::Message;
use creel_sdk::{
    Capability, Component, ConfigError, Failure, NoArguments, Pack, Result, Store, Subscriber, Tool,
};
use serde::Deserialize;

const INBOX: Database = Database("inbox");

#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
#[serde(rename_all = "kebab-case")]
enum Mood {
    /// Does what the payloads `trap`, `spin` and `refuse...` say.
    #[default]
    Touchy,
    Calm,
    Down,
    Broken,
}

#[derive(Deserialize)]
struct Inbox {
    #[serde(default)]
    mood: Mood,
}

impl Component for Inbox {
    type Config = Self;

    fn new(config: Self) -> Result<Self, ConfigError> {
        Ok(config)
    }

    fn capabilities() -> Vec<Capability> {
        vec![Capability::Mqtt("+/in/#".into()), Capability::Sql(Store::writable(INBOX.0))]
    }
}

impl Subscriber for Inbox {
    fn deliver(&mut self, messages: Vec<Message>) -> Result<()> {
        assert!(self.mood != Mood::Broken, "broken");
        if self.mood == Mood::Down {
            return Err(Failure::unavailable("The inbox is down."));
        }
        let bytes: usize = messages.iter().map(|it| it.topic.len() + it.payload.len()).sum();
        let mut rows = Vec::new();
        for Message { topic, payload } in &messages {
            let text = String::from_utf8_lossy(&payload[..payload.len().min(100)]);
            match &*text {
                _ if self.mood == Mood::Calm => {}
                "trap" => panic!("poison"),
                "spin" => loop {
                    std::hint::black_box(());
                },
                _ if text.starts_with("refuse") => return Err(Failure::invalid(text + ".")),
                _ => {}
            }
            let batch = [messages.len(), bytes].map(|size| (size as i64).into());
            rows.push([[topic.as_str().into(), (*text).into()], batch].concat());
        }
        INBOX.transaction(|inbox| {
            inbox.execute("CREATE TABLE IF NOT EXISTS heard (topic, text, batch, bytes)", &[])?;
            inbox.execute_many("INSERT INTO heard VALUES ($1, $2, $3, $4)", &rows).map(drop)
        })
    }
}

impl Pack for Inbox {
    fn tools(&self) -> Vec<Tool> {
        vec![Tool::read("inbox_ping", "Answers.", |_: NoArguments| Ok(String::from("pong")))]
    }
}

creel_sdk::export!(Inbox: tools, subscriber);
