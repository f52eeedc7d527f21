//! The places that a selection names: each is filled once, by an argument or by the server.

use serde_json::Value;

use super::{
    Compiler,
    slots::{Found, Request, Slot},
};
use crate::{
    contract::{Check, FieldPath, Fill, Location, Place, Reading, Schema, Selector, Source, Types, View, explain},
    selection::{At, Code, Input, Positions},
};

/// The transport or the credential owns these.
const TRANSPORT_HEADERS: [&str; 11] = [
    "host",
    "content-length",
    "transfer-encoding",
    "connection",
    "upgrade",
    "te",
    "trailer",
    "cookie",
    "authorization",
    "proxy-authorization",
    "content-encoding",
];
/// With these a model could change the method, the route, the body's meaning or its own address.
const STEERING_HEADERS: [&str; 9] = [
    "content-type",
    "accept-encoding",
    "x-http-method-override",
    "x-http-method",
    "x-method-override",
    "x-original-url",
    "x-rewrite-url",
    "forwarded",
    "x-real-ip",
];

pub enum Filler<'s> {
    Argument(&'s str, &'s Input),
    Server(Source),
    /// Left out on purpose, or filled when the request is sent.
    Nothing,
}

pub struct Claim<'s> {
    pub slot: Slot,
    pub filler: Filler<'s>,
    pub at: At,
}

pub struct Claims<'s> {
    pub request: Request,
    pub all: Vec<Claim<'s>>,
    /// Places that `upstream` fills elsewhere, and that this operation does not declare. No argument may supply them.
    pub barred: Vec<Place>,
    pub bindings: super::policy::Bindings,
    /// The inputs that fill no place, each with the fix in case it was meant to.
    pub placeless: Vec<(String, String)>,
}

impl Claims<'_> {
    pub fn is_claimed(&self, place: &Place) -> bool {
        self.all.iter().any(|claim| claim.slot.place == *place)
    }

    pub fn inside<'c>(&'c self, place: &'c Place) -> impl Iterator<Item = &'c Claim<'c>> {
        self.all.iter().filter(move |claim| place.contains(&claim.slot.place) && claim.slot.place != *place)
    }
}

pub fn content_type() -> Place {
    Place::header("Content-Type")
}

