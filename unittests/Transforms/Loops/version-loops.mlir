// RUN: pvjit-opt %s --py-version-loops --py-remove-dead-code | FileCheck %s

!bytes = !py.array<Int8, 1, C, origins = 1>

// The fast body runs a strip with no check and no poll, then hands over to the checked one.
// CHECK-LABEL: @fill
// CHECK: py.dim %arg0[0]
// CHECK: cf.cond_br {{.*}} weights([1000, 1])
// CHECK: %[[STRIP_END:.*]] = py.select
// CHECK: py.has_next %{{[0-9]+}}, %[[STRIP_END]]
// CHECK: py.index %{{[0-9]+}} in %{{[0-9]+}} :
// CHECK-NEXT: py.store
// CHECK-NEXT: cf.br
// CHECK: py.has_next %{{[0-9]+}}, %arg1
// CHECK: py.index %{{[0-9]+}} in %{{[0-9]+}} or
// CHECK-NEXT: py.store
// CHECK-NEXT: py.state
// CHECK-NEXT: py.poll
func.func @fill(%a: !bytes, %n: !py.int<u48>, %x: !py.np<Int8>) -> !py.np<Int8> {
  %zero = py.constant(0 : i64) : !py.int<u63>
  %one = py.constant(1 : i64) : !py.int<u1>
  cf.br ^header(%zero : !py.int<u63>)
^header(%i: !py.int<u63>):
  %more = py.has_next %i, %n : !py.int<u63>, !py.int<u48>
  cf.cond_br %more, ^body, ^done
^body:
  %next = py.binary Add %i, %one {internal} : !py.int<u63>, !py.int<u1> -> !py.int<u63>
  %length = py.dim %a[0] : (!bytes) -> !py.int<u48>
  %before = py.state [0, 1, 0, 0] []
  %at = py.index %i in %length or %before : !py.int<u63>, !py.int<u48> -> !py.int<u48>
  py.store %x, %a[%at] : !py.np<Int8>, !bytes, !py.int<u48>
  %after = py.state [0, 2, 0, 0] []
  py.poll %after
  cf.br ^header(%next : !py.int<u63>)
^done:
  py.return %x : !py.np<Int8>
}

// A short loop only loses its poll.
// CHECK-LABEL: @short
// CHECK-NOT: py.store
// CHECK: py.index {{.*}} or
// CHECK-NEXT: py.store
// CHECK-NEXT: cf.br
// CHECK-NOT: py.store
func.func @short(%a: !bytes, %x: !py.np<Int8>) -> !py.np<Int8> {
  %n = py.constant(3 : i64) : !py.int<u48>
  %zero = py.constant(0 : i64) : !py.int<u63>
  %one = py.constant(1 : i64) : !py.int<u1>
  cf.br ^header(%zero : !py.int<u63>)
^header(%i: !py.int<u63>):
  %more = py.has_next %i, %n : !py.int<u63>, !py.int<u48>
  cf.cond_br %more, ^body, ^done
^body:
  %next = py.binary Add %i, %one {internal} : !py.int<u63>, !py.int<u1> -> !py.int<u63>
  %length = py.dim %a[0] : (!bytes) -> !py.int<u48>
  %before = py.state [0, 1, 0, 0] []
  %at = py.index %i in %length or %before : !py.int<u63>, !py.int<u48> -> !py.int<u48>
  py.store %x, %a[%at] : !py.np<Int8>, !bytes, !py.int<u48>
  %after = py.state [0, 2, 0, 0] []
  py.poll %after
  cf.br ^header(%next : !py.int<u63>)
^done:
  py.return %x : !py.np<Int8>
}

// A loop that calls out is left alone.
// CHECK-LABEL: @slow
// CHECK-NOT: py.store
// CHECK: py.index {{.*}} or
// CHECK-NEXT: py.store
// CHECK-NEXT: py.primitive
// CHECK: py.poll
// CHECK-NOT: py.store
func.func @slow(%a: !bytes, %n: !py.int<u48>, %x: !py.np<Int8>, %o: !py.object) -> !py.np<Int8> {
  %zero = py.constant(0 : i64) : !py.int<u63>
  %one = py.constant(1 : i64) : !py.int<u1>
  cf.br ^header(%zero : !py.int<u63>)
^header(%i: !py.int<u63>):
  %more = py.has_next %i, %n : !py.int<u63>, !py.int<u48>
  cf.cond_br %more, ^body, ^done
^body:
  %next = py.binary Add %i, %one {internal} : !py.int<u63>, !py.int<u1> -> !py.int<u63>
  %length = py.dim %a[0] : (!bytes) -> !py.int<u48>
  %before = py.state [0, 1, 0, 0] []
  %at = py.index %i in %length or %before : !py.int<u63>, !py.int<u48> -> !py.int<u48>
  py.store %x, %a[%at] : !py.np<Int8>, !bytes, !py.int<u48>
  %r = py.primitive Call(%o) or %before : (!py.object) -> !py.object
  %after = py.state [0, 2, 0, 0] []
  py.poll %after
  cf.br ^header(%next : !py.int<u63>)
^done:
  py.return %x : !py.np<Int8>
}
