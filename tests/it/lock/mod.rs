//! What the lock covers, and what `diff` says of each edit.

mod classes;
mod file;
mod keys;

use serde_json::Value;

use crate::support::{Project, SELECTION, sha256, yaml};

const LOCK: &str = "selections/api.lock";
const DOCUMENT: &str = include_str!("document.yaml");

/// A selection that a test edits by dotted paths, such as `tools.change.risk`.
struct Draft {
    project: Project,
    selection: Value,
}

impl Draft {
    fn new() -> Self {
        let draft = Self { project: Project::empty(), selection: yaml(include_str!("selection.yaml")) };
        draft.project.write("specs/api.yaml", DOCUMENT);
        draft.edited(&format!("spec.sha256: '{}'", sha256(DOCUMENT)))
    }

    /// `edits` is YAML that maps paths to values. Null removes a key.
    fn edited(self, edits: &str) -> Self {
        self.with(&yaml(edits))
    }

    fn with(mut self, edits: &Value) -> Self {
        for (path, value) in edits.as_object().into_iter().flatten() {
            let mut steps: Vec<_> = path.split('.').collect();
            let last = steps.pop().unwrap();
            let mut parent = &mut self.selection;
            for step in steps {
                parent = match step.parse::<usize>() {
                    Ok(index) => &mut parent[index],
                    Err(_) => &mut parent[step],
                };
            }
            if value.is_null() {
                parent.as_object_mut().unwrap().shift_remove(last).unwrap();
            } else {
                parent[last] = value.clone();
            }
        }
        self.project.write(SELECTION, format!("{:#}", self.selection));
        self
    }

    fn locked(self) -> Self {
        self.project.run(&["lock", SELECTION, "--allow-breaking"]).exits(0);
        self
    }

    /// Each change, as `TOOL CLASS: WHAT`.
    fn changes(&self) -> Vec<String> {
        let diff = self.project.run(&["diff", SELECTION, "--json"]).exits(0).json();
        let mut lines = Vec::new();
        for change in diff["changes"].as_array().unwrap() {
            let [tool, class, what] = ["tool", "class", "what"].map(|key| change[key].as_str().unwrap());
            lines.push(format!("{tool} {class}: {what}"));
        }
        lines
    }

    #[track_caller]
    fn assert_change(&self, tool_and_class: &str, words: &str) {
        let changes = self.changes();
        let is_it = |line: &String| line.starts_with(tool_and_class) && line.contains(words);
        assert!(changes.iter().any(is_it), "no `{tool_and_class}` with `{words}` in {changes:#?}");
    }
}
