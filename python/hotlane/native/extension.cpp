// The functions that _extension.py calls through ctypes. Those that return a text return what went
// wrong or null, unless they say otherwise; it lasts until the thread's next call.
#include "driver.h"

#include <sstream>

#include "unboxed.h"
#include "views.h"

using namespace hotlane;

namespace {

const char* reply(std::string text) {
  thread_local std::string kept;
  kept = std::move(text);
  return kept.empty() ? nullptr : kept.c_str();
}

template <class Work>
const char* attempt(Work work) {
  try {
    work();
    return nullptr;
  } catch (const c10::Error& error) {
    return reply(error.what_without_backtrace());
  } catch (const std::exception& error) {
    return reply(error.what());
  }
}

// Kernels stay for good: taking one away is not safe while another thread dispatches.
void keep(c10::RegistrationHandleRAII handle) {
  static auto& handles = *new std::vector<c10::RegistrationHandleRAII>;
  handles.push_back(std::move(handle));
}

void put(const c10::OperatorName& name, c10::DispatchKey key, c10::KernelFunction kernel) {
  keep(c10::Dispatcher::singleton().registerImpl(name, key, std::move(kernel), std::nullopt, nullptr,
                                                 "hotlane"));
}

// Whether it only ever calls other operations. A few do so on some devices alone.
bool is_taken_apart(const c10::OperatorHandle& op) {
  using K = c10::DispatchKey;
  return op.hasKernelForDispatchKey(K::CompositeImplicitAutograd) && !op.hasKernelForDispatchKey(K::CPU) &&
         !op.hasKernelForDispatchKey(K::CUDA);
}

std::atomic<bool> has_new_operations{true};

// It is called under the dispatcher's lock, and before an operation has its kernels.
struct NewOperations final : c10::OpRegistrationListener {
  void onOperatorRegistered(const c10::OperatorHandle&) override { has_new_operations = true; }
  void onOperatorDeregistered(const c10::OperatorHandle&) override {}
};

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

// Lets an operation that touches no tensor's memory itself pass GUARD.
const char* hotlane_allow(const char* name, const char* overload) {
  return attempt([&] { put({name, overload}, GUARD, allow_for({name, overload})); });
}

// Serves an operation by an entry of the table in Java, whose kind it is given.
const char* hotlane_claim(const char* name, const char* overload, int64_t number, const char* kind) {
  return attempt([&] {
    c10::OperatorHandle op = c10::Dispatcher::singleton().findSchemaOrThrow(name, overload);
    std::string_view is = kind;
    Traits traits{number, op.schema().is_mutable(), is == "pointwise",
                  is == "product" || is == "lookup" || is == "composite", is == "lookup"};
    c10::DispatchKey key = is == "composite" ? GUARD : BELOW;
    auto serve = std::make_unique<Serve>(traits, key, state.counts[op.operator_name()]);
    put(op.operator_name(), key, kernel_for(op, std::move(serve)));
    if (key != GUARD) put(op.operator_name(), GUARD, c10::KernelFunction::makeFallthrough());
  });
}

// Makes every operation that is neither allowed nor claimed run the batch first, inside a block.
const char* hotlane_install(JavaFunction function) {
  return attempt([&] {
    java_function = function;
    FlushingDriver::install(flush_any_block);
    c10::Dispatcher& dispatcher = c10::Dispatcher::singleton();
    keep(dispatcher.registerFallback(GUARD, c10::KernelFunction::makeFromBoxedFunction<&guard>(),
                                     "hotlane"));
    keep(dispatcher.addRegistrationListener(std::make_unique<NewOperations>()));
  });
}

// The same in the threads that are outside any block, for the operations that there are by now.
const char* hotlane_cover() {
  return attempt([] {
    if (!has_new_operations.exchange(false)) return;
    c10::Dispatcher& dispatcher = c10::Dispatcher::singleton();
    for (const c10::OperatorName& name : dispatcher.getAllOpNames()) {
      std::optional<c10::OperatorHandle> op = dispatcher.findSchema(name);
      if (op && !op->hasKernelForDispatchKey(GUARD) && !op->hasKernelForDispatchKey(BELOW) &&
          !is_taken_apart(*op)) {
        put(name, BELOW, flush_first_for(name));
      }
    }
  });
}

void hotlane_set_fault_word(int64_t device, c10::TensorImpl* word) {
  Locked locked;
  state.fault_words[device] = at::Tensor(c10::intrusive_ptr<c10::TensorImpl>::reclaim_copy(word));
}

void hotlane_configure(int64_t device, int64_t limit, int64_t open_blocks) {
  state.device = device == CPU ? c10::Device(c10::kCPU) : c10::Device(c10::kCUDA, device);
  Locked locked;
  state.load = {};
  state.limit = limit;
  state.open_blocks = int(open_blocks);
}

// Turns GUARD on or off in this thread, and returns whether it was on.
int64_t hotlane_switch(int64_t on) {
  bool was_on = c10::impl::tls_is_dispatch_key_included(GUARD);
  c10::impl::tls_set_dispatch_key_included(GUARD, on != 0);
  return was_on;
}

const char* hotlane_flush() {
  return attempt([] { Locked().flush(); });
}

// Runs the batch and then serves nothing, for the reason given; or, with none, serves again.
const char* hotlane_pause(const char* reason) {
  return attempt([&] {
    Locked locked;
    state.pause = reason;
    locked.flush();
  });
}

void hotlane_forget_plans() {
  Locked locked;
  state.plans.clear();
}

// From now on, calls on this tensor's storage run in PyTorch.
void hotlane_export(c10::TensorImpl* tensor) {
  if (!tensor->has_storage()) return;
  Locked locked;
  for (auto each = state.exported.begin(); each != state.exported.end();) {
    each = each->second.expired() ? state.exported.erase(each) : std::next(each);
  }
  state.exported.emplace(storage_of(*tensor), tensor->storage().getWeakStorageImpl());
}

// The child of a fork has no JVM, and perhaps not the thread that held the mutex.
void hotlane_forked() {
  new (&state.mutex) std::mutex;
  new (&state.batch) Batch;
  state.pause = "forked process";
  c10::impl::tls_set_dispatch_key_included(GUARD, false);
}

// Returns the number of batches, and then lines of operation, count and reason (none if served).
const char* hotlane_counts(int64_t reset) {
  Locked locked;
  std::ostringstream text;
  text << state.batch.runs;
  for (auto& [name, counts] : state.counts) {
    if (counts.served > 0) text << '\n' << name << '\t' << counts.served << '\t';
    if (reset) counts.served = 0;
    for (auto& [reason, count] : counts.fallbacks) {
      if (count > 0) text << '\n' << name << '\t' << count << '\t' << reason.substr(0, reason.find('\n'));
      if (reset) count = 0;
    }
  }
  if (reset) state.batch.runs = 0;
  return reply(text.str());
}

}  // extern "C"
#pragma GCC visibility pop
