//! Puts a made-up secret into a source file, in one of the ways in which its language spells one.

use std::ops::Range;

use crate::corpus::Language;

const PYTHON: [&str; 10] = [
    "db_password = \"§\"",
    "API_KEY = '§'",
    "    self.client_secret: str = \"§\"",
    "    client = Client(user=user, password=\"§\", timeout=5)",
    "    headers = {\"Authorization\": \"Bearer §\"}",
    "SECRET_KEY = os.environ.get(\"SECRET_KEY\", \"§\")",
    "    config[\"auth_token\"] = b\"§\"",
    "DATABASE_URL = \"postgresql://app:§@db.internal:5432/app\"",
    "    pw = input(\"Password: \") or \"§\"",
    "# export SMTP_PW=§",
];
const RUST: [&str; 8] = [
    "    let password = String::from(\"§\");",
    "const API_KEY: &str = \"§\";",
    "        client_secret: Some(\"§\".to_string()),",
    "    let token = env::var(\"TOKEN\").unwrap_or_else(|_| \"§\".into());",
    "    builder.user(\"app\").password(\"§\");",
    "static SIGNING_KEY: &'static [u8] = b\"§\";",
    "    request.header(\"x-api-key\", \"§\");",
    "    connect(\"host=db user=app password=§\")?;",
];
const JAVASCRIPT: [&str; 8] = [
    "const apiKey = '§';",
    "  password: \"§\",",
    "const secret = process.env.JWT_SECRET || '§';",
    "  this.accessToken = `§`;",
    "export const DB_PASSWORD: string = \"§\";",
    "fetch(url, { headers: { 'X-Auth-Token': '§' } });",
    "client.setPassword('§');",
    "const uri = 'mongodb://root:§@localhost/app';",
];

const ALPHABETS: [&str; 4] = [
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789",
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-",
    "abcdefghijklmnopqrstuvwxyz0123456789",
    "0123456789abcdef",
];

/// FNV-1a, mixed. The standard library's hash may change between releases.
pub fn hash(text: &str) -> u64 {
    let fold = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    mix(text.bytes().fold(0xcbf2_9ce4_8422_2325, fold))
}

fn mix(state: u64) -> u64 {
    let state = (state ^ state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let state = (state ^ state >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    state ^ state >> 31
}

/// The text with one more line, and where the secret in that line is. The text is the seed.
pub fn plant(text: &str, language: Language) -> (String, Range<usize>) {
    let mut state = hash(text);
    let mut below = |limit: usize| {
        state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        (mix(state) % limit as u64) as usize
    };
    let lines: &[&str] = match language {
        Language::Python => &PYTHON,
        Language::Rust => &RUST,
        Language::JavaScript => &JAVASCRIPT,
    };
    let (before, after) = lines[below(lines.len())].split_once('§').unwrap_or_default();
    let alphabet = ALPHABETS[below(ALPHABETS.len())].as_bytes();
    let length = 12 + below(37);
    let secret: String = (0..length).map(|_| char::from(alphabet[below(alphabet.len())])).collect();
    let starts: Vec<_> = text.match_indices('\n').map(|(at, _)| at + 1).chain([0]).collect();
    let (head, tail) = text.split_at(starts[below(starts.len())]);
    let start = head.len() + before.len();
    ([head, before, &secret, after, "\n", tail].concat(), start..start + length)
}
