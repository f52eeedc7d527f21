use std::path::PathBuf;

use serde_json::{Map, Value, json};

use super::{Outcome, Reported, Shell, flags::LocalCaller, print};
use crate::{
    author::load::SelectionFile,
    contract::{Dialect, Secret},
    selection::required_variables,
};

/// Print the entry that makes an MCP client start this server
#[derive(clap::Args)]
#[command(after_help = "Example:\n  strait install selections/shop.yaml --client vscode > .vscode/mcp.json")]
pub struct Install {
    selection: PathBuf,
    #[arg(long, env = "STRAIT_CLIENT", value_enum)]
    client: Client,
    /// Have the server refuse a selection that differs from its lock
    #[arg(long, env = "STRAIT_LOCKED", value_parser = clap::builder::BoolishValueParser::new())]
    locked: bool,
    #[command(flatten)]
    local: LocalCaller,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Client {
    #[value(alias = "vs-code")]
    Vscode,
    Cursor,
    ClaudeCode,
    ClaudeDesktop,
}

impl Install {
    pub(super) fn run(self, shell: &Shell) -> Outcome {
        let mut source = SelectionFile::open(&self.selection)?;
        let catalog = source.compile(Dialect::Mcp);
        source.diagnostics.keep_errors();
        shell.report(&source)?;
        let catalog = catalog.ok_or(Reported)?;
        let secrets = catalog
            .upstream
            .auth
            .iter()
            .filter_map(|auth| if let Some(Secret::Env(name)) = auth.secret() { Some(name.clone()) } else { None });
        let secrets: Vec<_> = secrets.collect();
        let variables = [required_variables(&source.text), secrets.clone()].concat();
        let reference = |name: &String| match self.client {
            Client::Vscode => format!("${{input:{name}}}"),
            Client::Cursor => format!("${{env:{name}}}"),
            Client::ClaudeCode => format!("${{{name}}}"),
            Client::ClaudeDesktop => String::new(),
        };
        let env: Map<_, _> = variables.iter().map(|name| (name.clone(), reference(name).into())).collect();
        let arguments = [
            vec!["serve".into(), std::path::absolute(&self.selection)?.display().to_string()],
            self.local.arguments(),
            Vec::from_iter(self.locked.then(|| "--locked".into())),
        ]
        .concat();
        let mut entry = json!({"command": std::env::current_exe()?.display().to_string(), "args": arguments});
        if !env.is_empty() {
            entry["env"] = env.clone().into();
        }
        let configuration = if self.client == Client::Vscode {
            entry["type"] = "stdio".into();
            let prompt = |name: &String| json!({"type": "promptString", "id": name, "description": name, "password": secrets.contains(name)});
            json!({"servers": {&catalog.name: entry}, "inputs": env.keys().map(prompt).collect::<Value>()})
        } else {
            json!({"mcpServers": {&catalog.name: entry}})
        };
        print(format_args!("{configuration:#}"))?;
        let (file, values) = match self.client {
            Client::Vscode => (".vscode/mcp.json", "VS Code will ask for"),
            Client::Cursor => (".cursor/mcp.json", "Cursor's environment must have"),
            Client::ClaudeCode => (".mcp.json", "Claude Code's environment must have"),
            Client::ClaudeDesktop => (
                "claude_desktop_config.json",
                "Claude Desktop reads no variables, so use a `{file: …}` secret, or fill in",
            ),
        };
        anstream::eprintln!("Merge this into {file}.");
        if !variables.is_empty() {
            anstream::eprintln!("{values} {}.", variables.join(" and "));
        }
        Ok(())
    }
}
