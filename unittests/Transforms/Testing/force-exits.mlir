// RUN: pvjit-opt %s --py-force-exits | FileCheck %s

// A check can be forced to exit. A call cannot, since its state is not one to start again from.
// CHECK-LABEL: @checks
// CHECK-NEXT: %[[STATE:.*]] = py.state
// CHECK-NEXT: %[[GOES_ON:.*]] = py.may_continue
// CHECK-NEXT: py.guard %[[GOES_ON]] or %[[STATE]] Forced
// CHECK-NEXT: py.binary Div
// CHECK-NEXT: py.primitive Call
func.func @checks(%x: !py.float, %o: !py.object) -> !py.object {
  %state = py.state [0, 0, 0, 0] []
  %quotient = py.binary Div %x, %x or %state : !py.float, !py.float -> !py.float
  %result = py.primitive Call(%o) or %state : (!py.object) -> !py.object
  py.return %result : !py.object
}
