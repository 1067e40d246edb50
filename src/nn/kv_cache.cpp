#include "nn/kv_cache.h"

#include <algorithm>
#include <numeric>

#include "core/error.h"

namespace myna {

KvCache::KvCache(Ops& ops, const CacheShape& shape)
    : memory_(ops.allocate(ops.cache_bytes(shape))),
      pages_{shape, memory_.get()},
      users_(shape.pages),
      free_(shape.pages) {
  std::iota(free_.begin(), free_.end(), 0);
}

int KvCache::take_page() {
  require(!free_.empty(), "the key and value cache is full at {} tokens", pages_.shape.pages * kPageTokens);
  std::ranges::pop_heap(free_, std::greater());
  const int page = free_.back();
  free_.pop_back();
  users_[page] = 1;
  return page;
}

void KvCache::drop_page(int page) {
  if (--users_[page] > 0) return;
  free_.push_back(page);
  std::ranges::push_heap(free_, std::greater());
}

KvSequence::KvSequence(const KvSequence& other) : cache_(other.cache_), pages_(other.pages_), length_(other.length_) {
  for (const int page : pages_) ++cache_->users_[page];
}

KvSequence& KvSequence::operator=(KvSequence other) noexcept {
  swap(other);
  return *this;
}

void KvSequence::swap(KvSequence& other) noexcept {
  cache_.swap(other.cache_);
  pages_.swap(other.pages_);
  std::swap(length_, other.length_);
}

int KvSequence::pages_needed(int tokens) const {
  return divide_up(length_ + tokens, kPageTokens) - static_cast<int>(pages_.size()) + (shares_open_page() ? 1 : 0);
}

void KvSequence::extend(Ops& ops, int tokens) {
  if (shares_open_page()) {
    const int own = cache_->take_page();
    ops.copy_page(cache_->pages_, pages_.back(), own);
    cache_->drop_page(std::exchange(pages_.back(), own));
  }
  while (std::ssize(pages_) * kPageTokens < length_ + tokens) pages_.push_back(cache_->take_page());
  length_ += tokens;
}

void KvSequence::truncate(int length) {
  for (; std::ssize(pages_) > divide_up(length, kPageTokens); pages_.pop_back()) cache_->drop_page(pages_.back());
  length_ = length;
}

void KvSequence::drop_first_pages(int count) {
  for (int i = 0; i < count; ++i) cache_->drop_page(pages_[i]);
  pages_.erase(pages_.begin(), pages_.begin() + count);
  length_ -= count * kPageTokens;
}

void PagedBatchBuilder::add(const KvSequence& sequence, int rows) {
  sequences_.push_back({rows_, rows, sequence.length(), static_cast<int>(pages_.size())});
  pages_.insert(pages_.end(), sequence.pages().begin(), sequence.pages().end());
  rows_ += rows;
}

void PagedBatchBuilder::clear() {
  sequences_.clear();
  pages_.clear();
  rows_ = 0;
}

}  // namespace myna
