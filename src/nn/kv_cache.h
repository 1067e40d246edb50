#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/prefaulter.h"
#include "ops/ops.h"

namespace myna {

// Numbers of pages, or of recurrent states.
struct CacheCopy {
  int from = -1;
  int to = -1;
};

// A pool of pages for keys and values. Only pages that have been used take memory on the host.
class KvCache {
 public:
  KvCache(Ops& ops, const CacheShape& shape);

  CacheLayer layer(int index) const { return {pages_, index}; }
  int free_pages() const { return static_cast<int>(free_.size()); }

  void copy_page(Ops& ops, CacheCopy copy) const;

 private:
  friend class KvSequence;

  void make_resident(const Ops& ops, int pages);
  int take_page();
  void drop_page(int page);

  Memory memory_;
  CachePages pages_;
  Prefaulter prefaulter_;
  std::vector<int> users_;  // By page.
  std::vector<int> free_;   // A heap that gives the lowest first, so that a sequence's pages tend to be neighbours.
};

// One sequence's pages. A copy shares them until either writes, so forking a beam or a prefix is cheap.
class KvSequence {
 public:
  KvSequence() = default;
  explicit KvSequence(std::shared_ptr<KvCache> cache) : cache_(std::move(cache)) {}
  KvSequence(const KvSequence& other);
  KvSequence(KvSequence&& other) noexcept { swap(other); }
  KvSequence& operator=(KvSequence other) noexcept;
  ~KvSequence() { truncate(0); }

  const KvCache& cache() const { return *cache_; }
  int length() const { return length_; }
  std::span<const int> pages() const { return pages_; }

  int pages_needed(int tokens) const;  // From the pool, to extend by that many.

  // Makes room to write that many more tokens, and tells of a shared page that it has copied. Throws if the pool has
  // run out.
  std::optional<CacheCopy> extend(Ops& ops, int tokens);

  void truncate(int length);

  void drop_first_pages(int count);  // The remaining tokens then count from 0.

 private:
  bool shares_open_page() const { return length_ % kPageTokens != 0 && cache_->users_[pages_.back()] > 1; }
  void swap(KvSequence& other) noexcept;

  std::shared_ptr<KvCache> cache_;
  std::vector<int> pages_;
  int length_ = 0;
};

// The table that tells attention where each sequence's rows and pages are.
struct PagedBatchBuilder {
  void add(const KvSequence& sequence, int count);  // That many rows, which follow those added before.
  void clear();

  int rows() const { return sequences.empty() ? 0 : sequences.back().first_row + sequences.back().rows; }
  PagedBatch upload(Ops& ops) const;

  std::vector<PagedSequence> sequences;
  std::vector<int> pages;
};

}  // namespace myna
