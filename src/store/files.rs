//! Notices when a SQLite store's files are deleted, emptied or replaced.
//!
//! SQLite goes on writing to a file that has lost its name. No other process would see those records, and they would be
//! gone after a restart, so a repeat would be sent again.

use std::{
    io,
    path::{Path, PathBuf},
};

/// The database and its two companions, as they were when the store was opened.
pub struct Files(Vec<(PathBuf, FileId)>);

#[derive(PartialEq)]
struct FileId {
    device: u64,
    inode: u64,
}

impl Files {
    /// For a store on a server.
    pub const NONE: Self = Self(Vec::new());

    /// A connection must stay open from now on: when the last one closes, SQLite itself removes the companions.
    pub fn watch(database: &Path) -> io::Result<Self> {
        let database = database.canonicalize()?;
        let mut files = Vec::new();
        for suffix in ["", "-wal", "-shm"] {
            let mut name = database.clone().into_os_string();
            name.push(suffix);
            // A database that is not in WAL mode has no companions.
            if let Ok(id) = identify(name.as_ref()) {
                files.push((name.into(), id));
            }
        }
        Ok(Self(files))
    }

    pub fn check(&self) -> io::Result<()> {
        for (path, opened) in &self.0 {
            // Only the write-ahead log is ever empty by itself.
            let is_log = path.as_os_str().as_encoded_bytes().ends_with(b"-wal");
            let is_emptied = !is_log && path.metadata().is_ok_and(|metadata| metadata.len() == 0);
            if is_emptied || identify(path).ok().as_ref() != Some(opened) {
                let cause = format!("{} was deleted or replaced; restart the server", path.display());
                return Err(io::Error::other(cause));
            }
        }
        Ok(())
    }
}

/// The file is not opened, because closing it again would release SQLite's locks on it.
#[cfg(unix)]
fn identify(path: &Path) -> io::Result<FileId> {
    use std::os::unix::fs::MetadataExt;
    let metadata = path.metadata()?;
    Ok(FileId { device: metadata.dev(), inode: metadata.ino() })
}

/// Windows does not let a file that SQLite has open be replaced.
#[cfg(not(unix))]
fn identify(path: &Path) -> io::Result<FileId> {
    path.metadata().map(|_| FileId { device: 0, inode: 0 })
}
