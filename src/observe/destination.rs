//! What the value of `--audit` names: a file, or one of the process's own streams.

use std::{
    fs::{File, Metadata},
    io,
    path::{Path, PathBuf},
};

/// Where the audit log goes.
#[derive(PartialEq)]
pub enum Destination {
    /// A new file in the state folder.
    StateFolder,
    File(PathBuf),
    Stdout,
    Stderr,
}

impl Destination {
    /// A stream is recognized under any name, because it may be the transport, and must never be rotated.
    pub fn named(path: &Path) -> Self {
        if ["-", "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"].iter().any(|name| path == Path::new(name)) {
            Self::Stdout
        } else if leads_to(path, duplicate(io::stderr())) {
            Self::Stderr
        } else if leads_to(path, duplicate(io::stdout())) && path != Path::new("/dev/null") {
            Self::Stdout
        } else {
            Self::File(path.into())
        }
    }
}

#[cfg(unix)]
fn leads_to(path: &Path, stream: io::Result<File>) -> bool {
    match (path.metadata(), stream.and_then(|stream| stream.metadata())) {
        (Ok(named), Ok(open)) => is_same_file(&named, &open),
        _ => false,
    }
}

#[cfg(windows)]
fn leads_to(_: &Path, _: io::Result<File>) -> bool {
    false
}

#[cfg(unix)]
pub(super) fn is_same_file(one: &Metadata, other: &Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    one.dev() == other.dev() && one.ino() == other.ino()
}

/// Stable Rust gives no file's identity here. A file that took the name of the open one is shorter.
#[cfg(not(unix))]
pub(super) fn is_same_file(named: &Metadata, open: &Metadata) -> bool {
    named.len() >= open.len()
}

/// A standard stream as a file. It has no buffer, so a write that succeeds is with the operating system.
#[cfg(unix)]
pub fn duplicate(stream: impl std::os::fd::AsFd) -> io::Result<File> {
    Ok(stream.as_fd().try_clone_to_owned()?.into())
}

#[cfg(windows)]
pub fn duplicate(stream: impl std::os::windows::io::AsHandle) -> io::Result<File> {
    Ok(stream.as_handle().try_clone_to_owned()?.into())
}
