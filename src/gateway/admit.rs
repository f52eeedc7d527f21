//! Rates, and the bound on calls in flight. A call past either is refused at once.

use std::{collections::HashMap, num::NonZeroU32, time::Duration};

use governor::{DefaultKeyedRateLimiter, Quota, clock::Clock};
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::contract::{Caller, Catalog, ErrorCode, Failure, Rate, Tool};

struct Limit {
    rate: Rate,
    callers: DefaultKeyedRateLimiter<String>,
}

impl Limit {
    fn new(rate: Rate) -> Option<Self> {
        let interval = rate.period.div_f64(rate.amount).max(Duration::from_nanos(1));
        let quota = Quota::with_period(interval)?.allow_burst(NonZeroU32::new(rate.amount as u32)?);
        Some(Self { rate, callers: DefaultKeyedRateLimiter::keyed(quota) })
    }

    fn check(&self, caller: &Caller) -> Result<(), Failure> {
        // Callers who have been idle for a period are forgotten now and then.
        if fastrand::u16(..) == 0 {
            self.callers.retain_recent();
        }
        self.callers.check_key(&caller.id).map_err(|until| {
            let failure = Failure::new(
                ErrorCode::RateLimited,
                format!("Calls are limited to {}. Wait, then try again.", self.rate),
            );
            failure.retry_after(Some(until.wait_time_from(self.callers.clock().now())))
        })
    }
}

pub struct Admission {
    shared: Option<Limit>,
    by_tool: HashMap<String, Limit>,
    in_flight: Semaphore,
}

impl Admission {
    pub fn new(catalog: &Catalog) -> Self {
        let by_tool =
            catalog.tools.values().filter_map(|tool| Some((tool.name.clone(), Limit::new(tool.rate?)?))).collect();
        Self { shared: Limit::new(catalog.rate), by_tool, in_flight: Semaphore::new(catalog.upstream.max_in_flight) }
    }

    pub fn lift_rates(&mut self) {
        (self.shared, self.by_tool) = Default::default();
    }

    pub fn admit(&self, tool: &Tool, caller: &Caller) -> Result<SemaphorePermit<'_>, Failure> {
        let permit = self.in_flight.try_acquire().map_err(|_| {
            Failure::new(ErrorCode::RateLimited, "The server is busy. Wait, then try again.")
                .retry_after(Some(Duration::from_secs(1)))
        })?;
        self.by_tool.get(&tool.name).into_iter().chain(&self.shared).try_for_each(|limit| limit.check(caller))?;
        Ok(permit)
    }
}
