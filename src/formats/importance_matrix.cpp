#include "formats/importance_matrix.h"

#include <algorithm>
#include <cmath>

#include "blocks/block.h"
#include "core/error.h"
#include "formats/byte_writer.h"
#include "formats/excerpt.h"
#include "formats/readers.h"
#include "formats/tensor_file_writer.h"

namespace myna {
namespace {

using Entry = ImportanceMatrix::Entry;

constexpr int kMaxNameBytes = 4096;
constexpr int kMaxCount = 1 << 30;
constexpr std::string_view kSums = ".in_sum2", kCounts = ".counts";

ImportanceMatrix read_gguf_form(const ModelFile& file) {
  const auto count = [&](const std::string& key) {
    return file.has(key) ? static_cast<int>(std::clamp<std::int64_t>(file.integer(key), 0, kMaxCount)) : 0;
  };
  ImportanceMatrix matrix{.chunk_count = count("imatrix.chunk_count"), .chunk_size = count("imatrix.chunk_size")};
  if (file.has("imatrix.datasets")) matrix.datasets = file.strings("imatrix.datasets");
  for (const auto& [name, sums] : file.tensors) {
    if (!name.ends_with(kSums)) continue;
    const std::string weight = name.substr(0, name.size() - kSums.size());
    const auto counts = file.tensors.find(weight + std::string(kCounts));
    require(counts != file.tensors.end() && sums.size() % counts->second.size() == 0,
            "{} is damaged: {} lacks a count for each of its matrices", file.name, excerpt(weight));
    matrix.entries[weight] = {decode_values(sums), decode_values(counts->second)};
  }
  return matrix;
}

// An entry holds its means times a number of calls, which serves as its count.
ImportanceMatrix read_dat_form(std::span<const std::byte> bytes, const std::string& file) {
  ByteReader reader(bytes, file);
  const auto read_name = [&] {
    return std::string(reader.text(reader.number_within(0, kMaxNameBytes, "a name's length"), "a name"));
  };
  const int entries = reader.number<int>("the number of entries");
  require(entries > 0 && entries <= static_cast<int>(kMaxTensors), "{} is not an importance matrix", file);

  ImportanceMatrix matrix;
  for (int i = 0; i < entries; ++i) {
    Entry& entry = matrix.entries[read_name()];
    entry.counts = {static_cast<float>(std::max(1, reader.number_within(0, kMaxCount, "a number of calls")))};
    const std::int64_t count = reader.number_within(1, kMaxCount, "a number of values");
    entry.sums = decode_values({ElementType::f32, {count}, reader.bytes(count * sizeof(float), "an entry")});
  }
  if (reader.rest().empty()) return matrix;  // As the oldest files are.
  matrix.chunk_count = reader.number_within(0, kMaxCount, "the number of chunks");
  if (std::string dataset = read_name(); !dataset.empty()) matrix.datasets = {std::move(dataset)};
  return matrix;
}

void write_gguf_form(const ImportanceMatrix& matrix, const std::filesystem::path& path) {
  const GgufMetadata metadata{{"general.type", GgufValue::text("imatrix")},
                              {"imatrix.datasets", GgufValue::texts(matrix.datasets)},
                              {"imatrix.chunk_count", GgufValue::count(matrix.chunk_count)},
                              {"imatrix.chunk_size", GgufValue::count(matrix.chunk_size)}};
  std::vector<TensorHeader> tensors;
  for (const auto& [name, entry] : matrix.entries) {
    const std::int64_t matrices = std::ssize(entry.counts);
    tensors.push_back({name + std::string(kSums), ElementType::f32, {matrices, std::ssize(entry.sums) / matrices}});
    tensors.push_back({name + std::string(kCounts), ElementType::f32, {matrices, 1}});
  }
  TensorFileWriter file(path, gguf_layout(metadata, tensors));
  for (const auto& [name, entry] : matrix.entries) {
    file.write(std::as_bytes(std::span(entry.sums)));
    file.write(std::as_bytes(std::span(entry.counts)));
  }
  file.commit();
}

void write_dat_form(const ImportanceMatrix& matrix, const std::filesystem::path& path) {
  const int calls = std::max(1, matrix.chunk_count);
  ByteWriter out;
  out.number<int>(static_cast<int>(matrix.entries.size()));
  for (const auto& [name, entry] : matrix.entries) {
    std::vector<float> values = entry.mean_squares();
    for (float& value : values) value *= static_cast<float>(calls);
    out.text<int>(name);
    out.number<int>(calls);
    out.number<int>(static_cast<int>(values.size()));
    out.floats(values);
  }
  out.number<int>(matrix.chunk_count);
  out.text<int>(matrix.datasets.empty() ? "" : matrix.datasets.front());
  write_file_atomically(path, out.bytes);
}

}  // namespace

std::vector<float> Entry::mean_squares() const {
  const std::size_t columns = sums.size() / counts.size();
  std::vector<float> means(sums.size());
  for (std::size_t i = 0; i < means.size(); ++i) means[i] = counts[i / columns] > 0 ? sums[i] / counts[i / columns] : 1;
  return means;
}

ImportanceMatrix read_importance_matrix(const std::filesystem::path& path) {
  const auto file = std::make_shared<const MappedFile>(path);
  const std::string name = path.string();
  ImportanceMatrix matrix = read_unchanged({file}, [&, bytes = file->bytes()] {
    return as_text(bytes).starts_with("GGUF") ? read_gguf_form(parse_model_file(bytes, name))
                                              : read_dat_form(bytes, name);
  });
  require(!matrix.entries.empty(), "{} is not an importance matrix", name);
  for (const auto& [weight, entry] : matrix.entries) {
    const auto is_usable = [](float value) { return std::isfinite(value) && value >= 0; };
    require(std::ranges::all_of(entry.mean_squares(), is_usable),
            "{} is damaged: {} has an importance that is negative or not finite", name, excerpt(weight));
  }
  return matrix;
}

void write_importance_matrix(const ImportanceMatrix& matrix, const std::filesystem::path& path,
                             ImportanceFormat format) {
  return format == ImportanceFormat::gguf ? write_gguf_form(matrix, path) : write_dat_form(matrix, path);
}

}  // namespace myna
