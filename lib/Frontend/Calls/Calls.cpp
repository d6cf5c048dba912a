// A call is a builtin's row, an inlined or directly called Python function, or goes through the C
// API.
#include "Frontend/Builtins/Builtins.h"
#include "InlinedGenerators.h"

#include "pvjit/ABI/Limits.h"

#include <fmt/format.h>

namespace pvjit::frontend {
namespace {

Frame frameFor(Emitter &emitter, Callee callee, ArrayRef<Value> parameters) {
  Frame frame{callee.function, &emitter.host.function(callee.function), 0,
              SmallVector<Value, 16>(parameters)};
  frame.slots.resize(frame.localCount(), emitter.unbound());
  unsigned firstFree = frame.info->firstFreeVariable;
  for (unsigned cell = 0; callee.object && firstFree + cell < frame.localCount(); ++cell)
    frame.slots[firstFree + cell] =
        isBareFunction(callee.object)
            ? emitter.field(callee.object, cell)
            : emitter.read("Cell", emitter.objectType(), {callee.object, emitter.integer(cell)});
  emitter.inlinedInstructions += frame.code().instructions.size();
  emitter.inlinedFunctions.insert(callee.function);
  return frame;
}

void inlineCall(Emitter &emitter, Frame frame) {
  emitter.path.frames.push_back(std::move(frame));
  if (Value result = interpretFrame(emitter, /*isEntry=*/false)) {
    emitter.moveTo(emitter.frame().instruction);
    emitter.push(result);
    emitter.finalise();
  }
}

/// One signature serves all of a function's direct calls, so it grows to cover each.
void directCall(Emitter &emitter, ObjectId function, SmallVector<Value> parameters) {
  auto [entry, isNew] = emitter.decisions.directFunctions.try_emplace(function);
  DirectFunction &callee = entry->second;
  callee.parameters.resize(parameters.size());
  Identity &identity = emitter.identity;
  SmallVector<Value> given = parameters;
  // They count as being in slots, as they will be in the callee.
  for (Value &value : given)
    emitter.push(value = emitter.materialize(value));
  if (emitter.decisions.boxingFunctions.contains(function) &&
      llvm::any_of(given, [&](Value value) { return identity.isShared(value); }))
    emitter.learn(emitter.decisions.identifyingSites, emitter.site());
  for (Value value : given)
    identity.beforePassing(value);
  for (auto [type, value, original] : llvm::zip(callee.parameters, parameters, given)) {
    emitter.pop();
    Type wider = py::loosen(py::join(type, original.getType()));
    emitter.decisions.outdated |= std::exchange(type, wider) != wider && !isNew;
    value = emitter.coerce(original, type);
  }
  NumberOrigins origins;
  for (auto [type, value] : llvm::zip(callee.parameters, given))
    origins.append(identity.originsOf(value, type));
  emitter.decisions.outdated |= widenCarriers(emitter, callee.parameterOrigins, origins) && !isNew;
  for (auto [origin, carrier] : llvm::zip(origins, callee.parameterOrigins))
    if (carrier)
      parameters.push_back(identity.carry(origin, carrier));

  emitter.directCallees.insert(function);
  bool isFramed = emitter.decisions.framedFunctions.contains(function);
  Value result = emitter.create<py::CallOp>(callee.wholeResult(emitter.builder.getContext()),
                                            directFunctionName(emitter.host, function), parameters,
                                            emitter.state(), isFramed,
                                            callee.takesArguments(emitter.host.function(function)));
  if (isFramed) {
    emitter.disturb();
    emitter.catchFailure(result);
  }
  if (py::isLazy(result.getType(), LazyKind::Identified)) {
    SmallVector<Value> fields = llvm::map_to_vector(
        llvm::enumerate(py::fieldsOf(result.getType())), [&](auto field) -> Value {
          return isa<py::NoneType>(field.value()) && field.index() > 0
                     ? nullptr
                     : emitter.create<py::FieldOp>(field.value(), result, field.index());
        });
    identity.define(result = fields.front(), ArrayRef(fields).drop_front());
  }
  for (Value value : given)
    identity.notePassed(value, result);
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

enum class Strategy : uint8_t { Dispatch, Inline, Direct };

Strategy strategyFor(Emitter &emitter, ObjectId function, ArrayRef<Value> arguments) {
  constexpr size_t tiny = 32, small = 100, smallOnObjects = 60, largeOnObjects = 300;
  const FunctionInfo &info = emitter.host.function(function);
  size_t size = info.code->instructions.size();
  bool onObjects = emitter.host.isHot() && (llvm::any_of(arguments, isObject) ||
                                            emitter.decisions.framedFunctions.contains(function));
  // A small recursive function is inlined into itself, so that most of its calls, which are of the
  // base case, are no calls at all.
  size_t selfInlinings = !emitter.directFunction || onObjects ? 0
                         : size <= tiny                       ? 2
                         : size <= small                      ? 1
                                                              : 0;
  bool isRecursive = size_t(llvm::count_if(emitter.path.frames, [&](const Frame &f) {
                       return f.info->code == info.code;
                     })) > selfInlinings;
  bool isTooBig = emitter.path.frames.size() >= limits::inlineDepth ||
                  emitter.inlinedInstructions + size > limits::inlinedInstructions;
  // Code on objects is several times as large, and gains from inlining mostly by what it need not
  // allocate.
  if (onObjects && size > smallOnObjects && !emitter.host.isPrototype(function))
    isTooBig |= size > largeOnObjects || (llvm::none_of(arguments, isVirtual) &&
                                          (emitter.inlinedFunctions.contains(function) ||
                                           emitter.decisions.directFunctions.contains(function)));
  if (!isRecursive && !isTooBig)
    return Strategy::Inline;
  // Until it is hot, only the dispatcher can move a recursion on to better code.
  bool isDispatched = emitter.host.isPrototype(function) ||
                      (!emitter.host.isHot() && emitter.decisions.framedFunctions.contains(function));
  return isDispatched ? Strategy::Dispatch : Strategy::Direct;
}

/// The arguments that `super()` finds in its caller's frame.
std::optional<Arguments> implicitSuperArguments(Emitter &emitter) {
  const FunctionInfo &info = *emitter.frame().info;
  if (!info.classCell || info.positionalCount == 0)
    return std::nullopt;
  auto does = [&](bytecode::Op op) {
    return llvm::any_of(info.code->instructions, [&](const bytecode::Instruction &each) {
      return each.op == op && each.argument == 0;
    });
  };
  if (does(bytecode::Op::DeleteLocal))
    return std::nullopt;
  Value type = loadDeref(emitter, *info.classCell);
  Value self = !type                          ? nullptr
               : does(bytecode::Op::MakeCell) ? loadDeref(emitter, 0)
                                              : boundLocal(emitter, 0);
  return Arguments{{type, self}};
}

bool callInstance(Emitter &emitter, Value callee, const Arguments &arguments,
                  unsigned operandCount) {
  std::optional<ObjectId> type = emitter.classOf(callee);
  std::optional<ObjectId> method = type && emitter.host.isMutableClass(*type)
                                       ? emitter.host.special(*type, "__call__")
                                       : std::nullopt;
  return method && callPythonFunction(emitter, {*method}, arguments.after(callee), operandCount);
}

SmallVector<Value> inputsOf(Emitter &emitter, Value callee, const Arguments &arguments) {
  SmallVector<Value> inputs = {callee};
  llvm::append_range(inputs, arguments.positional);
  llvm::append_range(inputs, llvm::make_second_range(arguments.keywords));
  if (arguments.names)
    inputs.push_back(emitter.known(*arguments.names));
  return inputs;
}

void callNarrowed(Emitter &emitter, Value callee, const Arguments &arguments,
                  unsigned operandCount) {
  std::optional<ObjectId> object = knownObject(callee);
  if (isBareFunction(callee) ? callPythonFunction(emitter, {ObjectId(detailOf(callee)), callee},
                                                  arguments, operandCount)
      : !object              ? callInstance(emitter, callee, arguments, operandCount)
      : emitter.host.isClass(*object)
          ? construct(emitter, *object, arguments, operandCount)
          : callPythonFunction(emitter, {*object}, arguments, operandCount))
    return;
  std::string name = object ? emitter.host.builtinName(*object) : "";
  if (name == "super" && arguments.positional.empty() && !arguments.names)
    if (std::optional<Arguments> implicit = implicitSuperArguments(emitter)) {
      if (emitter.isReachable())
        emitter.replaceTop(operandCount, callThroughApi(emitter, callee, *implicit));
      return;
    }
  if (consumeGenerator(emitter, name, callee, arguments, operandCount))
    return;
  if (readsCallersFrame(name, arguments.positional.size())) {
    emitter.remark(Remark::Unsupported, name + "() runs in CPython");
    emitter.exit(ExitReason::Unsupported);
    return;
  }
  Value result = callBuiltin(emitter, callee, arguments);

  // A class may be worth constructing natively, although no argument needed a probe.
  if (!result && object && !emitter.host.isHot() && !emitter.isCold && name.empty())
    emitter.observe({});
  if (result)
    emitter.replaceTop(operandCount, result);
  else
    emitter.push(emitter.invokeTaking(inputsOf(emitter, callee, arguments),
                                      arguments.names.has_value(), operandCount));
}

} // namespace

std::optional<SmallVector<Value>> bindParameters(Emitter &emitter, ObjectId function,
                                                 const Arguments &arguments) {
  const FunctionInfo &info = emitter.host.function(function);
  ArrayRef<Value> positional = arguments.positional;
  ArrayRef<Value> extra =
      positional.drop_front(std::min<size_t>(positional.size(), info.positionalCount));
  if ((!extra.empty() && !info.takesVarArgs) || extra.size() > limits::tupleLength)
    return std::nullopt;

  SmallVector<Value> parameters(positional.drop_back(extra.size()));
  parameters.resize(info.positionalCount + info.keywordOnlyCount);
  auto names = ArrayRef(info.localNames).take_front(parameters.size());
  SmallVector<Value> others;
  for (auto [index, argument] : llvm::enumerate(arguments.keywords)) {
    const auto *name = llvm::find(names.drop_front(info.positionalOnlyCount), argument.first);
    if (name == names.end() && info.takesVarKeywords)
      others.append(
          {emitter.known(emitter.host.constant(*arguments.names).items[index]), argument.second});
    else if (name == names.end() ||
             std::exchange(parameters[name - names.begin()], argument.second))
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
  if (info.isComprehension())
    return parameters;
  auto shareable = [&](Value value) { return emitter.shareable(value); };
  if (info.takesVarArgs)
    parameters.push_back(emitter.tuple(llvm::map_to_vector(extra, [&](Value value) {
      return py::isUnallocated(value.getType()) ? emitter.box(value) : shareable(value);
    })));
  if (info.takesVarKeywords)
    parameters.push_back(emitter.withClass(emitter.invokePure(Helper::Dict, others), "dict"));
  return llvm::map_to_vector(parameters, shareable);
}

bool callPythonFunction(Emitter &emitter, Callee callee, const Arguments &arguments,
                        unsigned operandCount, ArrayRef<Value> waiting) {
  constexpr size_t smallLibraryFunction = 250;
  auto values = llvm::to_vector_of<Value>(
      llvm::concat<const Value>(arguments.positional, llvm::make_second_range(arguments.keywords)));
  // Until the call has proved hot, the dispatcher specialises on what such an object turns out to
  // be.
  bool isHot = emitter.host.isHot() && !emitter.isCold;
  // One that is made on the spot is as good as a part of its caller.
  bool isBare = callee.object && isBareFunction(callee.object);
  if (!isHot && !isBare && llvm::any_of(values, [&](Value v) {
        return isObject(v) && (emitter.host.isHot() || !emitter.isSettledObject(v));
      }))
    return false;
  std::optional<ObjectId> own =
      emitter.host.inlinableFunction(callee.function, /*evenFromLibrary=*/isBare);
  std::optional<ObjectId> function =
      own || !isHot ? own
                    : emitter.host.inlinableFunction(callee.function, /*evenFromLibrary=*/true);
  if (!function)
    return false;
  callee.function = *function;
  const FunctionInfo &info = emitter.host.function(*function);
  Strategy strategy = strategyFor(emitter, *function, values);
  if (!info.unsupported.empty() || info.isModule ||
      (info.isGenerator &&
       (strategy != Strategy::Inline || !waiting.empty() || !mayFuse(emitter, info))) ||
      strategy == Strategy::Dispatch ||
      (!own && info.code->instructions.size() > smallLibraryFunction))
    return false;
  std::optional<SmallVector<Value>> parameters = bindParameters(emitter, *function, arguments);
  if (!parameters)
    return false;

  emitter.recheckAssumptions();
  if (strategy == Strategy::Direct && !std::exchange(emitter.path.checkedRecursion, true)) {
    emitter.create<py::PollOp>(emitter.state(), mlir::ValueRange());
    emitter.guard(emitter.create<py::CanRecurseOp>(emitter.path.frames.size()),
                  ExitReason::Recursion);
  }
  // The operands live on as the parameters, so they are not dropped.
  while (operandCount-- > 0)
    emitter.pop();
  for (Value value : waiting)
    emitter.push(value);
  for (Value &parameter : *parameters)
    parameter = emitter.path.materialized.lookup_or(parameter, parameter);
  if (strategy == Strategy::Direct)
    directCall(emitter, *function, *parameters);
  else
    (info.isGenerator ? makeGenerator : inlineCall)(emitter,
                                                    frameFor(emitter, callee, *parameters));
  return true;
}

Value callThroughApi(Emitter &emitter, Value callee, const Arguments &arguments, bool pure) {
  SmallVector<Value> inputs = inputsOf(emitter, callee, arguments);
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

bool widenCarriers(Emitter &emitter, SmallVector<Type> &carriers, ArrayRef<Value> origins) {
  SmallVector<Type> before = carriers;
  carriers.resize(origins.size());
  before.resize(origins.size());
  for (auto [carrier, origin] : llvm::zip(carriers, origins))
    carrier = emitter.identity.carrierOf(origin, carrier);
  return carriers != before;
}

SmallVector<Type> DirectFunction::allParameters() const {
  SmallVector<Type> all = parameters;
  llvm::copy_if(parameterOrigins, std::back_inserter(all), [](Type type) { return bool(type); });
  return all;
}

Type DirectFunction::wholeResult(mlir::MLIRContext *context) const {
  Type none = py::NoneType::get(context);
  SmallVector<Type> fields = {result ? result : none};
  for (Type carrier : resultOrigins)
    fields.push_back(carrier ? carrier : none);
  return llvm::count(resultOrigins, Type()) == std::ssize(resultOrigins)
             ? fields.front()
             : py::LazyType::get(context, LazyKind::Identified, 0, fields);
}

bool DirectFunction::takesArguments(const FunctionInfo &info) const {
  return llvm::any_of(llvm::enumerate(parameters), [&](auto parameter) {
    return py::holdsObject(parameter.value()) ||
           (py::holdsArray(parameter.value()) && info.code->rebinds(parameter.index()));
  });
}

std::string directFunctionName(Host &host, ObjectId function) {
  return fmt::format("{}.{}", host.function(function).name, function);
}

} // namespace pvjit::frontend
