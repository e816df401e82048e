//! Landlock does not cover a file's mode, owner and times. So seccomp hands each change of them to
//! the keeper, which makes it on the server's behalf if the file is in a folder that it may write to.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use rustix::fs::{self, Mode, OFlags};
use rustix::io::Errno;
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule, TargetArch,
};

use super::privileges::{X32_BIT, drop_capabilities, with_x32};

/// Calls this recent have one number on every architecture.
const SYS_FCHMODAT2: i64 = 452;
const SYS_SETXATTRAT: i64 = 463;
const SYS_REMOVEXATTRAT: i64 = 466;
const SYS_FILE_SETATTR: i64 = 469;

const X32_IOCTL: i64 = X32_BIT | 514;

/// Those that `decode` does not know set extended attributes. The server is told that the file
/// system has none, which programs expect.
const CALLS: [i64; 15] = [
    libc::SYS_fchmod,
    libc::SYS_fchmodat,
    SYS_FCHMODAT2,
    libc::SYS_fchown,
    libc::SYS_fchownat,
    libc::SYS_utimensat,
    libc::SYS_setxattr,
    libc::SYS_lsetxattr,
    libc::SYS_fsetxattr,
    SYS_SETXATTRAT,
    libc::SYS_removexattr,
    libc::SYS_lremovexattr,
    libc::SYS_fremovexattr,
    SYS_REMOVEXATTRAT,
    SYS_FILE_SETATTR,
];

const OLD_CALLS: &[i64] = &[
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chmod,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chown,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_lchown,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_utime,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_utimes,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_futimesat,
];

/// These change a file that is open only for reading: `FS_IOC_SETFLAGS` in both widths,
/// `FS_IOC_FSSETXATTR`, `FS_IOC_ENABLE_VERITY` and `FS_IOC_SET_ENCRYPTION_POLICY`.
const IOCTLS: [u64; 5] = [0x4008_6602, 0x4004_6602, 0x401c_5820, 0x4080_6685, 0x800c_6613];

/// A file as a system call names it.
struct Target {
    /// One of the caller's descriptors, or `AT_FDCWD`.
    base: i32,
    /// The path's address in the caller's memory. With none, `base` itself is meant.
    path: u64,
    flags: i32,
}

enum Change {
    Mode(u32),
    Owner(u32, u32),
    /// The address of two times, and the nanoseconds in a unit of their fractions, if they have any.
    Times(u64, Option<i64>),
}

/// From here on, such changes by this thread and by what it starts succeed only within `folders`.
pub fn confine_to(folders: Vec<PathBuf>, architecture: TargetArch) -> io::Result<()> {
    // The thread that makes the changes must begin before the filter does.
    let (sender, receiver) = std::sync::mpsc::channel::<OwnedFd>();
    std::thread::Builder::new().spawn(move || {
        if let Ok(listener) = receiver.recv()
            && drop_capabilities().is_ok()
        {
            while answer_next(&listener, &folders).is_ok() {}
        }
    })?;
    let filter = filter(architecture).map_err(io::Error::other)?;
    let program =
        libc::sock_fprog { len: filter.len() as u16, filter: filter.as_ptr().cast_mut().cast() };
    let flags =
        libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    // SAFETY: the kernel only copies the program, which outlives the call.
    let listener = unsafe {
        libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1_u64, 0_u64, 0_u64, 0_u64);
        libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &raw const program)
    };
    if listener < 0 {
        // There can be only one listener, and a container may have it. Every change then fails.
        eprintln!("The sandbox cannot let this server change any file's mode or times here.");
        return seccompiler::apply_filter(&filter).map_err(io::Error::other);
    }
    // SAFETY: the call has just opened it, and nothing else owns it.
    let _ = sender.send(unsafe { OwnedFd::from_raw_fd(listener as i32) });
    Ok(())
}

