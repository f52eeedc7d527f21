//! Compares two locks. A key that nothing here knows is both breaking and a change of authority.

use indexmap::IndexSet;
use serde_json::{Map, Value, json};

use super::{
    Class::{self, Authority, Breaking, Compatible, Wording},
    Diff, EVERY_TOOL, Lock,
    change::{Notes, changed, shown},
    diff_schema,
};
use crate::contract::{Rate, Risk};

pub(super) const BOTH: &[Class] = &[Breaking, Authority];
/// The classes for adding and for removing something that refuses calls.
pub(super) const GUARD: [&[Class]; 2] = [&[Breaking], &[Authority]];
pub(super) const WORDS: [&[Class]; 2] = [&[Wording], &[Wording]];
const UNPROVEN: [&[Class]; 2] = [BOTH, BOTH];
const REACH: [&[Class]; 2] = [&[Authority], &[Authority]];
const HARMLESS: [&[Class]; 2] = [&[Compatible], &[Compatible]];

pub fn diff(old: &Lock, new: &Lock) -> Diff {
    let (mut diff, mut notes) = (Diff::default(), Notes::default());
    shared(&mut notes, &old.shared.clone().into(), &new.shared.clone().into());
    diff.push(EVERY_TOOL, notes);
    for name in old.tools.keys().chain(new.tools.keys()).collect::<IndexSet<_>>() {
        let mut notes = Notes::default();
        match (old.tools.get(name), new.tools.get(name)) {
            (Some(old), Some(new)) => tool(&mut notes, old, new),
            (None, Some(new)) => {
                notes.add(&[Authority], format!("the tool is new: {}, with risk {}", new["operation"], new["risk"]))
            }
            _ => notes.add(&[Breaking], "the tool is gone"),
        }
        diff.push(name, notes);
    }
    diff.find_versions(old, new);
    diff
}

/// Each key of either object, with both its values.
pub(super) fn pairs<'v>(old: &'v Value, new: &'v Value) -> impl Iterator<Item = (&'v str, &'v Value, &'v Value)> {
    let keys: IndexSet<_> = [old, new].into_iter().filter_map(Value::as_object).flat_map(Map::keys).collect();
    keys.into_iter().map(|key| (key.as_str(), &old[key], &new[key]))
}

fn differing<'v>(old: &'v Value, new: &'v Value) -> impl Iterator<Item = (&'v str, &'v Value, &'v Value)> {
    pairs(old, new).filter(|(_, old, new)| old != new)
}

pub(super) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub(super) fn members(notes: &mut Notes, noun: &str, old: &Value, new: &Value, [added, removed]: [&[Class]; 2]) {
    for (these, those, classes, verdict) in [(old, new, removed, "gone"), (new, old, added, "new")] {
        for member in list(these).iter().filter(|member| !list(those).contains(member)) {
            notes.add(classes, format!("{noun} {} is {verdict}", shown(member)));
        }
    }
}

/// A limit, of which more lets more through.
fn limit(notes: &mut Notes, name: &str, old: &Value, new: &Value) {
    let measures = |value: &Value| match value.as_str() {
        Some(text) => match text.parse::<Rate>() {
            Ok(rate) => Some([rate.amount, rate.amount / rate.period.as_secs_f64()]),
            Err(_) => Some([humantime::parse_duration(text).ok()?.as_secs_f64(); 2]),
        },
        None => Some([value.as_f64()?; 2]),
    };
    let Some((before, after)) = measures(old).zip(measures(new)) else { return notes.setting(name, old, new, GUARD) };
    for (class, less, more) in [(Breaking, after, before), (Authority, before, after)] {
        if less[0] < more[0] || less[1] < more[1] {
            notes.add(&[class], changed(name, old, new));
        }
    }
}

fn shared(notes: &mut Notes, old: &Value, new: &Value) {
    for (key, old, new) in differing(old, new) {
        match key {
            "name" => notes.setting("the name", old, new, WORDS),
            "rate" => limit(notes, "the rate", old, new),
            "excluded" => differing(old, new).for_each(|(pattern, old, new)| {
                let classes: &[Class] = if new.is_null() { &[Authority] } else { &[Compatible] };
                notes.setting(&format!("the exclusion of `{pattern}`"), old, new, [classes, classes]);
            }),
            "upstream" => differing(old, new).for_each(|(key, old, new)| match key {
                "url" | "auth" | "tls" => notes.setting(&format!("`upstream.{key}`"), old, new, REACH),
                _ => limit(notes, &format!("`upstream.{key}`"), old, new),
            }),
            _ => notes.setting(key, old, new, UNPROVEN),
        }
    }
}

