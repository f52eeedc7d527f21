//! The differences between two locks, and what they mean for each tool's version.

use indexmap::IndexMap;
use semver::Version;
use serde::Serialize;
use serde_json::Value;

use super::{Lock, report::markdown_text};
use crate::text::{escape_invisible, shorten};

/// Stands for the tool in a change to the whole selection.
pub const EVERY_TOOL: &str = "*";

/// From the most to the least urgent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Class {
    /// A call that worked may now fail, or give less.
    Breaking,
    /// A model can now do or see something else.
    Authority,
    /// A model reads other words.
    Wording,
    Compatible,
}

impl std::fmt::Display for Class {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

#[derive(PartialEq, Serialize)]
pub struct Change {
    pub tool: String,
    pub class: Class,
    pub what: String,
}

#[derive(Serialize)]
pub struct Need {
    pub tool: String,
    pub locked: Version,
    pub now: Version,
    pub needs: Version,
}

#[derive(Default, Serialize)]
pub struct Diff {
    pub changes: Vec<Change>,
    pub versions: Vec<Need>,
}

/// Collects the changes of one tool.
#[derive(Default)]
pub(super) struct Notes(pub Vec<(Class, String)>);

impl Notes {
    pub fn add(&mut self, classes: &[Class], what: impl Into<String>) {
        let what = what.into();
        self.0.extend(classes.iter().map(|class| (*class, what.clone())));
    }

    /// Notes a value that was added, removed or changed. `classes` are for the first two; a change is both.
    pub fn setting(&mut self, name: &str, old: &Value, new: &Value, [added, removed]: [&[Class]; 2]) {
        match (old, new) {
            _ if old == new => {}
            (Value::Null, _) => self.add(added, format!("{name} is new: {}", shown(new))),
            (_, Value::Null) => self.add(removed, format!("{name} is gone; it was {}", shown(old))),
            _ => self.add(&[added, removed].concat(), changed(name, old, new)),
        }
    }
}

pub(super) fn shown(value: &Value) -> String {
    shorten(&value.to_string(), 300)
}

/// Long texts are shown from a little before their first difference.
pub(super) fn changed(name: &str, old: &Value, new: &Value) -> String {
    let (old, new) = (old.to_string(), new.to_string());
    let common = old.chars().zip(new.chars()).take_while(|(a, b)| a == b).count();
    let skipped = if old.len().max(new.len()) > 300 { common.saturating_sub(40) } else { 0 };
    let lead = if skipped > 0 { "…" } else { "" };
    let part = |text: &str| shorten(&lead.chars().chain(text.chars().skip(skipped)).collect::<String>(), 300);
    format!("{name} changed from {} to {}", part(&old), part(&new))
}

impl Diff {
    pub(super) fn push(&mut self, tool: &str, mut notes: Notes) {
        notes.0.sort_by_key(|(class, _)| *class);
        let distinct = indexmap::IndexSet::<_>::from_iter(notes.0).into_iter();
        self.changes.extend(distinct.map(|(class, what)| Change {
            tool: tool.into(),
            class,
            what: escape_invisible(&what),
        }));
    }

    pub(super) fn find_versions(&mut self, old: &Lock, new: &Lock) {
        let version = |lock: &Lock, tool: &str| lock.tools.get(tool)?["version"].as_str()?.parse::<Version>().ok();
        for tool in new.tools.keys() {
            let worst = self.changes.iter().filter(|change| change.tool == *tool).map(|change| change.class).min();
            let (Some(locked), Some(now)) = (version(old, tool), version(new, tool)) else { continue };
            let needs = match worst {
                Some(Class::Breaking) => Version::new(locked.major.saturating_add(1), 0, 0),
                Some(Class::Authority) => Version::new(locked.major, locked.minor.saturating_add(1), 0),
                Some(Class::Wording) => Version::new(locked.major, locked.minor, locked.patch.saturating_add(1)),
                _ => continue,
            };
            self.versions.push(Need { tool: tool.clone(), locked, now, needs });
        }
    }

    /// Why this cannot be locked as it is: each breaking change that no new major version announces.
    pub fn unannounced(&self, new: &Lock) -> Vec<String> {
        let late = self
            .versions
            .iter()
            .filter(|need| need.needs.major > need.locked.major && need.now.major < need.needs.major);
        let gone = self.by_tool().into_keys().filter(|tool| *tool != EVERY_TOOL && !new.tools.contains_key(*tool));
        late.map(|need| format!("{} needs `version: {}`", need.tool, need.needs))
            .chain(gone.map(|tool| format!("{tool} is gone")))
            .collect()
    }

    pub fn by_tool(&self) -> IndexMap<&str, Vec<&Change>> {
        let mut tools = IndexMap::<_, Vec<_>>::new();
        self.changes.iter().for_each(|change| tools.entry(change.tool.as_str()).or_default().push(change));
        tools
    }

    fn heading(&self, tool: &str) -> String {
        match self.versions.iter().find(|need| need.tool == tool) {
            _ if tool == EVERY_TOOL => "The whole selection".into(),
            Some(need) if need.now < need.needs => format!("{tool} {} (needs {})", need.now, need.needs),
            Some(need) => format!("{tool} {}", need.now),
            None => escape_invisible(tool),
        }
    }

    pub fn text(&self) -> String {
        let section = |(tool, changes): (&str, Vec<&Change>)| {
            let lines = changes.iter().map(|change| format!("\n  {:10}  {}", change.class.to_string(), change.what));
            self.heading(tool) + &lines.collect::<String>()
        };
        let sections: Vec<_> = self.by_tool().into_iter().map(section).collect();
        if sections.is_empty() { "no change".into() } else { sections.join("\n\n") }
    }

    pub fn markdown(&self) -> String {
        let section = |(tool, changes): (&str, Vec<&Change>)| {
            let lines =
                changes.iter().map(|change| format!("\n- **{}**: {}", change.class, markdown_text(&change.what)));
            format!("### {}\n{}", markdown_text(&self.heading(tool)), lines.collect::<String>())
        };
        let sections: Vec<_> = self.by_tool().into_iter().map(section).collect();
        if sections.is_empty() { "No change.".into() } else { sections.join("\n\n") }
    }
}
