#ifndef PVJIT_DIALECT_OPS_TD
#define PVJIT_DIALECT_OPS_TD

include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
include "pvjit/Dialect/Interfaces.td"
include "pvjit/Dialect/Types.td"

def Py_Number : AnyTypeOf<[I1, Py_Int, Py_Float, Py_Complex, Py_Scalar], "a number">;
def Py_Composite : AnyTypeOf<[Py_Tuple, Py_Lazy], "a tuple or a lazy object">;
def MaybeState : Optional<Py_State>;

class Py_Op<string mnemonic, string what, list<Trait> traits = []>
    : Op<Py_Dialect, mnemonic, traits> {
  let summary = what;
}

// Computes a value. It may exit if it has a state, and otherwise has no effect but to read `source`
// and to create an identity.
class Py_ValueOp<string mnemonic, string what, list<Trait> traits = [], list<Resource> source = []>
    : Py_Op<mnemonic, what, traits # [DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let extraClassDefinition = [{
    void $cppClass::getEffects(::llvm::SmallVectorImpl<::mlir::MemoryEffects::EffectInstance> &effects) {
      getValueEffects(*this, effects);
  }] # !interleave(!foreach(each, source,
      "effects.emplace_back(::mlir::MemoryEffects::Read::get(), " # each.name # "::get());"), "") # "}";
}

//--- States and exits

def Py_StateOp : Py_Op<"state", "the frames at an instruction",
    [MemoryEffects<[MemRead]>, ServesExits, AttrSizedOperandSegments]> {
  let description = [{
    `frames` has four numbers for each frame, outermost first: function, instruction, number of
    locals and depth of stack. `slots` gives each local and stack slot's index in `values`, or -1.
    `owned` are the references to release when the exit is taken. `blame` is the function and
    instruction that failed, if the state is an earlier one from which CPython starts again. `waiting` and `marks`
    describe cells and generators that have not been allocated, as in Site.
  }];
  let arguments = (ins DenseI32ArrayAttr:$frames, DenseI32ArrayAttr:$slots,
                       Variadic<AnyType>:$values,
                   Variadic<AnyType>:$owned, OptionalAttr<DenseI32ArrayAttr>:$blame,
                       OptionalAttr<DenseI32ArrayAttr>:$waiting, OptionalAttr<DenseI32ArrayAttr>:$marks);
  let results = (outs Py_State:$result);
  let assemblyFormat = [{
    $frames $slots (`(` $values^ `:` type($values) `)`)?
    (`owning` `(` $owned^ `:` type($owned) `)`)? attr-dict
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    std::vector<FrameLayout> getFrameLayouts();
    std::vector<FrameLayout> getWaitingLayouts();
  }];
}

def Py_GuardOp : Py_Op<"guard", "exits unless the condition holds", [InOrder, Guard, LaneWise]> {
  let arguments = (ins I1:$condition, Py_State:$state, ExitReason:$reason);
  let assemblyFormat = "$condition `or` $state $reason attr-dict";
}

def Py_ExitOp : Py_Op<"exit", "always exits", [Terminator]> {
  let arguments = (ins Py_State:$state, ExitReason:$reason);
  let assemblyFormat = "$state $reason attr-dict";
}

def Py_ObserveOp : Py_Op<"observe", "notes the classes of some objects", [InOrder, Slow]> {
  let description = "`probe` is a function and one of its probes. An input that is no object is not noted.";
  let arguments = (ins DenseI32ArrayAttr:$probe, Variadic<AnyType>:$inputs);
  let assemblyFormat = "$probe `(` $inputs `)` attr-dict (`:` type($inputs)^)?";
}

def Py_ExpectOp : Py_Op<"expect", "unless the condition holds, acts as py.observe and exits",
    [InOrder, Guard, NeedsGil]> {
  let arguments = (ins I1:$condition, Py_State:$state, DenseI32ArrayAttr:$probe, Variadic<AnyType>:$inputs);
  let assemblyFormat = "$condition `or` $state $probe `(` $inputs `)` attr-dict (`:` type($inputs)^)?";
}

def Py_FailedOp : Py_Op<"failed", "whether the call that gave this result failed", [InOrder]> {
  let description = "Such a call then does not exit, and its result may only be released.";
  let arguments = (ins AnyType:$input);
  let results = (outs I1:$result);
  let assemblyFormat = "$input attr-dict `:` type($input)";
}

