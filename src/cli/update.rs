//! `strait update`: pins a new version of the document.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, anyhow, ensure};
use serde_json::json;

use super::{
    diff::DiffFormat,
    files::replace,
    init::warn_of_missing,
    log,
    output::{count, print},
    runtime::block_on,
    shell::Shell,
};
use crate::{
    author::load::SelectionFile,
    author::pin::{self, NeedsCredential},
    contract::Dialect,
    review::{self, Accounted, EVERY_TOOL, Lock, Lost, Notice, Usage, inventory},
    selection::{At, Selection, replace_scalar},
    text::{one_line, sha256},
};

/// Pin a new version of the document, and show its effect on each tool
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  strait update selections/gitea.yaml\n  strait update selections/shop.yaml openapi-2.yaml --dry-run"
)]
pub struct UpdateCommand {
    selection: PathBuf,
    /// A file or a URL [default: the selection's spec.url]
    document: Option<String>,
    /// The folder that a document of several files may refer into [default: the document's]
    #[arg(long, value_name = "FOLDER")]
    root: Option<PathBuf>,
    /// Show the effect, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Where an operation has a new id or path, write that into the selection
    #[arg(long)]
    follow_renames: bool,
    #[command(flatten)]
    format: DiffFormat,
}

impl UpdateCommand {
    pub(super) fn run(self, shell: &Shell) -> anyhow::Result<()> {
        let mut source = SelectionFile::open(&self.selection)?;
        let Some((selection, _)) = source.selection() else { return shell.report(&source) };
        let document = self.fetch(&selection, shell)?;
        let usage = self.old_usage(&mut source, &selection);
        let mut trial = source.on_trial(document.clone());
        let lost = review::lost_operations(&usage, &mut trial);
        if self.follow_renames {
            trial.text = with_new_names(&trial.text, &lost)?;
        }
        let catalog = trial.compile(Dialect::Mcp);
        review::explain_lost(&lost, &mut trial);
        let Some(catalog) = shell.report(&trial).ok().and(catalog) else {
            if self.format.is_json() {
                print(format_args!("{:#}", json!({"ok": false, "diagnostics": trial.located()})))?;
            }
            anyhow::bail!("nothing was changed; make the selection fit the new document, then update again");
        };
        // The selection may have been edited for the new document already, or the pinned file overwritten with it.
        let before = match source.compile(Dialect::Mcp) {
            Some(before) => Some(Lock::new(&before, &source.text)),
            None => Lock::read(&Lock::path_of(&self.selection))?,
        };
        let diff = before.map(|before| review::diff(&before, &Lock::in_format(before.format, &catalog, &trial.text)));
        let new_usage = trial.with_compiler(Usage::new).unwrap_or_default();
        let notices = review::notices(&usage, &new_usage, &Lock::new(&catalog, &trial.text));
        let old = source.with_compiler(|compiler| inventory(&compiler).operations);
        let new = trial.with_compiler(|compiler| inventory(&compiler).operations);
        let (gone, added) = match (&old, &new) {
            (Some(old), Some(new)) => (only_in(old, new), only_in(new, old)),
            _ => (Vec::new(), Vec::new()),
        };
        if !self.dry_run {
            self.pin(&trial, &selection, &document)?;
        }
        if self.format.is_json() {
            let mut shown = json!(diff.unwrap_or_default());
            shown["notices"] = json!(notices);
            shown["new_operations"] = json!(added);
            shown["gone_operations"] = json!(gone);
            return print(format_args!("{shown:#}"));
        }
        match &diff {
            Some(diff) if diff.changes.is_empty() => print("no tool has changed")?,
            Some(diff) => print(self.format.show(diff))?,
            None => {
                log::plain("warning: the effect is not known, as the old pin does not compile and there is no lock")
            }
        }
        print_notices(&notices)?;
        print_operations(&added, "new")?;
        print_operations(&gone, "gone")
    }

    /// From the pinned document or, if that has been overwritten, from the lock.
    fn old_usage(&self, source: &mut SelectionFile, selection: &Selection) -> Usage {
        let locked = || Some(Usage::from_lock(selection, &Lock::read(&Lock::path_of(&self.selection)).ok()??));
        source.with_compiler(Usage::new).or_else(locked).unwrap_or_default()
    }

    fn fetch(&self, selection: &Selection, shell: &Shell) -> anyhow::Result<Vec<u8>> {
        let address = self.document.as_ref().or(selection.spec.url.as_ref());
        let address = address.context("the selection has no `spec.url`; name the new document, as a file or a URL")?;
        let origin = |address: &str| pin::web_address(address).map(|url| url.origin());
        let mut access = pin::Access::of(selection);
        if selection.spec.url.as_deref().and_then(origin) != origin(address) {
            access.auth = None;
        }
        let gathered = block_on(pin::gather(address, self.root.as_deref(), access)).map_err(|error| {
            let fix = "name one in `spec.auth`, which is sent only to the origin of `spec.url`";
            if error.is::<NeedsCredential>() { anyhow!("{error:#}; {fix}") } else { error }
        })?;
        warn_of_missing(&gathered);
        ensure!(gathered.missing.is_empty() || !shell.deny_warnings, "nothing was changed");
        Ok(gathered.bytes)
    }

