#include "nn/kv_cache.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "core/error.h"

namespace myna {

KvCache::KvCache(Ops& ops, const CacheShape& shape)
    : memory_(ops.allocate(ops.cache_bytes(shape))),
      pages_{shape, memory_.get()},
      prefaulter_({memory_.get(), ops.cache_bytes(shape)}),
      users_(shape.pages),
      free_(shape.pages) {
  std::iota(free_.begin(), free_.end(), 0);
}

void KvCache::copy_page(Ops& ops, CacheCopy copy) const {
  if (pages_.shape.layers > 0) ops.copy_page(pages_, copy.from, copy.to);  // A part of a model may lack the group.
}

// The lowest free pages are taken first, so the next ones lie among as many as will then be in use, or have been used.
void KvCache::make_resident(const Ops& ops, int pages) {
  if (pages <= 0 || !ops.device().in_host_memory) return;
  CacheShape used = pages_.shape;
  used.pages = std::min(used.pages, used.pages - free_pages() + pages);
  prefaulter_.reach(ThreadPool(ops.device().host_threads), ops.cache_bytes(used));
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

std::optional<CacheCopy> KvSequence::extend(Ops& ops, int tokens) {
  cache_->make_resident(ops, pages_needed(tokens));
  std::optional<CacheCopy> copy;
  if (shares_open_page()) {
    copy = {.from = pages_.back(), .to = cache_->take_page()};
    cache_->drop_page(std::exchange(pages_.back(), copy->to));
    cache_->copy_page(ops, *copy);
  }
  while (std::ssize(pages_) * kPageTokens < length_ + tokens) pages_.push_back(cache_->take_page());
  length_ += tokens;
  return copy;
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

void PagedBatchBuilder::add(const KvSequence& sequence, int count) {
  sequences.push_back({rows(), count, sequence.length(), static_cast<int>(pages.size())});
  pages.insert(pages.end(), sequence.pages().begin(), sequence.pages().end());
}

PagedBatch PagedBatchBuilder::upload(Ops& ops) const {
  int longest = 0;
  for (const PagedSequence& sequence : sequences) longest = std::max(longest, sequence.length);
  const PagedBatch batch{ops.upload_table(sequences), ops.upload_table(pages), longest};

  // The page table is given room up to a power of two. Otherwise later temporaries would move as it grows, and a GPU
  // would have to patch every kernel of the step's graph.
  const std::size_t taken = round_up(pages.size(), kCacheLine / sizeof(int));
  ops.temporary_table<int>(static_cast<int>(std::bit_ceil(taken) - taken));
  return batch;
}

void PagedBatchBuilder::clear() {
  sequences.clear();
  pages.clear();
}

}  // namespace myna
