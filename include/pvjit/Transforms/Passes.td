// The passes on the py dialect, by folder. lib/Pipeline/Transforms.cpp gives their order.
include "mlir/Pass/PassBase.td"

class FunctionPass<string name, string what> : Pass<name, "::mlir::func::FuncOp"> { let summary = what; }
// For a pass that adds kernels to the module.
class ModulePass<string name, string what> : Pass<name, "::mlir::ModuleOp"> { let summary = what; }

def RemoveDeadCode : FunctionPass<"py-remove-dead-code",
    "Remove unused blocks, ops and block arguments">;
def Simplify : FunctionPass<"py-simplify",
    "Fold ops and merge equal ones, in code on objects">;

//--- Arithmetic

def PrepareDivisors : FunctionPass<"py-prepare-divisors",
    "Divide by an invariant integer by multiplying">;
def SinkSquares : FunctionPass<"py-sink-squares",
    "Move each square next to the sum that uses it">;
def TabulateCalls : FunctionPass<"py-tabulate-calls",
    "Keep a table of a library function of one byte">;

//--- Arrays

def FuseArrays : FunctionPass<"py-fuse-arrays",
    "Compute temporary arrays where they are used">;
def OrderForeignAccesses : FunctionPass<"py-order-foreign-accesses",
    "Keep what others may watch or change in its place">;
def OutlineStages : ModulePass<"py-outline-stages",
    "Make functions of the expressions on arrays' elements">;

//--- Lanes

def VectoriseLoops : ModulePass<"py-vectorise-loops",
    "Run blocks of iterations in vector lanes"> {
  let options = [
    Option<"vectorBytes", "vector-bytes", "unsigned", "32", "The size of a vector register">,
    Option<"eager", "eager", "bool", "false", "Do it wherever it is possible, for tests">,
    Option<"usesThreads", "threads", "bool", "false", "Let threads run blocks ahead of a scalar pass">];
}

//--- Loops

def CountWhileLoops : FunctionPass<"py-count-while-loops",
    "Give a counted copy to a `while` loop with an induction variable">;
def DetachLoops : FunctionPass<"py-detach-loops",
    "Release the GIL in loops that touch no object">;
def FuseLoops : FunctionPass<"py-fuse-loops",
    "Fuse neighbouring loops of a nest that cannot fail">;
def ReorderNests : FunctionPass<"py-reorder-nests",
    "Distribute, interchange, tile, jam or skew a nest that cannot fail">;
def ParalleliseLoops : ModulePass<"py-parallelise-loops",
    "Run independent iterations on threads"> {
  let options = [
    Option<"eager", "eager", "bool", "false", "Do it however short the loop is, for tests">,
    Option<"isLate", "late", "bool", "false", "Take the loops that the first run put off">];
}
def UnrollLoops : FunctionPass<"py-unroll-loops",
    "Unroll innermost loops of a small constant length">;
def VersionLoops : FunctionPass<"py-version-loops",
    "Take checks and polls out of innermost loops">;
def VersionNests : FunctionPass<"py-version-nests",
    "Take checks and polls out of whole nests">;

//--- Objects

def CancelReferenceCounts : FunctionPass<"py-cancel-reference-counts",
    "Drop a retain and its releases if nothing can die between them">;
def HoistGuards : FunctionPass<"py-hoist-guards",
    "Move guards and reads out of innermost loops">;
def InsertReferenceCounts : FunctionPass<"py-insert-reference-counts",
    "Retain and release objects">;
def MakeStandalone : FunctionPass<"py-make-standalone",
    "Drop all that needs the interpreter, or fail if that cannot be done">;
def MergeReads : FunctionPass<"py-merge-reads",
    "Drop the reads and guards that repeat an earlier one">;
def DropRemembered : FunctionPass<"py-drop-remembered",
    "Drop the stores of variables that no frame will show">;
def DropBranchProbes : FunctionPass<"py-drop-branch-probes",
    "Stop noting which way branches go">;

//--- Testing

def ForceExits : FunctionPass<"py-force-exits",
    "Ask the runtime before each check whether to exit">;
def InjectFault : FunctionPass<"py-inject-fault",
    "Plant a known miscompile"> {
  let options = [
    Option<"fault", "fault", "std::string", "", "The fault's name">];
}
