//! Recognises the usual ways to page a list, for `add`.

use crate::{
    compile::{Candidate, snake_case},
    contract::{FieldPath, Location, Output, Place, Schemas, Selector, Types, View},
    spec::Operation,
    yaml::scalar,
};

const SIZES: [&str; 10] =
    ["limit", "per_page", "page_size", "pagesize", "perpage", "page_limit", "max_results", "top", "size", "count"];
const CURSORS: [&str; 10] = [
    "cursor",
    "page_token",
    "next_token",
    "next_page_token",
    "continue",
    "marker",
    "after",
    "starting_after",
    "page_after",
    "page_cursor",
];
const NEXT_CURSORS: [&str; 8] = [
    "next_cursor",
    "next_page_token",
    "next_token",
    "next_marker",
    "continue",
    "end_cursor",
    "after",
    "starting_after",
];
const NEXT_URLS: [&str; 6] = ["next", "next_url", "next_page_uri", "next_page_url", "next_link", "odata_next_link"];
/// Not `count`, which often counts one page: a total that is too low would end the list early.
const TOTALS: [&str; 5] = ["total", "total_count", "total_entries", "total_items", "total_results"];

pub struct DraftedPaging {
    pub lines: Vec<String>,
    pub items: FieldPath,
    /// The parameters that the block takes over.
    pub places: Vec<Place>,
}

/// The first field with one of the names, at the top of the body or in an object there.
fn field(body: &View<'_>, names: &[&str], types: Types) -> Option<Place> {
    let key = |name: &str| Selector::Key(name.into());
    let nested = body
        .names()
        .into_iter()
        .flat_map(|outer| body.property(outer).names().into_iter().map(move |inner| vec![key(outer), key(inner)]));
    let all: Vec<_> = body.names().into_iter().map(|name| vec![key(name)]).chain(nested).map(FieldPath).collect();
    let fits = |steps: &&FieldPath, name: &str| {
        steps.0.last().is_some_and(|last| snake_case(&last.key()) == name) && body.at(steps).types().has(types)
    };
    names.iter().find_map(|name| all.iter().find(|steps| fits(steps, name))).cloned().map(Place::Body)
}

fn items(body: &View<'_>) -> Option<FieldPath> {
    if body.types().is(Types::ARRAY) {
        return Some(FieldPath::default());
    }
    let lists: Vec<_> = body.names().into_iter().filter(|name| body.property(name).types().is(Types::ARRAY)).collect();
    let usual = lists.iter().find(|name| ["data", "items", "results", "entries", "value"].contains(name));
    usual.or(lists.first().filter(|_| lists.len() == 1)).map(|name| FieldPath(vec![Selector::Key((*name).into())]))
}

pub(super) fn draft_paging(
    schemas: &Schemas,
    candidates: &[Candidate],
    output: &Output,
    operation: &Operation<'_>,
) -> Option<DraftedPaging> {
    let body = output.body(schemas);
    let items = items(&body)?;
    let parameter = |names: &[&str], types: Types| {
        let fits = |each: &&Candidate| {
            each.slot.place.location() == Some(Location::Query)
                && each.slot.schema.types.meets(types)
                && each.slot.schema.values.is_none()
        };
        names.iter().find_map(|name| candidates.iter().filter(fits).find(|each| snake_case(&each.wire_name()) == *name))
    };
    let header = |name: &str| {
        let mut declared = operation.responses.iter().flat_map(|response| &response.headers);
        declared.find(|header| header.eq_ignore_ascii_case(name)).map(|header| Place::header(header))
    };
    let cursor = parameter(&CURSORS, Types::STRING | Types::INTEGER);
    let offset = parameter(&["offset", "skip", "page_offset", "start_index"], Types::INTEGER);
    let page = parameter(&["page", "page_number", "page_num"], Types::INTEGER);
    let last_id = parameter(&["starting_after", "after_id"], Types::STRING | Types::INTEGER)
        .filter(|_| body.at(&items).items().names().contains("id"));
    let next_url = header("Link")
        .or_else(|| field(&body, &NEXT_URLS, Types::STRING).filter(|_| cursor.is_none() || page.or(offset).is_some()));
    let (style, position, next) = match (cursor.zip(field(&body, &NEXT_CURSORS, Types::STRING)), next_url) {
        (Some((cursor, next)), _) => ("cursor", Some(cursor), Some(next.to_string())),
        (_, Some(next)) if cursor.or(offset).or(page).is_some() => ("link", None, Some(next.to_string())),
        _ if last_id.is_some() => ("last_id", last_id, Some("item.id".into())),
        _ if offset.is_some() => ("offset", offset, None),
        _ => ("page", Some(page?), None),
    };
    let size = parameter(&SIZES, Types::INTEGER);
    let total = header("X-Total-Count").or_else(|| field(&body, &TOTALS, Types::INTEGER)).filter(|_| next.is_none());
    let place = |candidate: Option<&Candidate>| candidate.map(|each| each.slot.place.to_string());
    let keys = [
        ("position", place(position)),
        ("next", next),
        ("size", place(size)),
        ("total", total.map(|total| total.to_string())),
    ];
    let mut lines = vec!["pagination:  # a guess from the parameters' names".into(), format!("  style: {style}")];
    lines.extend(keys.into_iter().filter_map(|(key, value)| Some(format!("  {key}: {}", scalar(&value?)))));
    if let Some(position) = position.filter(|_| style == "page" || style == "offset") {
        let declared =
            operation.parameters.iter().find(|each| each.shape.parameter_data_ref().name == position.wire_name());
        let first = declared.and_then(|each| {
            each.schema["default"].as_u64().or(each.schema["minimum"].as_u64().filter(|least| *least > 0))
        });
        lines.extend(
            first
                .filter(|first| *first <= 1 && *first != u64::from(style == "page"))
                .map(|first| format!("  start: {first}")),
        );
    }
    let unused = [cursor, offset, page].into_iter().flatten().filter(|each| !each.slot.required);
    Some(DraftedPaging {
        lines,
        items,
        places: unused.chain(position).chain(size).map(|each| each.slot.place.clone()).collect(),
    })
}
