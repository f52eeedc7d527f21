//! One call of a paged tool: gathers items from the API's pages, and ends at an item's edge with a cursor.

use serde_json::{Value, json};

use super::{
    Call, budget,
    position::Position,
    project::{Projection, Trail},
    shape,
};
use crate::{
    contract::{
        Arguments, CURSOR, DEFAULT_LIMIT, ErrorCode, Failure, LIMIT, MAX_CURSOR_CHARS, Omission, Paging, PagingStyle,
        Problem, Reason, Steps, Success, canonical,
    },
    upstream::Response,
};

/// Past this a call returns what it has, which may be nothing, with a cursor.
const MAX_REQUESTS: usize = 10;

#[derive(Default)]
struct Gathered {
    /// Each item with its own position, its size and what was left out of it.
    items: Vec<(Position, Value, usize, Vec<Omission>)>,
    /// Items that were dropped whole.
    omitted: Vec<Omission>,
    bytes: usize,
}

/// Many APIs leave an empty list out, but not while they give another that has items.
fn is_elsewhere(list: &Steps, body: &Value) -> bool {
    let has_items = |value: &Value| value.get(0).is_some_and(Value::is_object);
    list.get(body).is_none() && body.as_object().is_some_and(|fields| fields.values().any(has_items))
}

impl Call<'_> {
    /// All that a cursor is valid for.
    fn cursor_binding(&self, paging: &Paging) -> String {
        let arguments = self
            .facts
            .arguments
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(name, _)| *name != LIMIT && *name != CURSOR);
        let arguments: Arguments = arguments.map(|(name, value)| (name.clone(), value.clone())).collect();
        canonical(&json!([
            "cursor",
            self.caller.identity(&self.gateway.catalog.identity),
            self.gateway.catalog.name,
            self.tool.name,
            self.tool.operation,
            paging.style,
            arguments
        ]))
    }

    pub(super) fn limit(&self) -> u64 {
        self.facts.arguments[LIMIT].as_u64().unwrap_or(DEFAULT_LIMIT)
    }

    pub(super) fn first_position(&self) -> Result<Option<Position>, Failure> {
        let Some(paging) = &self.tool.paging else { return Ok(None) };
        let Some(cursor) = self.facts.arguments[CURSOR].as_str() else {
            return Ok(Some(Position::start(paging, self.limit())));
        };
        let problem = "is not valid here; pass `next_cursor` unchanged with the same other arguments, or leave it out to start again";
        let position: Position = self
            .gateway
            .shared
            .sealer
            .open(&self.cursor_binding(paging), cursor)
            .ok_or_else(|| Problem::refusal(vec![Problem::new(CURSOR, problem)]))?;
        Ok(Some(position.resumed(paging, self.limit())))
    }

    pub(super) async fn pages(&mut self, paging: &Paging, start: Position) -> Result<Success, Failure> {
        let first =
            self.encode(self.tool, Some(&Position { at: Value::Null, ..start.clone() })).map(|request| request.url);
        let (mut gathered, mut next, mut previous) = (Gathered::default(), Some(start), None);
        for _ in 0..MAX_REQUESTS {
            let Some(position) = next.clone().filter(|_| !self.is_full(&gathered)) else { break };
            let request = self.encode(self.tool, Some(&position))?;
            let first = first.as_ref().unwrap_or(&request.url).clone();
            let response = match self.send(self.tool, &request).await {
                Ok(response) => response,
                // Some APIs answer a page past the end this way.
                Err(failure)
                    if failure.code == ErrorCode::NotFound
                        && matches!(paging.style, PagingStyle::Page { .. })
                        && position.seen > 0 =>
                {
                    (next, self.meta.status) = (None, Some(200));
                    break;
                }
                Err(failure) if gathered.items.is_empty() => return Err(failure),
                // What was gathered is good, and the next call meets the failure.
                Err(_) => {
                    self.meta.status = Some(200);
                    break;
                }
            };
            // An API that ignores the position would otherwise fill the result with copies of one page.
            if previous.replace(response.body.clone()).is_some_and(|previous| previous == response.body)
                && !gathered.items.is_empty()
                && self.repeats(paging, &position, &response, &first, &mut next)?
            {
                break;
            }
            next = self.take(paging, &position, &response, &first, &mut gathered)?;
        }
        self.finish(paging, gathered, next)
    }

    /// Whether a page that equals the one before has items. If it also leads nowhere, the list has ended.
    fn repeats(
        &self,
        paging: &Paging,
        position: &Position,
        response: &Response,
        first: &url::Url,
        next: &mut Option<Position>,
    ) -> Result<bool, Failure> {
        let (items, body) = shape::items(self.tool, response)?;
        if !matches!(paging.style, PagingStyle::Page { .. } | PagingStyle::Offset { .. })
            && position.after(paging, &items, response, &body, first) == Ok(None)
        {
            *next = None;
        }
        Ok(!items.is_empty())
    }

    fn is_full(&self, gathered: &Gathered) -> bool {
        gathered.items.len() as u64 >= self.limit() || gathered.bytes > self.tool.output.max_bytes
    }

    /// Takes items from one page until there are enough, and returns the position of the first one left.
    fn take(
        &self,
        paging: &Paging,
        position: &Position,
        response: &Response,
        first: &url::Url,
        gathered: &mut Gathered,
    ) -> Result<Option<Position>, Failure> {
        let (items, body) = shape::items(self.tool, response)?;
        if is_elsewhere(&self.tool.output.steps(), &body) {
            gathered.omitted.push(Omission::new(Trail::Data, Reason::Contract, None));
        }
        let view = shape::promised(self.tool, response).at(&self.tool.output.steps()).items();
        for (index, item) in items.iter().enumerate().skip(position.skip) {
            if self.is_full(gathered) {
                return Ok(Some(position.of_item(&paging.style, &items, index)));
            }
            if !self.keeps(self.tool, item)? {
                continue;
            }
            let (mut item, mut projection) =
                (item.clone(), Projection { secrets: &response.secrets, for_model: true, omitted: Vec::new() });
            if projection.keep(
                &mut item,
                &view,
                &self.tool.output.pick,
                Trail::Index(&Trail::Data, gathered.items.len()),
            ) {
                let size = budget::size(&item) + 1;
                gathered.bytes += size;
                gathered.items.push((position.of_item(&paging.style, &items, index), item, size, projection.omitted));
            } else {
                gathered.omitted.extend(projection.omitted);
            }
        }
        position.after(paging, &items, response, &body, first).map_err(|why| {
            Failure::new(
                ErrorCode::UpstreamContract,
                format!("The API's list cannot be followed: {why}. Tell the server's operator."),
            )
        })
    }

    /// Gives back items from the end until the rest fit. One that is too large alone is cut later, like any other value.
    fn finish(&self, paging: &Paging, mut gathered: Gathered, mut next: Option<Position>) -> Result<Success, Failure> {
        let (room, binding) = (budget::room(self.tool.output.max_bytes, &self.meta), self.cursor_binding(paging));
        loop {
            let omitted: Vec<_> =
                gathered.omitted.iter().chain(gathered.items.iter().flat_map(|item| &item.3)).collect();
            let next_cursor = next.as_ref().map(|next| self.gateway.shared.sealer.seal(&binding, next)).transpose()?;
            let mut success = Success {
                data: json!([]),
                next_cursor,
                omitted: budget::capped(omitted.iter().copied(), room),
                ..Success::default()
            };
            if budget::size(&success) + gathered.bytes <= room + 1 || gathered.items.len() <= 1 {
                if success.next_cursor.as_ref().is_some_and(|cursor| cursor.len() as u64 > MAX_CURSOR_CHARS) {
                    return Err(Failure::new(
                        ErrorCode::UpstreamContract,
                        "The API's position in this list is too long for a cursor.",
                    ));
                }
                success.omitted = omitted.into_iter().cloned().collect();
                success.data = gathered.items.into_iter().map(|item| item.1).collect();
                return Ok(success);
            }
            if let Some((position, _, size, _)) = gathered.items.pop() {
                (next, gathered.bytes) = (Some(position), gathered.bytes - size);
            }
        }
    }
}
