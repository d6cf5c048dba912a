// RUN: pvjit-opt %s --py-reorder-nests --verify-diagnostics | FileCheck %s

!grid = !py.array<Float64, 2, C, origins = 2>
!real = !py.np<Float64>

// Each nest is a copy with no checks, which hands its position back to a checked loop.

// The old outer position becomes the innermost.
// CHECK-LABEL: @down_columns
// CHECK: ^{{.*}}(%[[OUTER:[0-9]+]]: !py.int<s64>):
// CHECK: ^{{.*}}(%[[INNER:[0-9]+]]: !py.int<s64>):
// CHECK: %[[COLUMN:[0-9]+]] = py.convert %[[INNER]]
// CHECK: %[[ROW:[0-9]+]] = py.convert %[[OUTER]]
// CHECK: py.store {{.*}}[%[[ROW]], %[[COLUMN]]]
func.func @down_columns(%g: !grid, %n: !py.int<u48>, %x: !real) {
  %start = py.constant(0 : i64) : !py.int<u1>
  %zero = py.widen %start : !py.int<u1> -> !py.int<u63>
  %one = py.constant(1 : i64) : !py.int<u1>
  cf.br ^i_header(%zero : !py.int<u63>)
^i_header(%i: !py.int<u63>):
  %i_more = py.has_next %i, %n : !py.int<u63>, !py.int<u48>
  // expected-remark @+1 {{interchanged with an inner loop}}
  cf.cond_br %i_more, ^i_body, ^i_done(%i : !py.int<u63>)
^i_body:
  cf.br ^j_header(%zero : !py.int<u63>)
^j_header(%j: !py.int<u63>):
  %j_more = py.has_next %j, %n : !py.int<u63>, !py.int<u48>
  cf.cond_br %j_more, ^j_body, ^j_done
^j_body:
  py.store %x, %g[%j, %i] : !real, !grid, !py.int<u63>, !py.int<u63>
  %j_next = py.binary Add %j, %one {internal} : !py.int<u63>, !py.int<u1> -> !py.int<u63>
  cf.br ^j_header(%j_next : !py.int<u63>)
^j_done:
  %i_next = py.binary Add %i, %one {internal} : !py.int<u63>, !py.int<u1> -> !py.int<u63>
  cf.br ^i_header(%i_next : !py.int<u63>)
^i_done(%reached: !py.int<u63>):
  return
}

// CHECK-LABEL: @along_rows
// CHECK-NOT: py.dry_run
// CHECK: return
func.func @along_rows(%g: !grid, %n: !py.int<u48>, %x: !real) {
  %start = py.constant(0 : i64) : !py.int<u1>
  %zero = py.widen %start : !py.int<u1> -> !py.int<u63>
  %one = py.constant(1 : i64) : !py.int<u1>
  cf.br ^i_header(%zero : !py.int<u63>)
^i_header(%i: !py.int<u63>):
  %i_more = py.has_next %i, %n : !py.int<u63>, !py.int<u48>
  cf.cond_br %i_more, ^i_body, ^i_done(%i : !py.int<u63>)
^i_body:
  cf.br ^j_header(%zero : !py.int<u63>)
^j_header(%j: !py.int<u63>):
  %j_more = py.has_next %j, %n : !py.int<u63>, !py.int<u48>
  cf.cond_br %j_more, ^j_body, ^j_done
^j_body:
  py.store %x, %g[%i, %j] : !real, !grid, !py.int<u63>, !py.int<u63>
  %j_next = py.binary Add %j, %one {internal} : !py.int<u63>, !py.int<u1> -> !py.int<u63>
  cf.br ^j_header(%j_next : !py.int<u63>)
^j_done:
  %i_next = py.binary Add %i, %one {internal} : !py.int<u63>, !py.int<u1> -> !py.int<u63>
  cf.br ^i_header(%i_next : !py.int<u63>)
^i_done(%reached: !py.int<u63>):
  return
}
