//! Times Creel beside its peers, and prints Markdown. Run it from the repository's root, through
//! `make bench`. Every answer that is timed is also checked.

mod chart;
mod crowd;
mod echo;
mod features;
mod gateway;
mod guards;
mod history;
mod http;
mod ingest;
mod large;
mod launch;
mod memory;
mod records;
mod report;
mod server;
mod servers;
mod subject;

fn main() {
    let benchmarks: [(&str, fn()); _] = [
        ("echo", echo::run),
        ("crowd", crowd::run),
        ("large", large::run),
        ("launch", launch::run),
        ("servers", servers::run),
        ("features", features::run),
        ("guards", guards::run),
        ("records", records::run),
        ("gateway", gateway::run),
        ("memory", memory::run),
        ("history", history::run),
        ("ingest", ingest::run),
    ];
    let wanted: Vec<_> = std::env::args().skip(1).collect();
    for (name, run) in benchmarks {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            run();
        }
    }
    chart::save();
}
