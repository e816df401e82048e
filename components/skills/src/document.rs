//! Reads a `SKILL.md` as people and other agents' tools write it, and puts it in standard form.

use serde_json::{Map, Value};
use yaml_rust2::parser::Parser;
use yaml_rust2::{Event, Yaml, YamlLoader};

pub const SKILL_FILE: &str = "SKILL.md";

const MAX_NAME_LEN: usize = 64;
const MAX_DESCRIPTION_LEN: usize = 1024;
const MAX_FRONT_MATTER_LEN: usize = 16 << 10;
const MAX_FRONT_MATTER_DEPTH: usize = 32;

/// How Claude Code and OpenClaw begin the names of Creel's tools.
const TOOL_PREFIXES: [&str; 2] = ["mcp__creel__", "creel__"];

const HAS_ALIAS: &str = "it has an alias. Write the value out";

type Fields = Map<String, Value>;

#[derive(Debug, PartialEq)]
pub struct Document {
    pub name: String,
    /// As JSON.
    pub front_matter: String,
    pub tools: Vec<String>,
    /// The whole file. MCP clients check that its front matter is strict YAML that holds just what is
    /// listed, so where it is not, it is written anew.
    pub text: String,
}

impl Document {
    /// The error says what is wrong, and what to do.
    pub fn parse(bytes: &[u8], folder: &str) -> Result<Self, String> {
        let saved = decode(bytes).ok_or("SKILL.md is not UTF-8. Save it as that")?;
        let text = saved.replace("\r\n", "\n").replace('\r', "\n");
        let (mut fields, body) = split(&text)?;
        let body = body.trim_start_matches('\n').trim_end();
        if body.is_empty() {
            return Err("SKILL.md has no instructions. Write them below its front matter".into());
        }

        let name =
            fields.get("name").and_then(Value::as_str).and_then(slug).or_else(|| slug(folder));
        let name =
            name.ok_or("SKILL.md needs a `name` of up to 64 ASCII letters, digits and hyphens")?;
        let description = describe(&fields, body)?;
        fields.insert("name".into(), name.clone().into());
        fields.insert("description".into(), description.into());

        let line = |(key, value): (&String, &Value)| {
            let is_plain = key.len() > 3 && slug(key).as_ref() == Some(key);
            format!(
                "{}: {value}\n",
                if is_plain { key.clone() } else { Value::from(&**key).to_string() }
            )
        };
        let text = match strict_fields(&saved) {
            Some(Value::Object(written)) if written == fields => saved,
            _ => format!("---\n{}---\n\n{body}\n", fields.iter().map(line).collect::<String>()),
        };
        Ok(Self {
            name,
            tools: tools(&fields),
            front_matter: Value::Object(fields).to_string(),
            text,
        })
    }
}

/// UTF-8, or UTF-16 as Windows saves it, without the byte-order mark.
fn decode(bytes: &[u8]) -> Option<String> {
    let wide = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        let (pairs, odd) = rest.as_chunks();
        let text = char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<_, _>>();
        text.ok().filter(|_| odd.is_empty())
    };
    let text: Option<String> = match bytes {
        [0xff, 0xfe, rest @ ..] => wide(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => wide(rest, u16::from_be_bytes),
        _ => str::from_utf8(bytes).ok().map(|text| text.trim_start_matches('\u{feff}').into()),
    };
    text.filter(|text| !text.contains('\0'))
}

/// The front matter as a reader that forgives nothing finds it.
fn strict_fields(text: &str) -> Option<Value> {
    let mut lines = text.lines();
    lines.next().filter(|line| *line == "---")?;
    let end = lines.clone().position(|line| line.trim_end() == "---")?;
    let yaml: String = lines.by_ref().take(end).flat_map(|line| [line, "\n"]).collect();
    lines.next().filter(|line| *line == "---").and_then(|_| load(&yaml).ok())
}

