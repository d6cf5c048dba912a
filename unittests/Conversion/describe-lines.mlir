// RUN: pvjit-opt %s --py-describe-lines --mlir-print-debuginfo | FileCheck %s

// An inlined function gets a scope of its own. The column, which is not Python's, goes.
// CHECK-DAG: di_subprogram<{{.*}}name = "outer"{{.*}}line = 3
// CHECK-DAG: di_subprogram<{{.*}}name = "inner"{{.*}}line = 8
// CHECK-DAG: loc("model.py":8:0)
// CHECK-DAG: loc(callsite(
llvm.func @entry(%x: f64) -> f64 {
  %sum = llvm.fadd %x, %x : f64 loc(callsite("inner"("model.py":8:7) at "outer"("model.py":3:0)))
  llvm.return %sum : f64 loc("outer"("model.py":4:0))
}
