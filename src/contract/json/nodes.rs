//! How a JSON value is stored, built and looked into.

use serde_json::Number;

use crate::contract::{FieldPath, Selector};

/// A value takes one node. A list is followed by its items, and an object by the name and the value of each field.
#[derive(Debug, Clone)]
enum Node {
    Null,
    Bool(bool),
    Number(Number),
    /// Which of the texts it is.
    Text(usize),
    /// These three hold how many nodes they take, their own included.
    List(usize),
    Object(usize),
    /// An item or a field that was removed.
    Gap(usize),
}

/// One JSON value. It is null until something is pushed.
#[derive(Debug, Clone, Default)]
pub struct Json {
    nodes: Vec<Node>,
    /// All texts and names, one after another.
    texts: String,
    text_ends: Vec<usize>,
    root: usize,
}

/// A list or an object that is being built.
#[must_use]
pub struct Open(usize);

impl Json {
    /// With room for what a JSON text of this length usually holds.
    pub fn with_capacity(bytes: usize) -> Self {
        Self {
            nodes: Vec::with_capacity(bytes / 8 + 4),
            texts: String::with_capacity(bytes),
            text_ends: Vec::with_capacity(bytes / 8),
            root: 0,
        }
    }

    /// With room for a copy of a part.
    pub fn with_room_for(part: JsonRef<'_>) -> Self {
        let nodes = part.nodes();
        let share = |all: usize| all.div_ceil(part.json.nodes.len().max(1)) * nodes;
        Self {
            nodes: Vec::with_capacity(nodes),
            texts: String::with_capacity(share(part.json.texts.len())),
            text_ends: Vec::with_capacity(nodes.min(part.json.text_ends.len())),
            root: 0,
        }
    }

