// Time limits, work budgets and interruption.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <thread>
#include <utility>

namespace ontonet {

using Clock = std::chrono::steady_clock;

inline double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

// Shared by every thread of one call. Only the thread that made it runs `poll`, which may throw.
class Control {
 public:
  using Poll = std::function<void(const Control&)>;
  explicit Control(Poll poll = {}) : poll_(std::move(poll)) {}

  // Polls when that is due, and tells whether the call was abandoned.
  bool interrupted() {
    if (poll_ && std::this_thread::get_id() == owner_ && seconds() > next_poll_) {
      poll_(*this);
      next_poll_ = seconds() + kPollSeconds;
    }
    return cancelled.load(std::memory_order_relaxed);
  }

  double seconds() const { return seconds_since(start_); }

  std::atomic<bool> cancelled = false;
  std::atomic<int> done = 0;  // scenes finished
  std::atomic<double> violation = std::numeric_limits<double>::quiet_NaN();

 private:
  static constexpr double kPollSeconds = 0.05;
  Poll poll_;
  std::thread::id owner_ = std::this_thread::get_id();
  Clock::time_point start_ = Clock::now();
  double next_poll_ = kPollSeconds;
};

// The settings of one solve.
struct Context {
  Control& control;
  int threads = 1;
  double tolerance = 0;  // absolute; 0 leaves each term its own
  double time_limit = std::numeric_limits<double>::infinity();
  double effort = 1;  // scales every budget
  Clock::time_point start = std::isinf(time_limit) ? Clock::time_point() : Clock::now();

  bool expired() const {
    return control.interrupted() || (!std::isinf(time_limit) && seconds_since(start) >= time_limit);
  }
  std::int64_t work(double units) const {
    return static_cast<std::int64_t>(std::min(units * effort, 1e18));
  }
  void report(double violation) const {
    control.violation.store(violation, std::memory_order_relaxed);
  }
  Context serial() const { return {control, 1, tolerance, time_limit, effort, start}; }
};

// Counts work, so that an answer depends on neither the machine nor its load.
// A unit is about one evaluation of one term.
class Budget {
 public:
  Budget(const Context& context, std::int64_t units) : context_(context), left_(units) {}

  // False once the budget or the time has run out.
  bool spend(std::int64_t units) {
    left_ -= units;
    if ((unclocked_ += units) > kUnitsPerClock) {
      unclocked_ = 0;
      if (context_.expired()) left_ = -1;
    }
    return left_ >= 0;
  }
  bool exhausted() const { return left_ < 0; }
  std::int64_t left() const { return left_; }

 private:
  static constexpr std::int64_t kUnitsPerClock = 20'000;
  const Context& context_;
  std::int64_t left_;
  std::int64_t unclocked_ = 0;
};

}  // namespace ontonet