def Py_CatchOp : Py_Op<"catch", "takes the exception of a failed call, or exits if it has none",
    [Observable, Slow, ShowsFrames]> {
  let description = "The exception has then left so many of the state's frames, and reached the next.";
  let arguments = (ins I32Attr:$frames, Py_State:$state);
  let results = (outs Py_Object:$result);
  let assemblyFormat = "$frames `or` $state attr-dict";
}

def Py_HeldOp : Py_Op<"held", "whether Python code holds the object of the state's innermost frame",
    [InOrder, Slow, ShowsFrames]> {
  let arguments = (ins Py_State:$state);
  let results = (outs I1:$result);
  let assemblyFormat = "$state attr-dict";
}

def Py_EndFrameOp : Py_Op<"end_frame", "leaves a returning frame's variables to its object, if that is held",
    [Observable, Slow, ShowsFrames]> {
  let arguments = (ins Py_State:$state);
  let assemblyFormat = "$state attr-dict";
}

def Py_FinaliseOp : Py_Op<"finalise", "runs the finalisers of what has been released, under the state's frames",
    [Observable, Slow, ShowsFrames]> {
  let arguments = (ins Py_State:$state);
  let assemblyFormat = "$state attr-dict";
}

def Py_CheckFramesOp : Py_Op<"check_frames", "exits if Python code has written to the frames' variables",
    [InOrder, Slow, ShowsFrames]> {
  let description = "It stands before the instruction after one that ran Python code.";
  let arguments = (ins Py_State:$state);
  let assemblyFormat = "$state attr-dict";
}

def Py_LoopHeaderOp : Py_Op<"loop_header", "offers a state for the guards that are hoisted out of a loop",
    [InOrder]> {
  let arguments = (ins Py_State:$state);
  let assemblyFormat = "$state attr-dict";
}

def Py_RememberOp : Py_Op<"remember", "keeps the value of a variable that only frames will show",
    [InOrder, LaneWise]> {
  let description = "A state finds it through a lazy `Remembered` of that number. It takes no reference.";
  let arguments = (ins AnyType:$value, I32Attr:$variable);
  let assemblyFormat = "$value `as` $variable attr-dict `:` type($value)";
}

def Py_DryRunOp : Py_Op<"dry_run", "a state that records failure instead of exiting"> {
  let results = (outs Py_State:$result);
  let assemblyFormat = "attr-dict";
}

def Py_AbandonOp : Py_Op<"abandon", "a state that makes a kernel give up", [Pure]> {
  let results = (outs Py_State:$result);
  let assemblyFormat = "attr-dict";
}

def Py_SucceededOp : Py_Op<"succeeded", "whether nothing has failed in a dry run, earlier in its block"> {
  let arguments = (ins Py_State:$dryRun);
  let results = (outs I1:$result);
  let assemblyFormat = "$dryRun attr-dict";
}

def Py_MayContinueOp : Py_Op<"may_continue", "false when a test wants an exit",
    [InOrder, NeedsGil]> {
  let results = (outs I1:$result);
  let assemblyFormat = "attr-dict";
}

def Py_AssumeOp : Py_Op<"assume", "exits if Python code changed what the version assumes", [Slow]> {
  let description = "Covers globals, callees, classes, and the headers of the state's arrays and `arrays`.";
  let arguments = (ins Py_State:$state, Variadic<AnyType>:$arrays);
  let assemblyFormat = "$state (`(` $arrays^ `:` type($arrays) `)`)? attr-dict";
}

def Py_PollOp : Py_Op<"poll", "gives a waiting signal or thread its turn, then acts as py.assume",
    [ServesExits]> {
  let description = "If it `detaches`, the code goes on without the GIL until a py.attach or an exit.";
  let arguments = (ins Py_State:$state, Variadic<AnyType>:$arrays, UnitAttr:$detaches);
  let assemblyFormat = "$state (`(` $arrays^ `:` type($arrays) `)`)? attr-dict";
}

def Py_NoInterruptOp : Py_Op<"no_interrupt", "whether the GIL is held, and nothing waits for its turn",
    [InOrder]> {
  let results = (outs I1:$result);
  let assemblyFormat = "attr-dict";
}

def Py_AttachOp : Py_Op<"attach", "takes the GIL back, if a poll gave it away"> {
  let assemblyFormat = "attr-dict";
}

//--- Numbers

def Py_ConstantOp : Py_ValueOp<"constant", "a number, or the one value of its type",
    [ConstantLike, CreatesIdentity, Borrows, Cheap, LaneWise]> {
  let arguments = (ins OptionalAttr<AnyAttr>:$value);
  let results = (outs AnyType:$result);
  let assemblyFormat = "(`(` $value^ `)`)? attr-dict `:` type($result)";
  let hasFolder = 1;
}

