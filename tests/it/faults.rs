//! Many writes, each repeated, through two processes that are killed at random, to an API that drops connections.
//!
//! The seed fixes the calls, the API's faults and which calls bring a kill. Where a kill finds the other calls is up to
//! the scheduler. `STRAIT_TEST_SEED` gives another seed.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use fastrand::Rng;
use futures::{StreamExt, future::join_all, stream};
use serde_json::{Value, json};

use crate::support::{
    Agent, Answer, Outcome, Way,
    desk::{Desk, MINUTE, tools},
};

const WRITES: usize = 1_100;
const AT_ONCE: usize = 8;

/// For each write, by its number, the serial that the API gave it each time that it took effect.
type Effects = BTreeMap<usize, Vec<usize>>;

/// Odd writes have keys and share a path. Even ones have no key, and a path each.
fn call(write: usize) -> (&'static str, Value) {
    match write % 2 {
        1 => ("open", json!({"cost": write, "idempotency_key": format!("k{write}")})),
        _ => ("edit", json!({"cost": write, "id": format!("t{write}")})),
    }
}

fn number(arguments: &Value) -> usize {
    serde_json::from_value(arguments["cost"].clone()).unwrap()
}

/// Makes the API refuse some requests, and lose its reply to some of those that took effect.
fn make_unreliable(desk: &Desk, seed: u64) -> Arc<Mutex<Effects>> {
    let (effects, tries) = (Arc::<Mutex<Effects>>::default(), Mutex::new(BTreeMap::new()));
    let (recorded, serials) = (effects.clone(), AtomicUsize::new(0));
    desk.api.script(move |request| {
        let write = number(&request.json());
        let roll = tries.lock().unwrap().entry(write).or_insert(Rng::with_seed(!seed ^ write as u64)).u8(..100);
        if roll < 5 {
            return Answer::empty(429);
        }
        let serial = serials.fetch_add(1, Ordering::SeqCst);
        recorded.lock().unwrap().entry(write).or_default().push(serial);
        let answer = Answer::json(json!({"serial": serial}));
        std::thread::sleep(Duration::from_millis(u64::from(roll % 8)));
        match roll {
            5..8 => Answer::hang_up(),
            8..11 => Answer::reset(),
            11..14 => answer.cut_short(),
            14..17 => Answer::empty(502),
            _ => answer,
        }
    });
    effects
}

/// One of the two processes. A new one takes its place when it is killed.
struct Seat<'d> {
    desk: &'d Desk,
    way: Way,
    agent: tokio::sync::Mutex<Arc<Agent>>,
    kills: AtomicUsize,
}

impl<'d> Seat<'d> {
    async fn new(desk: &'d Desk, way: Way) -> Self {
        let agent = Arc::new(Agent::connect_by(way, &desk.project, &[]).await).into();
        Self { desk, way, agent, kills: AtomicUsize::new(0) }
    }

    /// None if the process died first.
    async fn call(&self, write: usize) -> Option<Outcome> {
        let ((tool, arguments), agent) = (call(write), self.agent.lock().await.clone());
        agent.call_unless_killed(tool, arguments).await
    }

    async fn kill_after(&self, delay: Duration) {
        tokio::time::sleep(delay).await;
        let mut agent = self.agent.lock().await;
        agent.kill();
        self.kills.fetch_add(1, Ordering::SeqCst);
        *agent = Agent::connect_by(self.way, &self.desk.project, &[]).await.into();
    }
}

