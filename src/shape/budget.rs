//! Makes every envelope fit `output.max_bytes` as whole JSON. The longest values give way first.

use std::collections::HashSet;

use serde::Serialize;
use serde_json::{Map, Value};

use super::project::Trail;
use crate::{
    contract::{ErrorCode, Failure, Meta, Omission, Reason, Success},
    text::shorten,
};

/// Text and lists up to these sizes give way only after all longer ones have.
const SHORT_TEXT_BYTES: usize = 200;
const SHORT_LIST_ITEMS: usize = 8;
/// A field with less room than this is dropped rather than cut.
const LEAST_SHARE: usize = 48;
const MAX_OMISSIONS: usize = 25;
/// Kept free for the last omission, which counts the rest.
const MORE_BYTES: usize = 64;

/// The bytes that a value takes as JSON.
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

/// Bytes that have not been given to anything yet.
struct Spare(usize);

impl Spare {
    /// Takes the bytes if that many are left, and tells whether it did.
    fn take(&mut self, bytes: usize) -> bool {
        let Some(left) = self.0.checked_sub(bytes) else { return false };
        self.0 = left;
        true
    }
}

/// The bytes that are left for all but `meta`.
pub fn room(max_bytes: usize, meta: &Meta) -> usize {
    max_bytes.saturating_sub(size(meta) + r#","meta":"#.len())
}

/// The omissions that fit a quarter of the room, followed by a count of those that do not.
pub fn capped<'o>(omitted: impl ExactSizeIterator<Item = &'o Omission>, room: usize) -> Vec<Omission> {
    let all = omitted.len();
    let mut spare = Spare((room / 4).saturating_sub(MORE_BYTES));
    let mut kept: Vec<_> = omitted.take(MAX_OMISSIONS).take_while(|each| spare.take(size(each) + 1)).cloned().collect();
    if kept.len() < all {
        kept.push(Omission::new("data", Reason::More, Some(all - kept.len())));
    }
    kept
}

/// The outcome, cut to fit `room`.
pub fn fit(outcome: Result<Success, Failure>, room: usize) -> Result<Success, Failure> {
    let mut outcome = outcome.and_then(|success| fit_success(success, room));
    if let Err(failure) = &mut outcome {
        fit_failure(failure, room);
    }
    outcome
}

