// RUN: pvjit-opt %s --py-fuse-loops | FileCheck %s

!row = !py.array<Float64, 1, C, origins = 1>
!grid = !py.array<Float64, 2, C, origins = 2>
!real = !py.np<Float64>

// The second loop reads only what the same iteration of the first has written.
// CHECK-LABEL: @same_element
// CHECK-COUNT-2: py.has_next
// CHECK-NOT: py.has_next
// CHECK: return
func.func @same_element(%a: !row, %g: !grid, %n: !py.int<u48>, %x: !real) {
  %start = py.constant(0 : i64) : !py.int<u1>
  %zero = py.widen %start : !py.int<u1> -> !py.int<u63>
  %one = py.constant(1 : i64) : !py.int<u1>
  cf.br ^r_header(%zero : !py.int<u63>)
^r_header(%r: !py.int<u63>):
  %r_more = py.has_next %r, %n : !py.int<u63>, !py.int<u48>
  cf.cond_br %r_more, ^r_body, ^r_done
^r_body:
  cf.br ^i_header(%zero : !py.int<u63>)
^i_header(%i: !py.int<u63>):
  %i_more = py.has_next %i, %n : !py.int<u63>, !py.int<u48>
  cf.cond_br %i_more, ^i_body, ^i_done
^i_body:
  py.store %x, %a[%i] : !real, !row, !py.int<u63>
  %i_next = py.binary Add %i, %one {internal} : !py.int<u63>, !py.int<u1> -> !py.int<u63>
  cf.br ^i_header(%i_next : !py.int<u63>)
^i_done:
  cf.br ^j_header(%zero : !py.int<u63>)
^j_header(%j: !py.int<u63>):
  %j_more = py.has_next %j, %n : !py.int<u63>, !py.int<u48>
  cf.cond_br %j_more, ^j_body, ^j_done
^j_body:
  %y = py.load %a[%j] : (!row, !py.int<u63>) -> !real
  py.store %y, %g[%r, %j] : !real, !grid, !py.int<u63>, !py.int<u63>
  %j_next = py.binary Add %j, %one {internal} : !py.int<u63>, !py.int<u1> -> !py.int<u63>
  cf.br ^j_header(%j_next : !py.int<u63>)
^j_done:
  %r_next = py.binary Add %r, %one {internal} : !py.int<u63>, !py.int<u1> -> !py.int<u63>
  cf.br ^r_header(%r_next : !py.int<u63>)
^r_done:
  return
}

// CHECK-LABEL: @later_element
// CHECK-COUNT-3: py.has_next
func.func @later_element(%a: !row, %g: !grid, %n: !py.int<u48>, %x: !real) {
  %start = py.constant(0 : i64) : !py.int<u1>
  %zero = py.widen %start : !py.int<u1> -> !py.int<u63>
  %one = py.constant(1 : i64) : !py.int<u1>
  cf.br ^r_header(%zero : !py.int<u63>)
^r_header(%r: !py.int<u63>):
  %r_more = py.has_next %r, %n : !py.int<u63>, !py.int<u48>
  cf.cond_br %r_more, ^r_body, ^r_done
^r_body:
  cf.br ^i_header(%zero : !py.int<u63>)
^i_header(%i: !py.int<u63>):
  %i_more = py.has_next %i, %n : !py.int<u63>, !py.int<u48>
  cf.cond_br %i_more, ^i_body, ^i_done
^i_body:
  py.store %x, %a[%i] : !real, !row, !py.int<u63>
  %i_next = py.binary Add %i, %one {internal} : !py.int<u63>, !py.int<u1> -> !py.int<u63>
  cf.br ^i_header(%i_next : !py.int<u63>)
^i_done:
  cf.br ^j_header(%zero : !py.int<u63>)
^j_header(%j: !py.int<u63>):
  %j_more = py.has_next %j, %n : !py.int<u63>, !py.int<u48>
  cf.cond_br %j_more, ^j_body, ^j_done
^j_body:
  %k = py.binary Add %j, %one : !py.int<u63>, !py.int<u1> -> !py.int<u63>
  %y = py.load %a[%k] : (!row, !py.int<u63>) -> !real
  py.store %y, %g[%r, %j] : !real, !grid, !py.int<u63>, !py.int<u63>
  %j_next = py.binary Add %j, %one {internal} : !py.int<u63>, !py.int<u1> -> !py.int<u63>
  cf.br ^j_header(%j_next : !py.int<u63>)
^j_done:
  %r_next = py.binary Add %r, %one {internal} : !py.int<u63>, !py.int<u1> -> !py.int<u63>
  cf.br ^r_header(%r_next : !py.int<u63>)
^r_done:
  return
}
