// RUN: pvjit-opt %s --py-insert-reference-counts | FileCheck %s

// The caller keeps its arguments alive, but is owed a reference to the result.
// CHECK-LABEL: @argument
// CHECK-NEXT: py.retain %arg0
// CHECK-NEXT: py.return %arg0
func.func @argument(%o: !py.object) -> !py.object {
  py.return %o : !py.object
}

// A temporary is released after its last use, or by the exit if that use raises.
// CHECK-LABEL: @temporary
// CHECK-NEXT: %[[BOX:.*]] = py.box
// CHECK-NEXT: %[[STATE:.*]] = py.state {{.*}} owning(%[[BOX]] : !py.object)
// CHECK-NEXT: %[[RESULT:.*]] = py.primitive Length(%[[BOX]]) or %[[STATE]]
// CHECK-NEXT: py.release %[[BOX]]
// CHECK-NEXT: py.return %[[RESULT]]
func.func @temporary(%x: !py.float) -> !py.object {
  %o = py.box %x : !py.float
  %s = py.state [0, 0, 0, 0] []
  %r = py.primitive Length(%o) or %s : (!py.object) -> !py.object
  py.return %r : !py.object
}

// CHECK-LABEL: @one_branch
// CHECK-NEXT: %[[BOX:.*]] = py.box
// CHECK-NEXT: cf.cond_br
// CHECK-NEXT: ^bb1:
// CHECK-NEXT: py.return %[[BOX]]
// CHECK-NEXT: ^bb2:
// CHECK-NEXT: py.release %[[BOX]]
// CHECK-NEXT: py.retain %arg1
// CHECK-NEXT: py.return %arg1
func.func @one_branch(%c: i1, %other: !py.object, %x: !py.float) -> !py.object {
  %o = py.box %x : !py.float
  cf.cond_br %c, ^used, ^unused
^used:
  py.return %o : !py.object
^unused:
  py.return %other : !py.object
}

// A finaliser must not run before CPython would run it.
// CHECK-LABEL: @kept_alive
// CHECK-NEXT: %[[BOX:.*]] = py.box
// CHECK-NEXT: py.unary
// CHECK-NEXT: py.release %[[BOX]]
// CHECK-NEXT: py.return
func.func @kept_alive(%x: !py.float) -> !py.float {
  %o = py.box %x : !py.float
  %r = py.unary Neg %x : !py.float -> !py.float
  py.keep_alive %o : !py.object
  py.return %r : !py.float
}

!grid = !py.array<Int8, 2, C, origins = 1>
!row = !py.array<Int8, 1, C, origins = 1, mayBeView = true>
// A row has no count of its own, and keeps its array alive.
// CHECK-LABEL: @row
// CHECK: %[[GRID:.*]] = py.new_array
// CHECK-NEXT: py.view
// CHECK-NEXT: py.load
// CHECK-NEXT: py.release %[[GRID]]
// CHECK-NEXT: py.return
func.func @row(%i: !py.int<u8>) -> !py.np<Int8> {
  %s = py.state [0, 0, 0, 0] []
  %grid = py.new_array Zeros [%i, %i] or %s : (!py.int<u8>, !py.int<u8>, !py.state) -> !grid
  %row = py.view %grid[%i] : (!grid, !py.int<u8>) -> !row
  %x = py.load %row[%i] : (!row, !py.int<u8>) -> !py.np<Int8>
  py.return %x : !py.np<Int8>
}
