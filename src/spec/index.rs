//! The list of a document's operations, made without parsing any of them whole.

use std::collections::HashMap;

use super::{Document, Node};

const METHODS: [&str; 9] = ["get", "put", "post", "delete", "options", "head", "patch", "trace", "query"];

/// One operation, before it is parsed.
pub struct Entry<'d, 't> {
    /// Such as `GET /orders`.
    pub label: String,
    pub method: String,
    pub path: &'d str,
    pub id: Option<String>,
    pub(super) node: &'d Node<'t>,
    /// The path item, then any that it refers to.
    pub(super) items: Vec<&'d Node<'t>>,
}

impl Entry<'_, '_> {
    pub fn is_safe(&self) -> bool {
        self.method == "GET" || self.method == "HEAD"
    }
}

/// The operations of a document, by operationId and by method and path.
pub struct Index<'d, 't> {
    pub document: &'d Document<'t>,
    pub entries: Vec<Entry<'d, 't>>,
    /// Paths whose operations cannot be listed, and why.
    pub unreadable: Vec<(&'d str, String)>,
    named: HashMap<String, Vec<usize>>,
}

impl<'d, 't> Index<'d, 't> {
    pub fn new(document: &'d Document<'t>) -> Self {
        let mut index = Self { document, entries: Vec::new(), unreadable: Vec::new(), named: HashMap::new() };
        let paths = document.top("paths").map(|paths| follow(document, paths).nodes).unwrap_or_default();
        for (path, item) in paths.into_iter().flat_map(Node::children) {
            if !path.starts_with("x-") && path != "$ref" {
                index.add_path(path, item);
            }
        }
        index
    }

    fn add_path(&mut self, path: &'d str, item: &'d Node<'t>) {
        let RefChain { nodes: items, fault } = follow(self.document, item);
        if let Some(fault) = fault {
            self.unreadable.push((path, fault));
        }
        let standard = items.iter().flat_map(|item| item.children()).filter(|(key, _)| METHODS.contains(&key.as_str()));
        let standard = standard.map(|(key, node)| (key.to_uppercase(), node));
        let additional = items.iter().filter_map(|item| item.get("additionalOperations")).flat_map(Node::children);
        let additional = additional.map(|(key, node)| (key.clone(), node));
        for (method, node) in standard.chain(additional) {
            let label = format!("{method} {path}");
            if self.named.contains_key(&label) {
                continue;
            }
            let id = operation_id(self.document, node);
            for name in id.iter().filter(|id| **id != label).chain([&label]) {
                self.named.entry(name.clone()).or_default().push(self.entries.len());
            }
            self.entries.push(Entry { label, method, path, id, node, items: items.clone() });
        }
    }

    /// The operation with this operationId or `METHOD /path`, or else the fault and a fix.
    pub fn find(&self, name: &str) -> Result<&Entry<'d, 't>, (String, String)> {
        let label = name
            .trim()
            .split_once(char::is_whitespace)
            .map(|(method, path)| format!("{} {}", method.to_uppercase(), path.trim()));
        match self.named.get(name).or_else(|| self.named.get(label.as_deref()?)).map(Vec::as_slice) {
            Some([only]) => Ok(&self.entries[*only]),
            Some(several) => {
                let labels: Vec<_> = several.iter().map(|at| format!("`{}`", self.entries[*at].label)).collect();
                Err((format!("several operations have the id `{name}`"), format!("name one of {}", labels.join(", "))))
            }
            None => {
                let unreadable = self.unreadable.iter().find(|(path, _)| name.ends_with(&format!(" {path}")));
                if let Some((path, fault)) = unreadable {
                    let fix = "mend the document with an overlay";
                    return Err((format!("the path `{path}` cannot be read: {fault}"), fix.into()));
                }
                Err((format!("the document has no operation `{name}`"), self.fix_for_unknown(name)))
            }
        }
    }

    fn fix_for_unknown(&self, name: &str) -> String {
        let known = self.entries.iter().flat_map(|entry| entry.id.as_deref().into_iter().chain([entry.label.as_str()]));
        match crate::text::near_miss(name, known) {
            Some(near) => format!("did you mean `{near}`?"),
            None => "`strait ops` lists them".into(),
        }
    }

    /// The shortest name that picks this operation and no other.
    pub fn name_of<'e>(&self, entry: &'e Entry<'_, '_>) -> &'e str {
        entry.id.as_deref().filter(|id| self.named.get(*id).is_some_and(|all| all.len() == 1)).unwrap_or(&entry.label)
    }
}

fn operation_id<'d, 't>(document: &'d Document<'t>, operation: &'d Node<'t>) -> Option<String> {
    if let Some(id) = operation.first("operationId") {
        return Some(id);
    }
    // Following splits the operation, so it is done only for a `$ref`: a fault in an unselected one should stay unseen.
    operation.first("$ref")?;
    follow(document, operation).nodes.iter().find_map(|node| node.first("operationId"))
}

/// A node, then those that its `$ref` leads through.
struct RefChain<'d, 't> {
    nodes: Vec<&'d Node<'t>>,
    /// Why the chain ended early.
    fault: Option<String>,
}

fn follow<'d, 't>(document: &'d Document<'t>, first: &'d Node<'t>) -> RefChain<'d, 't> {
    let mut nodes = vec![first];
    while let Some(reference) = nodes.last().and_then(|node| node.get("$ref")).and_then(Node::string) {
        match document.node(&reference) {
            Ok(next) if nodes.iter().any(|seen| std::ptr::eq(*seen, next)) => {
                return RefChain { nodes, fault: Some(format!("`$ref: {reference}` is part of a reference loop")) };
            }
            Ok(next) => nodes.push(next),
            Err(fault) => return RefChain { nodes, fault: Some(fault) },
        }
    }
    RefChain { nodes, fault: None }
}
