// Builds the module again and again until its types settle.
#include "pvjit/Frontend/Frontend.h"

#include "Frontend/Builder/Boxing.h"
#include "Frontend/Builder/Composites.h"
#include "Frontend/Calls/Calls.h"
#include "Frontend/Objects/Classes.h"
#include "Frontend/ShortRows.h"
#include "Frontend/Walk/Walk.h"
#include "pvjit/ABI/Limits.h"

namespace pvjit {
namespace {

using namespace frontend;

/// An iterator that is given at entry, as packs. A tuple in it is an object, whose items are the
/// origins of its numbers.
Value takenApart(Emitter &emitter, Value value) {
  if (isa<py::TupleType>(value.getType()) && py::numberCountOf(value.getType()) > 0)
    emitter.identity().define(
        value, emitter.identity().itemsOf(emitter.create<py::BoxOp>(value), value.getType()));
  auto lazy = dyn_cast<py::LazyType>(value.getType());
  return !lazy ? value
               : emitter.ir().lazy(lazy.getKind(), lazy.getDetail(),
                                   llvm::map_to_vector(fieldsOf(emitter, value), [&](Value field) {
                                     return takenApart(emitter, field);
                                   }));
}

class Round {
public:
  Round(mlir::MLIRContext &context, Translation translation)
      : builder(&context), module(mlir::ModuleOp::create(builder.getUnknownLoc())),
        translation(std::move(translation)) {
    builder.setInsertionPointToEnd(module->getBody());
  }

  /// Null if it would take too long to compile.
  mlir::OwningOpRef<mlir::ModuleOp> build(const EntryPoint &entry) && {
    buildEntry(entry);
    // The list grows on the way.
    for (size_t next = 0; next < translation.index.directCallees().size(); ++next)
      buildDirect(translation.index.directCallees()[next]);
    translation.findings.callsDirectly = !translation.index.directCallees().empty();
    return translation.index.hasTooManyValues() ? nullptr : std::move(module);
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
      frame.slots.assign(frame.localCount(), emitter.ir().unbound());
    for (Value argument : arguments) {
      if (py::isLazy(argument.getType(), LazyKind::Iterator))
        argument = takenApart(emitter, argument);
      frame.slots.push_back(argument);
    }
    if (frame.slots.size() < frame.localCount())
      frame.slots.resize(frame.localCount(), emitter.ir().unbound());
    emitter.frames().enter(std::move(frame));
    return interpretFrame(emitter, /*isEntry=*/true);
  }

  static void finish(Emitter &emitter, mlir::func::FuncOp op) {
    emitter.identity().finish(op.getArguments());
    emitter.ir().finish();
  }

  void buildEntry(const EntryPoint &entry) {
    auto parameters = llvm::map_to_vector(
        entry.slots, [&](const ValueType &slot) { return py::toType(builder.getContext(), slot); });
    mlir::func::FuncOp op = declare(entryName, parameters, builder.getType<py::ObjectType>());
    Emitter emitter(op, translation, std::nullopt);
    unsigned firstNumber = 0;
    std::optional<unsigned> hostArguments = translation.policy.hostArguments;
    for (Value argument : op.getArguments().drop_front(hostArguments.value_or(0)))
      noteArgument(emitter, argument,
                   std::exchange(firstNumber, firstNumber + py::numberCountOf(argument.getType())));
    for (auto [argument, slot] : llvm::zip(op.getArguments(), entry.slots))
      if (slot.kind == ValueType::Object && slot.detail < 0)
        withClass(emitter, argument, ObjectId(~slot.detail));
    if (Value result = interpret(emitter, op.getArguments(), RootFunctionId, entry.instruction)) {
      translation.findings.result = py::toValueType(result.getType());
      result = hostArguments ? result : box(emitter, result);
      op.setType(builder.getFunctionType(parameters, result.getType()));
      emitter.create<py::ReturnOp>(result);
    }
    finish(emitter, op);
    noteShortRows(op, entry);
    // The function takes over its arguments' references wherever Python code could tell: it may
    // rebind one, or call something that counts an array's references.
    const FunctionInfo &info = host.function(RootFunctionId);
    if (entry.instruction != 0 ||
        (!info.isGenerator &&
         (DirectFunction{parameters}.takesArguments(info) ||
          (emitter.progress().callsOut() > 0 && llvm::any_of(parameters, py::holdsArray)))))
      op->setAttr(py::adoptsArgumentsAttribute, builder.getUnitAttr());
  }

