// The part of the filter that depends on what the program has been doing.
//
// A launch of the worker costs more than one of PyTorch's, so it must stand for several. Nor does
// it gain anything while the card is busy with large operations, since the host then has time to
// spare. After either sign, calls are left to PyTorch until enough in a row could have been served.
#pragma once

#include "driver.h"

namespace hotlane {

class Load {
 public:
  // PyTorch is about to run a call, which ends a batch of this many.
  void note_fallback(int64_t batched, bool is_large) {
    if (batched > 0) short_batches_ = batched < WORTH_A_LAUNCH ? short_batches_ + 1 : 0;
    after_large_ |= is_large;
    if (is_large || awaited_ > 0 || short_batches_ >= MAX_SHORT_BATCHES) {
      awaited_ = RUN;
      short_batches_ = 0;
    }
  }

  // Among large operations a call is not even looked at, but for its size.
  bool skips() const { return after_large_ && awaited_ > 1; }

  void note_skipped(bool is_large) {
    if (is_large) return note_fallback(0, true);
    if (awaited_ > 1) awaited_--;
  }

  // For a call that could be served.
  bool admits(c10::Stream stream) {
    if (awaited_ == 0) return true;
    if (--awaited_ > 0) return false;
    c10::Device device = stream.device();
    after_large_ = after_large_ && !device.is_cpu() && !driver_of(device).queryStream(stream);
    awaited_ = after_large_ ? RUN : 0;
    return !after_large_;
  }

 private:
  static constexpr int WORTH_A_LAUNCH = 4, MAX_SHORT_BATCHES = 16, RUN = 10;

  int short_batches_ = 0, awaited_ = 0;
  bool after_large_ = false;
};

}  // namespace hotlane
