// Attributes, each behind a test of its class's version.
#include "Emitter.h"

#include "Stubs.h"

namespace pvjit::baseline {

using namespace Xbyak::util;
using enum Condition;

namespace {

constexpr size_t versionOffset = offsetof(PyTypeObject, tp_version_tag);

llvm::ArrayRef<Case> casesOf(Emitter &emitter) {
  return emitter.step->cases < 0 ? llvm::ArrayRef<Case>() : emitter.routine.casesOf(*emitter.step);
}

/// The values under the owner's shared keys, whose address it may load into rdx.
Xbyak::RegExp findValues(Assembler &code, const Reg64 &owner, const Access &access, Label miss) {
  if (cpython::embedsValues) {
    code.cmp(code.byte[owner + access.valuesOffset + cpython::at::valuesAreValid], 0);
    code.jump(Equal, miss);
    return owner + access.valuesOffset;
  }
  code.mov(rdx, code.qword[owner + cpython::at::valuesPointer]);
  cpython::tagsValues ? code.test(dl, 1) : code.test(rdx, rdx);
  code.jump(Equal, miss);
  return rdx + (cpython::tagsValues ? 1 : 0);
}

Address valueAt(Assembler &code, const Xbyak::RegExp &values, int index) {
  return code.qword[values + offsetof(PyDictValues, values) + (index * sizeof(PyObject *))];
}

/// Leaves the owner's dict, or null, in rdx.
void findDict(Assembler &code, const Reg64 &owner, const Access &access, Label miss) {
  code.mov(rdx, code.qword[owner + access.offset]);
  if (cpython::tagsValues && access.keys) {
    code.test(dl, 1);
    code.jump(NotEqual, miss);
  }
  code.test(rdx, rdx);
}

void expectNoOwnValue(Assembler &code, const Reg64 &owner, const Access &access, Label miss) {
  if (access.storage == Access::Nowhere || access.ownVersion != 0)
    return;
  if (!access.keys) {
    findDict(code, owner, access, miss);
    return code.jump(NotEqual, miss);
  }
  Xbyak::RegExp values = findValues(code, owner, access, miss);
  if (access.index >= 0) {
    code.cmp(valueAt(code, values, access.index), 0);
  } else {
    code.load(rax, &access.keys->dk_nentries);
    code.cmp(code.qword[rax], access.keyCount);
  }
  code.jump(NotEqual, miss);
}

/// Searches as a dict does, for as far as that has been enough.
void expectNotInDict(Assembler &code, const Reg64 &owner, const Case &known, Label miss) {
  findDict(code, owner, known.access, miss);
  code.jump(Equal, miss);
  code.mov(rdx, code.at(rdx, offsetof(PyDictObject, ma_keys)));
  code.cmp(code.word[rdx + cpython::at::keysShape], known.entry.shape);
  code.jump(NotEqual, miss);
  size_t bucketCount = size_t(1) << uint8_t(known.entry.shape);
  Xbyak::RegExp indices = rdx + offsetof(PyDictKeysObject, dk_indices);
  auto buckets = bucketsFor(known.access.name, bucketCount, known.entry.index);
  for (size_t bucket : llvm::ArrayRef(buckets).drop_back()) {
    code.movsx(eax, code.byte[indices + bucket]);
    code.add(eax, eax);
    code.unless(Sign, [&] {
      code.mov(rax, code.qword[indices + bucketCount + (rax * sizeof(PyObject *))]);
      code.cmp(code.dword[rax + offsetof(PyASCIIObject, hash)],
               uint32_t(as<PyASCIIObject>(known.access.name)->hash));
      code.jump(Equal, miss);
    });
  }
  code.cmp(code.byte[indices + buckets.back()], DKIX_EMPTY);
  code.jump(NotEqual, miss);
}

/// Leaves the attribute in rax, or for a property its function.
void read(Assembler &code, const Reg64 &owner, const Case &known, Label miss) {
  const Access &access = known.access;
  if (known.entry && known.isOwn) {
    findDict(code, owner, access, miss);
    code.jump(Equal, miss);
    return readEntry(code, rdx, access.name, known.entry, miss);
  }
  if (known.isOwn || access.kind == Access::Member) {
    code.mov(rax, known.isOwn ? valueAt(code, findValues(code, owner, access, miss), access.index)
                              : code.qword[owner + access.offset]);
    code.test(rax, rax);
    return code.jump(Equal, miss);
  }
  if (access.kind == Access::TupleItem) {
    code.cmp(code.at(owner, offsetof(PyVarObject, ob_size)), access.offset);
    code.jump(LessOrEqual, miss);
    return code.mov(rax, code.at(owner, offsetof(PyTupleObject, ob_item) +
                                            (access.offset * sizeof(PyObject *))));
  }
  if (access.kind == Access::Getter) {
    code.load(rax, access.object);
    code.mov(rax, code.at(rax, sizeof(PyObject)));
    code.test(rax, rax);
    code.jump(Equal, miss);
    code.compareClass(rax, &PyFunction_Type);
    return code.jump(NotEqual, miss);
  }
  known.entry ? expectNotInDict(code, owner, known, miss)
              : expectNoOwnValue(code, owner, access, miss);
  code.load(rax, access.object);
  if (access.kind == Access::StaticMethod) {
    code.mov(rax, code.at(rax, sizeof(PyObject)));
    code.test(rax, rax);
    code.jump(Equal, miss);
  } else if (access.mayChange) {
    code.mov(rdx, code.at(rax, offsetof(PyObject, ob_type)));
    code.cmp(code.at(rdx, offsetof(PyTypeObject, tp_descr_get)), 0);
    code.jump(NotEqual, miss);
  }
}

/// Tries each case in turn, and goes to `miss` if none fits.
void dispatch(Emitter &emitter, const Reg64 &owner, Label miss,
              llvm::function_ref<void(const Case &, Label)> handle) {
  Assembler &code = emitter.code;
  llvm::ArrayRef<Case> cases = casesOf(emitter);
  Label done = code.newLabel();
  code.mov(rsi, code.at(owner, offsetof(PyObject, ob_type)));
  for (const Case &known : cases) {
    bool isLast = &known == &cases.back();
    Label next = isLast ? miss : code.newLabel();
    code.cmp(code.dword[rsi + versionOffset], known.access.version);
    code.jump(NotEqual, next);
    if (known.access.ownVersion != 0) {
      code.cmp(code.dword[owner + versionOffset], known.access.ownVersion);
      code.jump(NotEqual, next);
    }
    handle(known, next);
    if (!isLast) {
      code.jump(Always, done);
      code.bind(next);
    }
  }
  code.bind(done);
}

void peekAt(Assembler &code, const Reg64 &owner, const Step &step, Label exit) {
  if (owner != rdi)
    code.mov(rdi, owner);
  code.load(rsi, step.object);
  code.invoke(peek);
  code.cmp(edx, step.seen[0]);
  code.jump(NotEqual, exit);
}

/// Leaves the place of the attribute in rdi.
void findPlace(Assembler &code, const Reg64 &owner, const Access &access, Label miss) {
  if (access.kind == Access::Member)
    return code.lea(rdi, code.ptr[owner + access.offset]);
  Xbyak::RegExp values = findValues(code, owner, access, miss);
  if (cpython::embedsValues) {
    code.cmp(code.qword[owner + access.offset], 0);
    code.jump(NotEqual, miss);
  }
  code.cmp(valueAt(code, values, access.index), 0);
  // The order in which the attributes were set is a byte for each, after or before the values.
  code.unless(NotEqual, [&] {
    code.movzx(eax, code.byte[values + cpython::at::valuesSize]);
    code.inc(code.byte[values + cpython::at::valuesSize]);
    if (cpython::embedsValues) {
      code.movzx(ecx, code.byte[values + cpython::at::valuesCapacity]);
      code.lea(rax, code.ptr[rax + (rcx * sizeof(PyObject *)) + offsetof(PyDictValues, values)]);
    } else {
      code.neg(rax);
      code.add(rax, cpython::at::valuesSize - 1);
    }
    code.mov(code.byte[values + rax], access.index);
  });
  code.lea(rdi, valueAt(code, values, access.index));
}

} // namespace

bool emitGetAttribute(Emitter &emitter) {
  Assembler &code = emitter.code;
  Operands &stack = emitter.stack;
  const Step &step = *emitter.step;
  unsigned found = step.seen[0];
  if (found != Plain && found != Method &&
      (found != Property || !cpython::callsPropertiesDirectly || !step.hasResult))
    return false;
  stack.box(stack.at(0));
  stack.at(0).isObject = true;
  if (found == Property)
    stack.settleAll();
  Reg64 owner = stack.load(stack.at(0), rdi);
  Label exit = emitter.exit(), done = code.newLabel();
  if (casesOf(emitter).empty()) {
    peekAt(code, owner, step, exit);
  } else {
    Label miss = !step.hasMany ? exit : code.later([&code, &step, owner, exit, done] {
      peekAt(code, owner, step, exit);
      code.jump(Always, done);
    });
    dispatch(emitter, owner, miss,
             [&](const Case &known, Label next) { read(code, owner, known, next); });
    code.bind(done);
  }
  if (found == Plain) {
    stack.replace(1, Operand::Borrowed);
    addNull(emitter);
  } else if (found == Method) {
    stack.pushFrom(rax, Operand::Borrowed);
    stack.swap(1);
  } else {
    code.retain(rax);
    code.mov(rdx, rax);
    code.lea(rdi, code.slot(stack.at(0).height));
    stack.storePosition();
    code.invoke(stubs.calls[1]);
    emitter.takeResult(/*hasResult=*/true);
  }
  return true;
}

bool emitSetAttribute(Emitter &emitter) {
  Assembler &code = emitter.code;
  Operands &stack = emitter.stack;
  if (emitter.step->hasMany || casesOf(emitter).empty())
    return false;
  stack.box(stack.at(0));
  prepareToStore(emitter, stack.at(1));
  Reg64 owner = stack.load(stack.at(0), rdi);
  dispatch(emitter, owner, emitter.exit(),
           [&](const Case &known, Label next) { findPlace(code, owner, known.access, next); });
  storeAtAddress(emitter, stack.at(1), 2);
  return true;
}

} // namespace pvjit::baseline
