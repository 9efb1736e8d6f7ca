// One call from the dispatcher's stack, as words for Java and as a key for what is known of it.
#pragma once

#include <ATen/core/TensorBody.h>
#include <ATen/core/ivalue.h>
#include <c10/core/DefaultDtype.h>

#include <cmath>
#include <cstring>

#include "java.h"

namespace hotlane {

// What the table in Java and the schema say of an operation.
struct Traits {
  int64_t number = -1;
  bool in_place = false;
  bool pointwise = false;
  bool large_operands = false;
  bool looks_up = false;
};

inline bool is_supported(c10::ScalarType type) {
  using T = c10::ScalarType;
  return type == T::Float || type == T::BFloat16 || type == T::Half || type == T::Double ||
         type == T::Long || type == T::Int || type == T::Char || type == T::Byte || type == T::Bool;
}

// From the first element to just past the last.
inline int64_t span(const c10::TensorImpl& tensor) {
  c10::IntArrayRef sizes = tensor.sizes(), strides = tensor.strides();
  int64_t span = 1;
  for (size_t dim = 0; dim < sizes.size(); dim++) span += (sizes[dim] - 1) * strides[dim];
  return span;
}

inline c10::StorageImpl* storage_of(const c10::TensorImpl& tensor) {
  return tensor.unsafe_storage().unsafeGetStorageImpl();
}

// Everything that follows a tensor's storage number.
inline void append_layout(Words& words, const c10::TensorImpl& tensor, int64_t offset) {
  c10::IntArrayRef sizes = tensor.sizes(), strides = tensor.strides();
  size_t start = words.size(), rank = sizes.size();
  words.resize_for_overwrite(start + 3 + 2 * rank);
  int64_t* to = words.data() + start;
  to[0] = int64_t(tensor.dtype().toScalarType());
  to[1] = offset;
  to[2] = int64_t(rank);
  for (size_t dim = 0; dim < rank; dim++) {
    to[3 + dim] = sizes[dim];
    to[3 + rank + dim] = strides[dim];
  }
}

// The keys of tensors that are more than their memory. Not every PyTorch has named tensors.
template <class Key = c10::DispatchKey>
constexpr c10::DispatchKeySet lazy_view_keys() {
  c10::DispatchKeySet keys{Key::Conjugate, Key::Negative, Key::ZeroTensor};
  if constexpr (requires { Key::Named; }) keys = keys.add(Key::Named);
  return keys;
}

// Why Hotlane cannot take a tensor, or null.
inline const char* refusal_of(const c10::TensorImpl& tensor, c10::Device device) {
  constexpr c10::DispatchKeySet lazy_views = lazy_view_keys();
  if (!tensor.has_storage() || !tensor.key_set().has(c10::DispatchKey::Dense) ||
      tensor.key_set().has_any(lazy_views) || tensor.is_python_dispatch()) {
    return "layout";
  }
  if (tensor.device() != device) return "device";
  if (!is_supported(tensor.dtype().toScalarType())) return "type";
  if (tensor.numel() == 0) return "empty";
  // Memory that came from NumPy, a file or another process, or went to NumPy, cannot be resized.
  if (!storage_of(tensor)->resizable()) return "shared memory";
  int64_t elements = int64_t(storage_of(tensor)->nbytes() / tensor.itemsize());
  if (tensor.dim() > 8 || elements > INT32_MAX || tensor.numel() > INT32_MAX) return "size";
  return tensor.storage_offset() + span(tensor) > elements ? "layout" : nullptr;
}

class Call {
 public:
  struct Operand {
    c10::TensorImpl* tensor;
    size_t storage_word;
  };

  const Traits& traits;

  // The operation and its arguments. The batch fills in the numbers of the storages.
  Words words;

  // Calls with equal keys get the same errors from PyTorch, or results of the same layout.
  Words key;

  c10::SmallVector<Operand, 4> operands;

  // Why this call must run in PyTorch, or null.
  const char* refusal = nullptr;

