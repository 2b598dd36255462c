#include "support/monitor.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include "support/checks.hpp"

namespace beamstep::detail {
namespace {

using Clock = std::chrono::steady_clock;
constexpr std::chrono::milliseconds callback_interval{50};
constexpr double whole = 1e15;  // progress is counted in integers, which add atomically
// Starting and joining a thread costs about as much as a million multiply-adds.
constexpr double least_work_per_thread = 2e6;
constexpr int most_threads = 1024;

}  // namespace

struct Monitor::Shared {
  std::function<bool(double)> progress;
  std::thread::id caller = std::this_thread::get_id();
  Clock::time_point next_callback = Clock::now() + callback_interval;
  std::atomic<long long> done{0};
  std::atomic<bool> stopping{false};
  std::mutex mutex;
  std::exception_ptr cause;

  void stop() {
    const std::lock_guard lock(mutex);
    if (!cause) cause = std::current_exception();
    stopping = true;
  }
};

Monitor::Monitor(const Control& control)
    : shared_(std::make_shared<Shared>()),
      threads_(control.threads),
      memory_(static_cast<double>(control.memory_limit)) {
  require(control.threads >= 0, "threads must not be negative, but is ", control.threads);
  if (threads_ == 0) threads_ = static_cast<int>(std::thread::hardware_concurrency());
  threads_ = std::clamp(threads_, 1, most_threads);
  shared_->progress = control.progress;
}

void Monitor::check() const {
  Shared& shared = *shared_;
  if (shared.stopping.load(std::memory_order_relaxed)) throw Cancelled();
  if (!shared.progress || std::this_thread::get_id() != shared.caller) return;
  if (Clock::now() < shared.next_callback) return;
  if (!shared.progress(std::min(1.0, static_cast<double>(shared.done) / whole))) throw Cancelled();
  shared.next_callback = Clock::now() + callback_interval;
}

void Monitor::advance(double fraction) const {
  if (worth_ > 0) shared_->done += static_cast<long long>(fraction * worth_ * whole);
}

void Monitor::require_memory(double bytes, const char* advice) const {
  constexpr double megabyte = 1 << 20;
  if (bytes > memory_) {
    refuse("this request needs at least ", std::llround(std::min(bytes / megabyte, 1e18)),
           " MiB of memory, and may use ", std::llround(memory_ / megabyte), " MiB: ", advice);
  }
}

int Monitor::workers_for(Index tasks, double work) const {
  const double useful = std::min(static_cast<double>(tasks), work / least_work_per_thread);
  return static_cast<int>(std::clamp(useful, 1.0, static_cast<double>(threads_)));
}

Monitor Monitor::part(double fraction, int workers) const {
  Monitor result = *this;
  result.worth_ *= fraction;
  result.threads_ = std::max(1, threads_ / workers);
  result.memory_ /= workers;
  return result;
}

Monitor Monitor::interrupted_by(std::function<void()> interrupt) const {
  Monitor result = *this;
  result.shared_ = std::make_shared<Shared>();
  result.shared_->progress = [outer = *this, interrupt = std::move(interrupt)](double) {
    outer.check();
    interrupt();
    return true;
  };
  return result;
}

// Threads last only as long as the loop: a pool that outlived the call would hang after fork.
void Monitor::run_threads(Index items, int workers,
                          const std::function<void(Index, int)>& task) const {
  Shared& shared = *shared_;
  std::atomic<Index> next{0};
  std::mutex mutex;
  std::condition_variable changed;
  std::size_t finished = 0;

  const auto work = [&](int worker) {
    try {
      for (Index item = next++; item < items && !shared.stopping; item = next++) task(item, worker);
    } catch (...) {
      shared.stop();
    }
  };
  std::vector<std::thread> helpers;
  helpers.reserve(workers);
  for (int worker = 1; worker < std::min<Index>(workers, items); ++worker) {
    try {
      helpers.emplace_back([&, worker] {
        work(worker);
        const std::lock_guard lock(mutex);
        ++finished;
        changed.notify_one();
      });
    } catch (const std::system_error&) {
      break;  // the system has no more threads to give, so fewer do the same work
    }
  }
  work(0);

  // Only this thread may run the callback, so it stays awake until the helpers are done.
  const auto helpers_done = [&] {
    std::unique_lock lock(mutex);
    return changed.wait_for(lock, callback_interval, [&] { return finished == helpers.size(); });
  };
  while (!helpers_done()) {
    try {
      check();
    } catch (...) {
      shared.stop();
    }
  }
  for (std::thread& helper : helpers) helper.join();
  if (shared.stopping) {
    const std::lock_guard lock(shared.mutex);
    std::rethrow_exception(shared.cause);
  }
}

}  // namespace beamstep::detail