fn fit_success(mut success: Success, room: usize) -> Result<Success, Failure> {
    let found = std::mem::take(&mut success.omitted);
    success.omitted = capped(found.iter(), room);
    if size(&success) <= room {
        return Ok(success);
    }
    let mut data = success.data.take();
    success.omitted.clear();
    // A quarter of the room is kept for the omissions. The cursor cannot be cut.
    let for_data = (room - room / 4).saturating_sub(size(&success) + r#","omitted":[]"#.len());
    if for_data < LEAST_SHARE {
        let message = "The API's position in this list does not fit the tool's `output.max_bytes`.";
        return Err(Failure::new(ErrorCode::ResponseTooLarge, message));
    }
    let mut cuts = Vec::new();
    shrink(&mut data, for_data, Trail::Data, &mut cuts);
    cuts.extend(found);
    Ok(Success { data, omitted: capped(cuts.iter(), room), ..success })
}

/// Cuts the largest detail bit by bit, and the message once that detail is small beside it.
fn fit_failure(failure: &mut Failure, room: usize) {
    let room = room.saturating_sub(r#"{"error":}"#.len());
    while size(failure) > room && failure.message.len() > 3 {
        let length = failure.message.chars().count();
        let largest = failure.details.values_mut().max_by_key(|detail| size(&**detail));
        match largest.filter(|detail| size(detail) > length / 2) {
            Some(Value::Array(items)) if !items.is_empty() => drop(items.pop()),
            Some(Value::String(text)) if text.chars().count() > 80 => {
                *text = shorten(text, text.chars().count() * 3 / 4)
            }
            _ => failure.message = shorten(&failure.message, length * 3 / 4),
        }
    }
}

/// About the size of a value once its long texts and lists are cut short.
fn floor(value: &Value) -> usize {
    match value {
        Value::String(text) if text.len() > SHORT_TEXT_BYTES => SHORT_TEXT_BYTES,
        Value::Array(items) => 2 + items.iter().take(SHORT_LIST_ITEMS).map(|item| floor(item) + 1).sum::<usize>(),
        Value::Object(fields) => object_floor(fields),
        value => size(value),
    }
}

fn object_floor(fields: &Map<String, Value>) -> usize {
    2 + fields.iter().map(|(name, field)| size(name) + 2 + floor(field)).sum::<usize>()
}

/// The bytes that one value must get, and those that it takes uncut.
struct Need {
    least: usize,
    whole: usize,
}

/// Divides the room: each value gets the highest common level that fits, within the bounds of its need.
fn shares(needs: &[Need], room: usize) -> Vec<usize> {
    let at = |level: usize| needs.iter().map(move |need| level.max(need.least).min(need.whole));
    let (mut low, mut high) = (0, room);
    while low < high {
        let level = (low + high).div_ceil(2);
        if at(level).sum::<usize>() <= room { low = level } else { high = level - 1 }
    }
    at(low).collect()
}

/// Cuts `value` to `room` bytes, and adds each cut to `cuts`.
fn shrink(value: &mut Value, room: usize, trail: Trail<'_>, cuts: &mut Vec<Omission>) {
    if size(value) <= room {
        return;
    }
    match value {
        Value::String(text) => shrink_text(text, room, trail, cuts),
        Value::Array(items) => shrink_list(items, room, trail, cuts),
        Value::Object(fields) => shrink_object(fields, room, trail, cuts),
        _ => {}
    }
}

fn shrink_text(text: &mut String, room: usize, trail: Trail<'_>, cuts: &mut Vec<Omission>) {
    let mut spare = Spare(room.saturating_sub(r#""…""#.len()));
    // A letter is measured as JSON escapes it, without the two quotes.
    let end = text.find(|letter: char| !spare.take(size(&letter) - 2)).unwrap_or(text.len());
    cuts.push(Omission::new(trail, Reason::TooLong, Some(text[end..].chars().count())));
    text.replace_range(end.., "…");
}

fn shrink_list(items: &mut Vec<Value>, room: usize, trail: Trail<'_>, cuts: &mut Vec<Omission>) {
    let mut spare = Spare(room.saturating_sub("[]".len()));
    let fitting = items.iter().take_while(|item| spare.take(floor(item) + 1)).count();
    // If not even the first item fits, it is kept and cut below its floor.
    let kept = if fitting == 0 && room >= LEAST_SHARE { 1 } else { fitting };
    if kept < items.len() {
        cuts.push(Omission::new(trail, Reason::TooLong, Some(items.len() - kept)));
        items.truncate(kept);
    }
    let least = |item: &Value| if fitting == 0 { 0 } else { floor(item) };
    let needs = Vec::from_iter(items.iter().map(|item| Need { least: least(item), whole: size(item) }));
    let shares = shares(&needs, room.saturating_sub("[]".len() + kept));
    for (index, (item, share)) in items.iter_mut().zip(shares).enumerate() {
        shrink(item, share, Trail::Index(&trail, index), cuts);
    }
}

fn shrink_object(fields: &mut Map<String, Value>, room: usize, trail: Trail<'_>, cuts: &mut Vec<Omission>) {
    let is_tight = object_floor(fields) > room;
    let least = |field: &Value| if is_tight { floor(field).min(LEAST_SHARE) } else { floor(field) };
    let costs = fields.iter().map(|(name, field)| size(name) + 2 + least(field));
    let kept = cheapest(costs, room.saturating_sub("{}".len()));
    let mut index = 0;
    fields.retain(|name, _| {
        let stays = kept.contains(&index);
        index += 1;
        if !stays {
            cuts.push(Omission::new(Trail::Key(&trail, name), Reason::TooLong, None));
        }
        stays
    });
    let needs = Vec::from_iter(fields.values().map(|field| Need { least: least(field), whole: size(field) }));
    let keys: usize = fields.keys().map(|name| size(name) + 2).sum();
    let shares = shares(&needs, room.saturating_sub("{}".len() + keys));
    for ((name, field), share) in fields.iter_mut().zip(shares) {
        shrink(field, share, Trail::Key(&trail, name), cuts);
    }
}

/// The indexes of the costs that fit the room, taking the cheapest first, and the earlier of two that are about equal.
fn cheapest(costs: impl Iterator<Item = usize>, room: usize) -> HashSet<usize> {
    let mut costs = Vec::from_iter(costs.enumerate());
    costs.sort_by_key(|(_, cost)| cost / 32);
    let mut spare = Spare(room);
    costs.retain(|(_, cost)| spare.take(*cost));
    costs.iter().map(|(index, _)| *index).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_value_gives_way_first_and_a_whole_field_last() {
        let record = serde_json::json!({"id": 7, "note": "n".repeat(300), "body": "b".repeat(1000)});
        let list = Value::from_iter(0..100);
        for (value, room, expected) in [
            (&record, 1328, vec![]),
            (&record, 800, vec![("data.body", Some(532))]),
            (&record, 500, vec![("data.note", Some(68)), ("data.body", Some(768))]),
            (&record, 100, vec![("data.body", None), ("data.note", Some(222))]),
            (&list, 21, vec![("data", Some(91))]),
        ] {
            let mut cuts = Vec::new();
            shrink(&mut value.clone(), room, Trail::Data, &mut cuts);
            let cuts = Vec::from_iter(cuts.iter().map(|cut| (cut.path.as_str(), cut.count)));
            assert_eq!(cuts, expected, "in {room} bytes");
        }
    }

    #[test]
    fn a_result_fits_at_every_size() {
        let record = serde_json::json!({"id": 7, "tags": [1, 2, 3], "text": "é\"\n".repeat(100)});
        for room in (200..4000).step_by(13) {
            let success = Success { data: vec![record.clone(); 8].into(), ..Success::default() };
            let fitted = fit(Ok(success), room).unwrap();
            assert!(size(&fitted) <= room, "{} bytes in {room}", size(&fitted));
            assert_eq!(fitted.data[0]["id"], 7, "in {room} bytes");
            assert!(!fitted.omitted.is_empty(), "in {room} bytes");
        }
    }
}
