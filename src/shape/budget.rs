//! Makes every envelope fit `output.max_bytes` as whole JSON.

use indexmap::IndexMap;
use serde_json::Value;

use super::{
    cut::{Cut, LEAST_SHARE, Spare, cut},
    measure::{size, whole},
    omissions::{Omissions, Trail},
};
use crate::{
    contract::{ErrorCode, Failure, Meta, Omission, Reason, STEPS, Success, Unexpected},
    text::shorten,
};

/// Kept free for the last omission, which counts the rest.
const MORE_BYTES: usize = 64;
const UNEXPECTED_KEY: &str = r#","unexpected":[]"#;

/// The bytes that are left for all but `meta`.
pub fn room(max_bytes: usize, meta: &Meta) -> usize {
    max_bytes.saturating_sub(size(meta) + r#","meta":"#.len())
}

/// The omissions that fit a quarter of the room, followed by a count of those that do not.
pub(super) fn capped(mut omitted: Omissions, room: usize) -> Vec<Omission> {
    let mut spare = Spare((room / 4).saturating_sub(MORE_BYTES));
    omitted.list_while(|each| spare.take(size(each) + 1));
    omitted.into_list()
}

/// The outcome, cut to fit `room`.
pub fn fit(outcome: Result<Success, Failure>, room: usize) -> Result<Success, Failure> {
    let mut outcome = outcome.and_then(|success| fit_success(success, room));
    if let Err(failure) = &mut outcome {
        fit_failure(failure, room);
    }
    outcome
}

pub(super) fn fit_success(mut success: Success, room: usize) -> Result<Success, Failure> {
    let mut omitted = Omissions::default();
    fit_headers(&mut success.headers, room / 6, &mut omitted);
    let (data, unexpected) = (std::mem::take(&mut success.data), std::mem::take(&mut success.unexpected));
    let found = std::mem::take(&mut success.omitted);
    let with_found = |mut omitted: Omissions| {
        omitted.extend(&found);
        capped(omitted, room)
    };
    success.omitted = with_found(omitted.clone());
    let beside_data = size(&success) - "null".len() + unexpected_size(&unexpected, room);
    // Data that is surely small enough is not measured.
    let data_bytes = if data.surely_fits(room.saturating_sub(beside_data)) { 0 } else { whole(data.root(), room) };
    if beside_data + data_bytes <= room {
        return Ok(Success { data, unexpected, ..success });
    }
    success.omitted.clear();
    // A quarter of the room is kept for the omissions. The cursor cannot be cut.
    let for_values = (room - room / 4).saturating_sub(size(&success) + r#","omitted":[]"#.len());
    if for_values < LEAST_SHARE {
        let message = "The API's position in this list does not fit the tool's `output.max_bytes`.";
        return Err(Failure::new(ErrorCode::ResponseTooLarge, message));
    }
    // Each gets at least half, if it needs that much.
    let share = for_values.saturating_sub(data_bytes).max(for_values / 2).min(for_values - LEAST_SHARE);
    let unexpected = fit_unexpected(unexpected, share, &mut omitted);
    let Cut { kept, omitted: cuts } = cut(data.root(), for_values - unexpected_size(&unexpected, room), Trail::Data);
    omitted.extend(&cuts.into_list());
    Ok(Success { data: kept, unexpected, omitted: with_found(omitted), ..success })
}

/// A header is given whole or not at all: half of a tag or a link is of no use.
pub(super) fn fit_headers(headers: &mut IndexMap<String, String>, room: usize, omitted: &mut Omissions) {
    let mut spare = Spare(room);
    headers.retain(|name, value| {
        let fits = spare.take(size(name) + size(value) + ":,".len());
        if !fits {
            omitted.note(Trail::Key(&Trail::Beside("headers"), name), Reason::TooLong, Some(value.chars().count()));
        }
        fits
    });
}

/// What an entry takes beside its value, with the comma after it.
fn frame_size(entry: &Unexpected) -> usize {
    r#"{"path":,"value":},"#.len() + size(&entry.path)
}

/// The bytes that `unexpected` adds to an envelope. The last entry has no comma.
pub(super) fn unexpected_size(entries: &[Unexpected], most: usize) -> usize {
    let sizes = entries.iter().map(|entry| frame_size(entry) + whole(entry.value.root(), most));
    sizes.reduce(usize::saturating_add).map_or(0, |bytes| bytes + UNEXPECTED_KEY.len() - 1)
}

/// The first entries, of which the last may be cut.
fn fit_unexpected(entries: Vec<Unexpected>, room: usize, omitted: &mut Omissions) -> Vec<Unexpected> {
    let (trail, count) = (Trail::Beside("unexpected"), entries.len());
    let mut spare = Spare(room.saturating_sub(UNEXPECTED_KEY.len()));
    let mut kept = Vec::new();
    for entry in entries {
        if !spare.take(frame_size(&entry)) {
            break;
        }
        if spare.take(whole(entry.value.root(), room)) {
            kept.push(entry);
            continue;
        }
        if spare.0 >= LEAST_SHARE {
            let cut = cut(entry.value.root(), spare.0, Trail::Key(&Trail::Index(&trail, kept.len()), "value"));
            omitted.extend(&cut.omitted.into_list());
            kept.push(Unexpected { value: cut.kept, ..entry });
        }
        break;
    }
    if kept.len() < count {
        omitted.note(trail, Reason::TooLong, Some(count - kept.len()));
    }
    kept
}

/// Cuts the largest detail bit by bit, and the message once that detail is small beside it.
fn fit_failure(failure: &mut Failure, room: usize) {
    let room = room.saturating_sub(r#"{"error":}"#.len());
    while size(failure) > room && failure.message.len() > 3 {
        let length = failure.message.chars().count();
        let largest = failure
            .details
            .iter_mut()
            .filter(|(name, _)| *name != STEPS)
            .map(|(_, detail)| detail)
            .max_by_key(|detail| size(&**detail));
        match largest.filter(|detail| size(detail) > length / 2) {
            Some(Value::Array(items)) if !items.is_empty() => drop(items.pop()),
            Some(Value::String(text)) if text.chars().count() > 80 => {
                *text = shorten(text, text.chars().count() * 3 / 4)
            }
            // A part of an object, such as some of the arguments to call with, would mislead.
            Some(detail @ Value::Object(_)) => *detail = Value::Null,
            _ => failure.message = shorten(&failure.message, length * 3 / 4),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_result_fits_at_every_size() {
        let record = serde_json::json!({"id": 7, "tags": [1, 2, 3], "text": "é\"\n".repeat(100)});
        for room in (200..4000).step_by(13) {
            let success = Success { data: Value::from(vec![record.clone(); 8]).into(), ..Success::default() };
            let fitted = fit(Ok(success), room).unwrap();
            assert!(size(&fitted) <= room, "{} bytes in {room}", size(&fitted));
            assert_eq!(fitted.data.to_value()[0]["id"], 7, "in {room} bytes");
            assert!(!fitted.omitted.is_empty(), "in {room} bytes");
        }
    }
}
