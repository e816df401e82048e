//! Tests of the `creel` binary from the outside, with real guests.

mod approvals;
mod audiences;
mod audit;
mod claude_code;
mod cli;
mod config;
mod connect;
mod credentials;
mod doctor;
mod environment;
mod fail_closed;
mod gateway_link;
mod http;
mod memory;
mod packaging;
mod plugin;
mod policy;
mod policy_tools;
mod quotas;
mod sandbox;
mod secrets;
mod stdio;
mod support;
mod swap;
mod tool_lists;
