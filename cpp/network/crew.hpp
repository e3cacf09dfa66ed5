// Threads that share tasks of a few microseconds, which is too short to start or wake one for.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <future>
#include <thread>
#include <vector>

#include "network/kernel.hpp"

namespace ontonet {

// The caller works too, and waits only for tasks that a helper has begun. So on a busy machine it
// does nearly all of them itself, and loses little.
class Crew {
 public:
  using Task = std::function<void(int)>;  // must not throw

  explicit Crew(int threads) {
    for (int helper = 1; helper < threads; ++helper) {
      helpers_.push_back(std::async(std::launch::async, [this] {
        [[maybe_unused]] const FlushDenormals flushing;
        while (!dismissed_) {
          if (!work(false)) std::this_thread::yield();
        }
      }));
    }
  }

  int size() const { return 1 + static_cast<int>(helpers_.size()); }

  // Runs task(0) ... task(count - 1).
  void each(int count, const Task& task) {
    task_ = &task, unfinished_ = count;
    open_ = Range{0, count};
    while (unfinished_ > 0) {
      if (!work(true)) std::this_thread::yield();
    }
  }

 private:
  struct alignas(8) Range {
    std::int32_t first, end;
  };
  struct Dismissal {
    std::atomic<bool>& given;
    ~Dismissal() { given = true; }
  };

  // The caller takes from the front and helpers from the back, so data stays in one core's cache.
  bool work(bool front) {
    Range open = open_;
    do {
      if (open.first == open.end) return false;
    } while (!open_.compare_exchange_weak(open, {open.first + front, open.end - !front}));
    (*task_)(front ? open.first : open.end - 1);
    --unfinished_;
    return true;
  }

  const Task* task_ = nullptr;
  std::atomic<Range> open_ = Range{0, 0};
  std::atomic<int> unfinished_ = 0;
  std::atomic<bool> dismissed_ = false;
  std::vector<std::future<void>> helpers_;  // each joins its thread when destroyed,
  Dismissal dismissal_{dismissed_};         // which is after this is
};

}  // namespace ontonet
