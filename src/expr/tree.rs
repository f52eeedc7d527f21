//! Questions about the syntax tree of an expression, as it was written.

use cel::{
    IdedExpr,
    common::ast::{EntryExpr, Expr, LiteralValue, operators},
};
use serde_json::Value;

/// A variable, then the fields below it.
pub type Read = Vec<String>;

/// The name that a node spells, such as `args.a` or `args["a"]`.
pub fn spelt(node: &IdedExpr) -> Option<Read> {
    match &node.expr {
        Expr::Ident(name) => Some(vec![name.clone()]),
        Expr::Select(select) => below(&select.operand, &select.field),
        _ => match call(node)? {
            (operators::INDEX, [outer, field]) => below(outer, text(field)?),
            _ => None,
        },
    }
}

fn below(outer: &IdedExpr, field: &str) -> Option<Read> {
    let mut read = spelt(outer)?;
    read.push(field.into());
    Some(read)
}

/// The function or operator of a call, and its operands.
pub fn call(node: &IdedExpr) -> Option<(&str, &[IdedExpr])> {
    if let Expr::Call(call) = &node.expr { Some((&call.func_name, &call.args)) } else { None }
}

pub fn text(node: &IdedExpr) -> Option<&str> {
    if let Expr::Literal(LiteralValue::String(text)) = &node.expr { Some(text.inner()) } else { None }
}

pub fn is_null(node: &IdedExpr) -> bool {
    matches!(node.expr, Expr::Literal(LiteralValue::Null))
}

/// The text or number that a node is.
pub fn literal(node: &IdedExpr) -> Option<Value> {
    match &node.expr {
        Expr::Literal(LiteralValue::Int(number)) => Some((*number.inner()).into()),
        Expr::Literal(LiteralValue::UInt(number)) => Some((*number.inner()).into()),
        Expr::Literal(LiteralValue::Double(number)) => Some((*number.inner()).into()),
        _ => text(node).map(Value::from),
    }
}

/// The name whose presence a node tests: `has(args.a)`, `"a" in args`, `args.?a` or `args[?"a"]`.
pub fn asked(node: &IdedExpr) -> Option<Read> {
    if matches!(&node.expr, Expr::Select(select) if select.test) {
        return spelt(node);
    }
    match call(node)? {
        (operators::IN, [field, outer]) | (operators::OPT_SELECT | operators::OPT_INDEX, [outer, field]) => {
            below(outer, text(field)?)
        }
        _ => None,
    }
}

/// The name that a node compares with `null`.
pub fn compared_with_null(node: &IdedExpr) -> Option<Read> {
    match call(node)? {
        (operators::EQUALS | operators::NOT_EQUALS, [a, b]) if is_null(b) => spelt(a),
        (operators::EQUALS | operators::NOT_EQUALS, [a, b]) if is_null(a) => spelt(b),
        _ => None,
    }
}

pub fn children(node: &IdedExpr) -> Vec<&IdedExpr> {
    match &node.expr {
        Expr::Select(select) => vec![&select.operand],
        Expr::List(list) => list.elements.iter().collect(),
        Expr::Call(call) => call.target.as_deref().into_iter().chain(&call.args).collect(),
        Expr::Map(map) => {
            let mut found = Vec::new();
            for entry in &map.entries {
                if let EntryExpr::MapEntry(entry) = &entry.expr {
                    found.extend([&entry.key, &entry.value]);
                }
            }
            found
        }
        Expr::Comprehension(each) => vec![&each.iter_range, &each.loop_step],
        Expr::Struct(_) | Expr::Ident(_) | Expr::Literal(_) | Expr::Unspecified => Vec::new(),
    }
}

/// A node and all that is below it, in the order of the text.
pub fn nodes(root: &IdedExpr) -> Vec<&IdedExpr> {
    let mut found = Vec::new();
    let mut pending = vec![root];
    while let Some(node) = pending.pop() {
        found.push(node);
        pending.extend(children(node).into_iter().rev());
    }
    found
}

/// Adds the names for which a node has no alternative. `must_hold` says that the node itself must be true.
pub fn required(node: &IdedExpr, must_hold: bool, found: &mut Vec<Read>) {
    let is_presence_test = asked(node).is_some() && !matches!(call(node), Some((operators::IN, _)));
    if is_presence_test || compared_with_null(node).is_some() {
        return;
    }
    if let Some(read) = spelt(node) {
        found.push(read);
        return;
    }
    if let Expr::Comprehension(each) = &node.expr {
        required(&each.iter_range, false, found);
        // The step's own operator is the macro's, and its operands are the author's.
        for part in children(&each.loop_step) {
            required(part, must_hold, found);
        }
        return;
    }
    match call(node) {
        Some((operators::LOGICAL_AND, parts)) if must_hold => {
            for part in parts {
                required(part, true, found);
            }
        }
        Some((operators::LOGICAL_AND | operators::LOGICAL_OR | operators::CONDITIONAL, _)) => {}
        _ => {
            for child in children(node) {
                required(child, false, found);
            }
        }
    }
}

/// Whether all that a node reads is the presence of names that pass a test.
pub fn only_asks(node: &IdedExpr, test: &dyn Fn(&[String]) -> bool) -> bool {
    match asked(node) {
        Some(read) => test(&read),
        None => spelt(node).is_none() && children(node).into_iter().all(|child| only_asks(child, test)),
    }
}