/// The front matter, which Claude Code lets a skill go without, and the rest.
fn split(text: &str) -> Result<(Fields, &str), String> {
    let is_fence = |line: &str| line.trim_end() == "---";
    let mut lines = text.split_inclusive('\n');
    let opening = lines.by_ref().take_while(|line| line.trim().is_empty()).count();
    if !text.trim_start().lines().next().is_some_and(is_fence) {
        if text.lines().take(8).any(|line| line.starts_with("description:")) {
            return Err("SKILL.md must begin with the `---` that opens its front matter".into());
        }
        return Ok((Fields::new(), text));
    }
    // Blank lines stand for those already passed, so that an error names the file's own line.
    let mut yaml = "\n".repeat(opening + 1);
    while let Some(line) = lines.next() {
        if is_fence(line) {
            return Ok((
                read_yaml(&yaml)?,
                &text[text.len() - lines.map(str::len).sum::<usize>()..],
            ));
        }
        yaml += line;
    }
    Err("the front matter of SKILL.md has no end. Close it with a line of `---`".into())
}

fn read_yaml(yaml: &str) -> Result<Fields, String> {
    if yaml.len() > MAX_FRONT_MATTER_LEN {
        return Err("the front matter of SKILL.md is over 16 KiB. Shorten it".into());
    }
    let read = load(yaml).or_else(|flaw| match &*flaw {
        HAS_ALIAS => Err(flaw),
        _ => load(&quote_loose_values(yaml)).map_err(|_| flaw),
    });
    match read.map_err(|flaw| format!("the front matter of SKILL.md is not usable YAML: {flaw}"))? {
        Value::Object(fields) => Ok(fields),
        Value::Null => Ok(Fields::new()),
        _ => Err("the front matter of SKILL.md must be lines of `key: value`".into()),
    }
}

/// Agents accept `description: Use when: ...` and `globs: *.py`, which YAML does not. An entry that
/// is not YAML is read as text, with the lines that it wraps onto.
fn quote_loose_values(yaml: &str) -> String {
    let starts_entry = |line: &str| {
        let key = line
            .trim_end()
            .split_once(':')
            .filter(|(_, rest)| rest.is_empty() || rest.starts_with(char::is_whitespace));
        key.is_some_and(|(key, _)| {
            key.chars().all(|c| c.is_ascii_alphanumeric() || "-_\"".contains(c))
        })
    };
    let mut entries: Vec<String> = Vec::new();
    for line in yaml.split_inclusive('\n') {
        match entries.last_mut() {
            Some(entry) if !starts_entry(line) => *entry += line,
            _ => entries.push(line.into()),
        }
    }
    let quote = |entry: &String| match entry.split_once(':') {
        // `metadata` limits who sees the skill, so a mistake in it must not pass for text.
        Some((key, value)) if key != "metadata" && starts_entry(entry.lines().next()?) => {
            let read = load(entry)
                .ok()
                .filter(|read| read.is_object() && (key != "description" || read[key].is_string()));
            let lines = value.lines().filter(|line| !line.starts_with('#'));
            let words: Vec<_> = lines.flat_map(str::split_whitespace).collect();
            read.is_none().then(|| format!("{key}: {}\n", Value::from(words.join(" "))))
        }
        _ => None,
    };
    entries.into_iter().map(|entry| quote(&entry).unwrap_or(entry)).collect()
}

/// Aliases and depth are refused first, as either could use up the memory that all skills share.
fn load(yaml: &str) -> Result<Value, String> {
    let flaw = |error: yaml_rust2::ScanError| {
        format!("{}, at line {}", error.info(), error.marker().line())
    };
    let (mut parser, mut depth) = (Parser::new_from_str(yaml), 0);
    loop {
        match parser.next_token().map_err(flaw)?.0 {
            Event::StreamEnd => break,
            Event::Alias(_) => return Err(HAS_ALIAS.into()),
            Event::MappingStart(..) | Event::SequenceStart(..) => depth += 1,
            Event::MappingEnd | Event::SequenceEnd => depth -= 1,
            _ => {}
        }
        if depth > MAX_FRONT_MATTER_DEPTH {
            return Err("it is nested too deeply".into());
        }
    }
    Ok(YamlLoader::load_from_str(yaml)
        .map_err(flaw)?
        .into_iter()
        .next()
        .map_or(Value::Null, to_json))
}

