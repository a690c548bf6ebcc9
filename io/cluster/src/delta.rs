//! The difference between two runs of words. It is exact, and knows nothing of what they mean, so a
//! new property or field needs no work here.
//!
//! It is the new length, then for each 64 words of which any differs: which 64 they are, a bit for
//! each word that differs, and those words. All is little-endian; the first two are 32 bits.

/// More than any bus has in one section.
const MOST_WORDS: usize = 32 << 20;

/// Words past the end of `old` count as 0.
pub(super) fn encode(old: &[u64], new: &[u64]) -> Vec<u8> {
    let (mut delta, mut olds) = (Vec::from((new.len() as u32).to_le_bytes()), old.chunks(64));
    for (group, words) in (0_u32..).zip(new.chunks(64)) {
        let before = olds.next().unwrap_or_default();
        let (mut mask, mut changed, mut count) = (0_u64, [[0; 8]; 64], 0);
        if words == before {
            continue;
        }
        for (place, &word) in words.iter().enumerate() {
            let differs = word != before.get(place).copied().unwrap_or(0);
            changed[count] = word.to_le_bytes();
            mask |= u64::from(differs) << place;
            count += usize::from(differs);
        }
        if mask != 0 {
            delta.extend(group.to_le_bytes());
            delta.extend(mask.to_le_bytes());
            delta.extend(changed[..count].as_flattened());
        }
    }
    delta
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    bytes.split_off(..N)?.try_into().ok()
}

/// `None` if it is no delta, and `words` is then of no use.
pub(super) fn apply(words: &mut Vec<u64>, mut delta: &[u8]) -> Option<()> {
    words.resize(
        Some(u32::from_le_bytes(take(&mut delta)?) as usize)
            .filter(|&length| length <= MOST_WORDS)?,
        0,
    );
    while !delta.is_empty() {
        let group = words.get_mut(u32::from_le_bytes(take(&mut delta)?) as usize * 64..)?;
        let mut mask = u64::from_le_bytes(take(&mut delta)?);
        while mask != 0 {
            *group.get_mut(mask.trailing_zeros() as usize)? = u64::from_le_bytes(take(&mut delta)?);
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

    fn words() -> impl Strategy<Value = Vec<u64>> {
        prop::collection::vec(prop_oneof![9 => Just(0), 9 => Just(7), 1 => any::<u64>()], 0..300)
    }

    #[test]
    fn only_what_differs_is_sent() {
        let (old, mut new) = (vec![5; 1000], vec![5; 1000]);
        assert_eq!(encode(&old, &new).len(), 4);
        (new[700], new[701]) = (1, 2);
        assert_eq!(encode(&old, &new).len(), 4 + 12 + 16);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn delta_gives_the_new_words_and_a_damaged_one_never_panics(old in words(), new in words(), place: usize, byte: u8) {
            let (mut delta, mut rebuilt) = (encode(&old, &new), old.clone());
            prop_assert_eq!((apply(&mut rebuilt, &delta), &rebuilt), (Some(()), &new));
            let place = place % delta.len();
            delta[place] = byte;
            let _ = (apply(&mut old.clone(), &delta), apply(&mut rebuilt, &delta[..place]));
        }
    }
}
