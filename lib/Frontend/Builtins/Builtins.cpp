// Finds a builtin's row and binds its arguments.
#include "Builtins.h"

#include "Frontend/Builder/Boxing.h"
#include "Frontend/Builder/Composites.h"
#include "Frontend/Builder/ControlFlow.h"
#include "Frontend/Builder/Exits.h"
#include "Frontend/Builder/Feedback.h"
#include "Frontend/Builder/RuntimeCalls.h"
#include "Frontend/Calls/Calls.h"
#include "Frontend/FrontendTuning.h"
#include "Frontend/Objects/Classes.h"

namespace pvjit::frontend {
namespace {

/// A row for each builtin that a record of Primitives.td names.
ArrayRef<Builtin> primitiveBuiltins() {
  static const auto &rows = *new std::vector<Builtin>([] {
    std::vector<Builtin> made;
    auto emit = [](const BuiltinCall &call) { return call.through(Primitive(call.row.detail)); };
    for (const PrimitiveInfo &info : allPrimitives())
      for (llvm::StringRef name : info.builtins) {
        unsigned allowed =
            info.parameters.size() - llvm::count(info.parameters, PrimitiveInfo::Parameter::Callee);
        made.push_back(
            {name, emit, allowed - info.optionalCount, allowed, "", "", int(info.primitive), true});
      }
    return made;
  }());
  return rows;
}

const llvm::StringMap<const Builtin *> &allRows() {
  static const llvm::StringMap<const Builtin *> rows = [] {
    llvm::StringMap<const Builtin *> byName;
    for (ArrayRef<Builtin> table :
         {primitiveBuiltins(), coreBuiltins(), containerBuiltins(), operatorBuiltins(),
          mathBuiltins(), numpyBuiltins(), ufuncBuiltins(), reductionBuiltins(), linalgBuiltins(),
          searchingBuiltins(), shapeBuiltins(), randomBuiltins()})
      for (const Builtin &row : table)
        byName[row.name] = &row;
    return byName;
  }();
  return rows;
}

const Builtin *findBuiltin(llvm::StringRef name) { return allRows().lookup(name); }

bool isUfunc(Emitter &emitter, ObjectId object) {
  return emitter.host().builtinName(emitter.host().classOf(object)) == "numpy.ufunc";
}

const Builtin *rowOf(Emitter &emitter, Value callee) {
  std::optional<ObjectId> object = knownObject(callee);
  std::string name = object ? emitter.host().builtinName(*object) : "";
  const Builtin *row = findBuiltin(name);
  return row || name.empty() || !isUfunc(emitter, *object) ? row : &anyUfunc();
}

/// For each of the row's parameters, the index of its argument or -1.
std::optional<SmallVector<int>> bind(const Builtin &row, size_t positionalCount,
                                     const Arguments &arguments) {
  auto sources = llvm::to_vector(llvm::seq(int(positionalCount)));
  SmallVector<llvm::StringRef> names;
  row.keywords.split(names, ' ');
  for (auto [index, keyword] : llvm::enumerate(llvm::make_first_range(arguments.keywords))) {
    size_t parameter = llvm::find(names, keyword) - names.begin();
    if (parameter == names.size() || parameter < positionalCount)
      return std::nullopt;
    sources.resize(std::max(sources.size(), parameter + 1), -1);
    sources[parameter] = int(positionalCount + index);
  }
  if (sources.size() < row.required || sources.size() > row.allowed ||
      llvm::is_contained(ArrayRef(sources).take_front(row.required), -1))
    return std::nullopt;
  return sources;
}

/// A method's row may take its receiver's class for granted.
bool hasReceiver(Emitter &emitter, ObjectId method, const Arguments &arguments) {
  std::optional<ObjectId> owner = emitter.host().ownerOf(method);
  if (!owner || arguments.positional.empty())
    return !owner;
  Value receiver = arguments.positional.front();
  if (std::optional<ObjectId> type = classOf(emitter, receiver))
    return emitter.host().isSubclass(*type, *owner) == true;
  if (!isObject(receiver) || expectsFailure(emitter))
    return false;
  expect(emitter,
         callPrimitive(emitter, Primitive::HasClass, {receiver, emitter.ir().known(*owner)}));
  withClass(emitter, receiver, *owner);
  return true;
}

} // namespace

bool narrowsArguments(Emitter &emitter, Value callee) {
  const Builtin *row = rowOf(emitter, callee);
  return row ? !row->takesAnyObject : py::isLazy(callee.getType(), LazyKind::Method);
}

bool prefersRow(Emitter &emitter, Value callee, const Arguments &arguments) {
  // A subclass of Random inherits the methods, but may change what they draw from.
  std::optional<ObjectId> type =
      arguments.positional.empty() ? std::nullopt : classOf(emitter, arguments.positional.front());
  return rowOf(emitter, callee) && !isGeneric(emitter) &&
         !(type && emitter.host().isMutableClass(*type) &&
           emitter.host().builtinName(*type).empty());
}

bool isInCallOfBuiltin(Emitter &emitter) {
  const Frame &frame = emitter.frame();
  return llvm::any_of(ArrayRef(frame.slots).drop_front(frame.localCount()), [&](Value slot) {
    const Builtin *row = rowOf(emitter, slot);
    return row ? row->name.starts_with("numpy.") || row->name.ends_with(".choice")
               : py::isLazy(slot.getType(), LazyKind::Method);
  });
}

Value BuiltinCall::throughApi(Type result, bool pure) const {
  return unbox(emitter, callThroughApi(emitter, callee, given, pure), result);
}

Value BuiltinCall::through(Primitive primitive) const {
  SmallVector<Value> inputs;
  size_t next = 0;
  for (PrimitiveInfo::Parameter parameter : infoOf(primitive).parameters) {
    Value given = parameter == PrimitiveInfo::Parameter::Callee ? callee : (*this)[next++];
    inputs.push_back(given ? given : emitter.ir().known(ExhaustedId));
  }
  Value result = callPrimitive(emitter, primitive, inputs);
  return result ? result : emitter.ir().none();
}

Value BuiltinCall::inert() const {
  if (given.names)
    return callThroughApi(emitter, callee, given);
  bool isMethod = emitter.host().ownerOf(*knownObject(callee)).has_value();
  return callPrimitive(emitter, Primitive::CallInert,
                       withDetail(emitter, int64_t(isMethod), given.after(callee).positional));
}

const Builtin *findMethod(Type receiver, llvm::StringRef name) {
  if (auto array = dyn_cast<py::ArrayType>(receiver); array && isNumeric(array.getDtype()))
    return findBuiltin(("ndarray." + name).str());
  return isa<py::ComplexType>(receiver) ? findBuiltin(("complex." + name).str()) : nullptr;
}

Value callBuiltin(Emitter &emitter, Value callee, const Arguments &arguments) {
  const Builtin *row = nullptr;
  SmallVector<Value> values;
  if (std::optional<ObjectId> object = knownObject(callee)) {
    row = rowOf(emitter, callee);
    if (row && !hasReceiver(emitter, *object, arguments))
      return nullptr;
    if (row && emitter.host().isBound(*object))
      values.push_back(callPrimitive(emitter, Primitive::Receiver, callee));
  } else if (py::isLazy(callee.getType(), LazyKind::Method)) {
    values.push_back(fieldOf(emitter, callee, 0));
    ObjectId name = cast<py::LazyType>(callee.getType()).getDetail();
    row = findMethod(values[0].getType(), emitter.host().text(name).value_or(""));
  }
  if (!row || isGeneric(emitter))
    return nullptr;
  llvm::append_range(values, arguments.positional);
  std::optional<SmallVector<int>> sources = bind(*row, values.size(), arguments);
  llvm::append_range(values, llvm::make_second_range(arguments.keywords));
  size_t combinations = 1;
  for (Value value : values)
    combinations = std::min(combinations * py::alternativesOf(value.getType()).size(),
                            tuning::casesPerBuiltin + 1);
  if (!sources || combinations > tuning::casesPerBuiltin)
    return nullptr;

  return split(emitter, values, [&](ArrayRef<Value> narrowed) {
    auto bound =
        llvm::map_to_vector(*sources, [&](int i) { return i < 0 ? Value() : narrowed[i]; });
    Value result = row->emit({emitter, *row, callee, arguments, bound});
    if (std::optional<ObjectId> object = knownObject(callee);
        !result && row != &anyUfunc() && !arguments.names && object && isUfunc(emitter, *object))
      result = anyUfunc().emit({emitter, anyUfunc(), callee, arguments, bound});
    return result ? result : callThroughApi(emitter, callee, arguments);
  });
}

} // namespace pvjit::frontend

std::vector<std::string> pvjit::builtinNames() {
  std::vector<std::string> names;
  for (llvm::StringRef name : frontend::allRows().keys())
    names.push_back(name.str());
  llvm::sort(names);
  return names;
}
