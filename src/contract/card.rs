//! Finds payment card numbers in text.
//!
//! Each digit is tried as a card's first, so a near miss cannot hide a card that overlaps it. A try reads at most 19
//! digits, which keeps the work linear.

use std::ops::Range;

const SHORTEST: usize = 13;
const LONGEST: usize = 19;
/// The ways in which cards are printed, each as the digits that come before its gaps.
const IN_FOURS: [usize; 4] = [4, 8, 12, 16];
const FOUR_SIX_FIVE: [usize; 2] = [4, 10];

/// What lies between a digit and the one before it.
#[derive(Clone, Copy, Default, PartialEq)]
enum Gap {
    #[default]
    None,
    /// One space or hyphen.
    Plain,
    /// Any other, such as a dot. Decimals and paths have these too.
    Other,
}

#[derive(Clone, Copy, Default)]
struct Digit {
    value: u32,
    gap: Gap,
    /// The offset of the byte after it.
    end: usize,
}

/// Where each card is, in order. Two may overlap.
pub fn find_all(text: &str) -> impl Iterator<Item = Range<usize>> {
    let starts = text.char_indices().filter(|(_, first)| matches!(digit(*first), Some(2..=6)));
    starts.filter_map(|(start, _)| card_at(text, start))
}

fn digit(char: char) -> Option<u32> {
    match char {
        '０'..='９' => Some(u32::from(char) - u32::from('０')),
        _ => char.to_digit(10),
    }
}

fn is_blank(char: char) -> bool {
    // The others show as nothing: a soft hyphen, and the spaces and joiners of no width.
    char.is_whitespace() || matches!(char, '\u{ad}' | '\u{200b}'..='\u{200d}' | '\u{2060}' | '\u{feff}')
}

fn is_separator(char: char) -> bool {
    matches!(char, '-' | '.' | '/' | '_' | '·' | '•' | '\u{2010}'..='\u{2015}' | '\u{2212}' | '－')
}

fn is_word(char: char) -> bool {
    char.is_ascii_alphabetic() || char == '_' || digit(char).is_some()
}

/// The digit that follows an offset, across blanks and at most one separator.
fn next_digit(text: &str, from: usize) -> Option<Digit> {
    let rest = text[from..].trim_start_matches(is_blank);
    let rest = rest.strip_prefix(is_separator).unwrap_or(rest).trim_start_matches(is_blank);
    let (char, at) = (rest.chars().next()?, text.len() - rest.len());
    let gap = match &text[from..at] {
        "" => Gap::None,
        " " | "-" => Gap::Plain,
        _ => Gap::Other,
    };
    Some(Digit { value: digit(char)?, gap, end: at + char.len_utf8() })
}

/// The longest card that starts at a digit.
fn card_at(text: &str, start: usize) -> Option<Range<usize>> {
    if text.len() - start < SHORTEST {
        return None;
    }
    let mut digits = [Digit::default(); LONGEST];
    let mut count = 0;
    let mut end = start;
    while count < LONGEST
        && let Some(next) = next_digit(text, end)
    {
        digits[count] = next;
        count += 1;
        end = next.end;
    }
    let starts_word = !text[..start].ends_with(is_word);
    for length in (SHORTEST..=count).rev() {
        let digits = &digits[..length];
        let end = digits[length - 1].end;
        let stands_alone = starts_word && !text[end..].starts_with(is_word);
        if is_laid_out(digits, stands_alone) && has_prefix(digits) && has_check_digit(digits) {
            return Some(start..end);
        }
    }
    None
}

/// With all of its gaps, a card is known by its shape. With fewer, it must be no part of a longer word or number.
fn is_laid_out(digits: &[Digit], stands_alone: bool) -> bool {
    let gaps = || (0..digits.len()).filter(|at| digits[*at].gap != Gap::None);
    let has_all = |layout: &[usize]| gaps().eq(layout.iter().copied().filter(|at| *at < digits.len()));
    let has_some = |layout: &[usize]| gaps().all(|at| layout.contains(&at) && digits[at].gap == Gap::Plain);
    match digits.len() {
        13..=15 if has_all(&FOUR_SIX_FIVE) => stands_alone || digits.len() == 15,
        13..=15 if has_some(&FOUR_SIX_FIVE) => stands_alone,
        // Rows of short numbers have this shape too, so only the issuers of such cards count.
        13..=15 => {
            stands_alone
                && has_all(&IN_FOURS)
                && matches!((digits.len(), prefix(digits)), (13, 4000..=4999) | (14 | 15, 3000..=3999))
        }
        16 => has_all(&IN_FOURS) || (stands_alone && has_some(&IN_FOURS)),
        19 => stands_alone && (has_all(&IN_FOURS) || has_some(&IN_FOURS)),
        _ => false,
    }
}

fn prefix(digits: &[Digit]) -> u32 {
    digits[..4].iter().fold(0, |number, digit| number * 10 + digit.value)
}

fn has_prefix(digits: &[Digit]) -> bool {
    match digits.len() {
        // Many 64-bit ids have 19 digits, so only the issuers of such cards count: Mir, JCB, Visa, Maestro, Discover
        // and UnionPay.
        LONGEST => matches!(
            prefix(digits),
            2200..=2204 | 3528..=3589 | 4000..=4999 | 5018 | 5020 | 5038 | 5893 | 6011 | 6200..=6304 | 6440..=6799
        ),
        _ => matches!(prefix(digits), 2200..=2799 | 3000..=6999),
    }
}

/// Luhn's test.
fn has_check_digit(digits: &[Digit]) -> bool {
    let mut sum = 0;
    for (position, digit) in digits.iter().rev().enumerate() {
        sum += if position % 2 == 1 { digit.value * 2 % 10 + digit.value / 5 } else { digit.value };
    }
    sum % 10 == 0
}
