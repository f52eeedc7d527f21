//! The places of one operation's request, each with the values that it takes.

use super::Compiler;
use crate::{
    contract::{
        Body, BodyFormat, FieldPath, Location, Others, Parameter, Place, Schema, Schemas, Selector, Style, Types,
        admits,
    },
    selection::{At, Code, suggest},
    spec::Operation,
};

#[derive(Clone)]
pub struct Slot {
    pub place: Place,
    pub schema: Schema,
    /// Whether what holds this place requires it.
    pub required: bool,
    /// Why no argument can fill it.
    pub fault: Option<String>,
}

pub struct Request {
    pub template: String,
    pub parameters: Vec<(Parameter, Slot)>,
    pub body: Option<(Body, Slot)>,
    /// The discriminator that `variant` fills in.
    pub tag: Option<(Place, serde_json::Value)>,
}

pub enum Found {
    Declared(Box<Slot>),
    /// A header, or a child of a free-form object.
    Undeclared,
}

impl Request {
    pub fn sends_null(&self, place: &Place) -> bool {
        place.location().is_none()
            && self.body.as_ref().is_some_and(|(body, _)| matches!(body.format, BodyFormat::Json))
    }

    /// The slot at a place, or the fault and a fix.
    pub fn find(&self, schemas: &Schemas, place: &Place) -> Result<Found, (String, String)> {
        let missing = || format!("the operation has no `{place}`");
        let Place::Body(steps) = place else {
            return match self.parameters.iter().find(|(_, slot)| slot.place == *place) {
                Some((_, slot)) => Ok(Found::Declared(slot.clone().into())),
                None if place.location() == Some(Location::Header) => Ok(Found::Undeclared),
                None => {
                    let known: Vec<_> = self.parameters.iter().map(|(_, slot)| slot.place.to_string()).collect();
                    Err((missing(), suggest(&place.to_string(), known.iter().map(String::as_str))))
                }
            };
        };
        let mut slot =
            self.body.as_ref().map(|(_, slot)| slot.clone()).ok_or_else(|| (missing(), "it takes no body".into()))?;
        for step in &steps.0 {
            let (schema, outer) = (&slot.schema, &slot.place);
            if schema.alternatives().iter().filter(|branch| branch.types != Types::NULL).count() > 1 {
                let fix = if *outer == Place::BODY { "pick a branch with `variant`" } else { "expose or fix it whole" };
                return Err((format!("`{outer}` is a union, so `{place}` is not one place"), fix.into()));
            }
            slot = match slot.child(schemas, step) {
                Some(child)
                    if child.schema == schemas[Schemas::ANY] && !schema.properties.contains_key(&step.key()) =>
                {
                    return Ok(Found::Undeclared);
                }
                Some(child) => child,
                None if schema.withheld.contains(&step.key()) => {
                    return Err((format!("`{place}` is read-only"), "remove it".into()));
                }
                None => return Err((missing(), suggest(&step.key(), schema.properties.keys().map(String::as_str)))),
            };
        }
        Ok(Found::Declared(slot.into()))
    }
}

impl Slot {
    pub fn steps(&self) -> FieldPath {
        if let Place::Body(steps) = &self.place { steps.clone() } else { FieldPath::default() }
    }

    pub fn child(&self, schemas: &Schemas, step: &Selector) -> Option<Self> {
        let (schema, key) = (&self.schema, step.key());
        let id = match (step, schema.properties.get(&key), schema.others) {
            (Selector::Index(index), ..) if schema.types.has(Types::ARRAY) => {
                schema.prefix_items.get(*index).copied().or(schema.items).unwrap_or(Schemas::ANY)
            }
            (Selector::Index(_), ..) => return None,
            _ if !schema.types.has(Types::OBJECT) || schema.withheld.contains(&key) => return None,
            (_, Some(id), _) => *id,
            (_, None, Others::Allowed(id)) => id,
            (_, None, _) if schema.is_closed() => *schema.patterned.first()?.1,
            (_, None, _) => Schemas::ANY,
        };
        let place = Place::Body(self.steps().child(step.clone()));
        Some(Self { place, schema: schemas[id].clone(), required: schema.required.contains(&key), fault: None })
    }

    /// The declared fields, and those that are required without being declared.
    pub fn fields(&self, schemas: &Schemas) -> Vec<Self> {
        let names: indexmap::IndexSet<_> = self.schema.properties.keys().chain(&self.schema.required).collect();
        names.into_iter().filter_map(|name| self.child(schemas, &Selector::Key(name.clone()))).collect()
    }
}

/// The choices of a selection that decide what the request's places are.
pub struct Shape<'s> {
    pub content_type: Option<(&'s str, At)>,
    pub variant: Option<&'s str>,
}

