//! Makes every envelope fit `output.max_bytes` as whole JSON. The longest values give way first.

use serde::Serialize;
use serde_json::Value;

use super::project::Trail;
use crate::{
    contract::{Failure, Meta, Omission, Reason, Success},
    text::shorten,
};

/// Text and lists up to these sizes give way only after all longer ones have.
const SHORT_TEXT_BYTES: usize = 200;
const SHORT_LIST_ITEMS: usize = 8;
/// A field with less room than this is dropped rather than cut.
const LEAST_SHARE: usize = 48;
const MAX_OMISSIONS: usize = 25;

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

/// The bytes that are left for all but `meta`.
pub fn room(max_bytes: usize, meta: &Meta) -> usize {
    max_bytes.saturating_sub(size(meta) + r#","meta":"#.len())
}

/// The list within its share of the room, ending in a count of those that did not fit.
pub fn capped<'o>(omitted: impl ExactSizeIterator<Item = &'o Omission>, room: usize) -> Vec<Omission> {
    let (all, mut left) = (omitted.len(), (room / 4).saturating_sub(64));
    let fits = |each: &&Omission| left.checked_sub(size(each) + 1).map(|rest| left = rest).is_some();
    let mut kept: Vec<_> = omitted.take(MAX_OMISSIONS).take_while(fits).cloned().collect();
    kept.extend((kept.len() < all).then(|| Omission::new("data", Reason::More, Some(all - kept.len()))));
    kept
}

/// The outcome, cut to fit `room`.
pub fn fit(outcome: Result<Success, Failure>, room: usize) -> Result<Success, Failure> {
    let mut failure = match outcome {
        Ok(mut success) => match fit_success(&mut success, room) {
            Ok(()) => return Ok(success),
            Err(failure) => failure,
        },
        Err(failure) => failure,
    };
    fit_failure(&mut failure, room);
    Err(failure)
}

fn fit_success(success: &mut Success, room: usize) -> Result<(), Failure> {
    let found = std::mem::take(&mut success.omitted);
    success.omitted = capped(found.iter(), room);
    if size(success) <= room {
        return Ok(());
    }
    let mut data = success.data.take();
    success.omitted.clear();
    let Some(for_data) =
        (room - room / 4).checked_sub(size(success) + r#","omitted":[]"#.len()).filter(|room| *room >= LEAST_SHARE)
    else {
        return Err(Failure::new(
            crate::contract::ErrorCode::ResponseTooLarge,
            "The API's position in this list does not fit the tool's `output.max_bytes`.",
        ));
    };
    let mut cuts = Vec::new();
    shrink(&mut data, for_data, Trail::Data, &mut cuts);
    cuts.extend(found);
    (success.data, success.omitted) = (data, capped(cuts.iter(), room));
    Ok(())
}

fn fit_failure(failure: &mut Failure, room: usize) {
    let room = room.saturating_sub(r#"{"error":}"#.len());
    while size(failure) > room && failure.message.len() > 3 {
        let length = failure.message.chars().count();
        match failure
            .details
            .values_mut()
            .max_by_key(|detail| size(&**detail))
            .filter(|detail| size(detail) > length / 2)
        {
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
        Value::Object(fields) => 2 + fields.iter().map(|(name, field)| size(name) + floor(field) + 2).sum::<usize>(),
        value => size(value),
    }
}

/// The room of each value: the highest common level that fits, and never less than its floor.
fn shares(sizes: &[(usize, usize)], room: usize) -> Vec<usize> {
    let at = |level: usize| sizes.iter().map(move |(floor, size)| level.max(*floor).min(*size));
    let (mut low, mut high) = (0, room);
    while low < high {
        let level = (low + high).div_ceil(2);
        if at(level).sum::<usize>() <= room { low = level } else { high = level - 1 }
    }
    at(low).collect()
}

fn shrink(value: &mut Value, room: usize, trail: Trail<'_>, cuts: &mut Vec<Omission>) {
    if size(value) <= room {
        return;
    }
    let mut cut = |trail: Trail<'_>, count| cuts.push(Omission::new(trail, Reason::TooLong, count));
    match value {
        Value::String(text) => {
            let mut left = room.saturating_sub(r#""…""#.len());
            let end = text
                .char_indices()
                .find(|(_, char)| left.checked_sub(size(char) - 2).map(|rest| left = rest).is_none());
            let end = end.map_or(text.len(), |(at, _)| at);
            cut(trail, Some(text[end..].chars().count()));
            text.replace_range(end.., "…");
        }
        Value::Array(items) => {
            let mut left = room.saturating_sub(2);
            let fitting = items
                .iter()
                .take_while(|item| left.checked_sub(floor(item) + 1).map(|rest| left = rest).is_some())
                .count();
            let kept = fitting.max(usize::from(room >= LEAST_SHARE));
            if kept < items.len() {
                cut(trail, Some(items.len() - kept));
                items.truncate(kept);
            }
            let sizes: Vec<_> =
                items.iter().map(|item| (if fitting == 0 { 0 } else { floor(item) }, size(item))).collect();
            for (index, (item, share)) in
                items.iter_mut().zip(shares(&sizes, room.saturating_sub(2 + kept))).enumerate()
            {
                shrink(item, share, Trail::Index(&trail, index), cuts);
            }
        }
        Value::Object(fields) => {
            let is_tight = fields.iter().map(|(name, field)| size(name) + floor(field) + 2).sum::<usize>() + 2 > room;
            let least = |field: &Value| if is_tight { floor(field).min(LEAST_SHARE) } else { floor(field) };
            // With too many fields even so, the cheapest stay.
            let mut costs: Vec<_> =
                fields.iter().map(|(name, field)| size(name) + least(field) + 2).enumerate().collect();
            costs.sort_by_key(|(_, cost)| cost / 32);
            let mut left = room.saturating_sub(2);
            costs.retain(|(_, cost)| left.checked_sub(*cost).map(|rest| left = rest).is_some());
            let (kept, mut index): (std::collections::HashSet<_>, _) =
                (costs.iter().map(|(index, _)| *index).collect(), 0..);
            fields.retain(|name, _| {
                let stays = index.next().is_some_and(|index| kept.contains(&index));
                if !stays {
                    cut(Trail::Key(&trail, name), None);
                }
                stays
            });
            let sizes: Vec<_> = fields.values().map(|field| (least(field), size(field))).collect();
            let room = room.saturating_sub(2 + fields.keys().map(|name| size(name) + 2).sum::<usize>());
            for ((name, field), share) in fields.iter_mut().zip(shares(&sizes, room)) {
                shrink(field, share, Trail::Key(&trail, name), cuts);
            }
        }
        _ => {}
    }
}
