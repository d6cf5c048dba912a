// RUN: pvjit-opt %s --split-input-file --verify-diagnostics

func.func @frames() {
  // expected-error @+1 {{needs four numbers for each frame}}
  %s = py.state [0, 0, 0] []
  return
}

// -----

func.func @slot_count() {
  // expected-error @+1 {{needs a slot for each local and stack entry}}
  %s = py.state [0, 0, 1, 1] [-1]
  return
}

// -----

func.func @slot_value() {
  // expected-error @+1 {{has a slot with no value}}
  %s = py.state [0, 0, 1, 0] [0]
  return
}

// -----

func.func @repeated_store(%a: !py.array<Int8, 1, C, origins = 1>, %i: !py.int<u8>, %x: !py.np<Int8>) {
  %s = py.state [0, 0, 0, 0] []
  // expected-note @+1 {{the effect is py.store}}
  py.store %x, %a[%i] : !py.np<Int8>, !py.array<Int8, 1, C, origins = 1>, !py.int<u8>
  // expected-error @+1 {{would repeat an effect that follows its state}}
  py.poll %s
  return
}

// -----

func.func @repeated_call(%o: !py.object) {
  %s = py.state [0, 0, 0, 0] []
  // expected-note @+1 {{the effect is py.primitive}}
  %r = py.primitive Call(%o) or %s : (!py.object) -> !py.object
  // expected-error @+1 {{would repeat an effect that follows its state}}
  py.poll %s
  return
}

// -----

func.func @binary(%i: !py.int<u8>, %x: !py.float) {
  // expected-error @+1 {{needs operands of one type}}
  %r = py.binary Add %i, %x : !py.int<u8>, !py.float -> !py.float
  return
}

// -----

func.func @compare(%i: !py.int<u8>, %x: !py.float) {
  // expected-error @+1 {{needs operands of one type}}
  %r = py.compare Lt %i, %x : !py.int<u8>, !py.float
  return
}

// -----

func.func @pack(%x: !py.float) {
  // expected-error @+1 {{needs the fields of its result}}
  %r = py.pack(%x) : (!py.float) -> !py.tuple<i1>
  return
}

// -----

func.func @field_index(%t: !py.tuple<i1>) {
  // expected-error @+1 {{names no field of that type}}
  %r = py.field %t[1] : !py.tuple<i1> -> i1
  return
}

// -----

func.func @field_type(%t: !py.tuple<i1>) {
  // expected-error @+1 {{names no field of that type}}
  %r = py.field %t[0] : !py.tuple<i1> -> !py.float
  return
}

// -----

func.func @widen(%i: !py.int<u8>) {
  // expected-error @+1 {{needs a result that covers its operand}}
  %r = py.widen %i : !py.int<u8> -> !py.int<s8>
  return
}

// -----

func.func @narrow(%u: !py.union<!py.none, i1>) {
  // expected-error @+1 {{needs a result that is one of the alternatives}}
  %r = py.narrow %u : !py.union<!py.none, i1> -> !py.float
  return
}

// -----

func.func @load_rank(%a: !py.array<Int8, 1, C, origins = 1>, %i: !py.int<u8>) {
  // expected-error @+1 {{needs one index for each axis}}
  %r = py.load %a[%i, %i] : (!py.array<Int8, 1, C, origins = 1>, !py.int<u8>, !py.int<u8>) -> !py.np<Int8>
  return
}

// -----

func.func @store_dtype(%a: !py.array<Int8, 1, C, origins = 1>, %i: !py.int<u8>, %x: !py.np<Bool>) {
  // expected-error @+1 {{needs an element of the array's dtype}}
  py.store %x, %a[%i] : !py.np<Bool>, !py.array<Int8, 1, C, origins = 1>, !py.int<u8>
  return
}

// -----

func.func @store_read_only(%a: !py.array<Int8, 1, C, origins = 1, writable = false>, %i: !py.int<u8>, %x: !py.np<Int8>) {
  // expected-error @+1 {{needs a writable array}}
  py.store %x, %a[%i] : !py.np<Int8>, !py.array<Int8, 1, C, origins = 1, writable = false>, !py.int<u8>
  return
}

// -----

// expected-error @+1 {{expected a bound such as s64 or u8}}
func.func private @bound(!py.int<i64>)

// -----

func.func @effect_in_another_block(%list: !py.object, %c: i1) {
  %s = py.state [0, 0, 0, 0] []
  cf.cond_br %c, ^changes, ^joined
^changes:
  // expected-note @+1 {{the effect is py.primitive}}
  py.primitive Append(%list, %list) : (!py.object, !py.object) -> ()
  cf.br ^joined
^joined:
  // expected-error @+1 {{would repeat an effect that follows its state}}
  py.guard %c or %s Error
  return
}

// -----

func.func @effect_of_the_last_iteration(%list: !py.object, %c: i1) {
  %s = py.state [0, 0, 0, 0] []
  cf.br ^loop
^loop:
  // expected-error @+1 {{would repeat an effect that follows its state}}
  py.guard %c or %s Error
  // expected-note @+1 {{the effect is py.primitive}}
  py.primitive Append(%list, %list) : (!py.object, !py.object) -> ()
  cf.br ^loop
}

// -----

// No error: the effect is on another path, and the loop makes its state afresh.
func.func @effects_elsewhere(%list: !py.object, %c: i1) {
  cf.br ^loop
^loop:
  %s = py.state [0, 0, 0, 0] []
  cf.cond_br %c, ^changes, ^guarded
^changes:
  py.primitive Append(%list, %list) : (!py.object, !py.object) -> ()
  cf.br ^loop
^guarded:
  py.guard %c or %s Error
  return
}

// -----

func.func @unknown_primitive(%o: !py.object) {
  // expected-error @+1 {{there is no primitive named Missing}}
  py.primitive Missing(%o) : (!py.object) -> ()
  return
}

// -----

func.func @too_few_operands(%o: !py.object) {
  // expected-error @+1 {{needs 2 operands for Append}}
  py.primitive Append(%o) : (!py.object) -> ()
  return
}

// -----

func.func @wrong_operand(%o: !py.object) {
  // expected-error @+1 {{has the wrong type for operand 1 of ListItem}}
  %r = py.primitive ListItem(%o, %o) : (!py.object, !py.object) -> !py.object
  return
}

// -----

func.func @wrong_result(%o: !py.object) {
  // expected-error @+1 {{has the wrong result for Exists}}
  %r = py.primitive Exists(%o) : (!py.object) -> !py.object
  return
}

// -----

func.func @no_state(%o: !py.object) {
  // expected-error @+1 {{needs a state if and only if the primitive can fail}}
  %r = py.primitive Length(%o) : (!py.object) -> !py.object
  return
}
