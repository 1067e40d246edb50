#include "ops/cuda/products/arranging.h"

#include <bit>

#include "blocks/unpack.h"
#include "ops/cuda/kernels/each.cuh"
#include "ops/cuda/products/codebooks.h"

namespace myna::cuda {
namespace {

constexpr int kQuads = kTileOutputs / 2;
constexpr int kMostBits = 8;

__device__ float widen_bf16(std::uint32_t bits) { return std::bit_cast<float>(bits << 16); }

// A thread converts one run of floating-point values.
struct ConvertRun {
  __device__ void operator()(int row, int run) const {
    const std::int64_t first = std::int64_t{row} * row_length + run * kRunLength;
    const Vector<float, kRunLength> values = load(first);
    if (storage == Storage::floats) return store_vector(values, reinterpret_cast<float*>(out) + first);
    Vector<Halves, kRunLength / 2> pairs;
#pragma unroll
    for (int i = 0; i < kRunLength / 2; ++i) pairs[i] = narrow(values[2 * i], values[2 * i + 1]);
    store_vector(pairs, reinterpret_cast<Halves*>(out) + first / 2);
  }

  __device__ Vector<float, kRunLength> load(std::int64_t first) const {
    if (type == ElementType::f32) return load_vector<kRunLength>(reinterpret_cast<const float*>(rows) + first);
    const auto pairs = load_vector<kRunLength / 2>(reinterpret_cast<const Halves*>(rows) + first / 2);
    Vector<float, kRunLength> values;
#pragma unroll
    for (int i = 0; i < kRunLength / 2; ++i) {
      values[2 * i] = type == ElementType::f16 ? widen(pairs[i]).x : widen_bf16(pairs[i]);
      values[2 * i + 1] = type == ElementType::f16 ? widen(pairs[i]).y : widen_bf16(pairs[i] >> 16);
    }
    return values;
  }

  const std::byte* rows;
  std::byte* out;
  int row_length;
  ElementType type;
  Storage storage;
};

// A thread unpacks one block of each of the outputs g and g + 8, whose codes share words in a tile.
struct ArrangeBlocks {
  using Pair = std::array<Block, 2>;

  __device__ void operator()(int strip, int column) const {
    const int quad = column % kQuads;
    const int index = column / kQuads;  // Of the block in its row.
    Pair pair;
#pragma unroll 1
    for (int side = 0; side < 2; ++side) {
      const std::int64_t row = strip * kTileOutputs + side * kQuads + quad;
      blocks::unpack(type, rows + (row * row_blocks + index) * block_bytes, blocks::Wanted::everything, pair[side]);
    }
#pragma unroll 1
    for (int first = 0; first < form.length; first += kRunLength) {
      const int input = index * form.length + first;
      std::byte* tile = out + strip * band.strip_bytes() + input / kTileInputs * band.tile_bytes();
      const int lane = 4 * quad + input % kTileInputs / kRunLength;
      write_codes(pair, first, reinterpret_cast<std::uint32_t*>(tile) + lane * band.bits);
      write_scales(pair, first / form.group,
                   reinterpret_cast<Halves*>(tile + band.code_bytes()) + lane * band.groups_per_tile / 4);
    }
  }

  __device__ void write_codes(const Pair& pair, int first, std::uint32_t* lane_words) const {
    std::array<std::uint32_t, kMostBits> words{};
    const auto put = [&](BitField field, std::uint32_t bits) {
      words[field.word] |= (bits & ((1U << field.width) - 1) * 0x10001U) << field.shift;
    };
#pragma unroll
    for (int i = 0; i < kLanePairs; ++i) {
      const std::uint8_t* codes = &pair[i / 8].codes[first + 2 * (i % 8)];
      const std::uint32_t both = codes[0] | std::uint32_t{codes[1]} << 16;
      const BitField low = low_field(band.bits, i);
      put(low, both);
      if (low.width < band.bits) put(high_field(band.bits, i), both >> low.width);
    }
    for (int i = 0; i < band.bits; ++i) lane_words[i] = words[i];
  }

  __device__ void write_scales(const Pair& pair, int group, Halves* scales) const {
    const auto scale = [&](const Block& block) {
      const std::int8_t own = block.group_scales[group];
      return form.unit * (form.bf16_scale ? widen_bf16(block.scale) : widen(block.scale).x) *
             (form.e4m3_groups ? widen(own << kE4m3Shift).x * kE4m3OverF16 : static_cast<float>(own));
    };
    const auto offset = [&](const Block& block) {
      return widen(block.min).x * static_cast<float>(block.group_mins[group]);
    };
    *scales = narrow(scale(pair[0]), scale(pair[1]));
    if (band.has_offsets) scales[band.scale_bytes() / sizeof(Halves)] = narrow(offset(pair[0]), offset(pair[1]));
  }