    fn pin(&self, source: &SelectionFile, selection: &Selection, document: &[u8]) -> anyhow::Result<()> {
        let hash = sha256(document);
        let mut path = selection.spec.path.clone();
        if hash.eq_ignore_ascii_case(selection.spec.sha256.trim())
            && fs::read(source.beside(&path)).is_ok_and(|bytes| bytes == document)
        {
            log::plain("this document is pinned already");
            return Ok(());
        }
        let edit = |text: &str, key: &str, value: &str| {
            replace_scalar(text, &At::top("spec").key(key), value)
                .with_context(|| format!("write `spec.{key}` as plain text on one line"))
        };
        let mut text = edit(&source.text, "sha256", &hash)?;
        if is_shared(source, &source.beside(&path), &hash) {
            let stem = path.file_stem().unwrap_or_default().display().to_string();
            let extension = path.extension().unwrap_or("yaml".as_ref()).display().to_string();
            path.set_file_name(format!("{stem}-{}.{extension}", &hash[..8]));
            text = edit(&text, "path", &path.display().to_string())?;
        }
        let path = source.beside(&path);
        let earlier = fs::read(&path).ok();
        replace(&path, document)?;
        if let Err(error) = replace(&self.selection, text.as_bytes()) {
            // The selection still has the old hash, so the document is put back as it was.
            match earlier {
                Some(earlier) => replace(&path, &earlier)?,
                None => fs::remove_file(&path)?,
            }
            return Err(error);
        }
        let next = format!("review the changes, then `strait lock {}`", self.selection.display());
        log::plain(format_args!("pinned {}; next: {next}", path.display()));
        Ok(())
    }
}

fn with_new_names(text: &str, lost: &[Lost]) -> anyhow::Result<String> {
    let mut text = text.to_owned();
    for Lost { at, new_name, fate } in lost {
        let Some(name) = new_name else { continue };
        let key = at.0.join(".");
        text = replace_scalar(&text, at, name).with_context(|| format!("write `{key}` as plain text on one line"))?;
        log::plain(one_line(&format!("{key}: {fate}")));
    }
    Ok(text)
}

fn print_notices(notices: &[Notice]) -> anyhow::Result<()> {
    if !notices.is_empty() {
        print("\nIn the new document:")?;
    }
    for Notice { tool, what, .. } in notices {
        let subject = if tool == EVERY_TOOL { String::new() } else { format!("{}: ", one_line(tool)) };
        print(format_args!("    {subject}{what}"))?;
    }
    Ok(())
}

fn print_operations(operations: &[&Accounted], verdict: &str) -> anyhow::Result<()> {
    if !operations.is_empty() {
        print(format_args!("\n{} {verdict}:", count(operations.len(), "operation")))?;
    }
    for each in operations {
        let flags = if each.flags.is_empty() { String::new() } else { format!(" ({})", each.flags.join(", ")) };
        print(format_args!("    {}{flags}", one_line(&each.operation)))?;
    }
    Ok(())
}

/// The operations of `these` that `those` lacks. Renaming a path's variable does not make a new operation.
fn only_in<'a>(these: &'a [Accounted], those: &[Accounted]) -> Vec<&'a Accounted> {
    let route = |each: &Accounted| review::route(&each.operation);
    let known: std::collections::HashSet<_> = those.iter().map(route).collect();
    these.iter().filter(|each| !known.contains(&route(each))).collect()
}

/// Whether another selection in the folder pins this file, and would break if it changed.
fn is_shared(source: &SelectionFile, document: &Path, hash: &str) -> bool {
    let real = |path: &Path| path.canonicalize().ok();
    let Some(document) = real(document) else { return false };
    let Ok(folder) = fs::read_dir(source.beside(".".as_ref())) else { return false };
    for path in folder.flatten().map(|entry| entry.path()) {
        let may_be_selection = path.extension().is_some_and(|end| end == "yaml" || end == "yml" || end == "json");
        if !may_be_selection || real(&path) == real(&source.path) || real(&path).as_ref() == Some(&document) {
            continue;
        }
        let Ok(mut other) = SelectionFile::open(&path) else { continue };
        let Some((Selection { spec, .. }, _)) = other.selection() else { continue };
        if real(&other.beside(&spec.path)).as_ref() == Some(&document) && spec.sha256 != hash {
            return true;
        }
    }
    false
}
