//! One entry of `tools` → its contract.

use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use serde_json::Value;

use super::{
    Compiler, MAX_NAME,
    arguments::Wanted,
    claims::{Claim, Claims, Filler, content_type},
    exclusion_of,
    expressions::Names,
    is_tool_name,
    slots::Shape,
    snake_case,
    upstream::{fingerprint, is_secret},
};
use crate::{
    contract::{
        BaseUrl, Dialect, Fill, Location, Place, Plan, Policy, Risk, Route, Source, Step, Tool, caller_paths_in,
    },
    selection::{self, At, Code, Expression, suggest},
    spec::{Entry, Operation, server_url},
};

type Fixed = IndexMap<Place, Value>;

impl<'d, 't> Compiler<'d, 't> {
    pub(super) fn tool(&mut self, name: &str, written: &selection::Tool, at: &At) -> Option<Tool> {
        let errors = self.diagnostics.errors();
        if !is_tool_name(name) {
            let fix =
                format!("use up to {MAX_NAME} lower-case letters, digits and `_`, such as `{}`", snake_case(name));
            self.diagnostics.add_key(
                Code::InvalidName,
                at,
                format!("`{name}` is not a tool name that clients take"),
                fix,
            );
        }
        let description = self.description(written, at);
        let (entry, operation) = self.operation(&written.operation, at)?;
        let risk = self.risk(entry, written, at);
        let mut claims =
            self.start_claims(entry, &operation, &written.fixed, &written.bind, written.variant.as_deref(), at)?;
        let (answers, accept) = self.answers(&operation, written.output.strict);
        let mut output = self.output(answers, &operation, &written.output, &at.key("output"));
        let paging = written
            .pagination
            .as_ref()
            .and_then(|paging| self.paging(paging, &mut claims, &output, &operation, &at.key("pagination")));
        if risk.is_write() && written.pagination.is_some() {
            self.diagnostics.add_key(
                Code::InvalidValue,
                &at.key("pagination"),
                "each page would repeat the write",
                "page only `read_only` tools",
            );
        }
        let idempotency = self.idempotency(written, risk, &mut claims, at);
        let own = match &written.pagination {
            Some(_) => super::paging::own_arguments(),
            None if risk.is_write() => super::writes::own_arguments(written),
            None => IndexMap::new(),
        };
        let can_clear = entry.method == "PUT" || entry.method == "PATCH";
        let wanted = Wanted { inputs: &written.input, others: written.other_inputs, can_clear, own };
        let (mut input, fills) = self.arguments(&mut claims, wanted, at);
        self.check_choices(&claims, &fills, at);
        // Against a contract with faults, examples would only repeat them.
        for (position, example) in
            written.examples.iter().enumerate().take_while(|_| self.diagnostics.errors() == errors).collect::<Vec<_>>()
        {
            match input.accept(&self.lowering.schemas, example.clone(), Dialect::Mcp) {
                Ok(_) => input.examples.push(example.clone()),
                Err(failure) => {
                    let message = format!("the tool would refuse this example: {}", failure.message);
                    self.diagnostics.add(
                        Code::InvalidExample,
                        &at.key("examples").key(position),
                        message,
                        "correct it, or expose the input",
                    );
                }
            }
        }
        let (lookups, names) = self.lookups(written, Names::new(name, &input.check.schema), at);
        let allow = self.allow_rules(written, &names, at);
        claims.bindings.iter().for_each(|(expr, at)| self.check_reads(expr, &names, at));
        self.keep_if(&mut output, &written.output, &names, at);
        if risk.is_write() && written.output.keep_if.is_some() {
            let at = at.key("output").key("keep_if");
            self.diagnostics.add_key(
                Code::InvalidValue,
                &at,
                "on a write, `keep_if` would come too late",
                "check the record first, in a lookup",
            );
        }
        let (base, placeless) =
            (self.base(&operation, written.url.as_deref(), at), std::mem::take(&mut claims.placeless));
        let mut route = self.route(entry, claims, fills, base, accept, at)?;
        route.is_path_guarded |= !allow.is_empty() || written.judges_arguments();
        let protect =
            [self.protections(&self.selection.protect, &At::default()), self.protections(&written.protect, at)];
        let main = Step {
            name: name.into(),
            operation: entry.label.clone(),
            risk,
            route,
            output,
            paging,
            errors: self.error_rules(&written.errors, &names, at),
            schemas: Arc::default(),
        };
        let plan = Plan { lookups, main };
        let checks = plan.scoping().into_iter().chain(allow.iter().map(|rule| &rule.condition));
        let needs = caller_paths_in(&checks.flat_map(|expr| expr.required_reads()).collect::<Vec<_>>());
        let sensitive =
            written.input.iter().filter(|(_, input)| input.as_ref().is_some_and(selection::Input::is_sensitive));
        let policy = Policy {
            scopes: written.scopes.iter().cloned().collect(),
            rate: self.call_rate(written.rate, &at.key("rate")),
            allow,
            confirm: self.confirm(written.confirm.as_ref(), risk, &names, at),
            spend: written.spend.as_ref().and_then(|spend| self.spend(spend, &names, at)),
            idempotency,
            sensitive: sensitive.map(|(name, _)| name.clone()).collect(),
            protect: protect.concat().into(),
            needs,
            waived: self.all_waivers(written, &plan, at),
        };
        let tool = Tool {
            name: name.into(),
            description,
            summary: operation.summary.into(),
            version: written.version.as_ref().map_or(semver::Version::new(1, 0, 0), |version| version.0.clone()),
            owner: written.owner.clone().or(self.selection.owner.clone()),
            deprecated: written.deprecated.clone(),
            risk,
            input,
            // Filled in once every tool has been compiled.
            schemas: Arc::default(),
            policy,
            plan,
            hash: OnceLock::new(),
        };
        self.check_placeless(&tool, placeless, at);
        Some(tool)
    }

