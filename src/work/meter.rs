//! Counts work in steps, and stops it at a limit or a deadline.
//!
//! Code whose cost depends on input calls [`spend`]. [`run`] first tries a piece of work in place, and most work ends
//! there. Work that outgrows the trial starts again on a thread that the runtime does not need.
//!
//! Work is stopped by unwinding, as salsa cancels a query. That reaches through cel and fancy-regex, which cannot be
//! interrupted otherwise, and no `not` or `||` can turn a check that was cut short into a pass.

use std::{
    cell::Cell,
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
    sync::LazyLock,
};

use serde_json::Value;
use tokio::{sync::Semaphore, time::Instant};

/// A step is about 10 to 20 ns, or 4 bytes that are kept. So this is about a second, and at most 200 MB.
pub const MAX_STEPS: u64 = 50_000_000;
/// What may be done on one of the runtime's workers: a few milliseconds.
const TRIAL_STEPS: u64 = 200_000;
const STEPS_BETWEEN_CHECKS: u64 = 1_024;
/// What one JSON value takes in memory, beside its text.
pub const VALUE_BYTES: usize = 64;

/// Each turn is a thread with its stack and its memory, so long work waits for one of a few.
static TURNS: LazyLock<Semaphore> =
    LazyLock::new(|| Semaphore::new(2 * std::thread::available_parallelism().map_or(1, usize::from)));

/// Why work has no result.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Stopped {
    /// It passed its limit of steps, or ran until the deadline.
    TooLong,
    /// Most of its time went in waiting for a turn.
    Busy,
}

#[derive(Clone, Copy)]
struct Bounds {
    limit: u64,
    /// A trial has none: it is short, and a clock would count the time for which its thread was not scheduled.
    deadline: Option<Instant>,
}

thread_local! {
    /// Those of the work that this thread is doing.
    static BOUNDS: Cell<Option<Bounds>> = const { Cell::new(None) };
    static SPENT: Cell<u64> = const { Cell::new(0) };
    /// The bounds are looked at only once the steps pass this.
    static CHECK_AFTER: Cell<u64> = const { Cell::new(u64::MAX) };
}

/// Counts steps, and does not return if they are too many or too late. Outside [`run`] and [`run_here`] it does nothing.
#[inline]
pub fn spend(steps: usize) {
    let spent = SPENT.get().saturating_add(steps as u64);
    SPENT.set(spent);
    if spent > CHECK_AFTER.get() {
        check(spent);
    }
}

#[cold]
fn check(spent: u64) {
    let Some(Bounds { limit, deadline }) = BOUNDS.get() else { return };
    if spent > limit || deadline.is_some_and(|deadline| Instant::now() >= deadline) {
        // Work that catches the unwinding is stopped again at its next step.
        SPENT.set(u64::MAX);
        resume_unwind(Box::new(Stopped::TooLong));
    }
    CHECK_AFTER.set(limit.min(spent + STEPS_BETWEEN_CHECKS));
}

/// Stops the work, as if it had passed its limit.
pub fn give_up() {
    spend(usize::MAX);
}

/// Announces steps that count only towards leaving the runtime's worker: a worst case, or one pass over an input
/// whose size has a limit of its own.
pub fn may_take(steps: usize) {
    if is_trial() {
        spend(steps);
    }
}

/// Announces work that is too long for the runtime's worker.
pub fn may_take_long() {
    may_take(usize::MAX);
}

/// An input for work that uses it up: a copy while the work may have to start again, and else the input itself.
pub fn take<T: Clone + Default>(input: &mut T) -> T {
    if is_trial() { input.clone() } else { std::mem::take(input) }
}

/// Roughly the memory of a value.
pub fn bytes_of(value: &Value) -> usize {
    VALUE_BYTES
        + match value {
            Value::String(text) => text.len(),
            Value::Array(items) => items.iter().map(bytes_of).sum(),
            Value::Object(fields) => fields.iter().map(|(name, field)| name.len() + bytes_of(field)).sum(),
            _ => 0,
        }
}

