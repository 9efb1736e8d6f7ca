// `Serve` and `flush_first` for the commonest operations. Putting the arguments on a stack and taking
// them off again is half of what a call that PyTorch runs would pay for Hotlane, so it is left until
// one may be served.
#pragma once

#include "serve.h"  // First, as some of the others lack includes of their own.

#include <ATen/ops/_efficient_attention_forward_ops.h>
#include <ATen/ops/_flash_attention_forward_ops.h>
#include <ATen/ops/_fused_rms_norm_ops.h>
#include <ATen/ops/_scaled_dot_product_cudnn_attention_ops.h>
#include <ATen/ops/_scaled_dot_product_efficient_attention_ops.h>
#include <ATen/ops/_scaled_dot_product_flash_attention_ops.h>
#include <ATen/ops/_scaled_dot_product_flash_attention_for_cpu_ops.h>
#include <ATen/ops/_softmax_ops.h>
#include <ATen/ops/_to_copy_ops.h>
#include <ATen/ops/add_ops.h>
#include <ATen/ops/addcmul_ops.h>
#include <ATen/ops/addmm_ops.h>
#include <ATen/ops/bmm_ops.h>
#include <ATen/ops/cat_ops.h>
#include <ATen/ops/clone_ops.h>
#include <ATen/ops/copy_ops.h>
#include <ATen/ops/div_ops.h>
#include <ATen/ops/gelu_ops.h>
#include <ATen/ops/linear_ops.h>
#include <ATen/ops/matmul_ops.h>
#include <ATen/ops/mean_ops.h>
#include <ATen/ops/mm_ops.h>
#include <ATen/ops/mul_ops.h>
#include <ATen/ops/native_layer_norm_ops.h>
#include <ATen/ops/neg_ops.h>
#include <ATen/ops/pow_ops.h>
#include <ATen/ops/relu_ops.h>
#include <ATen/ops/rms_norm_ops.h>
#include <ATen/ops/roll_ops.h>
#include <ATen/ops/rsqrt_ops.h>
#include <ATen/ops/scaled_dot_product_attention_ops.h>
#include <ATen/ops/silu_ops.h>
#include <ATen/ops/sub_ops.h>

namespace hotlane {

template <class Kernel>
c10::KernelFunction boxed(std::unique_ptr<Kernel> kernel) {
  return c10::KernelFunction::makeFromBoxedKernel(c10::BoxedKernel::makeFromFunctor(std::move(kernel)));
}

// `Serve::consider` as a kernel, through which PyTorch boxes the arguments.
struct Consider final : c10::OperatorKernel {
  Serve& serve;

  explicit Consider(Serve& serve) : serve(serve) {}

  void operator()(const c10::OperatorHandle& op, c10::DispatchKeySet keys, c10::Stack* stack) {
    serve.consider(op, keys, stack);
  }
};

template <class Op, class Schema = typename Op::schema>
class Unboxed;

template <class Op, class Result, class... Arguments>
class Unboxed<Op, Result(Arguments...)> final : public c10::OperatorKernel {
 public:
  Unboxed(c10::OperatorHandle op, std::unique_ptr<Serve> serve)
      : op_(op), serve_(std::move(serve)), consider_(boxed(std::make_unique<Consider>(*serve_))) {}

  Result operator()(c10::DispatchKeySet keys, Arguments... arguments) {
    if (serve_->is_off()) {
      flush_any_block();
      return Op::redispatch(serve_->past(keys), arguments...);
    }
    if (!Serve::skips()) {
      return consider_.call<Result, Arguments...>(op_, keys, std::forward<Arguments>(arguments)...);
    }
    c10::impl::ExcludeDispatchKeyGuard off(GUARD);
    Result result = Op::redispatch(serve_->past(keys), arguments...);
    serve_->note_skipped(std::max({largest_in(arguments)...}), largest_in(result));
    return result;
  }

  static bool choose(c10::OperatorHandle op, std::unique_ptr<Serve>& serve, c10::KernelFunction& kernel) {
    if (!is_named<Op>(op.operator_name())) return false;
    kernel = c10::KernelFunction::makeFromUnboxedFunctor<false, Unboxed>(
        std::make_unique<Unboxed>(op, std::move(serve)));
    return true;
  }

 private:
  c10::OperatorHandle op_;
  std::unique_ptr<Serve> serve_;
  c10::KernelFunction consider_;
};

template <class... Ops>
c10::KernelFunction kernel_among(c10::OperatorHandle op, std::unique_ptr<Serve> serve) {
  c10::KernelFunction kernel;
  return (Unboxed<Ops>::choose(op, serve, kernel) || ...) ? kernel : boxed(std::move(serve));
}

inline c10::KernelFunction kernel_for(c10::OperatorHandle op, std::unique_ptr<Serve> serve) {
  using namespace at::_ops;
  return kernel_among<_softmax, _to_copy, add_Tensor, add__Tensor, addcmul, addmm, bmm, cat, at::_ops::clone,
                      copy_, div_Tensor, gelu, linear, matmul, mean_dim, mm, mul_Tensor, mul__Tensor,
                      native_layer_norm, neg, pow_Tensor_Scalar, relu, rms_norm, roll, rsqrt,
                      scaled_dot_product_attention, silu, sub_Tensor>(op, std::move(serve));
}

template <class Op, class Schema = typename Op::schema>
struct FlushFirst;

template <class Op, class Result, class... Arguments>
struct FlushFirst<Op, Result(Arguments...)> {
  static Result call(c10::DispatchKeySet keys, Arguments... arguments) {
    flush_any_block();
    return Op::redispatch(after(BELOW, keys), arguments...);
  }
};

// These are what PyTorch makes of attention and of `rms_norm`.
inline c10::KernelFunction flush_first_for(const c10::OperatorName& name) {
  using namespace at::_ops;
  return unboxed_among<&flush_first, FlushFirst, _efficient_attention_forward, _flash_attention_forward,
                       _fused_rms_norm, _scaled_dot_product_cudnn_attention,
                       _scaled_dot_product_efficient_attention, _scaled_dot_product_flash_attention,
                       _scaled_dot_product_flash_attention_for_cpu>(name);
}

}  // namespace hotlane
