//! Turns validation errors into sentences that tell a model how to mend its call. They never quote a value.

use jsonschema::{
    ValidationError, Validator,
    error::{TypeKind, ValidationErrorKind as Kind},
};
use serde::Serialize;
use serde_json::{Value, json};

use super::{ErrorCode, Failure, Schema};
use crate::text::{near_miss, shorten};

const MAX_PROBLEMS: usize = 10;

/// What is wrong with one argument.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Problem {
    pub argument: String,
    pub problem: String,
}

impl Problem {
    pub fn new(argument: &str, problem: impl AsRef<str>) -> Self {
        Self { argument: shorten(argument, 120), problem: shorten(problem.as_ref(), 400) }
    }

    pub fn refusal(mut problems: Vec<Self>) -> Failure {
        problems.dedup();
        problems.truncate(MAX_PROBLEMS);
        let sentences: Vec<_> = problems.iter().map(|each| format!("`{}` {}", each.argument, each.problem)).collect();
        Failure::new(ErrorCode::InvalidArguments, format!("{}.", sentences.join("; ")))
            .detail("arguments", json!(problems))
    }
}

pub fn problems(validator: &Validator, value: &Value, root: &Schema) -> Vec<Problem> {
    let mut found = Vec::new();
    for error in validator.iter_errors(value).take(MAX_PROBLEMS) {
        explain(&error, root, &mut found);
    }
    found
}

fn explain(error: &ValidationError<'_>, root: &Schema, found: &mut Vec<Problem>) {
    let path = error.instance_path().segments().map(|segment| segment.to_string()).collect::<Vec<_>>().join(".");
    let child = |name: &str| if path.is_empty() { name.to_owned() } else { format!("{path}.{name}") };
    match error.kind() {
        Kind::AdditionalProperties { unexpected } => {
            for name in unexpected.iter().take(MAX_PROBLEMS) {
                let known = || root.properties.keys().map(String::as_str);
                let problem = match near_miss(name, known()) {
                    _ if !path.is_empty() => "is not a known field; leave it out".into(),
                    Some(near) => format!("is not an argument of this tool; did you mean `{near}`?"),
                    None => "is not an argument of this tool; leave it out".into(),
                };
                found.push(Problem::new(&child(name), problem));
            }
        }
        Kind::Required { property } => found.push(Problem::new(&child(property.as_str().unwrap_or("")), "is required")),
        Kind::AnyOf { context } | Kind::OneOfNotValid { context } => {
            // The branch with the fewest and deepest faults is the one that the caller meant.
            let cost = |faults: &[ValidationError<'_>]| faults.iter().map(|fault| weight(fault, error)).sum::<usize>();
            let Some(nearest) = context.iter().min_by_key(|faults| cost(faults)) else { return };
            if context.iter().filter(|faults| cost(faults) == cost(nearest)).count() > 1 {
                found.push(Problem::new(&path, "fits none of its allowed forms; the first of the nearest follows"));
            }
            for fault in nearest {
                explain(fault, root, found);
            }
        }
        _ => found.push(Problem::new(&path, requirement(error))),
    }
}

/// How strongly a fault in one branch of a union suggests that the caller meant another branch.
fn weight(fault: &ValidationError<'_>, union: &ValidationError<'_>) -> usize {
    let depth = fault.instance_path().segments().count() - union.instance_path().segments().count();
    match fault.kind() {
        Kind::Type { .. } if depth == 0 => 100,
        // An enum of one value is usually a discriminator.
        Kind::Enum { options } if options.as_array().is_some_and(|values| values.len() == 1) => 10,
        _ => 1,
    }
}

fn requirement(error: &ValidationError<'_>) -> String {
    match error.kind() {
        Kind::Type { kind: TypeKind::Single(expected) } => format!("must be of type {expected}"),
        Kind::Type { kind: TypeKind::Multiple(expected) } => {
            format!("must be of type {}", expected.iter().map(|one| one.to_string()).collect::<Vec<_>>().join(" or "))
        }
        Kind::Enum { options } => format!("must be one of {options}"),
        Kind::Minimum { limit } => format!("must be at least {limit}"),
        Kind::Maximum { limit } => format!("must be at most {limit}"),
        Kind::ExclusiveMinimum { limit } => format!("must be more than {limit}"),
        Kind::ExclusiveMaximum { limit } => format!("must be less than {limit}"),
        Kind::MultipleOf { multiple_of } => format!("must be a multiple of {multiple_of}"),
        Kind::MinLength { limit } => format!("must have at least {limit} characters"),
        Kind::MaxLength { limit } => format!("must have at most {limit} characters"),
        Kind::MinItems { limit } | Kind::MinProperties { limit } => format!("must have at least {limit} entries"),
        Kind::MaxItems { limit } | Kind::MaxProperties { limit } => format!("must have at most {limit} entries"),
        Kind::UniqueItems => "must not repeat an item".into(),
        Kind::Pattern { pattern } => format!("must match the pattern {pattern}"),
        Kind::BacktrackLimitExceeded { .. } => "takes too long to check against its pattern; make it shorter".into(),
        Kind::Format { format } if format == "date-time" => "must be a date-time, such as 2026-03-01T10:00:00Z".into(),
        Kind::Format { format } => format!("must be in the format {format}"),
        Kind::FalseSchema => "cannot be set; leave it out".into(),
        Kind::OneOfMultipleValid { .. } => "fits more than one of its forms, and must fit exactly one".into(),
        Kind::Not { .. } => "has a value or a combination of fields that the API rules out".into(),
        _ => format!("breaks a rule of the API: {}", error.masked()),
    }
}
