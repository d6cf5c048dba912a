// RUN: pvjit-opt %s --py-version-nests | FileCheck %s

!grid = !py.array<Float64, 2, C, origins = 2>
!real = !py.np<Float64>

// The copy has neither checks nor polls, and the checked nest stays.
// CHECK-LABEL: @linear
// CHECK: py.dry_run
// CHECK: py.succeeded
// CHECK: py.index %{{[0-9]+}} in %{{[0-9]+}} :
// CHECK-NEXT: py.index %{{[0-9]+}} in %{{[0-9]+}} :
// CHECK-NEXT: py.store
// CHECK: py.index {{.*}} or
// CHECK: py.store
// CHECK: py.poll
func.func @linear(%g: !grid, %n: !py.int<u48>, %x: !real) {
  %start = py.constant(0 : i64) : !py.int<u1>
  %zero = py.widen %start : !py.int<u1> -> !py.int<u63>
  %one = py.constant(1 : i64) : !py.int<u1>
  cf.br ^i_header(%zero : !py.int<u63>)
^i_header(%i: !py.int<u63>):
  %i_more = py.has_next %i, %n : !py.int<u63>, !py.int<u48>
  cf.cond_br %i_more, ^i_body, ^i_done
^i_body:
  cf.br ^j_header(%zero : !py.int<u63>)
^j_header(%j: !py.int<u63>):
  %j_more = py.has_next %j, %n : !py.int<u63>, !py.int<u48>
  cf.cond_br %j_more, ^j_body, ^j_done
^j_body:
  %state = py.state [0, 1, 0, 0] []
  %width = py.dim %g[1] : (!grid) -> !py.int<u48>
  %k = py.binary Add %j, %one : !py.int<u63>, !py.int<u1> -> !py.int<u63>
  %row = py.index %i in %width or %state : !py.int<u63>, !py.int<u48> -> !py.int<u48>
  %column = py.index %k in %width or %state : !py.int<u63>, !py.int<u48> -> !py.int<u48>
  py.store %x, %g[%row, %column] : !real, !grid, !py.int<u48>, !py.int<u48>
  %j_next = py.binary Add %j, %one {internal} : !py.int<u63>, !py.int<u1> -> !py.int<u63>
  %j_state = py.state [0, 9, 0, 0] []
  py.poll %j_state
  cf.br ^j_header(%j_next : !py.int<u63>)
^j_done:
  %i_next = py.binary Add %i, %one {internal} : !py.int<u63>, !py.int<u1> -> !py.int<u63>
  %i_state = py.state [0, 9, 0, 0] []
  py.poll %i_state
  cf.br ^i_header(%i_next : !py.int<u63>)
^i_done:
  return
}

// CHECK-LABEL: @not_linear
// CHECK-NOT: py.dry_run
// CHECK: py.store
// CHECK-NOT: py.store
func.func @not_linear(%g: !grid, %n: !py.int<u48>, %x: !real) {
  %start = py.constant(0 : i64) : !py.int<u1>
  %zero = py.widen %start : !py.int<u1> -> !py.int<u63>
  %one = py.constant(1 : i64) : !py.int<u1>
  cf.br ^i_header(%zero : !py.int<u63>)
^i_header(%i: !py.int<u63>):
  %i_more = py.has_next %i, %n : !py.int<u63>, !py.int<u48>
  cf.cond_br %i_more, ^i_body, ^i_done
^i_body:
  cf.br ^j_header(%zero : !py.int<u63>)
^j_header(%j: !py.int<u63>):
  %j_more = py.has_next %j, %n : !py.int<u63>, !py.int<u48>
  cf.cond_br %j_more, ^j_body, ^j_done
^j_body:
  %state = py.state [0, 1, 0, 0] []
  %width = py.dim %g[1] : (!grid) -> !py.int<u48>
  %k = py.binary Xor %j, %i : !py.int<u63>, !py.int<u63> -> !py.int<u63>
  %row = py.index %i in %width or %state : !py.int<u63>, !py.int<u48> -> !py.int<u48>
  %column = py.index %k in %width or %state : !py.int<u63>, !py.int<u48> -> !py.int<u48>
  py.store %x, %g[%row, %column] : !real, !grid, !py.int<u48>, !py.int<u48>
  %j_next = py.binary Add %j, %one {internal} : !py.int<u63>, !py.int<u1> -> !py.int<u63>
  %j_state = py.state [0, 9, 0, 0] []
  py.poll %j_state
  cf.br ^j_header(%j_next : !py.int<u63>)
^j_done:
  %i_next = py.binary Add %i, %one {internal} : !py.int<u63>, !py.int<u1> -> !py.int<u63>
  %i_state = py.state [0, 9, 0, 0] []
  py.poll %i_state
  cf.br ^i_header(%i_next : !py.int<u63>)
^i_done:
  return
}
