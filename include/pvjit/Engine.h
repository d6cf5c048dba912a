// pvjit for C++ programs. Errors are values, and any thread may call anything: each function takes
// the GIL for itself.
#pragma once

#include "pvjit/Record.h"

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
};

template <typename T>
class [[nodiscard]] Result {
public:
  Result(T value) : outcome(std::move(value)) {}
  Result(Error error) : outcome(std::move(error)) {}

  explicit operator bool() const { return outcome.index() == 0; }
  T &operator*() { return std::get<0>(outcome); }
  T *operator->() { return &**this; }
  const Error &error() const { return std::get<1>(outcome); }

private:
  std::variant<T, Error> outcome;
};

/// The host's own memory, which Python sees as a NumPy array. It is not copied, so it must outlive
/// the call and anything in Python that keeps the array.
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

private:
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

/// An argument or a result. `std::monostate` is None. A NumPy scalar comes back as the C++ number
/// of its kind, and whatever has no C++ form here as an Object.
using Value = std::variant<std::monostate, bool, int64_t, double, std::complex<double>, std::string,
                           Buffer, Object>;

class PVJIT_EXPORT Function {
public:
  Result<Value> call(const std::vector<Value> &arguments = {}) const;
  /// Compiles for such arguments without calling.
  Result<Record> compile(const std::vector<Value> &arguments = {}) const;
  /// Runs the oracle, and leaves the arguments as they were.
  Result<Record> verify(const std::vector<Value> &arguments = {}) const;
  Record record() const;
  std::string explain() const;

private:
  friend class Engine;
  explicit Function(Object wrapper) : wrapper(std::move(wrapper)) {}

  Object wrapper;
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
