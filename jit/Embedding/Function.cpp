// A host's calls of a function, typed and untyped.
#include "Dispatch/HoldGil.h"
#include "Dispatch/TypedFunction.h"
#include "HostValues.h"
#include "JitTuning.h"
#include "Python/Conversions.h"

#include "pvjit/Jit/Oracle/Oracle.h"
#include "pvjit/Jit/Python/JitFunction.h"

namespace pvjit {
namespace {

using detail::Slot;

static_assert(detail::Binding::spareWords == TypedFunction::spareWords);

/// Its last owner may be a thread without the GIL.
template <typename T, typename... Arguments>
std::shared_ptr<T> shareWithGil(Arguments &&...arguments) {
  return {new T(std::forward<Arguments>(arguments)...), [](T *owned) {
            if (Py_IsInitialized() == 0)
              return;
            HoldGil gil;
            delete owned;
          }};
}

/// Runs `action` on the arguments as Python objects.
template <typename T, typename Action>
Result<T> withArguments(std::span<const Value> arguments, const Keywords &keywords, Action action) {
  HoldGil gil;
  llvm::SmallVector<Ref, 8> owners;
  llvm::SmallVector<PyObject *, 8> values;
  for (const Value &argument : arguments)
    if (!values.emplace_back(owners.emplace_back(toPython(argument)).get()))
      return takeError();
  Tuple names;
  for (const auto &[name, argument] : keywords) {
    if (llvm::count(llvm::make_first_range(keywords), name) > 1)
      PyErr_Format(PyExc_TypeError, "the keyword '%s' is given twice", name.c_str());
    if (PyErr_Occurred() || !values.emplace_back(owners.emplace_back(toPython(argument)).get()))
      return takeError();
    names.items.emplace_back(name);
  }
  Ref tuple = keywords.empty() ? Ref() : toPython(names);
  std::optional<T> result =
      tuple || keywords.empty()
          ? action(CallArguments{values.data(), arguments.size(), tuple.get()})
          : std::nullopt;
  if (!result)
    return takeError();
  return std::move(*result);
}

Value valueOf(Form form, const Word *words) {
  switch (form) {
  case Form::Bool:
    return words[0] != 0;
  case Form::Int:
    return int64_t(words[0]);
  case Form::Float:
    return std::bit_cast<double>(words[0]);
  case Form::None:
    return {};
  default: {
    HoldGil gil;
    return fromPython(boxNumber(form, words).get());
  }
  }
}

} // namespace

/// Gives a run of calls on the same kinds of numbers to standalone code.
class UntypedCalls {
public:
  explicit UntypedCalls(PyObject *function) : function(function) {}

  Result<Value> call(std::span<const Value> arguments, const Keywords &keywords) {
    std::array<Word, mostArguments + TypedFunction::spareWords>
        words; // NOLINT(cppcoreguidelines-pro-type-member-init)
    uint64_t key = keywords.empty() ? pack(arguments, words.data()) : 0;
    for (Typed &each : typed)
      if (key != 0 && each.key.load(std::memory_order_acquire) == key)
        return callTyped(*each.function, words.data());
    return withArguments<Value>(arguments, keywords, [&](CallArguments values) {
      count(key, values);
      Ref result = Ref::steal(values.passTo(function));
      return result ? std::optional(fromPython(result.get())) : std::nullopt;
    });
  }

  /// Those that never entered the interpreter, which the program has not counted.
  std::atomic<uint64_t> standaloneCalls = 0;

private:
  static constexpr size_t mostArguments = 16;
  struct Typed {
    std::atomic<uint64_t> key = 0;
    std::unique_ptr<TypedFunction> function;
  };

  /// Gives a number that stands for their types, or 0 unless all are bools, ints and doubles.
  static uint64_t pack(std::span<const Value> arguments, Word *words) {
    if (arguments.size() > mostArguments)
      return 0;
    uint64_t key = 1;
    for (const Value &argument : arguments) {
      if (const auto *real = std::get_if<double>(&argument))
        *words++ = std::bit_cast<Word>(*real);
      else if (const auto *integer = std::get_if<int64_t>(&argument))
        *words++ = *integer;
      else if (const auto *truth = std::get_if<bool>(&argument))
        *words++ = Word(*truth);
      else
        return 0;
      key = (key * 4) + argument.index();
    }
    return key;
  }

