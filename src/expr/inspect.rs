//! One walk over a parsed expression: finds what it reads, refuses functions that do not exist, and puts in the
//! stand-ins for operators.

use cel::{
    IdedExpr,
    common::ast::{CallExpr, EntryExpr, Expr, LiteralValue, operators},
};

use super::{
    operators::STAND_INS,
    run,
    tree::{self, Read, spelt},
};
use crate::number::Decimal;

pub const TYPE_NAMES: [&str; 10] =
    ["int", "uint", "double", "bool", "string", "bytes", "list", "map", "null_type", "type"];

pub fn prepare(tree: &mut IdedExpr) -> Result<Vec<Read>, String> {
    let mut reads = Vec::new();
    walk(tree, &mut Vec::new(), &mut reads)?;
    reads.retain(|read| !TYPE_NAMES.contains(&read[0].as_str()));
    Ok(reads)
}

/// Whether no number can take part in an operation. CEL's own operator is then right, and quicker.
fn is_left_to_cel(call: &CallExpr) -> bool {
    let is_no_number = |operand: &IdedExpr| {
        matches!(operand.expr, Expr::Literal(LiteralValue::Null | LiteralValue::Boolean(_)))
            || tree::text(operand).is_some_and(|text| Decimal::parse(text).is_none())
    };
    match call.func_name.as_str() {
        // The macros join lists like this.
        operators::ADD => call.args.iter().any(|operand| matches!(operand.expr, Expr::List(_))),
        operators::EQUALS | operators::NOT_EQUALS => call.args.iter().any(is_no_number),
        operators::IN => call.args.first().is_some_and(is_no_number),
        _ => false,
    }
}

/// `local` holds the variables of the macros around the node, such as `x` in `list.all(x, x > 0)`.
fn walk(node: &mut IdedExpr, local: &mut Vec<String>, reads: &mut Vec<Read>) -> Result<(), String> {
    if let Some(read) = spelt(node) {
        if !local.contains(&read[0]) {
            reads.push(read);
        }
        return Ok(());
    }
    let outer = local.len();
    let children: Vec<&mut IdedExpr> = match &mut node.expr {
        Expr::Select(select) => vec![&mut select.operand],
        Expr::List(list) => list.elements.iter_mut().collect(),
        Expr::Call(call) => {
            if call.func_name.starts_with(char::is_alphabetic) && !run::has_function(call) {
                return Err(format!("there is no function `{}`", call.func_name));
            }
            let stand_in = STAND_INS.iter().find(|stand_in| stand_in.operator == call.func_name);
            if let Some(stand_in) = stand_in.filter(|_| !is_left_to_cel(call)) {
                call.func_name = stand_in.name.into();
            }
            call.target.as_deref_mut().into_iter().chain(&mut call.args).collect()
        }
        Expr::Map(map) => {
            let pairs = map.entries.iter_mut().filter_map(|entry| match &mut entry.expr {
                EntryExpr::MapEntry(entry) => Some([&mut entry.key, &mut entry.value]),
                EntryExpr::StructField(_) => None,
            });
            pairs.flatten().collect()
        }
        Expr::Comprehension(each) => {
            walk(&mut each.iter_range, local, reads)?;
            local.extend([each.iter_var.clone(), each.accu_var.clone()].into_iter().chain(each.iter_var2.clone()));
            vec![&mut each.accu_init, &mut each.loop_cond, &mut each.loop_step, &mut each.result]
        }
        Expr::Struct(made) => return Err(format!("there is no type `{}`", made.type_name)),
        Expr::Ident(_) | Expr::Literal(_) | Expr::Unspecified => Vec::new(),
    };
    for child in children {
        walk(child, local, reads)?;
    }
    local.truncate(outer);
    Ok(())
}
