// Most py values are several machine values, and most py ops may branch to an exit. Writing a new
// function op by op is simpler and quicker for that than a dialect conversion.
#pragma once

#include "pvjit/Dialect/TypeRules.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"

#include <map>

namespace pvjit::lowering {

namespace LLVM = mlir::LLVM;
namespace arith = mlir::arith;
using arith::CmpFPredicate;
using arith::CmpIPredicate;
using llvm::ArrayRef;
using llvm::cast;
using llvm::dyn_cast;
using llvm::isa;
using llvm::SmallVector;
using mlir::Type;
using mlir::Value;

/// The machine values of one py value.
using Parts = SmallVector<Value, 4>;

/// Shared by the functions of a module.
struct ModuleLowering {
  mlir::ModuleOp module;
  const Target &target;
  std::vector<Site> &sites;
  /// By origin bit.
  std::map<unsigned, mlir::Attribute> aliasScopes;
  llvm::StringMap<LLVM::LLVMFuncOp> functions;
  llvm::StringMap<mlir::func::FuncOp> sources;
  /// The first word and the size of each remembered variable, and the size of them all.
  std::map<unsigned, std::pair<unsigned, unsigned>> remembered;
  unsigned rememberedWords = 0;
  llvm::MapVector<Type, size_t> typeTags;
  /// By the symbols of those that have been called.
  llvm::StringMap<Primitive> primitives;
};

enum class Effect : uint8_t { Any, None, Cold };

/// How a function is called.
enum class Convention : uint8_t { Entry, Direct, Lanes, Parallel, Stage };

class Lowering {
public:
  Lowering(ModuleLowering &shared, mlir::func::FuncOp source);
  static LLVM::LLVMFuncOp declare(mlir::func::FuncOp source);
  void run();

  ModuleLowering &shared;
  mlir::ImplicitLocOpBuilder builder;
  const Type i1, i8, i32, i64, f64, pointer;
  const Convention convention;
  Value context;
  /// The entry's words.
  Value arguments;
  Value depthLeft;
  /// Its NativeFrame.
  LLVM::AllocaOp frame;
  /// Holds how often Python code had run when this function last checked its assumptions.
  Value epochSeen;

  template <typename Op, typename... Arguments>
  Op create(Arguments &&...arguments) {
    return Op::create(builder, std::forward<Arguments>(arguments)...);
  }
  const Parts &partsOf(Value value) { return parts.find(value)->second; }
  Value scalarOf(Value value) { return partsOf(value).front(); }

  // Machine.cpp
  Value constant(Type type, const llvm::APInt &value);
  Value constant(Type type, int64_t value);
  Value real(Type type, double value);
  Value zero(Type type);
  Value compare(CmpIPredicate predicate, Value lhs, Value rhs);
  Value compare(CmpFPredicate predicate, Value lhs, Value rhs);
  Value both(Value lhs, Value rhs) { return create<arith::AndIOp>(lhs, rhs); }
  Value either(Value lhs, Value rhs) { return create<arith::OrIOp>(lhs, rhs); }
  Value negate(Value condition) { return create<arith::XOrIOp>(condition, constant(i1, 1)); }
  Value select(Value condition, Value ifTrue, Value ifFalse);
  Value resize(Value integer, unsigned bits, bool isSigned);
  Value offset(Value address, int64_t bytes);
  Value load(Type type, Value address, int64_t bytes = 0);
  /// Calls a helper or a libm function by its full symbol. A null `result` means none.
  Value call(const llvm::Twine &symbol, Type result, ArrayRef<Value> inputs,
             Effect effect = Effect::Any);
  /// The inputs are those of its C function. Null if it has no result.
  Value primitive(Primitive primitive, ArrayRef<Value> inputs = {});
  mlir::Block *newBlock(mlir::TypeRange arguments = {});
  void branch(Value condition, mlir::Block *likely, mlir::Block *unlikely,
              mlir::ValueRange toUnlikely = {});
  /// `usual` if the condition holds, as it nearly always does, else what `rare` computes.
  Value unlessRarely(Value condition, llvm::function_ref<Value()> usual,
                     llvm::function_ref<Value()> rare);
  void ifThen(Value condition, bool isLikely, llvm::function_ref<void()> body);

