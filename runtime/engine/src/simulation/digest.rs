//! The hash of a frame, from which a rerun can tell that it differs, and in which entity.

use zerocopy::IntoBytes;

/// An odd multiplier: 2⁶⁴ over the golden ratio.
const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;
const LANES: usize = 4;

/// Two sums over the hashes of a frame's entities: a plain one, and one weighted by their ids. When
/// one entity differs, the second sum differs by its id times as much as the first. So twelve bytes
/// a frame name that entity, however many there are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Digest {
    /// The plain sum, which is the state hash.
    pub hash: u64,
    /// The sum that is weighted by the ids.
    pub locator: u32,
}

/// Mixes whole words of `bytes` into the lanes. Each round is a bijection of its lane, so a change
/// in any one word always shows. The lanes let the processor multiply side by side.
fn mix(mut lanes: [u64; LANES], bytes: &[u8]) -> [u64; LANES] {
    let (words, _) = bytes.as_chunks::<8>();
    let (rows, last_words) = words.as_chunks::<LANES>();
    for row in rows {
        for (lane, word) in lanes.iter_mut().zip(row) {
            mix_word(lane, word);
        }
    }
    for (lane, word) in lanes.iter_mut().zip(last_words) {
        mix_word(lane, word);
    }
    lanes
}

#[inline]
fn mix_word(lane: &mut u64, word: &[u8; 8]) {
    *lane = (*lane ^ u64::from_le_bytes(*word)).wrapping_mul(MULTIPLIER).rotate_left(29);
}

impl Digest {
    /// The id for a digest of which only the hash is used, as a part of another digest.
    pub(crate) const NO_ENTITY: u32 = 0;

    /// The digest of the entity `id`. The simulation's own values have no record.
    pub(crate) fn of(id: u32, record: &[u8], values: &[f64]) -> Self {
        let lanes = mix(mix([1, 2, 3, 4], record), values.as_bytes());
        let hash = lanes.into_iter().fold(0, |hash, lane| {
            let mixed = (hash ^ lane).wrapping_mul(MULTIPLIER);
            mixed ^ mixed >> 32
        });
        Self { hash, locator: (hash as u32).wrapping_mul(id) }
    }

    /// Whether a change in the entity `id` alone would turn this digest into `other`.
    pub fn blames(self, other: Self, id: u32) -> bool {
        let change = other.hash.wrapping_sub(self.hash) as u32;
        change != 0 && change.wrapping_mul(id) == other.locator.wrapping_sub(self.locator)
    }
}

impl std::ops::Add for Digest {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            hash: self.hash.wrapping_add(other.hash),
            locator: self.locator.wrapping_add(other.locator),
        }
    }
}

impl std::ops::Sub for Digest {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self {
            hash: self.hash.wrapping_sub(other.hash),
            locator: self.locator.wrapping_sub(other.locator),
        }
    }
}

impl std::iter::Sum for Digest {
    fn sum<I: Iterator<Item = Self>>(digests: I) -> Self {
        digests.fold(Self::default(), |sum, digest| sum + digest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn digest_of(entities: &[[f64; 7]]) -> Digest {
        (0..).zip(entities).map(|(id, values)| Digest::of(id, &[0; 24], values)).sum()
    }

    #[test]
    fn last_bit_of_any_value_shows_and_blames_its_entity_alone() {
        let original = [[1.5_f64; 7]; 50];
        for id in 0..50 {
            for index in 0..7 {
                let mut changed = original;
                changed[id as usize][index] = 1.5_f64.next_up();
                let blamed = (0..50)
                    .filter(|&suspect| digest_of(&original).blames(digest_of(&changed), suspect));
                assert_eq!(blamed.collect::<Vec<_>>(), [id]);
            }
        }
    }
}
