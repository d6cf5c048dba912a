// RUN: pvjit-opt %s --py-order-foreign-accesses | FileCheck %s
// RUN: pvjit-opt %s --py-order-foreign-accesses --py-lower | FileCheck %s --check-prefix=LOWERED

// Bit 43 is for foreign memory.
!mapped = !py.array<Float64, 1, C, origins = 8796093022209>
!other = !py.array<Float64, 1, C, origins = 8796093022210>
!real = !py.np<Float64>

// out[i] = a[i]. The load moves, and the store may meet it.
// CHECK-LABEL: @copy
// CHECK: py.load %arg1[%{{[0-9]+}}] :
// CHECK: py.store {{.*}} {py.in_order}
// LOWERED-LABEL: @copy
// LOWERED-NOT: llvm.load volatile {{.*}} f64
// LOWERED: llvm.store volatile
func.func @copy(%out: !mapped, %a: !other, %n: !py.int<u48>, %x: !real) -> !real {
  %zero = py.constant(0 : i64) : !py.int<u63>
  %one = py.constant(1 : i64) : !py.int<u1>
  cf.br ^header(%zero : !py.int<u63>)
^header(%i: !py.int<u63>):
  %more = py.has_next %i, %n : !py.int<u63>, !py.int<u48>
  cf.cond_br %more, ^body, ^done
^body:
  %next = py.binary Add %i, %one {internal} : !py.int<u63>, !py.int<u1> -> !py.int<u63>
  %item = py.load %a[%i] : (!other, !py.int<u63>) -> !real
  py.store %item, %out[%i] : !real, !mapped, !py.int<u63>
  cf.br ^header(%next : !py.int<u63>)
^done:
  py.return %x : !real
}

// while a[n] == x: pass
// CHECK-LABEL: @wait
// CHECK: py.load {{.*}} {py.watched}
// CHECK: py.poll {{.*}} {py.rereads}
// LOWERED-LABEL: @wait
// LOWERED: llvm.load volatile {{.*}} f64
// LOWERED: llvm.fence
func.func @wait(%a: !mapped, %n: !py.int<u48>, %x: !real) -> !real {
  cf.br ^header
^header:
  %item = py.load %a[%n] : (!mapped, !py.int<u48>) -> !real
  %same = py.compare Eq %item, %x : !real, !real
  cf.cond_br %same, ^body, ^done
^body:
  %state = py.state [0, 1, 0, 0] []
  py.poll %state
  cf.br ^header
^done:
  py.return %item : !real
}
