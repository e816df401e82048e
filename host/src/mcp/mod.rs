//! The Model Context Protocol, served on stdio and HTTP.

mod admission;
mod approval;
mod bearer;
mod browsers;
mod calls;
mod checks;
mod connections;
mod convert;
mod endpoint;
mod handler;
pub mod http;
mod lines;
mod metrics;
mod notices;
mod offers;
mod outlet;
mod rounds;
mod seal;
mod server;
mod session_store;
mod sessions;
mod skills;
mod standard_streams;
pub mod stdio;

pub use convert::listing_json;

#[derive(Debug, thiserror::Error)]
pub enum ServeError {
    #[error("The MCP handshake failed: {0}. Start Creel from an MCP client, or try `creel call`.")]
    Handshake(String),
    #[error("Cannot listen on {address}: {source}. Choose another --http-host or --http-port.")]
    Listen { address: String, source: std::io::Error },
    #[error(
        "--no-auth works on loopback alone, and {0} is not. Leave it out, and give clients the bearer from `creel token --bearer`."
    )]
    OpenToTheNetwork(std::net::SocketAddr),
}
