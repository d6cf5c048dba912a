# libpvjit.so, the extension module, and what is installed with them.
find_package(Python 3.11...<3.16 REQUIRED COMPONENTS Interpreter)
# Asked for a libpython that is not there, FindPython takes another version's, and then fails whole.
execute_process(COMMAND "${Python_EXECUTABLE}" -c "import sysconfig; print(sysconfig.get_config_var('LIBDIR'))"
                OUTPUT_VARIABLE python_libraries OUTPUT_STRIP_TRAILING_WHITESPACE)
file(GLOB libpython "${python_libraries}/libpython${Python_VERSION_MAJOR}.${Python_VERSION_MINOR}*")
if(libpython)
  set(embedding OPTIONAL_COMPONENTS Development.Embed)
endif()
find_package(Python 3.11...<3.16 REQUIRED COMPONENTS Interpreter Development.Module NumPy ${embedding})

find_library(PVJIT_SECCOMP seccomp)
if(NOT PVJIT_SECCOMP)
  message(FATAL_ERROR "pvjit needs libseccomp. ${PVJIT_HOW_TO_INSTALL}")
endif()

find_path(PVJIT_XBYAK xbyak/xbyak.h)
if(NOT PVJIT_XBYAK)
  message(FATAL_ERROR "pvjit needs Xbyak. ${PVJIT_HOW_TO_INSTALL}")
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS runtime/*.cpp runtime/*.c guards/*.cpp jit/*.cpp)
list(FILTER sources EXCLUDE REGEX "jit/Python/Extension.cpp$")
add_library(pvjit-runtime OBJECT ${sources})
target_compile_definitions(pvjit-runtime PRIVATE PVJIT_VERSION="${PROJECT_VERSION}")
target_include_directories(pvjit-runtime PRIVATE include jit runtime)
target_include_directories(pvjit-runtime SYSTEM PRIVATE "${PVJIT_XBYAK}")
# A call passes through a few lines of each of these, so they are optimised as one. Only Clang's own
# linker can do that.
if((PVJIT_TOOLCHAIN OR PVJIT_LLD MATCHES "lld-22$") AND NOT PVJIT_SANITIZE)
  file(GLOB call_path guards/*.cpp runtime/CPython/Primitives/*.c runtime/Helpers/*.cpp
       jit/Baseline/*.cpp jit/Baseline/Generic/*.cpp)
  list(APPEND call_path
    jit/Dispatch/Dispatch.cpp jit/Dispatch/Resumption.cpp jit/Dispatch/Trampoline.cpp
    jit/Dispatch/VersionActivation.cpp jit/Python/JitFunction.cpp
    runtime/CPython/Allocator.c runtime/CPython/CodeObjects.cpp runtime/CPython/Evaluation.cpp
    runtime/CPython/Frames.cpp runtime/CPython/InterpreterFields.c runtime/CPython/Objects.cpp
    runtime/CPython/Threads.cpp runtime/CPython/Tools.cpp
    runtime/Frames/Activation.cpp runtime/Frames/MachineStack.cpp runtime/Frames/ShownFrames.cpp
    runtime/NumPy/Allocation.cpp runtime/NumPy/Arrays.cpp runtime/NumPy/DTypes.cpp
    runtime/NumPy/Loading.cpp runtime/NumPy/Ownership.cpp runtime/NumPy/Warnings.cpp
    runtime/Values/Values.cpp)
  set_source_files_properties(
    ${call_path} PROPERTIES COMPILE_OPTIONS -flto)
endif()
target_compile_options(pvjit-runtime PRIVATE -fno-plt -fno-semantic-interposition)

# The small primitives are embedded as bitcode too, for LLVM to inline into generated code.
set(inlined "${PROJECT_SOURCE_DIR}/runtime/CPython/Primitives/Inlined.c")
list(TRANSFORM Python_INCLUDE_DIRS PREPEND -isystem OUTPUT_VARIABLE python_includes)
get_target_property(core_includes pvjit-core INTERFACE_INCLUDE_DIRECTORIES)
list(TRANSFORM core_includes PREPEND -I)
add_custom_command(OUTPUT Inlined.inc DEPENDS "${inlined}" $<TARGET_NAME_IF_EXISTS:pvjit-generated> DEPFILE Inlined.bc.d
  COMMAND "${CMAKE_C_COMPILER}" -O2 -DNDEBUG -fPIC -fno-exceptions -fno-asynchronous-unwind-tables -emit-llvm -MD -MF Inlined.bc.d -MT Inlined.inc
          ${python_includes} ${core_includes} "-I${PROJECT_SOURCE_DIR}/runtime" -c "${inlined}" -o Inlined.bc
  COMMAND "${CMAKE_COMMAND}" -DINPUT=Inlined.bc -DOUTPUT=Inlined.inc -P "${PROJECT_SOURCE_DIR}/cmake/BytesAsList.cmake")
target_sources(pvjit-runtime PRIVATE "${PROJECT_BINARY_DIR}/Inlined.inc")
target_include_directories(pvjit-runtime PRIVATE "${PROJECT_BINARY_DIR}")
target_link_libraries(pvjit-runtime PRIVATE pvjit-core Python::Module Python::NumPy "${PVJIT_SECCOMP}" ${CMAKE_DL_LIBS})
target_precompile_headers(pvjit-runtime PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${PROJECT_SOURCE_DIR}/jit/Precompiled.h>")

add_library(pvjit SHARED)
target_link_libraries(pvjit PRIVATE pvjit-runtime)
# With the system's libstdc++ loaded first, a conda Python cannot import packages that need its own.
target_link_options(pvjit PRIVATE -static-libstdc++ -static-libgcc LINKER:--as-needed LINKER:-Bsymbolic LINKER:--build-id
                    "LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/Exports.map")
# See runtime/Threads/Shutdown.cpp.
target_link_options(pvjit PRIVATE LINKER:--wrap=__gxx_personality_v0 LINKER:--wrap=__cxa_atexit LINKER:-z,nodelete)

python_add_library(_native MODULE WITH_SOABI jit/Python/Extension.cpp)
target_include_directories(_native PRIVATE include)
target_link_libraries(_native PRIVATE pvjit)
target_link_options(_native PRIVATE LINKER:--as-needed)
set_target_properties(_native PROPERTIES INSTALL_RPATH "$ORIGIN/lib")

install(TARGETS _native DESTINATION pvjit)
install(TARGETS pvjit DESTINATION pvjit/lib)
install(FILES include/pvjit/Engine.h include/pvjit/Record.h DESTINATION pvjit/include/pvjit)

if(PVJIT_STATIC OR (PVJIT_TESTS AND NOT PVJIT_SANITIZE))
  include(cmake/StaticLibrary.cmake)
endif()

include(CMakePackageConfigHelpers)
configure_file(cmake/pvjitConfig.cmake.in pvjitConfig.cmake @ONLY)
write_basic_package_version_file(pvjitConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES "${PROJECT_BINARY_DIR}/pvjitConfig.cmake" "${PROJECT_BINARY_DIR}/pvjitConfigVersion.cmake"
        DESTINATION pvjit/lib/cmake/pvjit)
