if(NOT TARGET Python::Python)
  return()
endif()

enable_testing()
find_package(benchmark REQUIRED)
add_executable(pvjit-benchmarks EngineBenchmarks.cpp CallBenchmarks.cpp)
target_link_libraries(pvjit-benchmarks PRIVATE pvjit-host benchmark::benchmark_main)

# Google Benchmark 1.8 began to want a unit, which earlier versions reject.
set(briefly 0.001)
if(benchmark_VERSION VERSION_GREATER_EQUAL 1.8)
  set(briefly 0.001s)
endif()
add_test(NAME benchmarks.smoke COMMAND pvjit-benchmarks --benchmark_min_time=${briefly})
# A benchmark's error does not change the program's exit status.
set_tests_properties(benchmarks.smoke PROPERTIES FAIL_REGULAR_EXPRESSION "ERROR OCCURRED")
