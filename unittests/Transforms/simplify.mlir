// RUN: pvjit-opt %s --py-simplify | FileCheck %s

// CHECK-LABEL: @folded_and_merged
// CHECK: %[[EQUAL:.*]] = py.primitive StrEquals
// CHECK-NOT: py.select
// CHECK-NOT: StrEquals
// CHECK: py.guard %[[EQUAL]]
// CHECK-NEXT: py.return %[[EQUAL]]
func.func @folded_and_merged(%a: !py.object, %b: !py.object, %c: i1) -> i1 {
  %one = py.constant(1 : i64) : !py.int<u1>
  %two = py.binary Add %one, %one : !py.int<u1>, !py.int<u1> -> !py.int<u2>
  %holds = py.compare Lt %one, %two : !py.int<u1>, !py.int<u2>
  %first = py.primitive StrEquals(%a, %b) : (!py.object, !py.object) -> i1
  %chosen = py.select %holds, %first, %c : i1
  %state = py.state [0, 0, 0, 0] []
  py.guard %chosen or %state Error
  %second = py.primitive StrEquals(%a, %b) : (!py.object, !py.object) -> i1
  py.return %second : i1
}

// `is` could tell each of these from its twin.
// CHECK-LABEL: @identities
// CHECK-COUNT-2: py.binary Mul
// CHECK-COUNT-2: py.box
// CHECK-COUNT-2: py.pack
func.func @identities(%x: !py.float, %o: !py.object) {
  %exists = py.primitive Exists(%o) : (!py.object) -> i1
  %a = py.binary Mul %x, %x : !py.float, !py.float -> !py.float
  %b = py.binary Mul %x, %x : !py.float, !py.float -> !py.float
  %c = py.box %x : !py.float
  %d = py.box %x : !py.float
  %e = py.pack(%x) : (!py.float) -> !py.tuple<!py.float>
  %f = py.pack(%x) : (!py.float) -> !py.tuple<!py.float>
  %state = py.state [0, 0, 6, 0] [0, 1, 2, 3, 4, 5] (%a, %b, %c, %d, %e, %f
      : !py.float, !py.float, !py.object, !py.object, !py.tuple<!py.float>, !py.tuple<!py.float>)
  py.exit %state Unsupported
}
