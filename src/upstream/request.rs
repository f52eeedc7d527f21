//! Values at places → one HTTP request. Headers start empty: only what the contract declares is ever sent.

use std::borrow::Cow;

use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, header};
use serde_json::{Value, json};
use url::Url;

use super::{
    body,
    route_guard::{self, Detour},
    style::{self, Escape, Problem},
};
use crate::{
    contract::{FieldPath, Location, Parameter, Place, Route, Selector, Style, digest},
    text::sha256,
};

/// Few servers take a longer request line.
const MAX_URL_BYTES: usize = 32_768;

/// The values of one request. Later ones are written into earlier ones.
pub type Filled<'v> = Vec<(&'v Place, Cow<'v, Value>)>;

#[derive(Debug, Clone)]
pub struct Request {
    pub method: http::Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Option<Bytes>,
}

/// A value that cannot be sent as it is.
#[derive(Debug)]
pub struct Unsendable {
    pub place: Place,
    pub problem: Problem,
}

/// The body as one value, if the request has any.
pub fn assemble(filled: &Filled<'_>) -> Option<Value> {
    let mut body = None;
    for (place, value) in filled {
        if let Place::Body(steps) = place {
            *slot(body.get_or_insert(Value::Null), steps) = value.clone().into_owned();
        }
    }
    body
}

pub fn slot<'v>(root: &'v mut Value, steps: &FieldPath) -> &'v mut Value {
    steps.0.iter().fold(root, |value, step| match step {
        Selector::Key(key) => {
            if !value.is_object() {
                *value = json!({});
            }
            &mut value[key]
        }
        Selector::Index(index) => {
            let mut items = if let Value::Array(items) = value.take() { items } else { Vec::new() };
            items.resize(items.len().max(index + 1), Value::Null);
            *value = items.into();
            &mut value[index]
        }
    })
}

impl Request {
    /// `credential` is the place that the credential will take, which no map may pose as.
    pub fn encode(
        route: &Route,
        base: &Url,
        filled: &Filled<'_>,
        body: Option<&Value>,
        credential: Option<&Place>,
    ) -> Result<Self, Unsendable> {
        let value_of = |parameter: &Parameter| {
            let is_here = |place: &Place| matches!(place, Place::Parameter(location, name) if *location == parameter.location && (*name == parameter.name || (*location == Location::Header && name.eq_ignore_ascii_case(&parameter.name))));
            filled
                .iter()
                .rev()
                .find(|(place, value)| is_here(place) && !value.is_null())
                .map(|(_, value)| value.as_ref())
        };
        let (mut target, mut query, mut cookies, mut headers) =
            (Target::new(&route.template), Vec::new(), Vec::new(), HeaderMap::new());
        let mut keys = Vec::new();
        for parameter in &route.parameters {
            let Some(value) = value_of(parameter) else { continue };
            let Parameter { name, location, style, .. } = parameter;
            let taken = credential.and_then(|place| {
                if let Place::Parameter(at, name) = place { (at == location).then_some(name.as_str()) } else { None }
            });
            let others = route
                .parameters
                .iter()
                .filter(|other| other.location == *location)
                .map(|other| other.name.as_str())
                .chain(taken);
            let mut pairs = |style| {
                let pairs = style::pairs(name, value, style, Escape::URL)?;
                keys.extend(pairs.iter().filter(|_| value.is_object()).map(|(key, _)| (parameter, key.clone())));
                style::keep_apart(name, &pairs, others.clone()).map(|()| pairs)
            };
            let written = match (location, style) {
                (Location::Path, _) => target.fill(name, value, style),
                (Location::Query, Style::WholeQuery(inner)) if **inner == Style::Json || !value.is_object() => {
                    style::text(name, value, inner, Escape::URL).map(|text| query.push(text))
                }
                (Location::Query, Style::WholeQuery(inner)) => {
                    pairs(inner).and_then(|pairs| target.add(pairs, &mut query))
                }
                (Location::Query, _) => pairs(style).and_then(|pairs| target.add(pairs, &mut query)),
                (Location::Header, _) => header(name, value, style).map(|header| headers.extend(header)),
                (Location::Cookie, _) => pairs(style).and_then(|pairs| {
                    pairs.into_iter().try_for_each(|pair| cookie(pair).map(|pair| cookies.push(pair)))
                }),
            };
            written.map_err(|problem| Unsendable { place: parameter.place(), problem })?;
        }
        let mut put = |name, text: &str| {
            headers.extend(HeaderValue::try_from(text).ok().filter(|_| !text.is_empty()).map(|value| (name, value)))
        };
        put(header::COOKIE, &cookies.join("; "));
        let body = route.body.as_ref().zip(body).map(|(shape, value)| body::encode(shape, value)).transpose()?;
        if let Some((media_type, _)) = &body {
            put(header::CONTENT_TYPE, media_type);
        } else if ["POST", "PUT", "PATCH"].contains(&route.method.as_str()) {
            // Some servers answer 411 without it.
            put(header::CONTENT_LENGTH, "0");
        }
        if let Some(accept) = route.accept.as_deref().and_then(|accept| HeaderValue::try_from(accept).ok()) {
            headers.entry(header::ACCEPT).or_insert(accept);
        }
        let url = target.finish(base, query)?;
        keep_keys_apart(route, &keys)?;
        let in_url =
            filled.iter().filter(|(place, _)| matches!(place.location(), Some(Location::Path | Location::Query)));
        if url.as_str().len() > MAX_URL_BYTES
            && let Some((place, _)) = in_url.max_by_key(|(_, value)| value.to_string().len())
        {
            return Err(Unsendable {
                place: (*place).clone(),
                problem: format!("makes the URL longer than {MAX_URL_BYTES} bytes"),
            });
        }
        let path = url.path().get(base.path().trim_end_matches('/').len()..).unwrap_or_default();
        route_guard::check(route, path)
            .map_err(|Detour(place)| Unsendable { place, problem: "spells the route of another operation".into() })?;
        Ok(Self { method: route.method.clone(), url, headers, body: body.map(|(_, bytes)| bytes.into()) })
    }

