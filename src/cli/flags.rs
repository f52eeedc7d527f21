//! Flags that several commands take. The selection says what is allowed; these say where it runs.

use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};

use clap::Args;

use crate::{
    contract::{Caller, Dialect},
    gateway::{Sealer, Shared},
};

#[derive(Args)]
pub struct DialectFlag {
    /// The form of the tool definitions
    #[arg(long, env = "STRAIT_DIALECT", value_enum, default_value_t)]
    pub dialect: Dialect,
}

#[derive(Args)]
#[command(next_help_heading = "The local caller")]
pub struct LocalCaller {
    /// A scope that the caller holds; repeat it for more
    #[arg(long = "scope", env = "STRAIT_SCOPE", value_name = "SCOPE")]
    pub scopes: Vec<String>,
}

impl LocalCaller {
    pub fn caller(&self) -> Caller {
        let scopes = self.scopes.iter().flat_map(|scopes| scopes.split([' ', ','])).filter(|scope| !scope.is_empty());
        Caller::new(None, None, scopes.map(String::from).collect(), Default::default())
    }

    /// The flags that give this caller.
    pub fn arguments(&self) -> Vec<String> {
        self.caller().scopes.into_iter().flat_map(|scope| ["--scope".into(), scope]).collect()
    }
}

pub fn address(text: &str) -> Result<SocketAddr, &'static str> {
    match text.strip_prefix("localhost").unwrap_or(text).trim_start_matches(':').parse() {
        Ok(port) => Ok((Ipv4Addr::LOCALHOST, port).into()),
        Err(_) => {
            text.to_socket_addrs().ok().and_then(|mut all| all.next()).ok_or("write HOST:PORT, such as 127.0.0.1:8080")
        }
    }
}

pub fn shared(dialect: Dialect) -> anyhow::Result<std::sync::Arc<Shared>> {
    let sealer = match std::env::var_os("STRAIT_SECRET").filter(|secret| !secret.is_empty()) {
        Some(secret) => Sealer::new(secret.as_encoded_bytes()),
        None => Sealer::random_secret().and_then(|secret| Sealer::new(&secret)),
    };
    Ok(Shared { dialect, sealer: sealer.map_err(anyhow::Error::msg)? }.into())
}
