// A GGUF file is a header, typed metadata, a list of tensors, and then the tensors' bytes at aligned offsets.

#include <algorithm>
#include <array>
#include <bit>
#include <type_traits>
#include <utility>
#include <vector>

#include "core/error.h"
#include "formats/byte_reader.h"
#include "formats/draft_vocabulary.h"
#include "formats/excerpt.h"
#include "formats/gguf_types.h"
#include "formats/readers.h"

namespace myna {
namespace {

constexpr std::uint64_t kMaxKeys = 100'000;
constexpr std::uint64_t kMaxListItems = 1 << 24;  // In all lists together. Large vocabularies take a tenth of it.

// The names of ggml's types that have no ElementType.
constexpr auto kOtherTypes = std::to_array<std::pair<std::uint32_t, std::string_view>>({
    {4, "Q4_2"},
    {5, "Q4_3"},
    {9, "Q8_1"},
    {15, "Q8_K"},
    {24, "I8"},
    {25, "I16"},
    {26, "I32"},
    {27, "I64"},
    {28, "F64"},
    {31, "Q4_0_4_4"},
    {32, "Q4_0_4_8"},
    {33, "Q4_0_8_8"},
});

std::string name_of_other_type(std::uint32_t id) {
  for (const auto& [other_id, name] : kOtherTypes) {
    if (other_id == id) return std::string(name);
  }
  return std::to_string(id);
}

struct ListedTensor {
  std::string name;
  StoredTensor tensor;
  std::uint64_t offset = 0;  // From the start of the data.
};

class GgufReader {
 public:
  GgufReader(std::span<const std::byte> bytes, ModelFile& file)
      : bytes_(bytes), reader_(bytes, file.name), file_(file) {}

  GgufMetadata read_metadata() {
    read_version();
    tensor_count_ = reader_.number_within<std::uint64_t>(0, kMaxTensors, "the number of tensors");
    const auto key_count = reader_.number_within<std::uint64_t>(0, kMaxKeys, "the number of keys");
    GgufMetadata metadata;
    for (std::uint64_t i = 0; i < key_count; ++i) read_key(metadata);
    return metadata;
  }

  void read(ReadExtent extent) {
    for (auto& [key, typed] : read_metadata()) file_.metadata.emplace(key, std::move(typed.value));
    file_.metadata["format"] = std::string("gguf");

    std::vector<ListedTensor> tensors;
    while (tensors.size() < tensor_count_) tensors.push_back(read_listed_tensor());
    if (extent == ReadExtent::header) {
      for (ListedTensor& listed : tensors) add_tensor(file_, listed.name, std::move(listed.tensor));
    } else if (!tensors.empty()) {  // A file without tensors may end before the padding.
      place(std::move(tensors));
    }
  }

 private:
  void read_version() {
    reader_.bytes(4, "the signature");
    const auto version = reader_.number<std::uint32_t>("the version");
    require(version == 0 || version % (1 << 24) != 0, "{} is big-endian GGUF, expected little-endian", file_.name);
    require(version == 2 || version == 3, "{} is GGUF version {}, expected 2 or 3", file_.name, version);
  }

  template <class Stored>
  Widened<Stored> read_one(std::string_view what) {
    if constexpr (std::is_arithmetic_v<Stored>) {
      return static_cast<Widened<Stored>>(reader_.number<Stored>(what));
    } else {
      return std::string(reader_.text(reader_.number<std::uint64_t>(what), what));
    }
  }

  template <class Stored>
  std::vector<Widened<Stored>> read_list(std::string_view what) {
    const auto count = reader_.number<std::uint64_t>(what);
    constexpr std::size_t kLeastItemBytes = std::min(sizeof(Stored), sizeof(std::uint64_t));
    if (count > reader_.rest().size() / kLeastItemBytes) {
      throw CutOffError(fmt::format("{} is cut off: {} has {} items, but {} bytes remain", file_.name, what, count,
                                    reader_.rest().size()));
    }
    list_items_ += count;
    require(list_items_ <= kMaxListItems, "{} has more than the limit of {} items in its metadata's lists", file_.name,
            kMaxListItems);
    std::vector<Widened<Stored>> items(count);
    for (auto& item : items) item = read_one<Stored>(what);
    return items;
  }

  GgufType read_value_type(std::string_view what) {
    const auto id = reader_.number<std::uint32_t>(what);
    require(id <= static_cast<std::uint32_t>(GgufType::f64), "{} is damaged: {} has the unknown type {}", file_.name,
            what, id);
    return static_cast<GgufType>(id);
  }

