#pragma once

/// Compiles a function once for each width of vector, with what is inlined into it. The loader
/// chooses.
#ifdef __x86_64__
#define PVJIT_FOR_EACH_VECTOR_WIDTH [[gnu::target_clones("avx512bw", "avx2", "default")]]
/// The same, for a function that needs a fused multiply-add.
#define PVJIT_FOR_EACH_FUSED_WIDTH [[gnu::target_clones("avx512f", "fma", "default")]]
#else
#define PVJIT_FOR_EACH_VECTOR_WIDTH
#define PVJIT_FOR_EACH_FUSED_WIDTH
#endif
#define PVJIT_INLINED [[gnu::always_inline]] inline
