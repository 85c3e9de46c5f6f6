//! Name lookup through libc, and a process to do it in.

use std::ffi::{CStr, CString};
use std::mem::MaybeUninit;
use std::net::{Ipv4Addr, Ipv6Addr};
use std::ptr;

use nix::errno::Errno;

use crate::process::Pid;

/// Runs `work` in a copy of this process, which then exits. For the probe, which has one thread.
pub fn in_child(work: &dyn Fn()) -> nix::Result<Pid> {
    // SAFETY: with one thread, no lock can be held in the copy.
    let pid = Errno::result(unsafe { libc::fork() })?;
    if pid == 0 {
        work();
        // SAFETY: the call takes no pointer.
        unsafe { libc::_exit(0) }
    }
    Pid::new(pid).ok_or(Errno::ECHILD)
}

/// Reports each address of `host`, best first, IPv4 ones as IPv4-mapped. The error is libc's text.
pub fn look_up(host: &str, found: &mut dyn FnMut(Ipv6Addr)) -> Result<(), &'static [u8]> {
    let host = CString::new(host).unwrap_or_default();
    let hints = libc::addrinfo {
        ai_socktype: libc::SOCK_STREAM,
        // SAFETY: `addrinfo` is plain data, for which zeros are valid.
        ..unsafe { MaybeUninit::zeroed().assume_init() }
    };
    let mut list = ptr::null_mut();
    // SAFETY: the name and the hints are alive, and `list` is writable.
    let error = unsafe { libc::getaddrinfo(host.as_ptr(), ptr::null(), &hints, &mut list) };
    if error != 0 {
        // SAFETY: `gai_strerror` returns a static string for any number.
        return Err(unsafe { CStr::from_ptr(libc::gai_strerror(error)) }.to_bytes());
    }

    let mut next = list;
    // SAFETY: it is null, or an entry of the list, which is not freed yet.
    while let Some(entry) = unsafe { next.as_ref() } {
        if entry.ai_family == libc::AF_INET {
            // SAFETY: the family says what the address is.
            let address = unsafe { entry.ai_addr.cast::<libc::sockaddr_in>().read_unaligned() };
            found(Ipv4Addr::from(address.sin_addr.s_addr.to_ne_bytes()).to_ipv6_mapped());
        } else if entry.ai_family == libc::AF_INET6 {
            // SAFETY: the family says what the address is.
            let address = unsafe { entry.ai_addr.cast::<libc::sockaddr_in6>().read_unaligned() };
            found(address.sin6_addr.s6_addr.into());
        }
        next = entry.ai_next;
    }
    // SAFETY: the list came from `getaddrinfo`, and nothing points into it any more.
    unsafe { libc::freeaddrinfo(list) };
    Ok(())
}