    /// A hash of all that the request says.
    pub fn fingerprint(&self) -> String {
        let mut headers = Vec::from_iter(self.headers.iter().map(|(name, value)| (name.as_str(), value.as_bytes())));
        headers.sort_unstable();
        let body = self.body.as_deref().map(sha256);
        digest(&json!([self.method.as_str(), self.url.as_str(), headers, body]))
    }

    /// The request as `call --dry-run` shows it.
    pub fn describe(&self) -> Value {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let headers: Value = self.headers.iter().map(|(name, value)| (name.as_str(), text(value.as_bytes()))).collect();
        let is_json = self
            .headers
            .get(header::CONTENT_TYPE)
            .is_some_and(|value| crate::contract::is_json(&text(value.as_bytes())));
        let body = self.body.as_ref().map(|body| {
            serde_json::from_slice(body).ok().filter(|_| is_json).unwrap_or_else(|| Value::from(text(body)))
        });
        json!({"method": self.method.as_str(), "url": self.url.as_str(), "headers": headers, "body": body})
    }
}

/// Refuses a key of a map argument that another map writes too, or that the server keeps for itself.
fn keep_keys_apart(route: &Route, keys: &[(&Parameter, String)]) -> Result<(), Unsendable> {
    let is_taken = |(owner, key): &&(&Parameter, String)| {
        let by_other = keys
            .iter()
            .any(|(other, written)| other.name != owner.name && other.location == owner.location && written == key);
        (by_other || route.reserved.contains(&Place::Parameter(owner.location, key.clone())))
            && route.argument_at(&owner.place()).is_some()
    };
    keys.iter()
        .find(is_taken)
        .map_or(Ok(()), |(owner, _)| Err(Unsendable { place: owner.place(), problem: style::POSING_KEY.into() }))
}

/// A path template that is being filled in.
struct Target<'r> {
    template: &'r str,
    variables: Vec<(&'r str, String)>,
}

impl<'r> Target<'r> {
    fn new(template: &'r str) -> Self {
        Self { template, variables: Vec::new() }
    }

