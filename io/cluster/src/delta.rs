//! Encodes the difference between two lists of words. It is exact, and knows nothing of what the
//! words mean, so a new property or field needs no work here.
//!
//! A delta starts with the new length, as 32 bits. Then, for each group of 64 words in which any
//! differs, it has the group's number as 32 bits, a mask with a bit for each word that differs, and
//! those words. Everything is little-endian.

/// This is more than any bus has in one section.
const MAX_WORDS: usize = 32 << 20;
/// A group has as many words as its mask has bits.
const GROUP_WORDS: usize = u64::BITS as usize;

/// Encodes what turns `old` into `new`. Words past the end of `old` count as 0.
pub(crate) fn encode(old: &[u64], new: &[u64]) -> Vec<u8> {
    let mut delta = Vec::from((new.len() as u32).to_le_bytes());
    let mut old_groups = old.chunks(GROUP_WORDS);
    for (group_number, new_group) in (0_u32..).zip(new.chunks(GROUP_WORDS)) {
        let old_group = old_groups.next().unwrap_or_default();
        if new_group == old_group {
            continue;
        }
        let mut mask = 0_u64;
        let mut changed = [[0; 8]; GROUP_WORDS];
        let mut changed_count = 0;
        for (index, &word) in new_group.iter().enumerate() {
            // Every word is stored, and kept only if it differs, so that the loop has no branch.
            let differs = word != old_group.get(index).copied().unwrap_or(0);
            changed[changed_count] = word.to_le_bytes();
            mask |= u64::from(differs) << index;
            changed_count += usize::from(differs);
        }
        if mask != 0 {
            delta.extend(group_number.to_le_bytes());
            delta.extend(mask.to_le_bytes());
            delta.extend(changed[..changed_count].as_flattened());
        }
    }
    delta
}

/// Takes `N` bytes off the front of `bytes`.
fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    bytes.split_off(..N)?.try_into().ok()
}

/// Applies `delta` to `words`. Returns `None` if the delta is malformed, and `words` is then of no
/// use.
pub(crate) fn apply(words: &mut Vec<u64>, mut delta: &[u8]) -> Option<()> {
    let length = u32::from_le_bytes(take(&mut delta)?) as usize;
    if length > MAX_WORDS {
        return None;
    }
    words.resize(length, 0);
    while !delta.is_empty() {
        let group_number = u32::from_le_bytes(take(&mut delta)?) as usize;
        let group = words.get_mut(group_number * GROUP_WORDS..)?;
        let mut mask = u64::from_le_bytes(take(&mut delta)?);
        while mask != 0 {
            let index = mask.trailing_zeros() as usize;
            *group.get_mut(index)? = u64::from_le_bytes(take(&mut delta)?);
            // This clears the lowest bit that is set.
            mask &= mask - 1;
        }
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Lists in which most words are one of two values, so that two lists have much in common.
    fn words() -> impl Strategy<Value = Vec<u64>> {
        prop::collection::vec(prop_oneof![9 => Just(0), 9 => Just(7), 1 => any::<u64>()], 0..300)
    }

    #[test]
    fn only_what_differs_is_sent() {
        let old = vec![5; 1000];
        let mut new = old.clone();
        assert_eq!(encode(&old, &new).len(), 4);
        new[700] = 1;
        new[701] = 2;
        assert_eq!(encode(&old, &new).len(), 4 + 12 + 16);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn delta_gives_the_new_words_and_a_damaged_one_never_panics(
            old in words(),
            new in words(),
            position: usize,
            byte: u8,
        ) {
            let mut delta = encode(&old, &new);
            let mut rebuilt = old.clone();
            prop_assert_eq!(apply(&mut rebuilt, &delta), Some(()));
            prop_assert_eq!(&rebuilt, &new);

            let damaged_index = position % delta.len();
            delta[damaged_index] = byte;
            apply(&mut old.clone(), &delta);
            apply(&mut rebuilt, &delta[..damaged_index]);
        }
    }
}