def Py_BinaryOp : Py_ValueOp<"binary", "an arithmetic or bitwise operator",
    [CreatesIdentity, LaneWise, PerElement]> {
  let description = [{
    The operands are of one type, except that ints may differ in their bounds. With a state, Python's
    numbers exit where CPython would raise or the result does not fit, and NumPy's where NumPy would
    warn. `internal` marks the compiler's own arithmetic, such as a loop's counter.
  }];
  let arguments = (ins BinaryKind:$kind, Py_Number:$lhs, Py_Number:$rhs, MaybeState:$state,
                       UnitAttr:$internal);
  let results = (outs Py_Number:$result);
  let assemblyFormat = "$kind $lhs `,` $rhs (`or` $state^)? attr-dict `:` type($lhs) `,` type($rhs) `->` type($result)";
  let hasVerifier = 1;
  let hasFolder = 1;
}

def Py_UnaryOp : Py_ValueOp<"unary", "an operation on one number",
    [CreatesIdentity, LaneWise, PerElement]> {
  let arguments = (ins UnaryKind:$kind, Py_Number:$input, MaybeState:$state);
  let results = (outs Py_Number:$result);
  let assemblyFormat = "$kind $input (`or` $state^)? attr-dict `:` type($input) `->` type($result)";
}

def Py_CompareOp : Py_Op<"compare", "compares numbers of one type",
    [Pure, Cheap, LaneWise, PerElement]> {
  let arguments = (ins Comparison:$kind, Py_Number:$lhs, Py_Number:$rhs);
  let results = (outs I1:$result);
  let assemblyFormat = "$kind $lhs `,` $rhs attr-dict `:` type($lhs) `,` type($rhs)";
  let hasVerifier = 1;
  let hasFolder = 1;
}

def Py_ConvertOp : Py_ValueOp<"convert", "converts a number as C would",
    [CreatesIdentity, Cheap, LaneWise, PerElement]> {
  let description = "With a state it exits if the value is out of the result's range.";
  let arguments = (ins Py_Number:$input, MaybeState:$state);
  let results = (outs Py_Number:$result);
  let assemblyFormat = "$input (`or` $state^)? attr-dict `:` type($input) `->` type($result)";
  let hasFolder = 1;
}

def Py_ComplexOp : Py_ValueOp<"complex", "a complex number from its parts",
    [CreatesIdentity, LaneWise]> {
  let arguments = (ins Py_Float:$real, Py_Float:$imag);
  let results = (outs Py_Complex:$result);
  let assemblyFormat = "$real `,` $imag attr-dict";
}

def Py_MathOp : Py_ValueOp<"math", "calls a pure function of libm or the runtime",
    [CreatesIdentity, LaneWise]> {
  let description = "A `ufunc` is one of NumPy's inner loops, which can take many lanes in one call.";
  let arguments = (ins StrAttr:$symbol, Variadic<Py_Number>:$inputs, UnitAttr:$ufunc);
  let results = (outs Py_Number:$result);
  let assemblyFormat = "$symbol `(` $inputs `)` attr-dict `:` functional-type($inputs, $result)";
}

//--- Tuples, lazy objects and unions

def Py_PackOp : Py_ValueOp<"pack", "a tuple or lazy object from its fields",
    [CreatesIdentity, Borrows, LaneWise]> {
  let description = "`object` names the tuple if it already exists, as a constant does.";
  let arguments = (ins Variadic<AnyType>:$fields, OptionalAttr<I32Attr>:$object);
  let results = (outs Py_Composite:$result);
  let assemblyFormat = "`(` $fields `)` attr-dict `:` functional-type($fields, $result)";
  let hasVerifier = 1;
}

def Py_FieldOp : Py_ValueOp<"field", "one field of a tuple or lazy object",
    [Borrows, Cheap, LaneWise]> {
  let arguments = (ins Py_Composite:$input, I32Attr:$index);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$input `[` $index `]` attr-dict `:` type($input) `->` type($result)";
  let hasVerifier = 1;
}

def Py_SelectOp : Py_ValueOp<"select", "one of two values",
    [Borrows, Cheap, LaneWise, PerElement, AllTypesMatch<["ifTrue", "ifFalse", "result"]>]> {
  let arguments = (ins I1:$condition, AnyType:$ifTrue, AnyType:$ifFalse);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$condition `,` $ifTrue `,` $ifFalse attr-dict `:` type($result)";
  let hasFolder = 1;
}

