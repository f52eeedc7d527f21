//! An answer that needs no change, checked and written out in one pass, with no tree in between.
//!
//! This only ever finds that `project` would keep everything. At the first doubt it gives up, and `project` decides.
//! A debug build checks on each call that the two agree.

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use super::{decode, project::SHORTEST_SECRET, shape};
use crate::{
    contract::{Pick, Place, Tool, Types, View},
    number::{self, MAX_SAFE_INTEGER},
    upstream::{Response, Secrets},
};

/// The result's `data` as compact JSON, if that is the whole answer, unchanged and no longer than `room`.
pub fn data(tool: &Tool, response: &Response, room: usize) -> Option<Vec<u8>> {
    let (output, text) = (&tool.output, std::str::from_utf8(&response.body).ok()?);
    let media_type = decode::header(response, "content-type")?.to_ascii_lowercase();
    let is_plain = ["application/json", "application/json; charset=utf-8", "application/json;charset=utf-8"]
        .contains(&&*media_type)
        && (&output.from, &output.pick) == (&Place::BODY, &Pick::All)
        && output.keep_if.is_none()
        && output.answers.iter().all(|answer| answer.strict.is_none())
        && text.len() <= 2 * room;
    is_plain.then_some(())?;
    let (mut out, mut reader) = (Vec::with_capacity(text.len()), serde_json::Deserializer::from_str(text));
    let view = shape::promised(tool, response);
    let mut has_float = false;
    Copier { view: &view, secrets: &response.secrets, out: &mut out, has_float: &mut has_float }
        .deserialize(&mut reader)
        .and_then(|_| reader.end())
        .ok()?;
    if has_float && number::quote_long(text).len() != text.len() {
        return None;
    }
    debug_assert!(shape::answer(tool, response, true, |_| Ok(true)).is_ok_and(|kept| {
        kept.omitted.is_empty() && serde_json::from_slice::<Value>(&out).is_ok_and(|copy| copy == kept.data)
    }));
    (out.len() <= room).then_some(out)
}

struct Copier<'c, 's> {
    view: &'c View<'s>,
    secrets: &'c Secrets,
    out: &'c mut Vec<u8>,
    /// Only a float can have been rounded, so other answers are not searched for long numbers.
    has_float: &'c mut bool,
}

fn require<E: Error>(holds: bool) -> Result<(), E> {
    if holds { Ok(()) } else { Err(E::custom("the answer needs a change")) }
}

impl<'s> Copier<'_, 's> {
    fn inner<'i>(&'i mut self, view: &'i View<'s>) -> Copier<'i, 's> {
        Copier { view, secrets: self.secrets, out: self.out, has_float: self.has_float }
    }

    fn scalar<E: Error>(self, value: Value) -> Result<(), E> {
        let start = self.out.len();
        serde_json::to_writer(&mut *self.out, &value).map_err(E::custom)?;
        let is_masked = || self.secrets.find(&String::from_utf8_lossy(&self.out[start..]), SHORTEST_SECRET).is_some();
        require(self.view.types().has(Types::of(&value)) && (self.secrets.protect.is_empty() || !is_masked()))
    }

    fn is_clean(&self, text: &str) -> bool {
        self.secrets.find(text, SHORTEST_SECRET).is_none()
    }

    /// For text that the answer wrote with no escape.
    fn quote(&mut self, text: &str) {
        self.out.push(b'"');
        self.out.extend_from_slice(text.as_bytes());
        self.out.push(b'"');
    }

    fn close(&mut self, bracket: u8) {
        self.out.pop_if(|last| *last == b',');
        self.out.push(bracket);
    }
}

impl<'t> DeserializeSeed<'t> for Copier<'_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'t>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'t> Visitor<'t> for Copier<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E: Error>(self) -> Result<(), E> {
        self.out.extend_from_slice(b"null");
        Ok(())
    }

    fn visit_bool<E: Error>(self, value: bool) -> Result<(), E> {
        self.scalar(value.into())
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<(), E> {
        require(value <= MAX_SAFE_INTEGER).and_then(|()| self.scalar(value.into()))
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<(), E> {
        require(value.unsigned_abs() <= MAX_SAFE_INTEGER).and_then(|()| self.scalar(value.into()))
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<(), E> {
        *self.has_float = true;
        self.scalar(value.into())
    }

    fn visit_borrowed_str<E: Error>(mut self, text: &'t str) -> Result<(), E> {
        self.quote(text);
        require(self.view.types().has(Types::STRING) && self.is_clean(text))
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<(), E> {
        require(self.view.types().has(Types::STRING) && self.is_clean(text))?;
        serde_json::to_writer(self.out, text).map_err(E::custom)
    }

    fn visit_seq<S: SeqAccess<'t>>(mut self, mut items: S) -> Result<(), S::Error> {
        require(self.view.types().has(Types::ARRAY))?;
        let view = self.view.items();
        self.out.push(b'[');
        while items.next_element_seed(self.inner(&view))?.is_some() {
            self.out.push(b',');
        }
        self.close(b']');
        Ok(())
    }

    fn visit_map<M: MapAccess<'t>>(mut self, mut fields: M) -> Result<(), M::Error> {
        require(self.view.types().has(Types::OBJECT))?;
        self.out.push(b'{');
        // A name with an escape cannot be borrowed, and so ends the attempt. serde_json gives `$serde…` a meaning.
        while let Some(name) = fields.next_key::<&str>()? {
            require(self.is_clean(name) && !self.view.withholds(name) && !name.starts_with("$serde"))?;
            self.quote(name);
            self.out.push(b':');
            let view = self.view.property(name);
            fields.next_value_seed(self.inner(&view))?;
            self.out.push(b',');
        }
        self.close(b'}');
        Ok(())
    }
}
