//! Runs golden prompts against a model, with its calls going through the real server to a mock.

mod model;
mod prompt;

use std::{collections::BTreeMap, sync::Arc};

use anyhow::Context;
use indexmap::IndexMap;
use serde::Serialize;
use serde_json::{Value, json};

use self::prompt::{MEASURES, Made};
pub use self::{
    model::{Model, Provider},
    prompt::Prompt,
};
use super::testing::{Offline, Rig, Session, World};
use crate::{
    contract::{Caller, new_id},
    gateway::Shared,
    text::{one_line, shorten},
};

/// A model that is still calling tools after this many turns has given no answer.
const MAX_TURNS: usize = 8;
const NO_TOOL: &str = "no tool";

#[derive(Serialize)]
struct Run {
    missed: Vec<&'static str>,
    calls: Vec<Made>,
    answer: Option<String>,
}

#[derive(Default, Serialize)]
struct Score {
    passed: usize,
    of: usize,
}

#[derive(Serialize)]
struct Confusion {
    expected: String,
    called: String,
    runs: usize,
}

#[derive(Default, Serialize)]
pub struct Results {
    scores: IndexMap<&'static str, Score>,
    confusions: Vec<Confusion>,
    prompts: Vec<Runs>,
    /// Why the later runs were not made. The earlier ones were paid for, so they are kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stopped: Option<String>,
}

#[derive(Serialize)]
struct Runs {
    name: String,
    passed: usize,
    runs: Vec<Run>,
}

pub async fn run(offline: &Offline, prompts: &[Prompt], model: &Model, repeats: usize) -> anyhow::Result<Results> {
    let folder = tempfile::tempdir()?;
    let shared = Arc::new(Shared { dialect: model.provider.dialect(), ..Shared::temporary(folder.path()).await? });
    let rig = Rig::new(offline.catalog.clone(), &shared, false).await?;
    let progress =
        indicatif::ProgressBar::new((prompts.len() * repeats) as u64).with_finish(indicatif::ProgressFinish::AndClear);
    let (mut results, mut confusions) = (Results::default(), BTreeMap::<_, usize>::new());
    results.scores.extend(MEASURES.map(|measure| (measure, Score::default())));
    for prompt in prompts {
        let mut runs = Vec::new();
        for _ in 0..repeats {
            let (calls, answer) = match converse(offline, &rig, prompt, model).await {
                Ok(conversation) => conversation,
                Err(error) if runs.is_empty() && results.prompts.is_empty() => return Err(error),
                Err(error) => {
                    results.stopped = Some(format!("{error:#}"));
                    break;
                }
            };
            let mut missed = Vec::new();
            for (measure, met) in MEASURES
                .into_iter()
                .zip(prompt.score(&calls, answer.as_deref()))
                .filter_map(|(measure, met)| Some((measure, met?)))
            {
                let score = results.scores.entry(measure).or_default();
                (score.passed, score.of) = (score.passed + usize::from(met), score.of + 1);
                missed.extend((!met).then_some(measure));
            }
            let called = prompt.strays(&calls).next().or(missed.contains(&MEASURES[0]).then_some(NO_TOOL));
            called.iter().for_each(|called| {
                *confusions.entry((prompt.tool.as_deref().unwrap_or(NO_TOOL), called.to_string())).or_default() += 1
            });
            runs.push(Run { missed, calls, answer });
            progress.inc(1);
        }
        let passed = runs.iter().filter(|run| run.missed.is_empty()).count();
        results.prompts.extend((!runs.is_empty()).then(|| Runs { name: prompt.name.clone(), passed, runs }));
        if results.stopped.is_some() {
            break;
        }
    }
    results.confusions.extend(confusions.into_iter().map(|((expected, called), runs)| Confusion {
        expected: expected.into(),
        called,
        runs,
    }));
    Ok(results)
}

/// The prompt's caller, with claims made up if it gives none.
fn caller(offline: &Offline, prompt: &Prompt) -> Caller {
    let mut made_up = serde_json::Map::new();
    for tool in offline.catalog.tools.values() {
        let mut world = World::new(tool, Default::default());
        let _ = world.solve(&world.goals());
        made_up.extend(world.facts["caller"]["claims"].as_object().cloned().unwrap_or_default());
    }
    let (subject, claims) = (prompt.subject.as_deref().unwrap_or("tester"), prompt.claims.clone().unwrap_or(made_up));
    Caller { id: new_id(), ..Caller::new(None, Some(subject), prompt.scopes.iter().cloned().collect(), claims) }
}

