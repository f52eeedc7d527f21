//! Places: names for one part of a request or a response, such as `query.sort` or `body.lines.0.sku`.

use std::{fmt, str::FromStr};

use serde_json::Value;

use super::written_as_text;

/// Where in a request a parameter goes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Location {
    Path,
    Query,
    Header,
    Cookie,
}

impl Location {
    pub fn name(self) -> &'static str {
        match self {
            Self::Path => "path",
            Self::Query => "query",
            Self::Header => "header",
            Self::Cookie => "cookie",
        }
    }
}

/// One part of a [`FieldPath`].
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Selector {
    Key(String),
    Index(usize),
}

impl Selector {
    pub fn key(&self) -> String {
        match self {
            Self::Key(key) => key.clone(),
            Self::Index(index) => index.to_string(),
        }
    }
}

/// A route into a JSON value.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct FieldPath(pub Vec<Selector>);

impl FieldPath {
    pub fn child(&self, selector: Selector) -> Self {
        Self(self.0.iter().cloned().chain([selector]).collect())
    }

    pub fn starts_with(&self, prefix: &Self) -> bool {
        self.0.starts_with(&prefix.0)
    }

    pub fn get<'v>(&self, value: &'v Value) -> Option<&'v Value> {
        self.0.iter().try_fold(value, |value, selector| match selector {
            Selector::Index(index) if value.is_array() => value.get(index),
            Selector::Index(index) => value.get(index.to_string()),
            Selector::Key(key) => value.get(key),
        })
    }

    pub fn get_mut<'v>(&self, value: &'v mut Value) -> Option<&'v mut Value> {
        self.0.iter().try_fold(value, |value, selector| match selector {
            Selector::Index(index) if value.is_array() => value.get_mut(index),
            Selector::Index(index) => value.get_mut(index.to_string()),
            Selector::Key(key) => value.get_mut(key),
        })
    }
}

impl FromStr for FieldPath {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut selectors = Vec::new();
        let mut rest = text;
        loop {
            let end = if rest.starts_with('"') {
                let mut quoted = serde_json::Deserializer::from_str(rest).into_iter();
                let key = quoted.next().and_then(Result::ok);
                selectors.push(Selector::Key(key.ok_or(format!("`{text}` has an unclosed quote"))?));
                quoted.byte_offset()
            } else {
                let end = rest.find('.').unwrap_or(rest.len());
                selectors.push(match &rest[..end] {
                    "" => return Err(format!("`{text}` has an empty part; write names joined by dots")),
                    name => index(name).map_or_else(|| Selector::Key(name.into()), Selector::Index),
                });
                end
            };
            match rest[end..].strip_prefix('.') {
                Some(next) => rest = next,
                None if end == rest.len() => return Ok(Self(selectors)),
                None => return Err(format!("`{text}` needs a dot after its quoted name")),
            }
        }
    }
}

/// The list index that a name spells. `007` and `+7` are keys, because an index would not print back the same.
/// A number past 1,000 is a key too, because it is more likely an ID.
fn index(name: &str) -> Option<usize> {
    name.parse().ok().filter(|index: &usize| *index <= 1_000 && index.to_string() == name)
}

impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, selector) in self.0.iter().enumerate() {
            f.write_str(if position == 0 { "" } else { "." })?;
            match selector {
                Selector::Key(key) if key.is_empty() || key.contains(['.', '"']) || index(key).is_some() => {
                    write!(f, "{}", Value::from(key.as_str()))?;
                }
                selector => f.write_str(&selector.key())?,
            }
        }
        Ok(())
    }
}

/// A parameter, a header, or a part of a body.
#[derive(Debug, Clone, Eq)]
pub enum Place {
    Parameter(Location, String),
    Body(FieldPath),
}

impl Place {
    pub const BODY: Self = Self::Body(FieldPath(Vec::new()));

    pub fn header(name: &str) -> Self {
        Self::Parameter(Location::Header, name.into())
    }

    pub fn location(&self) -> Option<Location> {
        match self {
            Self::Parameter(location, _) => Some(*location),
            Self::Body(_) => None,
        }
    }

    /// Whether `other` is this place or lies inside it.
    pub fn contains(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Body(outer), Self::Body(inner)) => inner.starts_with(outer),
            _ => self == other,
        }
    }
}

impl PartialEq for Place {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Parameter(Location::Header, a), Self::Parameter(Location::Header, b)) => a.eq_ignore_ascii_case(b),
            (Self::Parameter(here, a), Self::Parameter(there, b)) => here == there && a == b,
            (Self::Body(a), Self::Body(b)) => a == b,
            _ => false,
        }
    }
}

impl std::hash::Hash for Place {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        match self {
            Self::Parameter(location, name) => (location, name.to_ascii_lowercase()).hash(state),
            Self::Body(path) => path.hash(state),
        }
    }
}

impl FromStr for Place {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (location, name) = match text.split_once('.') {
            None if text == "body" => return Ok(Self::BODY),
            Some(("body", path)) => return path.parse().map(Self::Body),
            Some(("path", name)) if !name.is_empty() => (Location::Path, name),
            Some(("query", name)) if !name.is_empty() => (Location::Query, name),
            Some(("header", name)) if !name.is_empty() => (Location::Header, name),
            Some(("cookie", name)) if !name.is_empty() => (Location::Cookie, name),
            _ => {
                return Err(format!(
                    "`{text}` is not a place; write path.x, query.x, header.X, cookie.x, body or body.a.b"
                ));
            }
        };
        Ok(Self::Parameter(location, name.into()))
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Parameter(location, name) => write!(f, "{}.{name}", location.name()),
            Self::Body(path) if path.0.is_empty() => f.write_str("body"),
            Self::Body(path) => write!(f, "body.{path}"),
        }
    }
}

written_as_text!(Place, "a place, such as `query.sort` or `body.a.b`");
written_as_text!(FieldPath, "a dotted path, such as `customer.name`");

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn places_print_as_they_are_written() {
        for text in ["body", "query.a.b[c]", "body.lines.0.sku", r#"body.labels."a.b/c".x"#, r#"body."7""#] {
            assert_eq!(text.parse::<Place>().unwrap().to_string(), text);
        }
    }

    #[test]
    fn malformed_places_are_refused() {
        for text in ["", "sort", "query.", "body.", "body.a..b", r#"body."a"#, r#"body."a"b"#] {
            assert!(text.parse::<Place>().is_err(), "{text}");
        }
    }
}