def Py_WidenOp : Py_ValueOp<"widen", "the same value in a type that covers its own",
    [Borrows, Cheap, LaneWise, PerElement]> {
  let arguments = (ins AnyType:$input);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$input attr-dict `:` type($input) `->` type($result)";
  let hasVerifier = 1;
}

def Py_HoldsOp : Py_Op<"holds", "whether a union holds an alternative", [Pure, LaneWise]> {
  let arguments = (ins Py_Union:$input, I32Attr:$index);
  let results = (outs I1:$result);
  let assemblyFormat = "$input `[` $index `]` attr-dict `:` qualified(type($input))";
}

def Py_NarrowOp : Py_ValueOp<"narrow", "the alternative that a union is known to hold",
    [Borrows, LaneWise]> {
  let arguments = (ins Py_Union:$input);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$input attr-dict `:` qualified(type($input)) `->` type($result)";
  let hasVerifier = 1;
}

//--- Loops

def Py_RangeLengthOp : Py_ValueOp<"range_length", "the length of a range whose step is not 0",
    [CreatesIdentity, Cheap, LaneWise]> {
  let arguments = (ins Py_Int:$start, Py_Int:$stop, Py_Int:$step);
  let results = (outs Py_Int:$result);
  let assemblyFormat = "$start `,` $stop `,` $step attr-dict `:` functional-type(operands, results)";
}

def Py_HasNextOp : Py_Op<"has_next", "the test of a counted loop", [Pure, LaneWise]> {
  let description = "`position` counts up in ones.";
  let arguments = (ins Py_Int:$position, Py_Int:$length);
  let results = (outs I1:$result);
  let assemblyFormat = "$position `,` $length attr-dict `:` qualified(type($position)) `,` qualified(type($length))";
}

//--- Arrays

def Py_DimOp : Py_ValueOp<"dim", "the length of an axis", [CreatesIdentity, Cheap, LaneWise]> {
  let arguments = (ins Py_Array:$array, I32Attr:$axis);
  let results = (outs Py_Int:$result);
  let assemblyFormat = "$array `[` $axis `]` attr-dict `:` functional-type(operands, results)";
}

def Py_StrideOp : Py_Op<"stride", "the bytes from one element to the next along an axis",
    [Pure, Cheap, LaneWise]> {
  let arguments = (ins Py_Array:$array, I32Attr:$axis);
  let results = (outs Py_Int:$result);
  let assemblyFormat = "$array `[` $axis `]` attr-dict `:` functional-type(operands, results)";
}

def Py_ApartOp : Py_Op<"apart", "whether no two elements can share memory", [Pure]> {
  let description = "Of two arrays, or within one. It may say no although they do not.";
  let arguments = (ins Py_Array:$array, Optional<Py_Array>:$other);
  let results = (outs I1:$result);
  let assemblyFormat = "$array (`,` $other^)? attr-dict `:` type(operands)";
}

def Py_LargestOp : Py_ValueOp<"largest", "the largest of a contiguous row of integers",
    [], [Elements]> {
  let description = "It is negative if any of them is, or if there are more than `most` to look at.";
  let arguments = (ins Py_Array:$array, Py_Int:$most);
  let results = (outs Py_Int:$result);
  let assemblyFormat = "$array `,` $most attr-dict `:` functional-type(operands, results)";
}

def Py_IndexOp : Py_ValueOp<"index", "wraps a negative index and checks it", [Cheap, LaneWise]> {
  let description = [{
    Without a state the index is known to be in range(length). If it is `direct`, a negative one
    fails instead of wrapping.
  }];
  let arguments = (ins Py_Int:$index, Py_Int:$length, MaybeState:$state, UnitAttr:$direct);
  let results = (outs Py_Int:$result);
  let assemblyFormat = "$index `in` $length (`or` $state^)? attr-dict `:` qualified(type($index)) `,` qualified(type($length)) `->` qualified(type($result))";
}

def Py_LoadOp : Py_ValueOp<"load", "reads an element", [CreatesIdentity, LaneWise], [Elements]> {
  let arguments = (ins Py_Array:$array, Variadic<Py_Int>:$indices);
  let results = (outs Py_Scalar:$result);
  let assemblyFormat = "$array `[` $indices `]` attr-dict `:` functional-type(operands, results)";
  let hasVerifier = 1;
}

def Py_StoreOp : Py_Op<"store", "writes an element",
    [MemoryEffects<[MemWrite<Elements>]>, Observable, LaneWise]> {
  let arguments = (ins Py_Scalar:$value, Py_Array:$array, Variadic<Py_Int>:$indices);
  let assemblyFormat = "$value `,` $array `[` $indices `]` attr-dict `:` type(operands)";
  let hasVerifier = 1;
}

