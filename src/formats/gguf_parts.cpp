#include "formats/gguf_parts.h"

#include <algorithm>
#include <list>
#include <tuple>

#include "core/error.h"
#include "formats/tensor_file_writer.h"

namespace myna {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxParts = 999;  // All are open at once.
constexpr std::size_t kCopyBytes = 16 << 20;

using Part = std::vector<TensorHeader>;

// In the order of the files, so that merging undoes splitting.
Part headers_of(const ModelFile& file) {
  const auto place = [&](const TensorHeader& header) {
    const std::byte* start = file.tensors.at(header.name).bytes.data();
    const auto holder = std::ranges::find_if(file.storage, [&](const auto& mapped) {
      return std::less()(mapped->bytes().data(), start) && std::less_equal()(start, &mapped->bytes().back());
    });
    return std::tuple(holder, start - (*holder)->bytes().data());
  };
  Part headers;
  headers.reserve(file.tensors.size());
  for (const auto& [name, tensor] : file.tensors) headers.push_back({name, tensor.type, tensor.shape});
  std::ranges::sort(headers, {}, place);
  return headers;
}

GgufMetadata part_keys(std::int64_t index, std::int64_t count, std::int64_t tensors) {
  return {{"split.no", {GgufType::u16, index}},
          {"split.count", {GgufType::u16, count}},
          {"split.tensors.count", {GgufType::i32, tensors}}};
}

std::vector<Part> divide(const ModelFile& file, const GgufMetadata& metadata, const PartLimits& limits) {
  const std::int64_t key_bytes = gguf_layout(part_keys(0, 0, 0), {}).size();
  std::vector<Part> parts(1);
  std::int64_t bytes = key_bytes + gguf_layout(metadata, {}).size();
  for (const TensorHeader& tensor : headers_of(file)) {
    const std::int64_t more = gguf_layout({}, {&tensor, 1}).size();  // A little over what it adds.
    const bool is_full = std::ssize(parts.back()) >= limits.tensors || bytes + more > limits.bytes;
    if (is_full) {
      parts.emplace_back();
      bytes = key_bytes;
    }
    parts.back().push_back(tensor);
    bytes += more;
  }
  require(parts.size() <= kMaxParts, "{} would have {} parts, expected at most {}", file.name, parts.size(), kMaxParts);
  return parts;
}

class Copier {
 public:
  Copier(const ModelFile& file, const CopyProgress& on_progress) : file_(file), on_progress_(on_progress) {
    for (const auto& [name, tensor] : file.tensors) total_ += tensor.bytes.size();
  }

  void write(const fs::path& path, const GgufMetadata& metadata, const Part& tensors) {
    TensorFileWriter& writer = writers_.emplace_back(path, gguf_layout(metadata, tensors));
    for (const TensorHeader& tensor : tensors) {
      for (auto rest = file_.tensors.at(tensor.name).bytes; !rest.empty();) {
        const auto piece = rest.first(std::min(rest.size(), kCopyBytes));
        read_unchanged(file_.storage, [&] { writer.write(piece); });
        file_.release({.bytes = piece});
        rest = rest.subspan(piece.size());
        done_ += piece.size();
        if (on_progress_) on_progress_(static_cast<double>(done_) / static_cast<double>(total_));
      }
    }
  }

  void commit() {
    for (TensorFileWriter& writer : writers_) writer.commit();
  }

 private:
  const ModelFile& file_;
  const CopyProgress& on_progress_;
  std::list<TensorFileWriter> writers_;
  std::size_t done_ = 0, total_ = 0;
};

}  // namespace

std::string gguf_part_suffix(std::int64_t index, std::int64_t count) {
  return fmt::format("-{:05}-of-{:05}.gguf", static_cast<std::uint64_t>(index) + 1, count);
}

std::vector<fs::path> split_gguf(const fs::path& model, const std::string& prefix, const PartLimits& limits,
                                 const CopyProgress& on_progress) {
  const ModelFile file = open_model_file(model);
  GgufMetadata metadata = read_gguf_metadata(file);
  const std::vector<Part> parts = divide(file, metadata, limits);

  Copier copier(file, on_progress);
  std::vector<fs::path> paths;
  for (int index = 0; index < std::ssize(parts); ++index) {
    GgufMetadata keys = part_keys(index, std::ssize(parts), std::ssize(file.tensors));
    if (index == 0) keys.merge(metadata);
    copier.write(paths.emplace_back(prefix + gguf_part_suffix(index, std::ssize(parts))), keys, parts[index]);
  }
  copier.commit();
  return paths;
}

void merge_gguf(const fs::path& any_part, const fs::path& whole, const CopyProgress& on_progress) {
  const ModelFile file = open_model_file(any_part);
  const GgufMetadata metadata = read_gguf_metadata(file);
  Copier copier(file, on_progress);
  copier.write(whole, metadata, headers_of(file));
  copier.commit();
}

}  // namespace myna
