// PyTorch pickles a tensor as a call of _rebuild_tensor_v2(storage, offset, shape, strides, requires_grad, hooks),
// and its storage as the persistent id ("storage", class, key, device, length).

#include "formats/pytorch/pickled_tensor.h"

#include <algorithm>
#include <array>
#include <climits>

#include "core/error.h"
#include "formats/readers.h"

namespace myna {
namespace {

using Kind = PickleValue::Kind;

struct StorageClass {
  std::string_view name;
  int value_bytes;
  std::optional<ElementType> type;
};

constexpr auto kStorageClasses = std::to_array<StorageClass>({
    {"FloatStorage", 4, ElementType::f32},
    {"HalfStorage", 2, ElementType::f16},
    {"BFloat16Storage", 2, ElementType::bf16},
    {"DoubleStorage", 8},
    {"LongStorage", 8},
    {"IntStorage", 4},
    {"ShortStorage", 2},
    {"CharStorage", 1},
    {"ByteStorage", 1},
    {"BoolStorage", 1},
    {"UntypedStorage", 1},
    {"ComplexFloatStorage", 8},
    {"ComplexDoubleStorage", 16},
});

const StorageClass* find_storage_class(std::string_view name) {
  const auto* found = std::ranges::find(kStorageClasses, name, &StorageClass::name);
  return found == kStorageClasses.end() ? nullptr : found;
}

bool is_size(const PickleValue* value) { return value->kind == Kind::integer && value->integer >= 0; }

std::vector<std::int64_t> as_sizes(const PickleValue& list, std::string_view file_name) {
  require(list.kind == Kind::sequence && list.items.size() <= kMaxRank && std::ranges::all_of(list.items, is_size),
          "{} is damaged: a tensor lacks a valid shape or strides", file_name);
  std::vector<std::int64_t> sizes(list.items.size());
  std::ranges::transform(list.items, sizes.begin(), &PickleValue::integer);
  return sizes;
}

struct Call {
  const PickleValue* function;
  const PickleValue* arguments;
};

// A parameter wraps its tensor in a further call, and so does a subclass of Tensor or a tensor that has attributes.
Call unwrapped(const PickleValue& value) {
  const Call call{value.items[0], value.items[1]};
  const std::vector<const PickleValue*>& arguments = call.arguments->items;
  if (call.function->module == "torch._utils" && call.function->text.starts_with("_rebuild_parameter") &&
      !arguments.empty() && arguments[0]->kind == Kind::call) {
    return {arguments[0]->items[0], arguments[0]->items[1]};
  }
  if (call.function->module == "torch._tensor" && call.function->text.starts_with("_rebuild_from_type") &&
      arguments.size() >= 3) {
    return {arguments[0], arguments[2]};
  }
  return call;
}

}  // namespace

std::optional<int> PickledStorage::value_bytes() const {
  const StorageClass* found = find_storage_class(class_name);
  return found != nullptr ? std::optional(found->value_bytes) : std::nullopt;
}

std::optional<ElementType> PickledStorage::element_type() const {
  const StorageClass* found = find_storage_class(class_name);
  return found != nullptr ? found->type : std::nullopt;
}

std::optional<PickledStorage> as_storage(const PickleValue& value, std::string_view file_name) {
  if (value.kind != Kind::reference) return std::nullopt;
  const std::vector<const PickleValue*>& id = value.items.front()->items;
  if (id.empty() || id[0]->text != "storage") return std::nullopt;
  require(
      id.size() >= 5 && id[1]->kind == Kind::global && id[2]->kind == Kind::string && id[2]->text.size() <= NAME_MAX,
      "{} is damaged: a tensor lacks a valid storage", file_name);
  require(id.size() == 5 || id[5]->kind == Kind::none,
          "{} has a storage that is part of another, which Myna does not read; save it again with a newer PyTorch",
          file_name);
  return PickledStorage{.class_name = id[1]->text, .key = id[2]->text};
}

std::optional<PickledTensor> as_tensor(const PickleValue& value, std::string_view file_name) {
  if (value.kind != Kind::call) return std::nullopt;
  const auto [function, tuple] = unwrapped(value);
  if (!function->is_global("torch._utils", "_rebuild_tensor_v2") &&
      !function->is_global("torch._utils", "_rebuild_tensor")) {
    return std::nullopt;
  }
  const std::vector<const PickleValue*>& arguments = tuple->items;
  const auto storage = arguments.size() >= 4 ? as_storage(*arguments[0], file_name) : std::nullopt;
  if (!storage || !is_size(arguments[1])) fail("{} is damaged: a tensor lacks a valid storage or offset", file_name);
  PickledTensor tensor{*storage, arguments[1]->integer, as_sizes(*arguments[2], file_name),
                       as_sizes(*arguments[3], file_name)};
  require(tensor.shape.size() == tensor.strides.size(), "{} is damaged: a tensor has {} dimensions but {} strides",
          file_name, tensor.shape.size(), tensor.strides.size());
  // A seventh argument lists operations that PyTorch has put off, so the stored values are not the tensor's.
  require(!tensor.storage.element_type() || arguments.size() < 7 || arguments[6]->items.empty(),
          "{} has a tensor that is a negated view; save it again after resolve_neg()", file_name);
  return tensor;
}

}  // namespace myna
