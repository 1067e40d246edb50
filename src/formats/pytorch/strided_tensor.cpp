#include "formats/pytorch/strided_tensor.h"

#include <algorithm>
#include <cstring>
#include <span>

#include "formats/byte_reader.h"

namespace myna {
namespace {

// Where a row of the last dimension starts, in values.
std::int64_t row_start(const StridedTensor& view, std::int64_t row) {
  std::int64_t start = 0;
  for (std::ptrdiff_t axis = std::ssize(view.strides) - 2; axis >= 0; --axis) {
    start += row % view.tensor.shape[axis] * view.strides[axis];
    row /= view.tensor.shape[axis];
  }
  return start;
}

template <class Word>
void gather_words(const StridedTensor& view, ScratchFile& file) {
  constexpr std::int64_t kBufferValues = 1 << 18;
  const std::int64_t size = view.tensor.size(), row_length = view.tensor.shape.back(), step = view.strides.back();
  std::vector<Word> buffer;
  for (std::int64_t first = 0; first < size; first += kBufferValues) {
    buffer.resize(std::min(kBufferValues, size - first));
    for (std::int64_t filled = 0; filled < std::ssize(buffer);) {
      const std::int64_t start = row_start(view, (first + filled) / row_length);
      for (std::int64_t column = (first + filled) % row_length; column < row_length && filled < std::ssize(buffer);
           ++column, ++filled) {
        std::memcpy(&buffer[filled], &view.tensor.bytes[(start + column * step) * sizeof(Word)], sizeof(Word));
      }
    }
    file.append(as_text(std::as_bytes(std::span(buffer))));
  }
}

}  // namespace

bool StridedTensor::is_in_bounds() const {
  std::int64_t room = std::ssize(tensor.bytes) / byte_count(tensor.type, 1) - 1;  // The values after the first.
  if (room < 0) return false;
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    const std::int64_t steps = tensor.shape[axis] - 1;
    if (steps > 0 && strides[axis] > room / steps) return false;
    room -= steps * strides[axis];
  }
  return true;
}

bool StridedTensor::is_contiguous() const {
  std::int64_t expected = 1;
  for (std::ptrdiff_t axis = std::ssize(strides) - 1; axis >= 0; --axis) {
    if (tensor.shape[axis] > 1 && strides[axis] != expected) return false;
    expected *= tensor.shape[axis];
  }
  return true;
}

void StridedTensor::gather_into(ScratchFile& file) const {
  if (tensor.type == ElementType::f32) return gather_words<std::uint32_t>(*this, file);
  gather_words<std::uint16_t>(*this, file);
}

}  // namespace myna
