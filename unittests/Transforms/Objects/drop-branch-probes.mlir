// RUN: pvjit-opt %s --py-drop-branch-probes | FileCheck %s

// CHECK-LABEL: @keeps_the_other_probes
// CHECK-NEXT: py.observe [0, 0]
// CHECK-NEXT: py.observe [0, 1]
// CHECK-NEXT: cf.br
func.func @keeps_the_other_probes() {
  py.observe [0, 0]()
  py.observe [0, 1]()
  py.observe [0, 2]()
  cf.br ^loop
^loop:
  cf.br ^loop
}