impl<'d> Compiler<'d, '_> {
    /// Starts with the places that the credential and the variant take.
    pub(super) fn claims<'s>(&mut self, request: Request, at: &At) -> Claims<'s> {
        let slot = |place| Slot { place, schema: Schema::default(), required: false, fault: None };
        let auth = self.selection.upstream.auth.iter();
        let auth = auth.map(|auth| Claim {
            slot: slot(auth.place()),
            filler: Filler::Nothing,
            at: At::top("upstream").key("auth"),
        });
        let tag = request.tag.clone().into_iter();
        let tag = tag.map(|(place, value)| Claim {
            slot: slot(place),
            filler: Filler::Server(Source::Fixed(value)),
            at: at.key("variant"),
        });
        Claims {
            all: auth.chain(tag).collect(),
            request,
            barred: Vec::new(),
            bindings: Vec::new(),
            placeless: Vec::new(),
        }
    }

    /// Whether the place is free, and is not one that the transport keeps.
    pub(super) fn may_claim(&mut self, claims: &Claims<'_>, place: &Place, by_model: bool, at: &At) -> bool {
        if let Place::Parameter(Location::Header, name) = place {
            let name = name.to_ascii_lowercase();
            let steers = STEERING_HEADERS.contains(&name.as_str()) || name.starts_with("x-forwarded-");
            if TRANSPORT_HEADERS.contains(&name.as_str()) || (by_model && steers) {
                let fix = if name.ends_with("authorization") {
                    "name the credential under `upstream.auth`"
                } else {
                    "remove it"
                };
                self.diagnostics.add_key(
                    Code::ReservedPlace,
                    at,
                    format!("`{place}` belongs to the transport or the credential, or could redirect the call"),
                    fix,
                );
                return false;
            }
        }
        if let Some(other) =
            claims.all.iter().find(|other| other.slot.place.contains(place) || place.contains(&other.slot.place))
        {
            let message = format!("`{place}` overlaps `{}`, which `{}` fills", other.slot.place, other.at);
            self.diagnostics.add_key(Code::ConflictingPlaces, at, message, "fill each place once");
            return false;
        }
        true
    }

    /// The slot for a place that the selection names, if it may be named.
    pub(super) fn locate(
        &mut self,
        claims: &mut Claims<'_>,
        place: &Place,
        undeclared: Option<Types>,
        by_model: bool,
        at: &At,
    ) -> Option<Slot> {
        self.may_claim(claims, place, by_model, at).then_some(())?;
        match (claims.request.find(&self.lowering.schemas, place), undeclared) {
            (Ok(Found::Declared(slot)), _) => return Some(*slot),
            (Ok(Found::Undeclared), Some(types)) => {
                // Documents seldom declare the headers that a deployment adds to every call.
                if !at.is_shared() && *place != Place::header("Accept") {
                    let fix = "check its spelling; an overlay can declare it";
                    self.diagnostics.add_key(
                        Code::UndeclaredPlace,
                        at,
                        format!("the document does not declare `{place}`"),
                        fix,
                    );
                }
                let slot = self.declare(&mut claims.request, place, Schema::of(types));
                let Some(fault) = &slot.fault else { return Some(slot) };
                self.diagnostics.add_key(Code::UnknownPlace, at, format!("`{place}`: {fault}"), "correct it");
            }
            (Ok(Found::Undeclared), None) => {
                self.diagnostics.add_key(
                    Code::MissingKey,
                    at,
                    format!("the document does not declare `{place}`"),
                    "give this input a `type`",
                );
            }
            (Err((message, fix)), _) => self.diagnostics.add_key(Code::UnknownPlace, at, message, fix),
        }
        None
    }

    /// Whether something set under `upstream` holds for this request.
    pub(super) fn applies(&mut self, claims: &mut Claims<'_>, place: &Place) -> bool {
        let schemas = &self.lowering.schemas;
        // A place in a branch of a union applies, and is then refused as ambiguous: left alone, the model would fill it.
        let is_in_body = match (place, &claims.request.body) {
            (Place::Body(steps), Some((_, body))) => {
                let declared = |view: View<'_>, step: &Selector| {
                    matches!(step, Selector::Index(_)) || view.names().contains(step.key().as_str())
                };
                (0..steps.0.len()).all(|depth| {
                    declared(View::of(schemas, &body.schema).at(&FieldPath(steps.0[..depth].into())), &steps.0[depth])
                })
            }
            _ => false,
        };
        let applies = is_in_body
            || place.location() == Some(Location::Header)
            || matches!(claims.request.find(schemas, place), Ok(Found::Declared(_)));
        if applies {
            self.shared_in_use.insert(place.clone());
        } else {
            claims.barred.push(place.clone());
        }
        applies
    }

    /// Warns of an object that needs one of several fields, and can be given none.
    pub(super) fn check_choices(&mut self, claims: &Claims<'_>, fills: &[Fill], at: &At) {
        for (steps, check) in claims.request.body.iter().flat_map(|(body, _)| &body.checks) {
            let Some(choice) = &check.schema.choice else { continue };
            let is_filled = |place: Place| fills.iter().any(|fill| place.contains(&fill.place));
            let field = |name: &String| Place::Body(steps.child(Selector::Key(name.clone())));
            let object = Place::Body(steps.clone());
            if is_filled(object.clone()) && !choice.groups.iter().any(|group| group.iter().map(field).all(is_filled)) {
                self.diagnostics.add(
                    Code::UnmetChoice,
                    &at.key("operation"),
                    format!("no call can meet the document's rule for `{object}`. {choice}"),
                    "name those that you want under `input`, `fixed` or `bind`",
                );
            }
        }
    }

    /// The value as the given types. A number that stands for text keeps the spelling that the selection gave it.
    pub(super) fn as_written(&mut self, value: &Value, types: Types, at: &At) -> Value {
        let spelling = || {
            Some(
                self.text[self.positions.get_or_init(|| Positions::new(self.text)).exact(at)?.scalar.clone()?]
                    .to_owned(),
            )
        };
        match types.coerce(value) {
            Value::String(text) if value.is_number() => {
                spelling().filter(|spelling| !spelling.starts_with('*')).unwrap_or(text).into()
            }
            value => {
                self.check_numbers(&value, at);
                value
            }
        }
    }

    pub(super) fn fix(&mut self, claims: &mut Claims<'_>, place: &Place, value: &Value, at: At) {
        if *place == content_type() && (claims.request.body.is_some() || at.is_shared()) {
            return;
        }
        let Some(slot) = self.locate(claims, place, Some(Types::ANY), false, &at) else { return };
        let filler = match value {
            Value::Null if place.location() == Some(Location::Path) => {
                return self.diagnostics.add(
                    Code::InvalidFixed,
                    &at,
                    "a part of the path cannot be left out",
                    "give it a value",
                );
            }
            Value::Null if !claims.request.sends_null(place) || *place == Place::BODY => Filler::Nothing,
            Value::Null => Filler::Server(Source::Fixed(Value::Null)),
            _ if self.variables.unset_under(&at).is_some() => Filler::Server(Source::Fixed(value.clone())),
            _ => {
                let is_header = place.location() == Some(Location::Header) && slot.schema.types.has(Types::STRING);
                let value = self.as_written(value, if is_header { Types::STRING } else { slot.schema.types }, &at);
                if !at.is_shared() && value.as_str().is_some_and(|text| text.contains("${")) {
                    self.diagnostics.add(
                        Code::UnsetVariable,
                        &at,
                        "this is sent as it stands: variables work only under `upstream`",
                        "move it to `upstream.fixed`",
                    );
                }
                let is_sendable = |text: &str| text.bytes().all(|byte| byte == b'\t' || (b' '..=b'~').contains(&byte));
                let problem = match value.as_str() {
                    Some(text) if place.location() == Some(Location::Header) && !is_sendable(text) => {
                        Some("must be one line of ASCII".into())
                    }
                    Some("." | "..") if place.location() == Some(Location::Path) => {
                        Some("would change the route".into())
                    }
                    _ => self.misfit(&slot.schema, &value),
                };
                if let Some(problem) = problem {
                    self.diagnostics.add(
                        Code::InvalidFixed,
                        &at,
                        format!("`{place}` {problem}"),
                        "correct it, or mend the document with an overlay",
                    );
                }
                Filler::Server(Source::Fixed(value))
            }
        };
        claims.all.push(Claim { slot, filler, at });
    }

    /// What is wrong with a value that the selection gives, if anything.
    pub(super) fn misfit(&self, schema: &Schema, value: &Value) -> Option<String> {
        let check = Check::new(schema.clone(), Reading::Exact);
        let problem =
            explain::problems(check.validator(&self.lowering.schemas).ok()?, value, schema).into_iter().next()?;
        Some(if problem.argument.is_empty() {
            problem.problem
        } else {
            format!("has `{}`, which {}", problem.argument, problem.problem)
        })
    }
}
