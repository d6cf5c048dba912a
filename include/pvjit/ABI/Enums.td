// The enumerations that the compiler and the runtime share. Each case is spelled in the IR as it is
// named here.
#ifndef PVJIT_ABI_ENUMS_TD
#define PVJIT_ABI_ENUMS_TD

include "mlir/IR/EnumAttr.td"

class SharedEnum<string name, string summary, list<string> cases>
    : I32EnumAttr<name, summary,
                  !foreach(index, !range(!size(cases)), I32EnumAttrCase<cases[index], index>)> {
  let cppNamespace = "::pvjit";
  // The runtime includes these without MLIR, so ops store them as plain integers.
  let genSpecializedAttr = 0;
  let returnType = "::pvjit::" # name;
  let convertFromStorage = "static_cast<::pvjit::" # name # ">($_self.getInt())";
  let constBuilderCall = "$_builder.getI32IntegerAttr(static_cast<int32_t>($0))";
}

// These are the numeric ones. DTypes.h numbers the others after them.
def DType : SharedEnum<"DType", "NumPy element type", [
  "Bool", "Int8", "Int16", "Int32", "Int64", "UInt8", "UInt16", "UInt32", "UInt64",
  "Float32", "Float64", "Complex64", "Complex128"]>;

def Layout : SharedEnum<"Layout", "memory order of an array", ["C", "F", "Strided"]>;

// A Python object that native code describes by its fields and builds only if it escapes.
def LazyKind : SharedEnum<"LazyKind", "kind of unallocated object", [
  "Range",     // start, stop, step. Detail: the step if it is a constant, else 0.
  "Walk",      // container, first index. Detail: the direction, 1 or -1.
  "Enumerate", // sequence, first count.
  "Zip",       // sequences.
  "Iterator",  // sequence, number of items taken.
  "Method",    // receiver. Detail: the id of the attribute's name.
  "Slice",      // start, stop, step.
  "Items",      // a list, tuple or str, to be iterated. Detail: its Container.
  "Indices",    // lengths: an np.ndindex.
  "Text",       // characters: an item of an array of strings, with its padding. Detail: the DType.
  "Remembered", // no fields: a variable that nothing reads again. Detail: its place in the NativeFrame.
  "Argument",   // no fields: the object of a number. Detail: its index in NativeContext::numbers.
  "Identified", // a value, and then the origin of each number in it, or None.
  "Instance",   // attributes. Detail: the id of a tuple of its class and their places.
  "List",       // items. A display that is on its way to one of NumPy's functions.
  "Function",   // cells. Detail: the id of its prototype.
  // These two have no fields. They are marks, for which a state gives the contents.
  "Cell", "Generator"
]>;

def Container : SharedEnum<"Container", "a sequence that is read in place", ["List", "Tuple", "Str"]>;

// In the order of CPython's NB_ constants.
def BinaryKind : SharedEnum<"BinaryKind", "binary operator", [
  "Add", "And", "FloorDiv", "Shl", "MatMul", "Mul", "Mod", "Or", "Pow", "Shr", "Sub", "Div",
  "Xor"]>;

def UnaryKind : SharedEnum<"UnaryKind", "unary operation", [
  "Neg", "Pos", "Invert", "Abs", "Sqrt", "Floor", "Ceil", "Trunc", "Rint", "Real", "Imag"]>;

// In the order of CPython's Py_LT to Py_GE.
def Comparison : SharedEnum<"Comparison", "comparison", ["Lt", "Le", "Eq", "Ne", "Gt", "Ge"]>;

def ExitReason : SharedEnum<"ExitReason", "why native code stopped", [
  "Overflow",    // An integer outgrew its machine type.
  "Inexact",     // The operands are outside what the native form does exactly, or NumPy would warn.
  "Type",        // A value is not of the type that was speculated.
  "Index",
  "Error",       // CPython is about to raise.
  "Exception",   // A callee raised.
  "Assumption",  // A global, a function or an array's header changed.
  "Recursion",
  "Unsupported",
  "Forced",      // A test asked for it.
  "Speculation", // A site met what it had not met before.
  "Transfer"     // Another version takes over. Native code carries on.
]>;

def Reduction : SharedEnum<"Reduction", "how elements are combined", [
  "None", "Sum", "Product", "Minimum", "Maximum"]>;

def ArrayInit : SharedEnum<"ArrayInit", "contents of a new array", ["Empty", "Zeros", "Filled", "Listed"]>;

#endif
