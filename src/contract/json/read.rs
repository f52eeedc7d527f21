//! Builds a [`Json`] from what serde reads.

use serde::{
    Deserialize, Deserializer,
    de::{DeserializeSeed, Error, MapAccess, SeqAccess, Visitor},
};
use serde_json::{Number, Value};

use super::nodes::Json;

impl Json {
    pub fn parse(text: &str) -> serde_json::Result<Self> {
        let mut json = Self::with_capacity(text.len());
        let mut parser = serde_json::Deserializer::from_str(text);
        Pusher(&mut json).deserialize(&mut parser)?;
        parser.end()?;
        Ok(json)
    }
}

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut json = Self::default();
        Pusher(&mut json).deserialize(deserializer)?;
        Ok(json)
    }
}

impl From<Value> for Json {
    fn from(value: Value) -> Self {
        // A `Pusher` takes every value.
        Self::deserialize(value).unwrap_or_default()
    }
}

/// Pushes the next value.
struct Pusher<'j>(&'j mut Json);

impl<'de> DeserializeSeed<'de> for Pusher<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Pusher<'_> {
    type Value = ();

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E: Error>(self) -> Result<(), E> {
        self.0.push_null();
        Ok(())
    }

    fn visit_bool<E: Error>(self, value: bool) -> Result<(), E> {
        self.0.push_bool(value);
        Ok(())
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<(), E> {
        self.0.push_number(value.into());
        Ok(())
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<(), E> {
        self.0.push_number(value.into());
        Ok(())
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<(), E> {
        self.0.push_number(Number::from_f64(value).ok_or_else(|| E::custom("a number is not finite"))?);
        Ok(())
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<(), E> {
        self.0.push_text(text);
        Ok(())
    }

    fn visit_seq<S: SeqAccess<'de>>(self, mut items: S) -> Result<(), S::Error> {
        let list = self.0.open();
        while items.next_element_seed(Pusher(self.0))?.is_some() {}
        self.0.close_list(list);
        Ok(())
    }

    fn visit_map<M: MapAccess<'de>>(self, mut fields: M) -> Result<(), M::Error> {
        let object = self.0.open();
        let (mut names, mut may_repeat) = (Sketch::default(), false);
        while fields.next_key_seed(Pusher(self.0))?.is_some() {
            may_repeat |= names.add(self.0.last_text());
            fields.next_value_seed(Pusher(self.0))?;
        }
        if may_repeat {
            self.0.close_object_with_repeats(object);
        } else {
            self.0.close_object(object);
        }
        Ok(())
    }
}

/// A bit for each name of an object. In most objects, all names differ in their length or at an end.
#[derive(Default)]
struct Sketch([u64; 4]);

impl Sketch {
    /// False if the name is surely new.
    fn add(&mut self, name: &str) -> bool {
        let [first, last] = [name.bytes().next(), name.bytes().next_back()].map(|byte| usize::from(byte.unwrap_or(0)));
        let place = (name.len() * 61 + first * 7 + last) % 256;
        let (word, bit) = (&mut self.0[place / 64], 1 << (place % 64));
        std::mem::replace(word, *word | bit) & bit != 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Names are drawn from so few that they often repeat.
    fn any_text(random: &mut fastrand::Rng, depth: usize) -> String {
        const SCALARS: [&str; 12] = [
            "null",
            "true",
            "false",
            "0",
            "999999",
            "-7",
            "2.5e3",
            "-1.2345678901234567e-300",
            "18446744073709551615",
            r#""""#,
            r#""é\n\"""#,
            r#""\u001f""#,
        ];
        const NAMES: [&str; 5] = [r#""""#, r#""a""#, r#""\u0061""#, r#""b""#, r#""ab""#];
        let (kind, width) = (random.usize(..=depth.min(2)), random.usize(..6));
        let mut next = || (NAMES[random.usize(..NAMES.len())], any_text(random, depth - 1));
        match kind {
            0 => SCALARS[random.usize(..SCALARS.len())].into(),
            1 => format!("[{}]", Vec::from_iter((0..width).map(|_| next().1)).join(", ")),
            _ => {
                let fields = (0..width).map(|_| next()).map(|(name, value)| format!("{name}: {value}"));
                format!("{{{}}}", Vec::from_iter(fields).join(", "))
            }
        }
    }

    #[test]
    fn a_text_is_read_copied_and_written_as_serde_json_would() {
        let mut random = fastrand::Rng::with_seed(15);
        for _ in 0..500 {
            let text = any_text(&mut random, 4);
            let expected: Value = serde_json::from_str(&text).unwrap();
            let mut copy = Json::default();
            copy.push(Json::parse(&text).unwrap().root());
            assert_eq!(copy.to_value(), expected, "{text}");
            assert_eq!(serde_json::to_string(&copy).unwrap().len(), expected.to_string().len(), "{text}");
            let mut written = Vec::new();
            copy.write(&mut written).unwrap();
            assert_eq!(written, serde_json::to_vec(&copy).unwrap(), "{text}");
            assert!(!copy.surely_fits(written.len() - 1) && copy.surely_fits(25 * written.len()), "{text}");
        }
    }
}