  const std::byte* rows;
  std::byte* out;
  Band band;
  BlockForm form;
  int row_blocks, block_bytes;
  ElementType type;
};

// A thread writes one lane's share of a tile of points.
struct ArrangePoints {
  // A stored block's words, which are aligned only to two bytes.
  struct Words {
    constexpr std::uint32_t operator[](unsigned index) const {
      return halves[2 * index] | std::uint32_t{halves[2 * index + 1]} << 16;
    }

    const std::uint16_t* halves;
  };

  struct LaneFields {
    std::uint64_t low_bytes = 0;
    std::uint32_t signs = 0, extras = 0;
    Halves scales = 0;
  };

  __device__ void operator()(int strip, int column) const {
    const int tile = column / kLanes, lane = column % kLanes;
    const int input = tile * kTileInputs + lane % 4 * kRunLength;
    LaneFields fields;
#pragma unroll 1
    for (int side = 0; side < 2; ++side) {
      const std::int64_t row = strip * kTileOutputs + side * kQuads + lane / 4;
      add_run(rows + (row * row_blocks + input / length) * block_bytes, input % length, side, fields);
    }

    std::byte* to = out + strip * band.strip_bytes() + tile * band.tile_bytes();
    if (lane % 4 == 0) reinterpret_cast<Halves*>(to)[lane / 4] = fields.scales;
    auto* words = reinterpret_cast<std::uint32_t*>(to + PointPlanes::kScaleBytes);
    const PointPlanes& planes = band.planes;
    for (int i = 0; i < planes.index_words; ++i)
      words[i * kLanes + lane] = static_cast<std::uint32_t>(fields.low_bytes >> 32 * i);
    if (!planes.signs_octets) words[planes.index_words * kLanes + lane] = fields.signs;
    auto* extras = reinterpret_cast<std::uint8_t*>(words + planes.words() * kLanes);
    for (int i = 0; i < planes.extra_bytes; ++i)
      extras[i * kLanes + lane] = static_cast<std::uint8_t>(fields.extras >> 8 * i);
  }

  // Of the values from `first` on in a block of the lane's upper or lower output.
  __device__ void add_run(const std::byte* block, int first, int side, LaneFields& fields) const {
    const Words words{reinterpret_cast<const std::uint16_t*>(block + book.scale_bytes())};
    fields.scales |= Halves{book.block_scale(*reinterpret_cast<const std::uint16_t*>(block), words)} << 16 * side;
    fields.extras |= book.group_scales.read(words, first / group) << 4 * side;
    const int points = kRunLength / book.point_length;
    for (int i = 0; i < points; ++i) {
      std::uint32_t index = book.index(words, first / book.point_length + i);
      if (band.planes.signs_octets) index |= book.signs.read(words, first / kOctet + i) << book.index_bits();
      const int place = side * points + i;
      fields.low_bytes |= std::uint64_t{index & 0xFF} << 8 * place;
      fields.extras |= index >> 8 << (PointPlanes::kFirstHighBit + place * band.planes.high_step());
    }
    for (int i = 0; i < 2; ++i)
      fields.signs |= in_pair_order(book.spread_signs(book.signs.read(words, first / kOctet + i))) >> (2 * side + i);
  }

  const std::byte* rows;
  std::byte* out;
  Band band;
  CodebookForm book;
  int length, group;
  int row_blocks, block_bytes;
};

}  // namespace

void arrange_strips(Queue& queue, const StoredStrips& strips, const Band& band, std::byte* out) {
  const int row_length = band.padded_inputs();
  if (!is_quantized(strips.type)) {
    return for_each(queue, strips.count * kTileOutputs, row_length / kRunLength,
                    ConvertRun{strips.data, out, row_length, strips.type, band.storage});
  }
  const BlockForm form = block_form(strips.type);
  const int row_blocks = row_length / form.length;
  if (band.storage == Storage::points) {
    return for_each(queue, strips.count, band.tiles_deep() * kLanes,
                    ArrangePoints{strips.data, out, band, fields_of_points(strips.type), form.length, form.group,
                                  row_blocks, traits(strips.type).block_bytes});
  }
  for_each(queue, strips.count, row_blocks * kQuads,
           ArrangeBlocks{strips.data, out, band, form, row_blocks, traits(strips.type).block_bytes, strips.type});
}

}  // namespace myna::cuda
