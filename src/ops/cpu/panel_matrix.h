#pragma once

#include <cstddef>
#include <vector>

#include "core/prefaulter.h"
#include "ops/cpu/processor.h"

namespace myna::cpu {

// Consecutive outputs of a matrix that share a layout.
struct Panels {
  PanelLayout layout;
  int first_output = 0;
  int outputs = 0;
  Memory memory;

  int count() const { return divide_up(outputs, layout.width); }
  std::byte* panel(int index) const { return memory.get() + index * layout.bytes(layout.depth); }
};

// Filters for whole sequences have kernels of their own, in fourier_filter.h and stretch_filter.h.
enum class Method : std::uint8_t { rows, fourier, stretches };

struct PanelMatrix : PackedMatrix {
  std::int64_t bytes() const {
    std::size_t sum = 0;
    for (const Panels& part : parts) sum += part.count() * part.layout.bytes(part.layout.depth);
    return static_cast<std::int64_t>(sum);
  }

  std::vector<Panels> parts;
  Method method = Method::rows;
  int taps = 1;  // If it was packed as a filter.
};

// Puts weights side by side in large blocks, so that small matrices also get huge pages.
class WeightMemory {
 public:
  Memory allocate(const ThreadPool& threads, std::size_t bytes);

 private:
  std::weak_ptr<std::byte> block_;  // Lives as long as any matrix in it.
  std::size_t used_ = 0;
  Prefaulter prefaulter_;
};

// The odd cache line keeps the rows of a tile out of each other's cache sets.
inline std::size_t prepared_row_bytes(const PanelLayout& layout, int inputs) {
  const std::size_t bytes = layout.has_bytes()                 ? layout.rounding.bytes(inputs)
                            : layout.kind == PanelKind::shorts ? short_codes_bytes(inputs) + sizeof(ShortTail)
                            : layout.kind == PanelKind::pairs  ? inputs * sizeof(std::uint16_t)
                                                               : inputs * sizeof(float);
  return round_up(bytes, kCacheLine) | kCacheLine;
}

// Writes a stored row as floats. If it holds several `taps` of each channel, they are put in order of tap, for which
// `values` has room for two rows.
void decode_row(const Processor& processor, ElementType type, const std::byte* row, int inputs, int taps,
                float* values);

// A `width` other than 0 replaces that of the target's panels.
std::shared_ptr<PanelMatrix> pack_matrix(Processor& processor, WeightMemory& memory, const MatrixSource& source,
                                         int taps = 1, int width = 0);
void look_up_rows(Processor& processor, const PanelMatrix& matrix, Table<const int> ids, Tensor out);

}  // namespace myna::cpu