def Py_ViewOp : Py_Op<"view", "indexes the leading axes", [Pure, Borrows, LaneWise]> {
  let arguments = (ins Py_Array:$array, Variadic<Py_Int>:$indices);
  let results = (outs Py_Array:$result);
  let assemblyFormat = "$array `[` $indices `]` attr-dict `:` functional-type(operands, results)";
}

def Py_RestrideOp : Py_Op<"restride", "any view of an array",
    [Pure, Borrows, LaneWise, SameVariadicOperandSize]> {
  let arguments = (ins Py_Array:$array, Py_Int:$offset, Variadic<Py_Int>:$shape, Variadic<Py_Int>:$strides);
  let results = (outs Py_Array:$result);
  let assemblyFormat = "$array `+` $offset `[` $shape `]` `[` $strides `]` attr-dict `:` functional-type(operands, results)";
}

def Py_NewArrayOp : Py_Op<"new_array", "allocates an array", [Slow, AttrSizedOperandSegments]> {
  let description = "`elements` has one value if it is Filled, and all of them, in C order, if it is Listed.";
  let arguments = (ins ArrayInit:$init, Variadic<Py_Int>:$shape, Variadic<Py_Scalar>:$elements,
                       Py_State:$state);
  let results = (outs Py_Array:$result);
  let assemblyFormat = "$init `[` $shape `]` ($elements^)? `or` $state attr-dict `:` functional-type(operands, results)";
}

def Py_RoutineOp : Py_Op<"routine", "calls one of the runtime's routines on arrays, which may decline",
    [Slow, DeclareOpInterfaceMethods<Observable, ["isObservable"]>]> {
  let description = [{
    Operand.h says how the inputs are passed. A routine that declines has changed nothing, and the op
    then exits. Unless it is `observable`, it writes only arrays that Python code has not seen yet.
  }];
  let arguments = (ins StrAttr:$routine, Variadic<AnyType>:$inputs, Py_State:$state, UnitAttr:$observable);
  let results = (outs Optional<Py_Number>:$result);
  let assemblyFormat = "$routine `(` $inputs `)` `or` $state attr-dict `:` functional-type($inputs, results)";
  let extraClassDefinition = "bool $cppClass::isObservable() { return getObservable(); }";
}

//--- Whole arrays
//
// An operation on arrays is the same operation on scalars, between a py.element for each operand
// and one of the three ops that run over all elements. Operands are broadcast as in NumPy.

def Py_ElementOp : Py_ValueOp<"element", "stands for each element of an array in turn",
    [CreatesIdentity], [Elements]> {
  let arguments = (ins Py_Array:$array);
  let results = (outs Py_Scalar:$result);
  let assemblyFormat = "$array attr-dict `:` functional-type(operands, results)";
}

def Py_UfuncOp : Py_ValueOp<"ufunc", "applies NumPy's own inner loop to elements",
    [CreatesIdentity, PerElement]> {
  let description = "`loop` is a number that Host::ufuncLoop gave.";
  let arguments = (ins I32Attr:$loop, Variadic<Py_Scalar>:$inputs);
  let results = (outs Py_Scalar:$result);
  let assemblyFormat = "$loop `(` $inputs `)` attr-dict `:` functional-type($inputs, $result)";
}

def Py_CollectOp : Py_Op<"collect", "a new array of a value's elements", [Slow]> {
  let arguments = (ins Py_Scalar:$value, Variadic<Py_Int>:$shape, Py_State:$state);
  let results = (outs Py_Array:$result);
  let assemblyFormat = "$value `[` $shape `]` `or` $state attr-dict `:` functional-type(operands, results)";
}

def Py_AssignOp : Py_Op<"assign", "writes a value's elements, as if all had been computed first",
    [DeclareOpInterfaceMethods<Observable, ["isObservable"]>, Slow]> {
  let description = "It `isNew` if it fills part of an array that Python code has not seen yet.";
  let arguments = (ins Py_Scalar:$value, Py_Array:$array, Py_State:$state, UnitAttr:$isNew);
  let assemblyFormat = "$value `,` $array `or` $state attr-dict `:` type(operands)";
  let extraClassDefinition = "bool $cppClass::isObservable() { return !getIsNew(); }";
}

