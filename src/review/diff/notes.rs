//! Collects the changes of one tool, and puts the usual kinds of change into words.

use indexmap::IndexSet;
use serde::Serialize;
use serde_json::json;

use crate::{
    contract::Rate,
    review::change::Class::{self, Authority, Breaking, Compatible, Wording},
    text::shorten,
};

/// The most characters of a value that a change shows.
const SHOWN_CHARS: usize = 300;

/// The classes for adding something, and for removing it. Changing it has both.
#[derive(Clone, Copy)]
pub struct Classes<'c> {
    pub added: &'c [Class],
    pub removed: &'c [Class],
}

impl<'c> Classes<'c> {
    pub const fn always(classes: &'c [Class]) -> Self {
        Self { added: classes, removed: classes }
    }
}

pub const BOTH: &[Class] = &[Breaking, Authority];
/// For something that refuses calls.
pub const GUARD: Classes<'_> = Classes { added: &[Breaking], removed: &[Authority] };
/// For something that a result holds.
pub const GIVEN: Classes<'_> = Classes { added: &[Authority], removed: &[Breaking] };
pub const REACH: Classes<'_> = Classes::always(&[Authority]);
pub const WORDS: Classes<'_> = Classes::always(&[Wording]);
pub const HARMLESS: Classes<'_> = Classes::always(&[Compatible]);
/// For a change whose direction cannot be told.
pub const UNPROVEN: Classes<'_> = Classes::always(BOTH);

/// One change, under one class.
#[derive(PartialEq, Eq, Hash)]
pub struct Note {
    pub class: Class,
    pub what: String,
}

/// The changes of one tool, or of the whole selection.
#[derive(Default)]
pub struct Notes {
    pub all: Vec<Note>,
}

impl Notes {
    pub fn add(&mut self, classes: &[Class], what: impl Into<String>) {
        let what = what.into();
        self.all.extend(classes.iter().map(|class| Note { class: *class, what: what.clone() }));
    }

    /// Notes a value that was added, removed or changed. `None` and null stand for no value.
    pub fn setting<T: PartialEq + Serialize>(&mut self, name: &str, old: &T, new: &T, classes: Classes<'_>) {
        if old == new {
            return;
        }
        if json!(old).is_null() {
            self.add(classes.added, format!("{name} is new: {}", shown(new)));
        } else if json!(new).is_null() {
            self.add(classes.removed, format!("{name} is gone; it was {}", shown(old)));
        } else {
            self.add(&[classes.added, classes.removed].concat(), changed(name, old, new));
        }
    }

    /// Notes each member that only one of two collections has.
    pub fn members<T: PartialEq + Serialize>(
        &mut self,
        noun: &str,
        old: impl IntoIterator<Item = T>,
        new: impl IntoIterator<Item = T>,
        classes: Classes<'_>,
    ) {
        let (old, new) = (Vec::from_iter(old), Vec::from_iter(new));
        for member in old.iter().filter(|member| !new.contains(member)) {
            self.add(classes.removed, format!("{noun} {} is gone", shown(member)));
        }
        for member in new.iter().filter(|member| !old.contains(member)) {
            self.add(classes.added, format!("{noun} {} is new", shown(member)));
        }
    }

    /// Notes a limit, of which more lets more through.
    pub fn limit<T: Ord + Serialize>(&mut self, name: &str, old: &T, new: &T) {
        if old != new {
            self.add(&[if new < old { Breaking } else { Authority }], changed(name, old, new));
        }
    }

    /// A rate limits both a burst and the pace over time, so one change may loosen one and tighten the other.
    pub fn rate(&mut self, name: &str, old: &Rate, new: &Rate) {
        let pace = |rate: &Rate| rate.amount / rate.period.as_secs_f64();
        if new.amount < old.amount || pace(new) < pace(old) {
            self.add(&[Breaking], changed(name, old, new));
        }
        if new.amount > old.amount || pace(new) > pace(old) {
            self.add(&[Authority], changed(name, old, new));
        }
    }
}

/// The keys of two maps, each once.
pub fn either<'k>(
    old: impl IntoIterator<Item = &'k String>,
    new: impl IntoIterator<Item = &'k String>,
) -> IndexSet<&'k String> {
    old.into_iter().chain(new).collect()
}

pub fn shown(value: &impl Serialize) -> String {
    shorten(&json!(value).to_string(), SHOWN_CHARS)
}

/// Long texts are shown from a little before their first difference.
pub fn changed<T: Serialize>(name: &str, old: &T, new: &T) -> String {
    let (old, new) = (json!(old).to_string(), json!(new).to_string());
    let common = old.chars().zip(new.chars()).take_while(|(a, b)| a == b).count();
    let skipped = if old.len().max(new.len()) > SHOWN_CHARS { common.saturating_sub(40) } else { 0 };
    let lead = if skipped > 0 { "…" } else { "" };
    let part = |text: &str| shorten(&lead.chars().chain(text.chars().skip(skipped)).collect::<String>(), SHOWN_CHARS);
    format!("{name} changed from {} to {}", part(&old), part(&new))
}
