#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "nn/decoder_stack.h"

// A model split by layers, as its first part sees it. That part has the embedding and the output layer, and decides
// everything: which rows make a pass, and which page or recurrent state holds what. Later parts keep their own layers'
// keys, values and states under the same numbers, and handle its messages in order.
namespace myna {

// What the parts of a model can do together.
struct Survey {
  // For activations, and weights decoded for cuBLASLt.
  static constexpr std::size_t kGpuWorkspace = std::size_t{1} << 30;

  // Counts one more part, whose device holds the caches of those layouts.
  void add(const Ops& ops, std::span<const StateLayout* const> layouts, CacheSize size);

  std::size_t bytes = 0;         // Of the caches of the size that was asked about.
  int fitting_tokens = 1 << 22;  // In the free memory of the part that holds fewest.
  int independent_rows = std::numeric_limits<int>::max();
  bool is_recurrent = false;
};

std::size_t room_for_cache(std::size_t free_bytes, bool in_host_memory);

Tensor rows_of(Ops& ops, Tensor x, std::span<const int> rows);  // Empty for none.

// It visits each later part in turn, and they fill in the answer.
struct PartMessage {
  enum class Kind : std::uint8_t { survey, open_cache, pass, close_cache };

  struct Header {
    Kind kind = Kind::survey;
    CacheSize cache_size;
    int cache = 0;  // Each generator has its own.
    Survey survey;
  };

  bool wants_answer() const { return header.kind == Kind::survey || !wanted_rows.empty(); }

  Header header;

  BatchTables tables;  // To a survey, each part adds the forms of its groups.

  // Of a pass.
  std::vector<float> adapter_scales;
  std::vector<int> wanted_rows;
  std::vector<float> hidden;  // Of all rows, and in the answer of the wanted ones.
};

// All layers after the first part's. One thread uses it at a time.
class LaterLayers {
 public:
  virtual ~LaterLayers() = default;

  // Waits for the answer only if the message wants one.
  virtual void handle(PartMessage& message) = 0;

  // Whether they go on working after `handle` returns.
  virtual bool works_alongside() const = 0;

  Survey survey(const CacheSize& size);

  // The first part hands out the pages of every group, so it needs those that only later layers use.
  void add_states_to(StateLayout& first);

 private:
  friend class LaterCache;

  int caches_opened_ = 0;
};

// The later parts' counterpart of one StatePool.
class LaterCache {
 public:
  LaterCache(LaterLayers& layers, const CacheSize& size);
  LaterCache(const LaterCache&) = delete;
  LaterCache& operator=(const LaterCache&) = delete;
  ~LaterCache();

  // Takes the first part's `hidden` states through the later layers, and gives those of the wanted rows. If none is
  // wanted it does not wait, which pipelines a prompt.
  Tensor pass(Ops& ops, const StackBatch& batch, std::span<const float> adapter_scales, Tensor hidden,
              std::span<const int> wanted_rows);

 private:
  LaterLayers& layers_;
  PartMessage message_;
};

}  // namespace myna
