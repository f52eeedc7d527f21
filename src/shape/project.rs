//! One walk over an answer: copies the chosen fields, sets aside what has the wrong type, and masks secrets.

use std::collections::HashSet;

use indexmap::IndexMap;
use serde_json::Number;

use super::omissions::{Omissions, Trail};
use crate::{
    contract::{
        Field, Json, JsonRef, Kind, Pick, Reason, SHORTEST_SECRET, Secrets, Selector, Step, Types, Unexpected, View,
    },
    number, work,
};

/// Who an answer is shaped for.
#[derive(Clone, Copy, PartialEq)]
pub enum Reader {
    /// Gets a large integer as text, because JavaScript would round it.
    Model,
    /// See a lookup's true values: the whole record as the API gave it, unless `output.fields` picks from it.
    Rules,
    /// Later steps see true values of any type, but no `writeOnly` field, as the result may be made from them.
    Steps,
}

/// More than any result has room for.
const MAX_UNEXPECTED: usize = 1_000;

/// One walk over an answer.
pub struct Projection<'p> {
    secrets: &'p Secrets,
    reader: Reader,
    step: &'p Step,
    /// Every `writeOnly` name in the answer's schema. It is gathered for the first value of the wrong type.
    write_only: Option<HashSet<&'p str>>,
    /// Whether the owner has named each field that may be given, so that an object in place of a named text or number
    /// holds fields that nobody chose. This ends inside an object that is given whole.
    is_narrow: bool,
    /// Whether the walk is inside a value of the wrong type. There, no type is checked, and a `writeOnly` name of the
    /// document is withheld at any depth.
    is_astray: bool,
    /// What has been kept so far, and what has not.
    pub kept: Json,
    pub unexpected: Vec<Unexpected>,
    omitted: &'p mut Omissions,
}

pub fn type_of(value: Kind<'_>) -> Types {
    match value {
        Kind::Null => Types::NULL,
        Kind::Bool(_) => Types::BOOLEAN,
        Kind::Number(number) => Types::of_number(number),
        Kind::Text(_) => Types::STRING,
        Kind::List => Types::ARRAY,
        Kind::Object => Types::OBJECT,
    }
}

/// Whether a value has one of the types. Null always has, and a long number counts both as a number and as text.
fn fits(value: Kind<'_>, types: Types) -> bool {
    types.has(type_of(value))
        || match value {
            Kind::Null => true,
            Kind::Text(text) if types.has(Types::NUMBER) => number::is_long(text),
            Kind::Text(text) if types.has(Types::INTEGER) => number::is_long(text) && !text.contains('.'),
            Kind::Number(number) => types.has(Types::STRING) && number::is_large(number),
            _ => false,
        }
}

impl<'p> Projection<'p> {
    pub fn new(
        of: JsonRef<'_>,
        secrets: &'p Secrets,
        reader: Reader,
        step: &'p Step,
        omitted: &'p mut Omissions,
    ) -> Self {
        let (kept, output) = (Json::with_room_for(of), &step.output);
        let is_narrow = output.pick != Pick::All && !output.choice.as_ref().is_some_and(|choice| choice.is_open);
        Self {
            step,
            secrets,
            reader,
            write_only: None,
            is_narrow,
            is_astray: false,
            kept,
            unexpected: Vec::new(),
            omitted,
        }
    }

    /// Pushes what may be kept of the value. False if that is nothing.
    ///
    /// Inlined, so that a text or a number costs no call.
    #[inline(always)]
    pub fn keep(&mut self, value: JsonRef<'_>, view: &View<'_>, pick: &Pick, trail: Trail<'_>) -> bool {
        work::spend(1);
        let kind = value.kind();
        if !self.is_astray && !fits(kind, view.types()) {
            return self.set_aside(value, view, &[], pick, trail);
        }
        match (kind, pick) {
            (Kind::Null, _) => self.kept.push_null(),
            (Kind::List, _) => self.keep_items(value, &self.item_view(view), pick, trail),
            (Kind::Object, Pick::All) if self.is_astray && self.is_narrow && !view.types().has(Types::OBJECT) => {
                return false;
            }
            (Kind::Object, Pick::All) => self.keep_fields(value, view, trail),
            (Kind::Object, Pick::Fields(wanted)) => self.keep_chosen(value, view, wanted, trail),
            (_, Pick::Fields(_)) => return self.set_aside(value, view, &[], pick, trail),
            (Kind::Bool(value), Pick::All) => self.kept.push_bool(value),
            (Kind::Number(number), Pick::All) => return self.keep_number(number, trail),
            (Kind::Text(text), Pick::All) => self.keep_text(text, trail),
        }
        true
    }

    /// Keeps a value of the wrong type out of the data, and gives what the pick allows of it under `unexpected`.
    #[cold]
    fn set_aside(
        &mut self,
        value: JsonRef<'_>,
        view: &View<'_>,
        path: &[Selector],
        pick: &Pick,
        trail: Trail<'_>,
    ) -> bool {
        if self.is_astray {
            return false;
        }
        if self.reader == Reader::Steps {
            return !self.escapes_judgement(value, trail) && self.follow_astray(value, view, path, pick, trail);
        }
        self.omitted.note(trail, Reason::Contract, None);
        if self.reader == Reader::Model
            && self.unexpected.len() < MAX_UNEXPECTED
            && !self.escapes_judgement(value, trail)
        {
            let data = std::mem::take(&mut self.kept);
            let has_value = self.follow_astray(value, view, path, pick, trail);
            let given = std::mem::replace(&mut self.kept, data);
            let is_emptied = value.items().next().is_some()
                && given.root().kind() == Kind::List
                && given.root().items().next().is_none();
            self.unexpected
                .extend((has_value && !is_emptied).then(|| Unexpected { path: trail.to_string(), value: given }));
        }
        false
    }

