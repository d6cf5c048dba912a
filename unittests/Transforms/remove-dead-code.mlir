// RUN: pvjit-opt %s --py-remove-dead-code | FileCheck %s

// A division that may raise stays, though its result is unused.
// CHECK-LABEL: @unused
// CHECK-NEXT: py.state [0, 2,
// CHECK-NEXT: py.binary Div
// CHECK-NEXT: py.return
func.func @unused(%x: !py.float) -> !py.float {
  %idle = py.state [0, 1, 0, 0] []
  %sum = py.binary Add %x, %x : !py.float, !py.float -> !py.float
  %boxed = py.box %sum : !py.float
  %s = py.state [0, 2, 0, 0] []
  %ratio = py.binary Div %x, %x or %s : !py.float, !py.float -> !py.float
  py.return %x : !py.float
}

// CHECK-LABEL: @blocks
// CHECK-NEXT: cf.br ^bb1{{$}}
// CHECK-NEXT: ^bb1:
// CHECK-NEXT: py.return
// CHECK-NEXT: }
func.func @blocks(%x: !py.float) -> !py.float {
  cf.br ^next(%x : !py.float)
^next(%unused: !py.float):
  py.return %x : !py.float
^unreachable:
  py.return %x : !py.float
}

// `is` can tell equal tuples apart.
// CHECK-LABEL: @equal_tuples
// CHECK-COUNT-2: py.pack
func.func @equal_tuples(%x: i1) -> i1 {
  %a = py.pack(%x) : (i1) -> !py.tuple<i1>
  %b = py.pack(%x) : (i1) -> !py.tuple<i1>
  %first = py.box %a : !py.tuple<i1>
  %second = py.box %b : !py.tuple<i1>
  %same = py.same %first, %second
  py.return %same : i1
}
