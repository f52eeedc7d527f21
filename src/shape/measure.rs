//! How many bytes a value takes as JSON.
//!
//! Cutting measures at every level of a value. So a measure of a [`JsonRef`] stops once it has passed `most`, and then only
//! says that much.

use serde::Serialize;

use crate::contract::{JsonRef, Kind, needs_escapes};

/// Text and lists up to these sizes give way only after all longer ones have.
const SHORT_TEXT_BYTES: usize = 200;
const SHORT_LIST_ITEMS: usize = 8;

pub fn size(value: &impl Serialize) -> usize {
    struct Counter(usize);
    impl std::io::Write for Counter {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            self.0 += bytes.len();
            Ok(bytes.len())
        }
        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }
    let mut counter = Counter(0);
    serde_json::to_writer(&mut counter, value).map_or(usize::MAX, |()| counter.0)
}

/// The size of a value as it is.
pub fn whole(value: JsonRef<'_>, most: usize) -> usize {
    // The last item or field has a bracket in place of its comma.
    let (opening, empty) = (1, 2);
    match value.kind() {
        Kind::Text(text) => text_size(text, most),
        Kind::List => sum(opening, value.items(), most, whole).max(empty),
        Kind::Object => {
            let field_size = |(name, field), left| name_size(name, left) + whole(field, left);
            sum(opening, value.fields(), most, field_size).max(empty)
        }
        _ => size(&value),
    }
}

/// About the size of a value once its long texts and lists are cut short.
pub fn floor(value: JsonRef<'_>, most: usize) -> usize {
    match value.kind() {
        Kind::Text(text) if text.len() > SHORT_TEXT_BYTES => SHORT_TEXT_BYTES,
        Kind::List => sum(2, value.items().take(SHORT_LIST_ITEMS), most, floor),
        Kind::Object => sum(2, value.fields(), most, |(name, field), left| name_size(name, left) + floor(field, left)),
        _ => whole(value, most),
    }
}

/// The size of a field's name and its colon.
pub fn name_size(name: &str, most: usize) -> usize {
    text_size(name, most) + 1
}

fn text_size(text: &str, most: usize) -> usize {
    if text.len() > most || !needs_escapes(text) { text.len() + 2 } else { size(&text) }
}

/// Adds the size of each part, and a comma for each.
fn sum<T>(start: usize, parts: impl Iterator<Item = T>, most: usize, size_of: impl Fn(T, usize) -> usize) -> usize {
    let mut total = start;
    for part in parts {
        let Some(left) = most.checked_sub(total) else { break };
        total += size_of(part, left) + 1;
    }
    total
}
