// RUN: pvjit-opt %s --py-tabulate-calls | FileCheck %s

// CHECK-LABEL: @of_a_byte
// CHECK: %[[TABLE:.*]] = py.buffer 1 {py.starts_as_nan}
// CHECK: py.has_next
// CHECK: %[[KEPT:.*]] = py.recorded %[[TABLE]]
// CHECK-NEXT: py.compare Eq %[[KEPT]], %[[KEPT]]
// CHECK: %[[RESULT:.*]] = py.math
// CHECK-NEXT: py.record %[[RESULT]], %[[TABLE]]
func.func @of_a_byte(%a: !py.array<Int8, 1, C, origins = 1>, %n: !py.int<u48>) {
  %start = py.constant(0 : i64) : !py.int<u1>
  %zero = py.widen %start : !py.int<u1> -> !py.int<u63>
  %one = py.constant(1 : i64) : !py.int<u1>
  cf.br ^i_header(%zero : !py.int<u63>)
^i_header(%i: !py.int<u63>):
  %i_more = py.has_next %i, %n : !py.int<u63>, !py.int<u48>
  cf.cond_br %i_more, ^i_body, ^i_done
^i_body:
  %item = py.load %a[%i] : (!py.array<Int8, 1, C, origins = 1>, !py.int<u63>) -> !py.np<Int8>
  %real = py.convert %item : !py.np<Int8> -> !py.float
  %result = py.math "libm.exp"(%real) : (!py.float) -> !py.float
  %i_next = py.binary Add %i, %one {internal} : !py.int<u63>, !py.int<u1> -> !py.int<u63>
  %i_state = py.state [0, 9, 0, 0] []
  py.poll %i_state
  cf.br ^i_header(%i_next : !py.int<u63>)
^i_done:
  return
}

// CHECK-LABEL: @of_two_bytes
// CHECK-NOT: py.buffer
func.func @of_two_bytes(%a: !py.array<Int16, 1, C, origins = 1>, %n: !py.int<u48>) {
  %start = py.constant(0 : i64) : !py.int<u1>
  %zero = py.widen %start : !py.int<u1> -> !py.int<u63>
  %one = py.constant(1 : i64) : !py.int<u1>
  cf.br ^i_header(%zero : !py.int<u63>)
^i_header(%i: !py.int<u63>):
  %i_more = py.has_next %i, %n : !py.int<u63>, !py.int<u48>
  cf.cond_br %i_more, ^i_body, ^i_done
^i_body:
  %item = py.load %a[%i] : (!py.array<Int16, 1, C, origins = 1>, !py.int<u63>) -> !py.np<Int16>
  %real = py.convert %item : !py.np<Int16> -> !py.float
  %result = py.math "libm.exp"(%real) : (!py.float) -> !py.float
  %i_next = py.binary Add %i, %one {internal} : !py.int<u63>, !py.int<u1> -> !py.int<u63>
  %i_state = py.state [0, 9, 0, 0] []
  py.poll %i_state
  cf.br ^i_header(%i_next : !py.int<u63>)
^i_done:
  return
}
