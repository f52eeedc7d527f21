//! The imports in `src/` keep to the directions in `docs/architecture.md`, and form no circle.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

/// Any module may use these.
const LEAVES: [&str; 9] = ["expr", "folder", "net", "number", "seal", "state", "text", "work", "yaml"];

/// Each other module may use those beside it, and whatever they may use.
const DIRECTIONS: [(&str, &[&str]); 20] = [
    ("contract", &[]),
    ("spec", &["contract"]),
    ("selection", &["contract"]),
    ("compile", &["spec", "selection"]),
    ("search", &[]),
    ("store", &["contract"]),
    ("observe", &["contract"]),
    ("identity", &["credentials"]),
    ("credentials", &["store"]),
    ("author", &["compile", "credentials", "search", "upstream"]),
    ("upstream", &["contract"]),
    ("shape", &["upstream"]),
    ("gateway", &["store", "observe", "identity", "credentials", "shape", "search"]),
    ("mcp", &["gateway"]),
    ("web", &["mcp"]),
    ("review", &["author"]),
    ("verify", &["review", "mcp"]),
    ("demo", &["verify", "web"]),
    ("fuzz", &["verify", "web"]),
    ("cli", &["demo"]),
];

/// Such as `["gateway", "stages"]`.
type ModulePath = Vec<String>;

struct Module {
    /// Without comments and unit tests.
    code: String,
    is_folder: bool,
}

/// Every file under `src/` but the two roots.
struct Sources(BTreeMap<ModulePath, Module>);

impl Sources {
    fn read() -> Self {
        let mut sources = Self(BTreeMap::new());
        sources.add_folder(Path::new("src"), &[]);
        sources.0.retain(|path, _| path[0] != "lib" && path[0] != "main");
        assert!(sources.0.len() > 100);
        sources
    }

    fn add_folder(&mut self, folder: &Path, outer: &[String]) {
        for entry in fs::read_dir(folder).unwrap() {
            let file = entry.unwrap().path();
            let name = file.file_stem().unwrap().to_str().unwrap().to_owned();
            let is_folder = name == "mod";
            let path = if is_folder { outer.to_vec() } else { [outer, &[name]].concat() };
            if file.is_dir() {
                self.add_folder(&file, &path);
            } else if file.extension().is_some_and(|extension| extension == "rs") {
                let text = fs::read_to_string(&file).unwrap();
                let lines = text.lines().take_while(|line| *line != "mod tests {");
                let code = Vec::from_iter(lines.filter(|line| !line.trim_start().starts_with("//"))).join("\n");
                self.0.insert(path, Module { code, is_folder });
            }
        }
    }

    /// The other files that a file names.
    fn imports_of(&self, from: &ModulePath) -> BTreeSet<ModulePath> {
        let named = paths_in(&self.0[from].code).into_iter().filter_map(|path| self.resolve(from, &path));
        named.filter(|target| target != from).collect()
    }

    /// The file that defines what `path` names, as written in `from`.
    fn resolve(&self, from: &[String], path: &[String]) -> Option<ModulePath> {
        let mut at = from.to_vec();
        for name in path {
            let child = [&at[..], std::slice::from_ref(name)].concat();
            match name.as_str() {
                "crate" => at.clear(),
                "super" => drop(at.pop()),
                "self" => {}
                _ if self.0.contains_key(&child) => at = child,
                _ => return self.defining(&at, name).or_else(|| self.0.contains_key(&at).then_some(at)),
            }
        }
        Some(at)
    }

    /// The file from which `module` has the item `name`: itself, or one whose items it passes on.
    fn defining(&self, module: &ModulePath, name: &str) -> Option<ModulePath> {
        let Module { code, is_folder } = self.0.get(module)?;
        if !is_folder {
            let declared = code.lines().filter(|line| line.starts_with("pub")).filter_map(|line| {
                let head = line.replace("pub(super)", "").replace("pub(crate)", "");
                Some(head.split(['(', '<', ':', '{', '=', ';']).next()?.split_whitespace().last()?.to_owned())
            });
            return Vec::from_iter(declared).contains(&name.to_owned()).then(|| module.clone());
        }
        paths_in(code).into_iter().find_map(|path| match path.split_last()? {
            (last, inner) if last == "*" || last == name => self.defining(&self.resolve(module, inner)?, name),
            _ => None,
        })
    }
}