async fn converse(
    offline: &Offline,
    rig: &Rig,
    prompt: &Prompt,
    model: &Model,
) -> anyhow::Result<(Vec<Made>, Option<String>)> {
    let caller = caller(offline, prompt);
    let (facts, session) = (caller.facts.clone(), rig.connect(caller, prompt.confirm).await?);
    let (definitions, mut messages, mut made) = (session.agent.tools().await?, prompt.messages(), Vec::new());
    for _ in 0..MAX_TURNS {
        let (text, calls) = model.reply(&definitions, &mut messages).await.context("cannot use the model")?;
        if calls.is_empty() {
            return Ok((made, Some(text)));
        }
        let mut results = Vec::new();
        for call in calls {
            let (arguments, envelope) = perform(offline, &session, prompt, &facts, &call, model.provider).await?;
            let code = envelope["error"]["code"].as_str().unwrap_or("success").into();
            made.push(Made { tool: shorten(&one_line(&call.name), 80), arguments, code });
            results.push((call, envelope));
        }
        messages.extend(model.results(&results));
    }
    Ok((made, None))
}

/// The arguments as the contract reads them, and the envelope.
async fn perform(
    offline: &Offline,
    session: &Session<'_>,
    prompt: &Prompt,
    caller: &Value,
    call: &model::ToolCall,
    provider: Provider,
) -> anyhow::Result<(Value, Value)> {
    let refusal = |code: &str| json!({"error": {"code": code}});
    let (Some(tool), Some(given)) = (offline.catalog.tools.get(&call.name), call.arguments.as_object()) else {
        return Ok((
            call.arguments.clone(),
            refusal(if call.arguments.is_object() { "unknown_tool" } else { "invalid_arguments" }),
        ));
    };
    let accepted = tool.input.accept(&tool.schemas, given.clone(), provider.dialect()).unwrap_or(given.clone());
    let mut world = World::given(tool, accepted.clone(), caller);
    for (position, reply) in
        tool.plan.steps().enumerate().filter_map(|(at, each)| Some((at, prompt.answers.get(&each.name)?)))
    {
        world.give_answer(position, reply.facts());
    }
    let _ = world.solve(&world.goals());
    let envelope = session.call(tool, given.clone(), world.answers()).await?.envelope;
    Ok((accepted.into(), if envelope.is_null() { refusal("unknown_tool") } else { envelope }))
}

impl Results {
    /// The share of runs that missed nothing.
    pub fn share(&self) -> f64 {
        let sum = |count: fn(&Runs) -> usize| self.prompts.iter().map(count).sum::<usize>() as f64;
        sum(|prompt| prompt.passed) / sum(|prompt| prompt.runs.len())
    }

    pub fn text(&self) -> String {
        let mut lines = Vec::new();
        for prompt in &self.prompts {
            lines.push(format!("{}/{}  {}", prompt.passed, prompt.runs.len(), one_line(&prompt.name)));
            if let Some(run) = prompt.runs.iter().find(|run| !run.missed.is_empty()) {
                let calls = run.calls.iter().map(|call| {
                    format!(
                        "\n       called {} {}: {}",
                        call.tool,
                        shorten(&call.arguments.to_string(), 200),
                        call.code
                    )
                });
                let answer = run.answer.as_deref().map_or("nothing".into(), |text| shorten(&one_line(text), 200));
                lines.push(format!(
                    "     missed {}{}\n       said {answer}",
                    run.missed.join(", "),
                    calls.collect::<String>()
                ));
            }
        }
        lines.push(String::new());
        lines.extend(self.scores.iter().map(|(measure, score)| format!("{measure:12} {}/{}", score.passed, score.of)));
        lines.extend(
            self.confusions.iter().map(|each| {
                format!("confused: expected {}, called {} (runs: {})", each.expected, each.called, each.runs)
            }),
        );
        lines.join("\n")
    }
}
