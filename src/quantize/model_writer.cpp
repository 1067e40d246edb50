#include "quantize/model_writer.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "asr/parakeet/conversion.h"
#include "asr/whisper/conversion.h"
#include "blocks/block.h"
#include "core/error.h"
#include "formats/excerpt.h"
#include "formats/tensor_file_writer.h"
#include "text/utf8.h"

namespace myna {
namespace {

constexpr std::int64_t kTaskValues = 1 << 15;
constexpr int kSlabTasks = 256;  // Between writes, so 8 million values.

std::int64_t task_rows(const SourceTensor& tensor) { return std::max<std::int64_t>(1, kTaskValues / tensor.columns()); }

// What the values of a run of rows are like.
struct Summary {
  void see(std::span<const float> values) {
    std::uint32_t most = largest_bits;
    for (const float value : values) most = std::max(most, std::bit_cast<std::uint32_t>(value) & 0x7FFFFFFFU);
    largest_bits = most;
  }

  void compare(std::span<const float> values, std::span<const float> rounded) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      const double value = values[i], error = value - rounded[i];
      squares += value * value;
      error_squares += error * error;
    }
  }

  void add(const Summary& other) {
    largest_bits = std::max(largest_bits, other.largest_bits);
    squares += other.squares;
    error_squares += other.error_squares;
  }

  float largest() const { return std::bit_cast<float>(largest_bits); }

  std::uint32_t largest_bits = 0;  // Of a magnitude. In this order a NaN is larger than any number.
  double squares = 0;
  double error_squares = 0;
};

void require_finite(const SourceModel& model, const SourceTensor& tensor, const Summary& summary) {
  require(std::isfinite(summary.largest()), "{}: the tensor {} holds {}, expected only finite numbers", model.name,
          excerpt(tensor.name), std::isnan(summary.largest()) ? "NaN" : "infinity");
}

void require_finite(const SourceModel& model, const SourceTensor& tensor) {
  Summary summary;
  std::vector<float> values;
  for (std::int64_t row = 0; row < tensor.rows(); row += task_rows(tensor)) {
    values.resize(std::min(task_rows(tensor), tensor.rows() - row) * tensor.columns());
    tensor.read(row, values);
    summary.see(values);
  }
  model.release_pages();
  require_finite(model, tensor, summary);
}

// [matrices, columns], or empty.
std::vector<float> importances_of(const SourceTensor& tensor, const ImportanceMatrix& importance) {
  const auto found = importance.entries.find(tensor.name);
  if (found == importance.entries.end() || !tensor.is_roundable) return {};
  const std::int64_t expected = tensor.columns() * (tensor.shape.size() == 3 ? tensor.shape.front() : 1);
  require(std::ssize(found->second.sums) == expected,
          "the importance matrix has {} values for {}, expected {}; it is of another model", found->second.sums.size(),
          excerpt(tensor.name), expected);
  return found->second.mean_squares();
}

void require_matching(const SourceModel& model, const ImportanceMatrix& importance) {
  bool is_used = importance.entries.empty();
  for (const SourceTensor& tensor : model.tensors) is_used |= !importances_of(tensor, importance).empty();
  require(is_used, "the importance matrix names none of the tensors of {}", model.name);
}

std::vector<TensorHeader> headers_of(const SourceModel& model, const TensorTypes& types) {
  std::vector<TensorHeader> headers;
  headers.reserve(model.tensors.size());
  for (const SourceTensor& tensor : model.tensors)
    headers.push_back({tensor.name, types.at(headers.size()), tensor.shape});
  return headers;
}

GgufMetadata labelled(GgufMetadata metadata, const WriteOptions& options) {
  std::erase_if(metadata, [](const auto& entry) { return entry.first.starts_with("quantize."); });
  metadata["general.file_type"] = GgufValue::count(options.file_type);
  metadata["general.quantization_version"] = GgufValue::count(2);
  if (const ImportanceMatrix& importance = options.rounding.importance; !importance.entries.empty()) {
    metadata["quantize.imatrix.entries_count"] = GgufValue::count(std::ssize(importance.entries));
    metadata["quantize.imatrix.chunks_count"] = GgufValue::count(importance.chunk_count);
    if (!importance.datasets.empty()) {
      constexpr std::size_t kMaxNameBytes = 127;  // A target size leaves little room for these keys.
      const std::string name = valid_utf8(importance.datasets.front().substr(0, kMaxNameBytes));
      metadata["quantize.imatrix.dataset"] = GgufValue::text(name);
    }
  }
  return metadata;
}

// whisper.cpp takes every matrix's type from the header.
ElementType only_matrix_type(const SourceModel& model, const TensorTypes& types) {
  std::optional<ElementType> only;
  for (std::size_t i = 0; i < types.size(); ++i) {
    if (!model.tensors[i].is_roundable) continue;
    require(only.value_or(types[i]) == types[i], "a whisper.cpp file holds matrices of one type, found {} and {}",
            traits(only.value_or(types[i])).name, traits(types[i]).name);
    only = types[i];
  }
  return only.value_or(ElementType::f16);
}

FileLayout layout_of(const SourceModel& model, const TensorTypes& types, const WriteOptions& options) {
  const std::vector<TensorHeader> headers = headers_of(model, types);
  if (options.container == Container::gguf) return gguf_layout(labelled(model.metadata, options), headers);
  require(model.role == ModelRole::transcription,
          "{} is not a Whisper or Parakeet model, so it cannot be a whisper.cpp file", model.name);
  const auto header_of = model.is_parakeet ? parakeet_cpp_header : whisper_cpp_header;
  return whisper_cpp_layout(header_of(model.metadata, only_matrix_type(model, types)), headers);
}

