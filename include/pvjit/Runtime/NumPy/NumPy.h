// NumPy, which is loaded only once the program itself has imported it.
#pragma once

#include "pvjit/Frontend/Host.h"
#include "pvjit/Runtime/Values/Ref.h"

#include "llvm/ADT/ArrayRef.h"

namespace pvjit::numpy {

/// Whether NumPy 2 has been imported.
bool isLoaded();
/// NumPy's version, or "" if it is not loaded.
std::string version();
void describeLayouts(Target &target);

/// The type of an ndarray that has a native form.
std::optional<ValueType> arrayType(PyObject *object);
bool matchesArray(const ValueType &type, PyObject *object);
/// Why an ndarray has no native form, or "" for any other object.
llvm::StringRef whyNotNative(PyObject *object);
bool isArray(PyObject *object);
/// Null if it has none, or is no array.
PyObject *baseOf(PyObject *object);
/// Whether it is an ndarray, and no subclass, whose elements hold no references.
bool isPlainDataArray(PyObject *object);
/// A like array in memory that was copied from `from` to `to`, and belongs to `base`.
Ref relocated(PyObject *array, const char *from, char *to, PyObject *base);
/// Whether an operator's result could have another layout if the interpreter itself called it,
/// which lets NumPy reuse a large temporary.
bool layoutDependsOnCaller(PyObject *lhs, PyObject *rhs);
/// Whether it is an array that an operator would write its result to, were it a temporary.
bool isWorthReusing(PyObject *object);
/// Compares an array with its words in the form of a view.
bool headerIsUnchanged(const ValueType &type, const Word *words);
Ref boxArray(const ValueType &type, const Word *words);
/// Null, with no exception, if NumPy would raise. The elements of a Listed one are left unset.
PyObject *newArray(DType dtype, unsigned rank, Layout layout, ArrayInit init,
                   const Word *shapeAndFill);
/// Makes an array over memory that something else owns. `base`, if any, is kept alive by it.
Ref wrapMemory(DType dtype, llvm::ArrayRef<int64_t> shape, const int64_t *strides, void *data,
               bool writable, PyObject *base);

/// The bytes from an array's lowest element to the end of its highest.
struct Extent {
  char *begin;
  char *end;

  bool overlaps(Extent other) const {
    return begin != end && other.begin != other.end && begin < other.end && other.begin < end;
  }
};
Extent extentOf(PyObject *array);
/// The length of its last axis, if it looks like a list of points or of pixels. Else 0.
int64_t shortRowLength(PyObject *array);

std::optional<DType> scalarType(PyObject *object);
void unboxScalar(DType dtype, PyObject *scalar, Word *words);
/// An item of an array of strings.
Ref boxText(DType dtype, llvm::ArrayRef<Word> characters);
/// The class np.ndindex, or null if NumPy has not been imported. Borrowed.
PyObject *indexIteratorClass();
/// Words of which one changes if an array's type does.
std::array<const void *, 3> wordsOfType(PyObject *array);
/// A ufunc for these inputs and one output. `loops[mask](output, *inputs)` does each run of
/// elements. An input whose bit is in the mask is a scalar, and the others are vectors.
Ref newUfunc(PyObject *name, llvm::ArrayRef<DType> dtypes, PyObject *loops, bool isReorderable);
/// Whether it is an np.vectorize, and of no subclass.
bool isVectorizer(PyObject *object);
/// The name of the class of an array's elements.
std::string scalarNameOf(PyObject *array);
Ref boxScalar(DType dtype, const Word *words);

/// Only a numeric one.
std::optional<DType> dtypeNamedBy(PyObject *object);
Ref dtypeObject(DType dtype);
/// "numpy.zeros" and the like, for NumPy's own functions and scalar types. Else "".
std::string builtinName(PyObject *object);
/// Whether it is a dtype, a ufunc or one of NumPy's functions, none of which change.
bool isConstantObject(PyObject *object);

/// Whether the error state, the warning filters and the promotion rules allow a loop to leave out
/// a warning about scalars.
bool mayOmitWarnings();

/// What would come of NumPy's warnings.
struct Heeded {
  /// The floating-point status flags for which one could be shown.
  int flags = 0;
  /// The program has its own function for showing it, which could look at anything, or raise.
  bool runsHook = false;
};
/// As of when this thread last asked whether it may omit warnings. Needs no GIL.
Heeded heeded();

/// Probes NumPy on the first call, which runs Python code.
NumPyQuirks quirks();

/// `mayGuard` lets faster code stand in for it, where that is sure to give the same bits.
std::optional<unsigned> findUfuncLoop(llvm::StringRef name, DType dtype, bool mayGuard);
/// As Host::resolveUfunc.
std::optional<UfuncLoop> resolveUfunc(llvm::StringRef name, llvm::ArrayRef<ValueType> inputs);
/// Whether SciPy's special functions ignore their errors, as they do by default.
bool specialFunctionsAreQuiet();
/// Needs no GIL. `steps` are in bytes, and the output comes last.
void runUfuncLoop(unsigned loop, char **operands, int64_t count, const int64_t *steps);

} // namespace pvjit::numpy
