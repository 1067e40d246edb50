#include "ops/cuda/products/packing.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstring>

#include "blocks/block.h"
#include "blocks/encode.h"
#include "core/half.h"

namespace myna::cuda {
namespace {

constexpr float kLargestHalf = 65504;

// The type that weights have on the GPU. Tensor cores take F16, so it stands in for the other 16-bit precisions.
ElementType held_type(ElementType stored, Precision precision, int inputs) {
  if (precision == Precision::f32) return ElementType::f32;
  if (is_quantized(stored)) return stored;
  if (inputs % traits(ElementType::q8_0).block_length != 0) return ElementType::f16;
  if (precision == Precision::int4) return ElementType::q4_0;
  return precision == Precision::int8 ? ElementType::q8_0 : ElementType::f16;
}

Band band_for(ElementType type, int first_output, int outputs, int inputs) {
  Band band{.first_output = first_output, .outputs = outputs, .inputs = inputs};
  if (!is_quantized(type)) {
    band.storage = type == ElementType::f32 ? Storage::floats : Storage::halves;
    return band;
  }
  const BlockForm form = block_form(type);
  band.storage = Storage::codes;
  band.bits = form.bits;
  band.zero = form.has_levels ? 128 : form.zero;
  band.groups_per_tile = kTileInputs / std::min(form.group, 32);
  band.has_offsets = form.has_min;
  band.has_levels = form.has_levels;
  for (int code = 0; code < std::ssize(form.levels); ++code)
    band.levels[code / 4] |= static_cast<std::uint32_t>(form.levels[code] + 128) << 8 * (code % 4);
  return band;
}

// Writes outputs into a strip that starts as zeros. Each function says whether the values fit F16.
class StripWriter {
 public:
  StripWriter(const Band& band, ElementType type) : band_(band), type_(type), values_(band.inputs) {}

  bool write(ElementType stored, const std::byte* row, int output, std::byte* strip) {
    if (stored == type_ && is_quantized(type_)) return write_blocks(row, output, strip);
    std::byte* dense = strip + output * band_.strip_bytes() / kTileOutputs;
    if (stored == type_) {
      std::memcpy(dense, row, byte_count(type_, band_.inputs));
      return true;
    }
    decode_values(stored, row, values_);
    if (type_ != ElementType::f32 && !std::ranges::all_of(values_, fits)) return false;
    if (!is_quantized(type_)) {
      encode_values(type_, values_, dense);
      return true;
    }
    blocks_.resize(byte_count(type_, band_.inputs));
    encode_values(type_, values_, blocks_.data(), {.search = ScaleSearch::quick});
    return write_blocks(blocks_.data(), output, strip);
  }

 private:
  static bool fits(float value) { return std::abs(value) <= kLargestHalf; }

  bool write_blocks(const std::byte* bytes, int output, std::byte* strip) const {
    const BlockForm form = block_form(type_);
    const float largest_level = form.has_levels ? 128 : static_cast<float>(1 << form.bits);
    Block block;
    for (int first = 0; first < band_.inputs; first += form.length, bytes += traits(type_).block_bytes) {
      unpack_block(type_, bytes, block);
      for (int i = 0; i < form.length; i += kRunLength) {
        const float scale = (form.bf16_scale ? bf16_to_float : f16_to_float)(block.scale) *
                            static_cast<float>(block.group_scales[i / form.group]);
        const float offset = f16_to_float(block.min) * static_cast<float>(block.group_mins[i / form.group]);
        if (!fits(std::abs(scale) * largest_level + std::abs(offset))) return false;
        write_run(&block.codes[i], scale, offset, output, first + i, strip);
      }
    }
    return true;
  }

