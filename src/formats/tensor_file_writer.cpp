#include "formats/tensor_file_writer.h"

#include <algorithm>
#include <utility>

#include "core/error.h"
#include "formats/byte_reader.h"

namespace myna {

std::int64_t FileLayout::size() const {
  std::int64_t bytes = 0;
  for (const Section& section : sections) bytes += std::ssize(section.lead) + section.value_bytes;
  return bytes;
}

TensorFileWriter::TensorFileWriter(const std::filesystem::path& path, FileLayout layout)
    : layout_(std::move(layout)), file_(path, layout_.size()) {
  write_leads();
}

void TensorFileWriter::write(std::span<const std::byte> values) {
  while (!values.empty()) {
    require(bytes_due_ > 0, "a model file was given more values than its tensors hold");
    const std::int64_t count = std::min<std::int64_t>(bytes_due_, std::ssize(values));
    file_.write(as_text(values.first(count)));
    values = values.subspan(count);
    bytes_due_ -= count;
    write_leads();
  }
}

void TensorFileWriter::commit() {
  require(bytes_due_ == 0, "a model file was given fewer values than its tensors hold");
  file_.commit();
}

void TensorFileWriter::write_leads() {
  while (bytes_due_ == 0 && next_section_ < layout_.sections.size()) {
    const FileLayout::Section& section = layout_.sections[next_section_++];
    file_.write(section.lead);
    bytes_due_ = section.value_bytes;
  }
}

}  // namespace myna
