//! Fills in a route's path template, and makes the URL.

use serde_json::Value;
use url::Url;

use super::style::{self, Complaint, Escape, Unsendable};
use crate::{
    contract::{Location, Parameter, Place},
    text::without_query,
};

const USUAL_TARGET_BYTES: usize = 128;

/// A URL that is being put together from a template such as `/orders/{id}`.
pub struct UrlDraft<'r> {
    template: &'r str,
    /// The name and the encoded text of each path parameter.
    variables: Vec<(&'r str, String)>,
    /// The path parameters that have slashes, and may keep them.
    pub spanning: Vec<&'r str>,
    /// The encoded text of each query parameter.
    pub query: Vec<String>,
}

impl<'r> UrlDraft<'r> {
    pub fn new(template: &'r str) -> Self {
        Self { template, variables: Vec::new(), spanning: Vec::new(), query: Vec::new() }
    }

    pub fn fill(
        &mut self,
        Parameter { name, style, slashes, .. }: &'r Parameter,
        value: &Value,
    ) -> Result<(), Complaint> {
        let text = style::text(name, value, style, Escape::URL)?;
        // Proxies decode `%2F` and then resolve `..`, so an encoded slash is no protection on its own.
        let climbs = text.contains("..") && text.replace("%5C", "%2F").split("%2F").any(|piece| piece == "..");
        if text.is_empty() || climbs {
            return Err("cannot be empty or hold `..` as a segment, which would change the route".into());
        }
        if slashes.are_kept() && text.contains("%2F") {
            if text.strip_suffix("%2F").unwrap_or(&text).split("%2F").any(|segment| ["", "."].contains(&segment)) {
                return Err("cannot start with a slash, or have a segment that is empty or `.`".into());
            }
            self.spanning.push(name);
        }
        self.variables.push((name, text));
        Ok(())
    }

    /// A query that the template itself has is part of the route, so no argument can change it.
    pub fn add_pairs(&mut self, mut pairs: Vec<(String, String)>) -> Result<(), Complaint> {
        let (_, own_query) = self.template.split_once('?').unwrap_or_default();
        for (key, stated) in own_query.split('&').filter_map(|pair| pair.split_once('=')) {
            if pairs.iter().any(|(name, text)| name == key && text != stated) {
                return Err(format!("must be `{stated}` on this route"));
            }
            pairs.retain(|(name, _)| name != key);
        }
        if !pairs.is_empty() {
            self.query.push(style::query_text(&pairs));
        }
        Ok(())
    }

    /// Until this is called, the slashes of every value are encoded.
    pub fn keep_slashes(&mut self) {
        for (_, text) in self.variables.iter_mut().filter(|(name, _)| self.spanning.contains(name)) {
            *text = text.replace("%2F", "/");
        }
    }

    /// Only the path and the query are set, so no template or value can change the host.
    pub fn finish(&self, base: &Url) -> Result<Url, Unsendable> {
        let mut target = String::with_capacity(USUAL_TARGET_BYTES);
        target += base.path().trim_end_matches('/');
        let mut last_variable = "";
        // The pieces are fixed text and variable names in turn.
        for (index, piece) in self.template.split(['{', '}']).enumerate() {
            if index % 2 == 0 {
                target += piece;
                continue;
            }
            let Some((_, text)) = self.variables.iter().find(|(name, _)| *name == piece) else {
                return Err(in_path(piece, "is required"));
            };
            target += text;
            last_variable = piece;
        }
        // The URL parser would silently drop a dot segment, and turn an item into its collection.
        let mut segments = without_query(&target).split('/');
        if segments.any(|segment| matches!(segment, "." | ".." | "%2E" | ".%2E" | "%2E." | "%2E%2E")) {
            let dotted = self.variables.iter().find(|(_, text)| text.replace("%2E", ".").chars().all(|c| c == '.'));
            let name = dotted.map_or(last_variable, |(name, _)| *name);
            return Err(in_path(name, "cannot be `.` or `..`, which would change the route"));
        }
        for part in &self.query {
            target.push(if target.contains('?') { '&' } else { '?' });
            target += part;
        }
        // Some documents have a space after a path.
        let target = target.trim_ascii_end();
        let mut url = base.clone();
        url.set_path(without_query(target));
        url.set_query(target.split_once('?').map(|(_, query)| query));
        Ok(url)
    }
}

fn in_path(name: &str, problem: &str) -> Unsendable {
    Unsendable { place: Place::Parameter(Location::Path, name.into()), problem: problem.into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn url_of(base: &str, template: &str) -> Option<Url> {
        UrlDraft::new(template).finish(&base.parse().unwrap()).ok()
    }

    #[test]
    fn a_url_is_what_a_parser_makes_of_the_base_and_the_template() {
        const PIECES: [&str; 16] =
            ["/", "//", "\\", "a", ".", "%2e", "%2F", "?", "=", "&", " ", "\t", "é", "'", ":", "@"];
        let mut random = fastrand::Rng::with_seed(3);
        let mut compared = 0;
        for _ in 0..5_000 {
            let base = ["http://shop.example", "https://[::1]:8443/v1/"][random.usize(..2)];
            let pieces: String = (0..random.usize(..7)).map(|_| PIECES[random.usize(..PIECES.len())]).collect();
            let template = format!("/{pieces}");
            if let Some(url) = url_of(base, &template) {
                assert_eq!(Ok(url), Url::parse(&format!("{}{template}", base.trim_end_matches('/'))), "{template:?}");
                compared += 1;
            }
        }
        assert!(compared > 4_000, "{compared}");
    }

    #[test]
    fn a_template_with_no_first_slash_stays_on_the_host() {
        for template in [".other.example/a", "@other.example/a", ":81/a"] {
            assert_eq!(url_of("http://shop.example", template).unwrap().authority(), "shop.example");
        }
    }
}
