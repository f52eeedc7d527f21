//! Decides which places become arguments, and what each is called.

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::{
    Compiler, argument_name,
    claims::{Claim, Claims, Filler},
    free_name, is_argument_name,
    slots::Slot,
};
use crate::{
    contract::{
        CLEAR_FIELDS, Check, Fill, Input as Contract, Location, Others, Place, Reading, Schema, Schemas, Selector,
        Source, Types,
    },
    selection::{At, Code, Input, OtherInputs, suggest},
};

/// A place that nothing has claimed, and that could be an argument.
#[derive(Clone)]
pub struct Candidate {
    pub slot: Slot,
    /// Whether the request always has the object that holds it.
    pub in_sent_object: bool,
}

impl Candidate {
    pub fn wire_name(&self) -> String {
        match &self.slot.place {
            Place::Parameter(_, name) => name.clone(),
            Place::Body(steps) => steps.0.last().map_or("body".into(), Selector::key),
        }
    }

    pub fn natural_name(&self) -> String {
        argument_name(&self.wire_name())
    }

    pub fn prefixed_name(&self) -> String {
        argument_name(&self.slot.place.to_string().replace('.', " "))
    }

    /// A header or a cookie is an argument only through `from`.
    pub fn is_nameable(&self) -> bool {
        !matches!(self.slot.place.location(), Some(Location::Header | Location::Cookie))
    }

    pub fn is_top_level(&self) -> bool {
        self.slot.steps().0.len() <= 1
    }
}

/// An argument on its way into the contract.
pub struct Argument {
    pub place: Option<Place>,
    pub schema: Schema,
    pub required: bool,
    pub default: Option<Value>,
}

pub struct Wanted<'s> {
    pub inputs: &'s IndexMap<String, Option<Input>>,
    pub others: OtherInputs,
    /// Whether the method replaces or patches, so that a null means something.
    pub can_clear: bool,
    /// Strait's own arguments.
    pub own: IndexMap<String, Argument>,
}

