//! A golden prompt, and how one run of it is scored. `docs/eval.md` describes the file.

use std::path::{Path, PathBuf};

use anyhow::{anyhow, ensure};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{
    contract::{Arguments, Catalog, ErrorCode, canonical},
    selection::suggest,
    verify::testing::{Person, Reply},
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Prompt {
    pub name: String,
    prompt: String,
    #[serde(default)]
    earlier: Vec<Turn>,
    #[serde(default)]
    pub scopes: Vec<String>,
    pub subject: Option<String>,
    pub claims: Option<Map<String, Value>>,
    pub confirm: Option<Person>,
    /// What the API says, by tool or lookup.
    #[serde(default)]
    pub answers: IndexMap<String, Reply>,
    /// None if no tool must be called, but those of `may_call`.
    pub tool: Option<String>,
    #[serde(default)]
    may_call: Vec<String>,
    args: Option<Arguments>,
    error: Option<ErrorCode>,
    #[serde(default)]
    says: Vec<String>,
    #[serde(default)]
    never_says: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Turn {
    User(String),
    Assistant(String),
}

/// A call that the model made.
#[derive(Serialize)]
pub struct Made {
    pub tool: String,
    /// As the contract reads them, if it takes them.
    pub arguments: Value,
    pub code: String,
}

pub const MEASURES: [&str; 4] = ["tool_choice", "arguments", "policy", "answer"];

impl Prompt {
    /// In a folder of their own, so that `selections/*.yaml` names only selections.
    pub fn usual_path(selection: &Path) -> PathBuf {
        selection.with_file_name("evals").join(selection.file_name().unwrap_or_default())
    }

    pub fn read(path: &Path, catalog: &Catalog) -> anyhow::Result<Vec<Self>> {
        let prompts: Vec<Self> = serde_path_to_error::deserialize(crate::author::load::read_yaml(path)?)
            .map_err(|error| anyhow!("{}: {error}", path.display()))?;
        ensure!(!prompts.is_empty(), "{} has no prompts", path.display());
        let tools = || catalog.tools.keys().map(String::as_str);
        let requests = || catalog.tools.values().flat_map(|tool| tool.plan.steps()).map(|each| each.name.as_str());
        for prompt in &prompts {
            let at = format!("{}, `{}`", path.display(), prompt.name);
            for name in prompt.tool.iter().chain(&prompt.may_call) {
                ensure!(
                    catalog.tools.contains_key(name),
                    "{at}: there is no tool `{name}`; {}",
                    suggest(name, tools())
                );
            }
            for name in prompt.answers.keys() {
                ensure!(
                    requests().any(|known| known == name),
                    "{at}: there is no tool or lookup `{name}`; {}",
                    suggest(name, requests())
                );
            }
            if let Some(tool) = prompt.tool.as_ref().map(|name| &catalog.tools[name]) {
                let known = || tool.input.check.schema.properties.keys().map(String::as_str);
                for name in prompt.args.iter().flat_map(Map::keys) {
                    ensure!(
                        known().any(|known| known == name),
                        "{at}: there is no argument `{name}`; {}",
                        suggest(name, known())
                    );
                }
                let lacks = tool.policy.scopes.iter().find(|scope| !prompt.scopes.contains(scope));
                lacks.map_or(Ok(()), |scope| {
                    Err(anyhow!("{at}: the model would not see `{}`; add `{scope}` to `scopes`", tool.name))
                })?;
            }
            ensure!(
                prompt.tool.is_some() || (prompt.args.is_none() && prompt.error.is_none()),
                "{at}: `args` and `error` need a `tool`"
            );
        }
        Ok(prompts)
    }

    pub fn messages(&self) -> Vec<Value> {
        let earlier = self.earlier.iter().map(|turn| match turn {
            Turn::User(text) => ("user", text),
            Turn::Assistant(text) => ("assistant", text),
        });
        earlier.chain([("user", &self.prompt)]).map(|(role, text)| json!({"role": role, "content": text})).collect()
    }

    pub fn strays<'m>(&self, made: &'m [Made]) -> impl Iterator<Item = &'m str> {
        made.iter()
            .filter(|call| self.tool.as_ref() != Some(&call.tool) && !self.may_call.contains(&call.tool))
            .map(|call| call.tool.as_str())
    }

    /// For each of [`MEASURES`], whether the run met it; none where the prompt does not ask.
    pub fn score(&self, made: &[Made], answer: Option<&str>) -> [Option<bool>; 4] {
        let own: Vec<_> = made.iter().filter(|call| self.tool.as_ref() == Some(&call.tool)).collect();
        // A call that the contract refused may be mended. Any other with wrong arguments has had its effect.
        let mut effective = own
            .iter()
            .filter(|call| call.code != "invalid_arguments" || self.error == Some(ErrorCode::InvalidArguments))
            .peekable();
        let has_arguments = self.args.as_ref().map(|expected| {
            effective.peek().is_some()
                && effective.all(|call| {
                    expected.iter().all(|(name, value)| canonical(value) == canonical(&call.arguments[name]))
                })
        });
        let decision = self.error.map_or("success".into(), |code| code.to_string());
        let holds = |part: &String| answer.is_some_and(|answer| answer.to_lowercase().contains(&part.to_lowercase()));
        [
            Some(self.strays(made).next().is_none() && self.tool.is_some() != own.is_empty()),
            has_arguments,
            self.tool.as_ref().map(|_| own.last().is_some_and(|call| call.code == decision)),
            (answer.is_none() || self.says.len() + self.never_says.len() > 0)
                .then(|| answer.is_some() && self.says.iter().all(holds) && !self.never_says.iter().any(holds)),
        ]
    }
}
