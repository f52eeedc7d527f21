//! What a tool takes from the API's answer.

use indexmap::IndexMap;

use super::{Place, SchemaId, Schemas, Steps, View};

#[derive(Debug)]
pub struct Output {
    pub from: Place,
    pub pick: Pick,
    /// The successful answers that the document describes, the main one first.
    pub answers: Vec<Answer>,
}

#[derive(Debug)]
pub struct Answer {
    pub statuses: std::ops::RangeInclusive<u16>,
    pub json: Option<SchemaId>,
    /// The media types other than JSON.
    pub other_types: Vec<String>,
}

/// The fields to keep. It applies to each record of a list alike.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Pick {
    #[default]
    All,
    Fields(IndexMap<String, Field>),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Field {
    pub from: Steps,
    pub pick: Pick,
}

impl Output {
    /// Live APIs answer with statuses that their documents leave out; those are read as the main answer.
    pub fn answer(&self, status: u16) -> Option<&Answer> {
        self.answers.iter().find(|answer| answer.statuses.contains(&status)).or(self.answers.first())
    }

    /// What the body of any successful answer may be.
    pub fn body<'s>(&self, schemas: &'s Schemas) -> View<'s> {
        View::new(schemas, self.answers.iter().filter_map(|answer| answer.json))
    }
}
