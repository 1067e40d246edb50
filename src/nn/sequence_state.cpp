#include "nn/sequence_state.h"

#include <algorithm>

#include "core/error.h"

namespace myna {

StatePool::StatePool(Ops& ops, const StateLayout& layout, const CacheSize& size)
    : layout_(layout), rewind_(size.rewind) {
  for (const PagedGroup& group : layout.groups) pages_.push_back(std::make_shared<KvCache>(ops, group.shape(size)));
}

Buffer StatePool::copy_values(Ops& ops, Tensor values) const {
  if (layout_.recurrent_floats == 0) return {};
  Buffer own = ops.zeros(1, layout_.recurrent_floats);
  if (!values.empty()) ops.copy(values, own);
  return own;
}

std::shared_ptr<const RecurrentState> StatePool::new_state(Buffer values) {
  auto place = std::ranges::find_if(states_, [](const auto& state) { return state.expired(); });
  if (place == states_.end()) place = states_.emplace(place);
  auto state = std::make_shared<const RecurrentState>(
      RecurrentState{std::move(values), static_cast<int>(place - states_.begin())});
  *place = state;
  return state;
}

SequenceState::SequenceState(Ops& ops, const StateLayout& layout, const CacheSize& size)
    : pool_(std::make_shared<StatePool>(ops, layout, size)) {
  for (int group = 0; group < std::ssize(layout.groups); ++group) groups_.push_back({KvSequence(pool_->pages(group))});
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
