//! Refuses a path value that would lead to another operation.
//!
//! Encoding a value is not enough. Many servers and proxies decode `%2F` before they route, so on `/orders/{id}` the
//! id `1/card` reaches `/orders/{id}/card`. This file reads the path as such servers do, and compares it with the
//! document's other routes.

use percent_encoding::percent_decode_str;

use crate::{
    contract::{Location, Pattern, Place, Route},
    text::{fits, without_query},
};

/// The place whose value leads elsewhere.
pub struct Detour(pub Place);

/// `path` is the encoded path of the request, without that of the base URL.
pub fn check(route: &Route, path: &str) -> Result<(), Detour> {
    if !route.template.contains('{') {
        return Ok(());
    }
    let templates = without_query(&route.template).trim_matches('/').split('/');
    let sent = Vec::from_iter(path.trim_matches('/').split('/').zip(templates).map(Sent::new));
    check_rivals(route, &sent)?;
    if route.method != http::Method::HEAD && sent.iter().all(Sent::has_one_reading) {
        return Ok(());
    }
    let own = Pattern::new(&route.template);
    for server in [Server::Decoding, Server::KeepingLastSlash, Server::Lenient, Server::Reparsing] {
        let segments = server.read(route, &sent);
        let resizing = resizing_variable(route, &sent, server);
        for other in route.all_routes.iter().filter(|other| **other != own) {
            let culprit = match fit(other, &segments) {
                Fit::No => None,
                Fit::SpeltBy(at) => segments[at].variable.clone(),
                // `a/b` makes `/files/{name}` into `/files/{folder}/{name}`, and `/` makes it `/files`.
                Fit::ByVariables
                    if other.segments().count() > own.segments().count()
                        || other.segments().count() == segments.len() =>
                {
                    resizing.clone()
                }
                Fit::ByVariables => None,
            };
            if let Some(place) = culprit {
                return Err(Detour(place));
            }
        }
    }
    if route.is_path_guarded { check_shift(route, &sent, &own) } else { Ok(()) }
}

/// One segment of the path as it is sent.
struct Sent<'p> {
    /// Decoded, and in lower case.
    text: String,
    /// What the route has there, such as `{id}` or `orders`.
    template: &'p str,
}

impl<'p> Sent<'p> {
    fn new((encoded, template): (&str, &'p str)) -> Self {
        Self { text: decode(encoded), template }
    }

    fn has_one_reading(&self) -> bool {
        let is_plain = || !self.text.contains(['/', '\\', '%', '?', '#', '\0']) && stem(&self.text) == self.text;
        !self.template.contains('{') || is_plain()
    }

    /// The variable here that is not the owner's own choice, as a fixed value is.
    fn variable(&self, route: &Route) -> Option<Place> {
        let names = self.template.split(['{', '}']).skip(1).step_by(2);
        names.map(|name| Place::Parameter(Location::Path, name.into())).find(|place| !route.is_fixed(place))
    }
}

fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().to_lowercase()
}

