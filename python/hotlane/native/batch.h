// Calls that have returned to their callers, but have not been launched.
//
// The batch holds their storages, so that PyTorch's allocator cannot reuse them. After the launch
// they are as safe as any kernel's operands, since the allocator reuses memory in stream order.
//
// It also seals them: code that takes a pointer without passing the dispatcher or a barrier then
// gets an exception, where it would otherwise see memory that has not been written. PyTorch has no
// call that unseals a storage, which is why the extension is compiled without access control.
//
// In a backward pass only pointers for writing are refused. Autograd itself takes one for reading
// when a gradient crosses streams, to name the memory to the allocator. So it is under a profiler
// that records shapes, which takes one of every operand.
#pragma once

#include <ATen/record_function.h>
#include <c10/util/flat_hash_map.h>

#include <string>
#include <vector>

#include "call.h"
#include "driver.h"

namespace torch::autograd {
TORCH_API int get_current_graph_task_id();  // Its header is slow to compile.
}

namespace hotlane {

// Dropping a storage may take Python's lock, so these are dropped after ours has been released.
using Released = std::vector<c10::Storage>;

inline int64_t number_of(c10::Device device) { return device.is_cpu() ? CPU : device.index(); }

class Batch {
 public:
  int64_t runs = 0;

  int64_t calls() const { return count_; }
  bool empty() const { return count_ == 0; }
  bool full() const { return count_ >= MAX_CALLS || new_bytes_ >= MAX_NEW_BYTES; }
  bool holds(c10::StorageImpl* storage) const { return numbers_.count(storage) != 0; }
  bool looks_up() const { return looks_up_; }
  c10::Stream stream() const { return stream_; }

  // A batch has one stream, and sees each storage as one type.
  bool takes(const Call& call, c10::Stream stream) const {
    for (const Call::Operand& operand : call.operands) {
      auto found = numbers_.find(storage_of(*operand.tensor));
      if (found != numbers_.end() && held_[found->second].type != operand.tensor->dtype()) {
        return false;
      }
    }
    return empty() || stream == stream_;
  }

  // The storage of a recent result that has been dropped, if one has this size. Java never touches
  // the memory of such a result, so a new one can have it, and the allocator is spared two calls.
  c10::Storage recycle(size_t bytes, c10::Stream stream) {
    size_t oldest = made_.size() - std::min(made_.size(), RECYCLED_WITHIN);
    for (size_t i = made_.size(); stream == stream_ && i-- > oldest;) {
      c10::Storage& storage = held_[made_[i]].storage;
      if (storage.nbytes() == bytes && storage.storage_impl_.is_uniquely_owned()) {
        numbers_.erase(storage.unsafeGetStorageImpl());
        made_.erase(made_.begin() + i);
        return std::move(storage);
      }
    }
    return {};
  }

  // Other threads may rightly read an operand meanwhile, or use the rest of a storage of which a part
  // is written, and then it must not be sealed. Returns whether all that the call writes is sealed.
  bool add(Call& call, c10::ArrayRef<at::Tensor> results, c10::Stream stream, bool many_threads) {
    bool readable = torch::autograd::get_current_graph_task_id() != -1 || are_operands_recorded();
    bool sealed = true;
    stream_ = stream;
    looks_up_ |= call.traits.looks_up;
    for (const Call::Operand& operand : call.operands) {
      int64_t number = call.words[operand.storage_word] = hold(*operand.tensor);
      held_[number].used = true;
      if (!many_threads) seal(*storage_of(*operand.tensor), readable);
    }
    calls_.append(call.words.begin(), call.words.end());
    calls_.push_back(int64_t(results.size()));
    for (const at::Tensor& result : results) {
      const c10::TensorImpl& tensor = *result.unsafeGetTensorImpl();
      int64_t number = hold(tensor);
      if (!call.traits.in_place) {
        new_bytes_ += storage_of(tensor)->nbytes();
        made_.push_back(number);
      }
      Held& held = held_[number];
      if (many_threads && call.traits.in_place && !held.written && tensor.numel_ < held.elements) {
        sealed = false;
      } else {
        seal(*storage_of(tensor), readable);
      }
      held.written = true;
      calls_.push_back(number);
      append_layout(calls_, tensor, tensor.storage_offset());
    }
    count_++;
    return sealed;
  }

