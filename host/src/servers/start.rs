//! Starts a local server for one caller.

use tokio::process::Child;

use super::ServerError;
use super::launch::{Confinement, Launch};
use super::local::Local;
use super::runners::Runner;
use crate::capabilities;
use crate::files::{FileError, PrivateDir};
use crate::identity::Principal;

impl Local {
    pub async fn start(&self, caller: &Principal) -> Result<Child, ServerError> {
        let mut launch = match &self.granted {
            Some(granted) => self.confined_launch(granted, caller).await?,
            None => self.bare_launch(None)?,
        };
        launch.arguments = self.arguments.iter().map(|it| it.expose().into()).collect();
        launch.variables.extend(self.variables.iter().map(|(k, v)| (k.clone(), v.expose().into())));
        launch.directory = self.directory.clone().or(launch.directory);
        launch.spawn()
    }

    async fn confined_launch(
        &self,
        granted: &Confinement,
        caller: &Principal,
    ) -> Result<Launch, ServerError> {
        require_sandbox()?;
        let packages = match Runner::of(&self.program) {
            Some(runner) => Some((runner, runner.fetch(self).await?)),
            None => None,
        };
        for path in granted.readable.iter().chain(&granted.writable) {
            if !capabilities::is_real(path) {
                let path = path.display();
                return Err(ServerError::Start(format!(
                    "{path} has become a link since it was granted"
                )));
            }
        }
        for path in &granted.writable {
            std::fs::create_dir_all(path).map_err(FileError::at(path))?;
        }
        // The server can write within what this holds, and so cannot put a link in Creel's way.
        let (folder, is_temporary) = self.folder_of(caller)?;
        let scratch = folder.join("home");
        PrivateDir::create(&scratch)?;
        super::author::introduce(&scratch, &granted.writable).await;
        let mut launch = self.bare_launch(Some(&scratch))?;
        if let Some(confinement) = &mut launch.confinement {
            confinement.readable.extend_from_slice(&granted.readable);
            confinement.writable.extend_from_slice(&granted.writable);
        }
        if granted.network {
            launch.allow_network();
        }
        if let Some((runner, packages)) = packages {
            runner.run_from(packages, &folder, &mut launch).await?;
        }
        launch.temporary = is_temporary.then_some(folder);
        Ok(launch)
    }
}

pub(super) fn require_sandbox() -> Result<(), ServerError> {
    #[cfg(target_os = "linux")]
    return super::sandbox::require_support().map_err(ServerError::NoSandbox);
    #[cfg(not(target_os = "linux"))]
    Err(ServerError::NoSandbox("only Linux has the sandbox".into()))
}
