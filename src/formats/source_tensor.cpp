#include "formats/source_tensor.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "blocks/block.h"
#include "core/error.h"
#include "formats/excerpt.h"
#include "formats/scaled_tensor.h"

namespace myna {
namespace {

using RowReader = std::function<void(std::int64_t row, std::span<float> values)>;

SourceTensor derived(const SourceTensor& from, std::vector<std::int64_t> shape, SourceTensor::Reader read) {
  return {.name = from.name,
          .shape = std::move(shape),
          .read = std::move(read),
          .type = from.type == ElementType::mxfp4 ? ElementType::f32 : from.type,  // Its blocks may not survive.
          .column_places = from.column_places};
}

SourceTensor::Reader row_by_row(std::int64_t columns, RowReader read_row) {
  return [columns, read_row = std::move(read_row)](std::int64_t row, std::span<float> values) {
    for (; !values.empty(); values = values.subspan(columns)) read_row(row++, values.first(columns));
  };
}

IndexMap inverse(const IndexMap& to, std::int64_t count) {
  std::vector<int> from(count);
  for (int index = 0; index < count; ++index) from[to(index)] = index;
  return [from = std::move(from)](int index) { return from[index]; };
}

}  // namespace

std::vector<float> SourceTensor::values() const {
  std::vector<float> all(size());
  read(0, all);
  return all;
}

SourceTensor stored_source(std::string name, const StoredTensor& stored) {
  SourceTensor tensor{.name = std::move(name), .shape = stored.shape, .type = stored.type, .unchanged = stored.bytes};
  if (stored.scaled) {
    if (stored.type == ElementType::scaled_nvfp4) tensor.type = ElementType::f32;  // No file can hold it.
    tensor.read = std::bind_front(&ScaledTensor::decode, stored.scaled);
    return tensor;
  }
  tensor.read = [stored, columns = tensor.columns()](std::int64_t first_row, std::span<float> values) {
    decode_values(stored.type, stored.bytes.data() + byte_count(stored.type, first_row * columns), values);
  };
  return tensor;
}

SourceTensor transposed_source(std::string name, const StoredTensor& stored) {
  require(!stored.bytes.empty(), "the tensor {} is quantized, so it cannot be transposed", excerpt(name));
  const auto read = [stored](std::int64_t first_row, std::span<float> values) {
    const std::int64_t columns = stored.rows();
    std::vector<float> run(values.size() / columns);
    for (std::int64_t column = 0; column < columns; ++column) {
      decode_values(stored.type, stored.row(column) + byte_count(stored.type, first_row), run);
      for (std::size_t row = 0; row < run.size(); ++row) values[row * columns + column] = run[row];
    }
  };
  return {.name = std::move(name), .shape = {stored.columns(), stored.rows()}, .read = read, .type = stored.type};
}

SourceTensor computed_source(std::string name, std::vector<float> values, std::vector<std::int64_t> shape) {
  SourceTensor tensor{.name = std::move(name), .shape = std::move(shape)};
  tensor.read = [all = std::make_shared<const std::vector<float>>(std::move(values)), columns = tensor.columns()](
                    std::int64_t first_row, std::span<float> rows) {
    std::copy_n(all->begin() + first_row * columns, rows.size(), rows.begin());
  };
  return tensor;
}

// Consecutive rows are read together, which a transposed tensor needs to be quick.
SourceTensor picked_rows(const SourceTensor& tensor, std::vector<std::int64_t> shape, IndexMap from) {
  const auto read = [tensor, from = std::move(from)](std::int64_t first_row, std::span<float> values) {
    const std::int64_t columns = tensor.columns();
    for (auto row = static_cast<int>(first_row); !values.empty();) {
      const int start = from(row);
      int run = 1;
      while (run * columns < std::ssize(values) && from(row + run) == start + run) ++run;
      tensor.read(start, values.first(run * columns));
      values = values.subspan(run * columns);
      row += run;
    }
  };
  SourceTensor picked = derived(tensor, std::move(shape), read);
  picked.type = tensor.type;
  return picked;
}

SourceTensor moved_columns(const SourceTensor& tensor, const IndexMap& to) {
  const auto read_row = [tensor, to](std::int64_t row, std::span<float> values) {
    std::vector<float> before(values.size());
    tensor.read(row, before);
    for (int column = 0; column < std::ssize(values); ++column) values[to(column)] = before[column];
  };
  SourceTensor moved = derived(tensor, tensor.shape, row_by_row(tensor.columns(), read_row));
  for (int column = 0; column < tensor.columns(); ++column) moved.column_places.push_back(to(column));
  return moved;
}

SourceTensor moved_outputs(const SourceTensor& tensor, const IndexMap& to) {
  if (tensor.shape.size() == 1) return moved_columns(tensor, to);
  return picked_rows(tensor, tensor.shape, inverse(to, tensor.rows()));
}

SourceTensor changed_values(const SourceTensor& tensor, std::function<float(float)> change) {
  return derived(tensor, tensor.shape, [tensor, change = std::move(change)](std::int64_t row, std::span<float> values) {
    tensor.read(row, values);
    std::ranges::transform(values, values.begin(), change);
  });
}

SourceTensor stacked(std::vector<SourceTensor> matrices) {
  const SourceTensor first = matrices.front();
  std::vector<std::int64_t> shape{std::ssize(matrices), first.rows(), first.columns()};
  const bool are_alike = std::ranges::count(matrices, first.type, &SourceTensor::type) == std::ssize(matrices);
  const auto read = [all = std::move(matrices), rows = first.rows()](std::int64_t row, std::span<float> values) {
    const std::int64_t columns = all.front().columns();
    while (!values.empty()) {
      const std::int64_t run = std::min(rows - row % rows, std::ssize(values) / columns);
      all[row / rows].read(row % rows, values.first(run * columns));
      values = values.subspan(run * columns);
      row += run;
    }
  };
  SourceTensor stack = derived(first, std::move(shape), read);
  if (are_alike) stack.type = first.type;
  return stack;
}

SourceTensor sum(const SourceTensor& tensor, const SourceTensor& addend) {
  return derived(tensor, tensor.shape, [tensor, addend](std::int64_t row, std::span<float> values) {
    std::vector<float> more(values.size());
    tensor.read(row, values);
    addend.read(row, more);
    std::ranges::transform(values, more, values.begin(), std::plus());
  });
}

SourceTensor product(const SourceTensor& left, const SourceTensor& right) {
  const std::size_t inner = right.rows(), columns = right.columns();
  const auto all_right = std::make_shared<const std::vector<float>>(right.values());
  const auto read_row = [=](std::int64_t row, std::span<float> values) {
    std::vector<float> factors(inner);
    left.read(row, factors);
    std::ranges::fill(values, 0.0F);
    for (std::size_t k = 0; k < inner; ++k) {
      const float* right_row = all_right->data() + k * columns;
      for (std::size_t column = 0; column < columns; ++column) values[column] += factors[k] * right_row[column];
    }
  };
  return derived(left, {left.rows(), right.columns()}, row_by_row(right.columns(), read_row));
}

}  // namespace myna
