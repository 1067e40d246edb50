#pragma once

#include <algorithm>
#include <array>
#include <numeric>
#include <random>
#include <utility>
#include <vector>

#include "ops/ops.h"

// Caches for the tests of attention.
namespace myna::test {

inline constexpr std::array kCacheTypes{CacheType::f32, CacheType::f16, CacheType::int8, CacheType::k12v8};

inline double cache_tolerance(CacheType type) {
  if (type == CacheType::k12v8) return 0.01;  // Nearly all of it is the values' rounding.
  return type == CacheType::f32 ? 3e-6 : type == CacheType::f16 ? 1e-3 : 0.03;
}

// One sequence in the second layer of a cache, on shuffled pages.
class CachedSequence {
 public:
  CachedSequence(Ops& ops, CacheType type, int heads, int head_size)
      : ops_(ops), shape_{type, 2, heads, head_size, 70}, memory_(ops.allocate(ops.cache_bytes(shape_))), pages_(69) {
    std::iota(pages_.begin(), pages_.end(), 0);
    std::shuffle(pages_.begin(), pages_.end(), std::mt19937(3));
  }

  CacheLayer layer() const { return {{shape_, memory_.get()}, 1}; }
  Table<const int> pages() const { return ops_.upload_table(pages_); }
  void restart(int length = 0) { length_ = length; }

  void move_first_page() {
    ops_.copy_page(layer(), pages_[0], 69);
    pages_[0] = 69;
  }

  PagedBatch extend(int rows) {
    length_ += rows;
    return {ops_.upload_table(std::array{PagedSequence{.rows = rows, .length = length_}}), pages()};
  }

  PagedBatch write(Tensor keys, Tensor values) {
    const PagedBatch batch = extend(keys.rows);
    ops_.write_cache(keys, values, layer(), batch);
    return batch;
  }

  Tensor append(Tensor queries, Tensor keys, Tensor values, const AttentionOptions& options) {
    return ops_.attention(queries, layer(), write(keys, values), options);
  }

 private:
  Ops& ops_;
  CacheShape shape_;
  Memory memory_;
  std::vector<int> pages_;
  int length_ = 0;
};

// Up to 12 sequences in one cache, each of up to `tokens`.
class CachedSequences {
 public:
  CachedSequences(Ops& ops, CacheType type, int heads, int head_size, int tokens, int value_size = 0)
      : ops_(ops),
        own_pages_(divide_up(tokens, kPageTokens)),
        shape_{type,
               1,
               heads,
               head_size,
               static_cast<int>(lengths_.size()) * own_pages_,
               value_size > 0 ? value_size : head_size},
        memory_(ops.allocate(ops.cache_bytes(shape_))) {}

  struct Rows {
    int sequence, count;
  };

  CacheLayer layer() const { return {{shape_, memory_.get()}}; }
  void drop_last(Rows rows) { lengths_.at(rows.sequence) -= rows.count; }

  PagedBatch extend(const std::vector<Rows>& batch) {
    for (const Rows rows : batch) lengths_.at(rows.sequence) += rows.count;
    return listed(batch);
  }

  // The sequences as they are, without their first `forgotten` tokens.
  PagedBatch listed(const std::vector<Rows>& batch, int forgotten = 0) const {
    std::vector<PagedSequence> sequences;
    std::vector<int> pages;
    int longest = 0;
    for (int row = 0; const auto [sequence, count] : batch) {
      const int length = lengths_.at(sequence);
      sequences.push_back({std::exchange(row, row + count), count, length - forgotten, static_cast<int>(pages.size())});
      for (int page = forgotten / kPageTokens; page * kPageTokens < length; ++page)
        pages.push_back((sequence + 1) * own_pages_ - 1 - page);
      longest = std::max(longest, length - forgotten);
    }
    return {ops_.upload_table(sequences), ops_.upload_table(pages), longest};
  }

 private:
  Ops& ops_;
  std::array<int, 12> lengths_{};
  int own_pages_;
  CacheShape shape_;
  Memory memory_;
};

}  // namespace myna::test
