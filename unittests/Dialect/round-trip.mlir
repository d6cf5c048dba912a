// RUN: pvjit-opt %s | pvjit-opt | FileCheck %s
// RUN: pvjit-opt %s --mlir-print-op-generic | pvjit-opt | FileCheck %s

// CHECK: @scalars(!py.unbound, !py.none, !py.object, !py.float, !py.complex, !py.known<7>, !py.int<s64>, !py.int<u8>, !py.np<Float32>)
func.func private @scalars(!py.unbound, !py.none, !py.object, !py.float, !py.complex, !py.known<7>, !py.int<s64>, !py.int<u8>, !py.np<Float32>)

// CHECK: @arrays(!py.array<Int8, 1, C, origins = 1>, !py.array<Bool, 3, Strided, origins = 6, writable = false, mayBeView = true>)
func.func private @arrays(!py.array<Int8, 1, C, origins = 1, writable = true>, !py.array<Bool, 3, Strided, origins = 6, writable = false, mayBeView = true>)

// CHECK: @composites(!py.tuple<>, !py.tuple<i1, !py.tuple<!py.float>>, !py.lazy<Method, 3, !py.object>, !py.union<!py.none, !py.float>)
func.func private @composites(!py.tuple<>, !py.tuple<i1, !py.tuple<!py.float>>, !py.lazy<Method, 3, !py.object>, !py.union<!py.none, !py.float>)

// CHECK-LABEL: @exits
func.func @exits(%n: !py.int<s64>, %o: !py.object) {
  // CHECK-NEXT: %0 = py.state [0, 3, 2, 1] [0, -1, 1](%arg0, %arg1 : !py.int<s64>, !py.object) owning(%arg1 : !py.object)
  %s = py.state [0, 3, 2, 1] [0, -1, 1](%n, %o : !py.int<s64>, !py.object) owning(%o : !py.object)
  // CHECK-NEXT: %1 = py.binary Add %arg0, %arg0 or %0 {internal} : !py.int<s64>, !py.int<s64> -> !py.int<s64>
  %sum = py.binary Add %n, %n or %s {internal} : !py.int<s64>, !py.int<s64> -> !py.int<s64>
  // CHECK-NEXT: %2 = py.compare Le %arg0, %1 : !py.int<s64>, !py.int<s64>
  %ok = py.compare Le %n, %sum : !py.int<s64>, !py.int<s64>
  // CHECK-NEXT: py.guard %2 or %0 Overflow
  py.guard %ok or %s Overflow
  // CHECK-NEXT: py.unbox %arg1 or %0 : !py.float
  %x = py.unbox %o or %s : !py.float
  // A quiet call may be repeated, so the state outlasts it.
  // CHECK-NEXT: py.primitive Tuple(%arg1, %arg1) or %0 {quiet}
  %t = py.primitive Tuple(%o, %o) or %s {quiet} : (!py.object, !py.object) -> !py.object
  // CHECK-NEXT: py.exit %0 Unsupported
  py.exit %s Unsupported
}

!grid = !py.array<Int8, 2, F, origins = 1>
// CHECK-LABEL: @elements
func.func @elements(%a: !grid, %i: !py.int<u8>) -> !py.tuple<!py.np<Int8>> {
  // CHECK-NEXT: %0 = py.load %arg0[%arg1, %arg1] : (!py.array<Int8, 2, F, origins = 1>, !py.int<u8>, !py.int<u8>) -> !py.np<Int8>
  %x = py.load %a[%i, %i] : (!grid, !py.int<u8>, !py.int<u8>) -> !py.np<Int8>
  // CHECK-NEXT: py.store %0, %arg0[%arg1, %arg1] : !py.np<Int8>,
  py.store %x, %a[%i, %i] : !py.np<Int8>, !grid, !py.int<u8>, !py.int<u8>
  // CHECK-NEXT: %1 = py.pack(%0) {object = 9 : i32} : (!py.np<Int8>) -> !py.tuple<!py.np<Int8>>
  %t = py.pack(%x) {object = 9 : i32} : (!py.np<Int8>) -> !py.tuple<!py.np<Int8>>
  // CHECK-NEXT: py.return %1 : !py.tuple<!py.np<Int8>>
  py.return %t : !py.tuple<!py.np<Int8>>
}
