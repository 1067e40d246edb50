#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "blocks/encode.h"
#include "core/thread_pool.h"
#include "formats/importance_matrix.h"
#include "quantize/mixes.h"

namespace myna {

enum class Container : std::uint8_t { gguf, whisper_cpp };

// What calibration adds to plain rounding.
struct Rounding {
  ImportanceMatrix importance;  // Weighs the columns of the tensors that it has entries for.
  std::optional<ScaleSearch> search;

  // Asked once for each tensor that gets a block type, in the model's order. It gives all the tensor's bytes, or none
  // to leave it to plain rounding.
  std::function<std::vector<std::byte>(const SourceTensor& tensor, ElementType type)> encode;
};

struct WriteOptions {
  Container container = Container::gguf;
  int file_type = 0;  // The label of the nearest mix.
  Rounding rounding;
  bool measures_errors = false;
  std::function<void(double fraction, const std::string& tensor)> on_progress;  // It may throw, to give up.
};

struct WrittenTensor {
  std::string name;
  ElementType type = ElementType::f32;
  std::int64_t values = 0;
  double relative_error = 0;  // The error's root mean square over the tensor's, if it was measured.
};

struct WrittenModel {
  double bits_per_value() const { return 8 * static_cast<double>(bytes) / static_cast<double>(values); }

  std::int64_t bytes = 0;
  std::int64_t values = 0;
  std::vector<WrittenTensor> tensors;
};

// The size of the GGUF file with these types, but for the few keys that describe the rounding.
std::int64_t gguf_size(const SourceModel& model, const TensorTypes& types);

// An error that names the first tensor with a NaN or an infinity. Writing checks this as it goes.
void require_finite_values(const SourceModel& model);

// Rounds and writes a few megabytes at a time. The bytes do not depend on the number of threads, and after a failure
// `path` holds what it held before.
WrittenModel write_model(const SourceModel& model, const TensorTypes& types, const std::filesystem::path& path,
                         ThreadPool& pool, const WriteOptions& options);

}  // namespace myna
