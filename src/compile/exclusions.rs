//! `excluded`: operations that must never be selected.

use super::Compiler;
use crate::{
    selection::{At, Code, Exclusion},
    spec::Entry,
    text::{fits, without_query},
};

/// The first exclusion that covers the operation.
pub fn exclusion_of<'e>(exclusions: &'e [Exclusion], entry: &Entry<'_, '_>) -> Option<&'e Exclusion> {
    exclusions.iter().find(|exclusion| covers(&exclusion.pattern, entry))
}

fn covers(pattern: &str, entry: &Entry<'_, '_>) -> bool {
    let pattern = pattern.trim();
    let (method, path) = match pattern.split_once(char::is_whitespace) {
        _ if entry.id.as_ref().is_some_and(|id| fits(pattern, id)) || pattern == entry.label => return true,
        Some((method, path)) => (method, path.trim()),
        None => ("*", pattern),
    };
    (method == "*" || method.eq_ignore_ascii_case(&entry.method))
        && path.starts_with(['/', '*'])
        && route_fits(&segments(path), &segments(without_query(entry.path)))
}

/// What a variable is called makes no difference to the route.
fn segments(path: &str) -> Vec<String> {
    let unnamed = |segment: &str| crate::text::without_variables(segment, "{}");
    path.split('/').filter(|segment| !segment.is_empty()).map(unnamed).collect()
}

fn route_fits(pattern: &[String], route: &[String]) -> bool {
    match (pattern, route) {
        ([any, rest @ ..], _) if any == "**" => (0..=route.len()).any(|skipped| route_fits(rest, &route[skipped..])),
        ([first, rest @ ..], [segment, further @ ..]) => fits(first, segment) && route_fits(rest, further),
        _ => pattern.is_empty() && route.is_empty(),
    }
}

impl Compiler<'_, '_> {
    pub(super) fn check_exclusions(&mut self) {
        for (position, exclusion) in self.selection.excluded.iter().enumerate() {
            if !self.index.entries.iter().any(|entry| covers(&exclusion.pattern, entry)) {
                self.diagnostics.add(
                    Code::UnusedExclusion,
                    &At::top("excluded").key(position).key("match"),
                    format!("`{}` matches no operation, so it protects nothing", exclusion.pattern),
                    "write an operationId or `METHOD /path`, with `*` for one segment and `**` for any number",
                );
            }
        }
    }
}
