//! Cases about an API that is slow, busy, long or large.

use std::ops::Range;

use anyhow::{Context, ensure};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::{
    Answer, Outcome, Person, SHORT_TIMEOUT, SMALL_ANSWER,
    subject::Subject,
    underived,
    world::{Want, World},
};
use crate::{
    contract::{CURSOR, LIMIT, PagingStyle, Place, Types},
    upstream::slot,
};

/// The lookups' answers, and then these.
fn after_lookups(world: &World<'_>, own: impl IntoIterator<Item = Answer>) -> Vec<Answer> {
    world.answers().into_iter().take(world.own()).chain(own).collect()
}

fn held(world: &World<'_>, until: &CancellationToken) -> Vec<Answer> {
    after_lookups(world, world.answers().pop().map(|answer| Answer { held: Some(until.clone()), ..answer }))
}

/// Makes each text long, but for those that a rule reads.
fn inflate(value: &mut Value, is_read: &dyn Fn(&str) -> bool, length: usize, room: &mut usize) {
    match value {
        Value::String(text) if *room > 0 => (*text, *room) = ("long ".repeat(length / 5 + 1), *room - 1),
        Value::Array(items) => items.iter_mut().for_each(|item| inflate(item, is_read, length, room)),
        Value::Object(fields) => fields
            .iter_mut()
            .filter(|(name, _)| !is_read(name))
            .for_each(|(_, field)| inflate(field, is_read, length, room)),
        _ => {}
    }
}