fn to_json(yaml: Yaml) -> Value {
    match yaml {
        Yaml::String(text) => text.into(),
        Yaml::Boolean(truth) => truth.into(),
        Yaml::Integer(number) => number.into(),
        Yaml::Real(_) => yaml.as_f64().into(),
        Yaml::Array(items) => items.into_iter().map(to_json).collect(),
        Yaml::Hash(members) => {
            let key = |key| match to_json(key) {
                Value::String(text) => text,
                other => other.to_string(),
            };
            members.into_iter().map(|(name, value)| (key(name), to_json(value))).collect()
        }
        Yaml::Alias(_) | Yaml::Null | Yaml::BadValue => Value::Null,
    }
}

/// `PDF Tools` and `pdf_tools` are `pdf-tools`.
fn slug(name: &str) -> Option<String> {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let slug = words.collect::<Vec<_>>().join("-").to_ascii_lowercase();
    (name.is_ascii() && (1..=MAX_NAME_LEN).contains(&slug.len())).then_some(slug)
}

/// Without a description, the first paragraph that is no heading serves as one.
fn describe(fields: &Fields, body: &str) -> Result<String, String> {
    let is_prose = |line: &&str| !line.trim().is_empty() && !line.starts_with('#');
    let description = match fields.get("description").unwrap_or(&Value::Null) {
        Value::String(text) if !text.trim().is_empty() => text.clone(),
        Value::Null | Value::String(_) => {
            let paragraph = body.lines().skip_while(|it| !is_prose(it)).take_while(is_prose);
            paragraph.collect::<Vec<_>>().join(" ")
        }
        _ => String::new(),
    };
    if description.is_empty() {
        return Err("SKILL.md needs a `description` that is text".into());
    }
    // Clients refuse a skill whose description is longer.
    Ok(description.chars().take(MAX_DESCRIPTION_LEN).collect())
}

