//! Other operations that a path argument could spell: with `export` as the id, `/notes/{id}` is `/notes/export`.

use std::{collections::BTreeSet, sync::Arc};

use super::Compiler;
use crate::{
    contract::{Pattern, Rival},
    spec::Entry,
    text::fits,
};

fn segments(path: &str) -> impl Iterator<Item = &str> {
    path.split(['?', '#']).next().unwrap_or_default().trim_matches('/').split('/')
}

/// The segment, with `*` for its variables.
fn pattern(segment: &str) -> String {
    crate::text::without_variables(segment, "*").to_lowercase()
}

impl<'d, 't> Compiler<'d, 't> {
    /// The routes that a request with the entry's method can reach. Servers answer a HEAD from their GET routes.
    pub(super) fn all_routes(&mut self, entry: &Entry<'d, 't>) -> Arc<[Pattern]> {
        let collect = || {
            let answers = |method: &str| method == entry.method || (entry.method == "HEAD" && method == "GET");
            let entries = self.index.entries.iter().filter(|other| answers(&other.method));
            BTreeSet::from_iter(entries.map(|other| Pattern::new(other.path))).into_iter().collect()
        };
        self.routes_by_method.entry(entry.method.clone()).or_insert_with(collect).clone()
    }

    pub(super) fn rivals(&self, entry: &Entry<'d, 't>) -> Vec<Rival> {
        let own = Vec::from_iter(segments(entry.path).map(pattern));
        let Some((prefix, _)) = entry.path.split_once('{') else { return Vec::new() };
        let near =
            self.index.entries.iter().filter(|other| other.method == entry.method && other.path.starts_with(prefix));
        let can_meet = |other: &&Entry<'_, '_>| {
            let meets = |(mine, theirs): (&String, _)| mine.contains('*') || fits(&pattern(theirs), mine);
            segments(other.path).count() == own.len() && own.iter().zip(segments(other.path)).all(meets)
        };
        let rival = |other: &Entry<'_, '_>| {
            let other = Vec::from_iter(segments(other.path).map(pattern));
            // Routers take the route whose first differing segment is the more literal.
            let (mine, theirs) = own.iter().zip(&other).find(|(mine, theirs)| mine != theirs)?;
            let literal = |pattern: &str| pattern.replace('*', "").len();
            let differing =
                own.iter().zip(&other).enumerate().filter(|(_, (mine, theirs))| mine.contains('*') && mine != theirs);
            (mine.contains('*') && literal(theirs) > literal(mine))
                .then(|| differing.map(|(position, (_, theirs))| (position, theirs.clone())).collect())
        };
        near.filter(can_meet).filter_map(rival).collect()
    }
}
