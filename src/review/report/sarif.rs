//! A selection's diagnostics as SARIF 2.1.0, for code scanning.

use indexmap::IndexSet;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::selection::Located;

const IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub fn sarif(diagnostics: &[Located<'_>]) -> Value {
    let codes: IndexSet<_> = diagnostics.iter().map(|each| each.code.to_string()).collect();
    let here = std::env::current_dir().unwrap_or_default();
    let result = |each: &Located<'_>| {
        let path = std::path::Path::new(each.file);
        let file = path.strip_prefix(&here).unwrap_or(path).display().to_string().replace('\\', "/");
        // In a message, brackets would make a link and braces a placeholder.
        let text = format!("{}; {}", each.message, each.fix);
        let text = text.replace('[', "\\[").replace(']', "\\]").replace('{', "{{").replace('}', "}}");
        json!({
            "ruleId": each.code,
            "ruleIndex": codes.get_index_of(&each.code.to_string()),
            "level": each.severity,
            "message": {"text": text},
            "locations": [{"physicalLocation": {
                "artifactLocation": {"uri": utf8_percent_encode(file.trim_start_matches("./"), IN_PATH).to_string()},
                "region": {"startLine": each.line, "startColumn": each.column},
            }}],
        })
    };
    let rule = |code: &String| json!({"id": code, "shortDescription": {"text": code.replace('-', " ")}});
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "strait", "version": env!("CARGO_PKG_VERSION"), "rules": codes.iter().map(rule).collect::<Value>()}},
            "columnKind": "unicodeCodePoints",
            "results": diagnostics.iter().map(result).collect::<Value>(),
        }],
    })
}
