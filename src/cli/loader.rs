//! Turns a server's selections into what it serves, at its start and at each reload.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::SystemTime,
};

use anyhow::{anyhow, bail, ensure};

use super::{Reported, Shell, log::say};
use crate::{
    author::load::SelectionFile,
    contract::{Auth, Catalog, Dialect},
    gateway::{Gateway, Served, Shared},
    review,
};

/// Enough of a file to see that it has changed.
type Stamp = Option<(SystemTime, u64, PathBuf)>;

pub struct Loader {
    pub shell: Shell,
    pub selections: Vec<PathBuf>,
    pub shadows: Vec<PathBuf>,
    pub dialect: Dialect,
    pub locked: bool,
    pub read_only: bool,
    pub has_issuer: bool,
    /// Each file of the last try, as it was then.
    pub files: Vec<(PathBuf, Stamp)>,
}

pub struct Catalogs {
    pub real: Vec<Catalog>,
    shadows: Vec<anyhow::Result<Catalog>>,
}

/// The real path tells of a swapped link, which is how Kubernetes changes a mounted file.
fn stamp(path: &Path) -> Stamp {
    let metadata = path.metadata().ok()?;
    Some((metadata.modified().ok()?, metadata.len(), path.canonicalize().ok()?))
}

impl Loader {
    /// The files as they are now, if any has changed since the last try.
    pub fn changes(&self) -> Option<Vec<Stamp>> {
        let now: Vec<_> = self.files.iter().map(|(path, _)| stamp(path)).collect();
        (!now.iter().eq(self.files.iter().map(|(_, then)| then))).then_some(now)
    }

    fn note(&mut self, path: PathBuf) {
        let stamp = stamp(&path);
        self.files.push((path, stamp));
    }

    pub fn compile(&mut self) -> anyhow::Result<Catalogs> {
        self.files.clear();
        // All are read, even after a fault, so that all are reported and watched.
        let [real, shadows] = [(self.selections.clone(), true), (self.shadows.clone(), false)]
            .map(|(paths, is_real)| Vec::from_iter(paths.iter().map(|path| self.catalog(path, is_real))));
        // The documents are freed by now, and the allocator would keep their pages.
        mimalloc::collect(true);
        Ok(Catalogs { real: real.into_iter().collect::<Result<_, _>>()?, shadows })
    }

    fn catalog(&mut self, path: &Path, is_real: bool) -> anyhow::Result<Catalog> {
        self.note(path.into());
        let mut source = SelectionFile::open(path)?;
        source.skims = true;
        let catalog = source.compile(self.dialect);
        if self.locked && is_real {
            self.note(review::Lock::path_of(path));
            if let Some(note) = catalog.as_ref().and_then(|catalog| review::check_locked(&mut source, catalog)) {
                say(note);
            }
        }
        source.files.iter().for_each(|file| self.note(file.clone()));
        self.shell.report(&source)?;
        let mut catalog = catalog.ok_or(Reported)?;
        catalog.tools.retain(|_, tool| !(self.read_only && tool.risk.is_write()));
        for tool in catalog.tools.values().filter(|tool| tool.deprecated.as_ref().is_some_and(|it| it.is_overdue())) {
            say(format_args!("warning: the last day of the deprecated tool {} has passed", tool.name));
        }
        match (&catalog.upstream.auth, self.has_issuer) {
            (Some(Auth::TokenExchange(_)), false) if is_real => {
                bail!("`token_exchange` needs each caller's own token; add --http, --issuer and --audience")
            }
            (Some(Auth::Login(_)), true) if is_real => {
                bail!("`login` is one user's own, and cannot serve the callers of --issuer; use `token_exchange`")
            }
            _ => Ok(catalog),
        }
    }

    pub fn serve(&self, catalogs: Catalogs, shared: &Arc<Shared>, earlier: Option<&Served>) -> anyhow::Result<Served> {
        let ready = |catalog: Catalog, shared: Arc<Shared>, path: &Path, to_send: bool| {
            ensure!(
                !(to_send && catalog.needs_store() && shared.store.is_none()),
                "writes need a store; start again with --store"
            );
            let gateway = Gateway::new(catalog, shared);
            let checked =
                gateway.check_urls().and_then(|()| if to_send { gateway.check_credentials() } else { Ok(()) });
            checked.map(|()| gateway).map_err(|why| anyhow!("cannot serve {}: {why}", path.display()))
        };
        let real = catalogs.real.into_iter().zip(&self.selections);
        let mut gateways =
            real.map(|(catalog, path)| ready(catalog, shared.clone(), path, true)).collect::<Result<Vec<_>, _>>()?;
        gateways
            .iter_mut()
            .zip(earlier.iter().flat_map(|served| &served.gateways))
            .for_each(|(new, old)| new.take_over_from(old));
        for (catalog, path) in catalogs.shadows.into_iter().zip(&self.shadows) {
            let attached = catalog.and_then(|catalog| {
                let is_its = |real: &&mut Gateway| {
                    real.shadow.is_none() && (self.selections.len() == 1 || real.catalog.name == catalog.name)
                };
                let Some(real) = gateways.iter_mut().find(is_its) else {
                    bail!("{} has no selection to shadow; each takes one shadow, which has its `name`", path.display())
                };
                real.shadow = Some(ready(catalog, Shared::bare(self.dialect)?.into(), path, false)?.into());
                Ok(())
            });
            match attached {
                // A shadow that was promoted or broken must not hold back what is enforced.
                Err(error) if earlier.is_some() => {
                    say(format_args!("warning: going on without the shadow {}: {error}", path.display()))
                }
                attached => attached?,
            }
        }
        Served::new(gateways, shared.clone())
    }
}