    /// The tool's waivers, and after them those of its lookups, where a reviewer reads them.
    fn all_waivers(&mut self, written: &selection::Tool, plan: &Plan, at: &At) -> IndexMap<String, String> {
        let mut waived = self.waivers(&written.waive, at);
        for Step { name, .. } in &plan.lookups {
            for (code, reason) in self.waivers(&self.selection.lookups[name].waive, &At::top("lookups").key(name)) {
                waived.insert(Policy::lookup_waiver(&code, name), reason);
            }
        }
        waived
    }

    fn waivers(&mut self, written: &IndexMap<String, String>, at: &At) -> IndexMap<String, String> {
        let codes: Vec<_> = Code::WAIVABLE.iter().map(Code::to_string).collect();
        for (code, reason) in written {
            let at = at.key("waive").key(code);
            if !codes.contains(code) {
                self.diagnostics.add_key(
                    Code::InvalidValue,
                    &at,
                    format!("`{code}` is not a lint that can be waived"),
                    suggest(code, codes.iter().map(String::as_str)),
                );
            } else if reason.trim().is_empty() {
                self.diagnostics.add_key(
                    Code::InvalidValue,
                    &at,
                    "a waiver needs its reason",
                    "tell the reviewer why the lint does not apply",
                );
            }
        }
        written.clone()
    }

    pub(super) fn operation(&mut self, name: &str, at: &At) -> Option<(&'d Entry<'d, 't>, Operation<'d>)> {
        let found = self.index.find(name);
        let entry = found
            .map_err(|(message, fix)| self.diagnostics.add(Code::UnknownOperation, &at.key("operation"), message, fix))
            .ok()?;
        if let Some(exclusion) = exclusion_of(&self.selection.excluded, entry) {
            let message = format!("`{}` is excluded by `{}`: {}", entry.label, exclusion.pattern, exclusion.reason);
            self.diagnostics.add(
                Code::ExcludedOperation,
                &at.key("operation"),
                message,
                "remove this, or have the exclusion reviewed",
            );
        }
        match self.index.operation(entry) {
            Ok(operation) => Some((entry, operation)),
            Err(fault) => self.unsupported(at, fault),
        }
    }

