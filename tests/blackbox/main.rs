//! Tests of the `creel` binary from the outside, with real guests.

mod approvals;
mod audit;
mod cli;
mod config;
mod credentials;
mod environment;
mod fail_closed;
mod gateway_link;
mod http;
mod memory;
mod packaging;
mod policy;
mod policy_tools;
mod quotas;
mod sandbox;
mod secrets;
mod stdio;
mod support;
mod swap;
mod tool_lists;
