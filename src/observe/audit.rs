//! The audit file: whole lines, appended, in bounded space.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, SystemTime},
};

use super::{AUDIT_VERSION, Line};
use crate::{contract::Arguments, state};

const MAX_FILE_BYTES: u64 = 64 << 20;
const OLDER_FILES: u32 = 3;
/// For the default folder, which has a file for each process.
const MAX_FOLDER_BYTES: u64 = 512 << 20;
const MAX_FOLDER_FILES: usize = 1_000;
const BUFFER_BYTES: usize = 64 << 10;
const FLUSH_EVERY: Duration = Duration::from_millis(100);

struct Sink {
    /// None for standard error.
    file: Option<(PathBuf, Arc<File>)>,
    buffer: Vec<u8>,
    /// Whether a write's line has yet to be synced to the disk.
    unsynced: bool,
    failing: bool,
}

pub struct Audit(Option<Arc<Mutex<Sink>>>);

fn locked(sink: &Mutex<Sink>) -> MutexGuard<'_, Sink> {
    sink.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Audit {
    /// For calls that reach no real API.
    pub const NONE: Self = Self(None);

    pub fn is_kept(&self) -> bool {
        self.0.is_some()
    }

    pub fn to_stderr() -> Self {
        Self::start(None)
    }

    pub fn to_file(path: &Path) -> io::Result<Self> {
        state::make_folder_of(path)?;
        Ok(Self::start(Some((path.into(), state::open(path)?.into()))))
    }

    pub fn to_state_folder() -> io::Result<Self> {
        let started = jiff::Timestamp::now().as_second();
        let path = state::path(&format!("audit/{started}-{}.jsonl", std::process::id()))?;
        path.parent().map(prune).transpose()?;
        Self::to_file(&path)
    }

    fn start(file: Option<(PathBuf, Arc<File>)>) -> Self {
        let sink = Arc::new(Mutex::new(Sink { file, buffer: Vec::new(), unsynced: false, failing: false }));
        let watched = Arc::downgrade(&sink);
        std::thread::spawn(move || {
            while let Some(sink) = watched.upgrade() {
                tend(&sink);
                drop(sink);
                std::thread::sleep(FLUSH_EVERY);
            }
        });
        Self(Some(sink))
    }

    /// An `urgent` line is with the operating system when this returns, so the process can die without losing it.
    pub fn record(&self, line: &Line<'_>, urgent: bool) -> io::Result<()> {
        let Some(sink) = &self.0 else { return Ok(()) };
        let mut sink = locked(sink);
        serde_json::to_writer(&mut sink.buffer, line)?;
        sink.buffer.push(b'\n');
        sink.unsynced |= urgent;
        if urgent || sink.buffer.len() >= BUFFER_BYTES { sink.flush() } else { Ok(()) }
    }

    pub fn flush(&self) {
        self.0.iter().for_each(|sink| tend(sink));
    }
}

fn tend(sink: &Mutex<Sink>) {
    let mut sink = locked(sink);
    if sink.buffer.is_empty() && !sink.unsynced {
        return;
    }
    let _ = sink.flush();
    let file = sink.file.as_ref().filter(|_| sink.unsynced).map(|(_, file)| file.clone());
    sink.unsynced = false;
    drop(sink);
    file.iter().for_each(|file| drop(file.sync_data()));
}

impl Sink {
    /// One write for all the lines, so that processes which share a file never split one another's.
    fn flush(&mut self) -> io::Result<()> {
        let written = match &mut self.file {
            Some((path, file)) => rotate(path, file).and_then(|()| (&**file).write_all(&self.buffer)),
            None => io::stderr().write_all(&self.buffer),
        };
        self.buffer.clear();
        if let (Err(cause), false) = (&written, self.failing) {
            tracing::error!(%cause, "the audit log cannot be written; writes are refused until it can");
        }
        self.failing = written.is_err();
        written
    }
}

/// Moves a full file aside, and follows a file that something else has moved.
fn rotate(path: &Path, file: &mut Arc<File>) -> io::Result<()> {
    let (open, named) = (file.metadata()?, fs::metadata(path).ok());
    let is_moved = named.is_none_or(|named| named.len() < open.len());
    if !open.is_file() || (!is_moved && open.len() < MAX_FILE_BYTES) {
        return Ok(());
    }
    let numbered = |number: u32| if number == 0 { path.into() } else { path.with_added_extension(number.to_string()) };
    for number in (0..OLDER_FILES).rev().filter(|_| !is_moved) {
        let _ = fs::rename(numbered(number), numbered(number + 1));
    }
    *file = state::open(path)?.into();
    Ok(())
}

/// Removes the oldest files of a folder that has grown too large.
fn prune(folder: &Path) -> io::Result<()> {
    let found = |entry: io::Result<fs::DirEntry>| {
        let (path, metadata) = entry.and_then(|entry| Ok((entry.path(), entry.metadata()?))).ok()?;
        Some((metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH), metadata.len(), path))
    };
    let mut files: Vec<_> = fs::read_dir(folder)?.filter_map(found).collect();
    files.sort();
    let mut bytes = 0;
    for (newer, (_, size, path)) in files.iter().rev().enumerate() {
        bytes += size;
        if newer >= MAX_FOLDER_FILES || bytes > MAX_FOLDER_BYTES {
            let _ = fs::remove_file(path);
        }
    }
    Ok(())
}

/// Each line of an audit file with its arguments, or none for one that is not a line of this format.
pub fn read_lines(
    file: impl io::BufRead,
) -> impl Iterator<Item = io::Result<Option<(Line<'static>, Option<Arguments>)>>> {
    #[derive(serde::Deserialize)]
    struct Given {
        arguments: Option<Arguments>,
    }
    let parse = |bytes: Vec<u8>| {
        let text = crate::text::decode(&bytes).ok()?;
        let line = serde_json::from_str::<Line<'_>>(&text).ok().filter(|line| line.audit == AUDIT_VERSION)?;
        Some((line, serde_json::from_str::<Given>(&text).ok()?.arguments))
    };
    let lines = file.split(b'\n').filter(|line| !line.as_ref().is_ok_and(|line| line.trim_ascii().is_empty()));
    lines.map(move |line| line.map(parse))
}