    /// The request's places, with those claimed that `fixed` and `bind` name here or under `upstream`.
    pub(super) fn start_claims<'s>(
        &mut self,
        entry: &Entry<'d, 't>,
        operation: &Operation<'d>,
        fixed: &Fixed,
        bind: &IndexMap<Place, Expression>,
        variant: Option<&str>,
        at: &At,
    ) -> Option<Claims<'s>> {
        let own = fixed.iter().map(|(place, value)| (place, value, at.key("fixed").key(place)));
        let shared = self
            .selection
            .upstream
            .fixed
            .iter()
            .filter(|(place, _)| !fixed.contains_key(*place) && !bind.contains_key(*place));
        let shared = shared.map(|(place, value)| (place, value, At::top("upstream").key("fixed").key(place)));
        let all: Vec<_> = shared.chain(own).collect();
        let content_type = all.iter().find(|(place, ..)| **place == content_type());
        let content_type = content_type.map(|(_, value, at)| (value.as_str().unwrap_or_default(), at.clone()));
        let request = self.request(entry.path, operation, Shape { content_type, variant }, at)?;
        let mut claims = self.claims(request, at);
        for (place, value, at) in all {
            if !at.is_shared() || self.applies(&mut claims, place) {
                self.fix(&mut claims, place, value, at);
            }
        }
        self.bind(&mut claims, bind, at);
        Some(claims)
    }

    pub(super) fn route(
        &mut self,
        entry: &Entry<'d, 't>,
        claims: Claims<'_>,
        fills: Vec<Fill>,
        base: Option<BaseUrl>,
        accept: Option<String>,
        at: &At,
    ) -> Option<Route> {
        let Ok(method) = entry.method.parse() else {
            return self.unsupported(at, format!("`{}` is not a method", entry.method));
        };
        let is_reserved = |claim: &&Claim<'_>| {
            !matches!(claim.filler, Filler::Argument(..)) && !claim.at.0.iter().any(|key| key == "pagination")
        };
        let reserved =
            claims.all.iter().filter(is_reserved).map(|claim| claim.slot.place.clone()).chain(claims.barred).collect();
        let spelling = |claim: &Claim<'_>| {
            let secret = match &claim.filler {
                Filler::Server(Source::Fixed(Value::String(text)))
                    if claim.at.is_shared() && is_secret(&claim.slot.place) =>
                {
                    Some(fingerprint(text))
                }
                _ => None,
            };
            Some((
                Some(claim.slot.place.clone()),
                self.variables.written_under(&claim.at).map(String::from).or(secret)?,
            ))
        };
        let url = self.variables.written_under(&at.key("url")).map(|text| (None, text.into()));
        let spellings = claims.all.iter().filter_map(spelling).chain(url).collect();
        let is_servers = |fill: &Fill| !matches!(fill.source, Source::Argument(_));
        let is_path_guarded =
            fills.iter().any(|fill| fill.place.location() == Some(Location::Path) && is_servers(fill));
        let request = claims.request;
        let parameters = request.parameters.into_iter().map(|(parameter, _)| parameter).collect();
        Some(Route {
            method,
            template: request.template,
            base,
            accept,
            parameters,
            body: request.body.map(|(body, _)| body),
            fills,
            reserved,
            rivals: self.rivals(entry),
            all_routes: self.all_routes(entry),
            is_path_guarded,
            spellings,
        })
    }

    /// The server that an operation has in place of the document's.
    pub(super) fn own_server(&self, operation: &Operation<'d>) -> Option<String> {
        let shared = self.index.document.servers();
        let own: Vec<_> = operation.servers.iter().map(server_url).collect();
        let is_main =
            |url: &String| shared.first().map_or("", |main| main.trim_end_matches('/')) == url.trim_end_matches('/');
        own.first().filter(|_| !own.iter().any(is_main)).cloned()
    }

    pub(super) fn base(&mut self, operation: &Operation<'d>, url: Option<&str>, at: &At) -> Option<BaseUrl> {
        if let (None, Some(server)) = (url, self.own_server(operation)) {
            let message = format!(
                "this operation has a server of its own, `{server}`, so `upstream.url` would be the wrong base"
            );
            self.diagnostics.add(Code::MissingUrl, &at.key("operation"), message, "add `url`, with its whole base URL");
        }
        url.map(|url| self.url(url, &at.key("url")))
    }

    fn description(&mut self, written: &selection::Tool, at: &At) -> String {
        let description = written.description.trim();
        if description.is_empty() {
            self.diagnostics.add_key(
                Code::InvalidValue,
                &at.key("description"),
                "the description is empty",
                "say what the tool does",
            );
        }
        let successor = written.deprecated.as_ref().and_then(|deprecated| deprecated.successor.as_deref());
        if let Some(successor) = successor.filter(|name| !is_tool_name(name)) {
            let message = format!("`{successor}` is not a tool's name");
            self.diagnostics.add(
                Code::InvalidName,
                &at.key("deprecated").key("use"),
                message,
                "name the tool to call instead",
            );
        }
        let notice = written.deprecated.as_ref().map(ToString::to_string);
        let not_for = written.not_for.as_ref().map(|not_for| format!("Not for: {}", not_for.trim()));
        Vec::from_iter([notice, Some(description.into()), not_for].into_iter().flatten()).join("\n")
    }

    fn risk(&mut self, entry: &Entry<'d, 't>, written: &selection::Tool, at: &At) -> Risk {
        if written.risk.is_none() && !entry.is_safe() {
            let fix = "add `risk`: read_only, write_internal, write_external, human_facing, destructive or privileged";
            self.diagnostics.add_key(
                Code::MissingRisk,
                at,
                format!("a {} tool must state its risk", entry.method),
                fix,
            );
        }
        let risk = written.risk.unwrap_or(Risk::ReadOnly);
        if risk.is_guarded() && written.scopes.is_empty() {
            let fix = "add `scopes`, so that only callers who hold them see it";
            self.diagnostics.add(Code::MissingScopes, &at.key("risk"), format!("a {risk} tool must have scopes"), fix);
        }
        for (position, _) in written
            .scopes
            .iter()
            .enumerate()
            .filter(|(_, scope)| scope.is_empty() || scope.contains([' ', ',', '\t', '\n']))
        {
            self.diagnostics.add(
                Code::InvalidValue,
                &at.key("scopes").key(position),
                "a scope is one word",
                "list each on its own",
            );
        }
        risk
    }
}
