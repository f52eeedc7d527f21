//! Reads a document and the files that it refers to, and bundles them.

use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail};
use url::Url;

use super::fetch::{Access, Fetcher};
use crate::{
    author::load::read_file,
    spec::{self, Bundle, Document, MAX_FILES},
    yaml,
};

/// A document, with the files that it refers to bundled into it.
pub struct BundledDocument {
    pub bytes: Vec<u8>,
    /// Where the document really was, after any redirect.
    pub address: Url,
    pub files: usize,
    /// The files that references name and that could not be gathered, each with the reason.
    pub missing: Vec<String>,
}

/// Where references may lead.
enum Origin {
    Folder(PathBuf),
    Web(Fetcher),
}

impl Origin {
    async fn read(&self, address: &Url, document: &Url) -> anyhow::Result<Vec<u8>> {
        match (self, address.to_file_path().ok().filter(|_| address.scheme() == "file")) {
            (Self::Folder(root), Some(path)) => match path.canonicalize()? {
                path if path.starts_with(root) && path.is_file() => Ok(read_file(&path)?),
                _ => bail!("it is outside {}; `--root` names a wider folder", root.display()),
            },
            (Self::Web(fetcher), None) if address.origin() == document.origin() => {
                Ok(fetcher.get(address, true).await?.1)
            }
            _ => bail!("it is not at the document's own origin"),
        }
    }
}

pub fn web_address(source: &str) -> Option<Url> {
    Url::parse(source).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

pub async fn gather(source: &str, root: Option<&Path>, access: Access<'_>) -> anyhow::Result<BundledDocument> {
    let (origin, address, bytes) = match web_address(source) {
        Some(url) => {
            let fetcher = Fetcher::new(access)?;
            let (address, bytes) = fetcher.get(&url, false).await.context("cannot fetch the document")?;
            (Origin::Web(fetcher), address, bytes)
        }
        None => {
            let bytes = read_file(source.as_ref()).with_context(|| format!("cannot read {source}"))?;
            let path = Path::new(source).canonicalize().or_else(|_| std::path::absolute(source))?;
            let root =
                root.or(path.parent()).unwrap_or(&path).canonicalize().context("cannot find the `--root` folder")?;
            (Origin::Folder(root), Url::from_file_path(&path).map_err(|()| anyhow!("{source} is not a file"))?, bytes)
        }
    };
    let unusable = |why: String| anyhow!("the document cannot be used: {why}");
    let json = spec::json_text(&bytes).map_err(unusable)?;
    Document::new(&json).map_err(unusable)?;
    let mut bundle = Bundle::new(address.clone(), spec::parse_value(&json).map_err(unusable)?);
    let mut missing = Vec::new();
    let mut size = bytes.len();
    while let Some(wanted) = bundle.wanted() {
        let content = origin.read(wanted, &address).await.and_then(|bytes| {
            let json = spec::json_text(&bytes).map_err(anyhow::Error::msg)?;
            size += json.len();
            spec::parse_value(&json).map_err(anyhow::Error::msg)
        });
        if size > yaml::MAX_BYTES || bundle.files() + missing.len() > MAX_FILES {
            bail!("the document's files pass the limit of {MAX_FILES} files or {} MiB", yaml::MAX_BYTES >> 20);
        }
        let name = address.make_relative(wanted).unwrap_or_else(|| wanted.to_string());
        if let Err(why) = &content {
            missing.push(format!("{name}: {why:#}"));
        }
        bundle.supply(content.ok());
    }
    let files = bundle.files();
    let bytes: Vec<u8> = bundle.finish().map_or(bytes, |whole| format!("{whole:#}\n").into());
    // The one file is written with indentation, so it may be larger than all of its sources.
    spec::check_size(bytes.len()).map_err(|why| unusable(format!("gathered into one file, {why}")))?;
    Ok(BundledDocument { bytes, address, files, missing })
}