fn tool(notes: &mut Notes, before: &Value, after: &Value) {
    for (key, old, new) in differing(before, after) {
        let name = format!("`{key}`");
        match key {
            "operation" => notes.setting("the operation", old, new, REACH),
            "version" => {
                let [before, after] = [old, new].map(|version| version.as_str()?.parse::<semver::Version>().ok());
                notes.add(&[if after < before { Breaking } else { Compatible }], changed(&name, old, new));
            }
            "owner" | "waive" => notes.setting(&name, old, new, HARMLESS),
            "description" | "examples" | "deprecated" => notes.setting(&name, old, new, WORDS),
            "risk" => {
                let class = match [old, new].map(|risk| serde_json::from_value::<Risk>(risk.clone()).ok()) {
                    [Some(Risk::ReadOnly), _] => Breaking,
                    [Some(old), Some(new)] if old < new => Compatible,
                    _ => Authority,
                };
                notes.add(&[class], changed("the risk", old, new));
            }
            "scopes" => members(notes, "the scope", old, new, GUARD),
            "protect" => members(notes, "the protection", old, new, GUARD),
            "sensitive" => members(notes, "masking of", old, new, [&[Compatible], &[Authority]]),
            "rate" => limit(notes, "the rate", old, new),
            "allow" => rules(notes, "rule", "else", old, new, GUARD),
            "errors" => rules(notes, "error rule", "message", old, new, UNPROVEN),
            "lookups" => lookups(notes, old, new),
            "confirm" | "spend" if old.is_null() || new.is_null() => notes.setting(&name, old, new, GUARD),
            "confirm" | "spend" | "idempotency" => {
                differing(old, new).for_each(|(part, old, new)| guard(notes, key, part, old, new));
            }
            "input" => diff_schema::compare(notes, "", old, new),
            "defaults" => differing(old, new).for_each(|(argument, old, new)| {
                notes.setting(&format!("the default of `{argument}`"), old, new, UNPROVEN);
            }),
            // A field that only one side reads comes with a changed rule.
            "reads" => differing(old, new).filter(|(_, old, new)| !old.is_null() && !new.is_null()).for_each(
                |(path, old, new)| {
                    notes.add(
                        BOTH,
                        changed(&format!("the document's type for `{path}`, which a rule reads,"), old, new),
                    );
                },
            ),
            "request" => request(notes, before, after),
            "output" => output(notes, old, new),
            _ => notes.setting(&name, old, new, UNPROVEN),
        }
    }
}

fn guard(notes: &mut Notes, key: &str, part: &str, old: &Value, new: &Value) {
    let name = format!("`{key}.{part}`");
    match part {
        "limit" => limit(notes, &name, old, new),
        "summary" | "header" => notes.setting(&name, old, new, REACH),
        "if" if old == "true" => notes.setting(&name, old, new, REACH),
        "route" if new == "any" => notes.setting(&name, old, new, REACH),
        // A shorter window lets a repeat through, and a longer one holds a call back.
        "window" => {
            let [before, after] = [old, new].map(|window| humantime::parse_duration(window.as_str()?).ok());
            notes.setting(&name, old, new, if after < before { REACH } else { [&[Breaking]; 2] });
        }
        _ => notes.setting(&name, old, new, UNPROVEN),
    }
}

