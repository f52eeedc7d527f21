//! The rule for repeats: whether a call is new work, or repeats a write that is on record. `docs/writes.md` states it.

use crate::contract::digest;

/// A call that is about to write, as far as the rule needs it.
#[derive(Clone, Copy)]
pub struct Attempt {
    pub has_key: bool,
    /// How long an equal call with no key counts as a repeat.
    pub window_ms: i64,
    pub now: i64,
}

/// How the call led to a record.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Link {
    /// The call's key names a write with other arguments.
    KeyOfAnother,
    /// The call's key names this write, or such a call was told that this write was in progress.
    Named,
    /// This is the latest write with the same tool and arguments.
    Equal,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum State {
    Running { deadline: i64 },
    Done { window_start: i64, was_given: bool },
    Unknown,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ruling {
    NewWork,
    Replay,
    /// A replay, unless a write that began after the result was given [may have undone](Target::may_undo) it.
    ReplayUnlessUndone,
    InProgress,
    OutcomeUnknown,
    Conflict,
}

pub fn rule(attempt: Attempt, link: Link, state: State) -> Ruling {
    match (link, state) {
        (Link::KeyOfAnother, _) => Ruling::Conflict,
        (_, State::Running { deadline }) if attempt.now <= deadline => Ruling::InProgress,
        // Its server died, or could not record the end.
        (_, State::Running { .. } | State::Unknown) => Ruling::OutcomeUnknown,
        (Link::Named, State::Done { .. }) => Ruling::Replay,
        (Link::Equal, State::Done { .. }) if attempt.has_key => Ruling::NewWork,
        (Link::Equal, State::Done { window_start, .. }) if attempt.now - window_start >= attempt.window_ms => {
            Ruling::NewWork
        }
        (Link::Equal, State::Done { was_given: false, .. }) => Ruling::Replay,
        (Link::Equal, State::Done { was_given: true, .. }) => Ruling::ReplayUnlessUndone,
    }
}

/// What a write acts on. Paths are kept as hashes, because they may hold a sensitive argument.
#[derive(Debug)]
pub struct Target {
    pub path: String,
    /// The paths above it, nearest first.
    pub above: Vec<String>,
    pub is_delete: bool,
}

impl Target {
    /// A slash at the end makes no difference: `/branches/` is just above `/branches/tmp/`.
    pub fn new(method: &http::Method, path: &str) -> Self {
        let hash = |path: &str| digest(&path.into());
        let path = path.trim_end_matches('/');
        let above = path.rmatch_indices('/').map(|(end, _)| hash(&path[..end])).collect();
        Self { path: hash(path), above, is_delete: method == http::Method::DELETE }
    }

    pub fn may_undo(&self, first: &Self) -> bool {
        let is_same = self.path == first.path;
        let deletes_below = self.is_delete && self.above.contains(&first.path);
        let makes_again = first.is_delete && first.above.first() == Some(&self.path);
        is_same || deletes_below || makes_again
    }
}

#[cfg(test)]
mod tests {
    use super::{Link::*, Ruling::*, *};

    #[test]
    fn a_call_is_ruled_by_its_link_and_the_state_of_the_write() {
        let done = |window_start, was_given| State::Done { window_start, was_given };
        let cases = [
            (true, KeyOfAnother, done(999, true), Conflict),
            (true, KeyOfAnother, State::Unknown, Conflict),
            (true, Named, State::Running { deadline: 1000 }, InProgress),
            (true, Equal, State::Running { deadline: 1000 }, InProgress),
            (false, Equal, State::Running { deadline: 999 }, OutcomeUnknown),
            (true, Equal, State::Unknown, OutcomeUnknown),
            (true, Named, done(0, true), Replay),
            (false, Named, done(0, true), Replay),
            (true, Equal, done(999, false), NewWork),
            (false, Equal, done(901, false), Replay),
            (false, Equal, done(901, true), ReplayUnlessUndone),
            (false, Equal, done(900, true), NewWork),
            (false, Equal, done(900, false), NewWork),
        ];
        for (has_key, link, state, expected) in cases {
            let attempt = Attempt { has_key, window_ms: 100, now: 1000 };
            assert_eq!(rule(attempt, link, state), expected, "key: {has_key}, {link:?}, {state:?}");
        }
    }

    #[test]
    fn only_a_write_near_the_first_may_undo_it() {
        let cases = [
            ("PATCH /issues/1", "PATCH /issues/1", true),
            ("PUT /stars/a", "DELETE /stars/a/", true),
            ("POST /branches", "DELETE /branches/tmp", true),
            ("POST /branches/", "DELETE /branches/feature/a", true),
            ("DELETE /branches/tmp", "POST /branches", true),
            ("PATCH /issues/1", "PATCH /issues/2", false),
            ("POST /branches", "PATCH /branches/tmp", false),
            ("POST /branches", "DELETE /branches-old/tmp", false),
            ("PATCH /branches/tmp", "POST /branches", false),
            ("DELETE /repos/a/branches/tmp", "POST /repos/a", false),
        ];
        let target = |request: &str| {
            let (method, path) = request.split_once(' ').unwrap();
            Target::new(&method.parse().unwrap(), path)
        };
        for (first, later, expected) in cases {
            assert_eq!(target(later).may_undo(&target(first)), expected, "{first}, then {later}");
        }
    }
}