    pub fn root(&self) -> JsonRef<'_> {
        JsonRef { json: self, at: self.root }
    }

    /// The part that `find` picks, as a value of its own.
    pub fn into_part<E>(
        self,
        find: impl FnOnce(JsonRef<'_>) -> Result<Option<JsonRef<'_>>, E>,
    ) -> Result<Option<Self>, E> {
        let root = find(self.root())?.map(|part| part.at);
        Ok(root.map(|root| Self { root, ..self }))
    }

    /// Removes the items of a list that `keeps` refuses.
    pub fn retain_items<E>(&mut self, keeps: impl Fn(JsonRef<'_>) -> Result<bool, E>) -> Result<(), E> {
        let mut refused = Vec::new();
        for item in self.root().items() {
            if !keeps(item)? {
                refused.push(item.at);
            }
        }
        for at in refused {
            self.nodes[at] = Node::Gap(JsonRef { json: self, at }.nodes());
        }
        Ok(())
    }

    /// Gives each text at a path, which may pass through lists, the new value that `change` has for it.
    pub fn change_texts(&mut self, path: &FieldPath, mut change: impl FnMut(&str) -> Option<String>) {
        let mut found = Vec::new();
        self.root().find_texts(&path.0, &mut found);
        for (at, text) in found {
            if let Some(changed) = change(self.text(text)) {
                self.nodes[at] = Node::Text(self.text_ends.len());
                self.texts.push_str(&changed);
                self.text_ends.push(self.texts.len());
            }
        }
    }

    pub fn push_null(&mut self) {
        self.nodes.push(Node::Null);
    }

    pub fn push_bool(&mut self, value: bool) {
        self.nodes.push(Node::Bool(value));
    }

    pub fn push_number(&mut self, number: Number) {
        self.nodes.push(Node::Number(number));
    }

    /// Pushes a text, or the name of a field, whose value must follow.
    #[inline]
    pub fn push_text(&mut self, text: &str) {
        self.nodes.push(Node::Text(self.text_ends.len()));
        self.texts.push_str(text);
        self.text_ends.push(self.texts.len());
    }

    /// The text or the name that was just pushed.
    pub(super) fn last_text(&self) -> &str {
        self.text_ends.len().checked_sub(1).map_or("", |last| self.text(last))
    }

    /// Takes back the name that was just pushed, for a field that turned out to have no value.
    pub fn pop_name(&mut self) {
        self.nodes.pop();
        self.text_ends.pop();
        self.texts.truncate(self.text_ends.last().copied().unwrap_or(0));
    }

    /// Pushes a copy of a part of another value.
    pub fn push(&mut self, part: JsonRef<'_>) {
        match part.kind() {
            Kind::Null => self.push_null(),
            Kind::Bool(value) => self.push_bool(value),
            Kind::Number(number) => self.push_number(number.clone()),
            Kind::Text(text) => self.push_text(text),
            Kind::List => {
                let list = self.open();
                part.items().for_each(|item| self.push(item));
                self.close_list(list);
            }
            Kind::Object => {
                let object = self.open();
                for (name, field) in part.fields() {
                    self.push_text(name);
                    self.push(field);
                }
                self.close_object(object);
            }
        }
    }

    /// Starts a list or an object, which holds all that is pushed until it is closed.
    pub fn open(&mut self) -> Open {
        self.push_null();
        Open(self.nodes.len() - 1)
    }

    pub fn close_list(&mut self, Open(at): Open) {
        self.nodes[at] = Node::List(self.nodes.len() - at);
    }

    pub fn close_object(&mut self, Open(at): Open) {
        self.nodes[at] = Node::Object(self.nodes.len() - at);
    }

    /// Closes an object in which a name may repeat. As in other readers, its last value counts.
    pub(super) fn close_object_with_repeats(&mut self, object: Open) {
        let at = object.0;
        self.close_object(object);
        let fields = JsonRef { json: self, at }.fields();
        let mut names: smallvec::SmallVec<[_; 32]> = fields.map(|(name, value)| (name, value.at)).collect();
        names.sort_unstable_by(|(a, a_at), (b, b_at)| (a.len(), a, a_at).cmp(&(b.len(), b, b_at)));
        let repeated = Vec::from_iter(names.windows(2).filter(|pair| pair[0].0 == pair[1].0).map(|pair| pair[0].1));
        drop(names);
        for value in repeated {
            self.nodes[value - 1] = Node::Gap(1 + JsonRef { json: self, at: value }.nodes());
        }
    }

    /// How many names and values it holds.
    pub fn count(&self) -> usize {
        self.nodes.len()
    }

    /// Whether its JSON has at most this many bytes, as far as that is known without writing a number or a text.
    pub fn surely_fits(&self, room: usize) -> bool {
        if self.texts.len() + self.nodes.len() > room {
            return false;
        }
        // Each of these counts a comma or a colon too.
        let most_beside_text = |node: &Node| match node {
            Node::Text(_) => r#""","#.len(),
            Node::Number(number) if number.as_u64().is_some_and(|small| small < 1_000_000) => "999999,".len(),
            Node::Number(_) => "-1.2345678901234567e-308,".len(),
            _ => "false,".len(),
        };
        let escapes = if self.has_escapes() { self.texts.bytes().filter(|byte| is_escaped(*byte)).count() } else { 0 };
        let texts = self.texts.len() + escapes * "u001f".len();
        texts + self.nodes.iter().map(most_beside_text).sum::<usize>().max("null".len()) <= room
    }

    /// Whether some text or name has a character that JSON escapes.
    pub(super) fn has_escapes(&self) -> bool {
        needs_escapes(&self.texts)
    }

    pub fn floats(&self) -> impl Iterator<Item = f64> {
        self.nodes.iter().filter_map(|node| match node {
            Node::Number(number) if number.is_f64() => number.as_f64(),
            _ => None,
        })
    }

    #[inline(always)]
    fn text(&self, index: usize) -> &str {
        let start = if index == 0 { 0 } else { self.text_ends[index - 1] };
        &self.texts[start..self.text_ends[index]]
    }
}

/// It does not stop at the first such byte, so that the compiler can check many at once.
pub fn needs_escapes(text: &str) -> bool {
    text.bytes().fold(false, |found, byte| found | is_escaped(byte))
}

fn is_escaped(byte: u8) -> bool {
    (byte < b' ') | (byte == b'"') | (byte == b'\\')
}

/// A value inside a [`Json`].
#[derive(Clone, Copy)]
pub struct JsonRef<'j> {
    json: &'j Json,
    at: usize,
}