/// Makes one write in two or three rounds, each of one call or two at once.
async fn insist(seats: &[Seat<'_>; 2], write: usize, mut rng: Rng) -> Vec<Option<Outcome>> {
    let mut outcomes = Vec::new();
    for round in 0..rng.usize(2..=3) {
        let chosen: Vec<_> = (0..rng.usize(1..=2)).map(|_| &seats[rng.usize(..2)]).collect();
        let kill = async {
            if round == 0 && rng.u8(..100) < 4 {
                chosen[0].kill_after(Duration::from_millis(rng.u64(..20))).await;
            }
        };
        outcomes.extend(tokio::join!(join_all(chosen.iter().map(|seat| seat.call(write))), kill).0);
    }
    outcomes
}

#[tokio::test]
async fn no_write_happens_twice_or_goes_unrecorded_whatever_dies() {
    let seed = std::env::var("STRAIT_TEST_SEED").map_or(1, |seed| seed.parse().unwrap());
    for desk in Desk::each(&format!("rate: 100000/s\n{}", tools(""))) {
        let (effects, mut rng) = (make_unreliable(&desk, seed), Rng::with_seed(seed));
        let seats = [Seat::new(&desk, Way::Stdio).await, Seat::new(&desk, Way::Http).await];
        let storm = stream::iter(0..WRITES).map(|write| {
            let insisting = insist(&seats, write, rng.fork());
            async move { (write, insisting.await) }
        });
        let mut outcomes: BTreeMap<_, _> = storm.buffer_unordered(AT_ONCE).collect().await;

        // Once more, after the claims of the dead have passed their deadlines.
        desk.store.pass(MINUTE);
        let again = stream::iter(&mut outcomes).for_each_concurrent(AT_ONCE, async |(write, outcomes)| {
            let last = seats[write / 2 % 2].call(*write).await.unwrap();
            assert_ne!(last.envelope["error"]["code"], "in_progress");
            outcomes.push(Some(last));
        });
        again.await;

        let effects = effects.lock().unwrap().clone();
        let unknown = check(&desk, &effects, &outcomes);
        let kills: usize = seats.iter().map(|seat| seat.kills.load(Ordering::SeqCst)).sum();
        let calls = || outcomes.values().flatten();
        let cut_off = calls().filter(|outcome| outcome.is_none()).count();
        let (store, made, calls) = (desk.store.kind(), effects.len(), calls().count());
        println!(
            "{store}: {calls} calls, {made} writes, {unknown} unknown, {kills} kills that cut off {cut_off} calls"
        );
        assert!(made >= 1_000 && unknown >= 50 && kills >= 20 && cut_off >= 20, "the storm was too mild");
    }
}

/// Holds the ledger, the audit log and all that clients were told against what the API did. Gives the number unknown.
fn check(desk: &Desk, effects: &Effects, outcomes: &BTreeMap<usize, Vec<Option<Outcome>>>) -> usize {
    let (ledger, audit) = (desk.ledger(), desk.audit());
    let mut records = BTreeMap::new();
    for record in ledger.as_array().unwrap() {
        assert!(record["state"] == "done" || record["state"] == "unknown", "{record}");
        let write = number(&record["arguments"]);
        assert!(record["state"] != "done" || effects.contains_key(&write), "the API never made {record}");
        assert_eq!(records.insert(write, record), None, "{record} is the second record of its write");
    }

    let claims = audit.iter().filter(|line| line["event"] == "claimed");
    let audited: BTreeSet<_> = claims.map(|line| line["write_id"].as_str()).collect();
    for (write, serials) in effects {
        assert_eq!(serials.len(), 1, "write {write} happened again");
        let record = records.get(write).unwrap_or_else(|| panic!("write {write} is not in the ledger"));
        assert!(audited.contains(&record["id"].as_str()), "{record} is not in the audit log");
    }

    for (write, outcomes) in outcomes {
        for outcome in outcomes.iter().flatten() {
            match outcome.envelope["error"]["code"].as_str() {
                None => {
                    assert_eq!(outcome.data()["serial"], effects[write][0]);
                    assert_eq!(records[write]["id"], outcome.write_id());
                    assert_eq!(records[write]["state"], "done");
                }
                Some("outcome_unknown") => assert_eq!(records[write]["state"], "unknown"),
                Some("in_progress" | "rate_limited") => {}
                Some(_) => panic!("write {write} gave {}", outcome.envelope),
            }
        }
    }
    records.values().filter(|record| record["state"] == "unknown").count()
}
