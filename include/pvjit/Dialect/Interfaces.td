// What passes may ask of an op. Effects.h has a function for each question.
#ifndef PVJIT_DIALECT_INTERFACES_TD
#define PVJIT_DIALECT_INTERFACES_TD

include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

// An op that lists the interface answers yes, unless it defines the method itself.
class Py_Question<string name, string method, string what> : OpInterface<name> {
  let cppNamespace = "::pvjit::py";
  let description = what;
  let methods = [InterfaceMethod<what, "bool", method, (ins), "", "return true;">];
}
def Observable : Py_Question<"ObservableOp", "isObservable",
    "Python code could tell that it ran, so it must not be repeated after an exit.">;
def Borrows : Py_Question<"BorrowingOp", "borrows",
    "Its result shares its operands' references instead of owning new ones.">;
def Slow : Py_Question<"SlowOp", "isSlow",
    "It calls out, so a loop with it gains nothing from losing its checks.">;
def ShowsFrames : Py_Question<"FrameShowingOp", "showsFrames",
    "Its state describes the frames that Python code may see while it runs.">;

def TakesReferences : OpInterface<"TakingOp"> {
  let cppNamespace = "::pvjit::py";
  let methods = [
    InterfaceMethod<"The operands whose references it takes over.", "::mlir::OperandRange",
                    "getTakenOperands">,
    InterfaceMethod<"Whether its state has given them up already, and waits for the result.",
                    "bool", "awaitsResult">];
}

class Py_Trait<string name> : NativeOpTrait<name> { let cppNamespace = "::pvjit::py"; }
// Each run gives an object that `is` could tell from an equal one, even if that is only allocated
// later, as a number's is. Two such ops are never merged.
def CreatesIdentity : Py_Trait<"CreatesIdentity">;
// It exits unless its first operand is true, and does nothing else that Python could see.
def Guard : Py_Trait<"Guard">;
// It works on objects. So does every slow op.
def NeedsGil : Py_Trait<"NeedsGil">;
// It has a form for vector lanes.
def LaneWise : Py_Trait<"LaneWise">;
// It can be applied to each element of an array.
def PerElement : Py_Trait<"PerElement">;
// It is cheap, and harmless on any operands, so it may run ahead of the loop that it is in.
def Cheap : Py_Trait<"Cheap">;
// A kernel, which never exits, leaves it out.
def ServesExits : Py_Trait<"ServesExits">;

// An op with no declared effects may read and write anything.
def Control : Resource<"::pvjit::py::Control">;
def Elements : Resource<"::pvjit::py::Elements">;
def Headers : Resource<"::pvjit::py::Heap<::pvjit::Storage::Headers>">;
// It keeps its place, but changes nothing that another op reads.
defvar InOrder = MemoryEffects<[MemWrite<Control>]>;

#endif
