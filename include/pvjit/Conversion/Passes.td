// The passes that lower the py dialect, in the order in which lib/Pipeline/Compiler.cpp runs them.
include "mlir/Pass/PassBase.td"

class LoweringPass<string name, string what> : Pass<name, "::mlir::ModuleOp"> {
  let summary = what;
  let dependentDialects = ["::mlir::LLVM::LLVMDialect", "::mlir::math::MathDialect"];
}

def LowerPy : LoweringPass<"py-lower", "Lower py to arith, math, cf and llvm">;
def WidenLanes : LoweringPass<"py-widen-lanes", "Make vector code of the kernels for lanes"> {
  let options = [
    Option<"hasMaskRegisters", "mask-registers", "bool", "false", "As with AVX-512">,
    Option<"guardedMath", "guarded-math", "bool", "false", "Use vector code for sin and cos">];
}
def FinishLowering : LoweringPass<"py-finish-lowering", "Convert arith, math and cf to llvm">;
def DescribeLines : LoweringPass<"py-describe-lines", "Add Python's names and lines for debuggers">;
