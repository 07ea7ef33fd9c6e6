// What is built on the calls in mpi_calls.cpp.
#include "cluster/communicator.hpp"

#include <algorithm>
#include <new>
#include <string>

#include <tamarack/error.hpp>

namespace tamarack::internal {

void Communicator::collective_try(const std::function<void()>& step) const {
  if (size_ == 1) return step();
  enum Outcome : std::uint8_t { done, failed, misused };
  Outcome outcome = failed;
  std::string message;
  try {
    step();
    outcome = done;
  } catch (const UsageError& error) {
    outcome = misused;
    message = error.what();
  } catch (const std::bad_alloc&) {
    message = "out of memory";
  } catch (const std::exception& error) {
    message = error.what();
  }
  const auto first = static_cast<int>(least(outcome == done ? size_ : rank_));
  if (first == size_) return;

  Bytes report = pack(outcome, message);
  broadcast(report, first);
  Unpacker told(std::move(report));
  if (told.get<Outcome>() == misused) throw UsageError(told.get<std::string>());
  throw Error(told.get<std::string>());
}

Bytes Communicator::merge_all(Bytes own, const Merge& merge) const {
  if (size_ == 1) return own;
  HeldError error;
  int step = 1;
  for (; step < size_ && rank_ % (2 * step) == 0; step *= 2) {
    if (rank_ + step >= size_) continue;
    Bytes later = receive(rank_ + step);
    if (later.empty()) continue;
    error.attempt([&] { own = own.empty() ? std::move(later) : merge(std::move(own), std::move(later)); });
  }
  if (!is_root()) send(own, rank_ - step);
  error.share(*this);
  broadcast(own);
  return own;
}

}  // namespace tamarack::internal
