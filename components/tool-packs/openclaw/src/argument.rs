//! A tool's arguments: their schema, and how they become a method's params.

use serde_json::{Value, json};

/// The values that an argument takes.
#[derive(Clone, Copy)]
enum Kind {
    Text,
    /// Text, or `null` to clear a setting.
    Clearable,
    Texts,
    Choice(&'static [&'static str]),
    Count {
        most: Option<u64>,
    },
    Flag,
    Object,
    Any,
}

/// What is done with an argument.
#[derive(Clone, Copy, PartialEq)]
pub enum Handling {
    Optional,
    Required,
    /// It has this value unless the caller gives one.
    Default(&'static str),
    /// It is another name for this argument.
    Alias(&'static str),
    /// It is a session's id or key, and becomes this argument, which takes only keys.
    Session(&'static str),
    /// Gateways of protocol 3 would ignore it, so they are not sent it.
    Recent,
    /// No gateway can honour it, for this reason.
    Refused(&'static str),
}

/// One argument of a tool.
#[derive(Clone, Copy)]
pub struct Argument {
    pub name: &'static str,
    pub handling: Handling,
    /// The gateway's param that the tool's function makes of it, if that has another name.
    pub becomes: Option<&'static str>,
    /// What a count is taken to be when it is left out.
    usual: Option<u64>,
    kind: Kind,
    about: &'static str,
}

macro_rules! constructors {
    ($($constructor:ident: $kind:expr,)*) => {$(
        pub const fn $constructor(name: &'static str) -> Argument {
            Argument::new(name, $kind)
        }
    )*};
}

constructors! {
    text: Kind::Text,
    clearable: Kind::Clearable,
    texts: Kind::Texts,
    count: Kind::Count { most: None },
    flag: Kind::Flag,
    object: Kind::Object,
    any: Kind::Any,
}

pub const fn choice(name: &'static str, values: &'static [&'static str]) -> Argument {
    Argument::new(name, Kind::Choice(values))
}

pub const fn count_to(name: &'static str, most: u64) -> Argument {
    Argument::new(name, Kind::Count { most: Some(most) })
}

impl Argument {
    const fn new(name: &'static str, kind: Kind) -> Self {
        Self { name, kind, handling: Handling::Optional, becomes: None, usual: None, about: "" }
    }

    pub const fn about(self, about: &'static str) -> Self {
        Self { about, ..self }
    }

    pub const fn becomes(self, param: &'static str) -> Self {
        Self { becomes: Some(param), ..self }
    }

    pub const fn usually(self, count: u64) -> Self {
        Self { usual: Some(count), ..self }
    }

    pub const fn required(self) -> Self {
        Self { handling: Handling::Required, ..self }
    }

    pub const fn or(self, default: &'static str) -> Self {
        Self { handling: Handling::Default(default), ..self }
    }

    pub const fn alias(self, of: &'static str) -> Self {
        Self { handling: Handling::Alias(of), ..self }
    }

    pub const fn session(self, key: &'static str) -> Self {
        Self { handling: Handling::Session(key), ..self }
    }

    pub const fn recent(self) -> Self {
        Self { handling: Handling::Recent, ..self }
    }

    pub const fn refused(self, reason: &'static str) -> Self {
        Self { handling: Handling::Refused(reason), ..self }
    }

    /// The argument that this one stands in for.
    pub fn target(&self) -> Option<&'static str> {
        match self.handling {
            Handling::Alias(target) | Handling::Session(target) => Some(target),
            _ => None,
        }
    }

    pub fn schema(&self) -> Value {
        let mut schema = match self.kind {
            Kind::Text => json!({ "type": "string" }),
            Kind::Clearable => json!({ "anyOf": [{ "type": "string" }, { "type": "null" }] }),
            Kind::Texts => json!({ "type": "array", "items": { "type": "string" } }),
            Kind::Choice(values) => json!({ "type": "string", "enum": values }),
            Kind::Count { most: None } => json!({ "type": "integer", "minimum": 0 }),
            Kind::Count { most } => json!({ "type": "integer", "minimum": 0, "maximum": most }),
            Kind::Flag => json!({ "type": "boolean" }),
            Kind::Object => json!({ "type": "object" }),
            Kind::Any => json!({}),
        };
        if let Some(usual) = self.usual {
            schema["default"] = usual.into();
        }
        let handling = match self.handling {
            Handling::Default(value) => format!("Default: {value}"),
            Handling::Alias(target) => format!("Same as {target}."),
            Handling::Session(key) => format!("A session's id, in place of {key}."),
            Handling::Refused(_) => "Not supported; leave it out.".into(),
            Handling::Optional | Handling::Required | Handling::Recent => String::new(),
        };
        let description = format!("{} {handling}", self.about);
        if !description.trim().is_empty() {
            schema["description"] = description.trim().into();
        }
        schema
    }
}
