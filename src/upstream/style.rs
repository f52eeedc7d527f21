//! Writes one value in one of OpenAPI's styles. A value that a style could not give back whole is refused.

use percent_encoding::{AsciiSet, utf8_percent_encode};
use serde_json::Value;

use crate::{
    contract::{Place, Style, float},
    text::URL_COMPONENT,
};

const LABEL_ITEM: &AsciiSet = &URL_COMPONENT.add(b'.');
const WITH_PATH_MARKS: &AsciiSet = &URL_COMPONENT.remove(b':').remove(b'/').remove(b'?').remove(b'@');
/// `allowReserved`, short of the characters that would end the value or change its meaning.
const RESERVED_ITEM: &AsciiSet = &WITH_PATH_MARKS.remove(b'!').remove(b'$').remove(b'(').remove(b')').remove(b'*');
const RESERVED: &AsciiSet = &RESERVED_ITEM.remove(b',');

/// The end of a sentence that starts with the value's name, such as "is required".
pub type Complaint = String;

/// A value that cannot be sent as it is.
#[derive(Debug)]
pub struct Unsendable {
    pub place: Place,
    pub problem: Complaint,
}

pub const POSING_KEY: &str = "has a key that is the name of another input of the API; leave that key out";

/// How text is made safe for where it goes.
#[derive(Clone, Copy)]
pub enum Escape {
    Percent(&'static AsciiSet),
    None,
}

impl Escape {
    pub const URL: Self = Self::Percent(URL_COMPONENT);

    pub fn apply(self, text: &str) -> String {
        match self {
            Self::Percent(set) => utf8_percent_encode(text, set).collect(),
            Self::None => text.into(),
        }
    }
}

pub fn scalar(value: &Value) -> Result<String, Complaint> {
    match value {
        Value::String(text) => Ok(text.clone()),
        // Rust prints no exponent, which few APIs read.
        Value::Number(number) if number.is_f64() => Ok(float(number).to_string()),
        Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
        _ => Err("must hold only text, numbers and booleans".into()),
    }
}

/// The items of a list, or else the value alone.
pub fn each(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

/// A list's items, or an object's keys and values, joined.
fn joined(value: &Value, separator: char, key_joint: Option<char>, escape: Escape) -> Result<String, Complaint> {
    if !value.is_array() && !value.is_object() {
        return Ok(escape.apply(&scalar(value)?));
    }
    let between = if ",.;".contains(separator) { separator.to_string() } else { escape.apply(&separator.to_string()) };
    let item = |text: String, joint: Option<char>| match escape.apply(&text) {
        written if written.contains(&between) || joint.is_some_and(|joint| written.contains(joint)) => {
            Err(format!("has an item that holds {separator:?} or `=`, which the API would read as a separator"))
        }
        written => Ok(written),
    };
    let pieces: Result<Vec<_>, Complaint> = match value {
        Value::Object(fields) => {
            let joint = key_joint.map_or(between.clone(), String::from);
            let pair = |(key, each): (&String, &Value)| {
                Ok(format!("{}{joint}{}", item(key.clone(), key_joint)?, item(scalar(each)?, None)?))
            };
            fields.iter().map(pair).collect()
        }
        list => each(list).iter().map(|each| item(scalar(each)?, None)).collect(),
    };
    Ok(pieces?.join(&between))
}

/// The value as one piece of text, for a path or a header.
pub fn text(name: &str, value: &Value, style: &Style, escape: Escape) -> Result<String, Complaint> {
    let is_nested = value.is_array() || value.is_object();
    match *style {
        Style::Delimited { separator, explode, .. } => joined(value, separator, explode.then_some('='), escape),
        Style::Label { explode: true } if is_nested => {
            Ok(format!(".{}", joined(value, '.', Some('='), Escape::Percent(LABEL_ITEM))?))
        }
        Style::Label { .. } => Ok(format!(".{}", joined(value, ',', None, escape)?)),
        Style::Matrix { explode } => {
            let style = Style::Delimited { separator: ',', explode, allow_reserved: false };
            let write = |(key, text): (String, String)| {
                format!(";{}{}{text}", escape.apply(&key), if text.is_empty() { "" } else { "=" })
            };
            Ok(pairs(name, value, &style, escape)?.into_iter().map(write).collect())
        }
        _ => Ok(escape.apply(&value.to_string())),
    }
}

/// The value as pairs of a plain name and escaped text, for a query, a form or cookies.
pub fn pairs(name: &str, value: &Value, style: &Style, escape: Escape) -> Result<Vec<(String, String)>, Complaint> {
    let (separator, explode, escape) = match *style {
        Style::Delimited { separator, explode, allow_reserved: true } if matches!(escape, Escape::Percent(_)) => {
            let is_joined = !explode && (value.is_array() || value.is_object());
            (separator, explode, Escape::Percent(if is_joined { RESERVED_ITEM } else { RESERVED }))
        }
        Style::Delimited { separator, explode, .. } => (separator, explode, escape),
        Style::Cookie { explode } => (',', explode, Escape::None),
        Style::DeepObject => {
            let mut found = Vec::new();
            deep(name.into(), value, escape, &mut found)?;
            return Ok(found);
        }
        _ => return Ok(vec![(name.into(), escape.apply(&value.to_string()))]),
    };
    let pair = |key: &str, value| Ok((key.to_owned(), escape.apply(&scalar(value)?)));
    match value {
        Value::Array(items) if explode || items.is_empty() => items.iter().map(|item| pair(name, item)).collect(),
        Value::Object(fields) if explode || fields.is_empty() => {
            fields.iter().flat_map(|(key, field)| each(field).iter().map(|item| pair(key, item))).collect()
        }
        value => Ok(vec![(name.into(), joined(value, separator, None, escape)?)]),
    }
}

/// OpenAPI defines one level. Below it this follows Rails and Stripe, whose documents use the style most.
fn deep(name: String, value: &Value, escape: Escape, found: &mut Vec<(String, String)>) -> Result<(), Complaint> {
    match value {
        Value::Null => {}
        Value::Object(fields) => {
            for (key, field) in fields {
                if key.is_empty() || key.contains(['[', ']']) {
                    let problem = "has a key that is empty or holds a bracket, which the API would read as nesting";
                    return Err(problem.into());
                }
                deep(format!("{name}[{key}]"), field, escape, found)?;
            }
        }
        Value::Array(items) => {
            let is_flat = !items.iter().any(|item| item.is_array() || item.is_object());
            for (index, item) in items.iter().enumerate() {
                deep(if is_flat { format!("{name}[]") } else { format!("{name}[{index}]") }, item, escape, found)?;
            }
        }
        value => found.push((name, escape.apply(&scalar(value)?))),
    }
    Ok(())
}

/// Refuses a map whose keys would pose as another parameter or field.
pub fn keep_apart<'n>(
    name: &str,
    written: &[(String, String)],
    others: impl Iterator<Item = &'n str> + Clone,
) -> Result<(), Complaint> {
    let stem = |key: &str| key.split('[').next().unwrap_or_default().trim().to_lowercase();
    let is_read_as = |key: &str, other: &str| other == key || (stem(other) == stem(key) && stem(key) != stem(name));
    let poses = |key: &str| key != name && others.clone().any(|other| other != name && is_read_as(key, other));
    if written.iter().any(|(key, _)| poses(key)) { Err(POSING_KEY.into()) } else { Ok(()) }
}

pub fn query_text(pairs: &[(String, String)]) -> String {
    pairs.iter().map(|(key, text)| format!("{}={text}", Escape::URL.apply(key))).collect::<Vec<_>>().join("&")
}