  Call(const Traits& traits, c10::ArrayRef<c10::IValue> arguments, c10::Device device, int64_t limit)
      : traits(traits), device_(device), limit_(limit) {
    key.append({device.index(), traits.in_place, int64_t(c10::get_default_dtype_as_scalartype())});
    both({traits.number, int64_t(arguments.size())});
    for (const c10::IValue& argument : arguments) add(argument);
    if (operands.empty()) refuse("arguments");
    if (traits.in_place && refusal == nullptr) check_overlap();
  }

 private:
  void refuse(const char* reason) {
    if (refusal == nullptr) refusal = reason;
  }

  void both(std::initializer_list<int64_t> more) {
    for (int64_t word : more) {
      words.push_back(word);
      key.push_back(word);
    }
  }

  void add(const c10::IValue& argument) {
    if (argument.isTensor()) {
      add_tensor(argument.toTensor());
    } else if (argument.isNone()) {
      both({NONE});
    } else if (argument.isInt() || argument.isDouble() || argument.isBool()) {
      add_number(argument.toScalar());
    } else if (argument.isString()) {
      both({TEXT, int64_t(argument.toStringView().size())});
      for (unsigned char character : argument.toStringView()) both({character});
    } else if (argument.isDevice()) {
      if (argument.toDevice() != device_) refuse("device");
      both({NONE});
    } else if (argument.isList()) {
      both({LIST, int64_t(argument.toListRef().size())});
      for (const c10::IValue& item : argument.toListRef()) add(item);
    } else {
      refuse("arguments");
    }
  }

  void add_tensor(const at::Tensor& argument) {
    c10::TensorImpl& tensor = *argument.unsafeGetTensorImpl();
    if (!argument.defined()) return both({NONE});
    if (tensor.is_wrapped_number()) return add_wrapped(tensor);
    if (const char* reason = refusal_of(tensor, device_)) return refuse(reason);
    if (tensor.numel() > limit_ && !traits.large_operands) return refuse("size");
    both({TENSOR, 0});
    operands.push_back({&tensor, words.size() - 1});
    append_layout(words, tensor, tensor.storage_offset());
    append_layout(key, tensor, 0);
  }

  // A Python number, which PyTorch has put in a tensor.
  void add_wrapped(const c10::TensorImpl& tensor) {
    if (!tensor.is_cpu() || tensor.is_python_dispatch()) return refuse("arguments");
    switch (tensor.dtype().toScalarType()) {
      case c10::ScalarType::Double: return add_number(*static_cast<const double*>(tensor.data()));
      case c10::ScalarType::Long: return add_number(*static_cast<const int64_t*>(tensor.data()));
      case c10::ScalarType::Bool: return add_number(*static_cast<const bool*>(tensor.data()));
      default: refuse("type");
    }
  }

  // Beside floating-point tensors, only the sign of a number that every type holds can matter to
  // the key. So a learning rate that changes at every step does not make its calls new.
  void add_number(const c10::Scalar& number) {
    constexpr double largest_half = 65504;
    double real = number.toDouble();
    Tag tag = number.isFloatingPoint() ? REAL : number.isBoolean() ? BOOL : INTEGER;
    int64_t word;
    if (tag == REAL) {
      std::memcpy(&word, &real, sizeof word);
    } else {
      word = number.toLong();
    }
    words.append({tag, word});
    bool by_sign = traits.pointwise && std::abs(real) <= largest_half && !operands.empty() &&
                   c10::isFloatingType(operands[0].tensor->dtype().toScalarType());
    key.append({tag, by_sign, by_sign ? (real > 0) - (real < 0) : word});
  }

  // What an operand that overlaps the target means, or whether it is an error, is PyTorch's to say.
  void check_overlap() {
    const c10::TensorImpl& target = *operands[0].tensor;
    for (const Operand& operand : operands) {
      const c10::TensorImpl& other = *operand.tensor;
      if (storage_of(other) != storage_of(target)) continue;
      bool same = other.storage_offset() == target.storage_offset() &&
                  other.sizes() == target.sizes() && other.strides() == target.strides();
      bool apart = other.storage_offset() >= target.storage_offset() + span(target) ||
                   target.storage_offset() >= other.storage_offset() + span(other);
      if (!same && !apart) refuse("overlap");
    }
  }

  c10::Device device_;
  int64_t limit_;
};

}  // namespace hotlane
