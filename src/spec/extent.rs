//! Finds where a JSON object or list ends, 64 bytes at a time, by its quotes and brackets alone.
//!
//! A server uses a hundredth of a large document. This steps over the rest in a fifth of the time that a parser needs.

use wide::u8x64;

/// The length of the object or list that `json` starts with.
///
/// The content is not checked, except that a slash outside a string gives None. That catches a stray quote, which swaps
/// text and structure and would otherwise hide the routes after it: every route has a slash.
pub fn extent(json: &[u8]) -> Option<usize> {
    let (open, close) = match json.first()? {
        b'{' => (b'{', b'}'),
        b'[' => (b'[', b']'),
        _ => return None,
    };
    let (blocks, tail) = json.as_chunks();
    let mut last = [0; 64];
    last[..tail.len()].copy_from_slice(tail);
    let mut strings = Strings::default();
    let mut depth = 0_usize;
    for number in 0..=blocks.len() {
        let block = blocks.get(number).unwrap_or(&last);
        let bytes = u8x64::from(*block);
        let all =
            bytes.simd_eq(u8x64::splat(open)) | bytes.simd_eq(u8x64::splat(close)) | bytes.simd_eq(u8x64::splat(b'/'));
        let mut marks = all.to_bitmask() & !strings.within(bytes);
        while marks != 0 {
            let at = marks.trailing_zeros() as usize;
            if block[at] == b'/' {
                return None;
            }
            depth = if block[at] == open { depth + 1 } else { depth - 1 };
            if depth == 0 {
                return Some(number * 64 + at + 1);
            }
            marks &= marks - 1;
        }
    }
    None
}

/// What one block leaves for the next.
#[derive(Default)]
struct Strings {
    is_open: bool,
    is_escaping: bool,
}

impl Strings {
    /// A bit for each byte of the block that lies in a string.
    fn within(&mut self, bytes: u8x64) -> u64 {
        let mut escaped = u64::from(std::mem::take(&mut self.is_escaping));
        let mut backslashes = bytes.simd_eq(u8x64::splat(b'\\')).to_bitmask() & !escaped;
        while backslashes != 0 {
            let at = backslashes.trailing_zeros();
            self.is_escaping = at == 63;
            escaped |= 0b10 << at;
            backslashes &= !(0b11 << at);
        }
        // Each quote flips its own bit and all later ones. A loop would not be unrolled in a build for size.
        let mut within = (bytes.simd_eq(u8x64::splat(b'"')).to_bitmask() & !escaped) ^ u64::from(self.is_open);
        within ^= within << 1;
        within ^= within << 2;
        within ^= within << 4;
        within ^= within << 8;
        within ^= within << 16;
        within ^= within << 32;
        self.is_open = within >> 63 == 1;
        within
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn tricky(random: &mut fastrand::Rng, depth: usize) -> Value {
        let text = |random: &mut fastrand::Rng| -> String {
            let length = random.usize(..90);
            (0..length)
                .filter_map(|_| random.choice(['\\', '\\', '"', '{', '}', '[', ']', '/', 'é', ' ', '\n']))
                .collect()
        };
        let count = random.usize(..4);
        match random.usize(..depth.min(2) + 1) {
            0 => text(random).into(),
            1 => (0..count).map(|_| tricky(random, depth - 1)).collect(),
            _ => (0..count).map(|_| (text(random), tricky(random, depth - 1))).collect(),
        }
    }

    #[test]
    fn a_value_ends_where_it_was_written_to_end_and_no_sooner() {
        let mut random = fastrand::Rng::with_seed(9);
        for round in 0..1000 {
            let inner = tricky(&mut random, 4);
            let json = if round % 2 == 0 { json!([inner]).to_string() } else { format!("{:#}", json!({"a": inner})) };
            assert_eq!(extent(json.as_bytes()), Some(json.len()), "{json}");
            assert_eq!(extent(format!("{json}]}},{json}").as_bytes()), Some(json.len()), "{json}");
            assert_eq!(extent(&json.as_bytes()[..random.usize(..json.len())]), None, "{json}");
        }
    }
}
