//! Writes the server's messages. Each is one line of JSON.

use std::fmt::Display;

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};

use super::{error::RpcError, message::Id, peer::Revision};
use crate::{
    contract::{Attachment, Envelope, IMAGE_TYPES},
    text::sha256,
};

/// `json` displays as the result's JSON.
pub fn result(id: &Id, json: impl Display) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":{},"result":{json}}}"#, json!(id))
}

pub fn error(id: Option<&Id>, error: &RpcError) -> String {
    match id {
        Some(id) => json!({"jsonrpc": "2.0", "id": id, "error": error}).to_string(),
        None => json!({"jsonrpc": "2.0", "error": error}).to_string(),
    }
}

pub fn request(id: &Id, method: &str, params: &Value) -> String {
    json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}).to_string()
}

pub fn notification(method: &str, params: &Value) -> String {
    json!({"jsonrpc": "2.0", "method": method, "params": params}).to_string()
}

/// The response to a call. The envelope is written once, and stands in it twice: as text and as JSON.
pub fn tool_result(id: &Id, revision: Revision, mut envelope: Envelope) -> anyhow::Result<String> {
    let attachment = envelope.outcome.as_mut().ok().and_then(|success| success.attachment.take());
    let is_error = if envelope.outcome.is_err() { r#","isError":true}}"# } else { r#","isError":false}}"# };
    let json = envelope.into_json()?;
    let mut out = Vec::with_capacity(json.len() * 3 + 200);
    out.extend(br#"{"jsonrpc":"2.0","id":"#);
    serde_json::to_writer(&mut out, id)?;
    out.extend(br#","result":{"#);
    if !revision.has_handshake() {
        out.extend(br#""resultType":"complete","#);
    }
    out.extend(br#""content":[{"type":"text","text":""#);
    append_escaped(&mut out, &json);
    out.extend(br#""}"#);
    if let Some(attachment) = &attachment {
        out.push(b',');
        serde_json::to_writer(&mut out, &content_block(attachment, revision))?;
    }
    out.extend(br#"],"structuredContent":"#);
    out.extend(&json);
    out.extend(is_error.as_bytes());
    Ok(String::from_utf8(out)?)
}

fn content_block(Attachment { media_type, bytes }: &Attachment, revision: Revision) -> Value {
    let data = STANDARD.encode(bytes);
    if IMAGE_TYPES.contains(&media_type.as_str()) {
        json!({"type": "image", "data": data, "mimeType": media_type})
    } else if media_type.starts_with("audio/") && revision != Revision::November2024 {
        json!({"type": "audio", "data": data, "mimeType": media_type})
    } else {
        let uri = format!("strait://attachments/{}", sha256(bytes));
        json!({"type": "resource", "resource": {"uri": uri, "mimeType": media_type, "blob": data}})
    }
}

/// Compact JSON has no control character, so only its quotes and backslashes need an escape.
///
/// Quotes are too frequent for a search or a branch to pay. So the room is filled with backslashes first, and each such
/// byte is written one place further on, which leaves a backslash before it.
fn append_escaped(out: &mut Vec<u8>, json: &[u8]) {
    const ESCAPED_WIDTH: [u8; 256] = {
        let mut widths = [1; 256];
        (widths[b'"' as usize], widths[b'\\' as usize]) = (2, 2);
        widths
    };
    // A piece fits the room even if all of it is escaped, and an index of one byte needs no bounds check.
    for piece in json.chunks(127) {
        let (mut room, mut last) = ([b'\\'; 256], 0_u8);
        for byte in piece {
            last += ESCAPED_WIDTH[usize::from(*byte)];
            room[usize::from(last)] = *byte;
        }
        out.extend_from_slice(&room[1..=usize::from(last)]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_of_any_length_is_escaped_as_serde_json_would() {
        for (unit, count) in ["\"", "\\", "é\"a"].into_iter().flat_map(|unit| (0..300).map(move |count| (unit, count)))
        {
            let (text, mut out) = (unit.repeat(count), Vec::from(b"\""));
            append_escaped(&mut out, text.as_bytes());
            out.push(b'"');
            assert_eq!(out, serde_json::to_vec(&text).unwrap(), "{count} of {unit}");
        }
    }
}
