//! Every contract of a selection, written out whole. `docs/review.md` describes the file, which is a stored format.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{
    compile::base_url,
    contract::{Catalog, pruned},
    load::read_file,
    text, yaml,
};

const LOCK_VERSION: u64 = 1;

#[derive(PartialEq, Serialize, Deserialize)]
pub struct Lock {
    strait_lock: u64,
    /// What holds for every tool.
    #[serde(flatten)]
    pub shared: Map<String, Value>,
    pub tools: Map<String, Value>,
}

impl Lock {
    /// `selection` is the text that the catalog was compiled from. Variables are locked as written, never their values.
    pub fn new(catalog: &Catalog, selection: &str) -> Self {
        let selection = yaml::parse(selection).unwrap_or_default();
        let (written, upstream) = (&selection["upstream"], &catalog.upstream);
        let setting = |key: &str, compiled: Value| match written[key].as_str() {
            Some(text) if text.contains("${") => text.into(),
            _ => compiled,
        };
        // An absolute path is this machine's.
        let file_name = |path: &Value| match path.as_str().map(Path::new).filter(|path| path.has_root()) {
            Some(absolute) => json!(absolute.file_name().map(|name| name.to_string_lossy())),
            None => path.clone(),
        };
        let mut auth = written["auth"].clone();
        each_file(&mut auth, &file_name);
        let tls = written["tls"].as_object().into_iter().flatten().map(|(key, path)| (key.clone(), file_name(path)));
        let excluded = selection["excluded"].as_array().into_iter().flatten();
        let shared = pruned(json!({
            "name": catalog.name,
            "rate": catalog.rate,
            "upstream": pruned(json!({
                "url": setting("url", json!(written["url"].as_str().and_then(|url| base_url(url).ok()).map(String::from))),
                "auth": auth,
                "tls": tls.collect::<Value>(),
                "timeout": setting("timeout", humantime::format_duration(upstream.timeout).to_string().into()),
                "retries": upstream.retries,
                "max_in_flight": upstream.max_in_flight,
                "max_response_bytes": upstream.max_response_bytes,
            })),
            "excluded": excluded.filter_map(|each| Some((each["match"].as_str()?, each["reason"].clone()))).collect::<Value>(),
        }));
        let shared = shared.as_object().cloned().unwrap_or_default();
        let mut tools: Map<_, _> = catalog.tools.iter().map(|(name, tool)| (name.clone(), tool.record())).collect();
        tools.sort_keys();
        Self { strait_lock: LOCK_VERSION, shared, tools }
    }

    pub fn path_of(selection: &Path) -> PathBuf {
        let real = selection.is_symlink().then(|| selection.canonicalize().ok()).flatten();
        real.as_deref().unwrap_or(selection).with_extension("lock")
    }

    /// None if there is no such file.
    pub fn read(path: &Path) -> anyhow::Result<Option<Self>> {
        let read = || {
            let bytes = match read_file(path) {
                Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(None),
                bytes => bytes?,
            };
            let text = text::decode(&bytes).map_err(anyhow::Error::msg)?;
            let value: Value =
                serde_json::from_str(&text).context("it is damaged, as a merge conflict would leave it")?;
            match value["strait_lock"].as_u64() {
                Some(LOCK_VERSION) => Ok(Some(serde_json::from_value(value)?)),
                Some(version) => bail!("it has format {version}, which needs a newer Strait"),
                None => bail!("it is not a lock of Strait's"),
            }
        };
        read().map_err(|why: anyhow::Error| {
            anyhow::anyhow!("cannot use {}: {why:#}; restore it, or delete it and run `strait lock`", path.display())
        })
    }

    /// Invisible characters are written as escapes, so that a pull request shows them.
    pub fn text(&self) -> String {
        format!("{:#}", json!(self)).split('\n').map(|line| text::escape_invisible(line) + "\n").collect()
    }
}

fn each_file(value: &mut Value, shorten: &dyn Fn(&Value) -> Value) {
    for (key, field) in value.as_object_mut().into_iter().flatten() {
        if key == "file" { *field = shorten(field) } else { each_file(field, shorten) }
    }
}
