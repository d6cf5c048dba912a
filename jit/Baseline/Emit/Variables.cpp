// Locals, cells and globals.
#include "Emitter.h"

#include "Baseline/Constants.h"
#include "Baseline/Quiet.h"

#include "pvjit/Runtime/Helpers/Primitives.h"

namespace pvjit::baseline {

using namespace Xbyak::util;
using enum Condition;

namespace {

constexpr uint32_t nullLocal = cpython::tagsLocals ? 1 : 0;

/// Where dicts have no watchers, whether the name still has that value. If so, it notes the
/// versions at which it does.
bool isStillConstant(Frame *frame, DictVersions *versions, PyObject *name, PyObject *value) {
  if (!hasOnlyStrings(frame->f_globals) || !hasOnlyStrings(frame->f_builtins))
    return false;
  PyObject *found = PyDict_GetItem(frame->f_globals, name);
  if ((found ? found : PyDict_GetItem(frame->f_builtins, name)) != value)
    return false;
  for (auto [version, dict] : llvm::zip(*versions, std::array{frame->f_globals, frame->f_builtins}))
    version = cpython::fieldAt<uint64_t>(dict, cpython::at::dictVersion);
  return true;
}

void checkVersions(Emitter &emitter, PyObject *value) {
  Assembler &code = emitter.code;
  Label valid = code.newLabel();
  Label changed =
      code.later([&code, valid, exit = emitter.exit(), name = emitter.step->object, value] {
        code.mov(rdi, frameRegister);
        code.load(rdx, name);
        code.load(rcx, value);
        code.invoke(isStillConstant);
        code.test(al, al);
        code.jump(Equal, exit);
        code.jump(Always, valid);
      });
  // Each compilation has its own, since the value may differ.
  code.load(rsi, &emitter.routine.body->dictVersions.emplace_back());
  for (auto [index, field] :
       llvm::enumerate(std::array{offsetof(Frame, f_globals), offsetof(Frame, f_builtins)})) {
    code.mov(rax, code.at(frameRegister, field));
    code.mov(rax, code.at(rax, cpython::at::dictVersion));
    code.cmp(rax, code.at(rsi, index * sizeof(uint64_t)));
    code.jump(NotEqual, changed);
  }
  code.bind(valid);
}

} // namespace

void emitLoadLocal(Emitter &emitter) {
  unsigned local = emitter.step->argument;
  if (cpython::checksLocal(emitter.step->opcode) && !emitter.bound[local]) {
    emitter.code.cmp(emitter.code.slot(local), nullLocal);
    emitter.code.jump(Equal, emitter.exitTo(*emitter.step, Exit::Planned));
    emitter.bound.set(local);
  }
  emitter.stack.push({.place = Operand::InLocal,
                      .form = Operand::Borrowed,
                      .local = uint16_t(local),
                      .isObject = true});
}

void emitStoreLocal(Emitter &emitter) {
  Assembler &code = emitter.code;
  Operands &stack = emitter.stack;
  Address local = code.slot(emitter.step->argument);
  Operand &value = stack.at(0);
  emitter.bound[emitter.step->argument] = value.isObject;
  if (!cpython::tagsLocals) {
    prepareToStore(emitter, value);
    code.lea(rdi, local);
    return storeAtAddress(emitter, value, 1);
  }
  stack.own(value);
  stack.protect();
  stack.move(rax, value);
  stack.pop();
  code.mov(rdi, local);
  code.mov(local, nullLocal);
  code.test(rax, rax);
  code.unless(Equal, [&] {
    code.tag(rax);
    code.mov(local, rax);
  });
  Label done = code.newLabel();
  code.test(dil, 1);
  code.jump(NotEqual, done);
  stack.release();
  code.bind(done);
}

void emitTakeLocal(Emitter &emitter) {
  Assembler &code = emitter.code;
  emitter.stack.protect();
  if (cpython::tagsLocals) {
    code.mov(rdi, frameRegister);
    code.mov(esi, emitter.step->argument);
    code.invoke(takeSlot);
  } else {
    code.mov(rax, code.slot(emitter.step->argument));
    code.mov(code.slot(emitter.step->argument), nullLocal);
  }
  emitter.stack.pushFrom(rax, Operand::Owned);
  emitter.stack.at(0).isObject = emitter.bound[emitter.step->argument] = false;
}

void emitLoadDeref(Emitter &emitter) {
  Assembler &code = emitter.code;
  code.mov(rax, code.slot(emitter.step->argument));
  code.untag(rax);
  code.mov(rax, code.at(rax, offsetof(PyCellObject, ob_ref)));
  code.test(rax, rax);
  emitter.exitIf(Equal);
  emitter.stack.pushFrom(rax, Operand::Borrowed);
}

void emitCopyFreeVariables(Emitter &emitter) {
  Assembler &code = emitter.code;
  unsigned count = emitter.step->argument;
  code.mov(rdx, code.at(frameRegister, cpython::at::frameFunction));
  code.untag(rdx);
  code.mov(rdx, code.at(rdx, offsetof(PyFunctionObject, func_closure)));
  for (unsigned index = 0; index < count; ++index) {
    code.mov(rax, code.at(rdx, offsetof(PyTupleObject, ob_item) + (index * sizeof(PyObject *))));
    code.retain(rax);
    code.tag(rax);
    code.mov(code.slot(emitter.routine.localCount - count + index), rax);
  }
}

bool emitLoadGlobal(Emitter &emitter) {
  Routine &routine = emitter.routine;
  PyObject *name = emitter.step->object;
  DictEntry entry = cpython::hasLazyImports ? DictEntry() : entryOf(routine.globals, name);
  // With no watcher, the place of a global changes less often than the version of its dict.
  PyObject *value = entry && !cpython::hasDictWatchers
                        ? nullptr
                        : constants::assume(routine, name, routine.globals, routine.builtins);
  // A version cannot tell an object from a later one at its address, so nothing may be folded.
  if (value && (cpython::hasDictWatchers || PyCFunction_Check(value) || PyType_Check(value))) {
    if (!cpython::hasDictWatchers)
      checkVersions(emitter, value);
    else if (emitter.stack.mayBeRetired)
      emitter.addPatchPoint(*emitter.step);
    emitter.stack.push({.place = Operand::Constant,
                        .form = Operand::Borrowed,
                        .isObject = true,
                        .constant = value});
  } else if (entry) {
    emitter.code.mov(rdx, emitter.code.at(frameRegister, offsetof(Frame, f_globals)));
    readEntry(emitter.code, rdx, name, entry, emitter.exit());
    emitter.stack.pushFrom(rax, Operand::Borrowed);
  } else {
    return false;
  }
  addNull(emitter);
  return true;
}

} // namespace pvjit::baseline