def Py_ReduceOp : Py_Op<"reduce", "combines a value's elements in NumPy's order", [Slow]> {
  let description = "The elements are taken as a contiguous array in `layout`. With no axis the result is a scalar.";
  let arguments = (ins Reduction:$kind, Py_Scalar:$value, Variadic<Py_Int>:$shape, Py_State:$state,
                   Layout:$layout, OptionalAttr<I32Attr>:$axis);
  let results = (outs AnyTypeOf<[Py_Scalar, Py_Array]>:$result);
  let assemblyFormat = "$kind $value `[` $shape `]` $layout `or` $state attr-dict `:` functional-type(operands, results)";
}

def Py_StagesOp : Py_Op<"stages", "runs the outlined form of those three", [Slow, AttrSizedOperandSegments]> {
  let description = [{
    ElementPlan says what the attributes mean. Each stage is a ufunc's loop or a function, and
    `wiring` has the number of its inputs and their registers. Its output is the next temporary. With no
    destination there is a scalar result. If it exits, it has written nothing that Python will see.
    One that `isRepeated` is in a loop, and worth code of its own for short arrays.
  }];
  let arguments = (ins Variadic<Py_Int>:$shape, Variadic<AnyType>:$inputs, Optional<Py_Array>:$destination,
                   Py_State:$state, ArrayAttr:$stages, DenseI32ArrayAttr:$wiring, TypeArrayAttr:$temporaries,
                    Reduction:$reduction, Layout:$layout, OptionalAttr<I32Attr>:$axis,
                   UnitAttr:$mayWarn, UnitAttr:$isNew, UnitAttr:$isUnread, UnitAttr:$isRepeated);
  let results = (outs Optional<Py_Scalar>:$result);
  let assemblyFormat = [{
    $reduction $stages `(` $inputs `)` `[` $shape `]` $layout (`into` $destination^)? `or` $state attr-dict `:`
    functional-type(operands, results)
  }];
}

//--- Kernels
//
// A kernel is a function made from a loop's body. It does all of its work or none: where the loop
// would exit it gives up, and the loop runs those iterations itself.

def Py_SpeculateOp : Py_Op<"speculate", "runs iterations in vector lanes, and says whether it did"> {
  let description = "The kernel's arguments are its lane, the number of lanes in use, and the other inputs.";
  let arguments = (ins FlatSymbolRefAttr:$kernel, Variadic<AnyType>:$inputs);
  let results = (outs I1:$result);
  let assemblyFormat = "$kernel `(` $inputs `)` attr-dict `:` type($inputs)";
}

def Py_BufferOp : Py_Op<"buffer", "room on the stack for so many words of each lane"> {
  let arguments = (ins I32Attr:$words);
  let results = (outs Py_Buffer:$result);
  let assemblyFormat = "$words attr-dict `:` qualified(type($result))";
}

def Py_RecordOp : Py_Op<"record", "keeps a lane's value"> {
  let arguments = (ins AnyType:$value, Py_Buffer:$buffer, Py_Int:$lane, I32Attr:$word);
  let assemblyFormat = "$value `,` $buffer `[` $word `,` $lane `]` attr-dict `:` type(operands)";
}

def Py_RecordedOp : Py_ValueOp<"recorded", "the value that a lane kept",
    [CreatesIdentity, Borrows], [DefaultResource]> {
  let arguments = (ins Py_Buffer:$buffer, Py_Int:$lane, I32Attr:$word);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$buffer `[` $word `,` $lane `]` attr-dict `:` functional-type(operands, results)";
}

def Py_BusyLanesOp : Py_Op<"busy_lanes", "how many lanes have come here together"> {
  let results = (outs Py_Int:$result);
  let assemblyFormat = "attr-dict `:` qualified(type($result))";
}

def Py_ScratchOp : Py_Op<"scratch", "an array with no object, for each of so many lanes",
    [LaneWise, AttrSizedOperandSegments]> {
  let description = "The lanes' elements lie side by side. It gives up if there is no room.";
  let arguments = (ins ArrayInit:$init, Variadic<Py_Int>:$shape, Optional<Py_Scalar>:$fill,
                       Py_State:$state, I32Attr:$lanes);
  let results = (outs Py_Array:$result);
  let assemblyFormat = "$init `[` $shape `]` ($fill^)? `or` $state attr-dict `:` functional-type(operands, results)";
}

def Py_FreeScratchOp : Py_Op<"free_scratch", "ends the life of the kernel's scratch arrays", [LaneWise]> {
  let assemblyFormat = "attr-dict";
}

def Py_InterleaveOp : Py_Op<"interleave", "copies a row for each lane to scratch memory, or back"> {
  let arguments = (ins Py_Array:$rows, Py_Array:$scratch, I32Attr:$lanes, UnitAttr:$back);
  let assemblyFormat = "$rows `,` $scratch attr-dict `:` type(operands)";
}

