// RUN: pvjit-opt %s --py-insert-reference-counts --py-lower | FileCheck %s

// A read is a plain call. One that may raise is given the frame and a site, through its entry.
// CHECK-LABEL: @calls
// CHECK: llvm.call @pvjitSize(%{{[a-z0-9]+}}) : (!llvm.ptr) -> i64
// CHECK: llvm.call @pvjitGetItemEntry({{.*}}) : (!llvm.ptr, i32, !llvm.ptr, !llvm.ptr) -> !llvm.ptr
// CHECK: cf.cond_br
// CHECK: llvm.call @pvjit.exit
func.func @calls(%list: !py.object, %key: !py.object) -> !py.object {
  %size = py.primitive Size(%list) : (!py.object) -> !py.int<u60>
  %state = py.state [0, 0, 0, 0] []
  %item = py.primitive GetItem(%list, %key) or %state : (!py.object, !py.object) -> !py.object
  py.return %item : !py.object
}
