//! Whenever a change to a contract changes a call's verdict or request, `diff` calls it `breaking` or `authority`.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::{Agent, Answer, Api, Project, SELECTION, Way, cases, column};

const SEED: u64 = 20_261_226;
const CALLS: usize = 24;

/// Each `<name>` in these two is one of that knob's settings.
const DOCUMENT: &str = "
    openapi: 3.1.0
    info: {title: Things, version: '1'}
    paths:
      /<path>/{id}:
        parameters: [{name: id, in: path, required: true, schema: {type: string, <id>}}]
        get: {operationId: read, responses: {'200': {description: It.}}}
        <method>:
          operationId: change
          parameters:
            - {name: tags, in: query, <style> schema: {type: array, items: {type: string}, <tags>}}
            - {name: mode, in: <mode_in>, schema: {type: string, description: <about>, enum: [<modes>]}}
            - {name: team, in: query, schema: {type: string}}
            - {name: force, in: query, schema: {type: boolean}}
          requestBody:
            required: true
            content:
              application/<media>:
                schema:
                  type: object
                  required: [<required>]
                  properties:
                    amount: {<amount>}
                    note: {<note>}
                    meta: {type: object, properties: {level: {type: integer, <level>}}}
          responses: {'200': {description: Done.}}";

const TOOLS: &str = "
    lookups:
      thing: {operation: read, bind: {path.id: args.id}, output: {keep_if: <keep_if>}}
    protect: [<protect>]
    tools:
      change_thing:
        operation: change
        description: <description>
        owner: <owner>
        risk: write_internal
        scopes: [<scopes>]
        input: {amount: {<narrow>}, note: , tags: , mode: {from: <mode_in>.mode, <default>}, <meta>}
        fixed: {<fixed>}
        bind: {<bind>}
        lookups: [<lookups>]
        allow: [<allow>]
        confirm: <confirm>
        idempotency: {<idempotency>}
        spend: {amount: '1', limit: <spend>/day}";

const KNOBS: [(&str, &[&str]); 29] = [
    ("path", &["things", "items"]),
    ("method", &["post", "put"]),
    ("id", &["", "maxLength: 2", "pattern: '^a'"]),
    ("style", &["", "explode: false,", "style: pipeDelimited, explode: false,"]),
    ("tags", &["", "maxItems: 1", "uniqueItems: true"]),
    ("mode_in", &["query", "header"]),
    ("modes", &["fast, slow, safe", "fast, slow", "fast, slow, wild"]),
    ("about", &["The mode.", "How to do it."]),
    ("media", &["json", "x-www-form-urlencoded", "merge-patch+json"]),
    ("required", &["amount", "amount, note"]),
    ("amount", &["type: number", "type: integer", "type: number, multipleOf: 2", "type: number, exclusiveMaximum: 10"]),
    (
        "note",
        &[
            "type: string",
            "type: string, minLength: 3",
            "type: string, format: email",
            "type: string, not: {const: hi}",
        ],
    ),
    ("level", &["", "maximum: 1", "enum: [2]"]),
    ("keep_if", &["item.team == 'red'", "item.team == 'blue'", "item.team == caller.claims.team"]),
    ("protect", &["", "{name: card_number}"]),
    ("description", &["Change a thing.", "Alter one thing."]),
    ("owner", &["ann", "bo"]),
    ("scopes", &["held", "", "held, lacked"]),
    ("narrow", &["", "maximum: 4", "minimum: 2"]),
    ("default", &["", "default: fast", "default: slow"]),
    ("meta", &["meta: ", ""]),
    ("fixed", &["", "query.force: true", "query.force: false"]),
    ("bind", &["", "query.team: caller.claims.team", "query.team: caller.subject"]),
    ("lookups", &["thing", ""]),
    ("allow", &["", "{if: args.amount < 3, else: No.}", "{if: args.amount <= 4, else: No.}"]),
    ("confirm", &["args.amount > 99", "args.amount > 3", "true"]),
    ("idempotency", &["", "header: Idempotency-Key", "key: required"]),
    ("spend", &["1000", "2"]),
    ("nothing", &["", ""]),
];

type Settings = [usize; KNOBS.len()];

