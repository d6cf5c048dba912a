// RUN: pvjit-opt %s --py-insert-reference-counts --py-cancel-reference-counts | FileCheck %s

// CHECK-LABEL: @only_read
// CHECK-NOT: py.retain
// CHECK-NOT: py.release
// CHECK: py.return
func.func @only_read(%list: !py.object, %index: !py.int<u60>) -> !py.float {
  %item = py.primitive ListItem(%list, %index) : (!py.object, !py.int<u60>) -> !py.object
  %value = py.unbox %item : !py.float
  py.return %value : !py.float
}

// CHECK-LABEL: @list_changes_meanwhile
// CHECK-NEXT: %[[ITEM:.*]] = py.primitive
// CHECK-NEXT: py.retain %[[ITEM]]
// CHECK: py.release %[[ITEM]]
func.func @list_changes_meanwhile(%list: !py.object, %index: !py.int<u60>, %new: !py.float) -> !py.float {
  %item = py.primitive ListItem(%list, %index) : (!py.object, !py.int<u60>) -> !py.object
  py.primitive SetListItemToFloat(%list, %index, %new) : (!py.object, !py.int<u60>, !py.float) -> ()
  %value = py.unbox %item : !py.float
  py.return %value : !py.float
}
