// Token check, search rate limit and fault queues.
#include "simulator/rpc_gate.hpp"

namespace ackline::sim {

void RpcGate::require_token(const std::string& token) {
  const std::lock_guard lock(mutex_);
  authorization_ = token.empty() ? "" : scheme_ + token;
}

bool RpcGate::admits(std::string_view authorization) const {
  const std::lock_guard lock(mutex_);
  return authorization_.empty() || authorization == authorization_;
}

void RpcGate::limit_searches(std::size_t per_minute) {
  const std::lock_guard lock(mutex_);
  searches_per_minute_ = per_minute;
  search_times_ns_.clear();
}

bool RpcGate::admit_search(std::int64_t now_ns) {
  constexpr std::int64_t minute_ns = 60'000'000'000;
  const std::lock_guard lock(mutex_);
  if (searches_per_minute_ == 0) return true;
  while (!search_times_ns_.empty() && search_times_ns_.front() + minute_ns <= now_ns) {
    search_times_ns_.pop_front();
  }
  if (search_times_ns_.size() >= searches_per_minute_) return false;
  search_times_ns_.push_back(now_ns);
  return true;
}

void RpcGate::add_fault(Method method, const Fault& fault) {
  const std::lock_guard lock(mutex_);
  methods_[static_cast<std::size_t>(method)].faults.push_back(fault);
}

void RpcGate::clear_faults() {
  const std::lock_guard lock(mutex_);
  for (MethodState& method : methods_) method.faults.clear();
  ++clearings_;
}

Fault RpcGate::begin_call(Method method) {
  const std::lock_guard lock(mutex_);
  auto& [faults, calls] = methods_[static_cast<std::size_t>(method)];
  ++calls;
  if (faults.empty() || faults.front().skip-- > 0) return {};
  Fault fault = faults.front();
  fault.clearings = clearings_;
  if (--faults.front().count == 0) faults.pop_front();
  return fault;
}

bool RpcGate::is_cleared(const Fault& fault) const {
  const std::lock_guard lock(mutex_);
  return fault.clearings != clearings_;
}

std::uint64_t RpcGate::calls(Method method) const {
  const std::lock_guard lock(mutex_);
  return methods_[static_cast<std::size_t>(method)].calls;
}

}  // namespace ackline::sim
