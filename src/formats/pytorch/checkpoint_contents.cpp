#include "formats/pytorch/checkpoint_contents.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <utility>

#include "core/error.h"
#include "formats/excerpt.h"

namespace myna {
namespace {

using Kind = PickleValue::Kind;

// Walks nested dictionaries. A pickle can repeat a value at no cost, so a few bytes could stand for any number of
// keys. Each visit is therefore charged about the memory that its result takes.
class LeafWalk {
 public:
  using Visit = std::function<void(const std::string& key, const PickleValue& leaf)>;

  LeafWalk(std::string_view file_name, Visit visit) : file_name_(file_name), visit_(std::move(visit)) {}

  void walk(const PickleValue& dictionary, const std::string& prefix = "", int depth = 0) {
    require(depth < kMaxDepth, "{} nests dictionaries deeper than the limit of {}", file_name_, kMaxDepth);
    for (std::size_t index = 0; index < dictionary.items.size(); index += 2) {
      const PickleValue& name = *dictionary.items[index];
      const PickleValue& value = *dictionary.items[index + 1];
      charge(kEntryBytes + prefix.size() + name.text.size() + value.text.size());
      if (name.kind != Kind::string && name.kind != Kind::integer) continue;
      const std::string key =
          prefix + (name.kind == Kind::string ? std::string(name.text) : std::to_string(name.integer));
      if (value.kind == Kind::dictionary) {
        walk(value, key + '.', depth + 1);
      } else {
        for (const PickleValue* item : value.items) charge(sizeof(std::string) + item->text.size());
        visit_(key, value);
      }
    }
  }

 private:
  static constexpr int kMaxDepth = 32;
  static constexpr std::size_t kEntryBytes = 256, kMaxBytes = 64 << 20;

  void charge(std::size_t bytes) {
    charged_ += bytes;
    require(charged_ <= kMaxBytes, "{}: its names and settings take more than the limit of {} bytes", file_name_,
            kMaxBytes);
  }

  std::string_view file_name_;
  Visit visit_;
  std::size_t charged_ = 0;
};

template <class Item, class Get>
std::vector<Item> list_of(const PickleValue& list, const Get& get) {
  std::vector<Item> items;
  items.reserve(list.items.size());
  for (const PickleValue* item : list.items) items.emplace_back(std::invoke(get, *item));
  return items;
}

std::optional<ModelFile::Value> as_metadata(const PickleValue& value) {
  if (value.kind == Kind::integer) return value.integer;
  if (value.kind == Kind::real) return value.real;
  if (value.kind == Kind::string) return std::string(value.text);
  if (value.kind != Kind::sequence) return std::nullopt;

  const auto count = [&](Kind kind) { return std::ranges::count(value.items, kind, &PickleValue::kind); };
  const std::ptrdiff_t length = std::ssize(value.items);
  if (count(Kind::integer) == length) return list_of<std::int64_t>(value, &PickleValue::integer);
  if (count(Kind::string) == length) return list_of<std::string>(value, &PickleValue::text);
  if (count(Kind::integer) + count(Kind::real) != length) return std::nullopt;
  return list_of<double>(value, [](const PickleValue& item) {
    return item.kind == Kind::real ? item.real : static_cast<double>(item.integer);
  });
}

const PickleValue* find_dictionary(const PickleValue& dictionary, std::string_view key) {
  for (std::size_t index = 0; index < dictionary.items.size(); index += 2) {
    const PickleValue* value = dictionary.items[index + 1];
    if (dictionary.items[index]->text == key && value->kind == Kind::dictionary) return value;
  }
  return nullptr;
}

std::map<std::string, PickledTensor> tensors_under(const PickleValue& dictionary, std::string_view file_name) {
  std::map<std::string, PickledTensor> tensors;
  LeafWalk(file_name, [&](const std::string& name, const PickleValue& leaf) {
    std::optional<PickledTensor> tensor = as_tensor(leaf, file_name);
    if (tensor && !tensors.emplace(name, *std::move(tensor)).second) {
      fail("{} is damaged: tensor {} appears twice", file_name, excerpt(name));
    }
  }).walk(dictionary);
  return tensors;
}

}  // namespace

std::map<std::string, PickledTensor> read_checkpoint_contents(const PickleValue& checkpoint, ModelFile& file) {
  require(checkpoint.kind == Kind::dictionary,
          "{} holds a whole Python object, expected a state dict; save the model's state_dict() instead", file.name);
  LeafWalk(file.name, [&](const std::string& key, const PickleValue& leaf) {
    if (std::optional<ModelFile::Value> value = as_metadata(leaf)) file.metadata.emplace(key, *std::move(value));
  }).walk(checkpoint);

  // Training frameworks keep the state dict under one of these keys, beside the optimizer's tensors.
  for (const std::string_view key : {"state_dict", "model_state_dict", "model"}) {
    const PickleValue* wrapped = find_dictionary(checkpoint, key);
    if (wrapped == nullptr) continue;
    if (auto tensors = tensors_under(*wrapped, file.name); !tensors.empty()) return tensors;
  }
  return tensors_under(checkpoint, file.name);
}

}  // namespace myna
