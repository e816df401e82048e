//! Has `npx` or `uvx` fetch a package, with the network and no grant.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::ServerError;
use super::launch::{Launch, inherited};
use super::local::Local;
use super::pipes::{copy_log, last_words};
use super::runners::Runner;
use crate::capabilities::Console;
use crate::files::{self, FileError, PrivateDir};
use crate::text;

impl Runner {
    /// The folder that holds the package, which is fetched if it is not there.
    pub async fn fetch(&self, local: &Local) -> Result<PathBuf, ServerError> {
        let arguments = self.fetching(local.arguments.iter().map(|it| it.expose()));
        let name = format!("packages-{}", &text::digest(arguments.join("\n"))[..16]);
        let (packages, fetched) = (local.folder.join(&name), format!("{name}.fetched"));
        let folder = PrivateDir::create(&local.folder)?;
        let _lock = files::lock_when_free(&folder, "packages.lock", FETCH_TIMEOUT).await?;
        if packages.is_dir() && folder.path(&fetched).exists() {
            return Ok(local.private_folder(&name)?);
        }
        // Nothing that the server has written may run with the network.
        let _ = std::fs::remove_file(folder.path(&fetched));
        if packages.exists() {
            std::fs::remove_dir_all(&packages).map_err(FileError::at(&packages))?;
        }
        let packages = local.private_folder(&name)?;
        let mut launch = local.bare_launch(Some(&packages))?;
        launch.arguments = arguments;
        launch.allow_network();
        self.keep_in(&packages, &mut launch);
        let is_its_own = |name: &str| name.to_ascii_lowercase().starts_with(self.variable_prefix);
        let own = local.variables.iter().filter(|(name, _)| is_its_own(name));
        let own = own.map(|(name, value)| (name.clone(), value.expose().into()));
        launch.variables.extend(inherited(&PROXY_VARIABLES).chain(own));
        // A package that is named by its path must be read from there.
        if let Some(confinement) = &mut launch.confinement {
            let paths = launch.arguments.iter().map(Path::new).filter(|it| it.is_absolute());
            confinement.ordinary.extend(paths.filter_map(|path| path.canonicalize().ok()));
        }
        run_to_end(&launch).await.inspect_err(|_| _ = std::fs::remove_dir_all(&packages))?;
        folder.write(&fetched, b"")?;
        Ok(packages)
    }
}

pub(super) async fn run_to_end(launch: &Launch) -> Result<(), ServerError> {
    let mut process = launch.spawn()?;
    // Waiting would close its input, and the keeper would then stop it.
    let _input = process.stdin.take();
    process.stdout.take().map(|output| tokio::spawn(copy_log(output, Console::default())));
    let ending = async {
        let log = copy_log(process.stderr.take()?, Console::default()).await;
        (!process.wait().await.is_ok_and(|status| status.success())).then_some(log)
    };
    let cause = match tokio::time::timeout(FETCH_TIMEOUT, ending).await {
        Ok(None) => return Ok(()),
        Ok(Some(log)) => {
            format!("Check its name and the network. The log ends: {}", last_words(&log))
        }
        Err(_) => "It took too long. Check the network".into(),
    };
    Err(ServerError::Start(format!("its package was not fetched. {cause}")))
}

pub(super) const FETCH_TIMEOUT: Duration = Duration::from_mins(10);

pub(super) const PROXY_VARIABLES: [&str; 6] =
    ["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"];
