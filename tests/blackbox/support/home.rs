use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use rustix::pty;
use serde_json::Value;
use tempfile::TempDir;

use super::{Client, Era, Gateway, guest};

/// A `CREEL_HOME`, with a user's home and a working directory beside it.
pub struct Home {
    root: TempDir,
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
        Self { root, variables: Vec::new() }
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
    }

    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_creel"));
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
        let near = pty::openpt(
            pty::OpenptFlags::RDWR | pty::OpenptFlags::NOCTTY | pty::OpenptFlags::CLOEXEC,
        )
        .unwrap();
        pty::grantpt(&near).and_then(|()| pty::unlockpt(&near)).unwrap();
        let far = File::options()
            .read(true)
            .write(true)
            .open(pty::ptsname(&near, []).unwrap().to_str().unwrap())
            .unwrap();
        let mut process = self
            .command(arguments)
            .stdin(far.try_clone().unwrap())
            .stderr(far.try_clone().unwrap())
            .stdout(far)
            .spawn()
            .unwrap();
        let (mut terminal, mut shown) = (File::from(near), Vec::new());
        writeln!(terminal, "{answer}").unwrap();
        // Linux reports the far end's closing as an error.
        let _ = terminal.read_to_end(&mut shown);
        process.wait().unwrap();
        String::from_utf8(shown).unwrap()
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
