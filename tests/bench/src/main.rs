//! Times Creel beside its peers, and prints Markdown. Run it from the repository's root, through
//! `make bench`. Every answer that is timed is also checked.

mod echo;
mod gateway;
mod large;
mod launch;
mod report;
mod server;
mod subject;

fn main() {
    let benchmarks: [(&str, fn()); 4] = [
        ("echo", echo::run),
        ("large", large::run),
        ("launch", launch::run),
        ("gateway", gateway::run),
    ];
    let wanted: Vec<_> = std::env::args().skip(1).collect();
    for (name, run) in benchmarks {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            run();
        }
    }
}
