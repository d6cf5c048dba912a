#include "TypedFunction.h"

#include "Driver.h"
#include "HoldGil.h"
#include "JitTuning.h"

#include "pvjit/Jit/Python/JitFunction.h"
#include "pvjit/Runtime/Frames/MachineStack.h"
#include "pvjit/Runtime/Helpers/Primitives.h"
#include "pvjit/Runtime/NumPy/NumPy.h"

#include "llvm/Support/Endian.h"

namespace pvjit {
namespace {

/// Signals are the host's, and no other thread is waiting for a GIL that this one has not got.
constexpr uint8_t neverRaised = 0;

NativeContext *abandon(NativeContext * /*context*/) { return nullptr; }

Ref boxArgument(const ValueType &type, const Word *words) {
  if (type.kind == ValueType::Array)
    return numpy::boxArray(type, words);
  std::array<Word, 2> own{};
  std::copy_n(words, type.wordCount(), own.begin());
  return boxNumber(normalise(type, own.data()), own.data());
}

bool holdSameArrays(const Admission &first, const Admission &second) {
  return llvm::equal(first.captured, second.captured, [](const Ref &a, const Ref &b) {
    return a.get() == b.get() || hasForm(Classifier().classify(a.get()));
  });
}

} // namespace

/// What an exit needs, which a call that makes none never builds.
struct TypedFunction::Exit {
  Exit(const Snapshot &snapshot, PyObject *function)
      : admission(snapshot.rest),
        activation(*snapshot.program, PyThreadState_Get(), *snapshot.version, function, admission) {
    activation.numbers = snapshot.context.numbers;
    pvjitPostponeCollector(&activation.interruptFlag);
  }

  /// Has CPython run the rest, once native code has returned.
  Ref finish() {
    activation.run([](NativeContext *, const Word *) -> void * { return nullptr; }, nullptr);
    return Ref::steal(activation.exited.empty() ? nullptr : withRoomToNest(activation.thread, [&] {
      return Driver(activation.program, activation.thread).carryOn(activation);
    }));
  }

  HoldGil gil;
  Admission admission;
  VersionActivation activation;
};

struct TypedFunction::Run : NativeContext {
  static NativeContext *takeGil(NativeContext *context) {
    Run &run = *static_cast<Run *>(context);
    if (!run.exit)
      run.exit = std::make_unique<Exit>(run.snapshot, run.function);
    return &run.exit->activation;
  }

