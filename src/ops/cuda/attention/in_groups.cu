#include <cmath>

#include "ops/cuda/attention/kernels.h"
#include "ops/cuda/attention/rotation.cuh"
#include "ops/cuda/attention/warp_sums.cuh"
#include "ops/cuda/limits.h"

// Attention for decoding. A block takes a group of queries that read the same head of the cache, so that each key is
// loaded once for all of them: the query heads that share it, in one or several rows of a sequence.
//
// The keys are cut into spans, and a span is shared out among the warps. Several blocks, the splits, take spans in
// turn, and the last to finish merges their results. A query's sums are merged starting from the split that has its
// first key. Their order thus depends on neither the rest of the batch nor the number of spans that were forgotten.
namespace myna::cuda {
namespace {

constexpr int kWarps = 8;

// A masked sequence may be long and alone. The others are Whisper's audio, which is short and usually comes in batches.
constexpr int kMostSplits = 16;
constexpr int kUnmaskedSplits = 4;

struct GroupArguments {
  Tensor queries, out;
  RotationView rotation;
  LayerPages layer;
  int cache_heads, head_size, value_size;
  PagedTables tables;
  AttentionOptions options;
  int sharing;        // Query heads for each head of the cache.
  int head_bits;      // Query q of a group is its head q % 2^head_bits, in its row q / 2^head_bits.
  int row_bits;       // A group has up to 2^row_bits rows.
  int splits;         // A power of two.
  int launched_bits;  // The grid has only the 2^launched_bits splits that the longest sequence needs.
  int writes_cache;   // If it is 1, the new key and value follow each row's queries.
  int* arrivals;      // [row, query head]. A group uses that of its first query.
  void* partials;     // [row, query head, launched split]
};

// The queries of a block. The grid is [group of rows and split, head of the cache, part of the heads that share it].
class Group {
 public:
  __device__ explicit Group(const GroupArguments& arguments)
      : a_(arguments), rows_(RowGroup::find(a_.tables.sequences, block_x() >> a_.launched_bits, a_.row_bits)) {
    const int skipped_heads = block_z() << a_.head_bits;
    first_head_ = cache_head() * a_.sharing + skipped_heads;
    heads_ = std::min(1 << a_.head_bits, a_.sharing - skipped_heads);
  }

  __device__ bool empty() const { return rows_.rows <= 0; }
  __device__ int size() const { return ((rows_.rows - 1) << a_.head_bits) + heads_; }
  __device__ static int cache_head() { return block_y(); }
  __device__ static bool has_first_head() { return block_z() == 0; }
  __device__ const int* pages() const { return computed_once(a_.tables.pages + rows_.sequence.first_page); }

  // If the number of heads is not a power of two, the last one also fills the gap before the next row.
  __device__ int head(int query) const { return first_head_ + std::min(query & ((1 << a_.head_bits) - 1), heads_ - 1); }
  __device__ int row(int query) const { return rows_.row(query >> a_.head_bits); }
  __device__ int position(int query) const { return rows_.position(query >> a_.head_bits); }
  __device__ KeyRange keys(int query) const { return rows_.keys(query >> a_.head_bits, a_.options); }

 private:
  const GroupArguments& a_;
  RowGroup rows_;
  int first_head_, heads_;
};

// The tokens of a page from `first` on. Those after the `last` may be stale, so it stands in for them.
struct PageSource {
  __device__ static bool holds(int /*token*/) { return true; }
  __device__ CachedVector vector(int token) const { return head.in_page(page, side, first + std::min(token, last)); }

  template <class Piece>
  __device__ const Piece* pieces(int token, int skipped) const {
    return computed_once(reinterpret_cast<const Piece*>(vector(token).channels) + skipped);
  }

  template <class T>
  __device__ static T read(const T* address) {
    return load_published(address);
  }

  const CachedHead& head;
  int page;
  Side side;
  int first, last;
};

// The new key or value, in shared memory.
struct NewestSource {
  __device__ bool holds(int token) const { return token == newest_token; }
  __device__ CachedVector vector(int /*token*/) const { return newest; }

  template <class Piece>
  __device__ const Piece* pieces(int /*token*/, int skipped) const {
    return reinterpret_cast<const Piece*>(newest.channels) + skipped;
  }

  template <class T>
  __device__ static T read(const T* address) {
    return *address;
  }

  CachedVector newest;
  int newest_token;
};

// The work of one block. If kPlain, keys and values have kSize channels, which makes most offsets constants, and the
// scores are not shaped. Otherwise they may have fewer.
template <CacheType kType, int kSize, bool kPlain>
class GroupAttention {
 public:
  using Sums = WarpSums<kType, kSize>;
  using Rotator = HeadRotator<kSize>;

