if(PVJIT_TESTS AND NOT PVJIT_CORE_DIR)
  add_executable(pvjit-opt pvjit-opt/pvjit-opt.cpp)
  target_link_libraries(pvjit-opt PRIVATE MLIROptLib pvjit-core)
  set_target_properties(pvjit-opt PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
endif()

if(TARGET Python::Python)
  add_executable(pvjit-compile pvjit-compile/pvjit-compile.cpp)
  target_include_directories(pvjit-compile PRIVATE "${PROJECT_SOURCE_DIR}/include")
  target_link_libraries(pvjit-compile PRIVATE pvjit Python::Python)
  # An old system's libstdc++ lacks some of what the toolchain's has.
  target_link_options(pvjit-compile PRIVATE -static-libstdc++ -static-libgcc)
  set(packages "$ORIGIN/../lib/python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR}")
  set_target_properties(pvjit-compile PROPERTIES INSTALL_RPATH
    "${packages}/site-packages/pvjit/lib;${packages}/dist-packages/pvjit/lib;${Python_LIBRARY_DIRS}")
  if(SKBUILD_SCRIPTS_DIR)
    install(TARGETS pvjit-compile DESTINATION "${SKBUILD_SCRIPTS_DIR}")
  endif()
endif()
