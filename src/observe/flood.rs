//! Counts a caller's refused calls once there are too many to give each a line.

use std::{
    collections::{BTreeMap, HashMap},
    time::{Duration, Instant},
};

use serde::Serialize;
use serde_json::{Value, json};

use super::line::{Code, Line};

/// How many lines a caller gets at once. An agent that is merely confused stays far below it.
const BURST: u32 = 300;
/// How long it takes to earn one more line.
const REFILL: Duration = Duration::from_secs(1);
/// Bounds memory. A caller for whom there is no room gets every line, so that nobody can hide another's refusals.
const MAX_CALLERS: usize = 10_000;

/// The recent refusals of each caller.
#[derive(Default)]
pub struct Floods(HashMap<String, Allowance>);

struct Allowance {
    /// When the caller will have earned back every line that was used.
    full_at: Instant,
    counted: Option<Refusals>,
}

/// The refused calls of one caller that got no line.
#[derive(Serialize)]
pub struct Refusals {
    caller: Value,
    since: jiff::Timestamp,
    count: u64,
    codes: BTreeMap<String, u64>,
    /// Without unknown tools, whose names the caller chooses.
    tools: BTreeMap<String, u64>,
}

impl Floods {
    /// Whether this refused call gets its own line. If not, it has been counted.
    pub fn admit(&mut self, caller: String, line: &Line<'_>, now: Instant) -> bool {
        if self.0.len() >= MAX_CALLERS && !self.0.contains_key(&caller) {
            return true;
        }
        let allowance = self.0.entry(caller).or_insert(Allowance { full_at: now, counted: None });
        let full_at = allowance.full_at.max(now) + REFILL;
        if full_at <= now + REFILL * BURST {
            allowance.full_at = full_at;
            return true;
        }
        allowance.counted.get_or_insert_with(|| Refusals::starting_with(line)).add(line);
        false
    }

    /// Hands over the counts so far, and forgets the callers who have been quiet.
    pub fn take_counts(&mut self, now: Instant) -> Vec<Refusals> {
        let counts = self.0.values_mut().filter_map(|allowance| allowance.counted.take()).collect();
        self.0.retain(|_, allowance| allowance.full_at > now);
        counts
    }
}

impl Refusals {
    fn starting_with(line: &Line<'_>) -> Self {
        Self { caller: json!(line.caller), since: line.time, count: 0, codes: BTreeMap::new(), tools: BTreeMap::new() }
    }

    fn add(&mut self, line: &Line<'_>) {
        self.count += 1;
        if let Some(code) = line.code {
            *self.codes.entry(code.to_string()).or_default() += 1;
        }
        if line.code != Some(Code::UnknownTool) {
            *self.tools.entry(line.tool.to_string()).or_default() += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines_of(floods: &mut Floods, caller: &str, calls: usize, now: Instant) -> usize {
        (0..calls).filter(|_| floods.admit(caller.into(), &Line::default(), now)).count()
    }

    #[test]
    fn caller_earns_lines_back_and_is_forgotten_when_quiet() {
        let (mut floods, start) = (Floods::default(), Instant::now());
        assert_eq!(lines_of(&mut floods, "ann", 1000, start), 300);
        assert_eq!(floods.take_counts(start)[0].count, 700);
        assert_eq!(lines_of(&mut floods, "ann", 100, start + REFILL * 10), 10);
        assert_eq!(floods.take_counts(start + REFILL * 1000)[0].count, 90);
        assert!(floods.0.is_empty());
    }

    #[test]
    fn many_callers_neither_grow_the_table_nor_hide_a_refusal() {
        let (mut floods, now) = (Floods::default(), Instant::now());
        for caller in 0..2 * MAX_CALLERS {
            assert_eq!(lines_of(&mut floods, &caller.to_string(), 1, now), 1);
        }
        assert_eq!(floods.0.len(), MAX_CALLERS);
    }
}
