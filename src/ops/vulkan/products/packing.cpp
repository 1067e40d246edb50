#include "ops/vulkan/products/packing.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>

#include "blocks/encode.h"
#include "ops/gpu/half_range.h"
#include "ops/gpu/held_types.h"

namespace myna::vulkan {
namespace {

constexpr int kPieceBytes = 16;
constexpr int kStripAlignment = 128;  // A line of a GPU's cache.

// Where the arrays of a strip start.
struct StripLayout {
  StripLayout(ElementType type, int inputs) : form(block_form(type)) {
    if (!is_quantized(type)) form.bits = 8 * traits(type).block_bytes;
    if (is_quantized(type) && form.groups() > 1) run_groups = kRunInputs / form.group;
    const int all = divide_up(inputs, kRunInputs) * kStripOutputs;
    two_bits = all * kPieceBytes * (form.bits / 4);
    one_bit = two_bits + all * 4 * (form.bits & 2);
    groups = one_bit + all * 4 * (form.bits & 1);
    blocks = groups + all * run_groups * numbers();
    bytes = round_up(blocks + (is_quantized(type) ? inputs / form.length * kStripOutputs * 2 * numbers() : 0),
                     kStripAlignment);
  }

  int numbers() const { return form.has_min ? 2 : 1; }

  std::array<int, 14> constants() const {
    if (form.length == 0) return {form.bits == 32 ? kFloats : kHalves};
    const auto levels = std::bit_cast<std::array<int, 4>>(form.levels);
    return {kCodes,          form.bits,       form.zero,        form.length / kRunInputs,      run_groups, form.has_min,
            form.has_levels, form.bf16_scale, form.e4m3_groups, std::bit_cast<int>(form.unit), levels[0],  levels[1],
            levels[2],       levels[3]};
  }

  BlockForm form;
  int run_groups = 0;
  int two_bits = 0, one_bit = 0, groups = 0, blocks = 0, bytes = 0;
};

template <class Value>
void put(const Value& value, std::byte* array, int index) {
  std::memcpy(array + index * sizeof value, &value, sizeof value);
}

// Packs kWidth bits of each code, from bit `shift` on, so that a shift and a mask give any of the eight words back.
template <int kWidth>
std::array<std::uint32_t, kWidth> plane_of(const std::array<std::uint32_t, 8>& words, int shift) {
  constexpr int kPerWord = 8 / kWidth;
  constexpr std::uint32_t kMask = ((1U << kWidth) - 1) * 0x01010101U;
  std::array<std::uint32_t, kWidth> plane{};
  for (int i = 0; i < 8; ++i) plane[i / kPerWord] |= (words[i] >> shift & kMask) << i % kPerWord * kWidth;
  return plane;
}

void put_codes(const StripLayout& layout, const std::uint8_t* codes, int run, int place, std::byte* strip) {
  std::array<std::uint32_t, 8> words{};
  std::memcpy(words.data(), codes, sizeof words);
  for (std::uint32_t& word : words) word = (word & 0xFF0000FFU) | (word >> 8 & 0xFF00U) | (word << 8 & 0xFF0000U);
  const int bits = layout.form.bits, index = run * kStripOutputs + place;
  if (bits == 8) {
    for (std::uint32_t& word : words) word ^= 0x80808080U;  // The zero is 128, so these are signed levels.
    const auto pieces = std::bit_cast<std::array<std::array<std::uint32_t, 4>, 2>>(words);
    for (int piece = 0; piece < 2; ++piece) put(pieces[piece], strip, (2 * run + piece) * kStripOutputs + place);
  }
  if (bits & 4) put(plane_of<4>(words, 0), strip, index);
  if (bits & 2) put(plane_of<2>(words, bits & 4), strip + layout.two_bits, index);
  if (bits & 1) put(plane_of<1>(words, bits & 6), strip + layout.one_bit, index);
}

void put_blocks(const StripLayout& layout, ElementType type, std::span<const std::byte> row, int place,
                std::byte* strip) {
  const int block_bytes = traits(type).block_bytes, block_runs = layout.form.length / kRunInputs,
            numbers = layout.numbers();
  Block block;
  for (int index = 0; index < std::ssize(row) / block_bytes; ++index) {
    unpack_block(type, &row[index * block_bytes], block);
    const int first_number = (index * kStripOutputs + place) * numbers;
    put(block.scale, strip + layout.blocks, first_number);
    if (layout.form.has_min) put(block.min, strip + layout.blocks, first_number + 1);
    for (int own = 0; own < block_runs; ++own) {
      const int run = index * block_runs + own, count = layout.run_groups;
      put_codes(layout, &block.codes[own * kRunInputs], run, place, strip);
      std::byte* groups = strip + layout.groups + (run * kStripOutputs + place) * count * numbers;
      for (int group = 0; group < count; ++group) {
        put(block.group_scales[own * count + group], groups, group);
        if (layout.form.has_min) put(block.group_mins[own * count + group], groups, count + group);
      }
    }
  }
}

void put_pieces(std::span<const std::byte> row, int place, std::byte* strip) {
  const auto piece = [&](std::size_t first) { return strip + first * kStripOutputs + place * kPieceBytes; };
  const std::size_t whole = row.size() / kPieceBytes * kPieceBytes;
  for (std::size_t first = 0; first < whole; first += kPieceBytes) std::memcpy(piece(first), &row[first], kPieceBytes);
  std::ranges::copy(row.subspan(whole), piece(whole));
}

class StripWriter {
 public:
  StripWriter(std::span<const StoredTensor> parts, ElementType held, int threads)
      : stored_(parts.front().type),
        held_(held),
        inputs_(static_cast<int>(parts.front().columns())),
        layout_(held, inputs_),
        rooms_(threads) {
    const std::int64_t row_bytes = byte_count(stored_, inputs_);
    for (const StoredTensor& part : parts) {
      for (std::int64_t row = 0; row < part.rows(); ++row) rows_.push_back(part.bytes.data() + row * row_bytes);
    }
  }

