// RUN: pvjit-opt %s --py-prepare-divisors | FileCheck %s

// CHECK-LABEL: @only_an_invariant_divisor
// CHECK: py.binary Mod {{.*}}py.invariant_divisor
// CHECK-NOT: py.invariant_divisor
func.func @only_an_invariant_divisor(%n: !py.int<u48>) {
  %start = py.constant(0 : i64) : !py.int<u1>
  %zero = py.widen %start : !py.int<u1> -> !py.int<u63>
  %one = py.constant(1 : i64) : !py.int<u1>
  %length = py.constant(7 : i64) : !py.int<u48>
  cf.br ^i_header(%zero : !py.int<u63>)
^i_header(%i: !py.int<u63>):
  %i_more = py.has_next %i, %n : !py.int<u63>, !py.int<u48>
  cf.cond_br %i_more, ^i_body, ^i_done
^i_body:
  %state = py.state [0, 1, 0, 0] []
  %invariant = py.binary Mod %i, %n or %state : !py.int<u63>, !py.int<u48> -> !py.int<u48>
  %varying = py.binary Mod %n, %i or %state : !py.int<u48>, !py.int<u63> -> !py.int<u63>
  %constant = py.binary Mod %i, %length : !py.int<u63>, !py.int<u48> -> !py.int<u48>
  %i_next = py.binary Add %i, %one {internal} : !py.int<u63>, !py.int<u1> -> !py.int<u63>
  %i_state = py.state [0, 9, 0, 0] []
  py.poll %i_state
  cf.br ^i_header(%i_next : !py.int<u63>)
^i_done:
  return
}
