// What one call may use (threads, memory), and how it reports progress and is cancelled.
#pragma once

#include <functional>
#include <memory>

#include "beamstep/control.hpp"
#include "beamstep/data.hpp"

namespace beamstep::detail {

/// After this many multiply-adds, a call of Monitor::check() costs next to nothing.
constexpr int work_between_checks = 100'000;

/// A cheap handle. Copies belong to the same call, and may be used on any of its threads.
class Monitor {
 public:
  explicit Monitor(const Control& control);

  /// Throws once the call is cancelled. On the calling thread it also runs the progress callback
  /// when that is due. It costs about 30 ns, and must be reached at least every 100 ms.
  void check() const;
  /// Adds to the fraction done; 1 is all that this handle stands for.
  void advance(double fraction) const;
  /// Refuses a need above this handle's share of the memory limit.
  void require_memory(double bytes, const char* advice) const;

  bool has_memory(double bytes) const { return bytes <= memory_; }

  int threads() const { return threads_; }
  /// How many threads pay for themselves on `tasks` tasks of `work` multiply-adds in all.
  int workers_for(Index tasks, double work) const;
  /// The handle for a part worth `fraction` of this one, run beside `workers - 1` others.
  Monitor part(double fraction, int workers = 1) const;
  /// A handle that also calls `interrupt` whenever the progress callback would be due. What that
  /// throws ends the work on the new handle, but leaves this one usable. It reports no progress.
  Monitor interrupted_by(std::function<void()> interrupt) const;

  /// Calls task(item, worker) for each item, handed out in order, with worker < workers.
  /// The first exception stops the rest and is rethrown.
  template <class Task>
  void parallel_for(Index items, int workers, const Task& task) const {
    if (workers > 1 && items > 1) {
      run_threads(items, workers, std::cref(task));
    } else {
      for (Index item = 0; item < items; ++item) task(item, 0);
    }
  }

 private:
  struct Shared;
  void run_threads(Index items, int workers, const std::function<void(Index, int)>& task) const;

  std::shared_ptr<Shared> shared_;
  int threads_;
  double memory_;
  double worth_ = 1;
};

}  // namespace beamstep::detail
