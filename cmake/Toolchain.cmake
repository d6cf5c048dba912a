# Clang alone: GCC 12's -fipa-modref loses the writes of a lambda that llvm::map_to_vector calls.
# CXX is not consulted, because pip's build sets it to Python's own compiler.
set(PVJIT_TOOLCHAIN "" CACHE PATH "A conda environment with Clang, MLIR and a sysroot, to build with")
if(PVJIT_TOOLCHAIN)
  # Under these names Clang finds the sysroot, so that the result runs with an old glibc.
  set(CMAKE_C_COMPILER "${PVJIT_TOOLCHAIN}/bin/x86_64-conda-linux-gnu-clang")
  set(CMAKE_CXX_COMPILER "${PVJIT_TOOLCHAIN}/bin/x86_64-conda-linux-gnu-clang++")
  list(PREPEND CMAKE_PREFIX_PATH "${PVJIT_TOOLCHAIN}")
  set(PVJIT_LLD "${PVJIT_TOOLCHAIN}/bin/ld.lld")
elseif(NOT DEFINED CMAKE_CXX_COMPILER)
  find_program(PVJIT_CLANG clang-22)
  find_program(PVJIT_CLANGXX clang++-22)
  if(PVJIT_CLANG AND PVJIT_CLANGXX)
    set(CMAKE_C_COMPILER "${PVJIT_CLANG}")
    set(CMAKE_CXX_COMPILER "${PVJIT_CLANGXX}")
  endif()
endif()

find_program(PVJIT_CCACHE ccache)
if(PVJIT_CCACHE AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER
      "${CMAKE_COMMAND}" -E env CCACHE_SLOPPINESS=pch_defines,time_macros "${PVJIT_CCACHE}")
endif()
