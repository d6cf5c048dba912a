# Defines pvjit-llvm: LLVM and MLIR, linked statically. That imports several times quicker than the
# shared libraries and keeps their symbols away from a host that has its own LLVM.
find_package(MLIR CONFIG HINTS /usr/lib/llvm-22/lib/cmake/mlir)
if(NOT MLIR_FOUND OR NOT LLVM_VERSION_MAJOR EQUAL 22)
  message(FATAL_ERROR "pvjit needs LLVM and MLIR 22. ${PVJIT_HOW_TO_INSTALL}")
endif()

# Distributions point MLIR's archives at the shared libLLVM.
foreach(library IN LISTS MLIR_ALL_LIBS MLIR_EXPORTED_TARGETS)
  get_target_property(dependencies ${library} INTERFACE_LINK_LIBRARIES)
  if(dependencies)
    list(REMOVE_ITEM dependencies LLVM)
    set_target_properties(${library} PROPERTIES INTERFACE_LINK_LIBRARIES "${dependencies}")
  endif()
endforeach()

llvm_map_components_to_libnames(PVJIT_LLVM_LIBS linker orcdebugging orcjit passes native frontendopenmp)
add_library(pvjit-llvm INTERFACE IMPORTED)
target_include_directories(pvjit-llvm INTERFACE ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS})
target_link_libraries(pvjit-llvm INTERFACE
  MLIRAffineAnalysis MLIRAffineUtils MLIRArithToLLVM MLIRControlFlowToLLVM MLIRMathToLLVM MLIRFuncDialect MLIRTransforms
  MLIRBuiltinToLLVMIRTranslation MLIRLLVMToLLVMIRTranslation MLIRTargetLLVMIRExport
  ${PVJIT_LLVM_LIBS} fmt::fmt-header-only)
