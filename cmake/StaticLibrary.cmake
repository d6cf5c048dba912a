# libpvjit.a: one object that holds LLVM and MLIR too. All its symbols but the API's and the
# primitives' are local, so they cannot meet those of a host's own LLVM.
find_program(PVJIT_OBJCOPY llvm-objcopy HINTS "${LLVM_TOOLS_BINARY_DIR}" REQUIRED)
file(GLOB archives "${LLVM_LIBRARY_DIR}/libLLVM*.a" "${LLVM_LIBRARY_DIR}/libMLIR*.a")
add_custom_command(OUTPUT libpvjit.a DEPENDS pvjit-runtime pvjit-core "$<TARGET_OBJECTS:pvjit-runtime>"
  COMMAND "${PVJIT_LLD}" --relocatable --force-group-allocation --wrap=__gxx_personality_v0 -o pvjit.o
          "$<FILTER:$<TARGET_OBJECTS:pvjit-runtime>,EXCLUDE,\\.pch$>" "$<TARGET_FILE:pvjit-core>" ${archives}
  COMMAND "${PVJIT_OBJCOPY}" --wildcard -G _ZN5pvjit* -G _ZNK5pvjit* -G pvjit[A-Z]* pvjit.o
  COMMAND "${CMAKE_AR}" crs libpvjit.a pvjit.o
  COMMAND "${CMAKE_COMMAND}" -E rm pvjit.o
  COMMAND_EXPAND_LISTS VERBATIM COMMENT "Merging libpvjit.a")
add_custom_target(pvjit-static ALL DEPENDS libpvjit.a)

# It would double the size of a wheel.
if(NOT PVJIT_STATIC)
  set(only_on_request EXCLUDE_FROM_ALL COMPONENT static)
endif()
install(FILES "${PROJECT_BINARY_DIR}/libpvjit.a" DESTINATION pvjit/lib ${only_on_request})
