// Everything that the compiler may ask about live objects.
#pragma once

#include "pvjit/ABI/Native.h"
#include "pvjit/Bytecode/Code.h"

#include "llvm/ADT/APInt.h"

namespace pvjit {

/// An object that does not change. If it has no native form its type is Known.
struct Constant {
  ValueType type;
  llvm::APInt integer = llvm::APInt();
  double real = 0;
  double imag = 0;
  /// A tuple's items.
  std::vector<ObjectId> items;
};

/// How native code gets at a global, a closure variable or a module's attribute.
struct Binding {
  enum Kind : uint8_t {
    Dynamic,  // look it up each time
    Fixed,    // it is `object` for as long as the version is valid
    Captured, // the dispatcher reads it at entry, as `type`, into `word`
  };
  Kind kind = Dynamic;
  ObjectId object = 0;
  ValueType type;
  unsigned word = 0;
};

struct FunctionInfo {
  const bytecode::Code *code = nullptr;
  std::string name;
  std::string file;
  /// Locals, then cells, then free variables.
  std::vector<std::string> localNames;
  unsigned positionalCount = 0;
  unsigned positionalOnlyCount = 0;
  unsigned keywordOnlyCount = 0;
  bool takesVarArgs = false;
  bool takesVarKeywords = false;
  unsigned firstFreeVariable = 0;
  /// Its variables are its globals, and only its loops are compiled.
  bool isModule = false;
  /// It names something like `locals` that can read any of its variables.
  bool inspectsFrame = false;
  std::vector<bytecode::UnsupportedFeature> unsupported;
};

/// What earlier exits at an instruction have taught.
struct Feedback {
  enum Generality : uint8_t { Narrow, Wide, Generic };
  Generality generality = Narrow;
  /// At a loop header: the types that the frame's slots had, once they have been seen.
  std::vector<ValueType> observed;
};

/// What NumPy does where its versions and builds differ.
struct NumPyHabits {
  /// Of 0.0 and -0.0, `maximum` and `minimum` give the second.
  bool secondZeroWins = false;
  /// `clip` to scalar bounds keeps an element that equals one.
  bool clipKeepsTies = false;
  /// Sums of floats are added in an order that the runtime knows.
  bool sumOrderIsKnown = false;
};

/// Whether a builtin, given so many positional arguments, reads its caller's variables.
inline bool readsCallersFrame(llvm::StringRef builtin, size_t argumentCount) {
  // These two also do when they are given None for a namespace.
  if (builtin == "eval" || builtin == "exec" || builtin == "breakpoint")
    return true;
  return argumentCount == 0 &&
         (builtin == "locals" || builtin == "vars" || builtin == "dir" || builtin == "super");
}

class Host {
public:
  virtual ~Host() = default;

  virtual Constant constant(ObjectId object) = 0;
  /// The contents of a str, or nothing for any other object.
  virtual std::optional<std::string> text(ObjectId object) = 0;
  /// A name such as "math.sqrt" if this is the original of a builtin, else "".
  virtual std::string builtinName(ObjectId object) = 0;
  virtual std::optional<DType> dtypeNamedBy(ObjectId object) = 0;
  virtual ObjectId dtypeObject(DType dtype) = 0;

  /// The plain Python function behind an object, if it may be compiled with its caller. The version
  /// then assumes that its code and defaults stay as they are.
  virtual std::optional<ObjectId> inlinableFunction(ObjectId object) = 0;
  virtual const FunctionInfo &function(ObjectId function) = 0;
  virtual ObjectId codeConstant(ObjectId function, unsigned index) = 0;
  virtual ObjectId codeName(ObjectId function, unsigned index) = 0;
  virtual std::optional<ObjectId> defaultOf(ObjectId function, unsigned parameter) = 0;

  virtual Binding global(ObjectId function, ObjectId name) = 0;
  virtual Binding freeVariable(ObjectId function, unsigned index) = 0;
  virtual Binding attribute(ObjectId object, ObjectId name) = 0;

  virtual const Feedback &feedback(ObjectId function, unsigned instruction) = 0;
  /// Whether loops may leave out NumPy's warnings. If so, the version assumes that they still may.
  virtual bool mayOmitWarnings() = 0;
  virtual NumPyHabits numpyHabits() = 0;
  /// The number by which the runtime knows a ufunc's inner loop for one dtype throughout.
  virtual std::optional<unsigned> ufuncLoop(llvm::StringRef name, DType dtype) = 0;
};

} // namespace pvjit
