#include "Routine.h"

#include "Baseline.h"
#include "BaselineTuning.h"
#include "Constants.h"
#include "Emit/Stubs.h"
#include "Generic/Handlers.h"

#include "pvjit/ABI/Limits.h"
#include "pvjit/Bytecode/Outline.h"
#include "pvjit/Pipeline/MemoryBudget.h"
#include "pvjit/Runtime/CPython/CPython.h"
#include "pvjit/Runtime/Frames/PythonCode.h"

#include "llvm/ADT/simple_ilist.h"

namespace pvjit::baseline {

Py_ssize_t routineIndex = 0;

namespace {

llvm::simple_ilist<Routine> &routines() {
  static auto *const all = new llvm::simple_ilist<Routine>;
  return *all;
}

llvm::StringRef bytesOf(PyObject *bytes) {
  return {PyBytes_AS_STRING(bytes), size_t(PyBytes_GET_SIZE(bytes))};
}

PyObject *constantOf(PyCodeObject *code, int index) {
  if (index >= bytecode::firstCommonConstant)
    return cpython::commonConstant(index - bytecode::firstCommonConstant);
  // A small int is never freed.
  return index >= bytecode::firstSmallInt
             ? Ref::steal(PyLong_FromLong(index - bytecode::firstSmallInt)).get()
             : PyTuple_GET_ITEM(code->co_consts, index);
}

PyObject *objectOf(PyCodeObject *code, const bytecode::Instruction &instruction, uint8_t opcode) {
  switch (instruction.op) {
  case Op::LoadConst:
  case Op::ReturnConst:
    return constantOf(code, instruction.argument);
  case Op::Call:
    return instruction.extra < 0 ? nullptr : constantOf(code, instruction.extra);
  case Op::Step:
    return opcode == IMPORT_FROM || (opcode == IMPORT_NAME && !cpython::hasLazyImports)
               ? PyTuple_GET_ITEM(code->co_names, instruction.argument)
               : nullptr;
  case Op::LoadGlobal:
  case Op::StoreGlobal:
  case Op::DeleteGlobal:
  case Op::GetAttr:
  case Op::SetAttr:
  case Op::DelAttr:
  case Op::GetSuperAttr:
    return PyTuple_GET_ITEM(code->co_names, instruction.argument);
  default:
    return nullptr;
  }
}

bool polls(const bytecode::Instruction &instruction, size_t index, uint8_t opcode) {
  constexpr int afterDelegating = 2;
  return opcode == RESUME ? (instruction.argument & afterDelegating) == 0
                          : instruction.target >= 0 && size_t(instruction.target) <= index &&
                                opcode != JUMP_BACKWARD_NO_INTERRUPT;
}

void addSteps(Body &body, PyCodeObject *code, llvm::StringRef bytes,
              const bytecode::Outline &outline) {
  std::vector<Step> &steps = body.steps;
  steps.reserve(outline.instructions.size());
  body.stepAtUnit.reserve(Py_SIZE(code));
  for (auto [index, instruction] : llvm::enumerate(outline.instructions)) {
    uint8_t opcode = bytes[instruction.workOffset];
    bool isSecondHalf = index > 0 && steps.back().unit == instruction.workOffset / 2;
    if (index > 0 && !isSecondHalf)
      body.stepAtUnit.resize(instruction.offset / 2, index - (steps.back().isSecondHalf ? 2 : 1));
    steps.push_back({.object = objectOf(code, instruction, opcode),
                     .argument = instruction.argument,
                     .target = instruction.target,
                     .catcher = instruction.handler,
                     .firstUnit = instruction.offset / 2,
                     .unit = instruction.workOffset / 2,
                     .height = uint16_t(code->co_nlocalsplus + outline.depths[index]),
                     .catcherHeight = uint16_t(code->co_nlocalsplus + instruction.handlerDepth),
                     .inputs = instruction.inputs,
                     .op = instruction.op,
                     .opcode = opcode,
                     .nullSlot = instruction.nullSlot,
                     .shortcut = instruction.shortcut,
                     .isVariant = instruction.extra == 1,
                     .catcherTakesOffset = instruction.handlerTakesOffset,
                     .polls = polls(instruction, index, opcode),
                     .isSecondHalf = isSecondHalf});
  }
  body.stepAtUnit.resize(Py_SIZE(code), steps.size() - 1);
  steps.front().isLabel = true;
  for (auto [index, step] : llvm::enumerate(steps)) {
    for (int label : {step.target, step.catcher})
      if (label >= 0)
        steps[label].isLabel = true;
    bool fallsThrough = outline.instructions[index].fallsThrough;
    if (step.op == Op::Yield || step.op == Op::ReturnGenerator)
      steps[index + 1].isLabel = true;
    chooseHandler(step,
                  fallsThrough && index + 1 < steps.size() ? steps[index + 1].height : step.height);
  }
}

/// `bytes` is set to the code's instructions, without what CPython has specialised.
std::optional<bytecode::Outline> outlineOf(PyCodeObject *code, Ref &bytes) {
  bytes = Ref::steal(hasMemoryToDecode(Py_SIZE(code)) ? PyCode_GetCode(code) : nullptr);
  if (!bytes) {
    PyErr_Clear();
    return std::nullopt;
  }
  return llvm::expectedToOptional(
      bytecode::outline({.version = PY_MINOR_VERSION,
                         .bytes = bytesOf(bytes.get()).str(),
                         .exceptionTable = bytesOf(code->co_exceptiontable).str(),
                         .localCount = unsigned(code->co_nlocalsplus),
                         .stackEffect = PyCompile_OpcodeStackEffectWithJump}));
}

/// Whether it could tell that the baseline's stack owns what CPython's would borrow.
bool seesBorrowing(PyCodeObject *code) {
  llvm::ArrayRef names(as<PyTupleObject>(code->co_names)->ob_item, Py_SIZE(code->co_names));
  return cpython::tagsLocals && llvm::any_of(names, [](PyObject *name) {
           return PyUnicode_CompareWithASCIIString(name, "getrefcount") == 0;
         });
}

bool yieldsInUnknownWay(PyCodeObject *code) {
  return cpython::saysIfYielded && Py_Version != PY_VERSION_HEX &&
         (code->co_flags & (CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR)) != 0;
}

bool isInstalledModule(PyCodeObject *code, PyObject *globals) {
  PyObject *name = PyDict_GetItemString(globals, "__name__");
  return (code->co_flags & CO_OPTIMIZED) == 0 && isInstalled(asObject(code)) &&
         !(name && PyUnicode_CheckExact(name) &&
           PyUnicode_CompareWithASCIIString(name, "__main__") == 0);
}

} // namespace

Routine::Routine(PyCodeObject *code)
    : frameBytes(cpython::at::frameSlots + ((code->co_nlocalsplus + code->co_stacksize) * 8)),
      localCount(code->co_nlocalsplus), code(code) {
  routines().push_back(*this);
}

Routine::~Routine() {
  if (accountant)
    accountant(*this);
  routines().remove(*this);
  if (body)
    constants::forget(*this);
}

bool Routine::prepare() {
  if (body || isRefused)
    return body != nullptr;
  isRefused = true;
  Ref bytes;
  std::optional<bytecode::Outline> outline = outlineOf(code, bytes);
  if (!outline || outline->instructions.size() > UINT16_MAX)
    return false;
  auto made = std::make_unique<Body>();
  addSteps(*made, code, bytesOf(bytes.get()), *outline);
  body = std::move(made);
  isRefused = false;
  countdown = tuning::runsBeforeOffer;
  return true;
}

const CallSite *Routine::callAt(unsigned unit) {
  if (Ref bytes; !calls) {
    std::optional<bytecode::Outline> outline = outlineOf(code, bytes);
    calls.emplace();
    // Resume code is entered in the middle, so it runs calls whose depth is not known.
    for (size_t index = 0; outline && index < outline->instructions.size(); ++index)
      if (const bytecode::Instruction &call = outline->instructions[index];
          call.op == Op::Call && outline->depths[index] >= 0 &&
          localCount + outline->depths[index] <= UINT16_MAX)
        calls->push_back({call.workOffset / 2,
                          uint16_t(localCount + outline->depths[index] - call.argument - 2),
                          uint16_t(call.argument)});
  }
  auto found =
      llvm::partition_point(*calls, [&](const CallSite &each) { return each.unit < unit; });
  return found != calls->end() && found->unit == unit ? &*found : nullptr;
}

const Step &Routine::outermostLoopAround(const Step &step) const {
  const Step *header = &step;
  // The handlers of exceptions come last, and jump back without being loops.
  for (const Step *later = &step; later != &body->steps.back() + 1; ++later)
    if (later->polls && later->target >= 0 && body->steps[later->target].catcher == later->catcher)
      header = std::min<const Step *>(header, &body->steps[later->target]);
  return *header;
}

Cases &Routine::casesOf(Step &step) {
  if (step.cases < 0) {
    step.cases = int32_t(body->cases.size());
    body->cases.emplace_back();
  }
  return body->cases[step.cases];
}

void Routine::retire() {
  if (!body || !std::exchange(body->isCompiled, false))
    return;
  start = nullptr;
  arity = noEntry;
  for (Step &step : body->steps)
    step.native = nullptr;
  body->blocks.back().edit([&] {
    for (auto [place, exit] : llvm::drop_begin(body->patchPoints, body->firstUnpatched))
      writeCall(place, stubs.patched);
  });
  body->firstUnpatched = body->patchPoints.size();
  body->hasLearnt = true;
  body->slowSteps = 0;
}

bool startRegistry() {
  routineIndex =
      cpython::requestCodeExtra([](void *routine) { delete static_cast<Routine *>(routine); });
  return routineIndex >= 0;
}

Routine *addRoutine(PyCodeObject *code, PyObject *globals) {
  auto routine = std::make_unique<Routine>(code);
  // A trampoline has its own way into native code, and resume code is already on its way. Code
  // with no RESUME is the runtime's own.
  routine->isRefused =
      Py_SIZE(code) > Py_ssize_t(limits::functionSize) || routine->frameBytes > UINT16_MAX ||
      cpython::hasHook(asObject(code)) || isInstalledModule(code, globals) ||
      code->_co_firsttraceable >= Py_SIZE(code) || seesBorrowing(code) || yieldsInUnknownWay(code);
  if (Ref bytes = Ref::steal(routine->isRefused ? nullptr : PyCode_GetCode(code))) {
    bytecode::Survey survey = bytecode::survey(PY_MINOR_VERSION, bytesOf(bytes.get()));
    routine->countdown = survey.hasLoop || isEager ? 0 : tuning::callsBeforeBaseline;
    routine->rebound = survey.rebound;
  }
  if (!PyErr_Occurred() && cpython::setCodeExtra(code, routineIndex, routine.get()))
    return routine.release();
  PyErr_Clear();
  return nullptr;
}

void forEachRoutine(llvm::function_ref<void(Routine &)> visit) {
  llvm::for_each(routines(), visit);
}

} // namespace pvjit::baseline
