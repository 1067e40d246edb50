#pragma once

#include <cstddef>
#include <vector>

#include "ops/ops.h"

// What a stack's layers remember of a sequence: keys and values in groups of pages, and recurrent states.
namespace myna {

// Layers that keep their keys and values in the same form are a group, which has its own pages and page tables.
struct PagedForm {
  // Attention sums keys in blocks of this many, so forgetting whole blocks changes no result.
  static constexpr int kForgetStep = 128;

  bool operator==(const PagedForm&) const = default;

  Mask mask() const { return is_chunked ? Mask::chunked : Mask::causal; }
  int forgettable(int length) const;  // How many of a sequence's first tokens no further token needs.

  int heads = 0;
  int key_size = 0;
  int value_size = key_size;
  int window = 0;  // As in AttentionOptions.
  bool is_chunked = false;
};

// Where one layer's keys and values lie. A layer that reads another's has that one's slot.
struct CacheSlot {
  int group = 0;
  int layer = 0;
};

// How much a pool of pages holds.
struct CacheSize {
  CacheType type = CacheType::f32;
  int tokens = 0;  // Of all sequences together.
  int rewind = 0;  // A sequence can be cut back by this many tokens, whatever its windows have passed.

  // If these are set, a group with a window holds no more than that many sequences and one pass of those rows need.
  int sequences = 0;
  int pass_rows = 0;
};

struct PagedGroup {
  CacheShape shape(const CacheSize& size) const;

  PagedForm form;
  int layers = 0;  // None, if only another part of a split model has any.
};

struct StateLayout {
  int group_of(const PagedForm& form);  // It adds the group if there is none.
  CacheSlot add_layer(const PagedForm& form);

  bool has_window() const;
  std::size_t cache_bytes(const Ops& ops, const CacheSize& size) const;

  std::vector<PagedGroup> groups;
  int recurrent_floats = 0;   // In a sequence's state, over all these layers.
  bool is_recurrent = false;  // Any layer is, of these or of the rest of a split model.
};

}  // namespace myna
