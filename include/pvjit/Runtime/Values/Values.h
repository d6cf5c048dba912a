// Moves values between objects and the words of their native form.
#pragma once

#include "pvjit/ABI/ValueType.h"
#include "pvjit/Runtime/CPython/CPython.h"
#include "llvm/ADT/STLFunctionalExtras.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"

#include <bit>

namespace pvjit {

/// The detail of an Object that admits what has a native form too.
constexpr int64_t anyObject = 2;

/// Decides what the object alone does not: which are constants, and what arrays may overlap.
struct Activation;
struct NativeFrame;

class Classifier {
public:
  virtual ~Classifier() = default;
  /// The type under which an object is unboxed. Null is Unbound.
  ValueType classify(PyObject *object, unsigned depth = 0);
  /// The same on a frame's stack, where an iterator is unboxed if nothing else has it.
  ValueType classifyOperand(PyObject *object);

protected:
  virtual std::optional<ObjectId> identify(PyObject * /*object*/) { return std::nullopt; }
  virtual Origins originsOf(PyObject * /*array*/) { return unknownOrigins; }

private:
  std::optional<ValueType> classifySequence(PyObject *iterator, Py_ssize_t owners);
};

/// Writes words that borrow from the object.
class Unboxer {
public:
  Unboxer(PyObject *const *table, Word *words) : table(table), next(words) {}

  /// False if the object is not of the type.
  bool unbox(const ValueType &type, PyObject *object) {
    if (numbers && type.hasIdentity())
      numbers->push_back(object);
    // The commonest arguments, without a call.
    if (object && type.kind == ValueType::Float && PyFloat_CheckExact(object))
      *next++ = std::bit_cast<Word>(PyFloat_AS_DOUBLE(object));
    else if (std::optional<int64_t> small =
                 object && type.kind == ValueType::Int && type.bound == int64Bound
                     ? cpython::smallInt(object)
                     : std::nullopt)
      *next++ = *small;
    else
      return unboxAny(type, object);
    return true;
  }

  /// The arrays that have been met, in order.
  llvm::SmallVector<PyObject *, 8> arrays;
  /// If set, it is given the object of each number that ValueType::forEachNumber would visit.
  llvm::SmallVectorImpl<PyObject *> *numbers = nullptr;
  /// The objects that matched a Known type.
  llvm::SmallVector<PyObject *, 4> known;

private:
  bool unboxAny(const ValueType &type, PyObject *object);
  bool unboxInt(IntBound bound, PyObject *object);
  bool unboxLazy(const ValueType &type, PyObject *object);
  bool unboxSequence(const ValueType &type, PyObject *iterator, Py_ssize_t owners);
  void put(const void *pointer) { *next++ = reinterpret_cast<Word>(pointer); }

  PyObject *const *table;
  Word *next;
};

/// Reads words and makes objects. A tuple or view that occurs twice is made twice.
class Boxer {
public:
  Boxer(Activation &activation, NativeFrame *native);

  /// Null for Unbound and for a generator's mark, or if memory ran out.
  Ref box(const ValueType &type);
  Ref boxAt(const ValueType &type, const Word *words) {
    next = words;
    return box(type);
  }
  /// From now on this cell stands for the mark.
  void useCell(const ValueType &mark, Ref cell) { cells[mark.detail] = std::move(cell); }
  /// If set, a number is made only once for all the words that this names alike.
  llvm::function_ref<int64_t(const Word *)> nameOf;

private:
  Ref boxAny(const ValueType &type);
  Ref boxNumber(const ValueType &type);
  Ref boxIdentified(const ValueType &type);
  Ref boxFields(const ValueType &type);
  Ref boxLazy(const ValueType &type);
  Ref boxInstance(const ValueType &type);
  Ref boxFunction(const ValueType &type);
  /// An iterator over the sequence, from which so many items have been taken.
  Ref boxIterator(const ValueType &sequence, int64_t taken);

  Activation &activation;
  NativeFrame *native;
  PyObject *const *table;
  const Word *next = nullptr;
  /// Within a LazyKind::Identified, the object or the token of each number by where its words are.
  llvm::SmallVector<std::tuple<const Word *, const ValueType *, Ref, Word>, 2> origins;
  llvm::SmallVector<std::tuple<int64_t, ValueType::Kind, DType, Ref>, 4> numbers;
  /// The cells that marks have stood for. They start empty.
  llvm::SmallDenseMap<int64_t, Ref> cells;
};

/// Drops the references that native code has to the objects in a value.
void releaseWords(const ValueType &type, const Word *words);

inline PyObject *objectIn(Word word) {
  return reinterpret_cast<PyObject *>(word); // NOLINT(performance-no-int-to-ptr)
}

} // namespace pvjit