  struct Newest {
    __device__ CachedVector vector() { return {channels, &scale}; }

    alignas(16) std::byte channels[kSize * channel_bytes(kType)];
    float scale;
  };

  // What is known of a query. It waits in shared memory, because the loop needs every register.
  struct Note {
    float* out;
    Partial<kSize>* of_splits;
    KeyRange keys;
    int first_split;
    int head, position;
    float sink;
  };

  struct Shared {
    Note notes[kGroupQueries<kSize>];
    const int* pages;
    int* arrivals;
    int group_size, busy_splits;
    Sums::Query queries[kGroupQueries<kSize>];
    Newest newest[2];  // By side.
    Partial<kSize> of_warps[kWarps][kGroupQueries<kSize>];
  };

  __device__ GroupAttention(const GroupArguments& arguments, const Group& group, Shared& shared)
      : a_(arguments),
        group_(group),
        shared_(shared),
        head_(arguments.layer, {.type = kType, .head_size = head_size(), .value_size = value_size()},
              Group::cache_head(), group.pages()),
        keys_{group.keys(0).begin, group.keys(group.size() - 1).end} {}

  __device__ void run() {
    if (split() >= busy_splits()) return;
    const int first = (first_span() + split()) * kSpan + warp_index() * Sums::kTokens;
    const int page = page_of(first, group_.pages());
    const int next_page = page_of(following(first), group_.pages());

    // Loads return roughly in order, and the vectors are needed before the keys.
    const int vectors = group_.size() + (has_newest() ? 2 : 0);
    const int newest_page = page_of(keys_.end - 1, group_.pages());
    const Input input = read_vector(std::min(warp_index(), vectors - 1));
    load<Side::key>(page, first);
    load<Side::value>(page, first);
    if (warp_index() < vectors) prepare_vector(warp_index(), input, newest_page);
    if (const int index = kWarps + warp_index(); index < vectors)
      prepare_vector(index, read_vector(index), newest_page);
    if (const int query = kWarps * kLanes - 1 - thread_index(); query < group_.size()) write_note(query);
    sync_block();

    attend(first, next_page);
    sync_block();
    const int splits = shared_.busy_splits;
    merge_warps(splits == 1);
    if (splits > 1 && arrives_last(shared_.arrivals, splits)) merge_splits(splits);
  }

 private:
  static constexpr int kRound = kWarps * Sums::kTokens;  // The tokens that the warps take together.

  // A vector on its way from memory.
  struct Input {
    Rotator rotator;
    Rotator::Share share;
  };

  __device__ int head_size() const { return kPlain ? kSize : a_.head_size; }
  __device__ int value_size() const { return kPlain ? kSize : a_.value_size; }
  __device__ int size_of(Side side) const { return side == Side::key ? head_size() : value_size(); }
  __device__ int split() const { return block_x() & ((1 << a_.launched_bits) - 1); }
  __device__ int first_span() const { return span_of(keys_.begin); }
  __device__ int split_of(int token) const { return (span_of(token) - first_span()) & (a_.splits - 1); }
  __device__ int busy_splits() const { return std::min(a_.splits, span_of(keys_.end - 1) - first_span() + 1); }
  __device__ bool has_newest() const { return a_.writes_cache != 0 && split_of(keys_.end - 1) == split(); }

  __device__ int page_of(int token, const int* pages) const { return page_at(pages, std::min(token, keys_.end - 1)); }

  // Where a warp's next tokens start.
  __device__ int following(int first) const {
    const bool ends_span = kRound == kSpan || span_of(first + kRound) != span_of(first);
    return first + kRound + (ends_span ? (a_.splits - 1) * kSpan : 0);
  }

  // The vectors are the queries, and then the new key and value.
  __device__ Input read_vector(int index) const {
    const int side = index - group_.size();
    const HeadKind kind = side < 0 ? HeadKind::query : side == 0 ? HeadKind::key : HeadKind::value;
    const int row = group_.row(side < 0 ? index : 0);
    const int earlier_heads = side < 0 ? 0 : (a_.sharing + side) * a_.cache_heads;  // Of other kinds.
    const int head = side < 0 ? group_.head(index) : Group::cache_head();
    const int size = kind == HeadKind::value ? value_size() : head_size();
    const Rotator rotator(a_.rotation, kind, row, size);
    return {rotator, rotator.read(a_.queries.row(row) + (earlier_heads * head_size() + head * size))};
  }

