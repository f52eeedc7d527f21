//! A tolerant reading of schemas: what a value at one place may be, across all the branches of any unions.

use std::collections::HashSet;

use indexmap::IndexSet;
use smallvec::SmallVec;

use super::{FieldPath, Others, Schema, SchemaId, Schemas, Selector, Types};

/// The schemas that may describe one value, with every union flattened.
#[derive(Clone)]
pub struct View<'s> {
    schemas: &'s Schemas,
    options: SmallVec<[&'s Schema; 2]>,
}

impl<'s> View<'s> {
    pub fn new(schemas: &'s Schemas, ids: impl IntoIterator<Item = SchemaId>) -> Self {
        let mut view = Self { schemas, options: SmallVec::new() };
        // Each branch of a recursive union leads to that same union, which is flattened only once.
        let mut seen = SmallVec::<[SchemaId; 4]>::new();
        for id in ids {
            if !seen.contains(&id) {
                seen.push(id);
                view.include(&schemas[id]);
            }
        }
        view
    }

    #[inline]
    pub fn of(schemas: &'s Schemas, schema: &'s Schema) -> Self {
        if schema.branches.is_empty() {
            return Self { schemas, options: SmallVec::from_buf_and_len([schema; 2], 1) };
        }
        let mut view = Self { schemas, options: SmallVec::new() };
        view.include(schema);
        view
    }

    fn include(&mut self, schema: &'s Schema) {
        if !schema.branches.is_empty() {
            for branch in &schema.branches {
                self.include(branch);
            }
        } else if !self.options.iter().any(|known| std::ptr::eq(*known, schema)) {
            self.options.push(schema);
        }
    }

    pub fn options(&self, types: Types) -> impl Iterator<Item = &'s Schema> {
        self.options.iter().copied().filter(move |option| option.types.meets(types))
    }

    pub fn types(&self) -> Types {
        match self.options.iter().fold(Types::NONE, |types, option| types | option.types) {
            // A schema that allows nothing, or only null, is a fault of the document and says nothing of the answer.
            types if types.is(Types::NONE) => Types::ANY,
            types => types,
        }
    }

    pub fn property(&self, name: &str) -> Self {
        // Comparing a few names is quicker than hashing one.
        let declared = |object: &'s Schema| match object.properties.len() {
            ..=16 => object.properties.iter().find(|(known, _)| *known == name).map(|(_, id)| id),
            _ => object.properties.get(name),
        };
        let child = |object: &'s Schema| match (declared(object), object.others) {
            (Some(id), _) => *id,
            (None, Others::Allowed(id)) if object.patterned.is_empty() => id,
            (None, _) => Schemas::ANY,
        };
        match self.options[..] {
            [only] if only.types.meets(Types::OBJECT) => Self::of(self.schemas, &self.schemas[child(only)]),
            _ => Self::new(self.schemas, self.options(Types::OBJECT).map(child)),
        }
    }

    pub fn items(&self) -> Self {
        let child = |list: &Schema| list.items.filter(|_| list.prefix_items.is_empty()).unwrap_or(Schemas::ANY);
        Self::new(self.schemas, self.options(Types::ARRAY).map(child))
    }

    pub fn at(&self, path: &FieldPath) -> Self {
        path.0.iter().fold(self.clone(), |view, selector| view.select(selector))
    }

    pub fn select(&self, selector: &Selector) -> Self {
        match selector {
            Selector::Index(_) if self.types().is(Types::ARRAY) => self.items(),
            _ => self.property(&selector.key()),
        }
    }

    /// The records of a list, or the record itself.
    pub fn records(&self) -> Self {
        // Bounded, because a list may be defined as a list of itself.
        (0..4).fold(self.clone(), |view, _| if view.types().is(Types::ARRAY) { view.items() } else { view })
    }

    /// All that either view allows.
    pub fn and(mut self, other: &Self) -> Self {
        other.options.iter().for_each(|option| self.include(option));
        self
    }

    /// The value itself and, where it may be a list, its records.
    pub fn with_records(&self) -> Self {
        (0..4).fold(self.clone(), |view, _| view.items().and(&view))
    }

    pub fn withholds(&self, name: &str) -> bool {
        self.options.iter().any(|option| option.withheld.iter().any(|withheld| withheld == name))
    }

    /// The names that are withheld here, or at any depth below.
    pub fn withheld_anywhere(&self) -> HashSet<&'s str> {
        let (mut names, mut seen, mut next) = (HashSet::new(), HashSet::new(), self.options.to_vec());
        while let Some(schema) = next.pop() {
            let children = schema.children();
            crate::work::spend(4 + 4 * children.len());
            names.extend(schema.alternatives().into_iter().flat_map(|branch| &branch.withheld).map(String::as_str));
            next.extend(children.into_iter().filter(|id| seen.insert(*id)).map(|id| &self.schemas[id]));
        }
        names
    }

    pub fn names(&self) -> IndexSet<&'s str> {
        let declared = self.options(Types::OBJECT).flat_map(|object| object.properties.keys());
        declared.map(String::as_str).filter(|name| !self.withholds(name)).collect()
    }
}
