// Everything that the compiler may ask about live objects.
#pragma once

#include "pvjit/ABI/Native.h"
#include "pvjit/Bytecode/Code.h"

#include "llvm/ADT/APInt.h"
#include "llvm/ADT/ArrayRef.h"

namespace pvjit {

/// An object that does not change. If it has no native form its type is Known.
struct Constant {
  ValueType type;
  llvm::APInt integer = llvm::APInt();
  double real = 0;
  double imag = 0;
  /// A tuple's items, or a slice's bounds.
  std::vector<ObjectId> items;
  bool isSlice = false;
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
  /// Where its numbers begin among those of NativeContext.
  unsigned firstNumber = 0;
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
  /// A generator or coroutine.
  bool isGenerator = false;
  bool isCoroutine = false;
  /// The local that holds the cell of `__class__`.
  std::optional<unsigned> classCell;
  /// Its variables are its globals, and only its loops are compiled.
  bool isModule = false;
  std::vector<bytecode::UnsupportedFeature> unsupported;

  /// A comprehension or a generator expression, whose one parameter is an iterator.
  bool isComprehension() const { return positionalCount == 1 && localNames.front() == ".0"; }
  /// Where that iterator is on the stack. Any kind but a generator has its result beneath it.
  unsigned iteratorDepth() const { return isGenerator ? 0 : 1; }
  bool isBoundOnce(unsigned local) const {
    return code->isBoundOnce(local, local < positionalCount + keywordOnlyCount + takesVarArgs +
                                                takesVarKeywords);
  }
};

/// What earlier exits at an instruction have taught.
struct Feedback {
  enum Generality : uint8_t { Narrow, Wide, Generic };
  Generality generality = Narrow;
  /// An exception has come from here.
  bool raises = false;
};

/// One kind of object that a site has met.
struct Sighting {
  enum Kind : uint8_t {
    Native,   // it has the native form `type`
    Instance, // of the class `object` itself
    Identity, // it is `object`
    Function, // a function with the code and globals of `object`
    Method,   // `object` bound to anything
  };
  Kind kind = Native;
  ValueType type;
  ObjectId object = 0;
};

/// What a probe has noted.
struct Profile {
  /// For each input. Nothing if it has met too many kinds.
  std::vector<std::optional<std::vector<Sighting>>> inputs;
  /// A bit for each pair of sightings that the first two inputs have had together.
  uint16_t pairs = 0;
  uint64_t count = 0;
  /// A guess has failed for some reason other than a class.
  bool isUnreliable = false;

  static constexpr uint16_t pairBit(size_t first, size_t second) {
    return 1U << ((first * 4) + second);
  }
};

/// What an attribute turns out to be, for as long as the version is valid.
struct Attribute {
  enum Kind : uint8_t {
    Unknown,
    Stored,      // in the instance, at `place`
    TupleItem,   // the item numbered `place`
    Method,      // `object`, to be called with the instance
    ClassMethod, // `object`, to be called with the class
    Property,    // what `object` returns, or is given
    Constant,    // `object`
    OnClass,     // some object that is no descriptor
  };
  Kind kind = Unknown;
  ObjectId object = 0;
  int64_t place = 0;
  /// It holds only for an instance whose attributes have not been moved to a dict.
  bool needsSharedKeys = false;
  /// It is a method of `random.Random`, unless the instance has attributes of its own.
  bool needsPlainTwister = false;
};

/// What calling a class does.
struct Constructor {
  enum Kind : uint8_t {
    Unknown,
    Plain,      // allocates as `object` does, and calls `function` if there is one
    NamedTuple, // makes a tuple of the parameters of `function`
    Metaclass,  // calls `function` with the class
  };
  Kind kind = Unknown;
  std::optional<ObjectId> function;
  bool hasFinaliser = false;
};

/// What NumPy does where its versions and builds differ.
struct NumPyQuirks {
  /// Of 0.0 and -0.0, `maximum` and `minimum` give the second.
  bool secondZeroWins = false;
  /// `clip` to scalar bounds keeps an element that equals one.
  bool clipKeepsTies = false;
  /// Sums of floats are added in an order that the runtime knows.
  bool sumOrderIsKnown = false;
  /// Its loops take operands that only touch to overlap, and then round differently.
  bool touchingOverlaps = false;
  /// It can be switched to the promotion rules of NumPy 1. No warning may be omitted then.
  bool hasPromotionState = false;
  /// `count_nonzero` of a whole array gives an np.intp, and not an int.
  bool countsInScalars = false;
};

/// One of a ufunc's inner loops.
struct UfuncLoop {
  /// By which the runtime knows it.
  unsigned number = 0;
  /// Of the inputs, and then of the output.
  std::vector<DType> dtypes;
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
  /// The code points of a str, or the bytes of a bytes.
  virtual std::vector<uint32_t> characters(ObjectId string) = 0;
  /// A name such as "math.sqrt" if this is the original of a builtin, else "". That of a ufunc
  /// with no row of its own is enough for `resolveUfunc`.
  virtual std::string builtinName(ObjectId object) = 0;
  /// Whether such a builtin is a method that is bound to its receiver, as `random.gauss` is.
  virtual bool isBound(ObjectId builtin) = 0;
  /// Whether it is random.Random, or NumPy's Generator or RandomState.
  virtual bool isRandomSource(ObjectId type) = 0;
  virtual std::optional<DType> dtypeNamedBy(ObjectId object) = 0;
  virtual ObjectId dtypeObject(DType dtype) = 0;

