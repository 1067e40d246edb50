// A safetensors file is the length of a JSON header, the header, and the tensors' bytes with no gaps.

#include <algorithm>
#include <climits>
#include <optional>
#include <utility>
#include <vector>

#include "core/error.h"
#include "formats/byte_reader.h"
#include "formats/draft_vocabulary.h"
#include "formats/excerpt.h"
#include "formats/json_file.h"
#include "formats/json_scanner.h"
#include "formats/readers.h"

namespace myna {
namespace {

using nlohmann::json;

constexpr std::uint64_t kMaxHeaderBytes = 16 << 20;

struct Entry {
  std::string name, dtype;
  std::vector<std::int64_t> shape;
  std::int64_t begin = 0, end = 0;  // Bytes from the end of the header.
};

// A tree of JSON would silently keep the last of two tensors with one name.
class RepeatedNameCheck : public JsonVisitor {
 public:
  explicit RepeatedNameCheck(std::string_view file_name) : file_name_(file_name) {}

  void key(int depth, std::string_view name) override {
    if (depth == 1 && !seen_.emplace(name).second) {
      fail("{} is damaged: tensor {} appears twice", file_name_, excerpt(name));
    }
  }

 private:
  std::string_view file_name_;
  std::set<std::string> seen_;
};

std::optional<std::vector<std::int64_t>> sizes_at(const json& fields, const char* key) {
  const auto list = fields.find(key);
  const auto is_size = [](const json& item) {
    return item.is_number_unsigned() && std::in_range<std::int64_t>(item.get<std::uint64_t>());
  };
  if (list == fields.end() || !list->is_array() || list->size() > kMaxRank) return std::nullopt;
  if (!std::all_of(list->begin(), list->end(), is_size)) return std::nullopt;
  return list->get<std::vector<std::int64_t>>();
}

// In the order of their bytes.
std::vector<Entry> parse_header(std::string_view text, std::string_view file_name) {
  RepeatedNameCheck check(file_name);
  scan_json(text, file_name, check);
  const json header = json::parse(text);

  std::vector<Entry> entries;
  for (const auto& [name, fields] : header.items()) {
    if (name == "__metadata__") continue;
    const auto dtype = fields.find("dtype");
    const auto shape = sizes_at(fields, "shape");
    const auto offsets = sizes_at(fields, "data_offsets");
    if (dtype == fields.end() || !dtype->is_string() || !shape || !offsets || offsets->size() != 2 ||
        offsets->front() > offsets->back()) {
      fail("{} is damaged: tensor {} lacks a valid dtype, shape or data_offsets", file_name, excerpt(name));
    }
    entries.push_back({name, dtype->get<std::string>(), *shape, offsets->front(), offsets->back()});
  }
  std::ranges::sort(entries, {}, [](const Entry& entry) { return std::pair(entry.begin, entry.end); });
  return entries;
}

void check_layout(const std::vector<Entry>& entries, std::int64_t data_bytes, std::string_view file_name) {
  std::int64_t end = 0;
  for (const Entry& entry : entries) {
    if (entry.begin != end) {
      fail("{} is damaged: tensor {} {}", file_name, excerpt(entry.name),
           entry.begin < end ? "overlaps another" : "follows a gap");
    }
    end = entry.end;
  }
  require(end == data_bytes, "{} is {}: its tensors take {} bytes, but it has {}", file_name,
          end > data_bytes ? "cut off" : "damaged", end, data_bytes);
}

std::optional<ElementType> element_type_named(std::string_view dtype) {
  for (const ElementType type : {ElementType::f32, ElementType::f16, ElementType::bf16}) {
    if (traits(type).name == dtype) return type;
  }
  return std::nullopt;
}

std::optional<ByteTensor::Kind> byte_kind_named(std::string_view dtype) {
  if (dtype == "U8") return ByteTensor::Kind::u8;
  if (dtype == "F8_E4M3") return ByteTensor::Kind::e4m3;
  if (dtype == "F8_E5M2") return ByteTensor::Kind::e5m2;
  if (dtype == "F8_E8M0") return ByteTensor::Kind::e8m0;
  return std::nullopt;
}

}  // namespace

void read_safetensors(std::span<const std::byte> bytes, ModelFile& file, ReadExtent extent) {
  ByteReader reader(bytes, file.name);
  const auto header_bytes = reader.number_within<std::uint64_t>(2, kMaxHeaderBytes, "the header's length");
  const std::vector<Entry> entries = parse_header(reader.text(header_bytes, "the header"), file.name);
  if (extent == ReadExtent::whole) check_layout(entries, std::ssize(reader.rest()), file.name);

  file.metadata["format"] = std::string("safetensors");
  for (const Entry& entry : entries) {
    const std::optional<ElementType> type = element_type_named(entry.dtype);
    const std::optional<ByteTensor::Kind> kind = byte_kind_named(entry.dtype);
    if (entry.name == kDraftVocabulary && entry.dtype == "I64" && extent == ReadExtent::whole)
      keep_draft_vocabulary(reader.rest().subspan(entry.begin, entry.end - entry.begin), file);
    // Checkpoints also carry counters, masks and empty buffers, which no model reads.
    if ((!type && !kind) || std::ranges::count(entry.shape, 0) > 0) continue;
    StoredTensor tensor{type.value_or(ElementType::f32), entry.shape};
    const std::int64_t stored = entry.end - entry.begin;
    const std::uint64_t needed = checked_byte_count(file, entry.name, tensor) / (kind ? sizeof(float) : 1);
    if (std::cmp_not_equal(needed, stored)) {
      fail("{} is damaged: tensor {} has {} bytes, but its shape needs {}", file.name, excerpt(entry.name), stored,
           needed);
    }
    if (extent == ReadExtent::whole) tensor.bytes = reader.rest().subspan(entry.begin, stored);
    if (kind) {
      file.byte_tensors[entry.name] = {*kind, entry.shape, tensor.bytes};
    } else {
      add_tensor(file, entry.name, std::move(tensor));
    }
  }
  const auto other_floats = std::ranges::find_if(entries, [](const Entry& entry) {
    return entry.dtype.starts_with('F') && !element_type_named(entry.dtype) && !byte_kind_named(entry.dtype);
  });
  if (file.tensors.empty() && other_floats != entries.end()) {
    fail("{}: its tensors are {}, expected F32, F16 or BF16", file.name, excerpt(other_floats->dtype));
  }
}

std::set<std::string> read_shard_names(const std::filesystem::path& index) {
  const json contents = read_json_file(index);
  const auto shards = contents.find("weight_map");
  require(shards != contents.end() && shards->is_object() && !shards->empty(), "{} has no weight_map", index.string());

  std::set<std::string> names;
  for (const json& shard : *shards) {
    if (!shard.is_string()) fail("{} is damaged: expected a file's name, found {}", index.string(), shard.type_name());
    const auto& name = shard.get_ref<const std::string&>();
    const auto is_forbidden = [](unsigned char letter) { return letter == '/' || letter < ' '; };
    if (name == ".." || name.size() > NAME_MAX || std::ranges::any_of(name, is_forbidden)) {
      fail("{} lists the shard {}, which is not a file in its folder", index.string(), excerpt(name));
    }
    names.insert(name);
  }
  return names;
}

}  // namespace myna
