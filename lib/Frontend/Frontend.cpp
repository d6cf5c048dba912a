// Builds the module again and again until its types settle.
#include "pvjit/Frontend/Frontend.h"

#include "Semantics.h"

#include "pvjit/ABI/Limits.h"

namespace pvjit {
namespace {

using namespace frontend;

class Round {
public:
  Round(mlir::MLIRContext &context, Host &host, Lessons &lessons, Findings &findings)
      : builder(&context), module(mlir::ModuleOp::create(builder.getUnknownLoc())), host(host),
        lessons(lessons), findings(findings) {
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
  Value interpret(Emitter &emitter, mlir::func::FuncOp op, ObjectId function, unsigned start) {
    Frame frame{function, &host.function(function), start};
    // A generator is given only what it is sent.
    if (frame.info->isGenerator && start == 0)
      frame.slots.assign(frame.localCount(), emitter.unbound());
    for (Value argument : op.getArguments()) {
      if (py::isLazy(argument.getType(), LazyKind::Iterator))
        argument = emitter.lazy(LazyKind::Iterator, 0, emitter.fields(argument));
      frame.slots.push_back(argument);
    }
    if (frame.slots.size() < frame.localCount())
      frame.slots.resize(frame.localCount(), emitter.unbound());
    emitter.path.frames.push_back(std::move(frame));
    emitter.allocationSites = allocationSites;
    Value result = interpretFrame(emitter, /*isEntry=*/true);
    emitter.finish();
    allocationSites = emitter.allocationSites;
    callees.insert_range(emitter.directCallees);
    return result;
  }

  void buildEntry(const EntryPoint &entry) {
    auto parameters = llvm::map_to_vector(
        entry.slots, [&](const ValueType &slot) { return py::toType(builder.getContext(), slot); });
    mlir::func::FuncOp op = declare(entryName, parameters, builder.getType<py::ObjectType>());
    if (entry.instruction != 0)
      op->setAttr(py::adoptsArgumentsAttribute, builder.getUnitAttr());
    Emitter emitter(op, host, lessons, findings);
    if (Value result = interpret(emitter, op, RootFunctionId, entry.instruction))
      emitter.create<py::ReturnOp>(emitter.box(result));
  }

  void buildDirect(ObjectId function) {
    DirectFunction &signature = lessons.directFunctions[function];
    Type declared = signature.result ? signature.result : builder.getType<py::NoneType>();
    mlir::func::FuncOp op =
        declare(directFunctionName(host, function), signature.parameters, declared);
    op.setPrivate();
    Emitter emitter(op, host, lessons, findings);
    emitter.directFunction = function;
    Value result = interpret(emitter, op, function, 0);
    if (!result)
      return;
    Type wider = py::loosen(py::join(signature.result, result.getType()));
    lessons.outdated |= std::exchange(signature.result, wider) != wider;
    emitter.create<py::ReturnOp>(emitter.coerce(result, wider));
  }

  mlir::OpBuilder builder;
  mlir::OwningOpRef<mlir::ModuleOp> module;
  Host &host;
  Lessons &lessons;
  Findings &findings;
  llvm::SetVector<ObjectId> callees;
  unsigned allocationSites = 0;
};

} // namespace

llvm::Expected<mlir::OwningOpRef<mlir::ModuleOp>>
translate(mlir::MLIRContext &context, Host &host, const EntryPoint &entry, Findings &findings) {
  context.loadDialect<py::PyDialect>();
  // In mid-function the frame may hold the last reference to an array that has already escaped.
  Lessons lessons{.arraysEscape = entry.instruction != 0};
  for (unsigned round = 0; round < limits::typingRounds; ++round) {
    lessons.outdated = false;
    findings = {};
    size_t escapes = lessons.escapeCount();
    mlir::OwningOpRef<mlir::ModuleOp> module = Round(context, host, lessons, findings).build(entry);
    if (!lessons.outdated)
      return module;
    // The slots now mean something else.
    if (lessons.escapeCount() != escapes)
      lessons.loopTypes.clear();
  }
  return llvm::createStringError("its types did not settle");
}

} // namespace pvjit
