//! The servers that are compared, each in a scratch home.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

use crate::server::Server;

/// The default policy, with the rate check on but out of the benchmark's reach.
pub const UNTHROTTLED: &str = "policy.defaults.rate = \"100000000/s\"\n";

pub struct Subject {
    pub home: TempDir,
    program: PathBuf,
    arguments: Vec<String>,
    pub variables: Vec<(&'static str, String)>,
    speaks_mcp: bool,
}

pub fn absolute(path: impl AsRef<Path>) -> PathBuf {
    std::path::absolute(path).unwrap()
}

pub fn guest(name: &str) -> PathBuf {
    absolute(format!("target/guests/wasm32-unknown-unknown/guest/guest_{name}.wasm"))
}

impl Subject {
    fn new(program: PathBuf, arguments: &[&str], speaks_mcp: bool) -> Self {
        // On the checkout's disk, as a real home would be, and not in memory.
        let home = tempfile::tempdir_in(absolute("target")).unwrap();
        Self {
            home,
            program,
            arguments: arguments.iter().map(ToString::to_string).collect(),
            variables: Vec::new(),
            speaks_mcp,
        }
    }

    pub fn bare_pipe() -> Self {
        Self::new(std::env::current_exe().unwrap().with_file_name("bare-pipe"), &[], false)
    }

    /// Passes bytes to a server and back, and does nothing else.
    pub fn bare_relay(server: &Path) -> Self {
        let mut relay = Self::installed(Self::bare_pipe().program.to_str().unwrap(), &[]);
        relay.variables.push(("RELAY_TO", server.to_str().unwrap().into()));
        relay
    }

    pub fn act() -> Self {
        let guest = absolute("target/tools/act/echo.wasm");
        Self::new(
            absolute("target/tools/act/bin/act"),
            &["run", "--mcp", guest.to_str().unwrap()],
            true,
        )
    }

    /// The hook of cc-safety-net, a guard of commands that runs on Node.
    pub fn safety_net() -> Self {
        let program = absolute("target/tools/cc-safety-net/node_modules/.bin/cc-safety-net");
        let mut subject = Self::new(program, &["hook", "--coding-cli"], false);
        subject.variables.push(("PATH", std::env::var("PATH").unwrap()));
        subject
    }

    /// Another server or a proxy, which may need Node.
    pub fn installed(program: &str, arguments: &[&str]) -> Self {
        let mut subject = Self::new(absolute(program), arguments, true);
        subject.variables.push(("PATH", std::env::var("PATH").unwrap()));
        subject
    }

    pub fn creel(config: &str, arguments: &[&str]) -> Self {
        let subject = Self::new(
            std::env::var_os("CREEL_BIN").expect("CREEL_BIN is set").into(),
            arguments,
            true,
        );
        subject.configure(config);
        subject
    }

    /// Creel with its built-ins and the echo guest.
    pub fn creel_echo(config: &str) -> Self {
        Self::creel(
            &format!("{UNTHROTTLED}components.echo.source = {:?}\n{config}", guest("echo")),
            &[],
        )
    }

    pub fn configure(&self, config: &str) {
        let beside = self.home.path().join("creel.toml.new");
        std::fs::write(&beside, config).unwrap();
        std::fs::rename(beside, self.home.path().join("creel.toml")).unwrap();
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(&self.program);
        command
            .args(&self.arguments)
            .args(arguments)
            .current_dir(self.home.path())
            .env_clear()
            .envs(self.variables.iter().cloned());
        command.env("HOME", self.home.path()).env("CREEL_HOME", self.home.path());
        command
    }

    pub fn start(&self) -> Server {
        let server = Server::spawn(self.command(&[]));
        if self.speaks_mcp { server.shake_hands() } else { server }
    }

    pub fn start_without_session(&self) -> Server {
        let server = Server::spawn(self.command(&[]));
        if self.speaks_mcp { server.discover() } else { server }
    }

    /// Runs a command to its end. What it prints must hold `expected`.
    pub fn finish(&self, arguments: &[&str], input: &Value, expected: &str) {
        self.printed(arguments, input, expected);
    }

    /// Like `finish`, and returns what it printed.
    pub fn printed(&self, arguments: &[&str], input: &Value, expected: &str) -> String {
        let mut command = self.command(arguments);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        // A command that takes no input may have ended already.
        let _ = child.stdin.take().unwrap().write_all(input.to_string().as_bytes());
        let output = child.wait_with_output().unwrap();
        let is_expected_denial = expected.ends_with("DENIED");
        let printed = String::from_utf8_lossy(&output.stdout);
        assert!(
            (output.status.success() || is_expected_denial) && printed.contains(expected),
            "{output:?}"
        );
        printed.into_owned()
    }

    /// Has the program read from disk afresh. How much of a program counts as resident depends on
    /// how its file last came into the page cache, and a linker's way differs from an installer's.
    pub fn evicted(self) -> Self {
        assert!(Command::new("sync").arg(&self.program).status().unwrap().success());
        let input = format!("if={}", self.program.display());
        assert!(
            Command::new("dd")
                .args([&input, "iflag=nocache", "count=0", "status=none"])
                .status()
                .unwrap()
                .success()
        );
        self
    }

    /// Fills the subject's cache.
    pub fn warmed(self) -> Self {
        self.start()
            .ask(&crate::server::Request::new("tools/list", serde_json::json!({})), "tools");
        self
    }
}
