// RUN: pvjit-opt %s --py-merge-reads | FileCheck %s

// CHECK-LABEL: @across_another_write
// CHECK: %[[X:.*]] = py.primitive Attribute
// CHECK: py.primitive Append
// CHECK-NOT: py.primitive
// CHECK-NOT: py.expect
// CHECK: py.return %[[X]]
func.func @across_another_write(%o: !py.object, %class: !py.object, %place: !py.int<s64>, %c: i1) -> !py.object {
  %state = py.state [0, 1, 0, 0] []
  %isPoint = py.primitive HasClass(%o, %class) : (!py.object, !py.object) -> i1
  py.expect %isPoint or %state [0, 4](%o) : !py.object
  %x = py.primitive Attribute(%o, %place) : (!py.object, !py.int<s64>) -> !py.object
  %isThere = py.primitive Exists(%x) : (!py.object) -> i1
  py.expect %isThere or %state [0, 4]()
  cf.cond_br %c, ^between, ^joined
^between:
  py.primitive Append(%class, %x) : (!py.object, !py.object) -> ()
  cf.br ^joined
^joined:
  %state2 = py.state [0, 1, 0, 0] []
  %isPoint2 = py.primitive HasClass(%o, %class) : (!py.object, !py.object) -> i1
  py.expect %isPoint2 or %state2 [0, 4](%o) : !py.object
  %x2 = py.primitive Attribute(%o, %place) : (!py.object, !py.int<s64>) -> !py.object
  %isThere2 = py.primitive Exists(%x2) : (!py.object) -> i1
  py.expect %isThere2 or %state2 [0, 4]()
  py.return %x2 : !py.object
}

// CHECK-LABEL: @attribute_is_written
// CHECK: py.primitive SetAttribute
// CHECK-NOT: HasClass
// CHECK: %[[X:.*]] = py.primitive Attribute
// CHECK: py.expect
// CHECK-NEXT: py.return %[[X]]
func.func @attribute_is_written(%o: !py.object, %class: !py.object, %place: !py.int<s64>, %c: i1) -> !py.object {
  %state = py.state [0, 1, 0, 0] []
  %isPoint = py.primitive HasClass(%o, %class) : (!py.object, !py.object) -> i1
  py.expect %isPoint or %state [0, 4](%o) : !py.object
  %x = py.primitive Attribute(%o, %place) : (!py.object, !py.int<s64>) -> !py.object
  %isThere = py.primitive Exists(%x) : (!py.object) -> i1
  py.expect %isThere or %state [0, 4]()
  cf.cond_br %c, ^between, ^joined
^between:
  py.primitive SetAttribute(%x, %place, %x) : (!py.object, !py.int<s64>, !py.object) -> ()
  cf.br ^joined
^joined:
  %state2 = py.state [0, 1, 0, 0] []
  %isPoint2 = py.primitive HasClass(%o, %class) : (!py.object, !py.object) -> i1
  py.expect %isPoint2 or %state2 [0, 4](%o) : !py.object
  %x2 = py.primitive Attribute(%o, %place) : (!py.object, !py.int<s64>) -> !py.object
  %isThere2 = py.primitive Exists(%x2) : (!py.object) -> i1
  py.expect %isThere2 or %state2 [0, 4]()
  py.return %x2 : !py.object
}

// CHECK-LABEL: @python_code_runs
// CHECK: py.primitive Call
// CHECK: py.primitive HasClass
// CHECK: py.primitive Attribute
func.func @python_code_runs(%o: !py.object, %class: !py.object, %place: !py.int<s64>, %c: i1) -> !py.object {
  %state = py.state [0, 1, 0, 0] []
  %isPoint = py.primitive HasClass(%o, %class) : (!py.object, !py.object) -> i1
  py.expect %isPoint or %state [0, 4](%o) : !py.object
  %x = py.primitive Attribute(%o, %place) : (!py.object, !py.int<s64>) -> !py.object
  %isThere = py.primitive Exists(%x) : (!py.object) -> i1
  py.expect %isThere or %state [0, 4]()
  cf.cond_br %c, ^between, ^joined
^between:
  %result = py.primitive Call(%x) or %state : (!py.object) -> !py.object
  cf.br ^joined
^joined:
  %state2 = py.state [0, 1, 0, 0] []
  %isPoint2 = py.primitive HasClass(%o, %class) : (!py.object, !py.object) -> i1
  py.expect %isPoint2 or %state2 [0, 4](%o) : !py.object
  %x2 = py.primitive Attribute(%o, %place) : (!py.object, !py.int<s64>) -> !py.object
  %isThere2 = py.primitive Exists(%x2) : (!py.object) -> i1
  py.expect %isThere2 or %state2 [0, 4]()
  py.return %x2 : !py.object
}

// The second guard goes, but the two lengths are two objects.
// CHECK-LABEL: @numbers_stay_apart
// CHECK: %[[FIRST:.*]] = py.primitive Size
// CHECK: py.expect
// CHECK: %[[SECOND:.*]] = py.primitive Size
// CHECK-NEXT: py.state {{.*}}(%[[FIRST]], %[[SECOND]]
// CHECK-NEXT: py.exit
func.func @numbers_stay_apart(%list: !py.object, %i: !py.int<u60>) {
  cf.br ^body
^body:
  %state = py.state [0, 0, 0, 0] []
  %first = py.primitive Size(%list) : (!py.object) -> !py.int<u60>
  %fits = py.compare Lt %i, %first : !py.int<u60>, !py.int<u60>
  py.expect %fits or %state [0, 0]()
  %second = py.primitive Size(%list) : (!py.object) -> !py.int<u60>
  %fitsAgain = py.compare Lt %i, %second : !py.int<u60>, !py.int<u60>
  py.expect %fitsAgain or %state [0, 4]()
  %both = py.state [0, 2, 2, 0] [0, 1] (%first, %second : !py.int<u60>, !py.int<u60>)
  py.exit %both Unsupported
}