def Py_AheadOp : Py_Op<"ahead", "fills a block's buffer with what threads have computed ahead"> {
  let description = [{
    The kernel's arguments are a block's first position, a buffer and the inputs. It gives -1 if it
    did, and otherwise the position before which not to ask again. `last` is what it gave last,
    or 0 as the loop begins.
  }];
  let arguments = (ins FlatSymbolRefAttr:$kernel, Py_Int:$position, Py_Int:$end, Py_Int:$last,
                       Py_Buffer:$buffer, Variadic<AnyType>:$inputs, UnitAttr:$keepsGil);
  let results = (outs Py_Int:$result);
  let assemblyFormat = "$kernel $position `,` $end `,` $last `into` $buffer `(` $inputs `)` attr-dict `:` functional-type(operands, results)";
}

def Py_ParallelOp : Py_Op<"parallel", "runs iterations on threads, and gives the first that it left undone",
                          [AttrSizedOperandSegments]> {
  let description = [{
    The kernel's arguments are a first and a last position and the inputs. Iteration `begin + n`
    writes only item `n` of each of the `slabs`, so that it can be undone if the kernel `mayFail`.
    `cycles` is a guess at the cost of them all. If it pauses for a poll, it gives the complement of
    that position, and goes on when that comes back as `paused`, which is 0 at first.
  }];
  let arguments = (ins FlatSymbolRefAttr:$kernel, Py_Int:$begin, Py_Int:$end, Py_Float:$cycles, I1:$mayFail,
                   Py_Int:$paused, Variadic<Py_Array>:$slabs, Variadic<AnyType>:$inputs);
  let results = (outs Py_Int:$result);
  let assemblyFormat = "$kernel $begin `,` $end `,` $cycles `,` $mayFail `,` $paused `[` $slabs `]` `(` $inputs `)` attr-dict `:` functional-type(operands, results)";
}

//--- Objects

def Py_BoxOp : Py_ValueOp<"box", "the value as an object", [CreatesIdentity, NeedsGil]> {
  let arguments = (ins AnyType:$input);
  let results = (outs Py_Object:$result);
  let assemblyFormat = "$input attr-dict `:` type($input)";
}

def Py_MaterializeOp : Py_ValueOp<"materialize", "allocates a tuple or view, so that it keeps its identity",
    [CreatesIdentity, NeedsGil]> {
  let description = "The input may come with the origins of its numbers, as a lazy `Identified`.";
  let arguments = (ins AnyTypeOf<[Py_Tuple, Py_Array, Py_Union, Py_Lazy]>:$input);
  let results = (outs AnyTypeOf<[Py_Tuple, Py_Array, Py_Union]>:$result);
  let assemblyFormat = "$input attr-dict `:` type($input) `->` type($result)";
}

def Py_AddressOp : Py_Op<"address", "where an object is, or 0 if it is unbound", [Pure, Cheap]> {
  let arguments = (ins AnyType:$input);
  let results = (outs Py_Int:$result);
  let assemblyFormat = "$input attr-dict `:` functional-type(operands, results)";
}

def Py_TokenOp : Py_Op<"token", "an odd address, which stands for the object of a number that has none yet",
    [Pure, Cheap, LaneWise]> {
  let description = "It differs for each site, and for each turn of the loops around that.";
  let arguments = (ins I32Attr:$site, Variadic<Py_Int>:$turns);
  let results = (outs Py_Int:$result);
  let assemblyFormat = "$site `(` $turns `)` attr-dict `:` functional-type(operands, results)";
}

def Py_UnboxOp : Py_ValueOp<"unbox", "the native form of an object",
    [Borrows, NeedsGil]> {
  let arguments = (ins Py_Object:$input, MaybeState:$state,
                       DefaultValuedAttr<ExitReason, "::pvjit::ExitReason::Type">:$reason);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$input (`or` $state^)? attr-dict `:` type($result)";
}

def Py_MatchesOp : Py_Op<"matches", "whether py.unbox would succeed",
    [Slow, MemoryEffects<[MemRead<Headers>]>]> {
  let arguments = (ins Py_Object:$input, TypeAttr:$form);
  let results = (outs I1:$result);
  let assemblyFormat = "$input `as` $form attr-dict";
}

