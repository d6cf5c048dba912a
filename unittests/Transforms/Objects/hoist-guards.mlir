// RUN: pvjit-opt %s --py-hoist-guards | FileCheck %s --implicit-check-not=py.loop_header

// Appending to a list changes neither a class nor an attribute. After a poll, which may have, the
// loop goes through the guards again.
// CHECK-LABEL: @hoisted
// CHECK: cf.br ^[[LANDING:bb[0-9]+]]
// CHECK: ^[[LANDING]](%[[I:.*]]: !py.int<u63>):
// CHECK-NEXT: %[[ENTRY:.*]] = py.state [0, 0, 1, 0] [0](%[[I]]
// CHECK-NEXT: %[[IS_POINT:.*]] = py.primitive HasClass
// CHECK-NEXT: py.expect %[[IS_POINT]] or %[[ENTRY]]
// CHECK-NEXT: py.primitive Attribute
// CHECK-NEXT: py.primitive Exists
// CHECK-NEXT: py.expect {{.*}} or %[[ENTRY]]
// CHECK-NEXT: cf.br ^[[HEADER:bb[0-9]+]]
// CHECK: py.has_next
// CHECK-NOT: py.expect
// CHECK: py.primitive Append
// CHECK: py.no_interrupt
// CHECK: cf.br ^[[HEADER]]
// CHECK: py.poll
// CHECK-NEXT: cf.br ^[[LANDING]]
func.func @hoisted(%o: !py.object, %class: !py.object, %place: !py.int<s64>, %list: !py.object, %n: !py.int<u48>, %c: i1) {
  %zero = py.constant(0 : i64) : !py.int<u63>
  %one = py.constant(1 : i64) : !py.int<u1>
  cf.br ^header(%zero : !py.int<u63>)
^header(%i: !py.int<u63>):
  %entry = py.state [0, 0, 1, 0] [0] (%i : !py.int<u63>)
  py.loop_header %entry
  %more = py.has_next %i, %n : !py.int<u63>, !py.int<u48>
  cf.cond_br %more, ^body, ^done
^body:
  %state = py.state [0, 1, 0, 0] []
  %isPoint = py.primitive HasClass(%o, %class) : (!py.object, !py.object) -> i1
  py.expect %isPoint or %state [0, 4](%o) : !py.object
  %x = py.primitive Attribute(%o, %place) : (!py.object, !py.int<s64>) -> !py.object
  %isThere = py.primitive Exists(%x) : (!py.object) -> i1
  py.expect %isThere or %state [0, 4]()
  py.primitive Append(%list, %x) : (!py.object, !py.object) -> ()
  %next = py.binary Add %i, %one {internal} : !py.int<u63>, !py.int<u1> -> !py.int<u63>
  %again = py.state [0, 0, 1, 0] [0] (%next : !py.int<u63>)
  py.poll %again
  cf.br ^header(%next : !py.int<u63>)
^done:
  return
}

// The call may assign to `o.__class__`.
// CHECK-LABEL: @kept_for_a_call
// CHECK-NOT: py.expect
// CHECK: py.has_next
// CHECK: %[[IS_POINT:.*]] = py.primitive HasClass
// CHECK-NEXT: py.expect %[[IS_POINT]]
// CHECK: py.primitive Call
// CHECK-NOT: py.no_interrupt
// CHECK: py.poll
func.func @kept_for_a_call(%o: !py.object, %class: !py.object, %place: !py.int<s64>, %list: !py.object, %n: !py.int<u48>, %c: i1) {
  %zero = py.constant(0 : i64) : !py.int<u63>
  %one = py.constant(1 : i64) : !py.int<u1>
  cf.br ^header(%zero : !py.int<u63>)
^header(%i: !py.int<u63>):
  %entry = py.state [0, 0, 1, 0] [0] (%i : !py.int<u63>)
  py.loop_header %entry
  %more = py.has_next %i, %n : !py.int<u63>, !py.int<u48>
  cf.cond_br %more, ^body, ^done
^body:
  %state = py.state [0, 1, 0, 0] []
  %isPoint = py.primitive HasClass(%o, %class) : (!py.object, !py.object) -> i1
  py.expect %isPoint or %state [0, 4](%o) : !py.object
  %x = py.primitive Attribute(%o, %place) : (!py.object, !py.int<s64>) -> !py.object
  %isThere = py.primitive Exists(%x) : (!py.object) -> i1
  py.expect %isThere or %state [0, 4]()
  %result = py.primitive Call(%x) or %state : (!py.object) -> !py.object
  %next = py.binary Add %i, %one {internal} : !py.int<u63>, !py.int<u1> -> !py.int<u63>
  %again = py.state [0, 0, 1, 0] [0] (%next : !py.int<u63>)
  py.poll %again
  cf.br ^header(%next : !py.int<u63>)
^done:
  return
}

