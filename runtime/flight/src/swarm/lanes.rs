//! Rows of numbers with one lane for each drone, and the choice of instructions that go through them.
//!
//! Each kernel is written once, for one lane and with no branch, and the compiler makes vector code
//! of the loop around it. Rust neither fuses nor reorders arithmetic, so every width gives the same bits.

use glam::Vec3;

/// A row fills two registers of the widest kind. A block's rows then fit in the first-level cache.
pub(super) const LANES: usize = 32;
/// One number for each drone of a block.
pub(super) type Row<T = f32> = [T; LANES];
/// One vector for each drone of a block, as a row for each coordinate.
pub(super) type VectorRows = [Row; 3];

/// How wide the instructions are that step a swarm.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct VectorWidth(u16);

/// Code that is compiled once for each width.
pub(super) trait Kernel {
    type Output;
    /// This must be `#[inline(always)]`, and so must all that it calls for each lane.
    fn run<const VECTOR: bool>(self) -> Self::Output;
}

/// The loop around a kernel. Hiding the lane from the compiler is what keeps the scalar one scalar.
macro_rules! each_lane {
    ($vector:expr, |$lane:ident| $body:block) => {
        for lane in 0..$crate::swarm::lanes::LANES {
            let $lane = if $vector {
                lane
            } else {
                std::hint::black_box(lane) % $crate::swarm::lanes::LANES
            };
            $body
        }
    };
}
pub(super) use each_lane;

#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code, reason = "vector dispatch")]
mod dispatch {
    use super::Kernel;

    const CACHE_LINE_BYTES: usize = 64;

    #[target_feature(enable = "avx2")]
    fn run_with_avx2<K: Kernel>(kernel: K) -> K::Output {
        kernel.run::<true>()
    }

    #[target_feature(enable = "avx512f")]
    fn run_with_avx512<K: Kernel>(kernel: K) -> K::Output {
        kernel.run::<true>()
    }

    #[inline(always)]
    pub(in crate::swarm) fn prefetch(bytes: &[u8]) {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        for line in bytes.chunks(CACHE_LINE_BYTES) {
            // SAFETY: every x86-64 has SSE, and a prefetch is only a hint.
            unsafe { _mm_prefetch::<_MM_HINT_T1>(line.as_ptr().cast()) };
        }
    }

    pub(super) fn max_bits() -> u16 {
        if !is_x86_feature_detected!("avx2") {
            128
        } else if !is_x86_feature_detected!("avx512f") {
            256
        } else {
            512
        }
    }

    pub(super) fn run<K: Kernel>(bits: u16, kernel: K) -> K::Output {
        match bits.min(max_bits()) {
            // SAFETY: `max_bits` gives 512 only if the processor has AVX-512F.
            512 => unsafe { run_with_avx512(kernel) },
            // SAFETY: `max_bits` gives 256 or more only if the processor has AVX2.
            256 => unsafe { run_with_avx2(kernel) },
            _ => kernel.run::<true>(),
        }
    }
}

#[cfg(not(target_arch = "x86_64"))]
mod dispatch {
    pub(in crate::swarm) fn prefetch(_bytes: &[u8]) {}

    pub(super) fn max_bits() -> u16 {
        128
    }

    pub(super) fn run<K: super::Kernel>(_bits: u16, kernel: K) -> K::Output {
        kernel.run::<true>()
    }
}

pub(super) use dispatch::prefetch;

impl VectorWidth {
    /// Every width, in bits. A width of 0 steps one drone at a time.
    pub const ALL_BITS: [u16; 4] = [0, 128, 256, 512];

    /// The widest that this processor has, up to `bits`.
    pub fn up_to(bits: u16) -> Self {
        let max_bits = bits.min(dispatch::max_bits());
        Self(Self::ALL_BITS.into_iter().rfind(|&bits| bits <= max_bits).unwrap_or(0))
    }

    /// The width in bits, which is one of [`Self::ALL_BITS`].
    pub fn bits(self) -> u16 {
        self.0
    }

    pub(super) fn run<K: Kernel>(self, kernel: K) -> K::Output {
        if self.0 == 0 { kernel.run::<false>() } else { dispatch::run(self.0, kernel) }
    }
}

/// Reads the vector of the drone in `lane`.
#[inline(always)]
pub(super) fn load(rows: &VectorRows, lane: usize) -> Vec3 {
    Vec3::new(rows[0][lane], rows[1][lane], rows[2][lane])
}

/// Writes the vector of the drone in `lane`.
#[inline(always)]
pub(super) fn store(rows: &mut VectorRows, lane: usize, vector: Vec3) {
    rows[0][lane] = vector.x;
    rows[1][lane] = vector.y;
    rows[2][lane] = vector.z;
}
