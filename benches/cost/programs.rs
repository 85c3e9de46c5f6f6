//! Puts every contender in one folder, in the same state of the page cache.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use nix::fcntl::{PosixFadviseAdvice::POSIX_FADV_DONTNEED, posix_fadvise};

use crate::Result;

/// drainit, the peer that the ratios are to, and the other peers.
pub const INITS: [&str; 6] = [
    "drainit",
    "tini-static",
    "tini-musl",
    "dumb-init",
    "dumb-init-musl",
    "catatonit",
];

/// Where their stderr goes. It is in their folder, which each run empties.
pub const LOG: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/cost/stderr");

pub struct Programs(PathBuf);

impl Programs {
    pub fn gather() -> Result<Self> {
        let root = Path::new(env!("CARGO_MANIFEST_DIR"));
        let dist = std::env::var_os("TEST_DIST").map_or(root.join("target/dist"), PathBuf::from);
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cost");
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        fs::create_dir_all(&folder)?;

        let ours = ["drainit", "drainit-tls"].map(|name| (name, dist.join(name)));
        let peers = ["tini-static", "dumb-init", "catatonit", "curl", "busybox"]
            .map(|name| (name, Path::new("/usr/bin").join(name)));
        let musl_peers = ["tini-musl", "dumb-init-musl"]
            .map(|name| (name, root.join("target/peers").join(name)));
        for (name, source) in ours.into_iter().chain(peers).chain(musl_peers) {
            fs::copy(&source, folder.join(name))
                .map_err(|error| format!("{}: {error}; use benches/run", source.display()))?;
        }
        let compiled = Command::new("musl-gcc")
            .args(["-static", "-Os", "-s", "-Wall", "-o"])
            .args([
                folder.join("workload"),
                root.join("benches/cost/workload.c"),
            ])
            .status();
        if !compiled.is_ok_and(|status| status.success()) {
            return Err("musl-gcc could not compile the workload; use benches/run".into());
        }

        // How a file entered the cache decides how much of it one fault maps, and pages not yet
        // written back count as dirty memory. So each is evicted, and comes back by being run.
        for entry in fs::read_dir(&folder)? {
            let file = File::open(entry?.path())?;
            file.sync_all()?;
            posix_fadvise(&file, 0, 0, POSIX_FADV_DONTNEED)?;
        }
        Ok(Self(folder))
    }

    pub fn path(&self, name: &str) -> String {
        self.0.join(name).display().to_string()
    }

    /// The command line on which `init` runs the workload.
    pub fn under(&self, init: &str, options: &[&str], arguments: &[&str]) -> Vec<String> {
        // Otherwise it starts a session. Outside a container the scheduler makes that a group of its
        // own, which changes how often the init gets to run.
        let same_session = init.starts_with("dumb-init").then_some("--single-child");
        let workload = self.path("workload");
        let words = [
            options,
            same_session.as_slice(),
            &["--", &workload],
            arguments,
        ];
        self.command(init, &words.concat())
    }

    pub fn command(&self, name: &str, arguments: &[&str]) -> Vec<String> {
        let arguments = arguments.iter().map(ToString::to_string);
        std::iter::once(self.path(name)).chain(arguments).collect()
    }
}
