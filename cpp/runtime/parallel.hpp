// Threads start and end within a call: a pool that outlives it would hang after fork().
#pragma once

#include <algorithm>
#include <future>
#include <vector>

#include "runtime/control.hpp"

namespace ontonet {

// Runs task(0) ... task(count - 1). The calling thread works too, and keeps polling.
template <class Task>
void parallel_for(const Context& context, int count, Task&& task) {
  if (std::min(context.threads, count) <= 1) {
    for (int index = 0; index < count; ++index) task(index);
    return;
  }
  std::atomic<int> next = 0;
  auto cancelling = [&](auto&& step) {
    try {
      step();
    } catch (...) {
      next = count;
      context.control.cancelled = true;
      throw;
    }
  };
  auto work = [&] {
    cancelling([&] {
      for (int index; (index = next++) < count;) task(index);
    });
  };
  std::vector<std::future<void>> helpers;  // each joins its thread when destroyed
  cancelling([&] {
    for (int helper = 1; helper < std::min(context.threads, count); ++helper) {
      helpers.push_back(std::async(std::launch::async, work));
    }
    work();
    for (auto& helper : helpers) {
      while (helper.wait_for(std::chrono::milliseconds(20)) != std::future_status::ready) {
        context.control.interrupted();
      }
      helper.get();
    }
  });
}

// Runs task(begin, end) over blocks whose bounds do not depend on the number of threads.
template <class Task>
void parallel_blocks(const Context& context, int count, int block, Task&& task) {
  parallel_for(context, (count + block - 1) / block,
               [&](int index) { task(index * block, std::min(count, (index + 1) * block)); });
}

// Concatenates, in order, what task(begin, end, found) appends for each block.
template <class Item, class Task>
std::vector<Item> parallel_collect(const Context& context, int count, int block, Task&& task) {
  std::vector<Item> all;
  if (context.threads <= 1 || count <= block) {
    task(0, count, all);
    return all;
  }
  std::vector<std::vector<Item>> parts((count + block - 1) / block);
  parallel_blocks(context, count, block, [&](int begin, int end) {
    std::vector<Item> found;
    task(begin, end, found);
    parts[begin / block] = std::move(found);
  });
  std::size_t total = 0;
  for (const auto& part : parts) total += part.size();
  all.reserve(total);
  for (const auto& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

}  // namespace ontonet
