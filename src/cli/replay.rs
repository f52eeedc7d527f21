use std::path::PathBuf;

use serde_json::json;

use super::{Outcome, Reported, Shell, count, files::read_audit, flags::DialectFlag, print};
use crate::verify::replay;

/// Judge recorded calls under a selection, offline, and list those that would go differently
#[derive(clap::Args)]
#[command(after_help = "Example:\n  strait replay selections/shop.yaml audit.jsonl")]
pub struct Replay {
    selection: PathBuf,
    #[arg(required = true, value_name = "AUDIT_FILE")]
    audit: Vec<PathBuf>,
    /// Print the findings as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    dialect: DialectFlag,
}

impl Replay {
    pub(super) fn run(self, shell: &Shell) -> Outcome {
        let dialect = self.dialect.dialect;
        let (mut replay, mut unreadable) = (replay::Replay::new(shell.catalog(&self.selection, dialect)?, dialect)?, 0);
        for path in &self.audit {
            unreadable += read_audit(path, |line, arguments| replay.add(line, arguments))?;
        }
        let tally = replay.finish();
        let (unchanged, changed, not_judged) = (tally.unchanged, tally.changed.calls(), tally.not_judged.calls());
        let calls = unchanged + changed + not_judged;
        if self.json {
            print(format_args!(
                "{:#}",
                json!({
                    "calls": calls, "unchanged": unchanged, "changed": changed, "not_judged": not_judged, "unreadable_lines": unreadable,
                    "changes": tally.changed.sorted(), "gaps": tally.not_judged.sorted(),
                })
            ))?;
        } else {
            for (title, groups) in [("Would change", &tally.changed), ("Not judged", &tally.not_judged)] {
                let row = |group: &replay::Group| {
                    format!(
                        "\n  {}, {}: {}\n    such as {}",
                        group.tool,
                        count(group.calls as usize, "call"),
                        group.reason,
                        group.request_ids.join(", ")
                    )
                };
                if groups.calls() > 0 {
                    print(format_args!("{title}:{}\n", groups.sorted().into_iter().map(row).collect::<String>()))?;
                }
            }
            print(format_args!(
                "{}: {changed} would change, {unchanged} would not, {not_judged} not judged",
                count(calls as usize, "call")
            ))?;
        }
        if changed == 0 && !(shell.deny_warnings && not_judged > 0) { Ok(()) } else { Err(Reported.into()) }
    }
}
