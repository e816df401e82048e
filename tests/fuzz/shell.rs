//! Any command is analysed and judged quickly and without a panic. None is ever run.
#![no_main]

use creel_sdk::facts::Facts;
use creel_security_policy::guards::{destructive, secret_files};
use creel_shell::{Place, analyse};

const DIRECTORY: &str = "/nowhere/app";
const HOME: &str = "/nowhere/ada";

libfuzzer_sys::fuzz_target!(|command: &str| {
    let analysis = analyse(command, &Place { directory: DIRECTORY.into(), home: HOME.into() });
    assert!(analysis.paths.iter().all(|touch| touch.path.starts_with('/')));
    let facts = serde_json::from_value(serde_json::to_value(analysis).unwrap()).unwrap();
    let facts = Facts { directory: DIRECTORY.into(), home: HOME.into(), ..facts };
    let objections = [destructive::objection(&facts), secret_files::objection(&facts)];
    assert!(!facts.is_too_large || objections.iter().all(Option::is_some));
});
