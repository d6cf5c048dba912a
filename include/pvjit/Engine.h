// pvjit for C++ programs. Errors are values, and any thread may call anything: a function that
// needs the GIL takes it for itself.
#pragma once

#include "pvjit/Record.h"

#include <bit>
#include <complex>
#include <filesystem>
#include <memory>
#include <span>
#include <variant>

struct _object; // Python.h's name for PyObject.

namespace pvjit {

struct Error {
  enum class Kind : uint8_t {
    /// Python raised an exception.
    Python,
    /// `Mode::Compile` was asked for, and some of the function cannot be compiled.
    Compile,
    /// No version accepts the arguments, and `fallback` is off.
    Guard,
    /// The interpreter could not be started.
    Startup,
  };

  Kind kind = Kind::Python;
  /// The name of the exception's class.
  std::string type;
  std::string message;
  std::optional<GuardRecord> guard;
  /// Where it was raised, and all that Python would print of it.
  std::string file;
  int line = 0;
  std::string traceback;
};

template <typename T>
class [[nodiscard]] Result {
public:
  Result(T value) : outcome(std::move(value)) {}
  Result(Error error) : outcome(std::move(error)) {}

  explicit operator bool() const { return outcome.index() == 0; }
  T &operator*() { return std::get<0>(outcome); }
  const T &operator*() const { return std::get<0>(outcome); }
  T *operator->() { return &**this; }
  const T *operator->() const { return &**this; }
  const Error &error() const { return std::get<1>(outcome); }

private:
  std::variant<T, Error> outcome;
};

/// A reference to any Python object.
class PVJIT_EXPORT Object {
public:
  /// Takes a reference of its own.
  explicit Object(_object *object);

  _object *get() const { return object.get(); }
  std::string repr() const;

private:
  std::shared_ptr<_object> object;
};

/// Memory that Python sees as a NumPy array. It is not copied, so the host's own must outlive the
/// call and anything in Python that keeps the array.
struct Buffer {
  enum class Element : uint8_t {
    Bool,
    Int8,
    Int16,
    Int32,
    Int64,
    UInt8,
    UInt16,
    UInt32,
    UInt64,
    Float32,
    Float64,
    Complex64,
    Complex128
  };

  void *data = nullptr;
  Element element = Element::Float64;
  std::vector<int64_t> shape;
  /// In bytes. Empty for C order.
  std::vector<int64_t> strides;
  bool writable = true;
  /// If it is set, a call is refused unless every element lies inside it.
  std::optional<std::span<const std::byte>> bounds = std::nullopt;
  /// The array that a function returned, which keeps the memory alive.
  std::optional<Object> owner = std::nullopt;

  /// The elements, if they are of this type and side by side in C order.
  template <typename T>
  std::optional<std::span<T>> elements() const {
    size_t count = 1;
    for (int64_t length : shape)
      count *= size_t(length);
    if (element != elementOf<std::remove_const_t<T>>() || !strides.empty() ||
        (!writable && !std::is_const_v<T>))
      return std::nullopt;
    return std::span(static_cast<T *>(data), count);
  }

  /// A span of const elements is read-only. The shape defaults to the span's length. The span is
  /// also the `bounds`, whatever is changed afterwards.
  template <typename T>
  static Buffer of(std::span<T> elements, std::vector<int64_t> shape = {}) {
    if (shape.empty())
      shape = {int64_t(elements.size())};
    return {const_cast<std::remove_const_t<T> *>(elements.data()),
            elementOf<std::remove_const_t<T>>(),
            std::move(shape),
            {},
            !std::is_const_v<T>,
            std::as_bytes(elements)};
  }

  template <typename T>
  static constexpr Element elementOf() {
    if constexpr (std::is_same_v<T, bool>)
      return Element::Bool;
    else if constexpr (std::is_integral_v<T>)
      return Element(int(std::is_signed_v<T> ? Element::Int8 : Element::UInt8) +
                     __builtin_ctz(sizeof(T)));
    else if constexpr (std::is_same_v<T, float> || std::is_same_v<T, double>)
      return sizeof(T) == 4 ? Element::Float32 : Element::Float64;
    else {
      static_assert(std::is_same_v<T, std::complex<float>> ||
                    std::is_same_v<T, std::complex<double>>);
      return sizeof(T) == 8 ? Element::Complex64 : Element::Complex128;
    }
  }
};

struct Tuple;

/// An argument or a result. `std::monostate` is None. A NumPy scalar comes back as the C++ number
/// of its kind, an array of numbers as a Buffer, and whatever has no C++ form here as an Object.
using Value = std::variant<std::monostate, bool, int64_t, double, std::complex<double>, std::string,
                           Buffer, Object, Tuple>;

struct Tuple {
  std::vector<Value> items;
};

using Keywords = std::vector<std::pair<std::string, Value>>;

class TypedFunction;

namespace detail {

/// A parameter's type, or a result's.
struct Slot {
  enum Kind : uint8_t { Nothing, Number, Span, ConstSpan };
  Kind kind = Nothing;
  Buffer::Element element = Buffer::Element::Bool;
};

/// How a type is passed, in 64-bit words.
template <typename T>
struct Passed {
  static constexpr Slot slot{Slot::Number, Buffer::elementOf<T>()};
  static constexpr size_t words = slot.element >= Buffer::Element::Complex64 ? 2 : 1;

