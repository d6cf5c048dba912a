// Turns locations into line tables, with a frame for each inlined Python function.
#include "pvjit/Conversion/Conversion.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/BuiltinOps.h"
#include "llvm/BinaryFormat/Dwarf.h"

using namespace mlir;

namespace pvjit {

#define GEN_PASS_DEF_DESCRIBELINES
#include "pvjit/Conversion/Passes.h.inc"

namespace {

/// The frames of a location, outermost first. A pass may have merged several, or left none.
SmallVector<NameLoc> framesOf(Location location) {
  if (auto fused = dyn_cast<FusedLoc>(location); fused && !fused.getLocations().empty())
    return framesOf(fused.getLocations().front());
  if (auto call = dyn_cast<CallSiteLoc>(location)) {
    SmallVector<NameLoc> frames = framesOf(call.getCaller());
    frames.append(framesOf(call.getCallee()));
    return frames;
  }
  auto named = dyn_cast<NameLoc>(location);
  return named && isa<FileLineColLoc>(named.getChildLoc()) ? SmallVector<NameLoc>{named}
                                                           : SmallVector<NameLoc>();
}

FileLineColLoc lineOf(NameLoc frame) { return cast<FileLineColLoc>(frame.getChildLoc()); }

struct DescribeLines : impl::DescribeLinesBase<DescribeLines> {
  void runOnOperation() override {
    for (LLVM::LLVMFuncOp function : getOperation().getOps<LLVM::LLVMFuncOp>())
      describe(function);
  }

  DistinctAttr newIdentity() { return DistinctAttr::create(UnitAttr::get(&getContext())); }

  LLVM::DISubprogramAttr newScope(NameLoc frame) {
    auto file = LLVM::DIFileAttr::get(&getContext(), lineOf(frame).getFilename(), "");
    if (!unit)
      unit = LLVM::DICompileUnitAttr::get(newIdentity(), llvm::dwarf::DW_LANG_C, file,
                                          StringAttr::get(&getContext(), "pvjit"),
                                          /*isOptimized=*/true, LLVM::DIEmissionKind::Full);
    unsigned line = lineOf(frame).getLine();
    return LLVM::DISubprogramAttr::get(&getContext(), newIdentity(), unit, file, frame.getName(),
                                       nullptr, file, line, line,
                                       LLVM::DISubprogramFlags::Definition,
                                       LLVM::DISubroutineTypeAttr::get(&getContext(), {}), {}, {});
  }

  Location within(LLVM::DISubprogramAttr scope, NameLoc frame) {
    FileLineColLoc line = lineOf(frame);
    return FusedLoc::get({FileLineColLoc::get(line.getFilename(), line.getLine(), 0)}, scope,
                         &getContext());
  }

  void describe(LLVM::LLVMFuncOp function) {
    LLVM::DISubprogramAttr own;
    LocationAttr last;
    // The first operation that has a place names the function.
    function.getBody().walk([&](Operation *op) {
      if (SmallVector<NameLoc> frames = framesOf(op->getLoc()); !own && !frames.empty())
        last = within(own = newScope(frames.front()), frames.front());
    });
    if (!own)
      return;
    function->setLoc(last);
    function.getBody().walk([&](Operation *op) {
      for (auto [depth, frame] : llvm::enumerate(framesOf(op->getLoc()))) {
        if (depth == 0) {
          last = within(own, frame);
          continue;
        }
        LLVM::DISubprogramAttr &scope = inlined[{frame.getName(), lineOf(frame).getFilename()}];
        scope = scope ? scope : newScope(frame);
        last = CallSiteLoc::get(within(scope, frame), last);
      }
      op->setLoc(last);
    });
  }

  LLVM::DICompileUnitAttr unit;
  DenseMap<std::pair<StringAttr, StringAttr>, LLVM::DISubprogramAttr> inlined;
};

} // namespace

} // namespace pvjit
