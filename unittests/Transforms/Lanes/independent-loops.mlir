// RUN: pvjit-opt %s --py-vectorise-loops | FileCheck %s --check-prefix=LANES
// RUN: pvjit-opt %s --py-vectorise-loops --py-remove-dead-code --py-lower --py-widen-lanes | FileCheck %s --check-prefix=WIDE
// RUN: pvjit-opt %s --py-parallelise-loops | FileCheck %s --check-prefix=THREADS
// RUN: pvjit-opt %s --py-detach-loops | FileCheck %s --check-prefix=KEPT
// Bit 44 is for an array that the function has allocated.
// RUN: sed 's/origins = 1>/origins = 17592186044416>/' %s | pvjit-opt --py-detach-loops | FileCheck %s --check-prefix=GIL

!reals = !py.array<Float64, 1, C, origins = 1>
!real = !py.np<Float64>

// a[i] = exp(exp(a[i])). The checked loop stays.
// LANES-LABEL: @independent
// LANES: py.speculate @lanes
// LANES: py.index {{.*}} or
// THREADS-LABEL: @independent
// THREADS: %[[SLAB:.*]] = py.restride %arg0
// THREADS: py.parallel @parallel{{.*}}[%[[SLAB]]]
// THREADS: py.poll
// THREADS: py.load
// KEPT-NOT: detaches
// GIL-LABEL: @independent
// GIL: py.poll {{.*}}detaches
// GIL: py.attach
// GIL-NEXT: py.return
func.func @independent(%a: !reals, %n: !py.int<u48>, %x: !real) -> !real {
  %zero = py.constant(0 : i64) : !py.int<u63>
  %one = py.constant(1 : i64) : !py.int<u1>
  cf.br ^header(%zero : !py.int<u63>)
^header(%i: !py.int<u63>):
  %more = py.has_next %i, %n : !py.int<u63>, !py.int<u48>
  cf.cond_br %more, ^body, ^done
^body:
  %next = py.binary Add %i, %one {internal} : !py.int<u63>, !py.int<u1> -> !py.int<u63>
  %length = py.dim %a[0] : (!reals) -> !py.int<u48>
  %before = py.state [0, 1, 0, 0] []
  %here = py.index %i in %length or %before : !py.int<u63>, !py.int<u48> -> !py.int<u48>
  %old = py.load %a[%here] : (!reals, !py.int<u48>) -> !real
  %new = py.math "libm.exp"(%old) : (!real) -> !real
  %newer = py.math "libm.exp"(%new) : (!real) -> !real
  py.store %newer, %a[%here] : !real, !reals, !py.int<u48>
  %after = py.state [0, 2, 0, 0] []
  py.poll %after
  cf.br ^header(%next : !py.int<u63>)
^done:
  py.return %x : !real
}

// a[i + 1] = exp(a[i])
// LANES-LABEL: @recurrence
// LANES-NOT: py.speculate
// THREADS-LABEL: @recurrence
// THREADS-NOT: py.parallel
// THREADS: py.return
func.func @recurrence(%a: !reals, %n: !py.int<u48>, %x: !real) -> !real {
  %zero = py.constant(0 : i64) : !py.int<u63>
  %one = py.constant(1 : i64) : !py.int<u1>
  cf.br ^header(%zero : !py.int<u63>)
^header(%i: !py.int<u63>):
  %more = py.has_next %i, %n : !py.int<u63>, !py.int<u48>
  cf.cond_br %more, ^body, ^done
^body:
  %next = py.binary Add %i, %one {internal} : !py.int<u63>, !py.int<u1> -> !py.int<u63>
  %length = py.dim %a[0] : (!reals) -> !py.int<u48>
  %before = py.state [0, 1, 0, 0] []
  %here = py.index %i in %length or %before : !py.int<u63>, !py.int<u48> -> !py.int<u48>
  %old = py.load %a[%here] : (!reals, !py.int<u48>) -> !real
  %new = py.math "libm.exp"(%old) : (!real) -> !real
  %there = py.index %next in %length or %before : !py.int<u63>, !py.int<u48> -> !py.int<u48>
  py.store %new, %a[%there] : !real, !reals, !py.int<u48>
  %after = py.state [0, 2, 0, 0] []
  py.poll %after
  cf.br ^header(%next : !py.int<u63>)
^done:
  py.return %x : !real
}

// The kernel has no bounds checks, and stores last.
// LANES-LABEL: func.func private @lanes
// LANES-NOT: py.index {{.*}} or
// LANES: py.math
// LANES: py.store
// WIDE: llvm.func internal @lanes
// WIDE: llvm.intr.masked.load {{.*}} -> vector<16xf64>
// WIDE: llvm.call @libm.exp.lanes16
// WIDE: llvm.intr.masked.store
