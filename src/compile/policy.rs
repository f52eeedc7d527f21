//! `bind`, `lookups`, `allow`, `keep_if` and `protect`.

use std::sync::Arc;

use indexmap::IndexMap;

use super::{
    Compiler,
    arguments::Wanted,
    claims::{Claim, Claims, Filler},
    expressions::{Names, Variable},
    is_argument_name,
};
use crate::{
    contract::{
        Allow, BUILT_IN_PROTECTIONS, Check, Output, Place, Protection, Reading, Risk, Source, Step, Tool, Types,
    },
    expr::Expr,
    selection::{self, At, Code, Expression, OtherInputs, suggest},
};

const VARIABLES: [&str; 4] = ["args", "caller", "item", "response"];

/// A place that the server fills from an expression, whose names are checked once the arguments are known.
pub type Bindings = Vec<(Expr, At)>;

impl<'d> Compiler<'d, '_> {
    /// Claims the places bound under `upstream`, and then the operation's own, which cannot replace them.
    pub(super) fn bind(&mut self, claims: &mut Claims<'_>, own: &IndexMap<Place, Expression>, at: &At) {
        for (bound, at) in [(&self.selection.upstream.bind, At::top("upstream").key("bind")), (own, at.key("bind"))] {
            for (place, source) in bound {
                let at = at.key(place);
                if at.is_shared() && !self.applies(claims, place) {
                    continue;
                }
                let expr = self.parse(source, &at);
                let by_model = expr.as_ref().is_some_and(|expr| expr.reads_variable("args"));
                let Some(slot) = self.locate(claims, place, Some(Types::ANY), by_model, &at) else { continue };
                let check = Arc::new(Check::new(slot.schema.clone(), Reading::Exact));
                claims.bindings.extend(expr.clone().map(|expr| (expr, at.clone())));
                claims.all.push(Claim {
                    slot,
                    filler: expr.map_or(Filler::Nothing, |expr| Filler::Server(Source::Bound(expr, check))),
                    at,
                });
            }
        }
    }

    /// The tool's lookups, and the names that its other expressions can read.
    pub(super) fn lookups<'n>(
        &mut self,
        written: &selection::Tool,
        mut names: Names<'n>,
        at: &At,
    ) -> (Vec<Step>, Names<'n>) {
        let mut lookups = Vec::new();
        for (position, name) in written.lookups.iter().enumerate() {
            let Some(lookup) = self.selection.lookups.get(name) else {
                let fix = suggest(name, self.selection.lookups.keys().map(String::as_str));
                self.diagnostics.add(
                    Code::UnknownLookup,
                    &at.key("lookups").key(position),
                    format!("there is no lookup `{name}`"),
                    fix,
                );
                continue;
            };
            let lookup = self.lookup(name, lookup, &names);
            names =
                names.with(name, lookup.as_ref().map_or(Variable::ANYTHING, |lookup| Variable::record(&lookup.output)));
            lookups.extend(lookup);
        }
        (lookups, names)
    }

    /// The selection's rules, and then the tool's own.
    pub(super) fn allow_rules(&mut self, written: &selection::Tool, names: &Names<'_>, at: &At) -> Vec<Allow> {
        let mut allow = Vec::new();
        for (rules, at) in [(&self.selection.allow, At::top("allow")), (&written.allow, at.key("allow"))] {
            for (position, rule) in rules.iter().enumerate() {
                let condition = self.expression(&rule.condition, names, &at.key(position).key("if"));
                allow.extend(condition.map(|condition| Allow { condition, otherwise: rule.otherwise.clone() }));
            }
        }
        allow
    }

    /// A lookup is a step with no arguments of its own: its bindings read those of the tool that it serves.
    fn lookup(&mut self, name: &str, written: &selection::Lookup, names: &Names<'_>) -> Option<Step> {
        let at = &At::top("lookups").key(name);
        if !is_argument_name(name) || VARIABLES.contains(&name) || crate::expr::TYPE_NAMES.contains(&name) {
            self.diagnostics.add_key(
                Code::InvalidName,
                at,
                format!("an expression could not read a lookup called `{name}`"),
                "choose a word such as `order`",
            );
        }
        let (entry, operation) = self.operation(&written.operation, at)?;
        if written.output.max_bytes.is_some() {
            self.diagnostics.add_key(
                Code::UnknownKey,
                &at.key("output").key("max_bytes"),
                "a lookup has no result to limit",
                "remove it",
            );
        }
        if entry.method == "DELETE" || written.risk.map_or(!entry.is_safe(), Risk::is_write) {
            let fix = "choose a GET; if this operation only reads, add `risk: read_only`";
            self.diagnostics.add(
                Code::MissingRisk,
                &at.key("operation"),
                format!("a lookup must not write, and `{}` may", entry.label),
                fix,
            );
        }
        let mut claims =
            self.start_claims(entry, &operation, &written.fixed, &written.bind, written.variant.as_deref(), at)?;
        let (answers, accept) = self.answers(&operation, written.output.strict);
        let mut output = self.output(answers, &operation, &written.output, &at.key("output"));
        let wanted =
            Wanted { inputs: &IndexMap::new(), others: OtherInputs::Hide, can_clear: false, own: IndexMap::new() };
        let (input, fills) = self.arguments(&mut claims, wanted, at);
        for fill in fills
            .iter()
            .filter(|fill| matches!(&fill.source, Source::Argument(name) if input.check.schema.required.contains(name)))
        {
            self.diagnostics.add(
                Code::UnfilledPlace,
                &at.key("operation"),
                format!("the operation requires `{}`", fill.place),
                "give it a value under `bind` or `fixed`",
            );
        }
        claims.bindings.iter().for_each(|(expr, at)| self.check_reads(expr, names, at));
        self.keep_if(&mut output, &written.output, names, at);
        let fills = fills.into_iter().filter(|fill| !matches!(fill.source, Source::Argument(_))).collect();
        let base = self.base(&operation, written.url.as_deref(), at);
        let route = self.route(entry, claims, fills, base, accept, at)?;
        Some(Step {
            name: name.into(),
            operation: entry.label.clone(),
            risk: Risk::ReadOnly,
            route,
            output,
            paging: None,
            errors: self.error_rules(&written.errors, names, at),
            schemas: Arc::default(),
        })
    }

    pub(super) fn check_unused_lookups(&mut self) {
        for (name, lookup) in &self.selection.lookups {
            if !self.selection.tools.values().any(|tool| tool.lookups.contains(name)) {
                let at = At::top("lookups").key(name);
                self.operation(&lookup.operation, &at);
                self.diagnostics.add_key(
                    Code::UnusedLookup,
                    &at,
                    format!("no tool makes the lookup `{name}`, so it protects nothing"),
                    "list it in a tool's `lookups`",
                );
            }
        }
    }

    pub(super) fn keep_if(&mut self, output: &mut Output, written: &selection::Output, names: &Names<'_>, at: &At) {
        let (Some(source), at) = (&written.keep_if, at.key("output").key("keep_if")) else { return };
        if output.from.location().is_some() {
            self.diagnostics.add_key(
                Code::InvalidValue,
                &at,
                "a header is no record to check",
                "check the record in a lookup",
            );
        }
        output.keep_if = self.expression(source, &names.with("item", Variable::record(output)), &at);
    }

    pub(super) fn protections(&mut self, written: &[selection::Protect], at: &At) -> Vec<Protection> {
        let mut found = Vec::new();
        for (position, each) in written.iter().enumerate() {
            let (at, built_in) =
                (at.key("protect").key(position), BUILT_IN_PROTECTIONS.iter().find(|(name, _)| *name == each.name));
            match each
                .pattern
                .as_deref()
                .or(built_in.map(|(_, pattern)| *pattern))
                .map(|pattern| Protection::new(&each.name, pattern))
            {
                Some(Ok(protection)) => found.push(protection),
                Some(Err(fault)) => {
                    let message = format!(
                        "this pattern cannot be used: {}",
                        fault.to_string().lines().last().unwrap_or_default().trim_start_matches("error: ")
                    );
                    self.diagnostics.add(
                        Code::InvalidValue,
                        &at.key("pattern"),
                        message,
                        "write a regular expression with no lookaround",
                    );
                }
                None => {
                    let fix = format!(
                        "add a `pattern`, or {}",
                        suggest(&each.name, BUILT_IN_PROTECTIONS.map(|(name, _)| name))
                    );
                    self.diagnostics.add(
                        Code::MissingKey,
                        &at.key("name"),
                        format!("`{}` is not built in", each.name),
                        fix,
                    );
                }
            }
        }
        found
    }

    /// An input with no place that nothing reads is most likely a misspelt one.
    pub(super) fn check_placeless(&mut self, tool: &Tool, placeless: Vec<(String, String)>, at: &At) {
        for (name, fix) in placeless {
            if !tool.expressions().iter().any(|expr| expr.reads_field("args", &name)) {
                let message = format!("the operation has no input `{name}`, and no expression reads `args.{name}`");
                self.diagnostics.add_key(Code::UnknownInput, &at.key("input").key(&name), message, fix);
            }
        }
    }
}
