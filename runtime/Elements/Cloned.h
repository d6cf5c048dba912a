#pragma once

/// Compiles a function once for each width of vector, with what is inlined into it. The loader
/// chooses.
#ifdef __x86_64__
#define PVJIT_FOR_EACH_VECTOR_WIDTH [[gnu::target_clones("avx512bw", "avx2", "default")]]
#else
#define PVJIT_FOR_EACH_VECTOR_WIDTH
#endif
#define PVJIT_INLINED [[gnu::always_inline]] inline