/// Rules are known by all but their words.
fn rules(notes: &mut Notes, noun: &str, words: &str, old: &Value, new: &Value, classes: [&[Class]; 2]) {
    let essence =
        |rule: &Value| if rule["code"].is_null() { rule["if"].clone() } else { json!([rule["if"], rule["code"]]) };
    let [before, after] = [old, new].map(|rules| list(rules).iter().map(essence).collect::<Value>());
    let count = notes.0.len();
    members(notes, &format!("the {noun}"), &before, &after, classes);
    if before != after && (notes.0.len() == count || words == "message") {
        let kept = |these: &Value, those: &Value| {
            Vec::from_iter(list(these).iter().filter(|rule| list(those).contains(rule)).cloned())
        };
        if kept(&before, &after) != kept(&after, &before) {
            notes.add(if words == "message" { BOTH } else { &[Wording] }, format!("the {noun}s are in another order"));
        }
    }
    for rule in list(new) {
        let mut earlier = list(old).iter().filter(|earlier| essence(earlier) == essence(rule));
        if let Some(earlier) = earlier.clone().next().filter(|_| !earlier.any(|earlier| earlier == rule)) {
            notes.setting(&format!("the message of the {noun} {}", rule["if"]), &earlier[words], &rule[words], WORDS);
        }
    }
}

fn lookups(notes: &mut Notes, before: &Value, after: &Value) {
    for (name, old, new) in differing(before, after) {
        let mut inner = Notes::default();
        match (old, new) {
            (Value::Null, _) => notes.add(BOTH, format!("the lookup `{name}` is new: {}", new["operation"])),
            (_, Value::Null) => notes.add(&[Authority], format!("the lookup `{name}` is gone")),
            _ => tool(&mut inner, old, new),
        }
        for (class, what) in inner.0 {
            let also = if class == Breaking { Authority } else { class };
            notes.add(&[class, also], format!("in the lookup `{name}`, {what}"));
        }
    }
}

fn request(notes: &mut Notes, before: &Value, after: &Value) {
    let is_only_in = |tool: &Value, other: &Value, fill: &Value| {
        fill["argument"].as_str().is_some_and(|name| {
            tool["input"]["properties"].get(name).is_some() && other["input"]["properties"].get(name).is_none()
        })
    };
    for (key, old, new) in differing(&before["request"], &after["request"]) {
        match key {
            "fills" => {
                for (place, old, new) in differing(old, new) {
                    let name = format!("what fills `{place}`");
                    match (old, new) {
                        // The argument itself is reported as gone, or as new.
                        (_, Value::Null) if is_only_in(before, after, old) => {}
                        (Value::Null, _) if is_only_in(after, before, new) => {}
                        _ if differing(old, new).all(|(key, ..)| key == "takes") => {
                            diff_schema::compare(notes, place, &old["takes"], &new["takes"]);
                        }
                        _ => {
                            let [old, new] = [old, new].map(|fill| {
                                let mut fill = fill.clone();
                                fill.as_object_mut().map(|fill| fill.shift_remove("takes"));
                                fill
                            });
                            notes.setting(&name, &old, &new, REACH);
                        }
                    }
                }
            }
            "checks" | "parts" => differing(old, new).for_each(|(place, old, new)| match key {
                "checks" if old.is_null() => diff_schema::compare(notes, place, &implied(before, place, new), new),
                "checks" if new.is_null() => diff_schema::compare(notes, place, old, &implied(after, place, old)),
                "checks" => diff_schema::compare(notes, place, old, new),
                _ => notes.setting(&format!("the encoding of the part `{place}`"), old, new, REACH),
            }),
            "reserved" => members(notes, "the bar on a map's key for", old, new, GUARD),
            "rivals" => {
                let words = |rivals: &Value| {
                    list(rivals)
                        .iter()
                        .map(|rival| {
                            Vec::from_iter(list(rival).iter().filter_map(|segment| segment[1].as_str())).join("/")
                        })
                        .collect()
                };
                members(
                    notes,
                    "the bar on a path argument that names another operation,",
                    &words(old),
                    &words(new),
                    GUARD,
                );
            }
            "url" | "accept" | "content_type" => notes.setting(&format!("the request's `{key}`"), old, new, REACH),
            _ => notes.setting(&format!("`request.{key}`"), old, new, UNPROVEN),
        }
    }
}

/// As much of another contract's `check` as this tool meets with none: its shape, and the fields that are always sent.
fn implied(tool: &Value, place: &str, check: &Value) -> Value {
    let is_sent = |field: &&Value| {
        let fill = &tool["request"]["fills"][format!("{place}.{}", field.as_str().unwrap_or_default())];
        fill.get("fixed").is_some() || list(&tool["input"]["required"]).contains(&fill["argument"])
    };
    let shape = ["type", "properties", "items", "additionalProperties", "description"];
    let mut implied: Value = shape.into_iter().filter_map(|key| Some((key, check.get(key)?.clone()))).collect();
    implied["required"] = list(&check["required"]).iter().filter(is_sent).cloned().collect();
    implied
}