  GgufValue read_value(std::string_view what) {
    GgufType type = read_value_type(what);
    const bool is_list = type == GgufType::list;
    if (is_list) type = read_value_type(what);
    require(type != GgufType::list, "{}: {} is a list of lists, expected a list of numbers or strings", file_.name,
            what);
    return visit_gguf_type(type, [&]<class Stored>(std::type_identity<Stored>) {
      return is_list ? GgufValue{type, read_list<Stored>(what)} : GgufValue{type, read_one<Stored>(what)};
    });
  }

  void read_key(GgufMetadata& metadata) {
    const std::string key = read_one<std::string>("a key");
    const std::string what = "key " + excerpt(key);
    const bool is_new = metadata.emplace(key, read_value(what)).second;
    require(is_new, "{} is damaged: {} appears twice", file_.name, what);
  }

  ListedTensor read_listed_tensor() {
    constexpr std::string_view kWhat = "the list of tensors";
    ListedTensor listed{.name = read_one<std::string>(kWhat)};
    std::vector<std::int64_t>& shape = listed.tensor.shape;
    shape.resize(reader_.number_within<std::uint32_t>(0, kMaxGgufRank, "a tensor's rank"));
    for (std::int64_t& size : shape) size = reader_.number<std::int64_t>(kWhat);
    std::ranges::reverse(shape);

    const auto type_id = reader_.number<std::uint32_t>(kWhat);
    std::optional<ElementType> type = element_type_from_id(type_id);
    if (constexpr std::uint32_t kInt64 = 27; type_id == kInt64 && listed.name == kDraftVocabulary) {
      type = ElementType::f32;  // Until its bytes are found, each integer stands as two floats.
      shape.push_back(2);
      has_draft_vocabulary_ = true;
    }
    if (!type) {
      fail("{}: tensor {} has the type {}, which Myna does not read", file_.name, excerpt(listed.name),
           name_of_other_type(type_id));
    }
    listed.tensor.type = *type;
    listed.offset = reader_.number<std::uint64_t>(kWhat);
    return listed;
  }

  std::uint64_t alignment() const {
    const std::int64_t bytes = file_.has("general.alignment") ? file_.integer("general.alignment") : kGgufAlignment;
    require(bytes > 0 && std::has_single_bit(static_cast<std::uint64_t>(bytes)),
            "{} is damaged: general.alignment is {}, expected a power of two", file_.name, bytes);
    return bytes;
  }

  // Tensors may not share bytes, or a small file could ask for any amount of memory.
  void place(std::vector<ListedTensor> tensors) {
    const std::uint64_t step = alignment();
    const std::uint64_t header_bytes = bytes_.size() - reader_.rest().size();
    reader_.bytes((step - header_bytes % step) % step, "the padding");

    std::ranges::sort(tensors, {}, &ListedTensor::offset);
    std::uint64_t end = 0;
    for (auto& [name, tensor, offset] : tensors) {
      const std::string what = "tensor " + excerpt(name);
      require(offset >= end, "{} is damaged: {} overlaps another", file_.name, what);
      require(offset % step == 0, "{} is damaged: {} is at {}, expected a multiple of {}", file_.name, what, offset,
              step);
      reader_.bytes(offset - end, what);
      tensor.bytes = reader_.bytes(checked_byte_count(file_, name, tensor), what);
      end = offset + tensor.bytes.size();
      add_tensor(file_, name, std::move(tensor));
    }
    if (has_draft_vocabulary_) keep_draft_vocabulary(file_.tensors.extract(kDraftVocabulary).mapped().bytes, file_);
  }

  std::span<const std::byte> bytes_;
  ByteReader reader_;
  ModelFile& file_;
  std::uint64_t tensor_count_ = 0;
  std::uint64_t list_items_ = 0;
  bool has_draft_vocabulary_ = false;
};

}  // namespace

void read_gguf(std::span<const std::byte> bytes, ModelFile& file, ReadExtent extent) {
  GgufReader(bytes, file).read(extent);
}

GgufMetadata read_gguf_metadata(const ModelFile& file) {
  require(file.string("format") == "gguf", "{} is a {} file, expected GGUF", file.name, file.string("format"));
  ModelFile unused{.name = file.name};
  GgufMetadata metadata =
      read_unchanged(file.storage, [&] { return GgufReader(file.storage.front()->bytes(), unused).read_metadata(); });
  for (const char* key : {"general.alignment", "split.no", "split.count", "split.tensors.count"}) metadata.erase(key);
  return metadata;
}

}  // namespace myna