impl<'d> Compiler<'d, '_> {
    pub(super) fn request(
        &mut self,
        path: &str,
        operation: &Operation<'d>,
        shape: Shape<'_>,
        at: &At,
    ) -> Option<Request> {
        // A fragment only tells apart operations that share a route.
        let template = path.split('#').next().unwrap_or_default();
        let template = if template.starts_with('/') { template.into() } else { format!("/{template}") };
        let route = template.split('?').next().unwrap_or_default();
        let braces: String = template.chars().filter(|c| "{}".contains(*c)).collect();
        if braces != "{}".repeat(braces.len() / 2) || route.split('/').any(|segment| segment == "." || segment == "..")
        {
            return self.unsupported(at, format!("`{path}` is not a path template"));
        }
        let mut request =
            Request { parameters: self.parameters(operation, &template), template, body: None, tag: None };
        if let Some(declared) = &operation.body {
            let mut wanted = None;
            if let Some((media_type, at)) = &shape.content_type {
                if declared.content.iter().any(|content| admits(content.media_type, media_type)) {
                    wanted = Some(*media_type);
                } else if !at.is_shared() {
                    let fix = suggest(media_type, declared.content.iter().map(|content| content.media_type));
                    self.diagnostics.add(
                        Code::InvalidFixed,
                        at,
                        format!("the operation takes no `{media_type}` body"),
                        fix,
                    );
                    return None;
                }
            }
            match self.body(declared, wanted) {
                Ok((body, mut schema)) => {
                    self.name_variants(&mut schema);
                    request.body =
                        Some((body, Slot { place: Place::BODY, schema, required: declared.required, fault: None }));
                }
                Err(fault) => return self.unsupported(at, fault),
            }
        }
        if let Some(name) = shape.variant {
            self.pick_variant(&mut request, name, &at.key("variant"))?;
        }
        Some(request)
    }

    pub(super) fn unsupported<T>(&mut self, at: &At, why: String) -> Option<T> {
        let fix = "if the document is wrong, mend it with an overlay";
        self.diagnostics.add(
            Code::Unsupported,
            &at.key("operation"),
            format!("this operation cannot be mapped: {why}"),
            fix,
        );
        None
    }

    fn pick_variant(&mut self, request: &mut Request, name: &str, at: &At) -> Option<()> {
        let branches = request.body.as_ref().map(|(_, slot)| variants(&slot.schema)).unwrap_or_default();
        let Some((_, branch)) = branches.iter().find(|(names, _)| names.iter().any(|known| known == name)) else {
            let known = branches.iter().filter_map(|(names, _)| names.first().map(String::as_str));
            self.diagnostics.add(
                Code::UnknownVariant,
                at,
                format!("the body has no variant `{name}`"),
                suggest(name, known),
            );
            return None;
        };
        let branch = (*branch).clone();
        let values = |property: &String| self.lowering.schemas[*branch.properties.get(property)?].values.as_deref();
        let named = |(property, _): (&String, _)| {
            values(property)?.iter().find(|value| **value == name).map(|value| (property.clone(), value))
        };
        let tag = match &branch.discriminator {
            Some(property) => values(property)
                .and_then(|all| all.iter().find(|value| **value == name).or(all.first()))
                .map(|value| (property.clone(), value)),
            None => branch.properties.iter().find_map(named),
        };
        request.tag =
            tag.map(|(property, value)| (Place::Body(FieldPath(vec![Selector::Key(property)])), value.clone()));
        request.body.as_mut()?.1.schema = branch;
        Some(())
    }

    /// A header that the document leaves out.
    pub(super) fn declare(&mut self, request: &mut Request, place: &Place, schema: Schema) -> Slot {
        let Place::Parameter(location, name) = place else {
            return Slot { place: place.clone(), schema, required: false, fault: None };
        };
        let style = if *location == Location::Header { Style::SIMPLE } else { Style::FORM };
        let parameter = Parameter { location: *location, name: name.clone(), required: false, style };
        let slot = self.parameter_slot(&parameter, schema);
        request.parameters.push((parameter, slot.clone()));
        slot
    }

    /// Gives the branches of a union body the names of their constant fields too, as most have no discriminator.
    pub(super) fn name_variants(&self, schema: &mut Schema) {
        let schemas = &self.lowering.schemas;
        for branch in &mut schema.branches {
            let constants = branch.properties.values().filter_map(|id| match schemas[*id].values.as_deref() {
                Some([serde_json::Value::String(only)]) => Some(only.clone()),
                _ => None,
            });
            branch.names.extend(constants.collect::<Vec<_>>());
            self.name_variants(branch);
        }
    }
}

/// The branches that `variant` can pick, at any depth, with their names.
pub fn variants(schema: &Schema) -> Vec<(&[String], &Schema)> {
    let own = (!schema.names.is_empty()).then_some((schema.names.as_slice(), schema));
    own.into_iter().chain(schema.branches.iter().flat_map(variants)).collect()
}
