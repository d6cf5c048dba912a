// RUN: pvjit-opt %s --py-lower | FileCheck %s

// On overflow the exit gets the operands, so that CPython can do the addition again.
// CHECK-LABEL: @may_overflow
// CHECK: %[[SUM:.*]] = "llvm.intr.sadd.with.overflow"(%[[A:arg[0-9]+]], %[[B:arg[0-9]+]])
// CHECK: %[[OVERFLOWED:.*]] = llvm.extractvalue %[[SUM]][1]
// CHECK: %[[FITS:.*]] = arith.xori %[[OVERFLOWED]], %true
// CHECK: cf.cond_br %[[FITS]] {{.*}}, ^[[EXIT:bb[0-9]+]]{{$}}
// CHECK: ^[[EXIT]]:
// CHECK: llvm.store %[[A]],
// CHECK: llvm.store %[[B]],
// CHECK: llvm.call @pvjit.exit
func.func @may_overflow(%a: !py.int<s64>, %b: !py.int<s64>) -> !py.int<s64> {
  %s = py.state [0, 3, 0, 2] [0, 1](%a, %b : !py.int<s64>, !py.int<s64>)
  %r = py.binary Add %a, %b or %s : !py.int<s64>, !py.int<s64> -> !py.int<s64>
  py.return %r : !py.int<s64>
}

// CHECK-LABEL: @fits
// CHECK-NOT: with.overflow
// CHECK: arith.addi {{.*}} : i64
// CHECK-NOT: pvjit.exit
func.func @fits(%a: !py.int<u48>, %b: !py.int<u48>) -> !py.int<u49> {
  %r = py.binary Add %a, %b : !py.int<u48>, !py.int<u48> -> !py.int<u49>
  py.return %r : !py.int<u49>
}

// CHECK-LABEL: @wide_product
// CHECK-COUNT-2: arith.extsi {{.*}} : i64 to i128
// CHECK: arith.muli {{.*}} : i128
// CHECK-NOT: pvjit.exit
func.func @wide_product(%a: !py.int<s64>, %b: !py.int<s64>) -> !py.int<s128> {
  %r = py.binary Mul %a, %b : !py.int<s64>, !py.int<s64> -> !py.int<s128>
  py.return %r : !py.int<s128>
}
