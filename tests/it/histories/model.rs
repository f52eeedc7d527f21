//! The rule for repeats, as `docs/writes.md` states it, over a plain list of writes.

pub const TIMEOUT_MINUTES: u32 = 10;
pub const WINDOW_MINUTES: u32 = 30;
/// Each `open` spends 1.
pub const SPENDING_LIMIT: usize = 4;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Action {
    Open { title: &'static str },
    Edit { id: &'static str, state: &'static str },
    Remove { id: &'static str },
}

impl Action {
    pub fn request(self) -> String {
        match self {
            Self::Open { .. } => "POST /tickets".into(),
            Self::Edit { id, .. } => format!("PATCH /tickets/{id}"),
            Self::Remove { id } => format!("DELETE /tickets/{id}"),
        }
    }

    fn may_undo(self, first: Self) -> bool {
        use Action::{Edit, Open, Remove};
        match (first, self) {
            (Open { .. }, Open { .. } | Remove { .. }) | (Remove { .. }, Open { .. }) => true,
            (Edit { id, .. } | Remove { id }, Edit { id: later, .. } | Remove { id: later }) => id == later,
            (Open { .. }, Edit { .. }) | (Edit { .. }, Open { .. }) => false,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Call {
    pub action: Action,
    pub key: Option<&'static str>,
}

/// What the API does with a write.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Fate {
    Done,
    Refused,
    ReplyLost,
}

/// What a call should lead to. A number is a write's position in the model.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Expected {
    Sent(usize),
    Replay(usize),
    InProgress(usize),
    Unknown(usize),
    Conflict,
    Overspent,
}

struct Write {
    call: Call,
    /// None while it is out.
    fate: Option<Fate>,
    /// The steps of the history at which it began, and at which its result was given.
    began: u32,
    given: Option<u32>,
    began_minute: u32,
    window_minute: u32,
    /// The calls that were told `in_progress`.
    told: Vec<Call>,
}

#[derive(Default)]
pub struct Model {
    writes: Vec<Write>,
    step: u32,
    pub minute: u32,
}

impl Model {
    pub fn call(&mut self, call: Call) -> Expected {
        self.step += 1;
        let expected = self.judge(call);
        match expected {
            Expected::Sent(_) => self.writes.push(Write {
                call,
                fate: None,
                began: self.step,
                given: None,
                began_minute: self.minute,
                window_minute: self.minute,
                told: Vec::new(),
            }),
            Expected::InProgress(number) => self.writes[number].told.push(call),
            Expected::Replay(number) => {
                let write = &mut self.writes[number];
                let was_told = call.key.is_none() && write.told.contains(&call);
                if was_told {
                    write.told.retain(|told| *told != call);
                }
                if was_told || write.given.is_none() {
                    (write.given, write.window_minute) = (Some(self.step), self.minute);
                }
            }
            Expected::Unknown(_) | Expected::Conflict | Expected::Overspent => {}
        }
        expected
    }

    pub fn end(&mut self, number: usize, fate: Fate, is_cancelled: bool) {
        self.step += 1;
        let write = &mut self.writes[number];
        write.fate = Some(fate);
        write.given = (fate == Fate::Done && !is_cancelled).then_some(self.step);
        write.window_minute = self.minute;
    }

    pub fn lost_replies(&self) -> Vec<usize> {
        (0..self.writes.len()).filter(|number| self.writes[*number].fate == Some(Fate::ReplyLost)).collect()
    }

    /// A write that the API refused is forgotten.
    fn known(&self) -> impl DoubleEndedIterator<Item = (usize, &Write)> {
        self.writes.iter().enumerate().filter(|(_, write)| write.fate != Some(Fate::Refused))
    }

    fn judge(&self, call: Call) -> Expected {
        let has_key = |other: &Call| call.key.is_some() && other.key == call.key;
        let is_named =
            |write: &Write| has_key(&write.call) || write.told.iter().any(|told| has_key(told) || *told == call);
        let named = self.known().rfind(|(_, write)| is_named(write));
        let latest_equal = self.known().rfind(|(_, write)| write.call.action == call.action);
        let Some((number, write)) = named.or(latest_equal) else { return self.new_work(call) };
        match write.fate {
            _ if write.call.action != call.action => Expected::Conflict,
            None if self.minute - write.began_minute < TIMEOUT_MINUTES => Expected::InProgress(number),
            Some(Fate::Done) if named.is_some() => Expected::Replay(number),
            Some(Fate::Done) if call.key.is_none() && self.still_stands(write) => Expected::Replay(number),
            Some(Fate::Done) => self.new_work(call),
            _ => Expected::Unknown(number),
        }
    }

    fn still_stands(&self, first: &Write) -> bool {
        let undoes = |later: &Write| {
            first.given.is_some_and(|given| later.began > given) && later.call.action.may_undo(first.call.action)
        };
        self.minute - first.window_minute < WINDOW_MINUTES && !self.known().any(|(_, later)| undoes(later))
    }

    fn new_work(&self, call: Call) -> Expected {
        let spends = |call: Call| matches!(call.action, Action::Open { .. });
        let spent = self.known().filter(|(_, write)| spends(write.call)).count();
        if spends(call) && spent == SPENDING_LIMIT { Expected::Overspent } else { Expected::Sent(self.writes.len()) }
    }
}
