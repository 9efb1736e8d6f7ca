// The kernels that sit in PyTorch's dispatcher, at two keys.
//
// GUARD is above autograd, and is on only inside `accelerate()`. An operation that is not known to
// be harmless stops there: the batch runs, and then the operation with GUARD off, since it may read
// the memory of what it computes on the way.
//
// BackendSelect is below autograd and autocast, and is on in every thread. Where GUARD is on, calls
// are served there. Elsewhere they run the batch first, so tensors may pass between threads.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include "state.h"

namespace hotlane {

constexpr c10::DispatchKey BELOW = c10::DispatchKey::BackendSelect;

inline c10::DispatchKeySet after(c10::DispatchKey key, c10::DispatchKeySet keys) {
  return keys & c10::DispatchKeySet(c10::DispatchKeySet::FULL_AFTER, key);
}

template <class Op>
bool is_named(const c10::OperatorName& name) {
  return name.name == Op::name && name.overload_name == Op::overload_name;
}

// `Kernel<Op>::call` if the name is that of one of these operations, or else the boxed function.
template <c10::BoxedKernel::BoxedKernelFunction_withDispatchKeys* Boxed, template <class...> class Kernel,
          class... Ops>
c10::KernelFunction unboxed_among(const c10::OperatorName& name) {
  c10::KernelFunction kernel = c10::KernelFunction::makeFromBoxedFunction<Boxed>();
  auto choose = [&]<class Op>() {
    if (is_named<Op>(name)) kernel = c10::KernelFunction::makeFromUnboxedFunction(TORCH_FN(Kernel<Op>::call));
  };
  (choose.template operator()<Ops>(), ...);
  return kernel;
}

inline void run_in_pytorch(const c10::OperatorHandle& op, c10::DispatchKeySet keys, c10::Stack* stack) {
  c10::impl::ExcludeDispatchKeyGuard off(GUARD);
  op.redispatchBoxed(keys, stack);
}

inline void make_way(const c10::OperatorName& unsupported) {
  Locked locked;
  locked.fall_back(state.counts[unsupported], "unsupported");
}

inline void guard(const c10::OperatorHandle& op, c10::DispatchKeySet keys, c10::Stack* stack) {
  make_way(op.operator_name());
  run_in_pytorch(op, after(GUARD, keys), stack);
}

inline bool is_dense(c10::DispatchKeySet keys) {
  using K = c10::DispatchKey;
  constexpr c10::DispatchKeySet others{K::Sparse, K::SparseCsr, K::NestedTensor, K::Quantized,
                                       K::MkldnnCPU};
  return (keys.raw_repr() & others.raw_repr()) == 0;
}

// An operation that is harmless on dense tensors may have kernels for others that are not.
inline void allow(const c10::OperatorHandle& op, c10::DispatchKeySet keys, c10::Stack* stack) {
  if (!is_dense(keys)) return guard(op, keys, stack);
  op.redispatchBoxed(after(GUARD, keys), stack);
}

inline void flush_any_block() {
  if (state.open_blocks > 0) Locked().flush();
}

inline void flush_first(const c10::OperatorHandle& op, c10::DispatchKeySet keys, c10::Stack* stack) {
  flush_any_block();
  op.redispatchBoxed(after(BELOW, keys), stack);
}

}  // namespace hotlane