/// What a part is.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind<'j> {
    Null,
    Bool(bool),
    Number(&'j Number),
    Text(&'j str),
    List,
    Object,
}

impl<'j> JsonRef<'j> {
    pub fn text(self) -> Option<&'j str> {
        if let Kind::Text(text) = self.kind() { Some(text) } else { None }
    }

    #[inline(always)]
    pub fn kind(self) -> Kind<'j> {
        match self.json.nodes.get(self.at) {
            None | Some(Node::Null | Node::Gap(_)) => Kind::Null,
            Some(Node::Bool(value)) => Kind::Bool(*value),
            Some(Node::Number(number)) => Kind::Number(number),
            Some(Node::Text(index)) => Kind::Text(self.json.text(*index)),
            Some(Node::List(_)) => Kind::List,
            Some(Node::Object(_)) => Kind::Object,
        }
    }

    /// Empty unless this is a list.
    pub fn items(self) -> impl Iterator<Item = Self> {
        self.inside(matches!(self.kind(), Kind::List))
    }

    /// Empty unless this is an object.
    #[inline]
    pub fn fields(self) -> impl Iterator<Item = (&'j str, Self)> {
        Fields(self.inside(matches!(self.kind(), Kind::Object)))
    }

    pub fn field(self, wanted: &str) -> Option<Self> {
        self.fields().find(|(name, _)| *name == wanted).map(|(_, field)| field)
    }

    pub fn select(self, selector: &Selector) -> Option<Self> {
        match (self.kind(), selector) {
            (Kind::List, Selector::Index(index)) => self.items().nth(*index),
            _ => self.field(&selector.key()),
        }
    }

    pub fn at(self, path: &FieldPath) -> Option<Self> {
        path.0.iter().try_fold(self, Self::select)
    }

    /// Adds the node of each text at the path, and which of the texts it is.
    fn find_texts(self, path: &[Selector], found: &mut Vec<(usize, usize)>) {
        match (self.json.nodes.get(self.at), path) {
            (Some(Node::Text(text)), []) => found.push((self.at, *text)),
            (Some(Node::List(_)), [] | [Selector::Key(_), ..]) => {
                self.items().for_each(|item| item.find_texts(path, found))
            }
            (_, [first, rest @ ..]) => self.select(first).into_iter().for_each(|part| part.find_texts(rest, found)),
            _ => {}
        }
    }

    #[inline(always)]
    fn inside(self, is_entered: bool) -> Siblings<'j> {
        let end = if is_entered { self.at + self.nodes() } else { 0 };
        Siblings { json: self.json, next: self.at + 1, end }
    }

    #[inline(always)]
    fn nodes(self) -> usize {
        match self.json.nodes.get(self.at) {
            Some(Node::List(nodes) | Node::Object(nodes) | Node::Gap(nodes)) => *nodes,
            _ => 1,
        }
    }
}

/// The parts of an object, in pairs.
struct Fields<'j>(Siblings<'j>);

impl<'j> Iterator for Fields<'j> {
    type Item = (&'j str, JsonRef<'j>);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let Siblings { json, next, end } = &mut self.0;
        while *next < *end {
            match json.nodes[*next] {
                Node::Text(name) => {
                    let value = JsonRef { json, at: *next + 1 };
                    *next += 1 + value.nodes();
                    return Some((json.text(name), value));
                }
                Node::Gap(nodes) => *next += nodes,
                _ => break,
            }
        }
        None
    }
}

/// The parts that lie directly inside one.
struct Siblings<'j> {
    json: &'j Json,
    next: usize,
    end: usize,
}

impl<'j> Iterator for Siblings<'j> {
    type Item = JsonRef<'j>;

    #[inline(always)]
    fn next(&mut self) -> Option<JsonRef<'j>> {
        while self.next < self.end {
            let part = JsonRef { json: self.json, at: self.next };
            self.next += part.nodes();
            if !matches!(self.json.nodes[part.at], Node::Gap(_)) {
                return Some(part);
            }
        }
        None
    }
}
