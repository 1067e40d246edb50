// A PyTorch checkpoint is a pickle that describes tensors as views of storages, and the bytes of those storages. Since
// PyTorch 1.6 they are the members of a zip archive, and before that they followed one another.

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <utility>

#include "core/error.h"
#include "formats/excerpt.h"
#include "formats/pytorch/checkpoint_contents.h"
#include "formats/pytorch/strided_tensor.h"
#include "formats/pytorch/zip_directory.h"
#include "formats/readers.h"

namespace myna {
namespace {

using Bytes = std::span<const std::byte>;
using FindStorage = std::function<Bytes(std::string_view key)>;
using Views = std::map<std::string, StridedTensor>;

Views float_views(const std::map<std::string, PickledTensor>& tensors, const FindStorage& find_storage,
                  const ModelFile& file) {
  Views views;
  for (const auto& [name, pickled] : tensors) {
    const std::optional<ElementType> type = pickled.storage.element_type();
    // Checkpoints also carry counters, masks and empty buffers, which no model reads.
    if (!type || std::ranges::count(pickled.shape, 0) > 0) continue;
    const Bytes storage = find_storage(pickled.storage.key);
    const std::int64_t offset = std::min(pickled.offset, std::ssize(storage) / byte_count(*type, 1));
    StridedTensor view{{*type, pickled.shape, storage.subspan(byte_count(*type, offset))}, pickled.strides};
    if (!view.is_in_bounds()) fail("{} is damaged: tensor {} reaches past its storage", file.name, excerpt(name));
    views.emplace(name, std::move(view));
  }
  require(!tensors.empty(), "{} has no tensors in a state dict; save the model's state_dict() instead", file.name);
  require(!views.empty(), "{} has no F32, F16 or BF16 tensors; its first is in a {}", file.name,
          excerpt(tensors.begin()->second.storage.class_name));
  return views;
}

// Tensors whose values are in order are used in place. The others are put in order in a temporary file, whose pages
// can leave memory as those of the model's own file do.
void add_views(const Views& views, std::size_t file_bytes, ModelFile& file) {
  std::uint64_t total_bytes = 0;
  for (const auto& [name, view] : views) {
    total_bytes += checked_byte_count(file, name, view.tensor);
    limit_expansion(file, total_bytes, file_bytes);
  }

  Bytes gathered;
  if (!std::ranges::all_of(views, [](const auto& entry) { return entry.second.is_contiguous(); })) {
    ScratchFile scratch;
    for (const auto& [name, view] : views) {
      if (!view.is_contiguous()) view.gather_into(scratch);
    }
    gathered = file.storage.emplace_back(std::make_shared<const MappedFile>(scratch.path()))->bytes();
  }

  ByteReader next_gathered(gathered, file.name);
  for (const auto& [name, view] : views) {
    StoredTensor tensor = view.tensor;
    const std::int64_t size = byte_count(tensor.type, tensor.size());
    tensor.bytes = view.is_contiguous() ? tensor.bytes.first(size) : next_gathered.bytes(size, "a tensor");
    add_tensor(file, name, std::move(tensor));
  }
}

void read_checkpoint(const Pickle& pickle, const FindStorage& find_storage, std::size_t file_bytes, ModelFile& file) {
  add_views(float_views(read_checkpoint_contents(pickle.root(), file), find_storage, file), file_bytes, file);
}

// The checkpoint's pickle is followed by one that lists the storages' keys. Then each storage has its number of values,
// and those values. Only the references in the first pickle tell how wide a value is.
std::map<std::string_view, Bytes> read_legacy_storages(const Pickle& checkpoint, ByteReader& reader,
                                                       std::string_view file_name) {
  std::map<std::string_view, std::optional<int>> value_bytes;
  for (const PickleValue& value : checkpoint.values()) {
    if (const auto storage = as_storage(value, file_name)) value_bytes[storage->key] = storage->value_bytes();
  }

  const Pickle keys(reader, file_name);
  std::map<std::string_view, Bytes> storages;
  for (const PickleValue* key : keys.root().items) {
    const std::optional<int> width = std::exchange(value_bytes[key->text], std::nullopt);
    if (!width) fail("{}: its storage {} is repeated or of an unknown type", file_name, excerpt(key->text));
    const auto values = reader.number_within<std::int64_t>(0, kMaxValues, "a storage's length");
    storages[key->text] = reader.bytes(values * *width, "a storage");
  }
  return storages;
}

}  // namespace

void read_pytorch_zip(Bytes bytes, ModelFile& file) {
  const ZipDirectory zip(bytes, file.name);
  const std::string folder(zip.top_folder());
  require(zip.has(folder + "data.pkl"), "{} is a zip archive, but not a PyTorch checkpoint: it has no data.pkl",
          file.name);
  require(!zip.has(folder + "constants.pkl"),
          "{} is a TorchScript program, expected a checkpoint; save the model's state_dict() instead", file.name);
  require(!zip.has(folder + "byteorder") || as_text(zip.bytes_of(folder + "byteorder")) == "little",
          "{} was saved on a big-endian machine; load it in PyTorch and save it again", file.name);

  ByteReader reader(zip.bytes_of(folder + "data.pkl"), file.name);
  const auto find_storage = [&](std::string_view key) { return zip.bytes_of(fmt::format("{}data/{}", folder, key)); };
  read_checkpoint(Pickle(reader, file.name), find_storage, bytes.size(), file);
}

void read_pytorch_legacy(Bytes bytes, ModelFile& file) {
  constexpr int kLeadingPickles = 3;  // A magic number, a version and a description of the machine.
  ByteReader reader(bytes, file.name);
  for (int index = 0; index < kLeadingPickles; ++index) const Pickle skipped(reader, file.name);
  const Pickle checkpoint(reader, file.name);
  auto storages = read_legacy_storages(checkpoint, reader, file.name);
  read_checkpoint(checkpoint, [&](std::string_view key) { return storages[key]; }, bytes.size(), file);
}

}  // namespace myna
