//! Other operations that a path argument could spell: with `export` as the id, `/notes/{id}` is `/notes/export`.

use super::Compiler;
use crate::{contract::Rival, spec::Entry, text::fits};

/// Each segment, with `*` for its variables.
fn patterns(path: &str) -> Vec<String> {
    let route = path.split(['?', '#']).next().unwrap_or_default().trim_matches('/');
    route.split('/').map(|segment| crate::text::without_variables(segment, "*").to_lowercase()).collect()
}

impl<'d, 't> Compiler<'d, 't> {
    pub(super) fn rivals(&self, entry: &Entry<'d, 't>) -> Vec<Rival> {
        let own = patterns(entry.path);
        let Some((prefix, _)) = entry.path.split_once('{') else { return Vec::new() };
        let near =
            self.index.entries.iter().filter(|other| other.method == entry.method && other.path.starts_with(prefix));
        let rival = |other: &Entry<'_, '_>| {
            let other = patterns(other.path);
            // Routers take the route whose first differing segment is the more literal.
            let (mine, theirs) = own.iter().zip(&other).find(|(mine, theirs)| mine != theirs)?;
            let literal = |pattern: &str| pattern.replace('*', "").len();
            let can_meet = own.iter().zip(&other).all(|(mine, theirs)| mine.contains('*') || fits(theirs, mine));
            let differing =
                own.iter().zip(&other).enumerate().filter(|(_, (mine, theirs))| mine.contains('*') && mine != theirs);
            (own.len() == other.len() && can_meet && mine.contains('*') && literal(theirs) > literal(mine))
                .then(|| differing.map(|(position, (_, theirs))| (position, theirs.clone())).collect())
        };
        near.filter_map(rival).collect()
    }
}
