// RUN: pvjit-opt %s --py-unroll-loops | FileCheck %s

!row = !py.array<Float64, 1, C, origins = 1>
!real = !py.np<Float64>

// CHECK-LABEL: @three_times
// CHECK-COUNT-3: py.store
// CHECK-NOT: py.store
// CHECK-NOT: py.poll
// CHECK: return
func.func @three_times(%a: !row, %x: !real) {
  %start = py.constant(0 : i64) : !py.int<u1>
  %zero = py.widen %start : !py.int<u1> -> !py.int<u63>
  %one = py.constant(1 : i64) : !py.int<u1>
  %length = py.constant(3 : i64) : !py.int<u48>
  cf.br ^i_header(%zero : !py.int<u63>)
^i_header(%i: !py.int<u63>):
  %i_more = py.has_next %i, %length : !py.int<u63>, !py.int<u48>
  cf.cond_br %i_more, ^i_body, ^i_done
^i_body:
  py.store %x, %a[%i] : !real, !row, !py.int<u63>
  %i_next = py.binary Add %i, %one {internal} : !py.int<u63>, !py.int<u1> -> !py.int<u63>
  %i_state = py.state [0, 9, 0, 0] []
  py.poll %i_state
  cf.br ^i_header(%i_next : !py.int<u63>)
^i_done:
  return
}

// CHECK-LABEL: @too_long
// CHECK: py.has_next
// CHECK: py.store
// CHECK-NOT: py.store
// CHECK: py.poll
func.func @too_long(%a: !row, %x: !real) {
  %start = py.constant(0 : i64) : !py.int<u1>
  %zero = py.widen %start : !py.int<u1> -> !py.int<u63>
  %one = py.constant(1 : i64) : !py.int<u1>
  %length = py.constant(100 : i64) : !py.int<u48>
  cf.br ^i_header(%zero : !py.int<u63>)
^i_header(%i: !py.int<u63>):
  %i_more = py.has_next %i, %length : !py.int<u63>, !py.int<u48>
  cf.cond_br %i_more, ^i_body, ^i_done
^i_body:
  py.store %x, %a[%i] : !real, !row, !py.int<u63>
  %i_next = py.binary Add %i, %one {internal} : !py.int<u63>, !py.int<u1> -> !py.int<u63>
  %i_state = py.state [0, 9, 0, 0] []
  py.poll %i_state
  cf.br ^i_header(%i_next : !py.int<u63>)
^i_done:
  return
}