fn write(project: &Project, settings: Settings) {
    let fill = |text: &str| {
        let chosen = KNOBS.iter().zip(settings);
        chosen.fold(text.to_owned(), |text, ((name, options), at)| text.replace(&format!("<{name}>"), options[at]))
    };
    project.write("specs/api.yaml", crate::support::dedent(&fill(DOCUMENT)));
    project.select(&fill(TOOLS));
}

fn arguments(rng: &mut Rng) -> Value {
    let options = json!({
        "id": ["a1", "a1", "b22"], "amount": [1, 2, 2.5, 4, 10], "tags": [null, ["x"], ["x", "y"], ["x", "x"]],
        "note": [null, "hi", "a@example.com", "4111 1111 1111 1111"], "mode": [null, null, "fast", "safe", "wild"],
        "meta": [null, null, {"level": 1}, {"level": 2}],
    });
    let pick =
        |(name, values): (&String, &Value)| (name.clone(), rng.choice(values.as_array().unwrap()).unwrap().clone());
    options.as_object().unwrap().iter().map(pick).filter(|(_, value)| !value.is_null()).collect()
}

/// Each call's verdict, and what reached the API.
async fn behaviour(project: &Project, api: &Api, calls: &[Value]) -> Vec<Value> {
    let agent = Agent::connect_by(Way::Stdio, project, &["--scope", "held", "--claim", "team=red"]).await;
    let mut seen = Vec::new();
    for call in calls {
        let verdict =
            agent.try_call("change_thing", call.clone()).await.ok().map(|it| it.envelope["error"]["code"].clone());
        let sent = api.take().into_iter().map(|request| {
            let headers = [request.header("mode"), request.header("content-type")];
            json!([request.line(), headers, request.header("idempotency-key").is_some(), request.text()])
        });
        seen.push(json!([verdict.is_some(), verdict, sent.collect::<Value>()]));
    }
    seen
}

/// Whether the behaviour changed, and whether `diff` raised an alarm.
async fn compare(before: Settings, after: Settings, calls: Vec<Value>) -> (bool, bool) {
    let api = Api::start();
    api.answer(Answer::json(json!({"team": "red"})));
    let project = Project::empty().env("API_URL", &api.url());
    write(&project, before);
    project.run(&["lock", SELECTION]).exits(0);
    let earlier = behaviour(&project, &api, &calls).await;
    write(&project, after);
    let diff = project.run(&["diff", SELECTION, "--json"]).exits(0).json();
    let is_alarm = column(&diff["changes"], "class").iter().any(|class| ["breaking", "authority"].contains(class));
    (earlier != behaviour(&project, &api, &calls).await, is_alarm)
}

#[tokio::test(flavor = "multi_thread")]
async fn no_change_of_behaviour_passes_as_harmless() {
    let (mut rng, mut pairs) = (Rng::with_seed(SEED), Vec::new());
    let changed = std::sync::Arc::new(std::sync::atomic::AtomicUsize::new(0));
    for (knob, (name, options)) in KNOBS.into_iter().enumerate() {
        for from in 0..options.len() {
            // Most other knobs stay at their first setting, which refuses little and so hides little.
            let mut before: Settings =
                KNOBS.map(|(_, options)| if rng.u8(..12) == 0 { rng.usize(..options.len()) } else { 0 });
            before[knob] = from;
            let mut after = before;
            after[knob] = (from + rng.usize(1..options.len())) % options.len();
            let (calls, changed) = (Vec::from_iter((0..CALLS).map(|_| arguments(&mut rng))), changed.clone());
            pairs.push((format!("{name}: {before:?} to {after:?}"), async move {
                let (differs, is_alarm) = compare(before, after, calls).await;
                assert!(is_alarm || !differs, "a call went differently, and diff was calm");
                assert!(!(is_alarm && ["about", "description", "owner", "nothing"].contains(&name)), "a false alarm");
                changed.fetch_add(differs.into(), std::sync::atomic::Ordering::SeqCst);
            }));
        }
    }
    let count = pairs.len();
    cases::all(pairs.into_iter()).await;
    assert!(changed.load(std::sync::atomic::Ordering::SeqCst) * 2 > count, "too few mutations changed a call");
}