  Band band(int first_output) const {
    return {nullptr, held_, first_output, static_cast<int>(rows_.size()), inputs_, layout_.bytes, layout_.constants()};
  }

  // Returns false if the weights must fit F16 and do not.
  bool write(int strip, int thread, std::byte* out) {
    std::fill_n(out, layout_.bytes, std::byte{0});
    for (int place = 0; place < std::min<int>(kStripOutputs, std::ssize(rows_) - strip * kStripOutputs); ++place) {
      const auto row = as_held(rows_[strip * kStripOutputs + place], rooms_[thread]);
      if (row.empty() || (held_ != ElementType::f32 && !gpu::fits_half(held_, row))) return false;
      if (is_quantized(held_)) {
        put_blocks(layout_, held_, row, place, out);
      } else {
        put_pieces(row, place, out);
      }
    }
    return true;
  }

 private:
  struct Room {
    std::vector<float> values;
    std::vector<std::byte> bytes;
  };

  // It is empty if converting would overflow.
  std::span<const std::byte> as_held(const std::byte* row, Room& room) const {
    const std::size_t bytes = byte_count(held_, inputs_);
    if (stored_ == held_) return {row, bytes};
    room.values.resize(inputs_);
    decode_values(stored_, row, room.values);
    const auto floats = std::as_bytes(std::span(room.values));
    if (held_ == ElementType::f32) return floats;
    if (!gpu::fits_half(ElementType::f32, floats)) return {};
    room.bytes.resize(bytes);
    encode_values(held_, room.values, room.bytes.data(), {.search = ScaleSearch::quick});
    return room.bytes;
  }

  ElementType stored_, held_;
  int inputs_;
  StripLayout layout_;
  std::vector<const std::byte*> rows_;
  std::vector<Room> rooms_;  // Each thread's.
};

bool add_band(StripWriter writer, const ThreadPool& threads, Queue& queue, VulkanMatrix& matrix) {
  Band band = writer.band(matrix.outputs);
  const std::size_t strip_bytes = band.strip_bytes;
  require(strip_bytes <= Queue::kStagingBytes, "on a GPU, a matrix's rows have {} values, which is too many",
          band.inputs);
  const Memory memory = queue.allocate_uninitialized(band.strips() * strip_bytes);
  const auto at_once = static_cast<int>(Queue::kStagingBytes / strip_bytes);
  std::atomic<bool> fit = true;
  for (int first = 0; first < band.strips() && fit; first += at_once) {
    const int strips = std::min(at_once, band.strips() - first);
    queue.upload(memory.get() + first * strip_bytes, strips * strip_bytes, [&](std::byte* staged) {
      threads.for_each(strips, [&](int strip, int thread) {
        if (!writer.write(first + strip, thread, staged + strip * strip_bytes)) fit = false;
      });
    });
  }
  if (!fit) return false;
  band.data = memory.get();
  matrix.outputs += band.outputs;
  matrix.bands.push_back(band);
  matrix.memory.push_back(memory);
  return true;
}

}  // namespace

std::shared_ptr<VulkanMatrix> pack_matrix(const MatrixSource& source, const ThreadPool& threads, Queue& queue) {
  auto matrix = std::make_shared<VulkanMatrix>();
  matrix->inputs = static_cast<int>(source.parts.front().columns());
  gpu::for_each_band(source, [&](std::span<const StoredTensor> parts, ElementType held) {
    return add_band({parts, held, threads.size()}, threads, queue, *matrix);
  });
  return matrix;
}

}  // namespace myna::vulkan
