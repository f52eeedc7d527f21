//! The differences between two locks, and what they mean for each tool's version.

use indexmap::IndexMap;
use semver::Version;
use serde::Serialize;

use super::escape::markdown_text;
use crate::{contract::lock::Lock, text::escape_invisible};

/// Stands for the tool in a change to the whole selection.
pub const EVERY_TOOL: &str = "*";

/// The kind of a change, from the most to the least urgent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Class {
    /// A call that worked may now fail, or give less.
    Breaking,
    /// A model can now do or see something else, or less of it is checked or recorded.
    Authority,
    /// A model reads other words.
    Wording,
    /// Nothing that a call or a model depends on has changed.
    Compatible,
}

impl std::fmt::Display for Class {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// One difference, under one of its classes.
#[derive(PartialEq, Serialize)]
pub struct Change {
    pub tool: String,
    pub class: Class,
    pub what: String,
}

/// The least version that announces a tool's changes.
#[derive(Serialize)]
pub struct Need {
    pub tool: String,
    pub locked: Version,
    pub now: Version,
    pub needs: Version,
}

/// All that differs between two locks.
#[derive(Default, Serialize)]
pub struct Diff {
    pub changes: Vec<Change>,
    pub versions: Vec<Need>,
}

impl Diff {
    /// The tools with a change of authority that no new minor version announces.
    pub fn lacking_minor_version(&self) -> Vec<&Need> {
        let needs_minor = |need: &Need| need.needs.major == need.locked.major && need.needs.minor > need.locked.minor;
        self.versions.iter().filter(|need| needs_minor(need) && need.now < need.needs).collect()
    }

    /// Why this cannot be locked as it is: each breaking change that no new major version announces.
    pub fn unannounced(&self, new: &Lock) -> Vec<String> {
        let mut faults = Vec::new();
        for need in &self.versions {
            if need.needs.major > need.locked.major && need.now.major < need.needs.major {
                faults.push(format!("{} needs `version: {}`", need.tool, need.needs));
            }
        }
        for tool in self.by_tool().into_keys() {
            if tool != EVERY_TOOL && !new.tools.contains_key(tool) {
                faults.push(format!("{tool} is gone"));
            }
        }
        faults
    }

    pub fn by_tool(&self) -> IndexMap<&str, Vec<&Change>> {
        let mut tools = IndexMap::<_, Vec<_>>::new();
        for change in &self.changes {
            tools.entry(change.tool.as_str()).or_default().push(change);
        }
        tools
    }

    fn heading(&self, tool: &str) -> String {
        if tool == EVERY_TOOL {
            return "The whole selection".into();
        }
        match self.versions.iter().find(|need| need.tool == tool) {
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