  // Launches the calls in their stream; on the CPU, runs them. Returns what went wrong, if anything
  // did; the storages that should have been written then stay sealed.
  std::string run(Released& released) {
    if (empty()) return "";
    std::string failure;
    try {
      c10::Device device = stream_.device();
      void* stream = device.is_cpu() ? nullptr : driver_of(device).getStreamNativeHandle(stream_);
      describe();
      if (const char* reply = call_java(RUN_BATCH, number_of(device), stream, words_, addresses_)) {
        failure = reply;
      }
    } catch (const std::exception& error) {
      failure = error.what();
    }
    for (Held& each : held_) {
      if (!each.storage) continue;
      c10::StorageImpl& storage = *each.storage.unsafeGetStorageImpl();
      if (failure.empty() || !each.written) {
        storage.throw_on_immutable_data_ptr_ = storage.throw_on_mutable_data_ptr_ = false;
        storage.refresh_has_data_ptr_check();
      } else {
        storage.release_data_and_set_meta_custom_data_ptr_error_msg_(
            "Hotlane failed to compute this tensor: " + failure);
      }
      released.push_back(std::move(each.storage));
    }
    held_.clear();
    made_.clear();
    numbers_.clear();
    calls_.clear();
    count_ = new_bytes_ = 0;
    looks_up_ = false;
    runs++;
    return failure;
  }

 private:
  static constexpr int64_t MAX_CALLS = 512;
  static constexpr int64_t MAX_NEW_BYTES = 32 << 20;
  static constexpr size_t RECYCLED_WITHIN = 24;

  // Any address but null would do for a storage that has been recycled.
  static constexpr int64_t NOWHERE = 256;

  struct Held {
    c10::Storage storage;  // Null once it has been recycled.
    caffe2::TypeMeta type;
    int64_t elements;
    bool used = false, written = false;
  };

  static bool are_operands_recorded() {
    auto callbacks = at::getStepCallbacksUnlessEmpty(at::RecordScope::FUNCTION);
    return callbacks && callbacks->needs_inputs_;
  }

  static void seal(c10::StorageImpl& storage, bool readable) {
    static constexpr std::string_view why =
        "Hotlane has yet to run operations on this tensor: call hotlane.flush() before passing it "
        "to code that takes its pointer";
    std::optional<std::string>& message = storage.get_extra_meta().custom_data_ptr_error_msg_;
    if (!message) message = why;
    storage.throw_on_immutable_data_ptr_ = !readable;
    storage.throw_on_mutable_data_ptr_ = storage.has_mutable_data_ptr_check_ = true;
  }

  int64_t hold(const c10::TensorImpl& tensor) {
    c10::StorageImpl* storage = storage_of(tensor);
    auto [place, is_new] = numbers_.emplace(storage, int64_t(held_.size()));
    if (is_new) {
      held_.push_back(
          {tensor.unsafe_storage(), tensor.dtype(), int64_t(storage->nbytes() / tensor.itemsize())});
    }
    return place->second;
  }

  // The addresses are apart from the rest, which Java may have seen before.
  void describe() {
    words_.assign({0, int64_t(held_.size())});
    addresses_.clear();
    for (const Held& each : held_) {
      c10::StorageImpl* storage = each.storage.unsafeGetStorageImpl();
      bool wanted = each.written && storage != nullptr && each.storage.use_count() > 1;
      words_.append({int64_t(each.type.toScalarType()), each.elements, wanted + 2 * each.used});
      addresses_.push_back(storage ? int64_t(storage->_mutable_data_ptr_no_checks().get()) : NOWHERE);
    }
    words_.push_back(count_);
    words_.append(calls_.begin(), calls_.end());
    words_[0] = int64_t(words_.size()) - 1;
  }

  std::vector<Held> held_;
  std::vector<int64_t> made_;  // The numbers of those that were made for its results.
  ska::flat_hash_map<c10::StorageImpl*, int64_t> numbers_;
  Words calls_, words_, addresses_;
  int64_t count_ = 0, new_bytes_ = 0;
  bool looks_up_ = false;
  c10::Stream stream_{c10::Stream::DEFAULT, c10::Device(c10::kCPU)};
};

}  // namespace hotlane
