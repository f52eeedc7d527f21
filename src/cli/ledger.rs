//! `strait ledger`: lists recorded writes, and settles those of unknown outcome.

use super::{
    output::{print, table},
    runtime::block_on,
    storage::StoreFlag,
};
use crate::{
    store::Listed,
    text::{escape_invisible, shorten},
};

/// List recorded writes, or settle one whose outcome is unknown
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  strait ledger --unknown\n  strait ledger --settle WRITE_ID --as not-done")]
pub struct LedgerCommand {
    /// List only writes whose outcome is unknown
    #[arg(long)]
    unknown: bool,
    /// The most writes to list, newest first
    #[arg(long, default_value_t = 10_000)]
    limit: u32,
    /// Print the writes as JSON
    #[arg(long)]
    json: bool,
    /// The write to settle, once you have seen in the API what became of it
    #[arg(long, value_name = "WRITE_ID", requires = "finding")]
    settle: Option<String>,
    /// What became of it
    #[arg(long = "as", value_enum, requires = "settle")]
    finding: Option<Settlement>,
    #[command(flatten)]
    store: StoreFlag,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Settlement {
    /// It happened: a repeat is answered as a replay
    Done,
    /// It did not happen: the same call may be sent again
    NotDone,
}

impl LedgerCommand {
    pub(super) fn run(self) -> anyhow::Result<()> {
        block_on(async {
            let store = self.store.open_existing().await?;
            if let Some(id) = &self.settle {
                let is_settled = store.settle(id.trim(), self.finding == Some(Settlement::Done)).await?;
                let fix = "`strait ledger --unknown` lists them";
                anyhow::ensure!(is_settled, "no write with that id has an unknown outcome; {fix}");
                return print("settled");
            }
            let writes = store.writes(self.unknown, self.limit).await?;
            if self.json {
                return print(serde_json::to_string_pretty(&writes)?);
            }
            let row = |each: &Listed| {
                let time = each.time.map(|time| format!("{time:.0}")).unwrap_or_default();
                [&time, &each.id, &each.state, &each.tool, &each.caller, &shorten(&each.arguments.to_string(), 120)]
                    .map(|cell| escape_invisible(cell))
            };
            let heading = ["TIME", "WRITE", "STATE", "TOOL", "CALLER", "ARGUMENTS"].map(String::from);
            print(table(&Vec::from_iter([heading].into_iter().chain(writes.iter().map(row)))))
        })
    }
}
