#include <ranges>
#include <utility>

#include "core/error.h"
#include "formats/byte_writer.h"
#include "formats/excerpt.h"
#include "formats/gguf_types.h"
#include "formats/tensor_file_writer.h"

namespace myna {
namespace {

constexpr std::size_t kMaxNameBytes = 63;

std::string padding_after(std::int64_t bytes) {
  const std::size_t count = (kGgufAlignment - bytes % kGgufAlignment) % kGgufAlignment;
  return std::string(count, 0);
}

template <class Stored>
void write_items(ByteWriter& out, const std::string& key, const ModelFile::Value& value, GgufType type) {
  using Item = Widened<Stored>;
  const auto* list = std::get_if<std::vector<Item>>(&value);
  const auto* single = std::get_if<Item>(&value);
  require(list || single, "the key {} does not hold a value of its type", excerpt(key));
  if (list) out.number<std::uint32_t>(static_cast<std::uint32_t>(GgufType::list));
  out.number<std::uint32_t>(static_cast<std::uint32_t>(type));
  if (list) out.number<std::uint64_t>(list->size());

  for (const Item& item : list ? std::span<const Item>(*list) : std::span(single, 1)) {
    if constexpr (std::is_integral_v<Stored>) {
      if (static_cast<Item>(static_cast<Stored>(item)) != item)
        fail("the key {} is {}, which its type in GGUF cannot hold", excerpt(key), item);
    }
    if constexpr (std::is_arithmetic_v<Stored>) {
      out.number<Stored>(static_cast<Stored>(item));
    } else {
      out.text<std::uint64_t>(item);
    }
  }
}

void write_tensor_header(ByteWriter& out, const TensorHeader& tensor, std::int64_t offset) {
  require(tensor.name.size() <= kMaxNameBytes && tensor.shape.size() <= kMaxGgufRank,
          "GGUF cannot hold the tensor {}: expected a name of up to {} bytes and up to {} dimensions",
          excerpt(tensor.name), kMaxNameBytes, kMaxGgufRank);
  out.text<std::uint64_t>(tensor.name);
  out.number<std::uint32_t>(tensor.shape.size());
  for (const std::int64_t size : std::views::reverse(tensor.shape)) out.number<std::int64_t>(size);
  out.number<std::uint32_t>(static_cast<std::uint32_t>(tensor.type));
  out.number<std::int64_t>(offset);
}

}  // namespace

FileLayout gguf_layout(const GgufMetadata& metadata, std::span<const TensorHeader> tensors) {
  ByteWriter header{"GGUF"};
  header.number<std::uint32_t>(3);
  header.number<std::uint64_t>(tensors.size());
  header.number<std::uint64_t>(metadata.size());
  for (const auto& entry : metadata) {
    require(!entry.first.empty(), "GGUF cannot hold a key without a name");
    header.text<std::uint64_t>(entry.first);
    visit_gguf_type(entry.second.type, [&]<class Stored>(std::type_identity<Stored>) {
      write_items<Stored>(header, entry.first, entry.second.value, entry.second.type);
    });
  }

  FileLayout layout{.sections = {{}}};
  std::int64_t offset = 0;
  for (const TensorHeader& tensor : tensors) {
    write_tensor_header(header, tensor, offset);
    layout.sections.back().value_bytes = tensor.bytes();
    layout.sections.push_back({padding_after(tensor.bytes())});
    offset += tensor.bytes() + std::ssize(layout.sections.back().lead);
  }
  header.bytes += padding_after(std::ssize(header.bytes));
  layout.sections.front().lead = std::move(header.bytes);
  return layout;
}

}  // namespace myna
