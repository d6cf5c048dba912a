// RUN: pvjit-opt %s --py-sink-squares | FileCheck %s

!row = !py.array<Float64, 1, C, origins = 1>
!real = !py.np<Float64>

// CHECK-LABEL: @sunk
// CHECK: py.binary Mul
// CHECK-NEXT: py.binary Pow
// CHECK-NEXT: py.binary Add
func.func @sunk(%x: !py.float, %a: !row, %y: !real, %i: !py.int<u63>) -> !py.float {
  %two = py.constant(2.0 : f64) : !py.float
  %state = py.state [0, 0, 0, 0] []
  %square = py.binary Pow %x, %two or %state : !py.float, !py.float -> !py.float
  %other = py.binary Mul %x, %two : !py.float, !py.float -> !py.float
  %sum = py.binary Add %square, %other : !py.float, !py.float -> !py.float
  py.return %sum : !py.float
}

// Its exit would repeat the store.
// CHECK-LABEL: @not_past_an_effect
// CHECK: py.binary Pow
// CHECK: py.store
func.func @not_past_an_effect(%x: !py.float, %a: !row, %y: !real, %i: !py.int<u63>) -> !py.float {
  %two = py.constant(2.0 : f64) : !py.float
  %state = py.state [0, 0, 0, 0] []
  %square = py.binary Pow %x, %two or %state : !py.float, !py.float -> !py.float
  %other = py.binary Mul %x, %two : !py.float, !py.float -> !py.float
  py.store %y, %a[%i] : !real, !row, !py.int<u63>
  %sum = py.binary Add %square, %other : !py.float, !py.float -> !py.float
  py.return %sum : !py.float
}
