//! When a request may be made again.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use http::HeaderMap;
use tokio::time::Instant;
use tower::retry::budget::{Budget, TpsBudget};

const FIRST_BACKOFF: Duration = Duration::from_millis(200);
const LONGEST_BACKOFF: Duration = Duration::from_secs(5);
/// A retry with less time left than this would only turn a clear failure into a timeout.
const LEAST_TIME_LEFT: Duration = Duration::from_millis(100);

pub struct Retries {
    most: u8,
    /// A fifth of the requests of the last ten seconds, and ten more, so that an outage is not multiplied.
    budget: TpsBudget,
}

impl Retries {
    pub fn new(most: u8) -> Self {
        Self { most, budget: TpsBudget::new(Duration::from_secs(10), 1, 0.2) }
    }

    pub fn count_request(&self) {
        self.budget.deposit();
    }

    /// How long to wait before the next try, if there is to be one.
    pub fn next(&self, made: u8, asked: Option<Duration>, deadline: Instant) -> Option<Duration> {
        let backoff =
            FIRST_BACKOFF.saturating_mul(1 << made.min(8)).min(LONGEST_BACKOFF).mul_f64(0.25 + 0.75 * fastrand::f64());
        let wait = asked.map_or(backoff, |asked| asked.saturating_add(backoff / 4));
        let fits = wait.saturating_add(LEAST_TIME_LEFT) < deadline.saturating_duration_since(Instant::now());
        (made < self.most && fits && self.budget.withdraw()).then_some(wait)
    }
}

/// How long the API asks to be left alone. Reset headers come with every answer, so they count only when it is limiting.
pub fn retry_after(headers: &HeaderMap, is_limiting: bool) -> Option<Duration> {
    let text = |name: &str| headers.get(name)?.to_str().ok().map(str::trim);
    // The API's clock, as ours may differ.
    let now = text("date").and_then(|date| httpdate::parse_http_date(date).ok()).unwrap_or_else(SystemTime::now);
    let until = |time: SystemTime| time.duration_since(now).unwrap_or_default();
    let read = |text: &str| match text.parse::<f64>() {
        Ok(millis) if millis > 1e12 => {
            UNIX_EPOCH.checked_add(Duration::try_from_secs_f64(millis / 1e3).ok()?).map(until)
        }
        Ok(seconds) if seconds > 1e9 => UNIX_EPOCH.checked_add(Duration::try_from_secs_f64(seconds).ok()?).map(until),
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => httpdate::parse_http_date(text)
            .ok()
            .or(text
                .parse::<jiff::Timestamp>()
                .ok()
                .and_then(|time| UNIX_EPOCH.checked_add(time.as_duration().unsigned_abs())))
            .map(until),
    };
    let resets =
        ["ratelimit-reset", "x-ratelimit-reset-after", "x-ratelimit-reset", "x-rate-limit-reset"].map(text).into_iter();
    let structured = text("ratelimit").and_then(|all| {
        all.split([';', ',']).find_map(|part| part.trim().strip_prefix("t=").or(part.trim().strip_prefix("reset=")))
    });
    let in_millis = text("retry-after-ms").and_then(|millis| millis.parse().ok()).map(Duration::from_millis);
    in_millis.or_else(|| {
        [text("retry-after")]
            .into_iter()
            .chain(resets.chain([structured]).filter(|_| is_limiting))
            .flatten()
            .find_map(read)
    })
}
