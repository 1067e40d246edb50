#include "model_checks.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "blocks/block.h"
#include "formats/byte_reader.h"
#include "formats/model_header.h"
#include "formats/quantized_checkpoint.h"
#include "formats/readers.h"
#include "formats/scaled_tensor.h"
#include "formats/source_tensor.h"
#include "target.h"

namespace myna::fuzz {
namespace {

ModelFile parse(std::string_view input) { return parse_model_file(std::as_bytes(std::span(input)), "model"); }

void check_tensors(const ModelFile& file, std::string_view input) {
  std::size_t total_bytes = 0;
  for (const auto& [name, tensor] : file.tensors) {
    const std::string_view bytes = as_text(tensor.bytes);
    check(std::ranges::all_of(tensor.shape, [](std::int64_t size) { return size > 0; }), "no dimension is empty");
    check(std::ssize(bytes) == byte_count(tensor.type, tensor.size()), "a tensor's bytes agree with its shape");
    const auto lies_in = [&](std::string_view all) { return bytes.begin() >= all.begin() && bytes.end() <= all.end(); };
    check(lies_in(input) || (!file.storage.empty() && lies_in(as_text(file.storage.front()->bytes()))),
          "a tensor lies within the file, or among those that were put in order");
    check(std::ssize(decode_values(tensor)) == tensor.size(), "every value can be decoded");
    total_bytes += bytes.size();
  }
  const std::size_t uses = file.string("format") == "onnx" || file.string("format") == "pytorch" ? kMaxExpansion : 1;
  check(total_bytes <= uses * input.size(), "a small file cannot ask for much memory");
}

void check_scaled_tensors(ModelFile file, std::string_view input) {
  if (!succeeds([&] { join_scaled_tensors(file, {.rows = 2, .columns = 3}); })) return;
  for (const auto& [name, tensor] : file.tensors) {
    if (!tensor.scaled) continue;
    check(tensor.size() <= 2 * std::ssize(input), "a code takes at least four bits");
    const SourceTensor source = stored_source(name, tensor);
    const std::vector<float> exact = source.values();
    std::vector<std::byte> row(byte_count(tensor.type, source.columns()));
    tensor.scaled->write_row(source.rows() - 1, tensor.type, row.data());
    const std::vector<float> written = decode_values(StoredTensor{tensor.type, {source.columns()}, row});
    // NVFP4's blocks drop the sign of a scale, which no quantizer sets.
    const auto agree = [](float own, float wanted) {
      return !std::isnormal(wanted) || std::abs(std::abs(own / wanted) - 1) < 1e-3F;
    };
    check(std::ranges::equal(written, std::span(exact).last(written.size()), agree), "blocks hold the decoded values");
  }
}

// The getters are in the order of ModelFile::Value's alternatives.
void check_metadata(const ModelFile& file) {
  for (const auto& entry : file.metadata) {
    const std::string& key = entry.first;
    switch (entry.second.index()) {
      case 0: check(file.number(key) == static_cast<double>(file.integer(key)), "an integer is a number"); break;
      case 1: file.number(key); break;
      case 2: file.string(key); break;
      case 3: check(file.numbers(key).size() == file.integers(key).size(), "integers are numbers"); break;
      case 4: file.numbers(key); break;
      default: file.strings(key);
    }
  }
}

}  // namespace

std::optional<ModelFile> checked_model_file(std::string_view input) {
  const auto read = [&](std::int64_t first, std::int64_t count) { return std::string(input.substr(first, count)); };
  const bool has_header = succeeds([&] { read_model_header(read, std::ssize(input), "model"); });
  ModelFile file;
  try {
    file = parse(input);
  } catch (const Error& error) {
    const std::string_view message = error.what();
    check(message.starts_with("model") && message.size() < 1000, "an error names the file, and is short");
    check(std::ranges::none_of(message, [](unsigned char byte) { return byte < ' '; }), "an error is one plain line");
    return std::nullopt;
  }
  check(has_header, "the header of a file that opens can be read alone");
  check_tensors(file, input);
  check_scaled_tensors(file, input);
  check_metadata(file);
  return file;
}

void check_round_trip(const ModelFile& file, const LayoutMaker& layout_of) {
  std::vector<TensorHeader> headers;
  headers.reserve(file.tensors.size());
  for (const auto& [name, tensor] : file.tensors) headers.push_back({name, tensor.type, tensor.shape});
  FileLayout layout;
  if (!succeeds([&] { layout = layout_of(headers); })) return;

  std::string written;
  auto next = file.tensors.begin();
  for (const FileLayout::Section& section : layout.sections) {
    written += section.lead;
    if (section.value_bytes > 0) written += as_text((next++)->second.bytes);
  }
  const auto are_same = [](const auto& first, const auto& second) {
    return first.first == second.first && first.second.type == second.second.type &&
           first.second.shape == second.second.shape && as_text(first.second.bytes) == as_text(second.second.bytes);
  };
  check(std::ssize(written) == layout.size(), "a layout knows its size");
  check(std::ranges::equal(parse(written).tensors, file.tensors, are_same), "written tensors are read back the same");
}

}  // namespace myna::fuzz
