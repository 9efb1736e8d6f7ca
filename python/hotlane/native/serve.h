// The kernel of an operation that Hotlane can serve.
#pragma once

#include <ATen/ops/empty_strided_ops.h>
#include <c10/core/GradMode.h>

#include "kernels.h"

namespace hotlane {

// The most elements that any tensor in an argument or a result has.
template <class Value>
int64_t largest_in(const Value& value) {
  int64_t largest = 0;
  if constexpr (std::is_same_v<Value, at::Tensor>) {
    largest = value.unsafeGetTensorImpl()->numel_;
  } else if constexpr (std::is_same_v<Value, std::optional<at::Tensor>>) {
    largest = value ? largest_in(*value) : 0;
  } else if constexpr (std::is_same_v<Value, c10::IValue>) {
    if (value.isTensor()) largest = largest_in(value.toTensor());
    if (value.isTensorList()) largest = largest_in(value.toListRef());
  } else if constexpr (std::is_same_v<Value, at::ITensorListRef> ||
                       std::is_same_v<Value, c10::ArrayRef<c10::IValue>>) {
    for (const auto& each : value) largest = std::max(largest, largest_in(each));
  } else if constexpr (requires { std::tuple_size<Value>::value; }) {
    largest = std::apply([](const auto&... each) { return std::max({largest_in(each)...}); }, value);
  }
  return largest;
}

class Serve final : public c10::OperatorKernel {
 public:
  Serve(Traits traits, c10::DispatchKey key, Counts& counts)
      : traits_(traits), key_(key), counts_(counts), for_size_(counts.of("size")),
        for_load_(counts.of(Locked::LOAD)) {}

  void operator()(const c10::OperatorHandle& op, c10::DispatchKeySet keys, c10::Stack* stack) {
    if (is_off()) return flush_first(op, keys, stack);
    if (!skips()) return consider(op, keys, stack);
    int64_t operand = largest_in(torch::jit::last(*stack, op.schema().arguments().size()));
    run_in_pytorch(op, past(keys), stack);
    note_skipped(operand, largest_in(torch::jit::last(*stack, op.schema().returns().size())));
  }

  // Serves a call that is not skipped, if the filter lets it through.
  void consider(const c10::OperatorHandle& op, c10::DispatchKeySet keys, c10::Stack* stack) {
    keys = past(keys);
    c10::ArrayRef<c10::IValue> arguments = torch::jit::last(*stack, op.schema().arguments().size());
    c10::DispatchKey next =
        (keys - c10::autograd_dispatch_keyset_with_ADInplaceOrView).remove(BELOW).highestPriorityTypeId();
    bool plain = next == c10::DispatchKey::CPU || next == c10::DispatchKey::CUDA;
    if (key_ == GUARD && (!plain || needs_autograd(arguments))) {
      return allow(op, keys, stack);  // Its parts are served, or not, one by one.
    }

    c10::Device device = state.device;
    Call call(traits_, arguments, device, state.limit);
    if (!plain && call.refusal == nullptr) call.refusal = "layout";
    c10::Stream stream = driver_of(device).getStream(device);
    bool cold = false;
    Storages recycled;
    if (std::shared_ptr<Plan> plan = admit(call, stream, cold, recycled)) {
      Results results = traits_.in_place ? Results{arguments[0].toTensor()}
                                         : allocate(*plan, recycled, next, device);
      if (record(call, results, stream)) {
        torch::jit::drop(*stack, arguments.size());
        for (at::Tensor& result : results) stack->emplace_back(std::move(result));
        return;
      }
    }
    run_in_pytorch(op, keys, stack);
    if (cold) {
      auto returned = torch::jit::last(*stack, op.schema().returns().size());
      auto plan = std::make_shared<Plan>(traits_, returned, device);
      Locked locked;
      state.plans.add(call.key, std::move(plan));
    }
  }

  // Whether this thread is outside any block, or inside an operation that PyTorch is running.
  bool is_off() const {
    c10::impl::LocalDispatchKeySet local = c10::impl::tls_local_dispatch_key_set();
    return key_ == BELOW && !(local.included_ - local.excluded_).has(GUARD);
  }