  __device__ void prepare_vector(int index, const Input& input, int newest_page) {
    const auto share = input.rotator.rotated(input.share);
    const int side = index - group_.size();
    if (side < 0) {
      auto* query = reinterpret_cast<std::byte*>(&shared_.queries[index]);
      return input.rotator.template write<Sums::kQueryType>(share, {query, nullptr}, kSize);
    }
    input.rotator.template write<kType>(share, shared_.newest[side].vector(), kSize);
    if (!Group::has_first_head()) return;
    const CachedVector cached =
        head_.in_page(newest_page, static_cast<Side>(side), (keys_.end - 1) & (kPageTokens - 1));
    input.rotator.template write<kType>(share, cached, size_of(static_cast<Side>(side)));
  }

  __device__ void write_note(int query) {
    const int row = group_.row(query);
    const int head = group_.head(query);
    const int number = row * a_.cache_heads * a_.sharing + head;
    shared_.notes[query] = {a_.out.row(row) + head * value_size(),
                            static_cast<Partial<kSize>*>(a_.partials) + (number << a_.launched_bits),
                            group_.keys(query),
                            split_of(group_.keys(query).begin),
                            head,
                            group_.position(query),
                            sink_score(a_.options, head)};
    if (query > 0) return;
    shared_.pages = group_.pages();
    shared_.arrivals = a_.arrivals + number;
    shared_.group_size = group_.size();
    shared_.busy_splits = busy_splits();
  }

  template <Side kSide>
  __device__ void load(int page, int first) {
    const int in_page = Sums::kTokens == kPageTokens ? 0 : first & (kPageTokens - 1);
    const int last = keys_.end - 1 - a_.writes_cache - first;
    if (last >= 0) sums_.template fetch<kSide>(PageSource{head_, page, kSide, in_page, last}, size_of(kSide));
  }

  __device__ void insert_newest(int token) {
    sums_.template fetch<Side::key>(NewestSource{shared_.newest[0].vector(), token}, kSize);
    sums_.template fetch<Side::value>(NewestSource{shared_.newest[1].vector(), token}, kSize);
  }

  // The first keys and values are on their way. Each side is loaded again as soon as its registers are free.
  __device__ void attend(int first, int next_page) {
    const float to_bits = a_.options.scale * kLog2E;
    RunningSoftmax softmax;
    for (; first < keys_.end; first = following(first)) {
      const int next = following(first);
      const int page = next_page;
      if (a_.writes_cache != 0 && first + Sums::kTokens >= keys_.end) insert_newest(keys_.end - 1 - first);

      auto scores = sums_.score(shared_.queries, shared_.group_size);
      load<Side::key>(page, next);
      next_page = page_of(following(next), computed_once(shared_.pages));
      const Note& note = shared_.notes[quad_query<kSize>()];
      const KeyRange visible = note.keys;
      const bool is_shaped = !kPlain && shapes_scores(a_.options) && quad_index() < shared_.group_size;
#pragma unroll
      for (int i = 0; i < Sums::kScores; ++i) {
        const int key = first + Sums::token(i);
        const float score = is_shaped ? shaped_score(a_.options, scores[i], note.head, key - note.position)
                                      : rounded_product(scores[i], to_bits);
        scores[i] = is_in(visible, key) ? score : -kInfinity;
      }
      sums_.add_values(scores, softmax, shared_.group_size);
      load<Side::value>(page, next);
    }
    softmax.store(shared_.of_warps[warp_index()], shared_.group_size);
    sums_.store(shared_.of_warps[warp_index()], shared_.group_size);
  }

  // In the merges, a thread has four channels of one query.
  __device__ static int own_query() { return thread_index() / (kSize / 4); }
  __device__ static int own_channel() { return thread_index() % (kSize / 4) * 4; }
  __device__ bool merges() const { return own_query() < shared_.group_size && own_channel() < value_size(); }
  static_assert(kGroupQueries<kSize> * kSize / 4 <= kWarps * kLanes);

  __device__ void finish(const FourSums& all) const {
    const Note& note = shared_.notes[own_query()];
    store_vector(all.mean(note.sink), note.out + own_channel());
  }

  __device__ void merge_warps(bool is_only_split) const {
    if (!merges()) return;
    const FourSums all = merge<kWarps>([&](int warp) {
      const Partial<kSize>& part = shared_.of_warps[warp][own_query()];
      return FourSums{load_vector<4>(&part.sums[own_channel()]), part.largest_and_total};
    });
    if (is_only_split) return finish(all);
    Partial<kSize>& partial = shared_.notes[own_query()].of_splits[split()];
    store_vector(all.sums, &partial.sums[own_channel()]);
    if (own_channel() == 0) partial.largest_and_total = all.largest_and_total;
  }

