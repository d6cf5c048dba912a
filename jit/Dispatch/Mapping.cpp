#include "Mapping.h"

#include "Elements/Flags.h"
#include "JitTuning.h"
#include "Numbers.h"

#include "pvjit/Runtime/Frames/MachineStack.h"
#include "pvjit/Runtime/NumPy/NumPy.h"

#include "llvm/ADT/SmallVectorExtras.h"

#include <cmath>
#include <cstring>

namespace pvjit {
namespace {

/// An operand: elements side by side, or one number for all.
struct Column {
  ValueType type;
  const char *data = nullptr;
  Word number = 0;
  Form form = Form::None;

  Word at(int64_t index) const {
    if (!data)
      return number;
    Word word = 0;
    if (unsigned size = infoOf(type.dtype).bytes(); size == sizeof word) {
      std::memcpy(&word, data + (index * sizeof word), sizeof word);
    } else {
      std::memcpy(&word, data + (index * size), size);
      normalise(type, &word);
    }
    return word;
  }
};

class Mapper {
public:
  Mapper(Program &program, PyObject *function) : program(program), function(function) {}

  /// False unless they are real numbers and contiguous arrays of them, of one shape, and it is
  /// worth compiling for so many.
  bool take(Slots operands) {
    if (!program.ownFunction(function) ||
        !llvm::all_of(operands, [&](PyObject *each) { return add(each); }) || !shape || size == 0)
      return false;
    Unit *unit = program.unitOf(function);
    return unit && (unit->mappedElements += size) >= tuning::elementsBeforeMapping && select();
  }

  /// With no dtype, the first result decides it.
  Ref run(std::optional<DType> dtype, bool heedsFlags) {
    std::optional<Form> first = call(0, heedsFlags);
    bool isUniform = !dtype;
    if (first && isUniform)
      dtype = first == Form::Float  ? DType::Float64
              : first == Form::Bool ? DType::Bool
                                    : DType::Int64;
    if (!first || !llvm::is_contained({DType::Float64, DType::Int64, DType::Bool}, *dtype))
      return {};
    Ref results = importModule("numpy").attribute("empty")(shape, numpy::dtypeObject(*dtype));
    char *data = results ? const_cast<char *>(numpy::extentOf(results.get()).begin) : nullptr;
    int flags = heedsFlags ? numpy::heeded().flags : 0;
    clearFlags(flags);
    for (int64_t index = 0; data && index < size; ++index) {
      std::optional<Form> form = call(index, heedsFlags);
      if (!form || (isUniform && form != first) ||
          ((form != Form::Float || dtype != DType::Float64) &&
           !convert(*form, *dtype, words.data())))
        return {};
      if (dtype == DType::Bool)
        data[index] = char(words[0]);
      else
        std::memcpy(data + (index * sizeof(Word)), words.data(), sizeof(Word));
    }
    return std::fetestexcept(flags) == 0 ? results : Ref();
  }

  const ValueType &resultType() const { return version->result; }

private:
  bool add(PyObject *operand) {
    ValueType type = Classifier().classify(operand);
    bool isArray = type.kind == ValueType::Array;
    Column &column = columns.emplace_back(
        isArray ? ValueType{.kind = ValueType::Scalar, .dtype = type.dtype} : type);
    std::array<Word, 2> own{};
    if (!hasForm(column.type) ||
        (isArray ? type.layout != Layout::C : !Unboxer(nullptr, own.data()).unbox(type, operand)))
      return false;
    column.form = normalise(column.type, own.data());
    column.number = own[0];
    if (isArray) {
      Ref its = Ref::borrow(operand).attribute("shape");
      if (!its || (shape && PyObject_RichCompareBool(its.get(), shape.get(), Py_EQ) != 1))
        return false;
      shape = its;
      numpy::Extent extent = numpy::extentOf(operand);
      column.data = extent.begin;
      size = (extent.end - extent.begin) / infoOf(type.dtype).bytes();
    }
    return column.form != Form::None && column.form != Form::Complex;
  }

  bool select() {
    auto selection = program.selectStandalone(
        function,
        llvm::map_to_vector(columns, [](const Column &each) { return typeOf(each.form); }), rest);
    if (!std::holds_alternative<Version *>(selection))
      return false;
    version = std::get<Version *>(selection);
    PyThreadState *thread = PyThreadState_Get();
    defaultWords = version->guard.slotWords() - columns.size();
    words.resize(version->guard.slotWords() + version->result.wordCount() + 2);
    context = {.objects = reinterpret_cast<void *const *>(version->tables.objects.data()),
               .interruptFlag = cpython::interruptFlag(thread),
               .captured = rest.words.data() + defaultWords,
               .stackLimit = stackLimit(),
               .depthLeft = cpython::framesLeft(thread) - framesOfLibrary,
               .numbers = reinterpret_cast<void *const *>(rest.numbers.data()),
               .awaken = [](NativeContext *) -> NativeContext * { return nullptr; }};
    return !version->writes;
  }