  const Snapshot &snapshot;
  PyObject *function;
  std::unique_ptr<Exit> exit;
};

ValueType TypedFunction::vectorOf(DType dtype, bool isWritable) {
  return {.kind = ValueType::Array,
          .dtype = dtype,
          .rank = 1,
          .writable = isWritable,
          .mayBeView = true,
          .origins = unknownOrigins | foreignOrigin};
}

TypedFunction::TypedFunction(PyObject *jitted, std::vector<ValueType> parameters)
    : function(Ref::borrow(jitted)), parameters(std::move(parameters)) {
  for (const ValueType &type : this->parameters)
    argumentWords += type.wordCount();
}

TypedFunction::~TypedFunction() = default;

std::string TypedFunction::refresh() {
  Program *program = programOf(function.get());
  if (!program)
    return "its code has been replaced";
  Admission rest;
  auto selection = program->selectStandalone(function.get(), parameters, rest);
  Version **version = std::get_if<Version *>(&selection);
  std::string why =
      version ? publish(*program, **version, std::move(rest)) : std::get<std::string>(selection);
  if (!why.empty())
    snapshot = nullptr;
  return why;
}

std::string TypedFunction::publish(Program &program, Version &version, Admission rest) {
  auto *own = reinterpret_cast<PyFunctionObject *>(function.get());
  std::vector<Ref> owners = {Ref::borrow(own->func_code)};
  std::optional<std::vector<const void *>> addresses =
      version.guard.assumptions().watchedWords(function.get(), owners);
  if (!addresses)
    return "it uses a class or a descriptor that cannot be watched";
  if (version.guard.slotWords() > argumentWords + spareWords ||
      version.result.wordCount() > spareWords)
    return "it has too many defaults";
  if (version.guard.slotTypes().size() > parameters.size())
    llvm::append_range(*addresses, watchDefaults(function.get(), owners));
  for (const Ref &value : rest.captured)
    if (numpy::isArray(value.get()))
      llvm::append_range(*addresses, numpy::wordsOfType(value.get()));

  // A run that can only be abandoned never looks at the objects of its numbers, so they may go.
  Snapshot *last = snapshots.empty() ? nullptr : &snapshots.back();
  bool isReused =
      last && last->version == &version && holdSameArrays(last->rest, rest) &&
      (!version.writes || last->rest.numbers == rest.numbers) &&
      llvm::equal(last->watched, *addresses,
                  [](const Watched &each, const void *address) { return each.address == address; });
  if (!isReused && snapshots.size() == tuning::snapshotsPerTypedFunction)
    return "what it uses keeps changing";
  Snapshot &made = isReused ? *last : snapshots.emplace_back();
  ++made.sequence;
  if (isReused) {
    llvm::copy(rest.words, made.rest.words.begin());
    made.rest.captured.swap(rest.captured);
  } else {
    made.rest = std::move(rest);
    made.watched = std::vector<Watched>(addresses->size());
    for (auto [each, address] : llvm::zip(made.watched, *addresses))
      each.address = address;
    made.entry = version.code.entry;
    made.isSimple = made.rest.words.empty() && !version.writes && !version.recurses;
    if (version.result.kind == ValueType::Float || version.result.kind == ValueType::Int)
      made.plainResult = normalise(version.result, nullptr);
    made.givesDouble =
        made.isSimple &&
        (version.result.kind == ValueType::Float ||
         (version.result.kind == ValueType::Scalar && version.result.dtype == DType::Float64));
    made.version = &version;
    made.program = &program;
    made.context = {.objects = reinterpret_cast<void *const *>(version.tables.objects.data()),
                    .interruptFlag = &neverRaised,
                    .depthLeft = Py_GetRecursionLimit(),
                    .numbers = reinterpret_cast<void *const *>(made.rest.numbers.data()),
                    .awaken = version.writes ? Run::takeGil : abandon};
  }
  for (Watched &each : made.watched)
    each.expected = llvm::support::endian::read64le(each.address);
  made.owners.swap(owners);
  ++made.sequence;
  snapshot = &made;
  return "";
}

bool TypedFunction::copyRest(const Snapshot &from, Word *words,
                             llvm::SmallVectorImpl<Word> &rest) const {
  uint64_t sequence = from.sequence.load(std::memory_order_acquire);
  if (!from.isCurrent())
    return false;
  rest.assign(from.rest.words);
  std::atomic_thread_fence(std::memory_order_acquire);
  std::copy_n(rest.begin(), from.version->guard.slotWords() - argumentWords, words + argumentWords);
  return sequence % 2 == 0 && sequence == from.sequence.load(std::memory_order_relaxed);
}

std::optional<Form> TypedFunction::callInFull(Word *words, Consumer consumer) {
  const Snapshot *now = snapshot.load(std::memory_order_acquire);
  llvm::SmallVector<Word, 64> rest;
  if (!now || !copyRest(*now, words, rest)) {
    HoldGil gil;
    // The cause may pass, as a debugger does, so it is looked into again at growing intervals.
    if (now || llvm::isPowerOf2_64(++refusals))
      refresh();
    now = snapshot;
    if (!now || !copyRest(*now, words, rest))
      return callWithGil(words, consumer, nullptr);
    refusals = 0;
  }
  Run run{now->context, *now, function.get()};
  run.captured = rest.data() + (now->version->guard.slotWords() - argumentWords);
  if (now->version->recurses)
    run.stackLimit = stackLimit();
  if (now->entry(&run, words))
    return normalise(now->version->result, words);
  if (!run.exit)
    return callWithGil(words, consumer, now);
  consumer(run.exit->finish().get());
  if (now->version->isOutdated)
    snapshot = nullptr;
  return std::nullopt;
}

std::nullopt_t TypedFunction::callWithGil(const Word *words, Consumer consumer,
                                          const Snapshot *abandoned) {
  HoldGil gil;
  llvm::SmallVector<Ref, 8> owners;
  llvm::SmallVector<PyObject *, 8> arguments;
  for (const ValueType &type : parameters)
    arguments.push_back(
        owners.emplace_back(boxArgument(type, std::exchange(words, words + type.wordCount())))
            .get());
  consumer(Ref::steal(llvm::is_contained(arguments, nullptr)
                          ? nullptr
                          : PyObject_Vectorcall(function.get(), arguments.data(), arguments.size(),
                                                nullptr))
               .get());
  // The ordinary call exits at the same place, and may learn that an int has to be wider.
  abandonedRuns += abandoned ? 1 : 0;
  if (abandoned && abandonedRuns >= tuning::abandonedRunsBeforeRecompile &&
      llvm::isPowerOf2_64(abandonedRuns) &&
      abandoned->program->hasLearntSince(*abandoned->version)) {
    abandoned->version->isOutdated = true;
    snapshot = nullptr;
  }
  return std::nullopt;
}

void TypedFunction::giveBoxed(Form form, const Word *words, Consumer consumer) {
  HoldGil gil;
  consumer(boxNumber(form, words).get());
}

} // namespace pvjit
