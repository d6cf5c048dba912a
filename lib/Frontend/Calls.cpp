// A call is a builtin's row, an inlined or directly called Python function, or goes through the C
// API.
#include "Builtins.h"

#include "pvjit/ABI/Limits.h"

#include <fmt/format.h>

namespace pvjit::frontend {
namespace {

/// The callee's parameters, or nothing if CPython would raise or has to build a dict.
std::optional<SmallVector<Value>> bindParameters(Emitter &emitter, ObjectId function,
                                                 const Arguments &arguments) {
  const FunctionInfo &info = emitter.host.function(function);
  ArrayRef<Value> positional = arguments.positional;
  ArrayRef<Value> extra =
      positional.drop_front(std::min<size_t>(positional.size(), info.positionalCount));
  if (info.takesVarKeywords || (!extra.empty() && !info.takesVarArgs) ||
      extra.size() > limits::tupleLength)
    return std::nullopt;

  SmallVector<Value> parameters(positional.drop_back(extra.size()));
  parameters.resize(info.positionalCount + info.keywordOnlyCount);
  auto names = ArrayRef(info.localNames).take_front(parameters.size());
  for (const auto &[keyword, value] : arguments.keywords) {
    const auto *name = llvm::find(names.drop_front(info.positionalOnlyCount), keyword);
    if (name == names.end() || std::exchange(parameters[name - names.begin()], value))
      return std::nullopt;
  }
  for (auto [index, parameter] : llvm::enumerate(parameters)) {
    if (parameter)
      continue;
    std::optional<ObjectId> fallback = emitter.host.defaultOf(function, index);
    if (!fallback)
      return std::nullopt;
    parameter = emitter.valueOf(*fallback);
  }
  auto shareable = [&](Value value) { return emitter.shareable(value); };
  if (info.takesVarArgs)
    parameters.push_back(emitter.tuple(llvm::map_to_vector(extra, shareable)));
  return llvm::map_to_vector(parameters, shareable);
}

void inlineCall(Emitter &emitter, ObjectId function, ArrayRef<Value> parameters,
                unsigned operandCount) {
  Frame frame{function, &emitter.host.function(function), 0, SmallVector<Value, 16>(parameters)};
  frame.slots.resize(frame.localCount(), emitter.unbound());
  emitter.inlinedInstructions += frame.code().instructions.size();
  emitter.replaceTop(operandCount, nullptr);
  emitter.path.frames.push_back(std::move(frame));
  emitter.replaceTop(0, interpretFrame(emitter, /*isEntry=*/false));
}

/// One signature serves all of a recursive function's calls, so it grows to cover each.
void directCall(Emitter &emitter, ObjectId function, SmallVector<Value> parameters,
                unsigned operandCount) {
  if (!std::exchange(emitter.path.checkedRecursion, true)) {
    emitter.create<py::PollOp>(emitter.state(), mlir::ValueRange());
    emitter.guard(emitter.create<py::CanRecurseOp>(emitter.path.frames.size()),
                  ExitReason::Recursion);
  }
  auto [entry, isNew] = emitter.lessons.directFunctions.try_emplace(function);
  DirectFunction &callee = entry->second;
  callee.parameters.resize(parameters.size());
  for (auto [type, value] : llvm::zip(callee.parameters, parameters)) {
    value = emitter.materialize(value);
    Type wider = py::loosen(py::join(type, value.getType()));
    emitter.lessons.outdated |= std::exchange(type, wider) != wider && !isNew;
    value = emitter.coerce(value, type);
  }
  emitter.directCallees.insert(function);

  emitter.replaceTop(operandCount, nullptr);
  Value result = emitter.create<py::CallOp>(
      callee.result ? callee.result : emitter.none().getType(),
      directFunctionName(emitter.host, function), parameters, emitter.state());
  emitter.push(result);
  if (!callee.result) {
    // The callee never returns, so neither does this.
    emitter.moveTo(emitter.frame().instruction + 1);
    emitter.exit(ExitReason::Error);
    return;
  }
  // A poll in the callee checked only its own arrays.
  for (Value value : emitter.flatten())
    emitter.path.dirty |= py::holdsArray(value.getType()) && !llvm::is_contained(parameters, value);
}

/// A small recursive function is inlined into itself, so that most of its calls, which are of the
/// base case, are no calls at all.
size_t selfInlinings(const FunctionInfo &info) {
  constexpr size_t tiny = 32, small = 100;
  size_t size = info.code->instructions.size();
  return size <= tiny ? 2 : size <= small ? 1 : 0;
}

bool callPythonFunction(Emitter &emitter, ObjectId object, const Arguments &arguments,
                        unsigned operandCount) {
  // The dispatcher can specialise on what such an object turns out to be; inlining cannot.
  auto isUnknown = [&](Value v) {
    return isa<py::ObjectType>(v.getType()) && !emitter.isSettledObject(v);
  };
  if (llvm::any_of(arguments.positional, isUnknown) ||
      llvm::any_of(llvm::make_second_range(arguments.keywords), isUnknown))
    return false;
  std::optional<ObjectId> function = emitter.host.inlinableFunction(object);
  if (!function)
    return false;

  const FunctionInfo &info = emitter.host.function(*function);
  auto depth = size_t(llvm::count_if(emitter.path.frames,
                                     [&](const Frame &f) { return f.info->code == info.code; }));
  bool isRecursive = depth > (emitter.directFunction ? selfInlinings(info) : 0);
  bool isTooBig =
      emitter.path.frames.size() >= limits::inlineDepth ||
      emitter.inlinedInstructions + info.code->instructions.size() > limits::inlinedInstructions;
  if (!info.unsupported.empty() || info.inspectsFrame ||
      ((isRecursive || isTooBig) && emitter.lessons.dispatchedFunctions.contains(*function)))
    return false;
  std::optional<SmallVector<Value>> parameters = bindParameters(emitter, *function, arguments);
  if (!parameters)
    return false;

  emitter.recheckAssumptions();
  if (isRecursive || isTooBig)
    directCall(emitter, *function, *parameters, operandCount);
  else
    inlineCall(emitter, *function, *parameters, operandCount);
  return true;
}

void callNarrowed(Emitter &emitter, Value callee, const Arguments &arguments,
                  unsigned operandCount) {
  std::optional<ObjectId> object = knownObject(callee);
  if (object && callPythonFunction(emitter, *object, arguments, operandCount))
    return;
  if (object && readsCallersFrame(emitter.host.builtinName(*object), arguments.positional.size())) {
    emitter.learn(emitter.lessons.observedFunctions, emitter.frame().function);
    emitter.remark(Remark::Unsupported,
                   emitter.host.builtinName(*object) + "() needs a real frame");
    emitter.exit(ExitReason::Unsupported);
    return;
  }
  Value result = callBuiltin(emitter, callee, arguments);
  if (!result && isa<py::ObjectType>(callee.getType()))
    emitter.learn(emitter.lessons.observedFunctions, emitter.frame().function);
  emitter.replaceTop(operandCount, result ? result : callThroughApi(emitter, callee, arguments));
}

} // namespace

Value callThroughApi(Emitter &emitter, Value callee, const Arguments &arguments, bool pure) {
  SmallVector<Value> inputs = {callee};
  llvm::append_range(inputs, arguments.positional);
  llvm::append_range(inputs, llvm::make_second_range(arguments.keywords));
  if (arguments.names)
    inputs.push_back(emitter.known(*arguments.names));
  Helper helper = arguments.names ? Helper::CallKeywords : Helper::Call;
  return pure ? emitter.invokePure(helper, inputs) : emitter.invoke(helper, inputs);
}

void call(Emitter &emitter, Value callee, const Arguments &arguments, unsigned operandCount) {
  Value result = emitter.split(callee, [&](ArrayRef<Value> narrowed) {
    callNarrowed(emitter, narrowed[0], arguments, operandCount);
    return emitter.isReachable() ? emitter.pop() : nullptr;
  });
  emitter.replaceTop(0, result);
}

std::string directFunctionName(Host &host, ObjectId function) {
  return fmt::format("{}.{}", host.function(function).name, function);
}

} // namespace pvjit::frontend
