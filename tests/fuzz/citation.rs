//! A memory citation: what is accepted is safe in a URL, and reads back as itself.
#![no_main]

#[allow(dead_code)]
#[path = "../../components/tool-packs/memory/src/citation.rs"]
mod citation;

use citation::Citation;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    let Ok(citation) = Citation::parse(&text) else { return };
    assert!(!citation.id.is_empty() && text.contains(&citation.id));
    assert!(citation.id.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-')));
    assert_eq!(Citation::parse(&citation.to_string()).ok(), Some(citation));
});
