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

type Fields = Map<String, Value>;

#[derive(Debug, PartialEq)]
pub struct Document {
    pub name: String,
    /// As JSON.
    pub front_matter: String,
    pub tools: Vec<String>,
    /// The whole file. Its front matter is written anew, so that every reader of YAML finds in it
    /// just what is listed, which MCP clients check.
    pub text: String,
}

impl Document {
    /// The error says what is wrong, and what to do.
    pub fn parse(bytes: &[u8], folder: &str) -> Result<Self, String> {
        let text = str::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
        let text = text.ok_or("SKILL.md is not UTF-8. Save it as that")?;
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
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
        let text = format!("---\n{}---\n\n{body}\n", fields.iter().map(line).collect::<String>());
        Ok(Self {
            name,
            tools: tools(&fields),
            front_matter: Value::Object(fields).to_string(),
            text,
        })
    }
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
    let read = load(yaml).or_else(|flaw| load(&quote_loose_values(yaml)).map_err(|_| flaw));
    match read.map_err(|flaw| format!("the front matter of SKILL.md is not usable YAML: {flaw}"))? {
        Value::Object(fields) => Ok(fields),
        Value::Null => Ok(Fields::new()),
        _ => Err("the front matter of SKILL.md must be lines of `key: value`".into()),
    }
}

/// Agents accept `description: Use when: ...` and `argument-hint: [a] [b]`, which YAML does not.
fn quote_loose_values(yaml: &str) -> String {
    let quote = |line: &str| match line.split_once(": ") {
        Some((key @ ("description" | "argument-hint" | "when_to_use"), value))
            if load(line).is_err() =>
        {
            format!("{key}: {}\n", Value::from(value.trim()))
        }
        _ => format!("{line}\n"),
    };
    yaml.lines().map(quote).collect()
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
            Event::Alias(_) => return Err("it has an alias. Write the value out".into()),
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
        Value::String(text) => text.trim().into(),
        Value::Null => {
            let paragraph = body.lines().skip_while(|it| !is_prose(it)).take_while(is_prose);
            paragraph.collect::<Vec<_>>().join(" ").chars().take(MAX_DESCRIPTION_LEN).collect()
        }
        _ => String::new(),
    };
    if !(1..=MAX_DESCRIPTION_LEN).contains(&description.chars().count()) {
        return Err("SKILL.md needs a `description` that is text, of up to 1,024 characters".into());
    }
    Ok(description)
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
            CLEAN.replace("triage", "'Triage'").replace(": Sorts", ": >\n  Sorts\n "),
        ] {
            assert_eq!(parse(&saved), parse(CLEAN), "{saved:?}");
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
            (b"\xff\xfe-\0".to_vec(), "not UTF-8"),
            (Vec::new(), "no instructions"),
            (b"---\nname: a\nGo.".to_vec(), "has no end"),
            (format!("Title\n{CLEAN}").into_bytes(), "must begin with"),
            (with("x: a: b"), "at line 3"),
            (with("name: b"), "duplicated key"),
            (with("x: &x [1]\ny: *x"), "alias"),
            (with(&format!("x:\n{}1", "- ".repeat(5000))), "nested too deeply"),
            (with("description: [a]"), "`description`"),
        ] {
            let error = Document::parse(&bytes, "a").unwrap_err();
            assert!(error.contains(flaw), "{error}");
        }
    }
}
