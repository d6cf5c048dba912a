// Calls a jitted function on numbers and vectors of fixed types, from any thread.
//
// Its standalone code runs without the GIL for as long as some watched words show that nothing it
// assumes has changed. If such code writes nothing, an exit abandons it, and the call is made again
// in the ordinary way. Otherwise the exit takes the GIL, and CPython carries on.
#pragma once

#include "Numbers.h"

#include "pvjit/Jit/Dispatch/Program.h"
#include "pvjit/Runtime/CPython/FloatMode.h"

#include <atomic>
#include <cstring>

namespace pvjit {

class TypedFunction {
public:
  /// What a call's words need beyond those of its arguments, for defaults and the result.
  static constexpr unsigned spareWords = 24;
  /// Is given the result, or null with an exception set, while the GIL is held.
  using Consumer = llvm::function_ref<void(PyObject *)>;

  /// A contiguous vector in a host's memory. Its words are those of a view of no object.
  static ValueType vectorOf(DType dtype, bool isWritable);

  /// Making and destroying it need the GIL.
  TypedFunction(PyObject *jitted, std::vector<ValueType> parameters);
  ~TypedFunction();

  /// Brings the standalone code up to date. Gives why there is none, or "". It needs the GIL.
  std::string refresh();

  /// The commonest case of `call`, which needs no frame of its own: simple code that leaves a
  /// double in the words. Gives null, with nothing changed, if `call` has to be used.
  [[gnu::always_inline]] static void *tryForDouble(const TypedFunction *self, Word *words) {
    const Snapshot *now = self->snapshot.load(std::memory_order_acquire);
    if (!now || !now->givesDouble || !now->isCurrent()) [[unlikely]]
      return nullptr;
    return now->entry(const_cast<NativeContext *>(&now->context), words);
  }

  /// Gives the Form of the result that it leaves in the words, or nothing if the consumer has had
  /// it.
  [[gnu::always_inline]] std::optional<Form> call(Word *words, Consumer consumer) {
    const Snapshot *now = snapshot.load(std::memory_order_acquire);
    if (!now || !now->isSimple || !now->isCurrent()) [[unlikely]]
      return callInFull(words, consumer);
    // Such code writes nothing to its context, so all threads share one.
    if (!now->entry(const_cast<NativeContext *>(&now->context), words)) [[unlikely]]
      return callWithGil(words, consumer, now);
    return now->plainResult ? now->plainResult : normalise(now->version->result, words);
  }

  /// Leaves the result in the Form of the dtype, or drops it if there is none. If the call fails,
  /// `onError` runs with the GIL held and the exception set.
  template <typename OnError>
  [[gnu::always_inline]] void callFor(std::optional<DType> dtype, Word *words, OnError onError) {
    auto take = [&](PyObject *result) {
      if (!result || (dtype && !convert(result, *dtype, words)))
        onError();
    };
    std::optional<Form> form = call(words, take);
    if (form && dtype && (form != Form::Float || dtype != DType::Float64) &&
        !convert(*form, *dtype, words)) [[unlikely]]
      giveBoxed(*form, words, take);
  }

private:
  struct Watched {
    const void *address = nullptr;
    std::atomic<Word> expected;
  };

  /// All that a call needs, and what keeps it valid. None is freed while a thread may be using it.
  struct Snapshot {
    bool isCurrent() const {
      for (const Watched &each : watched) {
        Word word = 0;
        std::memcpy(&word, each.address, sizeof word);
        if (word != each.expected.load(std::memory_order_acquire))
          return false;
      }
      return cpython::hasUsualFloatMode() && !cpython::trapsFloatExceptions();
    }

    NativeEntry entry = nullptr;
    /// It needs no words but its arguments', and no context of its own.
    bool isSimple = false;
    /// It is simple, and its result is one.
    bool givesDouble = false;
    /// Set if the result needs no rewriting.
    std::optional<Form> plainResult;
    std::vector<Watched> watched;
    NativeContext context{};
    Version *version = nullptr;
    Program *program = nullptr;
    /// The defaults and then the captured values. The sequence is odd while they are rewritten.
    Admission rest;
    std::atomic<uint64_t> sequence = 0;
    std::vector<Ref> owners;
  };
  struct Run;
  struct Exit;

  std::optional<Form> callInFull(Word *words, Consumer consumer);
  /// `abandoned` has just failed to make this call, unless it is null.
  std::nullopt_t callWithGil(const Word *words, Consumer consumer, const Snapshot *abandoned);
  static void giveBoxed(Form form, const Word *words, Consumer consumer);
  /// False if the words were being rewritten.
  bool copyRest(const Snapshot &from, Word *words, llvm::SmallVectorImpl<Word> &rest) const;
  std::string publish(Program &program, Version &version, Admission rest);

  std::atomic<const Snapshot *> snapshot = nullptr;
  Ref function;
  std::vector<ValueType> parameters;
  unsigned argumentWords = 0;
  std::list<Snapshot> snapshots;
  /// Calls that have wanted a refresh since one failed, and runs that were abandoned.
  uint64_t refusals = 0, abandonedRuns = 0;
};

} // namespace pvjit
