//! `strait audit`: answers questions from the audit log.

use std::{
    io::{self, BufWriter, IsTerminal, Write},
    path::PathBuf,
};

use indexmap::IndexMap;
use jiff::{Timestamp, civil::DateTime, tz::TimeZone};
use serde_json::json;

use super::{
    files::warn_of_damage,
    log,
    output::{count, is_still_read, print, table},
    shell::Shell,
};
use crate::{
    contract::{Catalog, Dialect},
    observe::{
        Code,
        reading::{Entry, Filter, Sources, Summary, ToolSummary, merge_by_time},
    },
    state,
    text::{escape_invisible, shorten},
};

/// List or sum up the calls in audit files
#[derive(clap::Args)]
#[command(after_help = "Examples:
  strait audit --since 2026-12-01 --until 2026-12-02 --subject ann --writes
  strait audit first/ second/ --summary --selection selections/shop.yaml")]
pub struct AuditCommand {
    /// Audit files, gzipped or not, folders of them, or `-` for standard input [default: the state folder's]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// From this time on: 2026-12-01, 2026-12-01T09:30+01:00, or 2h for two hours ago. With no offset, it is UTC
    #[arg(long, value_name = "TIME", value_parser = moment)]
    since: Option<Timestamp>,
    /// Up to this time. A date is the start of that day
    #[arg(long, value_name = "TIME", value_parser = moment)]
    until: Option<Timestamp>,
    /// Only this caller or approver, by subject or user name; repeat it for more
    #[arg(long)]
    subject: Vec<String>,
    /// Only this tool, where * stands for any text; repeat it for more
    #[arg(long)]
    tool: Vec<String>,
    /// Only calls with this error code, or `ok`, or the decisions `approved` or `declined`; repeat it for more
    #[arg(long, value_parser = code)]
    code: Vec<String>,
    /// Only writes that were sent
    #[arg(long)]
    writes: bool,
    /// Give each tool's calls, failures, latency and most often wrong arguments
    #[arg(long)]
    summary: bool,
    /// Also name the tools of this selection that nobody called; repeat it for more
    #[arg(long, requires = "summary")]
    selection: Vec<PathBuf>,
    /// Print each line as it was recorded, or the summary as JSON
    #[arg(long)]
    json: bool,
}

fn moment(text: &str) -> Result<Timestamp, &'static str> {
    let in_utc = || TimeZone::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok();
    let ago = || Timestamp::now().checked_sub(humantime::parse_duration(text).ok()?).ok();
    text.parse().ok().or_else(in_utc).or_else(ago).ok_or("write it like 2026-12-01, 2026-12-01T09:30Z or 2h")
}

fn code(text: &str) -> Result<String, &'static str> {
    let is_known =
        ["ok", "approved", "declined"].contains(&text) || serde_json::from_value::<Code>(text.into()).is_ok();
    is_known.then(|| text.into()).ok_or("write `ok`, or an error code such as policy_denied")
}

impl AuditCommand {
    pub(super) fn run(self, shell: &Shell) -> anyhow::Result<()> {
        let catalogs = self.selection.iter().map(|selection| shell.catalog(selection, Dialect::Mcp));
        let catalogs = catalogs.collect::<anyhow::Result<Vec<_>>>()?;
        let files = if self.files.is_empty() { vec![state::path("audit")?] } else { self.files };
        if let Some(missing) = files.iter().find(|file| !file.exists() && file.as_os_str() != "-") {
            anyhow::bail!(
                "there is no {}; name the file that the server's --audit has, or its folder",
                missing.display()
            );
        }
        let Self { since, until, subject: subjects, tool: tools, code: codes, writes: only_writes, .. } = self;
        let filter = Filter { since, until, subjects, tools, codes, only_writes };
        // A bar would run through a list at the same terminal.
        let mut sources = Sources::find(&files, self.summary || !io::stdout().is_terminal())?;
        if self.summary {
            let mut summary = Summary::default();
            sources.each_line(|text| {
                Entry::read(text).map(|entry| {
                    if filter.takes(&entry) {
                        summary.add(&entry)
                    }
                })
            })?;
            show_summary(summary, &catalogs, self.json)?;
        } else {
            list(&mut sources, &filter, self.json)?;
        }
        warn_of_damage(sources);
        Ok(())
    }
}