fn filter(architecture: TargetArch) -> Result<BpfProgram, BackendError> {
    let is_request = |request| {
        let condition =
            SeccompCondition::new(1, SeccompCmpArgLen::Dword, SeccompCmpOp::Eq, request);
        SeccompRule::new(vec![condition?])
    };
    let requests = IOCTLS.into_iter().map(is_request).collect::<Result<Vec<_>, _>>()?;
    let mut calls: BTreeMap<_, _> =
        CALLS.iter().chain(OLD_CALLS).map(|call| (*call, Vec::new())).collect();
    calls.extend([libc::SYS_ioctl, X32_IOCTL].map(|call| (call, requests.clone())));
    // The library has no action that notifies, so another stands in for it.
    let (calls, stand_in) = (with_x32(calls, architecture), SeccompAction::Trace(0));
    let mut program: BpfProgram =
        SeccompFilter::new(calls, SeccompAction::Allow, stand_in, architecture)?.try_into()?;
    for step in &mut program {
        if u32::from(step.code) == libc::BPF_RET && step.k == libc::SECCOMP_RET_TRACE {
            step.k = libc::SECCOMP_RET_USER_NOTIF;
        }
    }
    Ok(program)
}

/// Fails only if no more calls can be received.
fn answer_next(listener: &OwnedFd, folders: &[PathBuf]) -> Result<(), Errno> {
    let listener = listener.as_raw_fd();
    // SAFETY: it holds only integers, and the kernel wants them to be zero.
    let mut call: libc::seccomp_notif = unsafe { std::mem::zeroed() };
    // SAFETY: this request fills in one `seccomp_notif`.
    match checked(unsafe { libc::ioctl(listener, libc::SECCOMP_IOCTL_NOTIF_RECV, &raw mut call) }) {
        Err(Errno::INTR | Errno::NOENT) => return Ok(()),
        received => received?,
    }
    let make = || {
        let (target, change) = decode(&call.data).ok_or(Errno::OPNOTSUPP)?;
        let memory = File::open(format!("/proc/{}/mem", call.pid)).map_err(|_| Errno::PERM)?;
        let file = target.open(call.pid, &memory)?;
        // SAFETY: this request reads one id. It fails if the caller is gone, and its pid free for others.
        checked(unsafe {
            libc::ioctl(listener, libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &raw const call.id)
        })?;
        // The check and the change both go through the descriptor, so no link can be swapped in between.
        let link = format!("/proc/self/fd/{}", file.as_raw_fd());
        let real = std::fs::read_link(&link).map_err(|_| Errno::PERM)?;
        if !folders.iter().any(|folder| real.starts_with(folder)) {
            return Err(Errno::PERM);
        }
        change.apply(&CString::new(link).map_err(|_| Errno::INVAL)?, &memory)
    };
    let error = make().map_or_else(|error| -error.raw_os_error(), |()| 0);
    let answer = libc::seccomp_notif_resp { id: call.id, val: 0, error, flags: 0 };
    // SAFETY: this request reads one `seccomp_notif_resp`.
    unsafe { libc::ioctl(listener, libc::SECCOMP_IOCTL_NOTIF_SEND, &raw const answer) };
    Ok(())
}

fn decode(call: &libc::seccomp_data) -> Option<(Target, Change)> {
    let [a, b, c, d, e, _] = call.args;
    let at = |path: u64, flags: u64| Target { base: a as i32, path, flags: flags as i32 };
    #[cfg(target_arch = "x86_64")]
    let named = |flags| Target { base: libc::AT_FDCWD, path: a, flags };
    Some(match i64::from(call.nr) {
        libc::SYS_fchmod => (at(0, 0), Change::Mode(b as u32)),
        libc::SYS_fchmodat => (at(b, 0), Change::Mode(c as u32)),
        SYS_FCHMODAT2 => (at(b, d), Change::Mode(c as u32)),
        libc::SYS_fchown => (at(0, 0), Change::Owner(b as u32, c as u32)),
        libc::SYS_fchownat => (at(b, e), Change::Owner(c as u32, d as u32)),
        libc::SYS_utimensat => (at(b, d), Change::Times(c, Some(1))),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_chmod => (named(0), Change::Mode(b as u32)),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_chown => (named(0), Change::Owner(b as u32, c as u32)),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_lchown => (named(libc::AT_SYMLINK_NOFOLLOW), Change::Owner(b as u32, c as u32)),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_utime => (named(0), Change::Times(b, None)),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_utimes => (named(0), Change::Times(b, Some(1000))),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_futimesat => (at(b, 0), Change::Times(c, Some(1000))),
        _ => return None,
    })
}