  void buildDirect(ObjectId function) {
    DirectFunction &signature = decisions.directFunctions[function];
    mlir::func::FuncOp op = declare(directFunctionName(host, function), signature.allParameters(),
                                    signature.wholeResult(builder.getContext()));
    op.setPrivate();
    if (signature.takesArguments(host.function(function)))
      op->setAttr(py::adoptsArgumentsAttribute, builder.getUnitAttr());
    Emitter emitter(op, translation, function);
    mlir::ValueRange parameters = op.getArguments().take_front(signature.parameters.size());
    ArrayRef<Type> carriers = signature.parameterOrigins;
    unsigned next = parameters.size();
    for (Value parameter : parameters) {
      NumberOrigins origins(py::numberCountOf(parameter.getType()));
      for (Value &origin : origins)
        origin = carriers.consume_front() ? op.getArgument(next++) : Value();
      emitter.identity().define(parameter, origins);
    }
    if (Value result = interpret(emitter, parameters, function, 0))
      emitter.create<py::ReturnOp>(asResult(emitter, signature, result));
    finish(emitter, op);
  }

  Value asResult(Emitter &emitter, DirectFunction &signature, Value result) {
    Type wider = py::loosen(py::join(signature.result, result.getType()));
    decisions.outdated |= std::exchange(signature.result, wider) != wider;
    // A tuple may hold the same number twice, which the caller could not tell once it is unboxed.
    if (isa<py::TupleType>(result.getType()))
      emitter.identity().beforeBoxing(result);
    SmallVector<Value> fields = {coerce(emitter, result, wider)};
    NumberOrigins origins = emitter.identity().originsOf(result, wider);
    decisions.outdated |= widenCarriers(emitter, signature.resultOrigins, origins);
    for (auto [origin, carrier] : llvm::zip(origins, signature.resultOrigins))
      fields.push_back(carrier ? emitter.identity().carry(origin, carrier) : emitter.ir().none());
    return py::isLazy(signature.wholeResult(builder.getContext()), LazyKind::Identified)
               ? emitter.ir().lazy(LazyKind::Identified, 0, fields)
               : fields.front();
  }

  mlir::OpBuilder builder;
  mlir::OwningOpRef<mlir::ModuleOp> module;
  Translation translation;
  Host &host = translation.host;
  Decisions &decisions = translation.decisions;
};

} // namespace

llvm::Expected<mlir::OwningOpRef<mlir::ModuleOp>> translate(mlir::MLIRContext &context, Host &host,
                                                            const Policy &policy,
                                                            const EntryPoint &entry,
                                                            Findings &findings) {
  context.loadDialect<py::PyDialect>();
  // In mid-function the frame may hold the last reference to an array that has already escaped.
  Decisions decisions{.arraysEscape = entry.instruction != 0};
  for (unsigned round = 0; round < limits::typingRounds; ++round) {
    decisions.outdated = false;
    findings = {};
    size_t escapes = decisions.escapeCount();
    mlir::OwningOpRef<mlir::ModuleOp> module =
        Round(context, {host, policy, decisions, findings}).build(entry);
    if (!module)
      return llvm::createStringError("it has too many variables in use at once");
    if (!decisions.outdated)
      return module;
    // A value that now escapes changes which slots a loop header has, so their types start afresh.
    if (decisions.escapeCount() != escapes)
      decisions.loopTypes.clear();
  }
  return llvm::createStringError("its types did not settle");
}

} // namespace pvjit