def Py_PrimitiveOp : Py_Op<"primitive", "calls a function of the runtime", [
    NeedsGil, AttrSizedOperandSegments, DeclareOpInterfaceMethods<MemoryEffectsOpInterface>,
    DeclareOpInterfaceMethods<Observable, ["isObservable"]>, DeclareOpInterfaceMethods<Slow, ["isSlow"]>,
    DeclareOpInterfaceMethods<Borrows, ["borrows"]>, DeclareOpInterfaceMethods<ShowsFrames, ["showsFrames"]>,
    DeclareOpInterfaceMethods<TakesReferences>]> {
  let description = [{
    Its record in Primitives.td gives its signature and effects. It has a state if it can fail. An
    exception is raised in the state's frames. `quiet` says that on these operands it runs no Python
    code and changes nothing.
  }];
  let arguments = (ins I32Attr:$number, Variadic<AnyType>:$inputs, MaybeState:$state, UnitAttr:$quiet);
  let results = (outs Optional<AnyType>:$result);
  let builders = [OpBuilder<(ins "::pvjit::Primitive":$primitive, "::mlir::ValueRange":$inputs,
                                 CArg<"::mlir::Value", "{}">:$state, CArg<"bool", "false">:$isQuiet)>];
  let assemblyFormat = [{
    custom<PrimitiveName>($number) `(` $inputs `)` (`or` $state^)? attr-dict `:` functional-type($inputs, results)
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = "const PrimitiveInfo &getInfo() { return infoOf(Primitive(getNumber())); }";
}

def Py_RunningOp : Py_Op<"running", "the function that was entered, or the generator", [Pure, Borrows]> {
  let arguments = (ins UnitAttr:$generator);
  let results = (outs Py_Object:$result);
  let assemblyFormat = "attr-dict";
}

def Py_SameOp : Py_Op<"same", "the `is` operator", [Pure]> {
  let arguments = (ins Py_Object:$lhs, Py_Object:$rhs);
  let results = (outs I1:$result);
  let assemblyFormat = "$lhs `,` $rhs attr-dict";
}

def Py_TupleItemOp : Py_ValueOp<"tuple_item", "an item of an object known to be a tuple",
    [Borrows, NeedsGil]> {
  let arguments = (ins Py_Object:$tuple, I32Attr:$index);
  let results = (outs Py_Object:$result);
  let assemblyFormat = "$tuple `[` $index `]` attr-dict";
}

def Py_CapturedOp : Py_Op<"captured", "a global or closure variable read at entry", [Pure, Borrows]> {
  let arguments = (ins I32Attr:$word);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$word attr-dict `:` type($result)";
}

//--- References

def Py_KeepAliveOp : Py_Op<"keep_alive", "where CPython would drop its reference",
    [InOrder, ServesExits]> {
  let arguments = (ins AnyType:$input);
  let assemblyFormat = "$input attr-dict `:` type($input)";
}

def Py_RetainOp : Py_Op<"retain", "takes a reference to each object in a value", [NeedsGil]> {
  let arguments = (ins AnyType:$input);
  let assemblyFormat = "$input attr-dict `:` type($input)";
}

def Py_ReleaseOp : Py_Op<"release", "drops a reference to each object in a value", [NeedsGil]> {
  let arguments = (ins AnyType:$input);
  let assemblyFormat = "$input attr-dict `:` type($input)";
}

def Py_AdoptOp : Py_Op<"adopt", "has the runtime let go of the arguments">;

//--- Calls

def Py_CanRecurseOp : Py_Op<"can_recurse", "whether both stacks have room for a call", [Pure]> {
  let arguments = (ins I32Attr:$frames);
  let results = (outs I1:$result);
  let assemblyFormat = "$frames attr-dict";
}

def Py_CallOp : Py_Op<"call", "calls a function of the same module",
    [Observable, Slow, ShowsFrames, TakesReferences]> {
  let description = [{
    If the callee exits, so does the caller: its state is waiting for the result. A callee that is
    `framed` may run Python code, which has to see the caller's frames. One that `takes_all` is
    given a reference to each input.
  }];
  let arguments = (ins FlatSymbolRefAttr:$callee, Variadic<AnyType>:$inputs, Py_State:$state, UnitAttr:$framed,
                       UnitAttr:$takes_all);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$callee `(` $inputs `)` `or` $state attr-dict `:` functional-type($inputs, $result)";
  let extraClassDeclaration = [{
    bool showsFrames() { return getFramed(); }
    bool awaitsResult() { return getTakesAll(); }
    ::mlir::OperandRange getTakenOperands() { return getInputs().take_front(getTakesAll() ? getInputs().size() : 0); }
  }];
}

def Py_ReturnOp : Py_Op<"return", "returns a new reference", [Terminator]> {
  let arguments = (ins AnyType:$input);
  let assemblyFormat = "$input attr-dict `:` type($input)";
}

#endif
