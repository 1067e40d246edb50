#include "ops/cuda/products/packing.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <vector>

#include "blocks/block.h"
#include "blocks/encode.h"
#include "ops/cuda/products/arranging.h"
#include "ops/cuda/products/codebooks.h"
#include "ops/gpu/half_range.h"
#include "ops/gpu/held_types.h"

namespace myna::cuda {
namespace {

constexpr std::size_t kTaskBytes = std::size_t{256} << 10;  // Threads that read nearer each other wait on page faults.

Band band_for(ElementType type, int first_output, int outputs, int inputs) {
  Band band{.first_output = first_output, .outputs = outputs, .inputs = inputs};
  if (!is_quantized(type)) {
    band.storage = type == ElementType::f32 ? Storage::floats : Storage::halves;
    return band;
  }
  BlockForm form = block_form(type);
  band.storage = is_stored_as_points(type) ? Storage::points : Storage::codes;
  if (band.storage == Storage::points) band.planes = planes_of(type);
  if (type == ElementType::q1_0) std::swap(form.levels[1], form.levels[8]);  // A sign is a code's top bit.
  band.bits = form.bits;
  band.zero = form.has_levels ? 128 : form.zero;
  band.groups_per_tile = kTileInputs / std::min(form.group, 32);
  band.has_offsets = form.has_min;
  band.has_levels = form.has_levels;
  for (int code = 0; code < std::ssize(form.levels); ++code)
    band.levels[code / 4] |= static_cast<std::uint32_t>(form.levels[code] + 128) << 8 * (code % 4);
  return band;
}

// The GPU converts between floating-point types, but only the host quantizes and dequantizes.
ElementType sent_type(ElementType stored, ElementType held) {
  return is_quantized(stored) || is_quantized(held) ? held : stored;
}

// Writes a band's rows as they are sent to the GPU, which is padded with zeros to whole tiles.
class RowWriter {
 public:
  RowWriter(std::span<const StoredTensor> parts, ElementType held, int padded_inputs, int threads)
      : stored_(parts.front().type),
        sent_(sent_type(stored_, held)),
        must_fit_(held != ElementType::f32),
        inputs_(parts.front().columns()),
        used_bytes_(byte_count(sent_, inputs_)),
        row_bytes_(byte_count(sent_, padded_inputs)),
        values_(threads, std::vector<float>(stored_ == sent_ ? 0 : inputs_)) {
    const std::int64_t stored_bytes = byte_count(stored_, inputs_);
    for (const StoredTensor& part : parts) {
      for (std::int64_t row = 0; row < part.rows(); ++row) rows_.push_back(part.bytes.data() + row * stored_bytes);
    }
  }

  std::size_t row_bytes() const { return row_bytes_; }

  // Writes the rows from `first` to before `end`. It returns false if their weights must fit F16 and do not.
  bool write(int first, int end, int thread, std::byte* out) {
    for (int row = first; row < end; ++row, out += row_bytes_) {
      const std::size_t used = row < std::ssize(rows_) ? used_bytes_ : 0;
      if (used > 0 && !write_row(rows_[row], values_[thread], out)) return false;
      std::memset(out + used, 0, row_bytes_ - used);
    }
    return true;
  }

 private:
  bool write_row(const std::byte* row, std::span<float> values, std::byte* out) const {
    if (stored_ == sent_) {
      std::memcpy(out, row, used_bytes_);
    } else {
      decode_values(stored_, row, values);
      if (must_fit_ && !gpu::fits_half(ElementType::f32, std::as_bytes(values))) return false;
      encode_values(sent_, values, out, {.search = ScaleSearch::quick});
    }
    return !must_fit_ || gpu::fits_half(sent_, {out, used_bytes_});
  }

  ElementType stored_, sent_;
  bool must_fit_;
  std::int64_t inputs_;
  std::size_t used_bytes_, row_bytes_;
  std::vector<const std::byte*> rows_;
  std::vector<std::vector<float>> values_;  // Each thread's room for a decoded row.
};

class Packer {
 public:
  Packer(ThreadPool& threads, Queue& queue, Staging& staging) : threads_(threads), queue_(queue), staging_(staging) {}

  // Appends `parts`, which share a type, as one band, unless they overflow F16.
  bool add_band(std::span<const StoredTensor> parts, ElementType held, CudaMatrix& matrix) {
    int outputs = 0;
    for (const StoredTensor& part : parts) outputs += static_cast<int>(part.rows());
    Band band = band_for(held, matrix.outputs, outputs, matrix.inputs);
    const Memory memory = queue_.allocate_uninitialized(band.tiles_high() * band.strip_bytes());
    band.data = memory.get();

    RowWriter writer(parts, held, band.padded_inputs(), threads_.size());
    const ElementType sent = sent_type(parts.front().type, held);
    const std::size_t sent_strip_bytes = kTileOutputs * writer.row_bytes();
    const int strips_at_once = std::max(1, static_cast<int>(Staging::kBytes / sent_strip_bytes));
    for (int first = 0; first < band.tiles_high(); first += strips_at_once) {
      const int strips = std::min(strips_at_once, band.tiles_high() - first);
      std::byte* pinned = staging_.take(strips * sent_strip_bytes);
      if (!write_in_parallel(writer, first * kTileOutputs, strips * kTileOutputs, pinned)) return false;
      std::byte* out = memory.get() + first * band.strip_bytes();
      if (sent == held && !is_quantized(held)) {
        staging_.send_to(out);
      } else {
        arrange_strips(queue_, {sent, staging_.send(), strips}, band, out);
      }
    }
    matrix.outputs += band.outputs;
    matrix.bands.push_back(band);
    matrix.memory.push_back(memory);
    return true;
  }

 private:
  bool write_in_parallel(RowWriter& writer, int first_row, int rows, std::byte* out) {
    const int task_rows =
        std::min(static_cast<int>(divide_up(kTaskBytes, writer.row_bytes())), divide_up(rows, threads_.size()));
    std::atomic<bool> fit = true;
    threads_.for_each(divide_up(rows, task_rows), [&](int task, int thread) {
      const int first = task * task_rows;
      const int end = std::min(first + task_rows, rows);
      if (!writer.write(first_row + first, first_row + end, thread, out + first * writer.row_bytes())) fit = false;
    });
    return fit;
  }

  ThreadPool& threads_;
  Queue& queue_;
  Staging& staging_;
};

}  // namespace

std::shared_ptr<CudaMatrix> pack_matrix(const MatrixSource& source, ThreadPool& threads, Queue& queue,
                                        Transfers& transfers) {
  auto matrix = std::make_shared<CudaMatrix>();
  matrix->inputs = static_cast<int>(source.parts.front().columns());
  Packer packer(threads, queue, transfers.staging());
  gpu::for_each_band(source, [&](auto parts, ElementType held) { return packer.add_band(parts, held, *matrix); });
  return matrix;
}

}  // namespace myna::cuda
