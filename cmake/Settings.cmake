set(PVJIT_HOW_TO_INSTALL "On Debian, this installs all that it needs:
  sudo apt-get install clang-22 lld-22 llvm-22-dev libmlir-22-dev mlir-22-tools libfmt-dev libseccomp-dev libxbyak-dev libzstd-dev zlib1g-dev")
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  message(FATAL_ERROR "pvjit needs clang++-22. ${PVJIT_HOW_TO_INSTALL}")
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

# The runtime's float helpers must round as CPython's do, so nothing may be fused.
add_compile_options(-Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers
                    -ffp-contract=off -ffunction-sections -fdata-sections)
add_compile_options("SHELL:-Xclang -fno-pch-timestamp")

if(PVJIT_SANITIZE)
  # LLVM's own libraries and generated code lack what the vptr and function checks read.
  set(sanitizers -fsanitize=address,undefined -fno-sanitize=vptr,function -fno-sanitize-recover=all)
  add_compile_options(${sanitizers} -O1 -g1 -fno-omit-frame-pointer)
  execute_process(COMMAND "${CMAKE_CXX_COMPILER}" -print-file-name=libclang_rt.asan-x86_64.so
                  OUTPUT_VARIABLE asan OUTPUT_STRIP_TRAILING_WHITESPACE)
  cmake_path(GET asan PARENT_PATH asan_folder)
  add_link_options(${sanitizers} -shared-libsan "LINKER:-rpath,${asan_folder}")
endif()

find_program(PVJIT_LLD NAMES ld.lld-22 ld.lld)
if(PVJIT_LLD)
  add_link_options("--ld-path=${PVJIT_LLD}")
endif()
add_link_options(LINKER:--gc-sections)
# The archives that are linked in bring megabytes of it.
if(CMAKE_BUILD_TYPE STREQUAL "Release" AND NOT PVJIT_SANITIZE)
  add_link_options(LINKER:--strip-debug)
endif()
if(PVJIT_TOOLCHAIN)
  # Before glibc 2.34 threads are a library of their own. libpython may be from a newer one.
  add_link_options(-pthread LINKER:--allow-shlib-undefined)
endif()

find_package(fmt)
if(NOT fmt_FOUND)
  message(FATAL_ERROR "pvjit needs the fmt library. ${PVJIT_HOW_TO_INSTALL}")
endif()
