// The C++ side of the traits and resources in Interfaces.td, which says what they mean.
#pragma once

#include "pvjit/ABI/Primitives.h"

#include "mlir/IR/OpDefinition.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace pvjit::py {

template <typename Op>
struct CreatesIdentity : mlir::OpTrait::TraitBase<Op, CreatesIdentity> {};
template <typename Op>
struct Guard : mlir::OpTrait::TraitBase<Op, Guard> {};
template <typename Op>
struct NeedsGil : mlir::OpTrait::TraitBase<Op, NeedsGil> {};
template <typename Op>
struct LaneWise : mlir::OpTrait::TraitBase<Op, LaneWise> {};
template <typename Op>
struct PerElement : mlir::OpTrait::TraitBase<Op, PerElement> {};
template <typename Op>
struct Cheap : mlir::OpTrait::TraitBase<Op, Cheap> {};
template <typename Op>
struct ServesExits : mlir::OpTrait::TraitBase<Op, ServesExits> {};

/// Exits, probes and reference counts: the order matters, but no op reads them.
struct Control : mlir::SideEffects::Resource::Base<Control> {
  llvm::StringRef getName() final { return "control"; }
};

/// The elements of NumPy's arrays.
struct Elements : mlir::SideEffects::Resource::Base<Elements> {
  llvm::StringRef getName() final { return "elements"; }
};

/// A part of Python's heap. MLIR's default resource stands for Storage::Anything.
template <Storage Part>
struct Heap : mlir::SideEffects::Resource::Base<Heap<Part>> {
  llvm::StringRef getName() final { return "heap"; }
};

} // namespace pvjit::py

#include "pvjit/Dialect/Interfaces.h.inc"