fn list(sources: &mut Sources, filter: &Filter, as_json: bool) -> anyhow::Result<()> {
    let render = |entry: &Entry<'_>, text: &str| {
        filter.takes(entry).then(|| if as_json { text.into() } else { row(cells(entry)) })
    };
    let (mut out, mut is_first) = (BufWriter::new(io::stdout().lock()), true);
    merge_by_time(sources, render, |text| {
        let has_heading = std::mem::take(&mut is_first) && !as_json;
        let heading = has_heading.then(|| row(["TIME", "WHO", "TOOL", "RESULT", "DETAIL"].map(String::from)) + "\n");
        is_still_read(writeln!(out, "{}{text}", heading.unwrap_or_default()))
    })?;
    if is_first {
        log::plain("no line matches");
    }
    is_still_read(out.flush()).map(drop)
}

/// The widths are fixed, as the rows are printed before all are known.
fn row([time, who, tool, result, detail]: [String; 5]) -> String {
    escape_invisible(format!("{time:20}  {who:14}  {tool:22}  {result:21}  {detail}").trim_end())
}

fn cells(entry: &Entry<'_>) -> [String; 5] {
    let mut details = Vec::from_iter(entry.arguments.map(|arguments| shorten(arguments.get(), 120)));
    if let Some(why) = &entry.why {
        details.extend(why.rule.iter().map(|rule| format!("rule: {}", shorten(rule, 120))));
        let lists =
            [("wrong", &why.arguments), ("lacks", &why.scopes)].into_iter().filter(|(_, names)| !names.is_empty());
        details.extend(lists.map(|(label, names)| format!("{label}: {}", names.join(", "))));
    }
    match &*entry.event {
        Entry::DECIDED => details.extend(entry.reason.clone()),
        Entry::CLAIMED => details.push("sent, and its end is not on record".into()),
        Entry::REFUSALS => details.push(format!("{} more refused calls", entry.count)),
        _ => {
            let decision = entry.confirmation.iter().zip(&entry.decided_by);
            details.extend(decision.map(|(verdict, by)| format!("{verdict} by {}", by.name)));
            details
                .extend((entry.confirmation.as_deref() == Some("accepted")).then(|| "confirmed in the client".into()));
            details.extend(entry.replayed.then(|| "replayed".into()));
        }
    }
    details.extend(entry.approval_id.iter().map(|id| format!("question {id}")));
    let who = entry.caller.name.as_ref().or(entry.caller.subject.as_ref()).map_or("-", String::as_str);
    [format!("{:.0}", entry.time), who.into(), entry.tool.to_string(), entry.result().into(), details.join("; ")]
}

fn show_summary(summary: Summary, catalogs: &[Catalog], as_json: bool) -> anyhow::Result<()> {
    let served = catalogs.iter().flat_map(|catalog| catalog.tools.keys().map(|tool| (&catalog.name, tool.as_str())));
    let unused = served.filter(|(selection, tool)| !summary.has_calls_of(selection, tool)).map(|(_, tool)| tool);
    let unused = (!catalogs.is_empty()).then(|| Vec::from_iter(unused));
    let (without_a_line, tools) = (summary.without_a_line, summary.tools());
    let calls: u64 = tools.iter().map(|tool| tool.calls).sum();
    if as_json {
        let all = json!({"calls": calls, "refused_without_a_line": without_a_line, "tools": tools, "unused": unused});
        return print(format_args!("{all:#}"));
    }
    let most_often = |counts: &IndexMap<String, u64>, most| {
        Vec::from_iter(counts.iter().take(most).map(|(name, times)| format!("{name} {times}"))).join(", ")
    };
    let row = |each: &ToolSummary| {
        let [calls, failures] = [each.calls, each.failures].map(|number| number.to_string());
        let [p50, p95] = [each.p50_ms, each.p95_ms].map(|time| format!("{time:.1}"));
        [
            each.tool.clone(),
            calls,
            failures,
            p50,
            p95,
            most_often(&each.wrong_arguments, 3),
            most_often(&each.codes, usize::MAX),
        ]
        .map(|cell| escape_invisible(&cell))
    };
    let heading = ["TOOL", "CALLS", "FAILED", "P50 MS", "P95 MS", "WRONG ARGUMENTS", "CODES"].map(String::from);
    let mut text = table(&Vec::from_iter([heading].into_iter().chain(tools.iter().map(row))));
    text += &format!("\n\n{}", count(calls as usize, "call"));
    if without_a_line > 0 {
        text += &format!(", and {without_a_line} more that were refused in a flood");
    }
    if let Some(unused) = unused {
        text +=
            &format!("\nNo call in these lines: {}", if unused.is_empty() { "none".into() } else { unused.join(", ") });
    }
    print(text)
}
