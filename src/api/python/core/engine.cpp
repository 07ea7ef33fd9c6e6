#include "api/python/core/engine.hpp"

#include <condition_variable>
#include <csignal>
#include <mutex>
#include <thread>

#include <nanobind/stl/string.h>
#include <tamarack/tamarack.h>

#include "checkpoint/progress_line.hpp"
#include "checkpoint/stop_request.hpp"
#include "core/kokkos.hpp"

#ifdef KOKKOS_ENABLE_OPENMP
#include <omp.h>
#endif

namespace tamarack::internal::python {
namespace {

/// How often a waiting caller looks for signals.
constexpr std::chrono::milliseconds tick{50};

int stated_threads = 0;

void start_kokkos() {
#ifdef KOKKOS_ENABLE_OPENMP
  if (stated_threads > 0) omp_set_num_threads(stated_threads);
#endif
  if (!Kokkos::is_initialized()) {
    if (tamarack_start() != TAMARACK_OK) throw Error(tamarack_message());
    return;
  }
  if (!runs_on_cpu) throw Error("a forked process cannot use its parent's GPU; start workers with the method 'spawn'");
#if defined(KOKKOS_ENABLE_OPENMP) && KOKKOS_VERSION < 30700
  Kokkos::OpenMP::impl_initialize(-1);
#endif
}

/// A caller and the engine's thread hand calls to each other. Each serves the other's while it waits for its own, so a
/// stream's generator may itself use a model.
class Engine {
 public:
  void run(const std::function<void()>& work) {
    const nb::gil_scoped_release released;
    std::unique_lock turn(turn_, std::defer_lock);
    while (!turn.try_lock_for(tick)) {
      const nb::gil_scoped_acquire held;
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
    }
    if (is_in_handler_) throw UsageError("a signal handler cannot call Tamarack while it is at work");
    start();
    std::exception_ptr raised;
    std::exception_ptr* const outer = std::exchange(raised_, &raised);
    Call call{work};
    hand_over(call, for_engine_, for_caller_, true);
    raised_ = outer;
    if (outer == nullptr) StopRequest::withdraw();
    attend(false);
    if (raised || call.error) std::rethrow_exception(raised ? raised : call.error);
  }

  void ask(const std::function<void()>& step) {
    const std::function<void()> guarded = [&] {
      const nb::gil_scoped_acquire held;
      try {
        step();
      } catch (const nb::python_error& error) {
        // The engine, and other ranks, know only our own errors. The caller gets Python's at the end.
        *raised_ = std::current_exception();
        throw Error(nb::str(error.value()).c_str());
      }
    };
    Call call{guarded};
    hand_over(call, for_caller_, for_engine_, false);
    if (call.error) std::rethrow_exception(call.error);
  }

  void draw(const std::string& bar) {
    const std::lock_guard lock(mutex_);
    bar_ = bar;
  }

  [[nodiscard]] bool has_started() const { return has_started_; }
  std::recursive_timed_mutex& turn() { return turn_; }

 private:
  struct Call {
    const std::function<void()>& body;
    std::exception_ptr error{};
    bool is_done = false;
  };

  void start() {
    if (!has_started_) {
      std::thread([this] {
        // Ctrl-C must not break off a read on this thread, or on those that it starts.
        sigset_t signals;
        sigemptyset(&signals);
        for (const int signal : {SIGINT, SIGTERM, SIGALRM, SIGCHLD}) sigaddset(&signals, signal);
        pthread_sigmask(SIG_BLOCK, &signals, nullptr);
        std::unique_lock lock(mutex_);
        while (true) {
          changed_.wait(lock, [this] { return for_engine_ != nullptr; });
          serve(for_engine_, lock);
        }
      }).detach();
      has_started_ = true;
    }
    if (has_kokkos_) return;
    const std::function<void()> body = start_kokkos;
    Call call{body};
    hand_over(call, for_engine_, for_caller_, false);
    if (call.error) std::rethrow_exception(call.error);
    has_kokkos_ = true;
  }

  void serve(Call*& slot, std::unique_lock<std::mutex>& lock) {
    Call& call = *std::exchange(slot, nullptr);
    lock.unlock();
    try {
      call.body();
    } catch (const std::exception&) {
      call.error = std::current_exception();
    }
    lock.lock();
    call.is_done = true;
    changed_.notify_all();
  }

  void hand_over(Call& call, Call*& theirs, Call*& own, bool attends) {
    std::unique_lock lock(mutex_);
    theirs = &call;
    changed_.notify_all();
    while (!call.is_done) {
      changed_.wait_for(lock, tick, [&] { return call.is_done || own != nullptr; });
      if (own != nullptr) {
        serve(own, lock);
      } else if (attends && !call.is_done) {
        lock.unlock();
        attend(true);
        lock.lock();
      }
    }
  }

  /// Draws the latest bar. With `listens` it runs Python's signal handlers, and stops the work if one raises.
  void attend(bool listens) {
    std::unique_lock lock(mutex_);
    const std::optional<std::string> bar = std::exchange(bar_, std::nullopt);
    lock.unlock();
    if (!bar && !listens) return;
    const nb::gil_scoped_acquire held;
    is_in_handler_ = true;
    try {
      if (bar) nb::module_::import_("tamarack._messages").attr("draw")(*bar);
      if (listens && PyErr_CheckSignals() != 0) throw nb::python_error();
    } catch (const nb::python_error&) {
      is_in_handler_ = false;
      if (!listens) throw;
      if (!*raised_) *raised_ = std::current_exception();
      StopRequest::raise();
    }
    is_in_handler_ = false;
  }

  // These belong to the caller whose turn it is.
  std::recursive_timed_mutex turn_;
  std::atomic<bool> has_started_ = false;
  bool has_kokkos_ = false;
  bool is_in_handler_ = false;
  std::exception_ptr* raised_ = nullptr;  ///< by Python, during the innermost call

  std::mutex mutex_;
  std::condition_variable changed_;
  Call* for_engine_ = nullptr;
  Call* for_caller_ = nullptr;
  std::optional<std::string> bar_;
};

/// Never destroyed, since its thread waits until the process ends.
Engine* engine = nullptr;

}  // namespace

void run_in_engine(const std::function<void()>& work) { engine->run(work); }
void run_in_caller(const std::function<void()>& step) { engine->ask(step); }

void bind_engine(nb::module_& module) {
  engine = new Engine;
  ProgressLine::draw = [](const std::string& bar) { engine->draw(bar); };
  module.def("set_threads", [](int count) {
    constexpr int most = 512;  // Kokkos's own limit
    if (count < 1 || count > most) throw UsageError("set_threads takes a number from 1 to " + std::to_string(most));
    if (engine->has_started()) throw UsageError("set_threads must come before the process first fits or loads a model");
    stated_threads = count;
  });
  // A fork waits for the call that is running, or the child would get that call's locks and half-made state.
  module.def("before_fork", [] { engine->turn().lock(); }, nb::call_guard<nb::gil_scoped_release>());
  module.def("after_fork_in_parent", [] { engine->turn().unlock(); });
  module.def("after_fork_in_child", [] { engine = new Engine; });
  // A daemon thread's fit must end before the libraries under it do.
  module.def(
      "before_exit",
      [] {
        std::unique_lock turn(engine->turn(), std::try_to_lock);
        while (!turn.owns_lock() && !turn.try_lock_for(tick)) StopRequest::raise();
        turn.release();
      },
      nb::call_guard<nb::gil_scoped_release>());
}

}  // namespace tamarack::internal::python