/// Every path in the code that starts with `crate`, `super` or `self`. `a::{b, c}` is two paths.
fn paths_in(code: &str) -> Vec<Vec<String>> {
    let mut paths = Vec::new();
    for start in ["crate::", "super::", "self::"] {
        for (at, _) in code.match_indices(start) {
            if !code[..at].ends_with(|before: char| before == ':' || before == '_' || before.is_alphanumeric()) {
                read_tree(&code[at..], &[], &mut paths);
            }
        }
    }
    paths
}

/// Reads one path or group of paths, and returns the text after it.
fn read_tree<'t>(text: &'t str, prefix: &[String], paths: &mut Vec<Vec<String>>) -> &'t str {
    let text = text.trim_start();
    if let Some(mut rest) = text.strip_prefix('{') {
        while !rest.trim_start().starts_with('}') {
            rest = read_tree(rest, prefix, paths);
            // Steps over an `as` and the comma.
            rest = rest[rest.find([',', '}']).unwrap()..].trim_start_matches(',');
        }
        return &rest.trim_start()[1..];
    }
    let end = text.find(|char: char| !char.is_alphanumeric() && char != '_' && char != '*').unwrap_or(text.len());
    let path = [prefix, &[text[..end].to_owned()]].concat();
    match text[end..].strip_prefix("::") {
        Some(rest) => read_tree(rest, &path, paths),
        None => {
            paths.push(path);
            &text[end..]
        }
    }
}

fn may_use(module: &str, other: &str) -> bool {
    if module == other || LEAVES.contains(&other) {
        return true;
    }
    let direct = DIRECTIONS.iter().find(|(name, _)| *name == module).map_or(&[][..], |(_, direct)| direct);
    direct.iter().any(|lower| may_use(lower, other))
}

/// The shortest way from a file back to itself.
fn circle(imports: &BTreeMap<&ModulePath, BTreeSet<ModulePath>>, start: &ModulePath) -> Option<Vec<String>> {
    let mut trails = std::collections::VecDeque::from([vec![start]]);
    let mut seen = BTreeSet::new();
    while let Some(trail) = trails.pop_front() {
        for next in imports.get(trail[trail.len() - 1]).into_iter().flatten() {
            if next == start {
                return Some(trail.iter().chain([&start]).map(|file| file.join("/")).collect());
            }
            if seen.insert(next) {
                trails.push_back([&trail[..], &[next]].concat());
            }
        }
    }
    None
}

#[test]
fn each_module_uses_only_those_below_it() {
    let sources = Sources::read();
    let mut faults = Vec::new();
    for file in sources.0.keys() {
        let module = file[0].as_str();
        let is_listed = LEAVES.contains(&module) || DIRECTIONS.iter().any(|(name, _)| *name == module);
        assert!(is_listed, "`{module}` has no place in the table");
        for used in sources.imports_of(file).iter().filter(|used| !may_use(module, &used[0])) {
            faults.push(format!("{} uses {}", file.join("/"), used.join("/")));
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn no_file_is_part_of_a_circle_of_imports() {
    let sources = Sources::read();
    let files = sources.0.iter().filter(|(_, module)| !module.is_folder);
    let imports = BTreeMap::from_iter(files.map(|(file, _)| (file, sources.imports_of(file))));
    let circles = Vec::from_iter(imports.keys().filter_map(|file| Some(circle(&imports, file)?.join(" > "))));
    assert!(circles.is_empty(), "{circles:#?}");
}

/// Code in a `mod.rs` would use its folder's files and be used by them, which is a circle.
#[test]
fn a_mod_file_only_lists_its_folder() {
    let holds_code = |line: &str| {
        let words = Vec::from_iter(line.split([' ', '<']).take(3));
        ["fn", "struct", "enum", "impl", "const", "static", "type", "trait"].iter().any(|item| words.contains(item))
    };
    let sources = Sources::read();
    let faulty = sources.0.iter().filter(|(_, module)| module.is_folder && module.code.lines().any(holds_code));
    let faults = Vec::from_iter(faulty.map(|(folder, _)| folder.join("/")));
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn an_import_is_followed_to_the_file_that_defines_it() {
    let path = |text: &str| Vec::from_iter(text.split("::").map(String::from));
    let imports = Sources::read().imports_of(&path("gateway::read"));
    for file in ["gateway::exchange", "contract::envelope", "contract::failure"] {
        assert!(imports.contains(&path(file)), "{file} is not among {imports:?}");
    }
}