fn output(notes: &mut Notes, before: &Value, after: &Value) {
    for (key, old, new) in differing(before, after) {
        let name = format!("`output.{key}`");
        match key {
            "keep_if" => notes.setting(&name, old, new, GUARD),
            "max_bytes" => limit(notes, &name, old, new),
            "other_types" => members(notes, "the answer type", old, new, [&[Authority], &[Breaking]]),
            "whole" => members(notes, "giving all fields, declared or not, of", old, new, [&[Authority], &[Breaking]]),
            "withheld" => {
                let is_in_whole = |path: &&Value| {
                    let starts = |whole: &Value| {
                        path.as_str()
                            .zip(whole.as_str())
                            .is_some_and(|(path, whole)| path.starts_with(&format!("{whole}.")))
                    };
                    list(&after["whole"]).iter().any(starts)
                };
                let old = list(old).iter().filter(is_in_whole).cloned().collect();
                members(notes, "the withholding of", &old, new, [&[Compatible], &[Authority]]);
            }
            "strict" if old.is_null() => notes.add(&[Breaking], "answers are now checked strictly"),
            "strict" if new.is_null() => notes.add(&[Authority], "answers are no longer checked strictly"),
            "strict" => differing(old, new).for_each(|(status, old, new)| match old.is_null() || new.is_null() {
                true => notes.add(BOTH, format!("the strict check of status {status} is new or gone")),
                false => diff_schema::compare(notes, &format!("the answer {status}"), old, new),
            }),
            "fields" => fields(notes, &with_free_fields(before, new), &with_free_fields(after, old)),
            _ => notes.setting(&name, old, new, UNPROVEN),
        }
    }
}

/// An output's fields. An object that is given whole, and declares none, has those of `others` too, with any type.
fn with_free_fields(output: &Value, others: &Value) -> Value {
    let mut fields = output["fields"].as_object().cloned().unwrap_or_default();
    let is_free = |path: &str| {
        let is_whole =
            |whole: &Value| format!("{path}.").starts_with(&format!("{}.", whole.as_str().unwrap_or_default()));
        fields.get(path).is_some_and(|kind| kind == "object")
            && list(&output["whole"]).iter().any(is_whole)
            && !fields.keys().any(|other| other.strip_prefix(path).is_some_and(|rest| rest.starts_with('.')))
    };
    let paths = others.as_object().into_iter().flat_map(Map::keys);
    let free: Vec<_> = paths
        .filter(|path| path.rsplit_once('.').is_some_and(|(parent, name)| name != "*" && is_free(parent)))
        .collect();
    fields.extend(free.into_iter().map(|path| (path.clone(), "any".into())));
    fields.into()
}

fn fields(notes: &mut Notes, before: &Value, after: &Value) {
    // A field is reported once, not with all below it. One that the other side does not list may well be there.
    let is_news = |path: &str, other: &Value| {
        let parent = path.rsplit_once('.').map_or(path, |(parent, _)| parent);
        !path.ends_with(".*")
            && (parent == path || other.get(parent).is_some_and(|kind| kind != "any"))
            && other.get(format!("{parent}.*")).is_none()
    };
    for (path, old, new) in differing(before, after) {
        let name = format!("the output field `{path}`");
        match [old, new].map(|field| field.as_str().map(|text| text.split_once(", from ").unwrap_or((text, "")))) {
            [None, _] if is_news(path, before) => notes.add(&[Authority], format!("{name} is new")),
            [_, None] if is_news(path, after) => notes.add(&[Breaking], format!("{name} is gone")),
            [Some((old_type, old_origin)), Some((new_type, new_origin))] => {
                // Where the document said nothing, any value passed, so now some may be dropped; and the other way round.
                let retyped = if new_type == "any" { BOTH } else { &[Breaking] };
                let classes = [(old_type != new_type, retyped), (old_origin != new_origin, &[Authority])];
                classes
                    .into_iter()
                    .filter(|(applies, _)| *applies)
                    .for_each(|(_, classes)| notes.add(classes, changed(&name, old, new)));
            }
            _ => {}
        }
    }
}
