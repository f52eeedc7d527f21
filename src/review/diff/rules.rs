//! Compares `allow` rules and error rules. A rule is known by all but its message.

use serde::Serialize;

use super::notes::{BOTH, GUARD, Notes, UNPROVEN, WORDS, shown};
use crate::{
    contract::{
        ErrorCode,
        lock::{LockedErrorRule, LockedRule},
    },
    review::change::Class::Wording,
};

/// What a rule of either kind does.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(untagged)]
enum RuleEffect<'r> {
    Allows(&'r str),
    GivesCode(&'r str, ErrorCode),
}

#[derive(PartialEq)]
struct Rule<'r> {
    effect: RuleEffect<'r>,
    message: Option<&'r str>,
}

impl<'r> Rule<'r> {
    fn of_allow(rule: &'r LockedRule) -> Self {
        let LockedRule { condition, otherwise } = rule;
        Self { effect: RuleEffect::Allows(condition), message: otherwise.as_deref() }
    }

    fn of_error(rule: &'r LockedErrorRule) -> Self {
        let LockedErrorRule { condition, code, message } = rule;
        Self { effect: RuleEffect::GivesCode(condition, *code), message: message.as_deref() }
    }
}

pub fn compare_allow(notes: &mut Notes, old: &[LockedRule], new: &[LockedRule]) {
    let old: Vec<_> = old.iter().map(Rule::of_allow).collect();
    let new: Vec<_> = new.iter().map(Rule::of_allow).collect();
    notes.members("the rule", effects(&old), effects(&new), GUARD);
    // All must hold, so their order decides only which message a model reads.
    if is_reordered(&old, &new) {
        notes.add(&[Wording], "the rules are in another order");
    }
    compare_messages(notes, "the rule", &old, &new);
}

pub fn compare_errors(notes: &mut Notes, old: &[LockedErrorRule], new: &[LockedErrorRule]) {
    let old: Vec<_> = old.iter().map(Rule::of_error).collect();
    let new: Vec<_> = new.iter().map(Rule::of_error).collect();
    notes.members("the error rule", effects(&old), effects(&new), UNPROVEN);
    // The first that holds decides.
    if is_reordered(&old, &new) {
        notes.add(BOTH, "the error rules are in another order");
    }
    compare_messages(notes, "the error rule", &old, &new);
}

fn effects<'r>(rules: &[Rule<'r>]) -> Vec<RuleEffect<'r>> {
    rules.iter().map(|rule| rule.effect).collect()
}

/// Whether the rules that both lists have are in another order.
fn is_reordered(old: &[Rule<'_>], new: &[Rule<'_>]) -> bool {
    let (old, new) = (effects(old), effects(new));
    let kept_in_old = old.iter().filter(|effect| new.contains(effect));
    let kept_in_new = new.iter().filter(|effect| old.contains(effect));
    !kept_in_old.eq(kept_in_new)
}

fn compare_messages(notes: &mut Notes, noun: &str, old: &[Rule<'_>], new: &[Rule<'_>]) {
    for rule in new.iter().filter(|rule| !old.contains(rule)) {
        if let Some(earlier) = old.iter().find(|earlier| earlier.effect == rule.effect) {
            let (RuleEffect::Allows(condition) | RuleEffect::GivesCode(condition, _)) = rule.effect;
            let name = format!("the message of {noun} {}", shown(&condition));
            notes.setting(&name, &earlier.message, &rule.message, WORDS);
        }
    }
}
