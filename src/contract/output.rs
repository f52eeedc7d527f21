//! What a tool takes from the API's answer.

use indexmap::IndexMap;

use super::{Check, ErrorCode, FieldPath, Place, SchemaId, Schemas, View};
use crate::expr::Expr;

/// About 6,000 tokens, a quarter of what Claude Code takes in one result.
pub const DEFAULT_MAX_BYTES: usize = 24_000;
pub const LEAST_MAX_BYTES: usize = 1_000;

/// Turns one of the API's own failures into a stable code.
#[derive(Debug)]
pub struct ErrorRule {
    pub condition: Expr,
    pub code: ErrorCode,
    pub message: Option<String>,
}

/// Where a step's data is in the answer, and how much of it is kept.
#[derive(Debug)]
pub struct Output {
    pub from: Place,
    pub pick: Pick,
    /// Which records the caller may see.
    pub keep_if: Option<Expr>,
    pub max_bytes: usize,
    /// The successful answers that the document describes, the main one first.
    pub answers: Vec<DocumentedAnswer>,
}

/// What the document says of the answers with some statuses.
#[derive(Debug)]
pub struct DocumentedAnswer {
    pub statuses: std::ops::RangeInclusive<u16>,
    pub json: Option<SchemaId>,
    /// The media types other than JSON.
    pub other_types: Vec<String>,
    /// The whole of what the document says, under `output.strict`.
    pub strict: Option<Check>,
}

/// The fields to keep. It applies to each record of a list alike.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Pick {
    #[default]
    All,
    Fields(IndexMap<String, Field>),
}

/// One field of a result, with the path in the answer that it is taken from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Field {
    pub from: FieldPath,
    pub pick: Pick,
}

impl Output {
    pub fn new(answers: Vec<DocumentedAnswer>) -> Self {
        Self { from: Place::BODY, pick: Pick::All, keep_if: None, max_bytes: DEFAULT_MAX_BYTES, answers }
    }

    /// The path of the data in the body.
    pub fn data_path(&self) -> FieldPath {
        if let Place::Body(path) = &self.from { path.clone() } else { FieldPath::default() }
    }

    /// Live APIs answer with statuses that their documents leave out; those are read as the main answer.
    pub fn answer(&self, status: u16) -> Option<&DocumentedAnswer> {
        self.answers.iter().find(|answer| answer.statuses.contains(&status)).or(self.answers.first())
    }

    /// What the body of any successful answer may be.
    pub fn body<'s>(&self, schemas: &'s Schemas) -> View<'s> {
        View::new(schemas, self.answers.iter().filter_map(|answer| answer.json))
    }
}
