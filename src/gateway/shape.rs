//! A successful answer → the result's `data`.

use serde_json::{Value, json};

use super::{
    decode::{self, Content},
    project::{Projection, Trail},
};
use crate::{
    contract::{ErrorCode, Failure, Image, Pick, Place, Reason, Success, Tool, View},
    upstream::Response,
};

/// As base64, this stays well inside what the providers take.
const MAX_IMAGE_BYTES: usize = 1 << 20;
const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

fn unusable(tool: &Tool) -> Failure {
    let advice = match tool.risk.is_write() {
        true => "Do not repeat the write; read the record to see whether it happened.",
        false => "Tell the server's operator.",
    };
    Failure::new(
        ErrorCode::UpstreamContract,
        format!("The API's answer is not what its document describes; it may be a sign-in page. {advice}"),
    )
}

pub fn answer(tool: &Tool, response: &Response) -> Result<Success, Failure> {
    let output = &tool.output;
    let mut projection = Projection { secrets: &response.secrets, omitted: Vec::new() };
    let answer = output.answer(response.status.as_u16());
    let promised = answer
        .and_then(|answer| answer.json)
        .map_or_else(|| output.body(&tool.schemas), |id| View::new(&tool.schemas, [id]));
    let anything = View::new(&tool.schemas, []);
    let is_whole = output.from == Place::BODY && output.pick == Pick::All;
    let mut image = None;
    let (mut data, view) = match (&output.from, decode::content(response, output, &promised)) {
        (Place::Parameter(_, name), _) => (decode::header(response, name).into(), anything),
        (_, Content::Empty) => (Value::Null, anything),
        (Place::Body(steps), Content::Json(mut body)) if steps.0.is_empty() || body.is_object() || body.is_array() => {
            (steps.get_mut(&mut body).map(Value::take).unwrap_or_default(), promised.at(steps))
        }
        (_, Content::Text(text)) if is_whole => (text.into(), anything),
        (_, Content::Binary(media_type)) if is_whole => {
            match IMAGE_TYPES.contains(&media_type.as_str()) && response.body.len() <= MAX_IMAGE_BYTES {
                true => image = Some(Image { media_type: media_type.clone(), bytes: response.body.clone() }),
                false => projection.note(Trail::Data, Reason::Binary),
            }
            (
                json!({"media_type": media_type, "bytes": response.body.len(), "sha256": crate::spec::sha256(&response.body)}),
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
        _ => return Err(unusable(tool)),
    };
    match projection.keep(&mut data, &view, &output.pick, Trail::Data) {
        true => Ok(Success { data, omitted: projection.omitted, image }),
        false => Err(unusable(tool)),
    }
}