  // Exits.cpp
  /// Exits to the current op's state unless the condition holds. Does nothing if it has no state.
  void guard(Value condition, ExitReason reason);
  bool isChecked() const { return bool(state); }
  /// Whether a failed guard is only noted, and the op goes on.
  bool isInDryRun() const { return dryRuns.contains(state); }
  void exit(ExitReason reason);
  /// Where a site's words are put: in the scratch words, there unless the frame has them already,
  /// or all in the frame.
  enum class Storage : uint8_t { Scratch, Either, Frame };
  /// Of the current op's state. `next` is then the number of scratch words in use.
  Site describeState(ExitReason reason, Storage storage, unsigned *next = nullptr);
  Value addSite(Site site);
  ValueType describe(Type type) const;
  /// A block that is given a probe's site and so many objects, has them noted, and exits.
  mlir::Block *missFor(size_t count);
  /// A site that only describes values.
  Value valueSite(ArrayRef<Type> types);
  Value startDryRun(Value dryRun);
  Value dryRunSucceeded(Value dryRun) { return dryRuns.lookup(dryRun); }
  /// Room for passing so many words to the runtime.
  Value scratch(unsigned wordCount);
  void returnParts(ArrayRef<Value> result);

  // Frames.cpp
  /// A site from which the current op's state can be shown, or exited to.
  Value shownSite(Site::Follow follow = Site::Follow::Never,
                  ExitReason reason = ExitReason::Exception);
  /// Whether something has shown the frames, or left finalisers to run.
  Value needsSettling();
  /// Exits unless a call succeeded, or leaves that to the py.failed of its result. `site` is the
  /// call's shown site, if it has one.
  void checkCall(Value result, Value succeeded, Value site);
  /// Exits to a shown site unless the condition holds. All such exits share their code.
  void exitUnless(Value condition, Value site);
  Value callSucceeded(Value result) { return successes.lookup(result); }
  Value rememberedWords();
  /// A kernel on a thread gives what it has remembered to the runtime.
  void handBackRemembered();
  void returnFailure();

  // Kernels.cpp
  bool isInLanes() const { return convention == Convention::Lanes; }
  /// In lanes, where any iteration may be left to the scalar loop.
  void abandonUnless(Value condition);
  void returnUnless(Value condition);
  Value stackSpace(int64_t bytes, unsigned alignment = 64);

  // Stages.cpp
  /// Lowers a stage's ops here, for one element. `visit` is called after each.
  Parts inlineStage(mlir::func::FuncOp stage, ArrayRef<Parts> arguments,
                    llvm::function_ref<void(mlir::Operation *)> visit);

private:
  void enter();
  // Stages.cpp
  void enterStage();
  void repeatStage(ArrayRef<Value> output);
  Parts lowerOp(mlir::Operation *op);
  void lowerBranch(mlir::Operation *op);
  mlir::Block *exitFor(ExitReason reason);
  // Frames.cpp
  void openFrame();
  void closeFrame();
  /// The first of the frame's words that hold the part, and the one after the last.
  std::pair<unsigned, unsigned> homeOf(Value part);

  mlir::func::FuncOp source;
  LLVM::LLVMFuncOp function;
  /// For a stage, the loop over its elements.
  mlir::Block *stageLoop = nullptr;
  mlir::Block *abandoned = nullptr;
  llvm::DenseMap<Value, Parts> parts;
  llvm::DenseMap<mlir::Block *, mlir::Block *> blocks;
  Value state;
  /// By reason and the contents of the state.
  std::map<std::pair<ExitReason, std::vector<const void *>>, mlir::Block *> exits;
  llvm::DenseMap<std::pair<mlir::Block *, size_t>, mlir::Block *> misses;
  std::map<std::tuple<const void *, Site::Follow, ExitReason>, Value> shownSites;
  llvm::DenseMap<Value, std::pair<unsigned, unsigned>> homes;
  unsigned frameWords = 0, wordsStoredByExits = 0;
  /// It is given the site of a call that has failed.
  mlir::Block *failure = nullptr;
  llvm::DenseMap<Value, Value> successes;

  llvm::DenseMap<Value, Value> dryRuns;
  LLVM::AllocaOp scratchWords;
  unsigned scratchSize = 1;
};

// Parts.cpp

SmallVector<Type> partTypes(Type type);
/// The parts of a field of a tuple or lazy object, or of an alternative of a union.
Parts fieldParts(Type type, ArrayRef<Value> parts, unsigned index);
/// Calls `visit` on a value and on each value inside it.
void forEachField(Type type, ArrayRef<Value> parts,
                  llvm::function_ref<void(Type, ArrayRef<Value>)> visit);
/// Whether a union holds its alternative at `index`.
Value holds(Lowering &lowering, ArrayRef<Value> parts, unsigned index);
Parts widen(Lowering &lowering, Type from, ArrayRef<Value> parts, Type to);
Parts selectParts(Lowering &lowering, Value condition, ArrayRef<Value> ifTrue,
                  ArrayRef<Value> ifFalse);

// Words.cpp: the forms that ValueType describes.

/// The parts that are written, in order.
Parts storedParts(Type type, ArrayRef<Value> parts);
void storeWords(Lowering &lowering, Value words, unsigned &next, Type type, ArrayRef<Value> parts);
Parts loadWords(Lowering &lowering, Value words, unsigned &next, Type type);
/// These two keep each part as it is, for generated code to read.
void storePart(Lowering &lowering, Value words, unsigned &next, Value part);
Value loadPart(Lowering &lowering, Value words, unsigned &next, Type type);
/// An array's type in the form whose words have its data, shape and strides.
py::ArrayType asView(py::ArrayType type);

/// An array's parts by name.
struct ArrayParts {
  ArrayRef<Value> all;

