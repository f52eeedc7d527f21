//! The older audit files: how they are named, and when they are removed.
//!
//! Only age removes a file. Callers decide how many lines and processes there are, so a limit on size or on the number
//! of files would let one of them push out the records of the others.

use std::{
    fs::{self, File, TryLockError},
    io,
    path::{Path, PathBuf},
    str::FromStr,
    sync::Arc,
    time::{Duration, Instant},
};

use serde::Serialize;

/// A turn lasts for one write to the file, so only a process that is stopped keeps it for this long.
const TURN_PATIENCE: Duration = Duration::from_millis(250);

/// How long an older file is kept after its last line.
#[derive(Clone, Copy)]
pub enum Retention {
    For(Duration),
    Forever,
}

impl FromStr for Retention {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match humantime::parse_duration(text) {
            Ok(time) if !time.is_zero() => Ok(Self::For(time)),
            _ if text == "forever" => Ok(Self::Forever),
            _ => Err("write a time above zero, such as 90d, or `forever`"),
        }
    }
}

/// The lock on a current audit file. Processes hold it to append to that file, and to rename or remove its older files.
pub struct Turn(Arc<File>);

impl Turn {
    /// None if another process does not let go.
    pub fn take(file: Arc<File>) -> Option<Self> {
        let started = Instant::now();
        // Any other error means a file system without locks, where a process has to assume that it is alone.
        while let Err(TryLockError::WouldBlock) = file.try_lock() {
            if started.elapsed() > TURN_PATIENCE {
                return None;
            }
            std::thread::sleep(Duration::from_micros(200));
        }
        Some(Self(file))
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

/// Renames `FILE` to `FILE.1`, after moving `FILE.1` to `FILE.2` and so on. No file is overwritten.
pub fn move_aside(current: &Path) -> io::Result<()> {
    let numbered = |number: u64| current.with_added_extension(number.to_string());
    let mut free = 1;
    while fs::exists(numbered(free))? {
        free += 1;
    }
    for number in (1..free).rev() {
        fs::rename(numbered(number), numbered(number + 1))?;
    }
    fs::rename(current, numbered(1))
}

/// The older files that a process looks after.
pub struct History {
    /// The file that this process writes, which it never removes.
    pub current: PathBuf,
    /// Whether the files of other processes in the same folder count too, as they do in the state folder.
    pub includes_folder: bool,
    pub keep_for: Duration,
}

/// A file that was removed for its age.
#[derive(Serialize)]
pub struct Removed {
    file: String,
    bytes: u64,
    last_written: jiff::Timestamp,
}

impl History {
    /// Removes the files whose last line is too old, and logs each.
    pub fn remove_expired(&self) -> Vec<Removed> {
        let folder = self.current.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        let Ok(entries) = fs::read_dir(folder) else { return Vec::new() };
        let mut removed = Vec::new();
        for entry in entries.flatten() {
            let path = self.current.with_file_name(entry.file_name());
            if !self.includes(&path) {
                continue;
            }
            match self.remove_if_expired(&path) {
                Ok(None) => {}
                Ok(Some(gone)) => {
                    let Removed { file, bytes, last_written } = &gone;
                    tracing::warn!(file, bytes, %last_written, "removed an audit file that is older than --audit-keep");
                    removed.push(gone);
                }
                // Another process was quicker.
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
                Err(cause) => tracing::warn!(file = %path.display(), %cause, "an old audit file cannot be removed"),
            }
        }
        removed
    }

    fn includes(&self, path: &Path) -> bool {
        let origin = origin_of(path);
        let is_in_folder = self.includes_folder && origin.extension().is_some_and(|extension| extension == "jsonl");
        path != self.current && (origin == self.current || is_in_folder)
    }

    fn remove_if_expired(&self, path: &Path) -> io::Result<Option<Removed>> {
        if self.expired(path)?.is_none() {
            return Ok(None);
        }
        // Between a look and the removal, a process could add a line, or rename a newer file to this name.
        let turn = File::open(origin_of(path)).map(|file| Turn::take(file.into()));
        if matches!(turn, Ok(None)) {
            return Ok(None);
        }
        let Some(expired) = self.expired(path)? else { return Ok(None) };
        fs::remove_file(path)?;
        Ok(Some(expired))
    }

    fn expired(&self, path: &Path) -> io::Result<Option<Removed>> {
        let metadata = fs::metadata(path)?;
        let modified = metadata.modified()?;
        if !metadata.is_file() || modified.elapsed().unwrap_or_default() <= self.keep_for {
            return Ok(None);
        }
        let last_written = modified.try_into().map_err(io::Error::other)?;
        Ok(Some(Removed { file: path.display().to_string(), bytes: metadata.len(), last_written }))
    }
}

/// `FILE` for `FILE.3`, and for `FILE` itself. A longer number is a date, which some other program gave the file.
fn origin_of(path: &Path) -> PathBuf {
    let extension = path.extension().and_then(|extension| extension.to_str()).unwrap_or_default();
    let is_number = (1..=5).contains(&extension.len()) && extension.bytes().all(|byte| byte.is_ascii_digit());
    if is_number { path.with_extension("") } else { path.to_owned() }
}
