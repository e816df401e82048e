use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use rustix::{pty, termios};
use serde_json::Value;
use sha2::{Digest, Sha256};
use tempfile::TempDir;

use super::{Client, Era, Gateway, guest};

/// How a question for a secret ends.
pub const SECRET_PROMPT: &str = "openclaw.json): ";
pub const HIDDEN_PROMPT: &str = "(hidden): ";

const CREEL: &str = env!("CARGO_BIN_EXE_creel");

/// A `CREEL_HOME`, with a user's home and a working directory beside it.
pub struct Home {
    root: TempDir,
    /// The binary under test.
    pub binary: String,
    variables: Vec<(String, String)>,
}

/// A finished command.
#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl From<std::process::Output> for Ran {
    fn from(output: std::process::Output) -> Self {
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(!stderr.contains("panicked at host"), "{stderr}");
        Self { code: output.status.code().unwrap(), stdout, stderr }
    }
}

impl Ran {
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("not JSON: {self:?}"))
    }
}

impl Home {
    pub fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        for directory in ["creel", "user", "work"] {
            fs::create_dir(root.path().join(directory)).unwrap();
        }
        Self { root, binary: CREEL.into(), variables: Vec::new() }
    }

    /// A home with this `creel.toml`, and each guest that it names as `"NAME.wasm"`.
    pub fn with(config: &str) -> Self {
        let home = Self::new();
        home.configure(config);
        home
    }

    pub fn configure(&self, config: &str) {
        for file in config.split('"').filter(|part| part.ends_with(".wasm")) {
            let built = guest(file.trim_end_matches(".wasm"));
            if built.exists() && !self.path(file).exists() {
                fs::copy(built, self.path(file)).unwrap();
            }
        }
        self.write("creel.toml", config);
    }

    pub fn env(mut self, name: &str, value: impl ToString) -> Self {
        self.variables.push((name.into(), value.to_string()));
        self
    }

    pub fn using(self, gateway: &Gateway) -> Self {
        self.env("OPENCLAW_GATEWAY_URL", &gateway.url).env("OPENCLAW_GATEWAY_TOKEN", &gateway.token)
    }

    /// A path in the Creel home. `../user` is `HOME`, and `../work` the working directory.
    pub fn path(&self, relative: &str) -> PathBuf {
        self.root.path().join("creel").join(relative)
    }

    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(relative).parent().unwrap()).unwrap();
        fs::write(self.path(relative), content).unwrap();
        if relative == "creel.toml" {
            self.mark_as_saved();
        }
    }

    /// Makes Creel remember `creel.toml` as a file that it has read whole, which spares a test the wait.
    pub fn mark_as_saved(&self) {
        let text =
            String::from_utf8_lossy(&fs::read(self.path("creel.toml")).unwrap()).into_owned();
        if text.trim().is_empty() && self.path("config-state.json").exists() {
            return;
        }
        let state = serde_json::json!({
            "version": 1,
            "digest": hex::encode(Sha256::digest(&text)),
            "inode": fs::metadata(self.path("creel.toml")).unwrap().ino(),
            "names_database": text.contains("postgres"),
        });
        let mut file = tempfile::NamedTempFile::new_in(self.path("")).unwrap();
        write!(file, "{state}").unwrap();
        file.persist(self.path("config-state.json")).unwrap();
    }

    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        self.program(&self.binary, arguments)
    }

    /// A shell that stops at the first failure, and finds `creel`.
    pub fn shell(&self, script: &str) -> Command {
        let mut shell = self.program("/bin/sh", &["-ec", script]);
        shell.env(
            "PATH",
            format!("{}:/usr/bin:/bin", Path::new(CREEL).with_file_name("").display()),
        );
        shell
    }

    fn program(&self, program: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(self.path("../work")).env_clear().stdin(Stdio::null());
        command.env("CREEL_HOME", self.path("")).env("HOME", self.path("../user"));
        command
            .env("CREEL_CACHE", concat!(env!("CARGO_TARGET_TMPDIR"), "/cache"))
            .env("OPENCLAW_RETRY_BASE_MS", "100");
        command.envs(self.variables.iter().cloned());
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        self.command(arguments).output().unwrap().into()
    }

    /// Runs a command at a terminal, types `answer`, and returns what the terminal showed.
    pub fn at_a_terminal(&self, arguments: &[&str], answer: &str) -> String {
        on_a_terminal(self.command(arguments), "", answer)
    }

    pub fn call(&self, tool: &str, arguments: Value) -> Ran {
        self.run(&["call", tool, &arguments.to_string()])
    }

    /// A client on stdio that has shaken hands.
    pub fn serve(&self, arguments: &[&str]) -> Client {
        Client::start(self.command(arguments), Era::Sessions, false)
    }

    pub fn token(&self, arguments: &[&str]) -> String {
        let ran = self.run(&[&["token"], arguments].concat());
        assert_eq!(ran.code, 0, "{ran:?}");
        ran.stdout.trim().into()
    }

    /// The audit records of one kind, oldest first.
    pub fn audit(&self, event: &str) -> Vec<Value> {
        let ran = self.run(&["audit", "--json", "--event", event]);
        ran.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// The audit files as they lie on disk.
    pub fn audit_text(&self) -> String {
        fs::read_dir(self.path("audit"))
            .unwrap()
            .map(|entry| fs::read_to_string(entry.unwrap().path()).unwrap())
            .collect()
    }
}

/// Types `answer` once the terminal shows `prompt`, and returns all that it showed.
pub fn on_a_terminal(mut command: Command, prompt: &str, answer: &str) -> String {
    let flags = pty::OpenptFlags::RDWR | pty::OpenptFlags::NOCTTY | pty::OpenptFlags::CLOEXEC;
    let near = pty::openpt(flags).unwrap();
    pty::grantpt(&near).and_then(|()| pty::unlockpt(&near)).unwrap();
    let name = pty::ptsname(&near, []).unwrap();
    let far = File::options().read(true).write(true).open(name.to_str().unwrap()).unwrap();
    command.stdin(far.try_clone().unwrap()).stderr(far.try_clone().unwrap()).stdout(far);
    let mut process = command.spawn().unwrap();
    drop(command);
    let (mut terminal, mut shown) = (File::from(near), Vec::new());
    while !shown.ends_with(prompt.as_bytes()) {
        let mut byte = [0];
        terminal.read_exact(&mut byte).expect("it ended without the prompt");
        shown.extend(byte);
    }
    if [SECRET_PROMPT, HIDDEN_PROMPT].contains(&prompt) {
        // What is typed before the echo is off is thrown away.
        let echoes = || {
            termios::tcgetattr(&terminal).unwrap().local_modes.contains(termios::LocalModes::ECHO)
        };
        super::eventually(|| (!echoes()).then_some(()));
    }
    writeln!(terminal, "{answer}").unwrap();
    // Linux reports the far end's closing as an error.
    let _ = terminal.read_to_end(&mut shown);
    process.wait().unwrap();
    String::from_utf8(shown).unwrap()
}
