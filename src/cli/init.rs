//! `strait init`: pins a document and writes a first selection. It may also draft the reads, and install them.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, anyhow, bail, ensure};

use super::{
    client_file::{ClientFile, MOST_TOOLS_TO_LIST},
    log,
    output::{count, print},
    runtime::block_on,
    shell::{Reported, Shell},
};
use crate::{
    author::{
        init::{Choices, FirstSelection, Purpose},
        install::{Client, Entry, secret_variables},
        load::SelectionFile,
        pin::{self, Access, BadCertificate, BundledDocument, NeedsCredential},
    },
    compile::base_url,
    contract::{Auth, Catalog, Dialect, Place, Secret},
    text::{one_line, shorten},
    upstream::tls,
};

const CREDENTIAL_FLAGS: &str =
    "--bearer-env VAR, or --username U --password-env VAR, or --api-key-in PLACE --api-key-env VAR";

/// More lines than this would push what to do next off the screen.
const MOST_LEFT_OUT_TO_SHOW: usize = 10;

/// Pin an OpenAPI document under specs/, and write a selection; with --reads and --client, one that is ready to use
#[derive(clap::Args)]
#[command(after_help = "Examples:
  strait init https://git.example.com/swagger.v1.json --reads --client claude-code
  strait init openapi.yaml --name shop --url https://api.example.com/v1")]
pub struct InitCommand {
    /// A file or a URL
    document: String,
    /// Draft a tool for each operation that only reads
    #[arg(long)]
    reads: bool,
    /// Write the entry that starts the server into this client's file
    #[arg(long, value_enum, requires = "reads")]
    client: Option<Client>,
    /// The selection's name [default: from the document's title]
    #[arg(long)]
    name: Option<String>,
    /// The API's whole base URL [default: from the document]
    #[arg(long, value_name = "BASE")]
    url: Option<String>,
    /// The folder that a document of several files may refer into [default: the document's]
    #[arg(long, value_name = "FOLDER")]
    root: Option<PathBuf>,
    /// Trust this PEM file for the document and the API: a private authority, or the server's self-signed certificate
    #[arg(long, value_name = "FILE")]
    ca: Option<PathBuf>,
    /// Use the bearer token in this environment variable
    #[arg(long, value_name = "VAR", group = "credential")]
    bearer_env: Option<String>,
    /// Use Basic authentication, with the password in this environment variable
    #[arg(long, value_name = "VAR", group = "credential", requires = "username")]
    password_env: Option<String>,
    /// The user name for --password-env
    #[arg(long, requires = "password_env")]
    username: Option<String>,
    /// Use the API key in this environment variable
    #[arg(long, value_name = "VAR", group = "credential", requires = "api_key_in")]
    api_key_env: Option<String>,
    /// Where that key goes, such as header.X-Key
    #[arg(long, value_name = "PLACE", requires = "api_key_env")]
    api_key_in: Option<Place>,
}

impl InitCommand {
    /// All that can be refused is tried before the first file is written.
    pub(super) fn run(self, shell: &Shell) -> anyhow::Result<()> {
        self.check_addresses()?;
        self.check_ca()?;
        let credential = self.credential();
        let (gathered, purpose) = self.gather(credential.as_ref())?;
        warn_of_missing(&gathered);
        ensure!(gathered.missing.is_empty() || !shell.deny_warnings, "nothing was written");
        let (name, url, ca) = (self.name.as_deref(), self.url.as_deref(), self.ca.as_deref());
        let choices = Choices { source: &self.document, name, url, ca, credential: credential.as_ref(), purpose };
        let mut first = FirstSelection::new(&gathered, &choices)?;
        if self.reads {
            return self.finish_with_reads(&mut first, gathered.files, shell);
        }
        first.check_places()?;
        write(&first, gathered.files)?;
        say_how_calls_go(&first);
        log::plain(format_args!("next: strait ops {} WORDS", first.path.display()));
        Ok(())
    }

    fn finish_with_reads(&self, first: &mut FirstSelection, files: usize, shell: &Shell) -> anyhow::Result<()> {
        let left_out = first.add_reads()?;
        first.check_places()?;
        let (source, catalog) = compile(first, shell)?;
        let (tools, file) = (catalog.tools.len(), first.path.display());
        if tools == 0 {
            say_left_out(&left_out);
            bail!("the document has no read to draft, so nothing was written; leave out --reads, and use `strait add`");
        }
        let search = (tools > MOST_TOOLS_TO_LIST).then_some("--search");
        let entry = Entry::new(&[(source, catalog)], search.into_iter().map(String::from).collect())?;
        let client_file = self.client.map(|client| ClientFile::prepare(None, client, &entry)).transpose()?;

        write(first, files)?;
        print(format_args!("drafted {}", count(tools, "read-only tool")))?;
        say_left_out(&left_out);
        say_how_calls_go(first);
        if first.auth.is_none() {
            log::plain(format_args!(
                "calls will carry no credential; if the API needs one, remove {file} and add {CREDENTIAL_FLAGS}"
            ));
        }
        let (Some(client), Some(client_file)) = (self.client, client_file) else {
            let flag = search.map_or(String::new(), |flag| format!(" {flag}"));
            log::plain(format_args!("next: strait install {file} --client CLIENT --write{flag}"));
            return Ok(());
        };
        client_file.write()?;
        if search.is_some() {
            log::plain("With so many tools, the server runs with --search: the model finds each when it needs it.");
        }
        log::plain(format_args!("next: {}", client.how_to_start()));
        log::plain(format_args!(
            "later: remove tools from {file}, or find writes to add with `strait ops {file} WORDS`"
        ));
        Ok(())
    }

