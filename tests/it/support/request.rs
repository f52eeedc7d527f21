//! A request as it was on the wire. It is parsed here, so that no HTTP library tidies it first.

use std::io::BufRead;

use serde_json::Value;

#[derive(Clone)]
pub struct Request {
    pub method: String,
    /// The path and query, exactly as written.
    pub target: String,
    /// In order, with names in lower case.
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Request {
    /// The next request of a connection, or none at its end.
    pub(super) fn read(stream: &mut impl BufRead) -> Option<Self> {
        let first = read_line(stream)?;
        let mut words = first.split(' ').map(String::from);
        let (method, target) = (words.next()?, words.next()?);
        let mut request = Self { method, target, headers: read_headers(stream)?, body: Vec::new() };
        assert_eq!(request.header("transfer-encoding"), None, "some APIs refuse a body of unstated length");
        let length = request.header("content-length").map_or(0, |length| length.parse().unwrap());
        request.body.resize(length, 0);
        stream.read_exact(&mut request.body).ok()?;
        Some(request)
    }

    /// Such as `GET /beds?label=a`.
    pub fn line(&self) -> String {
        format!("{} {}", self.method, self.target)
    }

    pub fn path(&self) -> &str {
        self.target.split_once('?').map_or(&self.target, |(path, _)| path)
    }

    pub fn query(&self) -> &str {
        self.target.split_once('?').map_or("", |(_, query)| query)
    }

    /// The decoded value of a query parameter, or else of a form field.
    pub fn parameter(&self, name: &str) -> Option<String> {
        let mut pairs =
            url::form_urlencoded::parse(self.query().as_bytes()).chain(url::form_urlencoded::parse(&self.body));
        pairs.find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
    }

    /// Fails the test if the header came twice.
    #[track_caller]
    pub fn header(&self, name: &str) -> Option<&str> {
        let mut values = self.headers.iter().filter(|(given, _)| given.eq_ignore_ascii_case(name));
        let first = values.next();
        assert!(values.next().is_none(), "`{name}` came twice: {self:?}");
        first.map(|(_, value)| value.as_str())
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_else(|error| panic!("the body is not JSON ({error}): {self:?}"))
    }
}

impl std::fmt::Debug for Request {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {:?} {:?}", self.line(), self.headers, self.text())
    }
}

pub(super) fn read_line(stream: &mut impl BufRead) -> Option<String> {
    let mut line = Vec::new();
    stream.read_until(b'\n', &mut line).ok()?;
    Some(String::from_utf8_lossy(line.strip_suffix(b"\r\n")?).into_owned())
}

pub(super) fn read_headers(stream: &mut impl BufRead) -> Option<Vec<(String, String)>> {
    let mut headers = Vec::new();
    loop {
        let line = read_line(stream)?;
        match line.split_once(':') {
            Some((name, value)) => headers.push((name.to_lowercase(), value.trim_matches([' ', '\t']).to_owned())),
            None => return line.is_empty().then_some(headers),
        }
    }
}