  std::optional<Form> call(int64_t index, bool refusesNan) {
    // An interrupt may come between elements, or abandon one.
    for (int attempt = 0; attempt < 2; ++attempt) {
      if (*context.interruptFlag != 0 && !letOthersRun())
        return std::nullopt;
      Word *next = words.data();
      for (const Column &column : columns) {
        *next = column.at(index);
        // Comparing one raises a flag or not, as CPython's compiler chose.
        if (refusesNan && column.form == Form::Float && std::isnan(std::bit_cast<double>(*next)))
          return std::nullopt;
        ++next;
      }
      if (defaultWords != 0)
        std::copy_n(rest.words.begin(), defaultWords, next);
      if (version->code.entry(&context, words.data()))
        return version->result.kind == ValueType::Float ? Form::Float
                                                        : normalise(version->result, words.data());
    }
    return std::nullopt;
  }

  bool letOthersRun() {
    std::fexcept_t flags{};
    std::fegetexceptflag(&flags, FE_ALL_EXCEPT);
    bool mayGoOn = cpython::handleInterrupts() && select();
    std::fesetexceptflag(&flags, FE_ALL_EXCEPT);
    return mayGoOn;
  }

  /// More than the library's own calls would have put on the stack.
  static constexpr int framesOfLibrary = 16;

  Program &program;
  PyObject *function;
  llvm::SmallVector<Column, 4> columns;
  Ref shape;
  int64_t size = 0;
  Version *version = nullptr;
  Admission rest;
  size_t defaultWords = 0;
  llvm::SmallVector<Word, 16> words;
  NativeContext context{};
};

/// pandas keeps the dtype of NumPy's narrower scalars.
bool isOfFullWidth(const ValueType &type) {
  return llvm::all_of(type.fields, isOfFullWidth) &&
         (type.kind != ValueType::Scalar ||
          llvm::is_contained({DType::Float64, DType::Int64, DType::Bool}, type.dtype));
}

/// NumPy's own answer for the first elements has the dtype of the whole.
std::optional<DType> dtypeOfFirst(PyObject *vectorizer, Slots operands) {
  llvm::SmallVector<Ref, 4> owners;
  llvm::SmallVector<PyObject *, 4> firsts;
  for (PyObject *operand : operands) {
    Ref first =
        numpy::isArray(operand)
            ? Ref::steal(PySequence_GetSlice(Ref::borrow(operand).attribute("ravel")().get(), 0, 1))
            : Ref::borrow(operand);
    firsts.push_back(owners.emplace_back(first).get());
  }
  Ref sample =
      Ref::steal(llvm::is_contained(firsts, nullptr)
                     ? nullptr
                     : PyObject_Vectorcall(vectorizer, firsts.data(), firsts.size(), nullptr));
  // NumPy will raise it again.
  if (!sample && PyErr_ExceptionMatches(PyExc_Exception) != 0)
    PyErr_Clear();
  std::optional<ValueType> type = sample ? numpy::arrayType(sample.get()) : std::nullopt;
  return type ? std::optional(type->dtype) : std::nullopt;
}

} // namespace

Ref mapNumbers(Program &program, PyObject *function, Slots operands) {
  Mapper mapper(program, function);
  return mapper.take(operands) && isOfFullWidth(mapper.resultType())
             ? mapper.run(std::nullopt, /*heedsFlags=*/false)
             : Ref();
}

Ref mapAsVectorizer(Program &program, PyObject *vectorizer, Slots operands) {
  Ref attributes = Ref::borrow(vectorizer).attribute("__dict__");
  auto setting = [&](const char *name) { return PyDict_GetItemString(attributes.get(), name); };
  Ref function = Ref::borrow(attributes ? setting("pyfunc") : nullptr);
  // A warning that is repeated must be one that is shown only once.
  if (!function || !PyFunction_Check(function.get()) || setting("signature") != Py_None ||
      setting("cache") != Py_False || !setting("excluded") ||
      PyObject_Not(setting("excluded")) != 1 || !numpy::mayOmitWarnings())
    return {};
  Mapper mapper(program, function.get());
  std::optional<DType> dtype =
      mapper.take(operands) ? dtypeOfFirst(vectorizer, operands) : std::nullopt;
  return dtype ? mapper.run(dtype, /*heedsFlags=*/true) : Ref();
}

} // namespace pvjit
