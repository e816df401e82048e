//! Creel's entries in the MCP clients' files.

use std::path::Path;

use super::{Findings, Mark};
use crate::clients::{Client, ClientFile};

const PART: &str = "clients";

pub fn check(findings: &mut Findings) {
    for client in Client::ALL {
        // A client's broken file is not Creel's fault, and `creel connect` explains it.
        let Some(Ok(file)) = client.usual_path().map(|path| ClientFile::load(&path)) else {
            continue;
        };
        let (name, entry) = (client.name(), client.entry(&file));
        let Some(program) = entry["command"].as_str().map(Path::new) else { continue };
        let shown = program.display();
        if program.is_absolute() && !program.exists() {
            let text = format!("{name} starts {shown}, which is gone. Run `creel connect {name}`.");
            findings.add(Mark::Fault, PART, text);
        } else {
            findings.add(Mark::Fine, PART, format!("{name} starts {shown}."));
        }
    }
}