  size_t rank() const { return (all.size() - 3) / 2; }
  /// The array itself, or for a view the array that it looks into.
  Value object() const { return all[0]; }
  Value isView() const { return all[1]; }
  Value data() const { return all[2]; }
  ArrayRef<Value> shape() const { return all.slice(3, rank()); }
  ArrayRef<Value> strides() const { return all.take_back(rank()); }
};

/// An integer with its sign, whatever its Python type.
struct Integer {
  Value value;
  bool isSigned;

  unsigned bits() const { return value.getType().getIntOrFloatBitWidth(); }
};
Integer integerOf(Lowering &lowering, Value value);

// Integers.cpp
Value fits(Lowering &lowering, Integer integer, IntBound bound);
Value resized(Lowering &lowering, Value value, unsigned bits);
/// The storage in which both can be treated alike.
IntBound commonBound(Value lhs, Value rhs);
/// The result of + - or *, and whether it overflowed.
std::pair<Value, Value> withOverflow(Lowering &lowering, BinaryKind kind, Value lhs, Value rhs,
                                     bool isSigned);
Value wrapping(Lowering &lowering, BinaryKind kind, Value lhs, Value rhs);
Value shiftRight(Lowering &lowering, Integer value, Value count);
Value lowerIntBinary(Lowering &lowering, py::BinaryOp op);
Value compareIntegers(Lowering &lowering, Comparison kind, Value lhs, Value rhs);
Parts lower(Lowering &lowering, py::RangeLengthOp op);
Parts lower(Lowering &lowering, py::HasNextOp op);

// Divisions.cpp
Value floorDivide(Lowering &lowering, BinaryKind kind, Value lhs, Value rhs, bool isSigned,
                  ExitReason onOverflow);
Value divideInts(Lowering &lowering, py::BinaryOp op);
Value trueDivideInts(Lowering &lowering, py::BinaryOp op);

// Floats.cpp
Value isFinite(Lowering &lowering, Value real);
Value floatArithmetic(Lowering &lowering, py::BinaryOp op);
Value lowerFloatBinary(Lowering &lowering, py::BinaryOp op);
Value floatUnary(Lowering &lowering, UnaryKind kind, Value input);
Value callLibm(Lowering &lowering, llvm::StringRef name, ArrayRef<Value> inputs);

// Powers.cpp
/// `check` is given what `pow` returns, wherever that is called.
Value floatPower(Lowering &lowering, py::BinaryOp op, llvm::function_ref<void(Value)> check);

// Complex.cpp
Parts lowerComplexBinary(Lowering &lowering, py::BinaryOp op);
Parts complexUnary(Lowering &lowering, py::UnaryOp op);

// Scalars.cpp
Value lowerScalarBinary(Lowering &lowering, py::BinaryOp op);
Value lowerScalarIntUnary(Lowering &lowering, py::UnaryOp op);
/// Whether NumPy would warn of the operation on floats that gave `result`.
Value wouldWarn(Lowering &lowering, BinaryKind kind, Value lhs, Value rhs, Value result);
/// Whether NumPy would warn of an overflow or underflow in making `result` from finite operands.
Value isOutOfRange(Lowering &lowering, Value result, Value mayUnderflow);

// Numbers.cpp
Parts lower(Lowering &lowering, py::ConstantOp op);
Parts lower(Lowering &lowering, py::BinaryOp op);
Parts lower(Lowering &lowering, py::UnaryOp op);
Parts lower(Lowering &lowering, py::CompareOp op);
Parts lower(Lowering &lowering, py::ConvertOp op);
Parts lower(Lowering &lowering, py::ComplexOp op);
Parts lower(Lowering &lowering, py::MathOp op);

// Parts.cpp
Parts lower(Lowering &lowering, py::PackOp op);
Parts lower(Lowering &lowering, py::FieldOp op);
Parts lower(Lowering &lowering, py::SelectOp op);
Parts lower(Lowering &lowering, py::WidenOp op);
Parts lower(Lowering &lowering, py::HoldsOp op);
Parts lower(Lowering &lowering, py::NarrowOp op);

// Arrays.cpp
Parts arrayPartsOf(Lowering &lowering, Value object, unsigned rank);
/// These two are for an element as an array holds it, with a bool as a byte.
Parts loadElement(Lowering &lowering, Type type, Value address);
void storeElement(Lowering &lowering, ArrayRef<Value> parts, Value address);
/// A constant if the array's type decides it.
Value strideAlong(Lowering &lowering, Value array, unsigned axis);
Parts lower(Lowering &lowering, py::DimOp op);
Parts lower(Lowering &lowering, py::StrideOp op);
Parts lower(Lowering &lowering, py::ApartOp op);
Parts lower(Lowering &lowering, py::RestrideOp op);
Parts lower(Lowering &lowering, py::LargestOp op);
Parts lower(Lowering &lowering, py::IndexOp op);
Parts lower(Lowering &lowering, py::LoadOp op);
Parts lower(Lowering &lowering, py::StoreOp op);
Parts lower(Lowering &lowering, py::ViewOp op);
Parts lower(Lowering &lowering, py::NewArrayOp op);

// Routines.cpp
Parts lower(Lowering &lowering, py::RoutineOp op);

// Objects.cpp
Value tableObject(Lowering &lowering, ObjectId id);
SmallVector<Value> referencesIn(Type type, ArrayRef<Value> parts);
Parts lower(Lowering &lowering, py::BoxOp op);
Parts lower(Lowering &lowering, py::AddressOp op);
Parts lower(Lowering &lowering, py::TokenOp op);
Parts lower(Lowering &lowering, py::MaterializeOp op);
Parts lower(Lowering &lowering, py::UnboxOp op);
Parts lower(Lowering &lowering, py::MatchesOp op);
Parts lower(Lowering &lowering, py::SameOp op);
Parts lower(Lowering &lowering, py::RunningOp op);
Parts lower(Lowering &lowering, py::TupleItemOp op);

Parts lower(Lowering &lowering, py::CapturedOp op);
Parts lower(Lowering &lowering, py::RetainOp op);
Parts lower(Lowering &lowering, py::ReleaseOp op);
Parts lower(Lowering &lowering, py::AdoptOp op);

// Primitives.cpp
Parts lower(Lowering &lowering, py::PrimitiveOp op);
Parts lower(Lowering &lowering, py::FailedOp op);
Parts lower(Lowering &lowering, py::CatchOp op);

Parts lower(Lowering &lowering, py::ObserveOp op);
Parts lower(Lowering &lowering, py::ExpectOp op);

// Frames.cpp
void layOutRemembered(ModuleLowering &shared);
Parts lower(Lowering &lowering, py::HeldOp op);
Parts lower(Lowering &lowering, py::CheckFramesOp op);
Parts lower(Lowering &lowering, py::EndFrameOp op);
Parts lower(Lowering &lowering, py::FinaliseOp op);
Parts lower(Lowering &lowering, py::RememberOp op);

// Exits.cpp
Parts lower(Lowering &lowering, py::GuardOp op);
Parts lower(Lowering &lowering, py::ExitOp op);
Parts lower(Lowering &lowering, py::DryRunOp op);
Parts lower(Lowering &lowering, py::SucceededOp op);
Parts lower(Lowering &lowering, py::MayContinueOp op);
Parts lower(Lowering &lowering, py::AssumeOp op);
Parts lower(Lowering &lowering, py::PollOp op);
Parts lower(Lowering &lowering, py::NoInterruptOp op);
Parts lower(Lowering &lowering, py::AttachOp op);
Parts lower(Lowering &lowering, py::AbandonOp op);

// Kernels.cpp
Parts lower(Lowering &lowering, py::SpeculateOp op);
Parts lower(Lowering &lowering, py::BufferOp op);
Parts lower(Lowering &lowering, py::RecordOp op);
Parts lower(Lowering &lowering, py::RecordedOp op);
Parts lower(Lowering &lowering, py::BusyLanesOp op);
Parts lower(Lowering &lowering, py::ParallelOp op);
Parts lower(Lowering &lowering, py::AheadOp op);

// Scratch.cpp
Parts lower(Lowering &lowering, py::ScratchOp op);
Parts lower(Lowering &lowering, py::FreeScratchOp op);
Parts lower(Lowering &lowering, py::InterleaveOp op);

// Stages.cpp
Parts lower(Lowering &lowering, py::StagesOp op);

// ShortArrays.cpp
bool hasShortForm(Lowering &lowering, py::StagesOp op);
/// Does the operation in line, and gives its scalar result if it has one. If the arrays are long,
/// or NumPy might warn, it goes to `otherwise` instead, having written nothing that Python will
/// see.
Parts lowerShortForm(Lowering &lowering, py::StagesOp op, mlir::Block *otherwise);

// Functions.cpp
Parts lower(Lowering &lowering, py::CanRecurseOp op);
Parts lower(Lowering &lowering, py::CallOp op);
Parts lower(Lowering &lowering, py::ReturnOp op);

} // namespace pvjit::lowering
