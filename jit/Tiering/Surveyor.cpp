#include "Surveyor.h"

#include "Baseline/Feedback.h"
#include "Baseline/Generic/Calls.h"
#include "Precedents.h"
#include "Tiering.h"
#include "TieringTuning.h"

#include "pvjit/Runtime/CPython/CPython.h"
#include "pvjit/Runtime/NumPy/NumPy.h"
#include "pvjit/Runtime/Random/Random.h"

#include "llvm/ADT/StringSet.h"

namespace pvjit::tiering {

using namespace baseline;

namespace {

bool isNumPys(PyObject *object) {
  return object && (numpy::isArray(object) || numpy::scalarType(object));
}

bool hasRow(PyObject *builtin) {
  static const auto *const rows = new llvm::StringSet<>(llvm::from_range, builtinNames());
  return rows->contains(builtinName(builtin));
}

/// Whether the optimiser inlines such a callee, or has code of its own for it.
bool isKnownCallee(PyObject *callee) {
  if (PyCFunction_Check(callee) && PyCFunction_GET_SELF(callee) &&
      !PyModule_Check(PyCFunction_GET_SELF(callee))) {
    Ref method = Ref::borrow(Py_TYPE(PyCFunction_GET_SELF(callee)));
    if (PyType_HasFeature(as<PyTypeObject>(method.get()), Py_TPFLAGS_HEAPTYPE))
      return false;
    method = method.attribute(as<PyCFunctionObject>(callee)->m_ml->ml_name);
    PyErr_Clear();
    return method && hasRow(method.get());
  }
  return PyFunction_Check(callee) || PyMethod_Check(callee) || hasRow(callee) ||
         (PyType_Check(callee) &&
          PyType_HasFeature(as<PyTypeObject>(callee), Py_TPFLAGS_HEAPTYPE) &&
          !PyExceptionClass_Check(callee));
}

/// Whether the optimiser knows what operators do to it.
bool isKnownOperand(PyObject *object) {
  PyTypeObject *type = Py_TYPE(object);
  return (kindOf(object) & Special) == 0 || !PyType_HasFeature(type, Py_TPFLAGS_IMMUTABLETYPE) ||
         llvm::is_contained({&PyComplex_Type, &PyByteArray_Type, &PyRange_Type, &PySlice_Type},
                            type) ||
         llvm::StringRef(type->tp_name).starts_with("collections.de");
}

/// Whether optimised code would do it without calling Python.
bool staysNative(Routine &routine, Step &step, llvm::ArrayRef<PyObject *> inputs) {
  switch (step.op) {
  case Op::Call:
    return isKnownCallee(callAt(const_cast<PyObject **>(inputs.end()), step).callee);
  case Op::GetAttr:
    return (step.seen[0] & Computed) == 0 && !step.hasMany && !step.isGeneric &&
           (PyModule_Check(inputs[0]) || llvm::none_of(routine.casesOf(step), [](const Case &each) {
              return bool(each.entry);
            }));
  case Op::SetAttr:
    return !step.hasMany;
  case Op::Unary:
  case Op::Binary:
  case Op::InPlace:
  case Op::Compare:
  case Op::Contains:
  case Op::GetItem:
    return llvm::all_of(inputs, isKnownOperand);
  case Op::SetItem:
    return llvm::all_of(inputs.drop_front(), isKnownOperand);
  // The end of a table may run finalisers.
  case Op::BuildDict:
  case Op::BuildKeyedDict:
  case Op::BuildSet:
  case Op::CallUnpacked:
  case Op::Send:
  case Op::Raise:
  case Op::Reraise:
  case Op::PushException:
  case Op::EnterWith:
  case Op::GetSpecial:
  case Op::Step:
  case Op::StepAbove:
  case Op::Unsupported:
    return false;
  default:
    return true;
  }
}

/// Whether a builtin has called the function, as a sort calls its key. It is then not inlined.
bool isCallback(Frame *frame) {
  constexpr unsigned inPython =
      1U << unsigned(CalleeKind::Function) | 1U << unsigned(CalleeKind::Bound);
  Frame *caller = frame->previous;
  Routine *its =
      caller && caller->owner <= FRAME_OWNED_BY_GENERATOR ? routineOf(codeOf(caller)) : nullptr;
  if (!its || !its->body || (codeOf(frame)->co_flags & CO_GENERATOR) != 0)
    return false;
  const Step &step = its->stepOf(caller);
  return step.op == Op::ForIter || (step.op == Op::Call && (step.seen[0] & inPython) == 0 &&
                                    !textOf(codeOf(frame)->co_name).starts_with("__"));
}

} // namespace

Routine *callerOf(Frame *frame) {
  Frame *outer = frame->previous;
  while (outer && outer->owner > FRAME_OWNED_BY_GENERATOR)
    outer = outer->previous;
  Routine *its = outer ? routineOf(codeOf(outer)) : nullptr;
  return its && its->prepare() ? its : nullptr;
}

void Surveyor::begin(PyThreadState *thread, Frame *frame, Routine &routine, Program *program) {
  static auto *const only = new Surveyor;
  if (std::exchange(only->surveyed, &routine.body->spot) != &routine.body->spot ||
      routine.body->spot.survey.work == 0) {
    only->weights.clear();
    only->areForeign.clear();
  }
  only->thread = thread;
  only->root = &routine;
  only->rootFrame = frame;
  only->recorder.reset();
  if (program)
    only->recorder.emplace(*program);
  // In case another thread takes the surveyor over.
  routine.countdown = tuning::ticksBeforeRetry;
  watcher = only;
}

Surveyor::Weight Surveyor::weigh(Routine &routine, Frame *frame, Step &step) {
  llvm::ArrayRef<PyObject *> inputs(stackAt(frame, step.height - step.inputs), step.inputs);
  // It has routines of its own for the methods of `random.Random`.
  if (!random::builtinName(functionOf(frame)).empty() ||
      (step.op == Op::GetAttr && Py_IS_TYPE(inputs[0], random::classOf(RandomSource::Random))))
    return {1, 0};
  // The optimiser leaves another package's functions alone.
  auto [isForeign, isNew] = areForeign.try_emplace(&routine);
  if (isNew)
    isForeign->second = isInstalled(asObject(routine.code)) && !isInstalled(asObject(root->code));
  if (isForeign->second)
    return {1, &step == routine.body->steps.data() ? uint32_t(tuning::stepsPerLoss) : 1};
  if (step.guesses && llvm::any_of(inputs, isNumPys))
    return {tuning::stepsPerNumPyOperation, 0};
  if (staysNative(routine, step, inputs))
    return {1, 0};
  return {1, uint32_t(step.op == Op::Call ? tuning::stepsPerCallOfC : tuning::stepsPerLoss)};
}

void Surveyor::noteCall(const Routine &callee, Frame *frame) {
  constexpr unsigned framesExamined = 16;
  Survey &survey = root->body->spot.survey;
  if (frame == rootFrame)
    survey.isCallback = isCallback(frame);
  else if (isCallback(frame))
    survey.losses += tuning::stepsPerLoss;
  Frame *outer = frame;
  // A function that is already running is not inlined. One that calls itself does so directly.
  for (unsigned depth = 0; outer != rootFrame && outer->previous && depth < framesExamined;
       ++depth) {
    outer = outer->previous;
    if (outer->owner > FRAME_OWNED_BY_GENERATOR || codeOf(outer) != callee.code)
      continue;
    survey.recurses |= &callee == root;
    if (depth > 0 || frame->owner == FRAME_OWNED_BY_GENERATOR)
      survey.losses += 2 * tuning::stepsPerLoss;
    return;
  }
}

void Surveyor::see(Routine &routine, Frame *frame, Step &step) {
  cpython::NoCollection noFinalisers;
  Survey &survey = root->body->spot.survey;
  auto [known, isNew] = weights.try_emplace(&step);
  if (isNew)
    known->second = weigh(routine, frame, step);
  survey.work += known->second.work;
  survey.losses += known->second.losses;
  survey.size = std::max<uint64_t>(survey.size, weights.size());
  bool isCall = &step == routine.body->steps.data();
  survey.ticks += &routine == root && (isCall || (step.polls && step.target >= 0)) ? 1 : 0;
  if (isCall || step.op == Op::Yield)
    noteCall(routine, frame);
  if (recorder)
    recorder->record(routine, frame, step);
  if (watcher == this && Policy::hasSeenEnough(root->body->spot))
    end();
}

void Surveyor::seeBranch(Routine &routine, Frame *frame, Step &step, bool isTaken) {
  cpython::NoCollection noFinalisers;
  if (recorder)
    recorder->recordBranch(routine, frame, step, isTaken);
}

void Surveyor::seeEnd(Frame *frame) {
  if (frame != rootFrame)
    return;
  ++root->body->spot.survey.runs;
  end();
}

void Surveyor::end() {
  cpython::NoCollection noFinalisers;
  cpython::SavedException saved;
  watcher = nullptr;
  Spot &spot = root->body->spot;
  Program *program = visitor();
  bool isJudged = Policy::hasSeenEnough(spot);
  root->countdown =
      policy().judge(spot, program && program->source.get() == asObject(root->code), [&] {
        return recall(asObject(root->code), program ? program->options : Options());
      });
  if (recorder && spot.stage == Spot::Stage::Optimised)
    recorder->finish(rootFrame);
  if (!isJudged || spot.verdict != Spot::Verdict::TooShort)
    return;
  // Optimised code grows outwards from where the time goes.
  if (Routine *its = callerOf(rootFrame); its && its != root)
    its->countdown = Policy::hurry(its->body->spot, its->countdown, spot);
}

} // namespace pvjit::tiering
