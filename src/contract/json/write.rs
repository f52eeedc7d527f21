//! Gives a [`Json`] to a client, to serde, and to expressions.

use serde::{Serialize, Serializer};
use serde_json::Value;

use super::nodes::{Json, JsonRef, Kind, needs_escapes};

impl Serialize for JsonRef<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.kind() {
            Kind::Null => serializer.serialize_unit(),
            Kind::Bool(value) => serializer.serialize_bool(value),
            Kind::Number(number) => number.serialize(serializer),
            Kind::Text(text) => serializer.serialize_str(text),
            Kind::List => serializer.collect_seq(self.items()),
            Kind::Object => serializer.collect_map(self.fields()),
        }
    }
}

impl Serialize for Json {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.root().serialize(serializer)
    }
}

impl Json {
    pub fn to_value(&self) -> Value {
        self.root().to_value()
    }

    /// Writes what serde_json would. Most texts have nothing to escape, and are copied without a look at each.
    pub fn write(&self, out: &mut Vec<u8>) -> serde_json::Result<()> {
        self.root().write(out, self.has_escapes())
    }
}

#[inline(always)]
fn write_text(text: &str, out: &mut Vec<u8>, may_have_escapes: bool) -> serde_json::Result<()> {
    if may_have_escapes && needs_escapes(text) {
        return serde_json::to_writer(out, text);
    }
    out.push(b'"');
    out.extend_from_slice(text.as_bytes());
    out.push(b'"');
    Ok(())
}

/// Puts the bracket in place of the comma after the last item, if there is one.
fn close(out: &mut Vec<u8>, bracket: u8) {
    out.pop_if(|last| *last == b',');
    out.push(bracket);
}

impl JsonRef<'_> {
    /// Inlined, so that a text or a number costs no call.
    #[inline(always)]
    fn write(self, out: &mut Vec<u8>, may_have_escapes: bool) -> serde_json::Result<()> {
        match self.kind() {
            Kind::Null | Kind::Bool(_) => serde_json::to_writer(out, &self),
            Kind::Number(number) => serde_json::to_writer(out, number),
            Kind::Text(text) => write_text(text, out, may_have_escapes),
            Kind::List => self.write_items(out, may_have_escapes),
            Kind::Object => self.write_fields(out, may_have_escapes),
        }
    }

    fn write_items(self, out: &mut Vec<u8>, may_have_escapes: bool) -> serde_json::Result<()> {
        out.push(b'[');
        for item in self.items() {
            item.write(out, may_have_escapes)?;
            out.push(b',');
        }
        close(out, b']');
        Ok(())
    }

    fn write_fields(self, out: &mut Vec<u8>, may_have_escapes: bool) -> serde_json::Result<()> {
        out.push(b'{');
        for (name, field) in self.fields() {
            write_text(name, out, may_have_escapes)?;
            out.push(b':');
            field.write(out, may_have_escapes)?;
            out.push(b',');
        }
        close(out, b'}');
        Ok(())
    }

    pub fn to_value(self) -> Value {
        // This fails only for a name that is not text.
        serde_json::to_value(self).unwrap_or_default()
    }

    /// The value with only the fields that lie on these paths, or below their ends.
    pub fn to_value_at(self, paths: &[&[String]]) -> Value {
        if self.kind() != Kind::Object || paths.iter().any(|path| path.is_empty()) {
            return self.to_value();
        }
        let wanted = self.fields().filter_map(|(name, field)| {
            let below = Vec::from_iter(paths.iter().filter(|path| path[0] == name).map(|path| &path[1..]));
            (!below.is_empty()).then(|| (name, field.to_value_at(&below)))
        });
        wanted.collect()
    }
}
