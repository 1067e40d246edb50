#include "nn/sequence_state.h"

#include <algorithm>

#include "core/error.h"

namespace myna {

std::size_t StateLayout::cache_bytes(const Ops& ops, const CacheSize& size) const {
  std::size_t bytes = 0;
  for (const PagedGroup& group : groups) bytes += ops.cache_bytes(group.shape(size));
  return bytes;
}

StatePool::StatePool(Ops& ops, const StateLayout& layout, const CacheSize& size)
    : layout_(layout), rewind_(size.rewind) {
  for (const PagedGroup& group : layout.groups) pages_.push_back(std::make_shared<KvCache>(ops, group.shape(size)));
}

std::shared_ptr<const RecurrentState> StatePool::new_state(Ops& ops, int original) {
  auto place = std::ranges::find_if(states_, [](const auto& state) { return state.expired(); });
  if (place == states_.end()) place = states_.emplace(place);
  const auto number = static_cast<int>(place - states_.begin());
  auto state = std::make_shared<const RecurrentState>(RecurrentState{copy_state(ops, {original, number}), number});
  *place = state;
  return state;
}

Tensor StatePool::copy_state(Ops& ops, CacheCopy copy) {
  if (layout_.recurrent_floats == 0) return {};
  if (copy.to >= std::ssize(values_)) values_.resize(copy.to + 1);
  Buffer& values = values_[copy.to];
  if (copy.from < 0 || values.empty()) values = ops.zeros(1, layout_.recurrent_floats);
  if (copy.from >= 0 && copy.from != copy.to) ops.copy(values_[copy.from], values);
  return values;
}

SequenceState::SequenceState(Ops& ops, const StateLayout& layout, const CacheSize& size)
    : pool_(std::make_shared<StatePool>(ops, layout, size)) {
  for (int group = 0; group < std::ssize(layout.groups); ++group) groups_.push_back({KvSequence(pool_->pages(group))});
}

SequenceState SequenceState::assembled(Ops& ops, int length, std::vector<Group> groups, Tensor recurrent) const {
  SequenceState state;
  state.pool_ = pool_;
  state.groups_ = std::move(groups);
  state.length_ = length;
  if (recurrent.empty()) return state;
  state.recurrent_ = pool_->new_state(ops, -1);
  ops.copy(recurrent, state.recurrent_->values);
  return state;
}

bool SequenceState::has_room(int tokens) const {
  return std::ranges::all_of(groups_, [tokens](const Group& group) {
    return group.pages.pages_needed(tokens) <= group.pages.cache().free_pages();
  });
}

void SequenceState::forget() {
  for (std::size_t i = 0; i < groups_.size(); ++i) {
    auto& [pages, forgotten] = groups_[i];
    const int more = pool_->layout().groups[i].form.forgettable(length_ - pool_->rewind()) - forgotten;
    if (more <= 0) continue;
    pages.drop_first_pages(more / kPageTokens);
    forgotten += more;
  }
}

int SequenceState::earliest() const {
  if (recurrent_) return length_;
  int least = 0;
  for (std::size_t i = 0; i < groups_.size(); ++i) {
    const PagedForm& form = pool_->layout().groups[i].form;
    if (groups_[i].forgotten > 0) least = std::max(least, groups_[i].forgotten + (form.is_chunked ? 0 : form.window));
  }
  return least;
}

void SequenceState::truncate(int length) {
  require(length == 0 || length >= earliest(), "a state of {} tokens cannot be cut back to {}", length_, length);
  restore(length, length == 0 ? nullptr : recurrent_);
}

void SequenceState::restore(int length, std::shared_ptr<const RecurrentState> then) {
  for (auto& [pages, forgotten] : groups_) {
    if (length == 0) forgotten = 0;
    pages.truncate(length - forgotten);
  }
  recurrent_ = std::move(then);
  length_ = length;
}

}  // namespace myna
