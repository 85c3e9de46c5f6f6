//! Making a system call fail, as a security profile does.

use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_LD, BPF_RET, BPF_W};

/// From now on `call` fails with `errno`, in this process and in those that it starts.
pub fn refuse(call: libc::c_long, errno: i32) -> std::io::Result<()> {
    refuse_with(call, None, errno)
}

/// The same, but only where the call has this `first_argument`.
pub fn refuse_with(
    call: libc::c_long,
    first_argument: Option<i32>,
    errno: i32,
) -> std::io::Result<()> {
    // Where the low half of that argument is in a `seccomp_data`.
    let offset = if cfg!(target_endian = "little") {
        16
    } else {
        20
    };
    let step = |code: u32, k: u32, jf: u8| libc::sock_filter {
        code: code as u16,
        jt: 0,
        jf,
        k,
    };
    let mut steps = [
        step(BPF_LD | BPF_W | BPF_ABS, 0, 0),
        step(BPF_JMP | BPF_JEQ, call as u32, 3),
        step(BPF_LD | BPF_W | BPF_ABS, offset, 0),
        // With no argument to match, it skips nothing either way.
        step(
            BPF_JMP | BPF_JEQ,
            first_argument.unwrap_or(0) as u32,
            first_argument.is_some().into(),
        ),
        step(BPF_RET, libc::SECCOMP_RET_ERRNO | errno as u32, 0),
        step(BPF_RET, libc::SECCOMP_RET_ALLOW, 0),
    ];
    let program = libc::sock_fprog {
        len: steps.len() as u16,
        filter: steps.as_mut_ptr(),
    };
    nix::sys::prctl::set_no_new_privs()?;
    // SAFETY: the program and its steps are alive.
    let result = unsafe {
        libc::prctl(
            libc::PR_SET_SECCOMP,
            libc::SECCOMP_MODE_FILTER,
            &raw const program,
        )
    };
    Ok(nix::errno::Errno::result(result).map(drop)?)
}
