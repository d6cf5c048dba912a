// RUN: pvjit-opt %s --py-drop-remembered | FileCheck %s

!int = !py.int<s64>
!mark = !py.lazy<Remembered, 1, !py.none>

// CHECK-LABEL: @keeps_only_what_a_later_block_shows
// CHECK-NOT: as 0
// CHECK: py.remember %arg0 as 1
// CHECK: ^bb1
// CHECK-NOT: py.remember
func.func @keeps_only_what_a_later_block_shows(%n: !int) -> !int {
  %mark = py.constant : !mark
  py.remember %n as 0 : !int
  py.remember %n as 1 : !int
  cf.br ^next
^next:
  %state = py.state [0, 0, 1, 0] [0](%mark : !mark)
  py.poll %state
  py.remember %n as 1 : !int
  py.return %n : !int
}
