//! Random numbers that are a pure function of a seed and an index, so that no generator has state.

/// The number at `index` of the stream called `seed`: above 0, and at most 1. This is SplitMix64.
pub(crate) fn uniform(seed: u64, index: u64) -> f64 {
    const GOLDEN_GAMMA: u64 = 0x9e37_79b9_7f4a_7c15;
    let word = mix(mix(seed).wrapping_add(index.wrapping_add(1).wrapping_mul(GOLDEN_GAMMA)));
    // An f64 holds 53 bits exactly.
    ((word >> 11) + 1) as f64 / (1_u64 << 53) as f64
}

fn mix(mut word: u64) -> u64 {
    word = (word ^ word >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    word = (word ^ word >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    word ^ word >> 31
}