    fn follow_astray(
        &mut self,
        value: JsonRef<'_>,
        view: &View<'_>,
        path: &[Selector],
        pick: &Pick,
        trail: Trail<'_>,
    ) -> bool {
        self.write_only.get_or_insert_with(|| self.step.output.body(&self.step.schemas).withheld_anywhere());
        self.is_astray = true;
        let has_value = self.follow(value, &view.with_records(), path, pick, trail);
        self.is_astray = false;
        has_value
    }

    /// Whether this may hold records that `keep_if` has not seen, as a wrapper around a list does.
    fn escapes_judgement(&self, value: JsonRef<'_>, trail: Trail<'_>) -> bool {
        let is_list_of_records = || value.kind() == Kind::List && value.items().all(|item| item.kind() == Kind::Object);
        match trail {
            Trail::Data => self.step.output.keep_if.is_some() && !is_list_of_records(),
            Trail::Index(Trail::Data, _) => self.step.output.keep_if.is_some(),
            _ => false,
        }
    }

    fn item_view<'s>(&self, list: &View<'s>) -> View<'s> {
        if self.is_astray { list.clone() } else { list.items() }
    }

    #[inline]
    fn field_view<'s>(&self, object: &View<'s>, name: &str) -> View<'s> {
        if self.is_astray { object.property(name).with_records() } else { object.property(name) }
    }

    /// Notes it, if the text holds something that must be masked.
    #[inline]
    fn is_secret(&mut self, text: &str, trail: Trail<'_>) -> bool {
        let Some(what) = self.secrets.find(text, SHORTEST_SECRET) else { return false };
        self.omitted.note_masked(trail, what);
        true
    }

    fn keep_items(&mut self, value: JsonRef<'_>, view: &View<'_>, pick: &Pick, trail: Trail<'_>) {
        let list = self.kept.open();
        for (index, item) in value.items().enumerate() {
            self.keep(item, view, pick, Trail::Index(&trail, index));
        }
        self.kept.close_list(list);
    }

    fn keep_fields(&mut self, value: JsonRef<'_>, view: &View<'_>, trail: Trail<'_>) {
        let (object, was_narrow) = (self.kept.open(), std::mem::replace(&mut self.is_narrow, false));
        for (name, field) in value.fields() {
            let may_be_write_only =
                self.is_astray && self.write_only.as_ref().is_some_and(|names| names.contains(name));
            if self.is_secret(name, trail) || view.withholds(name) || may_be_write_only {
                continue;
            }
            self.kept.push_text(name);
            if !self.keep(field, &self.field_view(view, name), &Pick::All, Trail::Key(&trail, name)) {
                self.kept.pop_name();
            }
        }
        self.is_narrow = was_narrow;
        self.kept.close_object(object);
    }

    fn keep_chosen(&mut self, value: JsonRef<'_>, view: &View<'_>, wanted: &IndexMap<String, Field>, trail: Trail<'_>) {
        let object = self.kept.open();
        for (name, field) in wanted {
            self.kept.push_text(name);
            if !self.follow(value, view, &field.from.0, &field.pick, Trail::Key(&trail, name)) {
                self.kept.pop_name();
            }
        }
        self.kept.close_object(object);
    }

    fn keep_number(&mut self, number: &Number, trail: Trail<'_>) -> bool {
        let as_text = self.reader == Reader::Model && number::is_large(number);
        if (as_text || !self.secrets.protect.is_empty()) && self.is_secret(&number.to_string(), trail) {
            return false;
        }
        if as_text {
            self.kept.push_text(&number.to_string());
        } else {
            self.kept.push_number(number.clone());
        }
        true
    }

    fn keep_text(&mut self, text: &str, trail: Trail<'_>) {
        if self.is_secret(text, trail) {
            self.kept.push_text(&self.secrets.masked(text, SHORTEST_SECRET));
        } else {
            self.kept.push_text(text);
        }
    }

    /// Like [`Self::keep`], for the value at a path that may pass through lists.
    fn follow(
        &mut self,
        value: JsonRef<'_>,
        view: &View<'_>,
        path: &[Selector],
        pick: &Pick,
        trail: Trail<'_>,
    ) -> bool {
        let (next, view, rest) = match (value.kind(), path) {
            (_, []) | (Kind::Null, _) => return self.keep(value, view, pick, trail),
            (kind, _) if !self.is_astray && !view.types().has(type_of(kind)) => {
                return self.set_aside(value, view, path, pick, trail);
            }
            (Kind::List, [Selector::Index(index), rest @ ..]) => {
                (value.items().nth(*index), self.item_view(view), rest)
            }
            (Kind::List, _) => {
                let (list, view) = (self.kept.open(), self.item_view(view));
                for (index, item) in value.items().enumerate() {
                    if !self.follow(item, &view, path, pick, Trail::Index(&trail, index)) {
                        self.kept.push_null();
                    }
                }
                self.kept.close_list(list);
                return true;
            }
            (_, [Selector::Key(key), rest @ ..]) => (value.field(key), self.field_view(view, key), rest),
            (_, [index, rest @ ..]) => (value.field(&index.key()), self.field_view(view, &index.key()), rest),
        };
        next.is_some_and(|next| self.follow(next, &view, rest, pick, trail))
    }
}
