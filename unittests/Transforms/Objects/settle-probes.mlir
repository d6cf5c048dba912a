// RUN: pvjit-opt %s --py-settle-probes=draft | FileCheck %s

// CHECK-LABEL: @counts_calls_and_turns
// CHECK: py.observe [0, 3]
// CHECK-NEXT: cf.br
// CHECK: py.observe [0, 3]
// CHECK-NEXT: py.poll
func.func @counts_calls_and_turns() {
  cf.br ^loop
^loop:
  %state = py.state [0, 0, 0, 0] []
  py.poll %state
  cf.br ^loop
}