  /// The plain Python function behind an object, if it may be compiled with its caller. The version
  /// then assumes that its code and defaults stay as they are.
  virtual std::optional<ObjectId> inlinableFunction(ObjectId object, bool evenFromLibrary) = 0;
  /// Whether it stands for any function with its code, and so has no closure or defaults of its
  /// own.
  virtual bool isPrototype(ObjectId function) = 0;
  /// The prototype of the functions that `maker` makes from this code.
  virtual ObjectId prototypeOf(ObjectId maker, ObjectId code) = 0;
  virtual const FunctionInfo &function(ObjectId function) = 0;
  virtual ObjectId codeConstant(ObjectId function, unsigned index) = 0;
  virtual ObjectId codeName(ObjectId function, unsigned index) = 0;
  virtual std::optional<ObjectId> defaultOf(ObjectId function, unsigned parameter) = 0;

  virtual Binding global(ObjectId function, ObjectId name) = 0;
  virtual Binding freeVariable(ObjectId function, unsigned index) = 0;
  virtual Binding attribute(ObjectId object, ObjectId name) = 0;

  /// Where a global that is not assumed can be found: a dict, and the index of its entry.
  virtual std::optional<std::pair<ObjectId, int64_t>> globalEntry(ObjectId function,
                                                                  ObjectId name) = 0;

  // Classes. The version assumes that the answers stay as they are.
  /// "list", "str" and the like.
  virtual ObjectId builtinClass(llvm::StringRef name) = 0;
  virtual ObjectId classOf(ObjectId object) = 0;
  virtual bool isClass(ObjectId object) = 0;
  /// Whether an instance's class can be replaced.
  virtual bool isMutableClass(ObjectId type) = 0;
  /// Nothing if `isinstance` might run Python code.
  virtual std::optional<bool> isSubclass(ObjectId type, ObjectId base) = 0;
  /// The class that a builtin method belongs to.
  virtual std::optional<ObjectId> ownerOf(ObjectId method) = 0;
  /// What a class has for a name such as "__add__", or nothing if it has none. NoneId if not known.
  virtual std::optional<ObjectId> special(ObjectId type, llvm::StringRef name) = 0;
  virtual Attribute instanceAttribute(ObjectId type, ObjectId name, bool isStore) = 0;
  virtual Attribute classAttribute(ObjectId type, ObjectId name) = 0;
  /// The method that `super(after, instance)` finds.
  virtual std::optional<ObjectId> superMethod(ObjectId type, ObjectId after, ObjectId name) = 0;
  virtual Constructor constructor(ObjectId type) = 0;
  /// An instance that dies lets go of its attributes in the order of these.
  virtual int64_t clearingRank(ObjectId type, int64_t place) = 0;
  /// The detail of a LazyKind::Instance, and what one stands for.
  virtual ObjectId instanceLayout(ObjectId type, llvm::ArrayRef<int64_t> places) = 0;
  virtual std::pair<ObjectId, std::vector<int64_t>> describeLayout(ObjectId layout) = 0;

  virtual Profile profile(ObjectId function, unsigned probe) = 0;
  virtual const Feedback &feedback(ObjectId function, unsigned instruction) = 0;
  /// Whether loops may leave out NumPy's warnings. If so, the version assumes that they still may.
  virtual bool mayOmitWarnings() = 0;
  virtual NumPyQuirks numpyQuirks() = 0;
  /// The number by which the runtime knows a ufunc's inner loop for one dtype throughout.
  virtual std::optional<unsigned> ufuncLoop(llvm::StringRef name, DType dtype) = 0;
  /// The loop that one of NumPy's or SciPy's ufuncs chooses for these Scalars, Ints, Floats and
  /// Complexes. Nothing unless it has one output, and running it can run no Python code.
  virtual std::optional<UfuncLoop> resolveUfunc(llvm::StringRef name,
                                                llvm::ArrayRef<ValueType> inputs) = 0;
};

} // namespace pvjit
