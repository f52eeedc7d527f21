//! Rates, and the bound on calls in flight. A call past either is refused at once.

use std::{collections::HashMap, num::NonZeroU32, sync::Arc, time::Duration};

use governor::{DefaultKeyedRateLimiter, Quota, clock::Clock};
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::contract::{Caller, Catalog, ErrorCode, Failure, Rate, Tool};

struct RateLimit {
    rate: Rate,
    callers: DefaultKeyedRateLimiter<String>,
}

impl RateLimit {
    fn new(rate: Rate) -> Option<Arc<Self>> {
        let interval = rate.period.div_f64(rate.amount).max(Duration::from_nanos(1));
        let quota = Quota::with_period(interval)?.allow_burst(NonZeroU32::new(rate.amount as u32)?);
        Some(Self { rate, callers: DefaultKeyedRateLimiter::keyed(quota) }.into())
    }

    fn check(&self, caller: &Caller) -> Result<(), Failure> {
        // Callers who have been idle for a period are forgotten now and then.
        if fastrand::u16(..) == 0 {
            self.callers.retain_recent();
        }
        self.callers.check_key(&caller.id).map_err(|until| {
            let message = format!("Calls are limited to {}. Wait, then try again.", self.rate);
            let failure = Failure::new(ErrorCode::RateLimited, message);
            failure.retry_after(Some(until.wait_time_from(self.callers.clock().now())))
        })
    }
}

/// A selection's rate limits, and its bound on calls in flight.
pub struct Limits {
    shared: Option<Arc<RateLimit>>,
    by_tool: HashMap<String, Arc<RateLimit>>,
    most_in_flight: usize,
    in_flight: Arc<Semaphore>,
}

impl Limits {
    pub fn new(catalog: &Catalog) -> Self {
        let limit_of = |tool: &Arc<Tool>| Some((tool.name.clone(), RateLimit::new(tool.policy.rate?)?));
        let by_tool = catalog.tools.values().filter_map(limit_of).collect();
        let most_in_flight = catalog.upstream.max_in_flight;
        let in_flight = Semaphore::new(most_in_flight).into();
        Self { shared: RateLimit::new(catalog.rate), by_tool, most_in_flight, in_flight }
    }

    /// Keeps the counts of each limit that a reload leaves unchanged.
    pub fn take_over_from(&mut self, earlier: &Self) {
        let by_tool = self.by_tool.iter_mut().filter_map(|(name, limit)| Some((limit, earlier.by_tool.get(name)?)));
        for (limit, earlier) in by_tool.chain(self.shared.as_mut().zip(earlier.shared.as_ref())) {
            if limit.rate == earlier.rate {
                *limit = earlier.clone();
            }
        }
        if self.most_in_flight == earlier.most_in_flight {
            self.in_flight = earlier.in_flight.clone();
        }
    }

    pub fn lift_rates(&mut self) {
        self.shared = None;
        self.by_tool.clear();
    }

    pub fn admit(&self, tool: &Tool, caller: &Caller) -> Result<SemaphorePermit<'_>, Failure> {
        let permit = self.in_flight.try_acquire().map_err(|_| {
            Failure::new(ErrorCode::RateLimited, "The server is busy. Wait, then try again.")
                .retry_after(Some(Duration::from_secs(1)))
        })?;
        if let Some(limit) = self.by_tool.get(&tool.name) {
            limit.check(caller)?;
        }
        if let Some(limit) = &self.shared {
            limit.check(caller)?;
        }
        Ok(permit)
    }
}