    fn fill(&mut self, name: &'r str, value: &Value, style: &Style) -> Result<(), Problem> {
        let text = style::text(name, value, style, Escape::URL)?;
        // Proxies decode `%2F` and then resolve `..`, so an encoded slash is no protection on its own.
        if text.is_empty() || text.replace("%5C", "%2F").split("%2F").any(|piece| piece == "..") {
            return Err("cannot be empty or hold `..` as a segment, which would change the route".into());
        }
        self.variables.push((name, text));
        Ok(())
    }

    /// What the path's own query says is part of the route, and no argument can change it.
    fn add(&self, mut pairs: Vec<(String, String)>, query: &mut Vec<String>) -> Result<(), Problem> {
        let written = self.template.split_once('?').into_iter().flat_map(|(_, query)| query.split('&'));
        for (key, stated) in written.filter_map(|pair| pair.split_once('=')) {
            if pairs.iter().any(|(name, text)| name == key && text != stated) {
                return Err(format!("must be `{stated}` on this route"));
            }
            pairs.retain(|(name, _)| name != key);
        }
        query.extend((!pairs.is_empty()).then(|| style::query_text(&pairs)));
        Ok(())
    }

    fn finish(self, base: &Url, query: Vec<String>) -> Result<Url, Unsendable> {
        let mut url = String::from(base.as_str().trim_end_matches('/'));
        let mut last_in_segment = None;
        let fault = |name: &str, problem: &str| Unsendable {
            place: Place::Parameter(Location::Path, name.into()),
            problem: problem.into(),
        };
        for (position, piece) in self.template.split(['{', '}']).enumerate() {
            if position % 2 == 1 {
                url += self
                    .variables
                    .iter()
                    .find(|(name, _)| *name == piece)
                    .map(|(_, text)| text)
                    .ok_or_else(|| fault(piece, "is required"))?;
                last_in_segment = Some(piece);
                continue;
            }
            url += piece;
        }
        // The URL parser would silently drop a dot segment, and turn an item into its collection.
        let segments = url.split('?').next().unwrap_or_default().split('/');
        if segments.into_iter().any(|segment| matches!(segment.replace("%2E", ".").as_str(), "." | "..")) {
            let dotted =
                self.variables.iter().find(|(_, text)| text.replace("%2E", ".").bytes().all(|byte| byte == b'.'));
            return Err(fault(
                dotted.map(|(name, _)| *name).or(last_in_segment).unwrap_or_default(),
                "cannot be `.` or `..`, which would change the route",
            ));
        }
        for part in query {
            url.push(if url.contains('?') { '&' } else { '?' });
            url += &part;
        }
        Url::parse(&url).map_err(|_| fault(last_in_segment.unwrap_or_default(), "does not make a URL"))
    }
}

fn header(name: &str, value: &Value, style: &Style) -> Result<Option<(HeaderName, HeaderValue)>, Problem> {
    if value.as_array().is_some_and(Vec::is_empty) {
        return Ok(None);
    }
    let mut text = style::text(name, value, style, Escape::None)?;
    if *style == Style::Json {
        text = text
            .encode_utf16()
            .map(|unit| if unit < 127 { char::from(unit as u8).into() } else { format!("\\u{unit:04x}") })
            .collect();
    }
    // A server trims a header, so spaces at its ends would not arrive.
    let value = HeaderValue::try_from(&text).ok().filter(|_| text.is_ascii() && text.trim() == text);
    HeaderName::try_from(name)
        .ok()
        .zip(value)
        .map(Some)
        .ok_or_else(|| "must be one line of ASCII text, with no space at its ends".into())
}

fn cookie((name, text): (String, String)) -> Result<String, Problem> {
    match HeaderName::try_from(&name).is_ok()
        && text.bytes().all(|byte| byte.is_ascii_graphic() && !b"\";\\".contains(&byte))
    {
        true => Ok(format!("{name}={text}")),
        false => Err("must be ASCII text with no space, quote, semicolon or backslash".into()),
    }
}
