//! One walk over a parsed expression: finds what it reads, and refuses functions that do not exist.

use cel::{
    IdedExpr,
    common::ast::{EntryExpr, Expr, LiteralValue, operators},
};

use super::run;

/// A variable, then the fields below it.
pub type Read = Vec<String>;

pub const TYPE_NAMES: [&str; 10] =
    ["int", "uint", "double", "bool", "string", "bytes", "list", "map", "null_type", "type"];

pub fn prepare(tree: &mut IdedExpr) -> Result<Vec<Read>, String> {
    let mut reads = Vec::new();
    walk(tree, &mut Vec::new(), &mut reads)?;
    reads.retain(|read| !TYPE_NAMES.contains(&read[0].as_str()));
    Ok(reads)
}

fn spelt(node: &IdedExpr) -> Option<Read> {
    let (outer, field) = match &node.expr {
        Expr::Ident(name) => return Some(vec![name.clone()]),
        Expr::Select(select) => (&*select.operand, select.field.as_str()),
        Expr::Call(call) if call.func_name == operators::INDEX => match &call.args[..] {
            [outer, IdedExpr { expr: Expr::Literal(LiteralValue::String(field)), .. }] => (outer, field.inner()),
            _ => return None,
        },
        _ => return None,
    };
    Some([spelt(outer)?, vec![field.into()]].concat())
}

fn walk(node: &mut IdedExpr, local: &mut Vec<String>, reads: &mut Vec<Read>) -> Result<(), String> {
    if let Some(read) = spelt(node) {
        reads.extend((!local.contains(&read[0])).then_some(read));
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
            // Joining lists, as the macros do, is left to cel.
            let joins_lists = call.args.iter().any(|argument| matches!(argument.expr, Expr::List(_)));
            if let Some((_, name, _)) =
                run::ARITHMETIC.iter().find(|(operator, ..)| *operator == call.func_name && !joins_lists)
            {
                call.func_name = (*name).into();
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
    children.into_iter().try_for_each(|child| walk(child, local, reads))?;
    local.truncate(outer);
    Ok(())
}
