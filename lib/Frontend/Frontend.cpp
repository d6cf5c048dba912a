// Builds the module again and again until its types settle.
#include "pvjit/Frontend/Frontend.h"

#include "Semantics.h"

#include "pvjit/ABI/Limits.h"

namespace pvjit {
namespace {

using namespace frontend;

/// An iterator that is given at entry, as packs. A tuple in it is an object, whose items are the
/// origins of its numbers.
Value takenApart(Emitter &emitter, Value value) {
  if (isa<py::TupleType>(value.getType()) && py::numberCountOf(value.getType()) > 0)
    emitter.identity.define(
        value, emitter.identity.itemsOf(emitter.create<py::BoxOp>(value), value.getType()));
  auto lazy = dyn_cast<py::LazyType>(value.getType());
  return !lazy ? value
               : emitter.lazy(lazy.getKind(), lazy.getDetail(),
                              llvm::map_to_vector(emitter.fields(value), [&](Value field) {
                                return takenApart(emitter, field);
                              }));
}

class Round {
public:
  Round(mlir::MLIRContext &context, Host &host, Decisions &decisions, Findings &findings)
      : builder(&context), module(mlir::ModuleOp::create(builder.getUnknownLoc())), host(host),
        decisions(decisions), findings(findings) {
    builder.setInsertionPointToEnd(module->getBody());
  }

  mlir::OwningOpRef<mlir::ModuleOp> build(const EntryPoint &entry) && {
    buildEntry(entry);
    // NOLINTNEXTLINE(modernize-loop-convert): it grows on the way.
    for (size_t next = 0; next < callees.size(); ++next)
      buildDirect(callees[next]);
    return std::move(module);
  }

private:
  mlir::func::FuncOp declare(llvm::StringRef name, ArrayRef<Type> parameters, Type result) {
    return mlir::func::FuncOp::create(builder, builder.getUnknownLoc(), name,
                                      builder.getFunctionType(parameters, result));
  }

  /// Returns what the function returns, or null if it never does.
  Value interpret(Emitter &emitter, mlir::ValueRange arguments, ObjectId function, unsigned start) {
    Frame frame{function, &host.function(function), start};
    // A generator is given only what it is sent.
    if (frame.info->isGenerator && start == 0)
      frame.slots.assign(frame.localCount(), emitter.unbound());
    for (Value argument : arguments) {
      if (py::isLazy(argument.getType(), LazyKind::Iterator))
        argument = takenApart(emitter, argument);
      frame.slots.push_back(argument);
    }
    if (frame.slots.size() < frame.localCount())
      frame.slots.resize(frame.localCount(), emitter.unbound());
    emitter.path.frames.push_back(std::move(frame));
    emitter.allocationSites = allocationSites;
    emitter.rememberedVariables = rememberedVariables;
    Value result = interpretFrame(emitter, /*isEntry=*/true);
    allocationSites = emitter.allocationSites;
    rememberedVariables = emitter.rememberedVariables;
    callees.insert_range(emitter.directCallees);
    return result;
  }

  void buildEntry(const EntryPoint &entry) {
    auto parameters = llvm::map_to_vector(
        entry.slots, [&](const ValueType &slot) { return py::toType(builder.getContext(), slot); });
    mlir::func::FuncOp op = declare(entryName, parameters, builder.getType<py::ObjectType>());
    Emitter emitter(op, host, decisions, findings);
    unsigned firstNumber = 0;
    for (Value argument : op.getArguments())
      emitter.noteArgument(
          argument,
          std::exchange(firstNumber, firstNumber + py::numberCountOf(argument.getType())));
    if (Value result = interpret(emitter, op.getArguments(), RootFunctionId, entry.instruction)) {

      emitter.create<py::ReturnOp>(emitter.box(result));
    }
    emitter.finish();
    // An array that is never rebound can be told from the caller's only by code that this calls.
    const FunctionInfo &info = host.function(RootFunctionId);
    if (entry.instruction != 0 ||
        (!info.isGenerator && (DirectFunction{parameters}.takesArguments(info) ||
                               (emitter.callsOut > 0 && llvm::any_of(parameters, py::holdsArray)))))
      op->setAttr(py::adoptsArgumentsAttribute, builder.getUnitAttr());
  }

  void buildDirect(ObjectId function) {
    DirectFunction &signature = decisions.directFunctions[function];
    mlir::func::FuncOp op = declare(directFunctionName(host, function), signature.allParameters(),
                                    signature.wholeResult(builder.getContext()));
    op.setPrivate();
    if (signature.takesArguments(host.function(function)))
      op->setAttr(py::adoptsArgumentsAttribute, builder.getUnitAttr());
    Emitter emitter(op, host, decisions, findings);
    emitter.directFunction = function;
    mlir::ValueRange parameters = op.getArguments().take_front(signature.parameters.size());
    ArrayRef<Type> carriers = signature.parameterOrigins;
    unsigned next = parameters.size();
    for (Value parameter : parameters) {
      NumberOrigins origins(py::numberCountOf(parameter.getType()));
      for (Value &origin : origins)
        origin = carriers.consume_front() ? op.getArgument(next++) : Value();
      emitter.identity.define(parameter, origins);
    }
    if (Value result = interpret(emitter, parameters, function, 0))
      emitter.create<py::ReturnOp>(asResult(emitter, signature, result));
    emitter.finish();
  }

  Value asResult(Emitter &emitter, DirectFunction &signature, Value result) {
    Type wider = py::loosen(py::join(signature.result, result.getType()));
    decisions.outdated |= std::exchange(signature.result, wider) != wider;
    // The caller could not tell which of a tuple's numbers are one.
    if (isa<py::TupleType>(result.getType()))
      emitter.identity.beforeBoxing(result);
    SmallVector<Value> fields = {emitter.coerce(result, wider)};
    NumberOrigins origins = emitter.identity.originsOf(result, wider);
    decisions.outdated |= widenCarriers(emitter, signature.resultOrigins, origins);
    for (auto [origin, carrier] : llvm::zip(origins, signature.resultOrigins))
      fields.push_back(carrier ? emitter.identity.carry(origin, carrier) : emitter.none());
    return py::isLazy(signature.wholeResult(builder.getContext()), LazyKind::Identified)
               ? emitter.lazy(LazyKind::Identified, 0, fields)
               : fields.front();
  }

  mlir::OpBuilder builder;
  mlir::OwningOpRef<mlir::ModuleOp> module;
  Host &host;
  Decisions &decisions;
  Findings &findings;
  llvm::SetVector<ObjectId> callees;
  unsigned allocationSites = 0, rememberedVariables = 0;
};

} // namespace

llvm::Expected<mlir::OwningOpRef<mlir::ModuleOp>>
translate(mlir::MLIRContext &context, Host &host, const EntryPoint &entry, Findings &findings) {
  context.loadDialect<py::PyDialect>();
  // In mid-function the frame may hold the last reference to an array that has already escaped.
  Decisions decisions{.arraysEscape = entry.instruction != 0};
  for (unsigned round = 0; round < limits::typingRounds; ++round) {
    decisions.outdated = false;
    findings = {};
    size_t escapes = decisions.escapeCount();
    mlir::OwningOpRef<mlir::ModuleOp> module = Round(context, host, decisions, findings).build(entry);
    if (!decisions.outdated)
      return module;
    // The slots now mean something else.
    if (decisions.escapeCount() != escapes)
      decisions.loopTypes.clear();
  }
  return llvm::createStringError("its types did not settle");
}

} // namespace pvjit