/// Those in `metadata.creel-tools`, and those of Creel's in `allowed-tools`.
fn tools(fields: &Fields) -> Vec<String> {
    fn words(list: Option<&Value>) -> Vec<&str> {
        match list {
            Some(Value::String(text)) => text.split([',', ' ', '\t', '\n']).collect(),
            Some(Value::Array(items)) => items.iter().flat_map(|it| words(Some(it))).collect(),
            _ => Vec::new(),
        }
    }
    fn own(name: &str) -> Option<&str> {
        TOOL_PREFIXES.iter().find_map(|prefix| name.strip_prefix(prefix))
    }
    let needed = words(fields.get("metadata").and_then(|it| it.get("creel-tools")));
    let allowed = words(fields.get("allowed-tools")).into_iter().filter_map(own);
    let names = needed.into_iter().map(|name| own(name).unwrap_or(name));
    let names = names.chain(allowed.filter(|name| !name.contains('*')));
    names.filter(|name| !name.is_empty()).map(String::from).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const CLEAN: &str = "---\nname: triage\ndescription: Sorts alerts.\n---\n\n# Triage\n\nSort.\n";

    fn parse(text: &str) -> Document {
        Document::parse(text.as_bytes(), "folder").unwrap()
    }

    fn fields(text: &str) -> Value {
        serde_json::from_str(&parse(text).front_matter).unwrap()
    }

    #[test]
    fn a_file_as_people_save_it_reads_like_a_clean_one() {
        for saved in [
            format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
            CLEAN.replace('\n', "\r"),
            format!("\n \n{CLEAN}\n\n"),
            CLEAN.replace("---\n", "---  \n"),
            CLEAN.replace("triage", "'Triage'").replace(": Sorts", ": >-\n  Sorts\n "),
        ] {
            assert_eq!(fields(&saved), fields(CLEAN), "{saved:?}");
            let served = parse(&saved).text;
            assert_eq!(strict_fields(&served), Some(fields(CLEAN)), "{served:?}");
            assert!(served.contains("# Triage") && served.contains("Sort."), "{served:?}");
        }
        let units = || "\u{feff}".encode_utf16().chain(CLEAN.encode_utf16());
        for order in [u16::to_le_bytes, u16::to_be_bytes] {
            let bytes: Vec<_> = units().flat_map(order).collect();
            assert_eq!(Document::parse(&bytes, "folder").unwrap().text, CLEAN);
        }
    }

    #[test]
    fn a_file_that_clients_accept_is_served_as_it_is() {
        let text =
            "---\n# Mine.\ndescription: >\n  Sorts\n  alerts.\nname: 'triage'\n---\nGo.  \n\n";
        for saved in [text.into(), text.replace('\n', "\r\n")] {
            assert_eq!(parse(&saved).text, saved);
        }
    }

    #[test]
    fn any_value_that_is_not_yaml_is_read_as_text() {
        let long = "é".repeat(1100);
        for (entry, key, expected) in [
            (
                "description: Sorts alerts.\n  Use when: it rains",
                "description",
                "Sorts alerts. Use when: it rains",
            ),
            (
                "description: Use when:\nit rains, as in: May",
                "description",
                "Use when: it rains, as in: May",
            ),
            ("description: \"Rain\" or snow", "description", "\"Rain\" or snow"),
            ("description:\u{a0}Rain.", "description", "Rain."),
            ("globs: *.py", "globs", "*.py"),
            ("author: @ada", "author", "@ada"),
            (&format!("description: {long}"), "description", &long[..2 * MAX_DESCRIPTION_LEN]),
        ] {
            let text = format!("---\nname: a\n{entry}\ntags:\n- b\n---\nGo.");
            assert_eq!(
                (&fields(&text)[key], &fields(&text)["tags"]),
                (&json!(expected), &json!(["b"]))
            );
            assert_eq!(strict_fields(&parse(&text).text), Some(fields(&text)));
        }
    }

    #[test]
    fn claude_codes_loose_front_matter_is_read_and_served_as_strict_yaml() {
        let loose = "---\ndescription: Use when: it rains\nargument-hint: [a] [b]\nallowed-tools: Read, Bash(git:*), mcp__creel__kb_search mcp__creel__*\n---\nGo.";
        let (document, fields) = (parse(loose), fields(loose));
        assert_eq!((&*document.name, &*document.tools), ("folder", &["kb_search".to_owned()][..]));
        assert_eq!(fields["description"], "Use when: it rains");
        assert_eq!(fields["argument-hint"], "[a] [b]");
        assert_eq!(load(document.text.split("---").nth(1).unwrap()).unwrap(), fields);
    }

    #[test]
    fn openclaws_metadata_is_kept() {
        let text = "---\nname: a\ndescription: b\nmetadata:\n  {\n    \"openclaw\": { \"os\": [\"linux\",], },\n  }\n---\nGo.";
        assert_eq!(fields(text)["metadata"], json!({ "openclaw": { "os": ["linux"] } }));
    }

    #[test]
    fn without_front_matter_the_folder_and_the_first_paragraph_stand_in() {
        let expected = json!({ "name": "folder", "description": "Sorts alerts." });
        assert_eq!(fields("# Triage\n\nSorts\nalerts.\n\nGo."), expected);
    }

    #[test]
    fn a_broken_file_is_told_its_flaw() {
        let with = |line: &str| format!("---\nname: a\n{line}\n---\nGo.").into_bytes();
        for (bytes, flaw) in [
            (b"caf\xe9".to_vec(), "not UTF-8"),
            (Vec::new(), "no instructions"),
            (b"---\nname: a\nGo.".to_vec(), "has no end"),
            (format!("Title\n{CLEAN}").into_bytes(), "must begin with"),
            (with("metadata: a: b"), "at line 3"),
            (with("name: b"), "duplicated key"),
            (with("x: &x [1]\ny: *x"), "alias"),
            (with(&format!("metadata:\n{}1", "- ".repeat(5000))), "nested too deeply"),
            (with("description: [a]"), "`description`"),
        ] {
            let error = Document::parse(&bytes, "a").unwrap_err();
            assert!(error.contains(flaw), "{error}");
        }
    }
}