    fn check_addresses(&self) -> anyhow::Result<()> {
        let web = pin::web_address(&self.document);
        let has_credential = web.is_some_and(|url| !url.username().is_empty() || url.password().is_some());
        ensure!(!has_credential, "the URL holds a credential; use --username and --password-env");
        if let Some(url) = &self.url
            && !url.contains("${")
            && let Err((fault, fix)) = base_url(url)
        {
            bail!("--url: {fault}; {fix}");
        }
        Ok(())
    }

    fn check_ca(&self) -> anyhow::Result<()> {
        let Some(ca) = &self.ca else { return Ok(()) };
        ensure!(
            ca.is_file() && ca.to_str().is_some(),
            "--ca: {} is not a file that a selection can name",
            ca.display()
        );
        tls::certificates(ca).map(drop).map_err(|fault| anyhow!("--ca: {fault}"))
    }

    fn credential(&self) -> Option<Auth> {
        let secret = |variable: &Option<String>| variable.clone().map(Secret::Env);
        let basic = || Some(Auth::Basic { username: self.username.clone()?, password: secret(&self.password_env)? });
        let key = || {
            let place = self.api_key_in.clone()?;
            Some(Auth::ApiKey { place, value: secret(&self.api_key_env)?, prefix: String::new() })
        };
        secret(&self.bearer_env).map(Auth::Bearer).or_else(basic).or_else(key)
    }

    fn gather(&self, credential: Option<&Auth>) -> anyhow::Result<(BundledDocument, Purpose)> {
        let gather =
            |auth| block_on(pin::gather(&self.document, self.root.as_deref(), Access { auth, ca: self.ca.as_deref() }));
        // With --reads the credential may be meant for the API alone, and another host of its document must not get it.
        if self.reads
            && credential.is_some()
            && let Ok(gathered) = gather(None)
        {
            return Ok((gathered, Purpose::Api));
        }
        match gather(credential) {
            Ok(gathered) => Ok((gathered, if self.reads { Purpose::Origin } else { Purpose::Document })),
            Err(error) if error.is::<NeedsCredential>() => Err(anyhow!("{error:#}; name one with {CREDENTIAL_FLAGS}")),
            Err(error) if error.is::<BadCertificate>() => Err(anyhow!("{error:#}; `--ca FILE` sets `upstream.tls.ca`")),
            Err(error) => Err(error),
        }
    }
}

pub(super) fn warn_of_missing(gathered: &BundledDocument) {
    for file in &gathered.missing {
        log::plain(format_args!("warning: a reference was not gathered: {}", one_line(file)));
    }
}

/// Warnings are left to `check`, unless they are denied.
fn compile(first: &FirstSelection, shell: &Shell) -> anyhow::Result<(SelectionFile, Catalog)> {
    let mut source = first.source();
    let catalog = source.compile(Dialect::Mcp);
    if !shell.deny_warnings {
        source.diagnostics.keep_errors();
    }
    ensure!(shell.report(&source).is_ok(), "nothing was written; leave out --reads, and use `strait add`");
    Ok((source, catalog.ok_or(Reported)?))
}

fn write(first: &FirstSelection, files: usize) -> anyhow::Result<()> {
    write_with_folder(first.document_path.as_ref(), &first.document)?;
    write_with_folder(&first.path, first.text.as_bytes())?;
    let (operations, files) = (count(first.operations, "operation"), count(files, "file"));
    print(format_args!("pinned {} ({operations} from {files})\nwrote {}", first.document_path, first.path.display()))
}

fn write_with_folder(path: &Path, bytes: &[u8]) -> anyhow::Result<()> {
    let fault = || format!("cannot write {}", path.display());
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder).with_context(fault)?;
    }
    fs::write(path, bytes).with_context(fault)
}

fn say_how_calls_go(first: &FirstSelection) {
    log::plain(format_args!("calls will go to {}", one_line(&first.url)));
    for variable in first.auth.iter().flat_map(secret_variables) {
        log::plain(format_args!("calls will carry the credential in {variable}"));
    }
}

fn say_left_out(left_out: &[(String, String)]) {
    for (operation, why) in left_out.iter().take(MOST_LEFT_OUT_TO_SHOW) {
        log::plain(format_args!("left out {}: {}", one_line(operation), shorten(&one_line(why), 200)));
    }
    if left_out.len() > MOST_LEFT_OUT_TO_SHOW {
        let more = left_out.len() - MOST_LEFT_OUT_TO_SHOW;
        log::plain(format_args!("left out {more} more, which `strait report` lists as unreviewed"));
    }
}