  c10::DispatchKeySet past(c10::DispatchKeySet keys) const { return after(key_, keys); }

  // Whether the call is left to PyTorch unseen, which may then go ahead.
  static bool skips() {
    Locked locked;
    if (!state.load.skips() || !state.pause.empty()) return false;
    locked.flush();
    return true;
  }

  // Takes the elements of its largest operand and result.
  void note_skipped(int64_t operand, int64_t result) {
    bool is_large = std::max(traits_.large_operands ? 0 : operand, result) > state.limit;
    Locked locked;
    (is_large ? for_size_ : for_load_)++;
    state.load.note_skipped(is_large);
  }

 private:
  using Storages = c10::SmallVector<c10::Storage, 3>;
  using Results = c10::SmallVector<at::Tensor, 3>;

  static bool needs_autograd(c10::ArrayRef<c10::IValue> arguments) {
    return std::any_of(arguments.begin(), arguments.end(), [](const c10::IValue& each) {
      if (!each.isTensor() || !each.toTensor().defined()) return false;
      const at::Tensor& tensor = each.toTensor();
      return (tensor.requires_grad() && c10::GradMode::is_enabled()) || tensor._fw_grad(0).defined();
    });
  }

  // The plan, if the call is to be served. If not, PyTorch may go ahead once this returns.
  std::shared_ptr<Plan> admit(const Call& call, c10::Stream stream, bool& cold, Storages& recycled) {
    Locked locked;
    std::shared_ptr<Plan> plan = call.refusal == nullptr ? state.plans.find(call.key) : nullptr;
    if (const char* refusal = locked.refusal_of(call, plan.get(), stream)) {
      cold = refusal == Locked::COLD;
      locked.fall_back(counts_, refusal);
      return nullptr;
    }
    for (size_t i = 0; i < plan->results.size() && !traits_.in_place; i++) {
      recycled.push_back(state.batch.recycle(plan->results[i].bytes, stream));
    }
    return plan;
  }

  // Outside the mutex, since an allocator may call Python.
  static Results allocate(const Plan& plan, Storages& recycled, c10::DispatchKey backend,
                          c10::Device device) {
    Results results;
    for (const Plan::Result& each : plan.results) {
      if (c10::Storage& storage = recycled[results.size()]) {
        results.push_back(at::detail::make_tensor<c10::TensorImpl>(
            std::move(storage), c10::DispatchKeySet(backend), c10::scalarTypeToTypeMeta(each.type)));
        results.back().unsafeGetTensorImpl()->set_sizes_and_strides(c10::IntArrayRef(each.sizes),
                                                                    each.strides);
        continue;
      }
      c10::impl::ExcludeDispatchKeyGuard off(GUARD);
      results.push_back(at::_ops::empty_strided::redispatch(
          c10::DispatchKeySet(backend), c10::fromIntArrayRefKnownNonNegative(each.sizes),
          c10::fromIntArrayRefKnownNonNegative(each.strides), each.type, c10::kStrided, device, false));
    }
    return results;
  }

  // On the CPU a lookup runs at once and alone, so that PyTorch can repeat it and raise its error.
  bool record(Call& call, c10::ArrayRef<at::Tensor> results, c10::Stream stream) {
    bool alone = traits_.looks_up && stream.device().is_cpu();
    Locked locked;
    if (!state.pause.empty()) {  // Since the call was admitted, by another thread.
      counts_.fall_back(state.pause);
      return false;
    }
    if (alone || !state.batch.takes(call, stream)) locked.flush();
    bool sealed = state.batch.add(call, results, stream, state.many_threads);
    if (alone && !locked.try_flush().empty()) {
      counts_.fall_back("failed");
      return false;
    }
    counts_.served++;
    if (!sealed || state.batch.full() || state.open_blocks == 0) locked.flush();
    return true;
  }

  Traits traits_;
  c10::DispatchKey key_;
  Counts& counts_;
  int64_t &for_size_, &for_load_;
};

}  // namespace hotlane