  static void put(uint64_t *&next, T value) {
    if constexpr (std::is_integral_v<T>) {
      *next++ = static_cast<uint64_t>(value);
    } else {
      *next++ = std::bit_cast<uint64_t>(double(std::real(value)));
      if constexpr (words == 2)
        *next++ = std::bit_cast<uint64_t>(double(value.imag()));
    }
  }

  static T get(const uint64_t *from) {
    if constexpr (std::is_integral_v<T>)
      return T(from[0]);
    else if constexpr (words == 1)
      return T(std::bit_cast<double>(from[0]));
    else
      return T(std::complex(std::bit_cast<double>(from[0]), std::bit_cast<double>(from[1])));
  }
};

template <typename T, size_t Extent>
struct Passed<std::span<T, Extent>> {
  static constexpr Slot slot{std::is_const_v<T> ? Slot::ConstSpan : Slot::Span,
                             Buffer::elementOf<std::remove_const_t<T>>()};
  static constexpr size_t words = 5;

  static void put(uint64_t *&next, std::span<T, Extent> elements) {
    *next++ = 0;
    *next++ = 1;
    *next++ = reinterpret_cast<uintptr_t>(elements.data());
    *next++ = elements.size();
    *next++ = sizeof(T);
  }
};

template <>
struct Passed<void> {
  static constexpr Slot slot{};
  static std::monostate get(const uint64_t * /*from*/) { return {}; }
};

/// All of a Bound that does not depend on its signature.
class PVJIT_EXPORT Binding {
public:
  static constexpr size_t spareWords = 24;

  /// Leaves the result in the words, or else gives the error.
  std::unique_ptr<Error> call(uint64_t *words) const;
  /// A quicker way to a double. Null means that `call` has to be used.
  void *tryForDouble(uint64_t *words) const;
  std::string whyGil() const;

  std::shared_ptr<TypedFunction> function;
  Slot result;
};

} // namespace detail

template <typename Signature>
class Bound;

/// A function for arguments of fixed types: numbers, and spans of them. Copies share their code.
template <typename Returned, typename... Parameters>
class Bound<Returned(Parameters...)> {
public:
  /// Takes no GIL and allocates nothing, unless native code has to exit or `whyGil` has an answer.
  /// For `void` the value is a `std::monostate`.
  [[gnu::always_inline]] Result<decltype(detail::Passed<Returned>::get(nullptr))>
  operator()(Parameters... arguments) const {
    uint64_t words[(detail::Binding::spareWords + ... + detail::Passed<Parameters>::words)];
    [[maybe_unused]] uint64_t *next = words;
    (detail::Passed<Parameters>::put(next, arguments), ...);
    if constexpr (std::is_same_v<Returned, double>)
      if (binding.tryForDouble(words)) [[likely]]
        return detail::Passed<Returned>::get(words);
    if (std::unique_ptr<Error> error = binding.call(words)) [[unlikely]]
      return std::move(*error);
    return detail::Passed<Returned>::get(words);
  }

  /// Why every call needs the GIL, such as "line 4 makes or uses objects". Empty if none does.
  std::string whyGil() const { return binding.whyGil(); }

private:
  friend class Function;
  explicit Bound(detail::Binding binding) : binding(std::move(binding)) {}

  static std::vector<detail::Slot> slots() {
    return {detail::Passed<Returned>::slot, detail::Passed<Parameters>::slot...};
  }

  detail::Binding binding;
};

class PVJIT_EXPORT Function {
public:
  Result<Value> call(const std::vector<Value> &arguments = {}, const Keywords &keywords = {}) const;
  Result<Value> call(std::initializer_list<Value> arguments) const;
  /// Compiles it for a signature such as `double(double, std::span<double>)`.
  template <typename Signature>
  Result<Bound<Signature>> bind() const {
    Result<detail::Binding> binding = bindTo(Bound<Signature>::slots());
    if (!binding)
      return binding.error();
    return Bound<Signature>(std::move(*binding));
  }
  /// Compiles for such arguments without calling.
  Result<Record> compile(const std::vector<Value> &arguments = {}) const;
  /// Runs the oracle, and leaves the arguments as they were.
  Result<Record> verify(const std::vector<Value> &arguments = {}) const;
  Record record() const;
  std::string explain() const;

private:
  friend class Engine;
  explicit Function(Object wrapper);
  /// The result's slot comes first.
  Result<detail::Binding> bindTo(const std::vector<detail::Slot> &slots) const;

  Object wrapper;
  std::shared_ptr<class UntypedCalls> calls;
};

class PVJIT_EXPORT Engine {
public:
  /// Uses the host's interpreter if one is running. Otherwise starts one, which lasts until the
  /// process ends and has the packages of `python`: by default, the Python that pvjit is installed
  /// in.
  static Result<Engine> create(const std::filesystem::path &python = {});

  /// Runs source code, or a file, as a new module.
  Result<Object> loadSource(const std::string &source, const std::string &name = "embedded") const;
  Result<Object> loadFile(const std::filesystem::path &path) const;

  Result<Function> function(const Object &module, const std::string &name,
                            const Options &options = {}) const;
  Result<Function> function(const Object &pythonFunction, const Options &options = {}) const;

private:
  Engine() = default;
};

} // namespace pvjit
