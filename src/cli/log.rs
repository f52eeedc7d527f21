//! Standard error: text for a person, or JSON lines for a collector.

use std::{fmt::Display, sync::OnceLock};

use crate::selection::Located;

static IS_JSON: OnceLock<bool> = OnceLock::new();

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

/// The flags that say what is logged, and how.
#[derive(clap::Args)]
pub struct Log {
    /// What to log: error, warn, info or debug
    #[arg(long, global = true, env = "STRAIT_LOG", default_value = "warn", value_name = "LEVEL")]
    log: tracing::Level,
    /// How to write standard error
    #[arg(long, global = true, env = "STRAIT_LOG_FORMAT", value_enum, default_value = "text", value_name = "FORMAT")]
    log_format: LogFormat,
}

impl Log {
    pub fn start(&self) {
        // Only Strait's own events: rmcp and the HTTP crates log payloads.
        let filter = tracing_subscriber::EnvFilter::new(format!("strait={},{}=info", self.log, module_path!()));
        let log = tracing_subscriber::fmt()
            .with_env_filter(filter)
            .with_target(false)
            .with_ansi(false)
            .with_writer(std::io::stderr);
        if *IS_JSON.get_or_init(|| self.log_format == LogFormat::Json) {
            log.json().flatten_event(true).init()
        } else {
            log.init()
        }
    }
}

fn is_json() -> bool {
    IS_JSON.get() == Some(&true)
}

/// Shown at every level.
pub fn say(text: impl Display) {
    if is_json() { tracing::info!("{text}") } else { anstream::eprintln!("{text}") }
}

pub fn fail(error: impl Display) {
    if is_json() { tracing::error!("{error:#}") } else { anstream::eprintln!("error: {error:#}") }
}

pub fn diagnostic(found: &Located<'_>) {
    let Located { severity, code, message, fix, file, line, .. } = found;
    if !is_json() {
        anstream::eprintln!("{}\n", found.render());
    } else if *severity == crate::selection::Severity::Error {
        tracing::error!(%code, file, line, fix, "{message}");
    } else {
        tracing::warn!(%code, file, line, fix, "{message}");
    }
}
