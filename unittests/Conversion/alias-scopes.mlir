// RUN: pvjit-opt %s --py-lower --py-finish-lowering | FileCheck %s

!first = !py.array<Float64, 1, C, origins = 1>
!second = !py.array<Float64, 1, C, origins = 2>
!either = !py.array<Float64, 1, C, origins = 3>
!index = !py.int<u48>
!element = !py.np<Float64>

// CHECK-LABEL: @disjoint
// CHECK: llvm.load {{.*}} {alias_scopes = [#[[SECOND:[a-z_0-9]+]]], noalias_scopes = [#[[FIRST:[a-z_0-9]+]]]}
// CHECK: llvm.store {{.*}} {alias_scopes = [#[[FIRST]]], noalias_scopes = [#[[SECOND]]]}
func.func @disjoint(%out: !first, %in: !second, %i: !index) -> !element {
  %x = py.load %in[%i] : (!second, !index) -> !element
  py.store %x, %out[%i] : !element, !first, !index
  py.return %x : !element
}

// An array that may be either one is in both scopes, and promises nothing.
// CHECK-LABEL: @merged
// CHECK: llvm.load {{.*}} {alias_scopes = [#[[FIRST]], #[[SECOND]]]{{(, noalias_scopes = \[\])?}}}
func.func @merged(%in: !either, %i: !index) -> !element {
  %x = py.load %in[%i] : (!either, !index) -> !element
  py.return %x : !element
}