/// Routes of the same length that a router prefers, as it does `/notes/export` to `/notes/{id}`.
fn check_rivals(route: &Route, sent: &[Sent<'_>]) -> Result<(), Detour> {
    for rival in &route.rivals {
        let is_spelt = rival.iter().all(|(at, pattern)| sent.get(*at).is_some_and(|sent| fits(pattern, &sent.text)));
        if is_spelt && let Some(place) = rival.iter().find_map(|(at, _)| sent[*at].variable(route)) {
            return Err(Detour(place));
        }
    }
    Ok(())
}

/// The variable whose value has more or fewer segments than one. Only plain decoding counts here: refusing a value that
/// spells no word of another route, for the sake of a rare server, would refuse too much honest text.
fn resizing_variable(route: &Route, sent: &[Sent<'_>], server: Server) -> Option<Place> {
    if server.is_lenient() {
        return None;
    }
    let resizes = |sent: &&Sent<'_>| server.split(&sent.text).len() != 1;
    sent.iter().filter(resizes).find_map(|sent| sent.variable(route))
}

/// A slash can also move text into the next variable of the tool's own route, past what guards that one. On
/// `/{bucket}/{tenant}/{key}`, where the key may have slashes, the bucket `a/globex` names another tenant.
fn check_shift(route: &Route, sent: &[Sent<'_>], own: &Pattern) -> Result<(), Detour> {
    let Some((_last, earlier)) = sent.split_last() else { return Ok(()) };
    let Some(place) = resizing_variable(route, earlier, Server::Decoding) else { return Ok(()) };
    let segments = Server::Decoding.read(route, sent);
    let ends_in_variable = own.segments().last().is_some_and(|pattern| pattern.ends_with('*'));
    let starts_alike = own.segments().zip(&segments).all(|(pattern, segment)| fits(pattern, &segment.text));
    if ends_in_variable && starts_alike && segments.len() >= own.segments().count() {
        Err(Detour(place))
    } else {
        Ok(())
    }
}

/// A way in which servers read a path. All of them take `\` for `/`, skip empty segments, and resolve `.` and `..`.
#[derive(Clone, Copy, PartialEq)]
enum Server {
    /// Decodes once, and then routes.
    Decoding,
    /// Likewise, and takes a slash at the end for an empty last variable.
    KeepingLastSlash,
    /// Also decodes again, and drops `;parameters`, spaces, and a format such as `.json`.
    Lenient,
    /// Also parses the decoded text as a URL, so that the path ends at `?` or `#`.
    Reparsing,
}

/// One segment of the path as a server reads it.
struct Segment {
    text: String,
    /// The position of the sent segment that it comes from.
    origin: usize,
    /// The variable that it comes from, unless `check_rivals` has already judged that value.
    variable: Option<Place>,
    /// How many characters the route itself writes in that segment.
    own_letters: usize,
}

impl Server {
    fn is_lenient(self) -> bool {
        matches!(self, Self::Lenient | Self::Reparsing)
    }

    fn read(self, route: &Route, sent: &[Sent<'_>]) -> Vec<Segment> {
        let mut segments = Vec::new();
        for (origin, sent) in sent.iter().enumerate() {
            let text = if self.is_lenient() { decode(&sent.text) } else { sent.text.clone() };
            let end = text.find(['?', '#', '\0']).filter(|_| self == Self::Reparsing);
            let is_judged = sent.has_one_reading() && route.method != http::Method::HEAD;
            let variable = sent.variable(route).filter(|_| !is_judged);
            let own_letters = crate::text::without_variables(sent.template, "").len();
            let pieces = if sent.template.contains('{') {
                self.split(&text[..end.unwrap_or(text.len())])
            } else {
                vec![text.as_str()]
            };
            for piece in pieces {
                if piece == ".." {
                    segments.pop();
                } else {
                    segments.push(Segment { text: piece.into(), origin, variable: variable.clone(), own_letters });
                }
            }
            if end.is_some() {
                break;
            }
        }
        segments
    }

    fn split(self, text: &str) -> Vec<&str> {
        let pieces = text.split(['/', '\\']).map(|piece| if self.is_lenient() { stem(piece) } else { piece });
        let mut pieces = Vec::from_iter(pieces.filter(|piece| !["", "."].contains(piece)));
        if self == Self::KeepingLastSlash && text.ends_with('/') {
            pieces.push("");
        }
        pieces
    }
}

/// The part of a segment that a lenient server routes by.
fn stem(segment: &str) -> &str {
    let segment = segment.split(';').next().unwrap_or_default().trim();
    [".json", ".xml"].iter().find_map(|format| segment.strip_suffix(format)).unwrap_or(segment)
}

/// How the first segments of a path fit the first segments of a pattern.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    No,
    /// No value has spelt a word of the pattern.
    ByVariables,
    /// The segment at this position has.
    SpeltBy(usize),
}

/// How the whole path fits another route.
///
/// A document does not say which variables take slashes. So a variable of `other` may span several segments where that
/// is likely: at the end of the route, or within the text of one value.
fn fit(other: &Pattern, segments: &[Segment]) -> Fit {
    let mut patterns = other.segments().peekable();
    // Most routes are ruled out here, at no cost.
    if patterns.peek().zip(segments.first()).is_some_and(|(pattern, first)| !fits(pattern, &first.text)) {
        return Fit::No;
    }
    // `fit[n]` is for the first `n` segments, against the patterns that have been taken so far.
    let mut fit = vec![Fit::No; segments.len() + 1];
    fit[0] = Fit::ByVariables;
    while let Some(pattern) = patterns.next() {
        let mut next = vec![Fit::No; fit.len()];
        for (at, segment) in segments.iter().enumerate() {
            if fit[at] != Fit::No && fits(pattern, &segment.text) {
                let letters = pattern.len() - pattern.matches('*').count();
                let spells_a_word = segment.variable.is_some() && letters > segment.own_letters;
                next[at + 1] = if spells_a_word { Fit::SpeltBy(at) } else { fit[at] };
            }
            let continues_a_value = at > 0 && segments[at - 1].origin == segment.origin;
            if pattern == "*" && (continues_a_value || patterns.peek().is_none()) {
                next[at + 1] = next[at + 1].max(next[at]);
            }
        }
        if next.iter().all(|fit| *fit == Fit::No) {
            return Fit::No;
        }
        fit = next;
    }
    fit[segments.len()]
}
