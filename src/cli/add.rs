use std::{collections::HashSet, path::PathBuf};

use anyhow::{Context, anyhow};

use super::{Outcome, Reported, Shell, files::replace, print};
use crate::{
    author::draft::{Draft, draft},
    author::load::SelectionFile,
    compile::{Compiler, exclusion_of},
    selection::append_tools,
    text::one_line,
};

/// Append a drafted tool for each operation
#[derive(clap::Args)]
#[command(after_help = "Example:\n  strait add selections/gitea.yaml issueGetIssue 'GET /repos/{owner}/{repo}/issues'")]
pub struct Add {
    selection: PathBuf,
    /// An operationId, or a method and path
    #[arg(required = true)]
    operations: Vec<String>,
}

impl Add {
    pub(super) fn run(self, shell: &Shell) -> Outcome {
        let mut source = SelectionFile::open(&self.selection)?;
        let drafts = source.with_compiler(|compiler| self.draft(compiler));
        source.diagnostics.keep_errors();
        shell.report(&source)?;
        let drafts = drafts.ok_or(Reported)??;
        let tools = drafts.iter().map(|(draft, _)| draft.text.as_str()).collect::<Vec<_>>().join("\n");
        let text = append_tools(&source.text, &tools)
            .map_err(|why| anyhow!("cannot add to {}: {why}", self.selection.display()))?;
        // A layout that the edit misread must never reach the disk.
        let edited = crate::yaml::parse(&text)
            .ok()
            .filter(|edited| drafts.iter().all(|(draft, _)| edited["tools"][&draft.name].is_object()));
        edited.with_context(|| {
            format!("cannot add to {}; paste this under `tools`:\n{tools}", self.selection.display())
        })?;
        replace(&self.selection, text.as_bytes())?;
        drafts
            .iter()
            .try_for_each(|(draft, label)| print(format_args!("added {} ({})", draft.name, one_line(label))))?;
        anstream::eprintln!(
            "next: review each description and risk, choose inputs and fields, then `strait check {}`",
            self.selection.display()
        );
        Ok(())
    }

    /// All of them or none.
    fn draft(&self, mut compiler: Compiler<'_, '_>) -> anyhow::Result<Vec<(Draft, String)>> {
        let (index, selection) = (compiler.index, compiler.selection);
        let mut taken: HashSet<String> = selection.tools.keys().cloned().collect();
        let (mut drafts, mut faults, mut names) = (Vec::new(), Vec::new(), self.operations.iter().peekable());
        while let Some(name) = names.next() {
            // A method and a path, typed without quotes.
            let path = names.next_if(|next| next.starts_with('/') && !name.contains('/'));
            let name = path.map_or(name.clone(), |path| format!("{name} {path}"));
            let drafted = index.find(&name).map_err(|(fault, fix)| format!("{fault}; {fix}")).and_then(|entry| {
                if let Some(exclusion) = exclusion_of(&selection.excluded, entry) {
                    return Err(format!("`{}` is excluded: {}", entry.label, exclusion.reason));
                }
                let draft = draft(&mut compiler, entry, |name| taken.contains(name));
                Ok((draft.map_err(|why| format!("`{}` cannot be a tool: {why}", entry.label))?, entry.label.clone()))
            });
            match drafted {
                Ok(drafted) => {
                    taken.insert(drafted.0.name.clone());
                    drafts.push(drafted);
                }
                Err(fault) => faults.push(one_line(&fault)),
            }
        }
        anyhow::ensure!(faults.is_empty(), "{}\nnothing was added", faults.join("\nerror: "));
        Ok(drafts)
    }
}
