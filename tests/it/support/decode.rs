//! Reads what Strait sent as an API would. It shares no code with the encoder, and no crate.

use super::{
    Request,
    request::{read_headers, read_line},
};

pub fn percent(text: &str) -> String {
    let (mut bytes, mut rest) = (Vec::new(), text);
    while let Some((plain, escaped)) = rest.split_once('%') {
        bytes.extend(plain.bytes());
        bytes.push(u8::from_str_radix(&escaped[..2], 16).unwrap());
        rest = &escaped[2..];
    }
    bytes.extend(rest.bytes());
    String::from_utf8(bytes).unwrap()
}

/// Servers read `+` as a space in a query, as they do in a form.
pub fn form_text(text: &str) -> String {
    percent(&text.replace('+', " "))
}

/// The pairs of a query or a form, still encoded.
pub fn raw_pairs(text: &str) -> Vec<(&str, &str)> {
    if text.is_empty() {
        return Vec::new();
    }
    text.split('&').map(|pair| pair.split_once('=').unwrap_or((pair, ""))).collect()
}

pub fn pairs(text: &str) -> Vec<(String, String)> {
    raw_pairs(text).into_iter().map(|(name, value)| (form_text(name), form_text(value))).collect()
}

/// A target as its decoded segments and pairs, which is equal for all spellings of one target.
pub fn target(text: &str) -> (Vec<String>, Option<Vec<(String, String)>>) {
    let (path, query) = text.split_once('?').map_or((text, None), |(path, query)| (path, Some(query)));
    (path.split('/').map(percent).collect(), query.map(pairs))
}

#[derive(Debug)]
pub struct Part {
    pub name: String,
    pub is_file: bool,
    pub media_type: Option<String>,
    pub content: Vec<u8>,
}

pub fn parts(request: &Request) -> Vec<Part> {
    let media_type = request.header("content-type").unwrap();
    let boundary = media_type.strip_prefix("multipart/form-data; boundary=").expect(media_type).trim_matches('"');
    let mut rest = &request.body[..];
    let first = read_line(&mut rest);
    if first == Some(format!("--{boundary}--")) {
        return Vec::new();
    }
    assert_eq!(first, Some(format!("--{boundary}")));
    let (delimiter, mut parts) = (format!("\r\n--{boundary}"), Vec::new());
    loop {
        let headers = read_headers(&mut rest).unwrap();
        let header = |name: &str| headers.iter().find(|(given, _)| given == name).map(|(_, value)| value.clone());
        let disposition = header("content-disposition").unwrap();
        let (name, after) = disposition.strip_prefix("form-data; name=\"").unwrap().split_once('"').unwrap();
        let end = rest.windows(delimiter.len()).position(|window| window == delimiter.as_bytes()).unwrap();
        parts.push(Part {
            name: name.into(),
            is_file: after.starts_with("; filename="),
            media_type: header("content-type"),
            content: rest[..end].to_vec(),
        });
        rest = &rest[end + delimiter.len()..];
        if rest.starts_with(b"--") {
            return parts;
        }
        assert_eq!(read_line(&mut rest).as_deref(), Some(""));
    }
}