  __device__ void merge_splits(int splits) const {
    if (!merges()) return;
    const Partial<kSize>* partials = shared_.notes[own_query()].of_splits;
    const int first_split = shared_.notes[own_query()].first_split;
    finish(merge<kMostSplits>([&](int i) {
      const int index = (first_split + i) & (kMostSplits - 1);
      if (index >= splits) return FourSums();
      const auto* sums = reinterpret_cast<const Four*>(&partials[index].sums[own_channel()]);
      return FourSums{load_published(sums), load_published(&partials[index].largest_and_total)};
    }));
  }

  const GroupArguments& a_;
  const Group& group_;
  Shared& shared_;
  CachedHead head_;
  KeyRange keys_;  // That any query of the group sees.
  Sums sums_;
};

template <CacheType kType, int kSize, bool kPlain>
struct AttendInGroups : GroupArguments {
  static constexpr int kThreads = kWarps * kLanes;
  static constexpr int kResidentBlocks = kSize <= 128 && kPlain ? 2 : 1;
  using Shared = GroupAttention<kType, kSize, kPlain>::Shared;

  __device__ void operator()(Shared& shared) const {
    const Group group(*this);
    if (!group.empty()) GroupAttention<kType, kSize, kPlain>(*this, group, shared).run();
  }
};

// This sets the order of a row's sums, so up to kFewRows it must not depend on the batch.
int splits_for(const AttentionCall& call) {
  if (call.queries.rows > kFewRows || call.query_heads() > Queue::kArrivals / kFewRows) return 1;
  return call.options.mask == Mask::none ? kUnmaskedSplits : kMostSplits;
}

// At least as many as any group of up to `rows` rows reads.
int most_spans_read(const AttentionCall& call, int rows) {
  const int spans = most_spans(call.batch);
  if (call.options.mask == Mask::none || call.options.window == 0) return spans;
  return std::min(spans, call.options.window / kSpan + divide_up(call.options.window % kSpan + rows - 2, kSpan) + 1);
}

template <CacheType kType, int kSize, bool kPlain>
void launch_groups(Queue& queue, const AttentionCall& call, const HeadRotation* rotation) {
  GroupArguments a{.queries = call.queries,
                   .out = call.out,
                   .rotation = rotation == nullptr ? RotationView() : RotationView::of(*rotation),
                   .layer = LayerPages::of(call.cache),
                   .cache_heads = call.cache.shape.heads,
                   .head_size = call.cache.shape.head_size,
                   .value_size = call.cache.shape.value_size,
                   .tables = PagedTables::of(call.batch),
                   .options = call.options,
                   .sharing = call.queries.columns / call.cache.shape.width(),
                   .writes_cache = rotation == nullptr ? 0 : 1,
                   .arrivals = queue.arrivals()};
  a.head_bits = bits_for(std::min(a.sharing, kGroupQueries<kSize>));
  a.row_bits = bits_for(kGroupQueries<kSize>) - a.head_bits;
  a.splits = splits_for(call);

  // As a power of two, the number changes only a few times in a sequence's life. Each change costs a new graph.
  a.launched_bits = bits_for(std::min(a.splits, most_spans_read(call, 1 << a.row_bits)));
  Scratch scratch(queue);
  const std::size_t queries = std::size_t{1} * call.queries.rows * call.cache.shape.heads * a.sharing;
  if (a.launched_bits > 0) a.partials = scratch.take<Partial<kSize>>(queries << a.launched_bits);
  const int groups = RowGroup::first_of(call.batch.sequences.size, call.queries.rows, a.row_bits);
  const Grid grid{groups << a.launched_bits, call.cache.shape.heads, divide_up(a.sharing, kGroupQueries<kSize>)};
  launch(queue, grid, AttendInGroups<kType, kSize, kPlain>{a});
}

}  // namespace

void attend_in_groups(Queue& queue, const AttentionCall& call, const HeadRotation* rotation) {
  with_cache_type(call.cache.shape.type, [&](auto type) {
    constexpr CacheType kType = decltype(type)::value;
    const int size = call.cache.shape.head_size;
    const bool is_plain = call.cache.shape.value_size == size && !shapes_scores(call.options);
    if (is_plain && size == 64) return launch_groups<kType, 64, true>(queue, call, rotation);
    if (is_plain && size == 128) return launch_groups<kType, 128, true>(queue, call, rotation);
    if (is_plain && size == 256) return launch_groups<kType, 256, true>(queue, call, rotation);
    if (size <= 128) return launch_groups<kType, 128, false>(queue, call, rotation);
    launch_groups<kType, 256, false>(queue, call, rotation);
  });
}

}  // namespace myna::cuda