  Result<Value> callTyped(TypedFunction &callee, Word *words) {
    std::unique_ptr<Result<Value>> slow;
    std::optional<Form> form = callee.call(words, [&](PyObject *result) {
      slow = std::make_unique<Result<Value>>(result ? Result(fromPython(result)) : takeError());
    });
    if (!form)
      return std::move(*slow);
    standaloneCalls.fetch_add(1, std::memory_order_relaxed);
    return valueOf(*form, words);
  }

  /// It needs the GIL.
  void count(uint64_t key, CallArguments values) {
    streak = std::exchange(lastKey, key) == key ? streak + 1 : 0;
    Program *program = programOf(function);
    if (key == 0 || streak != tuning::callsBeforeStandalone || used == typed.size() || !program ||
        !program->isTiered)
      return;
    std::vector<ValueType> types;
    for (PyObject *value : llvm::ArrayRef(values.values, values.count))
      types.push_back(Classifier().classify(value));
    // Claimed first, since compiling lets other threads in.
    Typed &place = typed[used++];
    place.function = std::make_unique<TypedFunction>(function, std::move(types));
    if (place.function->refresh().empty())
      place.key = key;
  }

  PyObject *function;
  std::array<Typed, 4> typed;
  size_t used = 0;
  uint64_t lastKey = 0, streak = 0;
};

Function::Function(Object wrapper)
    : wrapper(std::move(wrapper)), calls(shareWithGil<UntypedCalls>(this->wrapper.get())) {}

Result<Value> Function::call(const std::vector<Value> &arguments, const Keywords &keywords) const {
  return calls->call(arguments, keywords);
}

Result<Value> Function::call(std::initializer_list<Value> arguments) const {
  return calls->call(arguments, {});
}

Result<detail::Binding> Function::bindTo(const std::vector<Slot> &slots) const {
  HoldGil gil;
  std::vector<ValueType> parameters;
  for (const Slot &slot : llvm::drop_begin(slots)) {
    if (slot.kind != Slot::Number && !loadNumPy())
      return takeError();
    parameters.push_back(
        slot.kind == Slot::Number
            ? typeOf(formOf(DType(slot.element)))
            : TypedFunction::vectorOf(DType(slot.element), slot.kind == Slot::Span));
  }
  Ref placeholders = toPython(Tuple{std::vector<Value>(parameters.size())});
  Ref bind =
      importModule("inspect").attribute("signature")(Ref::borrow(wrapper.get())).attribute("bind");
  if (!placeholders || !bind || !Ref::steal(PyObject_Call(bind.get(), placeholders.get(), nullptr)))
    return takeError();
  auto function = shareWithGil<TypedFunction>(wrapper.get(), std::move(parameters));
  function->refresh();
  return detail::Binding{std::move(function), slots.front()};
}

std::unique_ptr<Error> detail::Binding::call(uint64_t *words) const {
  std::unique_ptr<Error> error;
  function->callFor(result.kind == Slot::Number ? std::optional(DType(result.element))
                                                : std::nullopt,
                    words, [&] { error = std::make_unique<Error>(takeError()); });
  return error;
}

void *detail::Binding::tryForDouble(uint64_t *words) const {
  return TypedFunction::tryForDouble(function.get(), words);
}

std::string detail::Binding::whyGil() const {
  HoldGil gil;
  return function->refresh();
}

Result<Record> Function::compile(const std::vector<Value> &arguments) const {
  return withArguments<Record>(arguments, {}, [&](CallArguments values) {
    return programOf(wrapper.get())->compileFor(values) ? std::optional(record()) : std::nullopt;
  });
}

Result<Record> Function::verify(const std::vector<Value> &arguments) const {
  return withArguments<Record>(arguments, {}, [&](CallArguments values) {
    return oracle::verify(*programOf(wrapper.get()), values) ? std::optional(record())
                                                             : std::nullopt;
  });
}

Record Function::record() const {
  HoldGil gil;
  Program &program = *programOf(wrapper.get());
  uint64_t uncounted = calls->standaloneCalls.exchange(0);
  program.stats.nativeCalls += uncounted;
  program.stats.completedCalls += uncounted;
  return program.record();
}

std::string Function::explain() const {
  HoldGil gil;
  return explanation(record(), programOf(wrapper.get())->details());
}

} // namespace pvjit
