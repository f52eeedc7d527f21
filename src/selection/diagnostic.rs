//! Faults in a selection. Each has a place, a code and a fix, and one run reports them all.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use serde::Serialize;

use super::{At, Positions};
use crate::text::{near_miss, one_line};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Code {
    Syntax,
    UnknownKey,
    MissingKey,
    InvalidValue,
    UnsetVariable,
    UnreadableFile,
    HashMismatch,
    InvalidDocument,
    InvalidOverlay,
    UnusedOverlay,
    UnknownOperation,
    ExcludedOperation,
    UnusedExclusion,
    UnusedPlace,
    InvalidName,
    MissingRisk,
    MissingScopes,
    MissingUrl,
    Unsupported,
    UnsupportedInput,
    UnknownInput,
    UnknownPlace,
    UndeclaredPlace,
    ReservedPlace,
    ConflictingPlaces,
    UnfilledPlace,
    UnmetChoice,
    UncheckedAnswer,
    UnknownVariant,
    WiderInput,
    InapplicableKeyword,
    InvalidFixed,
    InvalidExample,
    InvalidExpression,
    UnknownName,
    UnknownArgument,
    UnknownField,
    ClientLimit,
    PlainHttp,
    UnknownLookup,
    UnusedLookup,
    IdentityArgument,
    CredentialArgument,
    UrlArgument,
    UncheckedRecord,
    SensitiveText,
    ConfusableTools,
    VagueName,
    RepeatedSummary,
    FreeFormWrite,
    WritePicksTargets,
    HeavyDefinition,
    UnderstatedRisk,
    VoidRule,
    DuplicateTool,
    LockMismatch,
    LiveChange,
    LiveDrift,
    PastDeprecation,
    UnknownSuccessor,
}

impl Code {
    pub const WAIVABLE: &[Self] = &[
        Self::IdentityArgument,
        Self::CredentialArgument,
        Self::UrlArgument,
        Self::UncheckedRecord,
        Self::SensitiveText,
        Self::ConfusableTools,
        Self::VagueName,
        Self::RepeatedSummary,
        Self::FreeFormWrite,
        Self::WritePicksTargets,
        Self::HeavyDefinition,
        Self::UnderstatedRisk,
        Self::VoidRule,
    ];

    pub fn severity(self) -> Severity {
        use Code::*;
        match self {
            UnsetVariable | UnusedOverlay | UnusedExclusion | UnusedPlace | UnsupportedInput | UndeclaredPlace
            | UnmetChoice | UncheckedAnswer | UnknownField | ClientLimit | PlainHttp | UnusedLookup | LiveDrift
            | UnknownSuccessor | DuplicateTool => Severity::Warning,
            _ if Self::WAIVABLE.contains(&self) => Severity::Warning,
            _ => Severity::Error,
        }
    }
}

impl std::fmt::Display for Code {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Site {
    Key(At),
    Value(At),
    /// A piece of a value's text.
    Part(At, String),
    /// A line and a column, for text that could not be parsed.
    Text(usize, usize),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Diagnostic {
    pub code: Code,
    pub site: Site,
    pub message: String,
    pub fix: String,
}

#[derive(Debug, Default)]
pub struct Diagnostics(pub Vec<Diagnostic>);

impl Diagnostics {
    /// Points at the value of a key.
    pub fn add(&mut self, code: Code, at: &At, message: impl Into<String>, fix: impl Into<String>) {
        self.push(code, Site::Value(at.clone()), message.into(), fix.into());
    }

    /// Points at some words of a value.
    pub fn add_part(&mut self, code: Code, at: &At, part: &str, message: String, fix: String) {
        self.push(code, Site::Part(at.clone(), part.into()), message, fix);
    }

    /// Points at the key itself.
    pub fn add_key(&mut self, code: Code, at: &At, message: impl Into<String>, fix: impl Into<String>) {
        self.push(code, Site::Key(at.clone()), message.into(), fix.into());
    }

    pub fn push(&mut self, code: Code, site: Site, message: String, fix: String) {
        let diagnostic = Diagnostic { code, site, message: one_line(&message), fix: one_line(&fix) };
        // A fault under `upstream` is met once for each tool.
        if !self.0.contains(&diagnostic) {
            self.0.push(diagnostic);
        }
    }

    pub fn count(&self, severity: Severity) -> usize {
        self.0.iter().filter(|diagnostic| diagnostic.code.severity() == severity).count()
    }

    /// Takes the compiler's diagnostics, less those that only follow from a value that could not be read.
    pub fn merge(&mut self, later: Self) {
        let follows = |each: &Diagnostic| matches!((each.code, &each.site), (Code::MissingRisk, Site::Key(tool)) if self.0.iter().any(|earlier| earlier.site == Site::Value(tool.key("risk"))));
        let new: Vec<_> = later.0.into_iter().filter(|each| !follows(each)).collect();
        self.0.extend(new);
    }

