//! Writes a user's file whole, or leaves it as it was.

use std::{fs, io::Write, path::Path};

use anyhow::Context;

use super::Outcome;

/// A link stays a link, and the permissions stay.
pub fn replace(path: &Path, bytes: &[u8]) -> Outcome {
    let write = || -> Outcome {
        if !path.exists() {
            return Ok(fs::write(path, bytes)?);
        }
        let path = path.canonicalize()?;
        let permissions = path.metadata()?.permissions();
        anyhow::ensure!(!permissions.readonly(), "it is read-only");
        let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
        file.write_all(bytes)?;
        file.as_file().set_permissions(permissions)?;
        file.as_file().sync_all()?;
        Ok(file.persist(path).map(drop)?)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
