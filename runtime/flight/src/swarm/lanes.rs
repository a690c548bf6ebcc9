//! Rows of numbers with one lane for each drone, and the choice of instructions that go through them.
//!
//! Each kernel is written once, for one lane and with no branch, and the compiler makes vector code
//! of the loop around it. Rust neither fuses nor reorders arithmetic, so every width gives the same bits.

use glam::Vec3;

/// Two registers of the widest kind. A block's rows then fit in the first cache.
pub(super) const LANES: usize = 32;
pub(super) type Row<T = f32> = [T; LANES];

/// How wide the instructions are.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Width(u16);

/// Something that is compiled for each width.
pub(super) trait Kernel {
    type Output;
    /// It must be `#[inline(always)]`, and so must all that it calls for each lane.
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
mod wide {
    use super::Kernel;

    #[target_feature(enable = "avx2")]
    fn avx2<K: Kernel>(kernel: K) -> K::Output {
        kernel.run::<true>()
    }

    #[target_feature(enable = "avx512f")]
    fn avx512<K: Kernel>(kernel: K) -> K::Output {
        kernel.run::<true>()
    }

    #[inline(always)]
    pub(in crate::swarm) fn prefetch(bytes: &[u8]) {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        // SAFETY: every x86-64 has SSE, and a prefetch is only a hint.
        bytes
            .chunks(64)
            .for_each(|line| unsafe { _mm_prefetch::<_MM_HINT_T1>(line.as_ptr().cast()) });
    }

    pub(super) fn widest() -> u16 {
        match (is_x86_feature_detected!("avx512f"), is_x86_feature_detected!("avx2")) {
            (true, true) => 512,
            (_, true) => 256,
            _ => 128,
        }
    }

    pub(super) fn run<K: Kernel>(bits: u16, kernel: K) -> K::Output {
        match bits.min(widest()) {
            // SAFETY: the processor has just been asked whether it has these instructions.
            512 => unsafe { avx512(kernel) },
            // SAFETY: as above.
            256 => unsafe { avx2(kernel) },
            _ => kernel.run::<true>(),
        }
    }
}

#[cfg(not(target_arch = "x86_64"))]
mod wide {
    pub(in crate::swarm) fn prefetch(_: &[u8]) {}

    pub(super) fn widest() -> u16 {
        128
    }

    pub(super) fn run<K: super::Kernel>(_: u16, kernel: K) -> K::Output {
        kernel.run::<true>()
    }
}

pub(super) use wide::prefetch;

impl Width {
    /// In bits; 0 is one drone at a time.
    pub const ALL: [u16; 4] = [0, 128, 256, 512];

    /// The widest that this processor has, up to `bits`.
    pub fn up_to(bits: u16) -> Self {
        Self(Self::ALL.into_iter().rfind(|&own| own <= bits.min(wide::widest())).unwrap_or(0))
    }

    /// One of [`Self::ALL`].
    pub fn bits(self) -> u16 {
        self.0
    }

    pub(super) fn run<K: Kernel>(self, kernel: K) -> K::Output {
        if self.0 == 0 { kernel.run::<false>() } else { wide::run(self.0, kernel) }
    }
}

/// Unlike `f32::min`, this is one instruction.
#[inline(always)]
pub(super) fn lesser(a: f32, b: f32) -> f32 {
    if a < b { a } else { b }
}

#[inline(always)]
pub(super) fn greater(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

#[inline(always)]
pub(crate) fn clamp(value: f32, least: f32, most: f32) -> f32 {
    lesser(greater(value, least), most)
}

#[inline(always)]
pub(super) fn choose(condition: bool, yes: Vec3, no: Vec3) -> Vec3 {
    let part = |yes: f32, no: f32| if condition { yes } else { no };
    Vec3::new(part(yes.x, no.x), part(yes.y, no.y), part(yes.z, no.z))
}

#[inline(always)]
pub(super) fn get([x, y, z]: &[Row; 3], lane: usize) -> Vec3 {
    Vec3::new(x[lane], y[lane], z[lane])
}

#[inline(always)]
pub(super) fn put([x, y, z]: &mut [Row; 3], lane: usize, vector: Vec3) {
    (x[lane], y[lane], z[lane]) = (vector.x, vector.y, vector.z);
}