fn is_trial() -> bool {
    BOUNDS.get().is_some_and(|bounds| bounds.deadline.is_none())
}

/// Runs work without holding up other tasks. It may be started twice, so it must leave nothing half changed.
pub async fn run<T>(deadline: Instant, mut work: impl FnMut() -> T) -> Result<T, Stopped> {
    if let Ok(done) = metered(TRIAL_STEPS, None, &mut work) {
        return Ok(done);
    }
    let queued = Instant::now();
    let _turn = Box::pin(tokio::time::timeout_at(deadline, TURNS.acquire())).await.map_err(|_| Stopped::Busy)?;
    let started = Instant::now();
    tokio::task::block_in_place(|| run_here(deadline, work)).map_err(|stopped| {
        let ended = Instant::now();
        if ended >= deadline && started - queued > ended - started { Stopped::Busy } else { stopped }
    })
}

/// Runs work on this thread, however long it is. Inside other work, it counts towards that work's bounds.
pub fn run_here<T>(deadline: Instant, work: impl FnOnce() -> T) -> Result<T, Stopped> {
    if BOUNDS.get().is_some() { Ok(work()) } else { metered(MAX_STEPS, Some(deadline), work) }
}

fn metered<T>(limit: u64, deadline: Option<Instant>, work: impl FnOnce() -> T) -> Result<T, Stopped> {
    let outer_bounds = BOUNDS.replace(Some(Bounds { limit, deadline }));
    let (outer_spent, outer_check) = (SPENT.replace(0), CHECK_AFTER.replace(limit.min(STEPS_BETWEEN_CHECKS)));
    let ending = catch_unwind(AssertUnwindSafe(work));
    BOUNDS.set(outer_bounds);
    CHECK_AFTER.set(outer_check);
    // The count decides, since the work may have caught the unwinding itself.
    if SPENT.replace(outer_spent) > limit {
        return Err(Stopped::TooLong);
    }
    Ok(ending.unwrap_or_else(|panic| resume_unwind(panic)))
}

/// The result of some work and the steps that it took, for tests that count work and not time.
#[cfg(test)]
pub fn count<T>(work: impl FnOnce() -> T) -> Result<(T, u64), Stopped> {
    let never = Instant::now() + std::time::Duration::from_secs(3_600);
    run_here(never, || (work(), SPENT.get()))
}

#[cfg(test)]
mod tests {
    use std::{sync::mpsc, time::Duration};

    use super::*;

    fn soon() -> Instant {
        Instant::now() + Duration::from_secs(60)
    }

    #[test]
    fn work_ends_at_its_limit_or_its_deadline_even_if_it_catches_the_stop() {
        assert_eq!(count(|| spend(7)), Ok(((), 7)));
        assert_eq!(count(|| spend(MAX_STEPS as usize + 1)), Err(Stopped::TooLong));
        assert_eq!(run_here(Instant::now(), || spend(2_000)), Err(Stopped::TooLong));
        assert_eq!(run_here(soon(), || catch_unwind(|| spend(usize::MAX)).is_ok()), Err(Stopped::TooLong));
    }

    /// Leaving the worker would panic on this runtime, which has no other thread.
    #[tokio::test]
    async fn short_work_stays_in_place_even_past_its_deadline() {
        assert_eq!(run(Instant::now(), || spend(100_000)).await, Ok(()));
    }

    #[tokio::test(flavor = "multi_thread", worker_threads = 1)]
    async fn the_only_worker_serves_others_during_long_work() {
        let (tell, told) = mpsc::channel();
        let long = tokio::spawn(run(soon(), move || {
            may_take_long();
            let tell = tell.clone();
            tokio::spawn(async move { tell.send(()) });
            told.recv_timeout(Duration::from_secs(30))
        }));
        assert_eq!(long.await.unwrap(), Ok(Ok(())));
    }
}