impl Target {
    fn open(&self, caller: u32, memory: &File) -> Result<OwnedFd, Errno> {
        let flags = OFlags::PATH | OFlags::CLOEXEC;
        let base = || {
            let link = match self.base {
                libc::AT_FDCWD => format!("/proc/{caller}/cwd"),
                number => format!("/proc/{caller}/fd/{number}"),
            };
            fs::open(link, flags, Mode::empty()).map_err(|_| Errno::BADF)
        };
        if self.path == 0 {
            return if self.base == libc::AT_FDCWD { Err(Errno::FAULT) } else { base() };
        }
        let mut bytes = [0; libc::PATH_MAX as usize];
        let length = memory.read_at(&mut bytes, self.path).map_err(|_| Errno::FAULT)?;
        let path = &bytes[..memchr::memchr(0, &bytes[..length]).ok_or(Errno::NAMETOOLONG)?];
        let follows = self.flags & libc::AT_SYMLINK_NOFOLLOW == 0;
        let flags = if follows { flags } else { flags | OFlags::NOFOLLOW };
        // The C library names a descriptor this way when it must not follow a link.
        match path.strip_prefix(b"/proc/self/") {
            Some(own) => fs::open(
                [format!("/proc/{caller}/").as_bytes(), own].concat(),
                flags,
                Mode::empty(),
            ),
            None if path.is_empty() && self.flags & libc::AT_EMPTY_PATH != 0 => base(),
            None if path.starts_with(b"/") => fs::open(path, flags, Mode::empty()),
            None => fs::openat(base()?, path, flags, Mode::empty()),
        }
    }
}

impl Change {
    fn apply(&self, path: &CString, memory: &File) -> Result<(), Errno> {
        let path = path.as_ptr();
        let times = match *self {
            Self::Times(address @ 1.., unit) => Some(read_times(memory, address, unit)?),
            _ => None,
        };
        let times = times.as_ref().map_or(std::ptr::null(), |times| times.as_ptr());
        // SAFETY: the path ends in a zero byte, and `times` is null or points to two times.
        checked(unsafe {
            match *self {
                Self::Mode(mode) => libc::chmod(path, mode),
                Self::Owner(user, group) => libc::chown(path, user, group),
                Self::Times(..) => libc::utimensat(libc::AT_FDCWD, path, times, 0),
            }
        })
    }
}

fn read_times(
    memory: &File,
    address: u64,
    unit: Option<i64>,
) -> Result<[libc::timespec; 2], Errno> {
    let mut words = [[0; 8]; 4];
    let given = &mut words[..if unit.is_some() { 4 } else { 2 }];
    memory.read_exact_at(given.as_flattened_mut(), address).map_err(|_| Errno::FAULT)?;
    let [a, b, c, d] = words.map(i64::from_ne_bytes);
    let times = match unit {
        Some(unit) => [(a, b.saturating_mul(unit)), (c, d.saturating_mul(unit))],
        None => [(a, 0), (b, 0)],
    };
    Ok(times.map(|(tv_sec, tv_nsec)| libc::timespec { tv_sec, tv_nsec }))
}

fn checked(returned: i32) -> Result<(), Errno> {
    match returned {
        0.. => Ok(()),
        _ => Err(Errno::from_io_error(&io::Error::last_os_error()).unwrap_or(Errno::IO)),
    }
}
