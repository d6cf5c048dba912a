find_package(GTest REQUIRED)
include(GoogleTest)

if(NOT PVJIT_CORE_DIR)
  add_executable(pvjit-core-tests Bytecode/BytecodeTest.cpp Dialect/LatticeTest.cpp
                 Frontend/FakeHost.cpp Frontend/FrontendTest.cpp
                 Jit/Tiering/PolicyTest.cpp ../jit/Tiering/Policy.cpp
                 Pipeline/CodeCacheTest.cpp Pipeline/ControlGroupTest.cpp
                 Runtime/Elements/SinesTest.cpp ../runtime/Elements/Sines.cpp)
  target_include_directories(pvjit-core-tests PRIVATE ../jit ../lib ../runtime)
  target_link_libraries(pvjit-core-tests PRIVATE pvjit-core GTest::gtest_main)
  gtest_discover_tests(pvjit-core-tests DISCOVERY_MODE PRE_TEST)

  add_subdirectory(Fuzzers)

  find_program(PVJIT_LIT lit REQUIRED)
  foreach(suite Conversion Dialect Transforms)
    add_test(NAME lit.${suite}
      COMMAND "${PVJIT_LIT}" --verbose "-Dbuild=${PROJECT_BINARY_DIR}"
              "-Dllvm_tools=${LLVM_TOOLS_BINARY_DIR}" "${CMAKE_CURRENT_SOURCE_DIR}/${suite}")
  endforeach()
endif()

if(TARGET Python::Python)
  # Hosts that call nothing in libpython still need it loaded, for libpvjit.so.
  add_library(pvjit-host INTERFACE)
  target_include_directories(pvjit-host INTERFACE "${PROJECT_SOURCE_DIR}/include")
  target_compile_definitions(pvjit-host INTERFACE PVJIT_PYTHON="${Python_EXECUTABLE}")
  target_link_libraries(pvjit-host INTERFACE pvjit Python::Python)
  target_link_options(pvjit-host INTERFACE LINKER:--no-as-needed)

  add_executable(pvjit-engine-tests Jit/Embedding/EngineTest.cpp Jit/Embedding/BoundTest.cpp)
  target_link_libraries(pvjit-engine-tests PRIVATE pvjit-host GTest::gtest_main)
  # No folder can be made there, so every test compiles afresh.
  gtest_discover_tests(pvjit-engine-tests DISCOVERY_MODE PRE_TEST
                       PROPERTIES TIMEOUT 120 ENVIRONMENT PVJIT_CACHE_DIR=/dev/null)

  add_executable(pvjit-example-host "${PROJECT_SOURCE_DIR}/examples/embedding/host.cpp")
  target_link_libraries(pvjit-example-host PRIVATE pvjit-host)
  add_test(NAME example.embedding COMMAND pvjit-example-host
           "${PROJECT_SOURCE_DIR}/examples/embedding/option.py" "${Python_EXECUTABLE}")
  set_tests_properties(example.embedding PROPERTIES
    ENVIRONMENT "PVJIT_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache")

  if(NOT PVJIT_SANITIZE)
    add_test(NAME hosts.with-llvm
      COMMAND "${CMAKE_COMMAND}" "-DTREE=${PROJECT_BINARY_DIR}" "-DLLVM_DIR=${LLVM_DIR}"
              "-DPYTHON=${Python_EXECUTABLE}" -P "${CMAKE_CURRENT_SOURCE_DIR}/Hosts/Run.cmake")
    set_tests_properties(hosts.with-llvm PROPERTIES ENVIRONMENT PVJIT_CACHE_DIR=/dev/null)
  endif()
elseif(PVJIT_RUNTIME)
  # So that ctest says what was left out.
  add_test(NAME embedding.needs-libpython COMMAND "${CMAKE_COMMAND}" -E echo skipped)
  set_tests_properties(embedding.needs-libpython PROPERTIES SKIP_REGULAR_EXPRESSION skipped)
endif()