  void write_run(const std::uint8_t* codes, float scale, float offset, int output, int input, std::byte* strip) const {
    std::byte* tile = strip + input / kTileInputs * band_.tile_bytes();
    const int quad = output % 8;
    const int side = output / 8;
    const int run = input % kTileInputs / kRunLength;

    auto* words = reinterpret_cast<std::uint32_t*>(tile) + (4 * quad + run) * band_.bits;
    for (int i = 0; i < kRunLength / 2; ++i) {
      const std::uint32_t pair = codes[2 * i] | std::uint32_t{codes[2 * i + 1]} << 16;
      const auto put = [&](BitField field, std::uint32_t bits) {
        words[field.word] |= (bits & ((1U << field.width) - 1) * 0x10001U) << field.shift;
      };
      const BitField low = low_field(band_.bits, 8 * side + i);
      put(low, pair);
      if (low.width < band_.bits) put(high_field(band_.bits, 8 * side + i), pair >> low.width);
    }

    auto* scales = reinterpret_cast<std::uint16_t*>(tile + band_.code_bytes());
    const int slot = 2 * (quad * band_.groups_per_tile + run * band_.groups_per_tile / 4) + side;
    scales[slot] = float_to_f16(scale);
    if (band_.has_offsets) scales[band_.scale_bytes() / 2 + slot] = float_to_f16(offset);
  }

  Band band_;
  ElementType type_;
  std::vector<float> values_;
  std::vector<std::byte> blocks_;
};

class Packer {
 public:
  Packer(const MatrixSource& source, ThreadPool& threads, Queue& queue, Transfers& transfers)
      : source_(source), threads_(threads), queue_(queue), transfers_(transfers) {}

  // Appends `parts`, which share a type, as one band, unless they overflow F16.
  bool add_band(std::span<const StoredTensor> parts, ElementType type, CudaMatrix& matrix) {
    std::vector<const std::byte*> rows;
    for (const StoredTensor& part : parts) {
      for (std::int64_t row = 0; row < part.rows(); ++row) rows.push_back(part.row(row));
    }
    Band band = band_for(type, matrix.outputs, static_cast<int>(rows.size()), matrix.inputs);
    const std::size_t strip_bytes = band.strip_bytes();
    const Memory memory = queue_.allocate(band.tiles_high() * strip_bytes);
    band.data = memory.get();

    constexpr std::size_t kUploadBytes = std::size_t{32} << 20;
    const auto strips_at_once = static_cast<int>(kUploadBytes / strip_bytes + 1);
    std::vector writers(threads_.size(), StripWriter(band, type));
    for (int first = 0; first < band.tiles_high(); first += strips_at_once) {
      const int count = std::min(strips_at_once, band.tiles_high() - first);
      const Memory strips = allocate_host(count * strip_bytes);
      std::atomic<bool> fit = true;
      threads_.for_each(count, [&](int strip, int thread) {
        const int top = (first + strip) * kTileOutputs;
        for (int i = 0; i < std::min(kTileOutputs, band.outputs - top); ++i) {
          if (!writers[thread].write(parts[0].type, rows[top + i], i, strips.get() + strip * strip_bytes)) fit = false;
        }
      });
      if (!fit) return false;
      transfers_.upload(strips.get(), memory.get() + first * strip_bytes, count * strip_bytes);
    }
    for (const StoredTensor& part : parts) {
      if (source_.release) source_.release(part.bytes);
    }
    matrix.outputs += band.outputs;
    matrix.bands.push_back(band);
    matrix.memory.push_back(memory);
    return true;
  }

 private:
  const MatrixSource& source_;
  ThreadPool& threads_;
  Queue& queue_;
  Transfers& transfers_;
};

}  // namespace

std::shared_ptr<CudaMatrix> pack_matrix(const MatrixSource& source, ThreadPool& threads, Queue& queue,
                                        Transfers& transfers) {
  auto matrix = std::make_shared<CudaMatrix>();
  matrix->inputs = static_cast<int>(source.parts.front().columns());
  Packer packer(source, threads, queue, transfers);
  for (auto first = source.parts.begin(); first != source.parts.end();) {
    const auto last =
        std::find_if(first, source.parts.end(), [&](const StoredTensor& part) { return part.type != first->type; });
    if (!packer.add_band({first, last}, held_type(first->type, source.precision, matrix->inputs), *matrix))
      packer.add_band({first, last}, ElementType::f32, *matrix);
    first = last;
  }
  return matrix;
}

}  // namespace myna::cuda