// One tensor's way into its type, a slab of rows at a time.
class TensorEncoder {
 public:
  TensorEncoder(const SourceModel& model, const SourceTensor& tensor, ElementType type, const WriteOptions& options)
      : tensor_(tensor),
        type_(type),
        options_(options),
        row_bytes_(byte_count(type, tensor.columns())),
        importances_(importances_of(tensor, options.rounding.importance)) {
    if (type == tensor.type) ready_ = tensor.unchanged;
    if (!tensor.is_copied_as(type) && is_quantized(type) && options.rounding.encode) {
      require_finite(model, tensor);
      ready_ = calibrated_ = options.rounding.encode(tensor, type);
    }
  }

  bool is_done() const { return next_row_ == tensor_.rows(); }
  std::int64_t values_done() const { return next_row_ * tensor_.columns(); }
  const Summary& summary() const { return summary_; }

  std::span<const std::byte> next_slab(ThreadPool& pool) {
    const std::int64_t step = task_rows(tensor_);
    const std::int64_t rows = std::min(step * kSlabTasks, tensor_.rows() - next_row_);
    slab_.resize(rows * row_bytes_);
    std::vector<Summary> summaries((rows + step - 1) / step);
    pool.for_each(static_cast<int>(summaries.size()), [&](int task, int /*thread*/) {
      const std::int64_t first = task * step;
      summaries[task] = encode(next_row_ + first, std::min(step, rows - first), &slab_[first * row_bytes_]);
    });
    for (const Summary& summary : summaries) summary_.add(summary);
    next_row_ += rows;
    return slab_;
  }

 private:
  Summary encode(std::int64_t first_row, std::int64_t rows, std::byte* bytes) const {
    const std::int64_t columns = tensor_.columns();
    std::vector<float> values(rows * columns);
    tensor_.read(first_row, values);
    Summary summary;
    summary.see(values);
    if (!std::isfinite(summary.largest())) return summary;

    if (ready_.empty()) {
      for (std::int64_t row = 0; row < rows; ++row) {
        encode_values(type_, std::span(values).subspan(row * columns, columns), bytes + row * row_bytes_,
                      {.importances = importances_at(first_row + row), .search = options_.rounding.search});
      }
    } else {
      std::ranges::copy(ready_.subspan(first_row * row_bytes_, rows * row_bytes_), bytes);
    }
    if (options_.measures_errors) {
      std::vector<float> rounded(values.size());
      decode_values(type_, bytes, rounded);
      summary.compare(values, rounded);
    }
    return summary;
  }

  std::span<const float> importances_at(std::int64_t row) const {
    if (importances_.empty()) return {};
    const std::int64_t columns = tensor_.columns();
    const std::int64_t matrix = row * (std::ssize(importances_) / columns) / tensor_.rows();
    return std::span(importances_).subspan(matrix * columns, columns);
  }

  const SourceTensor& tensor_;
  ElementType type_;
  const WriteOptions& options_;
  std::int64_t row_bytes_;
  std::vector<float> importances_;
  std::vector<std::byte> calibrated_, slab_;
  std::span<const std::byte> ready_;  // All the tensor's bytes, if it needs no rounding here.
  std::int64_t next_row_ = 0;
  Summary summary_;
};

void require_fit(const SourceModel& model, const SourceTensor& tensor, ElementType type, const Summary& summary) {
  constexpr float kF16Overflow = 65520, kBf16Overflow = 0x1.FFp127F;  // The least that round to infinity.
  require_finite(model, tensor, summary);
  const bool is_f16 = type == ElementType::f16;
  if (!is_f16 && type != ElementType::bf16) return;
  require(summary.largest() < (is_f16 ? kF16Overflow : kBf16Overflow),
          "{}: the tensor {} holds {}, which is beyond {}; choose {}", model.name, excerpt(tensor.name),
          summary.largest(), traits(type).name, is_f16 ? "BF16 or F32" : "F32");
}

}  // namespace

std::int64_t gguf_size(const SourceModel& model, const TensorTypes& types) {
  return layout_of(model, types, {}).size();
}

void require_finite_values(const SourceModel& model) {
  for (const SourceTensor& tensor : model.tensors) require_finite(model, tensor);
}

WrittenModel write_model(const SourceModel& model, const TensorTypes& types, const std::filesystem::path& path,
                         ThreadPool& pool, const WriteOptions& options) {
  require_matching(model, options.rounding.importance);
  FileLayout layout = layout_of(model, types, options);
  WrittenModel written{.bytes = layout.size()};
  TensorFileWriter file(path, std::move(layout));

  for (const SourceTensor& tensor : model.tensors) written.values += tensor.size();
  std::int64_t done = 0;
  for (const SourceTensor& tensor : model.tensors) {
    const ElementType type = types[written.tensors.size()];
    TensorEncoder encoder(model, tensor, type, options);
    while (!encoder.is_done()) {
      const double fraction = static_cast<double>(done + encoder.values_done()) / static_cast<double>(written.values);
      if (options.on_progress) options.on_progress(fraction, tensor.name);
      read_unchanged(model.storage, [&] { file.write(encoder.next_slab(pool)); });
      require_fit(model, tensor, type, encoder.summary());
      model.release_pages();
    }
    const Summary& summary = encoder.summary();
    const double error = summary.squares > 0 ? std::sqrt(summary.error_squares / summary.squares) : 0;
    written.tensors.push_back({tensor.name, type, tensor.size(), error});
    done += tensor.size();
  }
  file.commit();
  return written;
}

}  // namespace myna
