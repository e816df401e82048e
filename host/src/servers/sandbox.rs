//! Confines a process on Linux, with no privilege: Landlock for files and signals, and seccomp for
//! sockets, of which Landlock covers only TCP, and for what `attributes` deals with.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, RulesetError, RulesetStatus, Scope, path_beneath_rules,
};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule, TargetArch,
};

use super::attributes;
use super::launch::Confinement;
use super::privileges::{drop_capabilities, with_x32};

/// The first that keeps a process from truncating files. It came with Linux 6.2.
const REQUIRED: ABI = ABI::V3;

/// Adds signals and the control of devices, where the kernel has them.
const WANTED: ABI = ABI::V6;

/// The bits of a socket's type that are not flags.
const SOCKET_TYPE_MASK: u64 = 0xf;

pub struct Sandbox {
    rules: RulesetCreated,
    filter: BpfProgram,
}

/// The error says what is missing.
pub fn require_support() -> Result<(), String> {
    architecture()?;
    let created = empty_rules().map(drop);
    created.map_err(|_| "this kernel has no Landlock, or one from before Linux 6.2".into())
}

fn architecture() -> Result<TargetArch, String> {
    let name = std::env::consts::ARCH;
    name.try_into().map_err(|_| format!("the sandbox does not know the {name} architecture"))
}

fn empty_rules() -> Result<RulesetCreated, RulesetError> {
    Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_all(REQUIRED))?
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(AccessFs::from_all(WANTED))?
        .scope(Scope::from_all(WANTED))?
        .create()
}

impl Sandbox {
    /// The calling thread can no longer change the attributes of files outside the sandbox either.
    pub fn prepare(confinement: &Confinement) -> io::Result<Self> {
        let Confinement { readable, writable, ordinary, hidden, network } = confinement;
        let readable =
            ordinary.iter().flat_map(|path| without(path, hidden)).chain(readable.clone());
        let changes = AccessFs::from_all(WANTED) & !(AccessFs::MakeBlock | AccessFs::MakeChar);
        let rules = empty_rules()
            .and_then(|it| it.add_rules(path_beneath_rules(readable, AccessFs::from_read(WANTED))))
            .and_then(|it| it.add_rules(path_beneath_rules(writable, changes)));
        let architecture = architecture().map_err(io::Error::other)?;
        // The others are devices, which it may only write to.
        let folders = writable.iter().filter(|path| path.is_dir()).cloned().collect();
        attributes::confine_to(folders, architecture)?;
        let filter = filter(*network, architecture);
        Ok(Self {
            rules: rules.map_err(io::Error::other)?,
            filter: filter.map_err(io::Error::other)?,
        })
    }

    /// Binds this process and all that it starts, for good.
    pub fn enter(self) -> io::Result<()> {
        drop_capabilities()?;
        let status = self.rules.restrict_self().map_err(io::Error::other)?;
        if status.ruleset == RulesetStatus::NotEnforced {
            return Err(io::ErrorKind::Unsupported.into());
        }
        seccompiler::apply_filter(&self.filter).map_err(io::Error::other)
    }
}

/// Landlock cannot take a path out of a rule, so a folder that holds a hidden one is given entry by
/// entry. A link is left out: what it leads to has its own rule, or must not be opened.
fn without(path: &Path, hidden: &[PathBuf]) -> Vec<PathBuf> {
    if !hidden.iter().any(|it| it.starts_with(path)) {
        return vec![path.into()];
    }
    if hidden.iter().any(|it| it == path) {
        return Vec::new();
    }
    let entries = path.read_dir().into_iter().flatten().flatten();
    let entries = entries.filter(|entry| entry.file_type().is_ok_and(|it| !it.is_symlink()));
    entries.flat_map(|entry| without(&entry.path(), hidden)).collect()
}

/// No server gets a Unix socket, as Docker's or the desktop's would run anything for it.
fn filter(network: bool, architecture: TargetArch) -> Result<BpfProgram, BackendError> {
    let is_not = |value: i32| {
        SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Ne, value as u64)
    };
    // Netlink tells a process the machine's own addresses, which ordinary libraries ask for.
    let families = [libc::AF_NETLINK, libc::AF_INET, libc::AF_INET6];
    let allowed = if network { &families[..] } else { &families[..1] };
    let other_family =
        SeccompRule::new(allowed.iter().copied().map(is_not).collect::<Result<_, _>>()?)?;
    // One of a pair of datagram sockets can be pointed at any other socket.
    let of_type = |kind: i32| {
        let test = SeccompCmpOp::MaskedEq(SOCKET_TYPE_MASK);
        SeccompRule::new(vec![SeccompCondition::new(
            1,
            SeccompCmpArgLen::Dword,
            test,
            kind as u64,
        )?])
    };
    let refused = BTreeMap::from([
        (libc::SYS_socket, vec![other_family]),
        (libc::SYS_socketpair, vec![of_type(libc::SOCK_DGRAM)?, of_type(libc::SOCK_RAW)?]),
        // A ring makes sockets unseen, and the kernel's keyrings hold the user's credentials.
        (libc::SYS_io_uring_setup, Vec::new()),
        (libc::SYS_add_key, Vec::new()),
        (libc::SYS_keyctl, Vec::new()),
        (libc::SYS_request_key, Vec::new()),
    ]);
    let refused = with_x32(refused, architecture);
    let refusal = SeccompAction::Errno(libc::ENETUNREACH as u32);
    SeccompFilter::new(refused, SeccompAction::Allow, refusal, architecture)?.try_into()
}
