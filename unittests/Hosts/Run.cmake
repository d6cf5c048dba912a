# Installs the build in TREE to a prefix of its own, then builds and runs the hosts against it.
set(work "${TREE}/hosts")
file(REMOVE_RECURSE "${work}")

function(run)
  execute_process(COMMAND ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

run("${CMAKE_COMMAND}" --install "${TREE}" --prefix "${work}/prefix" --component Unspecified)
run("${CMAKE_COMMAND}" --install "${TREE}" --prefix "${work}/prefix" --component static)
run("${CMAKE_COMMAND}" -S "${CMAKE_CURRENT_LIST_DIR}" -B "${work}/build" -G Ninja
    "-Dpvjit_DIR=${work}/prefix/pvjit/lib/cmake/pvjit" "-DLLVM_DIR=${LLVM_DIR}" "-DPython_EXECUTABLE=${PYTHON}")
run("${CMAKE_COMMAND}" --build "${work}/build")
run("${CMAKE_CTEST_COMMAND}" --test-dir "${work}/build" --output-on-failure --no-tests=error)
file(REMOVE_RECURSE "${work}")
