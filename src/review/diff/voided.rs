//! Finds the rules that an edit has left with nothing to check.
//!
//! A shared rule may read an argument behind `has(…)`. It still compiles for a tool that has lost that argument, and its
//! text in the lock is the same, but it no longer judges what the argument held.

use serde_json::Value;

use super::{
    notes::{Notes, shown},
    schema::resolve,
};
use crate::{
    contract::lock::{LockedSource, LockedTool},
    expr::Expr,
    review::change::Class::Authority,
};

/// An expression of a kind that all tools can share.
struct SharedExpression<'t> {
    noun: &'static str,
    source: &'t str,
}

pub fn find(notes: &mut Notes, old: &LockedTool, new: &LockedTool) {
    if old.input == new.input {
        return;
    }
    for SharedExpression { noun, source } in shared_expressions(new) {
        for path in arguments_read(source) {
            let Some(lost) = lost_part(&old.input, &new.input, &path) else { continue };
            let name = lost.join(".");
            let fate = match new_name(old, new, &name) {
                Some(new_name) => format!("is now called `{new_name}`"),
                None => "the tool no longer takes".into(),
            };
            let why = format!("it reads `args.{name}`, which {fate}");
            notes.add(&[Authority], format!("{noun} {} is now void for `{name}`: {why}", shown(&source)));
        }
    }
}

fn shared_expressions(tool: &LockedTool) -> Vec<SharedExpression<'_>> {
    let mut found: Vec<_> =
        tool.allow.iter().map(|rule| SharedExpression { noun: "the rule", source: &rule.condition }).collect();
    let mut fills = Vec::from_iter(tool.request.fills.values());
    let mut errors = Vec::from_iter(&tool.errors);
    for lookup in tool.lookups.values() {
        fills.extend(lookup.request.fills.values());
        errors.extend(&lookup.errors);
    }
    for fill in fills {
        if let LockedSource::Bind(source) = &fill.source {
            found.push(SharedExpression { noun: "the binding", source });
        }
    }
    found.extend(errors.into_iter().map(|rule| SharedExpression { noun: "the error rule", source: &rule.condition }));
    found
}

/// The paths below `args` that an expression reads.
fn arguments_read(source: &str) -> Vec<Vec<String>> {
    // A variable may stand where only a value would parse.
    let source = regex::regex!(r"\$\{[^}]*\}").replace_all(source, "0");
    let Ok(expr) = Expr::parse(&source) else { return Vec::new() };
    expr.reads().iter().filter(|read| read[0] == "args").map(|read| read[1..].to_vec()).collect()
}

/// The path, as far as its first part that the old input declared and the new one does not.
fn lost_part<'p>(old_input: &Value, new_input: &Value, path: &'p [String]) -> Option<&'p [String]> {
    let (mut old, mut new) = (old_input, new_input);
    for (depth, name) in path.iter().enumerate() {
        old = resolve(old_input, old)["properties"].get(name)?;
        new = match resolve(new_input, new)["properties"].get(name) {
            Some(field) => field,
            None => return Some(&path[..=depth]),
        };
    }
    None
}

/// The argument that now fills the place which `name` filled.
fn new_name<'t>(old: &LockedTool, new: &'t LockedTool, name: &str) -> Option<&'t str> {
    let argument = LockedSource::Argument(name.into());
    let (place, _) = old.request.fills.iter().find(|(_, fill)| fill.source == argument)?;
    match &new.request.fills.get(place)?.source {
        LockedSource::Argument(new_name) => Some(new_name),
        _ => None,
    }
}
