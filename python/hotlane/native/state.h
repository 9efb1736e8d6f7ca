// The state that all threads share: the one batch, the filter, and the counts.
#pragma once

#include <ATen/Context.h>
#include <ATen/core/operator_name.h>
#include <ATen/ops/index_select_ops.h>
#include <c10/core/StreamGuard.h>

#include <atomic>
#include <map>
#include <mutex>
#include <thread>
#include <unordered_map>

#include "batch.h"
#include "load.h"
#include "plans.h"

namespace hotlane {

// The dispatch key that is on inside `accelerate()`.
constexpr c10::DispatchKey GUARD = c10::DispatchKey::TESTING_ONLY_GenericMode;

struct Counts {
  int64_t served = 0;
  std::map<std::string, int64_t, std::less<>> fallbacks;

  // It stays where it is for good.
  int64_t& of(std::string_view reason) {
    auto found = fallbacks.find(reason);
    return (found == fallbacks.end() ? fallbacks.emplace(reason, 0).first : found)->second;
  }

  void fall_back(std::string_view reason) { of(reason)++; }
};

struct State {
  std::mutex mutex;
  std::atomic<c10::Device> device{c10::Device(c10::kCPU)};
  std::atomic<int64_t> limit{0};
  std::atomic<int> open_blocks{0};

  // The rest is for the holder of the mutex.
  Batch batch;
  Plans plans;
  Load load;
  std::unordered_map<c10::OperatorName, Counts> counts;

  // Why nothing is served for now, if that is so.
  std::string pause;

  // Storages whose pointers another library keeps. A weak reference stops its key being reused.
  std::unordered_map<c10::StorageImpl*, c10::weak_intrusive_ptr<c10::StorageImpl>> exported;

  // For each card, the one long that its tasks set to any index that is out of range.
  std::unordered_map<int64_t, at::Tensor> fault_words;

  std::thread::id first_thread;
  bool many_threads = false;
};

// Never destroyed, since other threads may run on while the process exits.
inline State& state = *new State;

// What a launch leaves to be done once the mutex has been released.
struct Aftermath {
  Released released;
  std::vector<std::pair<c10::Stream, at::Tensor>> fault_words;

  // A word that is not zero is no index into itself, so PyTorch's own assertion then fails, in the
  // stream, as it would have done at the lookup.
  ~Aftermath() {
    for (auto& [stream, word] : fault_words) {
      try {
        c10::impl::ExcludeDispatchKeyGuard off(GUARD);
        c10::StreamGuard in(stream);
        at::_ops::index_select::redispatch(c10::DispatchKeySet(c10::DispatchKey::CUDA), word, 0, word);
      } catch (const std::exception& error) {
        TORCH_WARN("Hotlane could not have its indices checked: ", error.what());
      }
    }
  }
};

class Locked {
 public:
  Locked() : lock_(state.mutex) {
    if (state.first_thread == std::thread::id()) state.first_thread = std::this_thread::get_id();
    state.many_threads |= state.first_thread != std::this_thread::get_id();
  }

  std::string try_flush() {
    c10::Stream stream = state.batch.stream();
    if (state.batch.looks_up() && stream.device().is_cuda()) {
      aftermath_.fault_words.emplace_back(stream, state.fault_words.at(stream.device_index()));
    }
    return state.batch.run(aftermath_.released);
  }

  void flush() {
    if (state.batch.empty()) return;
    std::string failure = try_flush();
    TORCH_CHECK(failure.empty(), "Hotlane failed to run earlier operations: ", failure);
  }

  // The part of the filter that depends on more than the call. Null lets it through.
  const char* refusal_of(const Call& call, Plan* plan, c10::Stream stream) {
    if (!state.pause.empty()) return state.pause.c_str();
    // Who runs a call depends on the load, so its last bits could differ from run to run.
    if (at::globalContext().deterministicAlgorithms()) return "deterministic mode";
    if (call.refusal != nullptr) return call.refusal;
    for (const Call::Operand& operand : call.operands) {
      c10::StorageImpl* storage = storage_of(*operand.tensor);
      bool special = storage->has_mutable_data_ptr_check_ && !state.batch.holds(storage);
      if (special || (!state.exported.empty() && state.exported.count(storage) != 0)) {
        return "shared memory";
      }
      for (const Call::Operand& other : call.operands) {
        if (storage_of(*other.tensor) == storage && other.tensor->dtype() != operand.tensor->dtype()) {
          return "type";
        }
      }
    }
    if (plan == nullptr) return COLD;
    if (plan->largest > state.limit) return "size";
    plan->rehearse(call, number_of(stream.device()));
    if (!plan->refusal.empty()) return plan->refusal.c_str();
    return state.load.admits(stream) ? nullptr : LOAD;
  }

  // Makes way for PyTorch to run a call.
  void fall_back(Counts& counts, const char* reason) {
    counts.fall_back(reason);
    if (reason != COLD && reason != LOAD) {
      state.load.note_fallback(state.batch.calls(), std::string_view(reason) == "size");
    }
    flush();
  }

  static constexpr const char* COLD = "first call";
  static constexpr const char* LOAD = "load";

 private:
  Aftermath aftermath_;  // Before the lock, and so destroyed after it.
  std::lock_guard<std::mutex> lock_;
};

}  // namespace hotlane
