// A call is a builtin's row, an inlined or directly called Python function, or goes through the C
// API.
#include "Calls.h"

#include "Frontend/Builder/Boxing.h"
#include "Frontend/Builder/Composites.h"
#include "Frontend/Builder/ControlFlow.h"
#include "Frontend/Builder/Exits.h"
#include "Frontend/Builder/Feedback.h"
#include "Frontend/Builder/Lifetimes.h"
#include "Frontend/Builder/Merging.h"
#include "Frontend/Builder/RuntimeCalls.h"
#include "Frontend/Builtins/Builtins.h"
#include "Frontend/FrontendTuning.h"
#include "Frontend/Objects/Classes.h"
#include "Frontend/Objects/Objects.h"
#include "Frontend/Walk/Walk.h"
#include "Handlers.h"
#include "InlinedGenerators.h"
#include "pvjit/ABI/Limits.h"

#include <fmt/format.h>

namespace pvjit::frontend {
namespace {

Frame frameFor(Emitter &emitter, Callee callee, ArrayRef<Value> parameters) {
  Frame frame{callee.function, &emitter.host().function(callee.function), 0,
              SmallVector<Value, 16>(parameters)};
  frame.slots.resize(frame.localCount(), emitter.ir().unbound());
  unsigned firstFree = frame.info->firstFreeVariable;
  for (unsigned cell = 0; callee.object && firstFree + cell < frame.localCount(); ++cell)
    frame.slots[firstFree + cell] =
        isBareFunction(callee.object)
            ? fieldOf(emitter, callee.object, cell)
            : callPrimitive(emitter, Primitive::Cell, {callee.object, emitter.ir().integer(cell)});
  emitter.progress().noteInlined(callee.function, frame.code().instructions.size());
  return frame;
}

void inlineCall(Emitter &emitter, Frame frame) {
  emitter.frames().enter(std::move(frame));
  if (Value result = interpretFrame(emitter, /*isEntry=*/false)) {
    emitter.moveTo(emitter.frame().instruction);
    emitter.frames().push(result);
    finalise(emitter);
  }
}

/// One signature serves all of a function's direct calls, so it grows to cover each.
void directCall(Emitter &emitter, ObjectId function, SmallVector<Value> parameters) {
  auto [entry, isNew] = emitter.decisions().directFunctions.try_emplace(function);
  DirectFunction &callee = entry->second;
  callee.parameters.resize(parameters.size());
  Identity &identity = emitter.identity();
  SmallVector<Value> given = parameters;
  // Push the arguments for now, so that the search for shared numbers sees them as the callee's
  // slots.
  for (Value &value : given)
    emitter.frames().push(value = materialize(emitter, value));
  if (emitter.decisions().boxingFunctions.contains(function) &&
      llvm::any_of(given, [&](Value value) { return identity.isShared(value); }))
    emitter.decisions().add(emitter.decisions().identifyingSites, emitter.site());
  for (Value value : given)
    identity.beforePassing(value);
  for (auto [type, value, original] : llvm::zip(callee.parameters, parameters, given)) {
    emitter.frames().pop();
    Type wider = py::loosen(py::join(type, original.getType()));
    emitter.decisions().outdated |= std::exchange(type, wider) != wider && !isNew;
    value = coerce(emitter, original, type);
  }
  NumberOrigins origins;
  for (auto [type, value] : llvm::zip(callee.parameters, given))
    origins.append(identity.originsOf(value, type));
  emitter.decisions().outdated |=
      widenCarriers(emitter, callee.parameterOrigins, origins) && !isNew;
  for (auto [origin, carrier] : llvm::zip(origins, callee.parameterOrigins))
    if (carrier)
      parameters.push_back(identity.carry(origin, carrier));

  emitter.index().noteDirectCall(function);
  bool isFramed = emitter.decisions().framedFunctions.contains(function);
  Value result = emitter.create<py::CallOp>(
      callee.wholeResult(emitter.ir().context()), directFunctionName(emitter.host(), function),
      parameters, currentState(emitter), isFramed,
      callee.takesArguments(emitter.host().function(function)));
  if (isFramed) {
    notePythonCode(emitter);
    catchFailure(emitter, result);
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
  emitter.frames().push(result);
  if (!callee.result) {
    // The callee never returns, so neither does this.
    emitter.moveTo(emitter.frame().instruction + 1);
    exitHere(emitter, ExitReason::Error);
    return;
  }
  // A poll in the callee checked only its own arrays.
  for (Value value : flatten(emitter))
    if (py::holdsArray(value.getType()) && !llvm::is_contained(parameters, value))
      emitter.effects().owe(Due::AssumptionCheck);
}

enum class Strategy : uint8_t { Dispatch, Inline, Direct };

/// Such a loop, over a search's few moves, gains more from being unrolled, which it has to be
/// innermost for.
bool mayLoopOverConstant(const bytecode::Code &code) {
  return std::ranges::adjacent_find(code.instructions, [](const auto &source, const auto &next) {
           return next.op == bytecode::Op::GetIter &&
                  (source.op == bytecode::Op::LoadConst || source.op == bytecode::Op::LoadGlobal);
         }) != code.instructions.end();
}

Strategy strategyFor(Emitter &emitter, ObjectId function, ArrayRef<Value> arguments) {

  const FunctionInfo &info = emitter.host().function(function);
  size_t size = info.code->instructions.size();
  bool onObjects =
      emitter.policy().isHot &&
      (llvm::any_of(arguments, isObject) || emitter.decisions().framedFunctions.contains(function));
  // A small recursive function is inlined into itself, so that most of its calls, which are of the
  // base case, are no calls at all.
  size_t selfInlinings =
      !emitter.progress().directFunction() || onObjects || mayLoopOverConstant(*info.code) ? 0
      : size <= tuning::tinyFunction                                                       ? 2
      : size <= tuning::smallFunction                                                      ? 1
                                                                                           : 0;
  bool isRecursive = size_t(llvm::count_if(emitter.frames().running(), [&](const Frame &f) {
                       return f.info->code == info.code;
                     })) > selfInlinings;
  bool isTooBig = emitter.frames().running().size() >= limits::inlineDepth ||
                  emitter.progress().inlinedInstructions() + size > limits::inlinedInstructions;
  // Code on objects is several times as large, and gains from inlining mostly by what it need not
  // allocate.
  if (onObjects && size > tuning::smallOnObjects && !emitter.host().isPrototype(function))
    isTooBig |=
        size > tuning::largeOnObjects || (llvm::none_of(arguments, isVirtual) &&
                                          (emitter.progress().hasInlined(function) ||
                                           emitter.decisions().directFunctions.contains(function)));
  if (!isRecursive && !isTooBig)
    return Strategy::Inline;
  // Until the code is hot, a recursion that runs Python code goes through the dispatcher. Direct
  // calls would stay in this version when a better one arrives.
  bool isDispatched =
      emitter.host().isPrototype(function) ||
      (!emitter.policy().isHot && emitter.decisions().framedFunctions.contains(function));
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
  std::optional<ObjectId> type = classOf(emitter, callee);
  std::optional<ObjectId> method = type && emitter.host().isMutableClass(*type)
                                       ? emitter.host().special(*type, "__call__")
                                       : std::nullopt;
  return method && callPythonFunction(emitter, {*method}, arguments.after(callee), operandCount);
}

SmallVector<Value> inputsOf(Emitter &emitter, Value callee, const Arguments &arguments) {
  SmallVector<Value> inputs = {callee};
  llvm::append_range(inputs, arguments.positional);
  llvm::append_range(inputs, llvm::make_second_range(arguments.keywords));
  if (arguments.names)
    inputs.push_back(emitter.ir().known(*arguments.names));
  return inputs;
}

void callNarrowed(Emitter &emitter, Value callee, const Arguments &arguments,
                  unsigned operandCount) {
  std::optional<ObjectId> object = knownObject(callee);
  if (isBareFunction(callee) ? callPythonFunction(emitter, {ObjectId(detailOf(callee)), callee},
                                                  arguments, operandCount)
      : !object              ? callInstance(emitter, callee, arguments, operandCount)
      : emitter.host().isClass(*object)
          ? construct(emitter, *object, arguments, operandCount)
          : !prefersRow(emitter, callee, arguments) &&
                callPythonFunction(emitter, {*object}, arguments, operandCount))
    return;
  std::string name = object ? emitter.host().builtinName(*object) : "";
  if (name == "super" && arguments.positional.empty() && !arguments.names)
    if (std::optional<Arguments> implicit = implicitSuperArguments(emitter)) {
      if (emitter.ir().isReachable())
        replaceTop(emitter, operandCount, callThroughApi(emitter, callee, *implicit));
      return;
    }
  if (consumeGenerator(emitter, name, callee, arguments, operandCount))
    return;
  if (readsCallersFrame(name, arguments.positional.size())) {
    remark(emitter, Remark::Unsupported, name + "() runs in CPython");
    leaveRestToCPython(emitter, ExitReason::Unsupported);
    return;
  }
  Value result = callBuiltin(emitter, callee, arguments);

  // Probe the call even if no argument needs it, so that a hot version is compiled, which may
  // construct a class natively.
  if (!result && object && !emitter.policy().isHot && !emitter.progress().isCold() && name.empty())
    observe(emitter, {});
  if (result)
    replaceTop(emitter, operandCount, result);
  else
    emitter.frames().push(callTaking(emitter, inputsOf(emitter, callee, arguments),
                                     arguments.names.has_value(), operandCount));
}

} // namespace

std::optional<SmallVector<Value>> bindParameters(Emitter &emitter, ObjectId function,
                                                 const Arguments &arguments) {
  const FunctionInfo &info = emitter.host().function(function);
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
      others.append({emitter.ir().known(emitter.host().constant(*arguments.names).items[index]),
                     argument.second});
    else if (name == names.end() ||
             std::exchange(parameters[name - names.begin()], argument.second))
      return std::nullopt;
  }
  for (auto [index, parameter] : llvm::enumerate(parameters)) {
    if (parameter)
      continue;
    std::optional<ObjectId> fallback = emitter.host().defaultOf(function, index);
    if (!fallback)
      return std::nullopt;
    parameter = valueOf(emitter, *fallback);
  }
  if (info.isComprehension())
    return parameters;
  auto shared = [&](Value value) { return shareable(emitter, value); };
  if (info.takesVarArgs)
    parameters.push_back(emitter.ir().tuple(llvm::map_to_vector(extra, [&](Value value) {
      return py::isUnallocated(value.getType()) ? box(emitter, value) : shared(value);
    })));
  if (info.takesVarKeywords)
    parameters.push_back(callQuietly(emitter, Primitive::Dict, others));
  return llvm::map_to_vector(parameters, shared);
}

bool callPythonFunction(Emitter &emitter, Callee callee, const Arguments &arguments,
                        unsigned operandCount, ArrayRef<Value> waiting) {
  auto values = llvm::to_vector_of<Value>(
      llvm::concat<const Value>(arguments.positional, llvm::make_second_range(arguments.keywords)));
  // While the call is not hot, leave arguments of unknown class to the dispatcher, which picks a
  // version by their real types.
  bool isHot = emitter.policy().isHot && !emitter.progress().isCold();
  // A nested function that has not been allocated is inlined whatever its arguments are.
  bool isBare = callee.object && isBareFunction(callee.object);
  if (!isHot && !isBare && llvm::any_of(values, [&](Value v) {
        return isObject(v) && (emitter.policy().isHot || !isSettledObject(emitter, v));
      }))
    return false;
  std::optional<ObjectId> own =
      emitter.host().inlinableFunction(callee.function, /*evenFromLibrary=*/isBare);
  std::optional<ObjectId> function =
      own || !isHot ? own
                    : emitter.host().inlinableFunction(callee.function, /*evenFromLibrary=*/true);
  if (!function)
    return false;
  callee.function = *function;
  const FunctionInfo &info = emitter.host().function(*function);
  Strategy strategy = strategyFor(emitter, *function, values);
  if (!info.unsupported.empty() || info.isModule ||
      (info.isGenerator &&
       (strategy != Strategy::Inline || !waiting.empty() || !mayInlineGenerator(emitter, info))) ||
      strategy == Strategy::Dispatch ||
      (!own && info.code->instructions.size() > tuning::smallLibraryFunction))
    return false;
  std::optional<SmallVector<Value>> parameters = bindParameters(emitter, *function, arguments);
  if (!parameters)
    return false;

  recheckAssumptions(emitter);
  if (strategy == Strategy::Direct && emitter.effects().take(Due::RecursionCheck)) {
    emitter.create<py::PollOp>(currentState(emitter), mlir::ValueRange());
    guard(emitter, emitter.create<py::CanRecurseOp>(emitter.frames().running().size()),
          ExitReason::Recursion);
  }
  // The operands live on as the parameters, so they are not dropped.
  while (operandCount-- > 0)
    emitter.frames().pop();
  for (Value value : waiting)
    emitter.frames().push(value);
  for (Value &parameter : *parameters)
    parameter = emitter.facts().latestFormOf(parameter);
  if (strategy == Strategy::Direct)
    directCall(emitter, *function, *parameters);
  else
    (info.isGenerator ? makeGenerator : inlineCall)(emitter,
                                                    frameFor(emitter, callee, *parameters));
  return true;
}

Value callThroughApi(Emitter &emitter, Value callee, const Arguments &arguments, bool pure) {
  SmallVector<Value> inputs = inputsOf(emitter, callee, arguments);
  Primitive primitive = arguments.names ? Primitive::CallKeywords : Primitive::Call;
  return pure ? callQuietly(emitter, primitive, inputs) : callPrimitive(emitter, primitive, inputs);
}

void call(Emitter &emitter, Value callee, const Arguments &arguments, unsigned operandCount) {
  Value result = split(emitter, callee, [&](ArrayRef<Value> narrowed) {
    callNarrowed(emitter, narrowed[0], arguments, operandCount);
    return emitter.ir().isReachable() ? emitter.frames().pop() : nullptr;
  });
  replaceTop(emitter, 0, result);
}

bool widenCarriers(Emitter &emitter, SmallVector<Type> &carriers, ArrayRef<Value> origins) {
  SmallVector<Type> before = carriers;
  carriers.resize(origins.size());
  before.resize(origins.size());
  for (auto [carrier, origin] : llvm::zip(carriers, origins))
    carrier = emitter.identity().carrierOf(origin, carrier);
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
