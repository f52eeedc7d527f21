//! A successful answer → the result's `data`.

use serde_json::{Value, json};

use super::{
    decode::{self, Content},
    errors::not_found,
    project::{Projection, Reader, Trail},
};
use crate::{
    contract::{
        ErrorCode, Failure, FieldPath, Image, Pick, Place, Reason, Selector, Step, Success, Types, View, explain,
    },
    upstream::Response,
};

/// As base64, this stays well inside what the providers take.
const MAX_IMAGE_BYTES: usize = 1 << 20;
const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

fn unusable(step: &Step) -> Failure {
    let advice = match step.risk.is_write() {
        true => "Do not repeat the write; read the record to see whether it happened.",
        false => "Tell the server's operator.",
    };
    Failure::new(ErrorCode::UpstreamContract, format!("The API's answer is not what its document describes. {advice}"))
}

/// What the document says of this answer's body.
pub fn promised<'t>(step: &'t Step, response: &Response) -> View<'t> {
    let own = step.output.answer(response.status.as_u16()).and_then(|answer| answer.json);
    own.map_or_else(|| step.output.body(&step.schemas), |id| View::new(&step.schemas, [id]))
}

fn check_strictly(step: &Step, response: &Response) -> Result<(), Failure> {
    let status = response.status.as_u16();
    let Some((answer, check)) = step.output.answer(status).and_then(|answer| Some((answer, answer.strict.as_ref()?)))
    else {
        return Ok(());
    };
    let difference = match serde_json::from_str::<Value>(&decode::text(response)) {
        _ if !answer.statuses.contains(&status) => format!("it has no status {status}"),
        Ok(body) => match explain::problems(check.validator(&step.schemas)?, &body, &check.schema).first() {
            Some(first) => format!("`{}` {}", format!("body.{}", first.argument).trim_end_matches('.'), first.problem),
            None => return Ok(()),
        },
        Err(_) if answer.json.is_some() && answer.other_types.is_empty() => "the body must be JSON".into(),
        Err(_) => return Ok(()),
    };
    let mut difference = difference;
    response.secrets.scrub(&mut difference, 1);
    Err(unusable(step).detail("difference", difference))
}

/// Takes a part out of the body: none if it is missing, and a fault if what should hold it has another type.
fn part(body: &mut Value, steps: &FieldPath) -> Result<Option<Value>, ()> {
    let mut at = body;
    for selector in &steps.0 {
        let next = match (at, selector) {
            (Value::Null, _) => return Ok(Some(Value::Null)),
            (Value::Object(fields), selector) => fields.get_mut(&selector.key()),
            (Value::Array(items), Selector::Index(index)) => items.get_mut(*index),
            _ => return Err(()),
        };
        let Some(next) = next else { return Ok(None) };
        at = next;
    }
    Ok(Some(at.take()))
}

/// The items of one page, and the rest of its body.
pub fn items(step: &Step, response: &Response) -> Result<(Vec<Value>, Value), Failure> {
    check_strictly(step, response)?;
    let mut body = match decode::content(response, &step.output, &promised(step, response)) {
        Content::Json(body) => body,
        Content::Empty => Value::Null,
        _ => return Err(unusable(step)),
    };
    // Many APIs write an empty list as null, or leave it out.
    match part(&mut body, &step.output.data_path()).map_err(|()| unusable(step))? {
        Some(Value::Array(items)) => Ok((items, body)),
        None | Some(Value::Null) => Ok((Vec::new(), body)),
        Some(_) => Err(unusable(step)),
    }
}

/// Drops the items of a list that `keep_if` refuses. A single record that it refuses does not exist.
fn filter(data: &mut Value, keeps: impl Fn(&Value) -> Result<bool, Failure>) -> Result<(), Failure> {
    let Value::Array(items) = data else {
        return (!data.is_null() && keeps(data)?).then_some(()).ok_or_else(not_found);
    };
    let mut verdicts = items.iter().map(keeps).collect::<Result<Vec<_>, _>>()?.into_iter();
    items.retain(|_| verdicts.next() == Some(true));
    Ok(())
}

/// The data of a successful answer, without the records that `keeps` refuses.
pub fn answer(
    step: &Step,
    response: &Response,
    reader: Reader,
    keeps: impl Fn(&Value) -> Result<bool, Failure>,
) -> Result<Success, Failure> {
    let output = &step.output;
    let mut projection = Projection { secrets: &response.secrets, reader, omitted: Vec::new() };
    let answer = output.answer(response.status.as_u16());
    let promised = promised(step, response);
    let anything = View::new(&step.schemas, []);
    let is_whole = output.from == Place::BODY && output.pick == Pick::All;
    let mut image = None;
    let (mut data, view) = match (&output.from, decode::content(response, output, &promised)) {
        (Place::Parameter(_, name), _) => (decode::header(response, name).into(), anything),
        (_, Content::Empty) => (Value::Null, anything),
        (Place::Body(steps), Content::Json(mut body)) => {
            let found = part(&mut body, steps).map_err(|()| unusable(step))?;
            if found.is_none() {
                projection.note(Trail::Data, Reason::Contract);
            }
            (found.unwrap_or_default(), promised.at(steps))
        }
        (_, Content::Text(text)) if is_whole => (text.into(), anything),
        (_, Content::Binary(media_type)) if is_whole => {
            match IMAGE_TYPES.contains(&media_type.as_str()) && response.body.len() <= MAX_IMAGE_BYTES {
                true => image = Some(Image { media_type: media_type.clone(), bytes: response.body.clone() }),
                false => projection.note(Trail::Data, Reason::Binary),
            }
            (
                json!({"media_type": media_type, "bytes": response.body.len(), "sha256": crate::text::sha256(&response.body)}),
                anything,
            )
        }
        // The document promises no content with this status, so a word such as `Accepted` is no failure.
        _ if response.body.len() < 100
            && answer.is_some_and(|answer| answer.json.is_none() && answer.other_types.is_empty()) =>
        {
            projection.note(Trail::Data, Reason::Contract);
            (Value::Null, anything)
        }
        _ => return Err(unusable(step)),
    };
    if output.keep_if.is_some() {
        // An empty list is often written as null.
        if data.is_null() && view.types().is(Types::ARRAY) {
            data = json!([]);
        }
        filter(&mut data, keeps)?;
    }
    // After the filter, or the difference would tell of another caller's record.
    check_strictly(step, response)?;
    match (reader == Reader::Rules && output.pick == Pick::All)
        || projection.keep(&mut data, &view, &output.pick, Trail::Data)
    {
        true => Ok(Success { data, omitted: projection.omitted, image, ..Success::default() }),
        false => Err(unusable(step)),
    }
}
