// What instructions do to objects, wherever the frame that runs them is kept.
#pragma once

#include "pvjit/Bytecode/Code.h"
#include "pvjit/Runtime/Values/Ref.h"

#include "llvm/ADT/ArrayRef.h"

namespace pvjit {

using Operands = llvm::ArrayRef<PyObject *>;

/// In the order of BinaryKind, of UnaryKind, and of the conversions of a formatted value.
extern const binaryfunc binaryOperators[], inPlaceOperators[];
extern const unaryfunc unaryOperators[], conversions[];

inline bool isIterable(PyObject *object) {
  return Py_TYPE(object)->tp_iter || PySequence_Check(object) != 0;
}

/// `part` is its bit in the argument of the instruction that makes the function.
void setFunctionPart(PyObject *function, int part, PyObject *value);

/// Raises the first, from the second if there is one. It sets no exception if either is none.
void raiseNew(Operands given);

enum class SpecialName : uint8_t { Enter, Exit, AsyncEnter, AsyncExit, Init };
/// Borrowed, or null.
PyObject *findSpecial(PyTypeObject *type, SpecialName name);

/// Whether the instruction before a `yield from` or an `await` would leave the object as it is.
bool isOwnDelegate(bytecode::Shortcut shortcut, PyObject *object);
/// A tuple of what the instruction leaves, or null if this is not its usual case.
PyObject *takeShortcut(bytecode::Shortcut shortcut, Operands inputs);

/// What MATCH_KEYS leaves on the stack, or null if finding out might run Python code.
PyObject *matchPlainKeys(PyObject *subject, PyObject *keys);
/// What MATCH_CLASS gives, which is null if it raised. Nothing if this is not its usual case.
std::optional<PyObject *> matchPlainClass(size_t positionalCount, Operands inputs);

} // namespace pvjit
