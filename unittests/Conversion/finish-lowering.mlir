// RUN: pvjit-opt %s --py-lower --py-finish-lowering | FileCheck %s --implicit-check-not=arith. --implicit-check-not=cf. --implicit-check-not=math.

// CHECK-LABEL: llvm.func internal @root
// CHECK: llvm.intr.sqrt
// CHECK: llvm.cond_br
// CHECK: llvm.fdiv
func.func @root(%x: !py.float) -> !py.float {
  %state = py.state [0, 0, 0, 0] []
  %root = py.unary Sqrt %x : !py.float -> !py.float
  %quotient = py.binary Div %x, %root or %state : !py.float, !py.float -> !py.float
  py.return %quotient : !py.float
}
