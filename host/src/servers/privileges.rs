//! What the sandbox and its keeper both take from a process.

use std::collections::BTreeMap;
use std::io;

use seccompiler::{SeccompRule, TargetArch};

/// On x86-64, each system call has a second number with this bit set.
pub const X32_BIT: i64 = 0x4000_0000;

/// The rules for each system call, by its number.
pub(super) type Calls = BTreeMap<i64, Vec<SeccompRule>>;

/// With root's capabilities, a server could read other processes' variables. It keeps the one that
/// lets it use a granted folder of another owner.
pub fn drop_capabilities() -> io::Result<()> {
    // The effective, permitted and inheritable sets: their lower halves, then their upper ones.
    let (mut header, mut sets) = ([CAPABILITY_VERSION, 0], [0_u32; 6]);
    // SAFETY: both arrays have the layout that this version of the call reads and writes.
    let mut call = |number, sets: &mut [u32; 6]| match unsafe {
        libc::syscall(number, header.as_mut_ptr(), sets.as_mut_ptr())
    } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    };
    call(libc::SYS_capget, &mut sets)?;
    call(
        libc::SYS_capset,
        &mut [sets[0] & CAP_DAC_OVERRIDE, sets[1] & CAP_DAC_OVERRIDE, 0, 0, 0, 0],
    )
}

pub fn with_x32(mut calls: Calls, architecture: TargetArch) -> Calls {
    if architecture == TargetArch::x86_64 {
        calls.extend(calls.clone().into_iter().map(|(call, rules)| (call | X32_BIT, rules)));
    }
    calls
}

pub(super) const CAPABILITY_VERSION: u32 = 0x2008_0522;

pub(super) const CAP_DAC_OVERRIDE: u32 = 1 << 1;