// CHECK-LABEL: @attribute_is_written
// CHECK: py.primitive HasClass
// CHECK-NEXT: py.expect
// CHECK-NEXT: cf.br
// CHECK: py.has_next
// CHECK: py.primitive Attribute
func.func @attribute_is_written(%o: !py.object, %class: !py.object, %place: !py.int<s64>, %list: !py.object, %n: !py.int<u48>, %c: i1) {
  %zero = py.constant(0 : i64) : !py.int<u63>
  %one = py.constant(1 : i64) : !py.int<u1>
  cf.br ^header(%zero : !py.int<u63>)
^header(%i: !py.int<u63>):
  %entry = py.state [0, 0, 1, 0] [0] (%i : !py.int<u63>)
  py.loop_header %entry
  %more = py.has_next %i, %n : !py.int<u63>, !py.int<u48>
  cf.cond_br %more, ^body, ^done
^body:
  %state = py.state [0, 1, 0, 0] []
  %isPoint = py.primitive HasClass(%o, %class) : (!py.object, !py.object) -> i1
  py.expect %isPoint or %state [0, 4](%o) : !py.object
  %x = py.primitive Attribute(%o, %place) : (!py.object, !py.int<s64>) -> !py.object
  %isThere = py.primitive Exists(%x) : (!py.object) -> i1
  py.expect %isThere or %state [0, 4]()
  py.primitive SetAttribute(%list, %place, %x) : (!py.object, !py.int<s64>, !py.object) -> ()
  %next = py.binary Add %i, %one {internal} : !py.int<u63>, !py.int<u1> -> !py.int<u63>
  %again = py.state [0, 0, 1, 0] [0] (%next : !py.int<u63>)
  py.poll %again
  cf.br ^header(%next : !py.int<u63>)
^done:
  return
}

// The item is there only because of a test that has to stay, since the loop changes lengths.
// CHECK-LABEL: @read_stays_behind_its_test
// CHECK: py.primitive HasClass
// CHECK: py.has_next
// CHECK: py.primitive Size
// CHECK: py.expect
// CHECK-NEXT: py.primitive TupleItem
func.func @read_stays_behind_its_test(%o: !py.object, %class: !py.object, %place: !py.int<s64>, %list: !py.object, %n: !py.int<u48>, %c: i1) {
  %zero = py.constant(0 : i64) : !py.int<u63>
  %one = py.constant(1 : i64) : !py.int<u1>
  cf.br ^header(%zero : !py.int<u63>)
^header(%i: !py.int<u63>):
  %entry = py.state [0, 0, 1, 0] [0] (%i : !py.int<u63>)
  py.loop_header %entry
  %more = py.has_next %i, %n : !py.int<u63>, !py.int<u48>
  cf.cond_br %more, ^body, ^done
^body:
  %state = py.state [0, 1, 0, 0] []
  %isPoint = py.primitive HasClass(%o, %class) : (!py.object, !py.object) -> i1
  py.expect %isPoint or %state [0, 4](%o) : !py.object
  %x = py.primitive Attribute(%o, %place) : (!py.object, !py.int<s64>) -> !py.object
  %isThere = py.primitive Exists(%x) : (!py.object) -> i1
  py.expect %isThere or %state [0, 4]()
  %size = py.primitive Size(%x) : (!py.object) -> !py.int<u60>
  %isLong = py.compare Lt %one, %size : !py.int<u1>, !py.int<u60>
  py.expect %isLong or %state [0, 4]()
  %item = py.primitive TupleItem(%x, %one) : (!py.object, !py.int<u1>) -> !py.object
  py.primitive Append(%list, %item) : (!py.object, !py.object) -> ()
  %next = py.binary Add %i, %one {internal} : !py.int<u63>, !py.int<u1> -> !py.int<u63>
  %again = py.state [0, 0, 1, 0] [0] (%next : !py.int<u63>)
  py.poll %again
  cf.br ^header(%next : !py.int<u63>)
^done:
  return
}

// CHECK-LABEL: @not_on_every_path
// CHECK-NOT: py.expect
// CHECK: py.has_next
// CHECK: py.expect
func.func @not_on_every_path(%o: !py.object, %class: !py.object, %place: !py.int<s64>, %list: !py.object, %n: !py.int<u48>, %c: i1) {
  %zero = py.constant(0 : i64) : !py.int<u63>
  %one = py.constant(1 : i64) : !py.int<u1>
  cf.br ^header(%zero : !py.int<u63>)
^header(%i: !py.int<u63>):
  %entry = py.state [0, 0, 1, 0] [0] (%i : !py.int<u63>)
  py.loop_header %entry
  %more = py.has_next %i, %n : !py.int<u63>, !py.int<u48>
  cf.cond_br %more, ^body, ^done
^body:
  cf.cond_br %c, ^sometimes, ^latch
^sometimes:
  %state = py.state [0, 1, 0, 0] []
  %isPoint = py.primitive HasClass(%o, %class) : (!py.object, !py.object) -> i1
  py.expect %isPoint or %state [0, 4](%o) : !py.object
  %x = py.primitive Attribute(%o, %place) : (!py.object, !py.int<s64>) -> !py.object
  %isThere = py.primitive Exists(%x) : (!py.object) -> i1
  py.expect %isThere or %state [0, 4]()
  py.primitive Append(%list, %x) : (!py.object, !py.object) -> ()
  cf.br ^latch
^latch:
  %next = py.binary Add %i, %one {internal} : !py.int<u63>, !py.int<u1> -> !py.int<u63>
  %again = py.state [0, 0, 1, 0] [0] (%next : !py.int<u63>)
  py.poll %again
  cf.br ^header(%next : !py.int<u63>)
^done:
  return
}
