#include "text/jinja/budget.h"

#include <utility>

#include "core/error.h"

namespace myna::jinja {
namespace {

constexpr int max_depth = 1000;              // Under 1 MB of stack.
constexpr std::size_t overhead_bytes = 128;  // Of a value on the heap, besides its contents.
constexpr std::size_t bytes_copied_per_step = 256;

thread_local Budget* current = nullptr;

}  // namespace

void Holder::keep() {
  if (!std::exchange(kept_, true)) current->kept_.push_back(shared_from_this());
}

Budget::Budget(const Limits& limits) : limits_(limits) { current = this; }

Budget::~Budget() {
  for (const auto& holder : kept_) holder->clear();
  kept_.clear();
  current = nullptr;
}

void Budget::spend(std::size_t steps) {
  if (current == nullptr) return;
  current->steps_ += static_cast<std::int64_t>(steps);
  require(current->steps_ <= current->limits_.steps, "rendering takes more than {} steps", current->limits_.steps);
}

void Budget::require_room(std::size_t count, std::size_t bytes_each) {
  const std::size_t limit = current->limits_.value_bytes;
  require(bytes_each == 0 || count <= limit / bytes_each, "a value or the output is larger than {} bytes", limit);
}

Allocation::Allocation() : budget_(current) {}

Allocation::Allocation(const Allocation& other) : budget_(current) {
  if (other.bytes_ > 0) resize(other.bytes_ - overhead_bytes);
}

Allocation::Allocation(Allocation&& other) noexcept : budget_(other.budget_), bytes_(std::exchange(other.bytes_, 0)) {}

Allocation& Allocation::operator=(Allocation other) noexcept {
  std::swap(budget_, other.budget_);
  std::swap(bytes_, other.bytes_);
  return *this;
}

Allocation::~Allocation() {
  if (budget_ != nullptr) budget_->live_bytes_ -= bytes_;
}

void Allocation::resize(std::size_t bytes) {
  if (budget_ == nullptr) return;
  Budget::require_room(bytes, 1);
  bytes += overhead_bytes;
  if (bytes > bytes_) Budget::spend((bytes - bytes_) / bytes_copied_per_step);
  budget_->live_bytes_ += bytes - std::exchange(bytes_, bytes);
  require(budget_->live_bytes_ <= budget_->limits_.live_bytes, "the values take more than {} bytes of memory",
          budget_->limits_.live_bytes);
}

Nesting::Nesting() {
  Budget::spend(1);
  require(current->depth_ < max_depth, "calls or values nest more than {} levels deep", max_depth);
  ++current->depth_;
}

Nesting::~Nesting() { --current->depth_; }

}  // namespace myna::jinja