impl<'d> Compiler<'d, '_> {
    /// Lists the unclaimed places, and returns the fills that make the objects which the request always has.
    pub(super) fn open(&mut self, claims: &mut Claims<'_>, candidates: &mut Vec<Candidate>) -> Vec<Fill> {
        let free = claims.request.parameters.iter().filter(|(_, slot)| !claims.is_claimed(&slot.place));
        candidates.extend(free.map(|(_, slot)| Candidate { slot: slot.clone(), in_sent_object: true }));
        let (mut fills, mut checks) = (Vec::new(), Vec::new());
        let mut next = Vec::from_iter(claims.request.body.as_ref().map(|(_, slot)| (slot.clone(), true)));
        while let Some((slot, in_sent_object)) = next.pop() {
            let inside: Vec<_> = claims.inside(&slot.place).collect();
            if claims.is_claimed(&slot.place) {
                continue;
            } else if inside.is_empty() && !(slot.place == Place::BODY && slot.schema.is_plain_object()) {
                candidates.push(Candidate { slot, in_sent_object });
                continue;
            }
            let always_fills = |claim: &&Claim<'_>| match &claim.filler {
                Filler::Argument(_, input) => input.required == Some(true) || input.default.is_some(),
                Filler::Server(_) => true,
                Filler::Nothing => false,
            };
            let is_sent = (slot.required && in_sent_object) || inside.iter().any(always_fills);
            let depth = slot.steps().0.len();
            let named: indexmap::IndexSet<_> =
                inside.iter().filter_map(|claim| claim.slot.steps().0.get(depth).cloned()).collect();
            let is_list = named.iter().any(|step| matches!(step, Selector::Index(_)));
            if let Some(gap) = (0..named.len()).find(|index| is_list && !named.contains(&Selector::Index(*index))) {
                let message = format!("nothing fills `{}.{gap}`, so the list would have a gap", slot.place);
                self.diagnostics.add_key(Code::UnfilledPlace, &inside[0].at, message, "number its items from 0");
            }
            if is_sent {
                fills.push(Fill {
                    place: slot.place.clone(),
                    source: Source::Fixed(if is_list { json!([]) } else { json!({}) }),
                });
            }
            let mut whole = self.outline(&slot.schema);
            let is_left_out = |name: &String| {
                let place = Place::Body(slot.steps().child(Selector::Key(name.clone())));
                inside.iter().any(|claim| claim.slot.place == place && matches!(claim.filler, Filler::Nothing))
            };
            whole.required.retain(|name| !is_sent && !is_left_out(name));
            if !whole.required.is_empty()
                || !whole.rules.is_empty()
                || is_list
                || !whole.limits(Types::OBJECT).is_empty()
            {
                checks.push((slot.steps(), Check::new(whole, Reading::Exact)));
            }
            let schemas = &self.lowering.schemas;
            let mut children = slot.fields(schemas);
            let undeclared = named
                .iter()
                .filter(|step| is_list || !children.iter().any(|child| child.steps().0.last() == Some(step)));
            children.extend(undeclared.filter_map(|step| slot.child(schemas, step)).collect::<Vec<_>>());
            next.extend(children.into_iter().rev().map(|child| (child, is_sent)));
        }
        claims.request.body.iter_mut().for_each(|(body, _)| body.checks.append(&mut checks));
        fills
    }

    /// What must hold of an object or a list as a whole. Its parts are checked as arguments.
    fn outline(&mut self, schema: &Schema) -> Schema {
        let mut whole = Schema { others: Others::Unsaid, ..schema.clone() };
        whole.properties.clear();
        whole.prefix_items.clear();
        whole.items =
            schema.items.map(|items| self.lowering.schemas.add(Schema::of(self.lowering.schemas[items].types)));
        whole
    }

    pub(super) fn arguments<'s>(
        &mut self,
        claims: &mut Claims<'s>,
        wanted: Wanted<'s>,
        at: &At,
    ) -> (Contract, Vec<Fill>) {
        static PLAIN: std::sync::LazyLock<Input> = std::sync::LazyLock::new(Input::default);
        let inputs = wanted
            .inputs
            .iter()
            .map(|(name, input)| (name.as_str(), input.as_ref().unwrap_or(&PLAIN), at.key("input").key(name)));
        let (placed, bare): (Vec<_>, Vec<_>) = inputs.partition(|(_, input, _)| input.from.is_some());
        let mut arguments = wanted.own;
        for (name, input, at) in placed {
            let types = input.kind.map(Types::from);
            if arguments.contains_key(name) {
                self.diagnostics.add_key(
                    Code::InvalidName,
                    &at,
                    format!("`{name}` is one of Strait's own arguments here"),
                    "choose another name",
                );
            } else if let Some(slot) =
                input.from.as_ref().and_then(|place| self.locate(claims, place, types, true, &at.key("from")))
            {
                claims.all.push(Claim { slot, filler: Filler::Argument(name, input), at });
            }
        }
        // Names are matched against the places that are free so far. Claiming them can change which objects are always sent.
        let mut free = Vec::new();
        self.open(claims, &mut free);
        claims.request.body.iter_mut().for_each(|(body, _)| body.checks.clear());
        for (name, input, at) in bare {
            let by = |name_of: fn(&Candidate) -> String| {
                free.iter().position(|each| each.is_nameable() && name_of(each) == name)
            };
            let exact = by(Candidate::wire_name).filter(|_| is_argument_name(name));
            if let Some(own) = arguments.get_mut(name) {
                self.shape(own, input, &at);
            } else if let Some(position) =
                exact.or_else(|| by(Candidate::natural_name)).or_else(|| by(Candidate::prefixed_name))
            {
                claims.all.push(Claim { slot: free.remove(position).slot, filler: Filler::Argument(name, input), at });
            } else if let Some(fix) = self.unknown_input(claims, &free, name, input, &at) {
                let mut argument = Argument { place: None, schema: Schema::default(), required: false, default: None };
                argument.schema.strip_null();
                self.shape(&mut argument, input, &at);
                arguments.insert(name.into(), argument);
                claims.placeless.push((name.into(), fix));
            }
        }
        free.clear();
        let mut fills = self.open(claims, &mut free);
        let always = |place: &Place| match place {
            Place::Body(steps) => steps.0.split_last().is_none_or(|(_, outer)| {
                fills.iter().any(|fill| matches!(&fill.place, Place::Body(sent) if sent.0 == outer))
            }),
            Place::Parameter(..) => true,
        };
        let mut named = IndexMap::new();
        for claim in &claims.all {
            let Filler::Argument(name, input) = claim.filler else { continue };
            if !is_argument_name(name) {
                let fix = format!("use ASCII letters, digits and `_`, such as `{}`", argument_name(name));
                self.diagnostics.add_key(
                    Code::InvalidName,
                    &claim.at,
                    format!("`{name}` is not an argument name that clients take"),
                    fix,
                );
            }
            if let Some(fault) = self.obstacle(&claim.slot) {
                let message = format!("`{}` cannot be an argument: {fault}", claim.slot.place);
                self.diagnostics.add_key(
                    Code::Unsupported,
                    &claim.at,
                    message,
                    "leave it out, or mend the document with an overlay",
                );
                continue;
            }
            let mut argument = Argument::new(&claim.slot, always(&claim.slot.place));
            self.shape(&mut argument, input, &claim.at);
            named.insert(name, argument);
        }
        free.retain(|candidate| self.exposes(candidate, wanted.others, at));
        let unnamed: Vec<_> =
            free.iter().map(|candidate| Argument::new(&candidate.slot, candidate.in_sent_object)).collect();
        let is_clearable = |argument: &Argument| {
            let is_field =
                argument.place.as_ref().is_some_and(|place| *place != Place::BODY && claims.request.sends_null(place));
            let is_needed = claims
                .all
                .iter()
                .map(|claim| &claim.slot)
                .chain(free.iter().map(|each| &each.slot))
                .any(|slot| Some(&slot.place) == argument.place.as_ref() && slot.required);
            wanted.can_clear
                && is_field
                && !argument.required
                && !is_needed
                && argument.schema.types.has(Types::NULL)
                && !argument.schema.types.is_any()
        };
        let clears = named.values().chain(&unnamed).any(is_clearable) && !named.contains_key(CLEAR_FIELDS);

        // A wire name outranks a derived one, and otherwise the order is path, query, body.
        let mut order: Vec<_> = free.iter().zip(unnamed).enumerate().collect();
        order.sort_by_key(|(_, (candidate, _))| !is_argument_name(&candidate.wire_name()));
        let mut derived: Vec<(usize, String, Argument)> = Vec::new();
        for (position, (candidate, argument)) in order {
            let is_taken = |name: &str| {
                arguments.contains_key(name)
                    || wanted.inputs.contains_key(name)
                    || (clears && name == CLEAR_FIELDS)
                    || derived.iter().any(|each| each.1 == name)
            };
            let natural = candidate.natural_name();
            let name = if is_taken(&natural) { free_name(&candidate.prefixed_name(), is_taken) } else { natural };
            derived.push((position, name, argument));
        }
        derived.sort_by_key(|each| each.0);
        let own = std::mem::take(&mut arguments);
        arguments.extend(derived.into_iter().map(|(_, name, argument)| (name, argument)));
        arguments
            .extend(wanted.inputs.keys().filter_map(|name| Some((name.clone(), named.swap_remove(name.as_str())?))));
        arguments.sort_by_key(|_, argument| !argument.required);
        arguments.extend(own);
        if clears {
            let names =
                arguments.iter().filter(|(_, argument)| is_clearable(argument)).map(|(name, _)| name.as_str().into());
            let schema = clear_fields(&mut self.lowering.schemas, names.collect());
            arguments.insert(CLEAR_FIELDS.into(), Argument { place: None, schema, required: false, default: None });
        }

        let by_server = claims.all.iter().filter_map(|claim| match &claim.filler {
            Filler::Server(source) => Some(Fill { place: claim.slot.place.clone(), source: source.clone() }),
            _ => None,
        });
        fills.extend(by_server);
        let (mut root, mut defaults) =
            (Schema { others: Others::Forbidden, ..Schema::of(Types::OBJECT) }, IndexMap::new());
        for (name, argument) in arguments {
            fills.extend(argument.place.map(|place| Fill { place, source: Source::Argument(name.clone()) }));
            defaults.extend(argument.default.map(|value| (name.clone(), value)));
            root.required.extend(argument.required.then(|| name.clone()));
            root.properties.insert(name, self.lowering.schemas.add(argument.schema));
        }
        (Contract { check: Check::new(root, Reading::Input), defaults, examples: Vec::new(), clears }, fills)
    }

    pub(super) fn obstacle(&mut self, slot: &Slot) -> Option<String> {
        let impossible =
            (slot.schema.types == Types::NONE).then(|| "no value fits what the document says of it".to_owned());
        slot.fault.clone().or_else(|| self.lowering.fault(&slot.schema)).or(impossible)
    }

    fn exposes(&mut self, candidate: &Candidate, others: OtherInputs, at: &At) -> bool {
        let (slot, place) = (&candidate.slot, &candidate.slot.place);
        if !candidate.is_nameable() && slot.required {
            let fix = format!("give it a value under `fixed` or `bind`, or add an input with `from: {place}`");
            self.diagnostics.add(
                Code::UnfilledPlace,
                &at.key("operation"),
                format!("the operation requires `{place}`"),
                fix,
            );
        }
        if !candidate.is_nameable() || !(slot.required || (others == OtherInputs::Expose && candidate.is_top_level())) {
            return false;
        }
        match self.obstacle(slot) {
            None => return true,
            Some(fault) if slot.required => {
                _ = self.unsupported::<()>(at, format!("it requires `{place}`, and {fault}"))
            }
            Some(fault) => {
                let fix = "name the inputs that you want, or mend the document with an overlay";
                self.diagnostics.add(
                    Code::UnsupportedInput,
                    &at.key("other_inputs"),
                    format!("`{place}` is left out: {fault}"),
                    fix,
                );
            }
        }
        false
    }

    /// Reports an input that names no place, or, if it may exist for expressions, returns the fix in case it does not.
    fn unknown_input(
        &mut self,
        claims: &Claims<'_>,
        free: &[Candidate],
        name: &str,
        input: &Input,
        at: &At,
    ) -> Option<String> {
        let is_called =
            |slot: &Slot| Candidate { slot: slot.clone(), in_sent_object: true }.wire_name().eq_ignore_ascii_case(name);
        if let Some(claim) = claims.all.iter().find(|claim| is_called(&claim.slot) && input.kind.is_none()) {
            self.diagnostics.add_key(
                Code::ConflictingPlaces,
                at,
                format!("`{}` already fills `{}`", claim.at, claim.slot.place),
                "fill each place once",
            );
            return None;
        }
        let fix = if let Some(candidate) = free
            .iter()
            .find(|each| is_called(&each.slot) && !(each.is_nameable() && is_argument_name(&each.wire_name())))
        {
            format!(
                "write `{}: {{from: {}}}`",
                candidate.natural_name(),
                crate::yaml::scalar(&candidate.slot.place.to_string())
            )
        } else {
            let known: Vec<_> = free.iter().filter(|each| each.is_nameable()).map(Candidate::natural_name).collect();
            suggest(name, known.iter().map(String::as_str))
        };
        if input.kind.is_some() && is_argument_name(name) {
            return Some(fix);
        }
        self.diagnostics.add_key(Code::UnknownInput, at, format!("the operation has no input `{name}` to expose"), fix);
        None
    }
}

impl Argument {
    fn new(slot: &Slot, in_sent_object: bool) -> Self {
        Self {
            place: Some(slot.place.clone()),
            schema: slot.schema.clone(),
            required: slot.required && in_sent_object,
            default: None,
        }
    }
}

fn clear_fields(schemas: &mut Schemas, names: Vec<Value>) -> Schema {
    let mut list = Schema {
        unique: true,
        description: Some("Fields to clear, by sending null.".into()),
        ..Schema::of(Types::ARRAY)
    };
    list.item_count.max = Some(names.len() as u64);
    list.items = Some(schemas.add(Schema { values: Some(names), ..Schema::of(Types::STRING) }));
    list
}
