// RUN: pvjit-opt %s --py-fuse-arrays | FileCheck %s
// RUN: pvjit-opt %s --py-fuse-arrays --py-outline-stages | FileCheck %s --check-prefix=STAGES

!given = !py.array<Float64, 1, C, origins = 1>
!made = !py.array<Float64, 1, C, origins = 2>
!real = !py.np<Float64>

// The exit that held the temporary goes back to before it was made, and says where it failed.
// CHECK-LABEL: @fused
// CHECK-NOT: py.collect
// CHECK: %[[SQUARE:.*]] = py.binary Mul
// CHECK: %[[EARLIER:.*]] = py.state [0, 1, 1, 0] [0](%arg0 {{.*}}blame = array<i32: 0, 2>
// CHECK-NEXT: py.reduce Sum %[[SQUARE]]{{.*}} or %[[EARLIER]]
// STAGES-LABEL: @fused
// STAGES-NOT: py.new_array
// STAGES: py.stages Sum [@stage.{{[0-9]+}}](%arg0)
func.func @fused(%a: !given, %n: !py.int<u48>) -> !real {
  %first = py.state [0, 1, 1, 0] [0] (%a : !given)
  %x = py.element %a : (!given) -> !real
  %square = py.binary Mul %x, %x : !real, !real -> !real
  %squares = py.collect %square [%n] or %first : (!real, !py.int<u48>, !py.state) -> !made
  %second = py.state [0, 2, 1, 0] [0] (%squares : !made)
  %y = py.element %squares : (!made) -> !real
  %sum = py.reduce Sum %y [%n] C or %second : (!real, !py.int<u48>, !py.state) -> !real
  py.return %sum : !real
}

// A store in between could not be undone, and changes the operand.
// CHECK-LABEL: @kept
// CHECK: py.collect
// CHECK: py.store
// CHECK-NOT: blame
// STAGES-LABEL: @kept
// STAGES: %[[NEW:.*]] = py.new_array Empty
// STAGES-NEXT: py.stages None {{.*}} into %[[NEW]]
// STAGES: py.stages Sum [](%[[NEW]])
func.func @kept(%a: !given, %n: !py.int<u48>, %i: !py.int<u48>, %value: !real) -> !real {
  %first = py.state [0, 1, 1, 0] [0] (%a : !given)
  %x = py.element %a : (!given) -> !real
  %square = py.binary Mul %x, %x : !real, !real -> !real
  %squares = py.collect %square [%n] or %first : (!real, !py.int<u48>, !py.state) -> !made
  py.store %value, %a[%i] : !real, !given, !py.int<u48>
  %second = py.state [0, 2, 1, 0] [0] (%squares : !made)
  %y = py.element %squares : (!made) -> !real
  %sum = py.reduce Sum %y [%n] C or %second : (!real, !py.int<u48>, !py.state) -> !real
  py.return %sum : !real
}
