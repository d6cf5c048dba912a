#ifndef PVJIT_DIALECT_TYPES_TD
#define PVJIT_DIALECT_TYPES_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"
include "pvjit/ABI/Enums.td"

def Py_Dialect : Dialect {
  let name = "py";
  let cppNamespace = "::pvjit::py";
  let summary = "Typed Python, with exits to the interpreter";
  let description = [{
    A function is a control-flow graph in `func.func`. Python's `bool` is `i1`. An op that takes a
    `!py.state` may exit: it then does nothing, and CPython carries on from that state. The same op
    without a state has been shown not to fail, or wraps.
  }];
  let dependentDialects = ["::mlir::cf::ControlFlowDialect", "::mlir::func::FuncDialect",
                           "::mlir::arith::ArithDialect"];
  let useDefaultTypePrinterParser = 1;
  let hasConstantMaterializer = 1;
}

class Py_Type<string name, string spelling, string what> : TypeDef<Py_Dialect, name> {
  let mnemonic = spelling;
  let summary = what;
}

def Py_Unbound : Py_Type<"Unbound", "unbound", "an unbound local, or NULL on the stack">;
def Py_None : Py_Type<"None", "none", "None">;
def Py_Object : Py_Type<"Object", "object", "any object">;
def Py_Float : Py_Type<"Float", "float", "a Python float">;
def Py_Complex : Py_Type<"Complex", "complex", "a Python complex">;
def Py_State : Py_Type<"State", "state", "frames that CPython can resume">;

def Py_Known : Py_Type<"Known", "known", "one particular object"> {
  let parameters = (ins "unsigned":$id);
  let assemblyFormat = "`<` $id `>`";
}

def Py_Buffer : Py_Type<"Buffer", "buffer", "words for each of so many lanes"> {
  let parameters = (ins "unsigned":$lanes);
  let assemblyFormat = "`<` $lanes `>`";
}

def Py_Int : Py_Type<"Int", "int", "a Python int of bounded size"> {
  let description = "`!py.int<s64>` fits a signed word, and `!py.int<u8>` is in range(256).";
  let parameters = (ins "unsigned":$bits, "bool":$isSigned);
  let builders = [TypeBuilder<(ins "::pvjit::IntBound":$bound), [{
    return $_get($_ctxt, bound.bits, bound.isSigned);
  }]>];
  let hasCustomAssemblyFormat = 1;
  let extraClassDeclaration = "IntBound getBound() const { return {getBits(), getIsSigned()}; }";
}

def Py_Scalar : Py_Type<"Scalar", "np", "a NumPy scalar"> {
  let parameters = (ins EnumParameter<DType>:$dtype);
  let assemblyFormat = "`<` custom<DTypeName>($dtype) `>`";
}

def Py_Array : Py_Type<"Array", "array", "an aligned ndarray in native byte order"> {
  let description = "A view is not allocated until it escapes. Arrays whose origins have no bit in "
                    "common do not overlap.";
  let parameters = (ins EnumParameter<DType>:$dtype, "unsigned":$rank,
                        EnumParameter<Layout>:$layout, "uint64_t":$origins,
                        DefaultValuedParameter<"bool", "true">:$writable,
                        DefaultValuedParameter<"bool", "false">:$mayBeView);
  let assemblyFormat = "`<` custom<DTypeName>($dtype) `,` $rank `,` $layout `,` struct($origins, $writable, $mayBeView) `>`";
}

def Py_Tuple : Py_Type<"Tuple", "tuple", "a tuple that is allocated only if it escapes"> {
  let parameters = (ins OptionalArrayRefParameter<"::mlir::Type">:$fields);
  let assemblyFormat = "`<` (`>`) : ($fields^ `>`)?";
}

def Py_Lazy : Py_Type<"Lazy", "lazy", "a range, iterator or method that is not allocated"> {
  let parameters = (ins EnumParameter<LazyKind>:$kind, "int64_t":$detail,
                        ArrayRefParameter<"::mlir::Type">:$fields);
  let assemblyFormat = "`<` $kind `,` $detail `,` $fields `>`";
}

def Py_Union : Py_Type<"Union", "union", "one of a few types, with a tag"> {
  let parameters = (ins ArrayRefParameter<"::mlir::Type">:$alternatives);
  let assemblyFormat = "`<` $alternatives `>`";
}

#endif
