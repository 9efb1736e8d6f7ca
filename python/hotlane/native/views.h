// `allow` for the commonest views. A model makes about as many of them as of other calls, and
// putting one's arguments on a stack would add half to its cost.
#pragma once

#include <ATen/ops/as_strided_ops.h>
#include <ATen/ops/contiguous_ops.h>
#include <ATen/ops/expand_ops.h>
#include <ATen/ops/narrow_ops.h>
#include <ATen/ops/permute_ops.h>
#include <ATen/ops/reshape_ops.h>
#include <ATen/ops/select_ops.h>
#include <ATen/ops/slice_ops.h>
#include <ATen/ops/to_ops.h>
#include <ATen/ops/transpose_ops.h>
#include <ATen/ops/unsqueeze_ops.h>
#include <ATen/ops/view_ops.h>

#include "kernels.h"

namespace hotlane {

template <class Op, class Schema = typename Op::schema>
struct Allow;

template <class Op, class... Arguments>
struct Allow<Op, at::Tensor(Arguments...)> {
  static at::Tensor call(c10::DispatchKeySet keys, Arguments... arguments) {
    if (is_dense(keys)) return Op::redispatch(after(GUARD, keys), arguments...);
    make_way({Op::name, Op::overload_name});
    c10::impl::ExcludeDispatchKeyGuard off(GUARD);
    return Op::redispatch(after(GUARD, keys), arguments...);
  }
};

inline c10::KernelFunction allow_for(const c10::OperatorName& name) {
  using namespace at::_ops;
  return unboxed_among<&allow, Allow, as_strided, contiguous, expand, narrow, permute, reshape, select_int,
                       slice_Tensor, to_dtype, transpose_int, unsqueeze, view>(name);
}

}  // namespace hotlane
