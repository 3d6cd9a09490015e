//! Run-time selection of SIMD instruction sets.

/// Compiles a function for AVX-512, for AVX2 and for the baseline target, and selects the best
/// version for the processor at run time.
macro_rules! multiversioned {
    ($function:item) => {
        #[multiversion::multiversion(targets(
            "x86_64+avx512f+avx512bw+avx512dq+avx512vl+bmi2+popcnt",
            "x86_64+avx2+bmi2+popcnt"
        ))]
        $function
    };
}
pub(crate) use multiversioned;