impl Subject<'_> {
    pub(super) async fn faults(&mut self) {
        self.note("cancelled", "", self.cancelled().await);
        self.note("timed out", "", self.timed_out().await);
        self.note("throttled", "", self.throttled().await);
        let is_list = self.tool.plan.main.data().types().is(Types::ARRAY);
        if self.tool.plan.main.paging.is_some() || (is_list && !self.tool.risk.is_write()) {
            self.note("paged", "", self.paged().await);
        }
        self.note("oversized", "past the result's budget", self.cut_to_fit().await);
        self.note("oversized", "past the read limit", self.too_large().await);
    }

    async fn cancelled(&self) -> Outcome {
        let (tool, world, release) = (self.tool, self.good()?, CancellationToken::new());
        let session = self.connect(&world, Some(Person::Accept)).await?;
        let mock = &session.rig.mock;
        if self.asks(&world) {
            session.answer(&session.call_once(tool, world.arguments(), world.answers()).await?).await?;
        }
        mock.give(held(&world, &release));
        let cancel = session.agent.cancel_call(&tool.name, world.arguments(), mock.holding());
        tokio::time::timeout(SHORT_TIMEOUT * 10, cancel).await.context("the API was not called")??;
        release.cancel();
        for _ in 0..200 {
            let seen = session.call(tool, world.arguments(), world.answers()).await?;
            if seen.code() != "in_progress" {
                return seen
                    .expect("success")?
                    .expect_at_most(if tool.risk.is_write() { 0 } else { usize::MAX })
                    .map(drop);
            }
            tokio::time::sleep(SHORT_TIMEOUT / 40).await;
        }
        anyhow::bail!("the write never ended")
    }

    fn asks(&self, world: &World<'_>) -> bool {
        let holds = |condition| world.meets(&world.goal(condition, Want::Truth(true)));
        self.tool.policy.confirm.as_ref().is_some_and(|confirm| confirm.condition.as_ref().is_none_or(holds))
    }

    async fn timed_out(&self) -> Outcome {
        let (tool, world, release) = (self.tool, self.good()?, CancellationToken::new());
        let (session, _release) =
            (self.impatient.connect(world.caller(), Some(Person::Accept)).await?, release.clone().drop_guard());
        let seen = session.call(tool, world.arguments(), held(&world, &release)).await?;
        if seen.requests.len() <= world.own() {
            return underived("this machine was too busy to send the request in time");
        }
        if !tool.risk.is_write() {
            return seen.expect("timeout").map(drop);
        }
        seen.expect("outcome_unknown")?;
        session
            .call(tool, world.arguments(), world.answers())
            .await?
            .expect("outcome_unknown")?
            .expect_at_most(0)
            .map(drop)
    }

    async fn throttled(&self) -> Outcome {
        let (world, busy) = (self.good()?, json!({"status": 429, "headers": {"retry-after": 9}, "body": {}}));
        let session = self.connect(&world, Some(Person::Accept)).await?;
        let seen = session.call(self.tool, world.arguments(), after_lookups(&world, [Answer::from(&busy)])).await?;
        if !self.tool.plan.main.errors.is_empty() && !["rate_limited", "success"].contains(&seen.code()) {
            return underived(format!("an error rule makes a 429 {}", seen.code()));
        }
        ensure!(
            seen.expect("rate_limited")?.envelope["error"]["retry_after_ms"] == 9_000,
            "the API's wait was not passed on"
        );
        Ok(())
    }

    /// An answer with these items of a list of two.
    pub(super) fn page(&self, world: &World<'_>, items: Range<usize>, has_more: bool) -> Answer {
        let (mut answer, from) = (world.facts["answers"][world.own()].clone(), self.tool.plan.main.output.data_path());
        let data = slot(&mut answer["body"], &from);
        *data = items.map(|_| data[0].clone()).collect();
        let mut put = |place: &Place, value: Value| match place {
            Place::Body(steps) => *slot(&mut answer["body"], steps) = value,
            Place::Parameter(_, name) if !value.is_null() => answer["headers"][name] = value,
            Place::Parameter(..) => {}
        };
        let Some(paging) = &self.tool.plan.main.paging else { return Answer::from(&answer) };
        paging.total.iter().for_each(|total| put(total, 2.into()));
        match &paging.style {
            PagingStyle::Cursor { next } => put(next, json!(has_more.then_some("2"))),
            PagingStyle::Link { next } if *next == Place::header("link") => {
                put(next, json!(has_more.then_some("<?strait_page=2>; rel=next")))
            }
            PagingStyle::Link { next } => put(next, json!(has_more.then_some("?strait_page=2"))),
            PagingStyle::LastId { next } if has_more => {
                let id = slot(slot(&mut answer["body"], &from.child(crate::contract::Selector::Index(0))), next);
                *id = if id.is_null() { "1".into() } else { id.take() };
            }
            _ => {}
        }
        Answer::from(&answer)
    }

    async fn paged(&self) -> Outcome {
        let Some(paging) = &self.tool.plan.main.paging else {
            return underived("it gives a list, and has no `pagination`");
        };
        let mut world = self.good()?;
        world.facts["args"][LIMIT] = 1.into();
        if !world.has_valid_arguments()
            || self.tool.plan.main.output.answers.iter().any(|answer| answer.strict.is_some())
        {
            return underived("it needs `limit: 1`, and an output that is not strict");
        }
        let session = self.connect(&world, Some(Person::Accept)).await?;
        let is_slice = matches!(paging.style, PagingStyle::Slice);
        let [first, second] = if is_slice { [0..2, 0..2] } else { [0..1, 1..2] };
        let first =
            session.call(self.tool, world.arguments(), after_lookups(&world, [self.page(&world, first, true)])).await?;
        let cursor =
            first.expect("success")?.envelope["next_cursor"].as_str().context("the first page has no cursor")?;
        world.facts["args"][CURSOR] = cursor.into();
        let rest = after_lookups(&world, [self.page(&world, second, false), self.page(&world, 0..0, false)]);
        let second = session.call(self.tool, world.arguments(), rest.clone()).await?;
        for seen in [&first, second.expect("success")?] {
            ensure!(
                seen.envelope["data"].as_array().is_some_and(|items| items.len() == 1),
                "a page does not have the one item asked for"
            );
        }
        let [before, after] =
            [&first, &second].map(|seen| seen.requests.get(world.own()).map(|request| request.describe()));
        ensure!(is_slice || before != after, "the second request does not ask for the next page");
        self.connect(&world, Some(Person::Accept))
            .await?
            .call(self.tool, world.arguments(), rest)
            .await?
            .expect_refusal_of(CURSOR)
            .context("with another caller's cursor")
    }

    async fn cut_to_fit(&self) -> Outcome {
        let (mut world, budget) = (self.good()?, self.tool.plan.main.output.max_bytes);
        if budget > 1 << 20 {
            return underived("its budget is too large to fill");
        }
        let reads = self.tool.expressions().into_iter().flat_map(|expr| expr.reads()).flatten().collect::<Vec<_>>();
        let (data, most) = (world.data(world.own()), (1 << 20) / budget + 1);
        let (mut room, is_paging) = (most, |name: &str| {
            self.tool.plan.main.paging.as_ref().is_some_and(|paging| matches!(&paging.style, PagingStyle::LastId { next } if next.0.iter().any(|step| step.key() == name)))
        });
        data.get_mut(&mut world.facts).into_iter().for_each(|data| {
            inflate(data, &|name| is_paging(name) || reads.iter().any(|read| *read == name), budget, &mut room)
        });
        if room == most || self.tool.plan.main.output.answers.iter().any(|answer| answer.strict.is_some()) {
            return underived("its answer has no text that may be long");
        }
        let size = self.call(&world).await?.expect("success")?.envelope.to_string().len();
        ensure!(size <= budget, "the result has {size} bytes, past the budget of {budget}");
        Ok(())
    }

    async fn too_large(&self) -> Outcome {
        let world = self.good()?;
        if self.tool.plan.main.route.method == http::Method::HEAD {
            return underived("its answer has no body");
        }
        let session = self.impatient.connect(world.caller(), Some(Person::Accept)).await?;
        let large = Answer::from(&json!({"body": "x".repeat(SMALL_ANSWER)}));
        session
            .call(self.tool, world.arguments(), after_lookups(&world, [large]))
            .await?
            .expect("response_too_large")
            .map(drop)
    }
}
