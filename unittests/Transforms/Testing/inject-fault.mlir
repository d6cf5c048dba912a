// RUN: pvjit-opt %s --py-inject-fault=fault=add-to-sub | FileCheck %s
// RUN: not pvjit-opt %s --py-inject-fault=fault=typo 2>&1 | FileCheck %s --check-prefix=UNKNOWN

// UNKNOWN: unknown fault 'typo'

func.func @additions(%x: !py.float, %i: !py.int<u8>, %o: !py.object) -> !py.float {
  // CHECK: py.binary Sub %arg0
  %sum = py.binary Add %x, %x : !py.float, !py.float -> !py.float
  // CHECK-NEXT: py.binary Mul
  %product = py.binary Mul %x, %x : !py.float, !py.float -> !py.float
  // A loop whose counter ran backwards would never end.
  // CHECK-NEXT: py.binary Add %arg1
  %next = py.binary Add %i, %i {internal} : !py.int<u8>, !py.int<u8> -> !py.int<u9>
  %s = py.state [0, 0, 0, 0] []
  // 0 is NB_ADD and 10 is NB_SUBTRACT.
  // CHECK: %[[ADD:.*]] = py.constant(0
  %add = py.constant(0 : i64) : !py.int<u1>
  // CHECK-NEXT: %[[SUBTRACT:.*]] = py.constant(10
  // CHECK-NEXT: py.primitive Binary(%[[SUBTRACT]],
  %a = py.primitive Binary(%add, %o, %o) or %s : (!py.int<u1>, !py.object, !py.object) -> !py.object
  // CHECK-NEXT: %[[SUBTRACT:.*]] = py.constant(10
  // CHECK-NEXT: py.primitive InPlace(%[[SUBTRACT]],
  %b = py.primitive InPlace(%add, %o, %o) or %s : (!py.int<u1>, !py.object, !py.object) -> !py.object
  // CHECK-NEXT: py.primitive Compare(%[[ADD]],
  %c = py.primitive Compare(%add, %o, %o) or %s : (!py.int<u1>, !py.object, !py.object) -> !py.object
  py.return %sum : !py.float
}