    pub fn keep_errors(&mut self) {
        self.0.retain(|diagnostic| diagnostic.code.severity() == Severity::Error);
    }

    pub fn errors(&self) -> usize {
        self.count(Severity::Error)
    }

    /// Each diagnostic with its place in the text, in the order of the text.
    pub fn locate<'s>(&'s self, file: &'s str, text: &'s str) -> Vec<Located<'s>> {
        if self.0.is_empty() {
            return Vec::new();
        }
        let positions = Positions::new(text);
        let lines: Vec<usize> = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        let locate = |diagnostic: &'s Diagnostic| {
            let span = match &diagnostic.site {
                Site::Key(at) => positions.nearest(at).key,
                Site::Value(at) => positions
                    .exact(at)
                    .and_then(|spans| spans.scalar.clone())
                    .unwrap_or_else(|| positions.nearest(at).key),
                Site::Part(at, part) => {
                    let whole = positions
                        .exact(at)
                        .and_then(|spans| spans.scalar.clone())
                        .unwrap_or_else(|| positions.nearest(at).key);
                    text[whole.clone()]
                        .find(part)
                        .map_or(whole.clone(), |found| whole.start + found..whole.start + found + part.len())
                }
                Site::Text(line, column) => {
                    let start = lines.get(line.saturating_sub(1)).copied().unwrap_or(text.len());
                    let at = text[start..]
                        .char_indices()
                        .nth(column.saturating_sub(1))
                        .map_or(text.len(), |(at, _)| start + at);
                    at..at
                }
            };
            let line = lines.partition_point(|start| *start <= span.start);
            let start = lines[line - 1];
            let excerpt = text[start..].lines().next().unwrap_or_default();
            Located {
                severity: diagnostic.code.severity(),
                code: diagnostic.code,
                message: &diagnostic.message,
                fix: &diagnostic.fix,
                file,
                line,
                column: text[start..span.start].chars().count() + 1,
                span: (span.start - start).min(excerpt.len())..(span.end - start).min(excerpt.len()),
                excerpt: (!diagnostic.may_hold_secret(excerpt)).then_some(excerpt),
            }
        };
        let mut located: Vec<_> = self.0.iter().map(locate).collect();
        located.sort_by_key(|each| (each.line, each.column));
        located
    }
}

impl Diagnostic {
    /// A line on which someone may have pasted a credential is never echoed.
    fn may_hold_secret(&self, line: &str) -> bool {
        let line = line.to_lowercase();
        match &self.site {
            Site::Key(at) | Site::Value(at) if at.0.get(1).is_some_and(|key| key == "auth") => true,
            Site::Value(at) if at.0.last().is_some_and(|key| key == "url") => line.contains(['@', '?']),
            Site::Key(at) if at.0.first().is_some_and(|key| key != "tools") => {
                line.contains(['@', '?']) || names_secret(&line)
            }
            Site::Text(..) => names_secret(&line),
            _ if self.code == Code::SensitiveText => true,
            _ => self.code == Code::ReservedPlace && (names_secret(&line) || line.contains("cookie")),
        }
    }
}

fn names_secret(line: &str) -> bool {
    ["bearer", "password", "secret", "token", "key", "value", "auth"].iter().any(|word| line.contains(word))
}

#[derive(Serialize)]
pub struct Located<'s> {
    pub severity: Severity,
    pub code: Code,
    pub message: &'s str,
    pub fix: &'s str,
    pub file: &'s str,
    pub line: usize,
    pub column: usize,
    #[serde(skip)]
    span: Range<usize>,
    #[serde(skip)]
    excerpt: Option<&'s str>,
}

impl Located<'_> {
    /// With colours, for a stream that strips them where they are not wanted.
    pub fn render(&self) -> String {
        let level = if self.severity == Severity::Error { Level::ERROR } else { Level::WARNING };
        let group = Group::with_title(level.primary_title(self.message).id(self.code.to_string()));
        let group = match self.excerpt {
            Some(excerpt) => {
                let mark = AnnotationKind::Primary.span(self.span.clone()).label(self.fix);
                group.element(Snippet::source(excerpt).line_start(self.line).path(self.file).annotation(mark))
            }
            None => group
                .element(Origin::path(self.file).line(self.line).char_column(self.column))
                .element(Level::HELP.message(self.fix)),
        };
        Renderer::styled().render(&[group])
    }
}

/// The fix for a name that is not known: its near miss, or else the choices.
pub fn suggest<'k>(name: &str, known: impl IntoIterator<Item = &'k str>) -> String {
    let known: Vec<&str> = known.into_iter().collect();
    match near_miss(name, known.iter().copied()) {
        Some(near) => format!("did you mean `{near}`?"),
        None if known.is_empty() => "there are none to choose from; remove it".into(),
        None => format!("choose from {}", crate::text::shorten(&known.join(", "), 300)),
    }
}
