// RUN: pvjit-opt %s --py-lower --py-finish-lowering | FileCheck %s \
// RUN:   --implicit-check-not=fastmath --implicit-check-not=intr.fm \
// RUN:   --implicit-check-not=arith. --implicit-check-not=math. --implicit-check-not=cf.

// CPython rounds after each operator.
// CHECK-LABEL: @multiply_add
// CHECK: %[[PRODUCT:.*]] = llvm.fmul
// CHECK: llvm.fadd %[[PRODUCT]],
func.func @multiply_add(%a: !py.float, %b: !py.float) -> !py.float {
  %product = py.binary Mul %a, %b : !py.float, !py.float -> !py.float
  %r = py.binary Add %product, %b : !py.float, !py.float -> !py.float
  py.return %r : !py.float
}

// The fused operations only decide whether the plain product can stand in for libm's pow.
// CHECK-LABEL: @square
// CHECK: %[[SQUARE:.*]] = llvm.fmul %[[X:arg[0-9]+]], %[[X]]
// CHECK: %[[ERROR:.*]] = llvm.intr.fma(%[[X]], %[[X]],
// CHECK: %[[MARGIN:.*]] = llvm.mlir.constant(1.0288{{[0-9]*}} : f64)
// CHECK: %[[NUDGED:.*]] = llvm.intr.fma(%[[ERROR]], %[[MARGIN]], %[[SQUARE]])
// CHECK: llvm.fcmp "oeq" %[[NUDGED]], %[[SQUARE]]
// CHECK: llvm.cond_br
// CHECK: llvm.br ^{{.*}}(%[[SQUARE]] : f64)
// CHECK: llvm.call @libm.pow(%[[X]],
// CHECK: llvm.call @pvjit.exit
func.func @square(%x: !py.float) -> !py.float {
  %two = py.constant(2.0 : f64) : !py.float
  %s = py.state [0, 3, 0, 1] [0](%x : !py.float)
  %r = py.binary Pow %x, %two or %s : !py.float, !py.float -> !py.float
  py.return %r : !py.float
}

// Two products would round twice.
// CHECK-LABEL: @cube
// CHECK-NOT: llvm.fmul
// CHECK: llvm.call @libm.pow
func.func @cube(%x: !py.float) -> !py.float {
  %three = py.constant(3.0 : f64) : !py.float
  %s = py.state [0, 3, 0, 1] [0](%x : !py.float)
  %r = py.binary Pow %x, %three or %s : !py.float, !py.float -> !py.float
  py.return %r : !py.float
}
