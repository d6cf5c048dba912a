# A project of its own, which uses the installed package as a host would.
cmake_minimum_required(VERSION 3.25)
project(pvjit-hosts LANGUAGES C CXX)

find_package(pvjit REQUIRED)
find_package(LLVM 22.1 REQUIRED CONFIG)
llvm_map_components_to_libnames(llvm_static orcjit asmparser native)
# The others try the default linker, which is slow on these.
list(APPEND llvm_static -fuse-ld=lld "-B${LLVM_TOOLS_BINARY_DIR}")
set(llvm_shared LLVM)
set(pvjit_static pvjit::static)
set(pvjit_shared pvjit::pvjit)

add_library(host OBJECT HostWithLLVM.cpp)
target_include_directories(host SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_link_libraries(host PRIVATE pvjit::pvjit)

enable_testing()
foreach(ours static shared)
  foreach(theirs static shared)
    set(name ${ours}-pvjit-${theirs}-llvm)
    add_executable(${name} $<TARGET_OBJECTS:host>)
    target_link_libraries(${name} PRIVATE ${pvjit_${ours}} ${llvm_${theirs}})
    # As tools that load plugins do. The host's LLVM is then visible to every library.
    set_target_properties(${name} PROPERTIES ENABLE_EXPORTS ON)
    add_test(NAME ${name} COMMAND ${name} "${Python_EXECUTABLE}")
  endforeach()
endforeach()
