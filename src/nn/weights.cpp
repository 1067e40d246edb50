#include "nn/weights.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>
#include <numeric>
#include <utility>

#include "blocks/block.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/transposed.h"
#include "formats/excerpt.h"
#include "formats/scaled_tensor.h"
#include "formats/source_tensor.h"

namespace myna {
namespace {

constexpr int kMaxAdapterRank = 1024;

// Formats differ in which dimensions of size 1 they keep.
Weights::Shape squeezed(Weights::Shape shape) {
  std::erase(shape, 1);
  return shape;
}

int chosen_count(const JoinedPart& part) { return part.rows.order ? part.rows.count : part.out; }

StoredTensor row_range(const StoredTensor& matrix, std::int64_t first, std::int64_t count) {
  return {matrix.type, {count, matrix.columns()}, {matrix.row(first), matrix.row(first + count)}};
}

std::vector<int> consecutive(int first, int count) {
  std::vector<int> rows(count);
  std::iota(rows.begin(), rows.end(), first);
  return rows;
}

// Such ops are used to check a file or to outline it, and reading its matrices would be wasted.
bool keeps_only_shapes(const Ops& ops) { return ops.name() == "weightless"; }

// Some rows of `columns` values each. The result refers to `copy` unless they lie together in the file.
StoredTensor gather_rows(const Ops& ops, const ModelFile& file, StoredTensor whole, std::int64_t columns,
                         std::span<const int> rows, Precision precision, std::vector<std::byte>& copy) {
  if (keeps_only_shapes(ops)) return {whole.type, {std::ssize(rows), columns}};
  whole.shape = {whole.size() / columns, columns};
  const auto apart = [](int row, int next) { return next != row + 1; };
  if (!whole.scaled && std::ranges::adjacent_find(rows, apart) == rows.end())
    return row_range(whole, rows.front(), std::ssize(rows));

  const ElementType type = whole.scaled && precision == Precision::f32 ? ElementType::f32 : whole.type;
  const std::size_t row_bytes = byte_count(type, columns);
  copy.resize(rows.size() * row_bytes);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (whole.scaled) {
      whole.scaled->write_row(rows[i], type, &copy[i * row_bytes]);
    } else {
      std::copy_n(whole.row(rows[i]), row_bytes, &copy[i * row_bytes]);
    }
  }
  file.release(whole);
  return {type, {std::ssize(rows), columns}, copy};
}

// Room for a large filter while it is rearranged. A vector would take a page fault for every thousand values.
struct LargeFloats {
  explicit LargeFloats(std::size_t count)
      : memory(allocate_host(count * sizeof(float))), values(reinterpret_cast<float*>(memory.get()), count) {}

  Memory memory;
  std::span<float> values;
};

// Decodes the values from the one at `first`, which starts a block.
void decode_part(const StoredTensor& tensor, std::size_t first, std::span<float> values) {
  decode_values(tensor.type, tensor.bytes.data() + byte_count(tensor.type, static_cast<std::int64_t>(first)), values);
}

}  // namespace

struct Weights::Adapter {
  Weights weights;
  AdapterFactor factor;
  float scale;
};

Weights::Weights(Ops& ops, const ModelFile& file, Precision precision, const Rename& rename)
    : ops_(&ops), file_(&file), precision_(precision), entries_(std::make_shared<std::map<std::string, Entry>>()) {
  require_unchanged(file.storage);  // It may have been opened long ago.
  for (const auto& [stored_name, tensor] : file.tensors) {
    const std::string name = rename(stored_name);
    if (name.empty()) continue;
    const bool is_new = entries_->emplace(name, Entry{&stored_name, &tensor}).second;
    if (!is_new) fail("{}: the tensor {} is there under two names", file.name, excerpt(stored_name));
  }
}

Weights Weights::operator[](std::string_view name) const {
  Weights inner = *this;
  inner.prefix_.append(name).append(".");
  return inner;
}

Weights Weights::in(Precision precision) const {
  Weights other = *this;
  other.precision_ = precision;
  return other;
}

Weights Weights::unrounded() const {
  return in(precision_ == Precision::int8 || precision_ == Precision::int4 ? Precision::f16 : precision_);
}

Weights Weights::transposed() const {
  Weights other = *this;
  other.transposed_ = true;
  return other;
}

void Weights::add_adapter(const Weights& adapter, AdapterFactor factor, float scale) {
  adapters_.push_back(std::make_shared<Adapter>(Adapter{adapter, std::move(factor), scale}));
}

bool Weights::has(std::string_view name) const { return entries_->contains(prefix_ + std::string(name)); }

int Weights::rows(std::string_view name, int most) const {
  const Entry& entry = find(name);
  const std::int64_t count = entry.tensor->rows();
  require(count <= most, "{}: {} has {} rows, expected at most {}", file_->name, *entry.stored_name, count, most);
  return static_cast<int>(count);
}

void Weights::ignore(std::string_view start) const {
  const std::string full = prefix_ + std::string(start);
  for (auto entry = entries_->lower_bound(full); entry != entries_->end() && entry->first.starts_with(full); ++entry)
    entry->second.used = true;
  for (const auto& adapter : adapters_) adapter->weights.ignore(full);
}

Weights::Entry& Weights::find(std::string_view name) const {
  const auto found = entries_->find(prefix_ + std::string(name));
  require(found != entries_->end(), "{}: the tensor {}{} is missing", file_->name, prefix_, name);
  return found->second;
}

const StoredTensor& Weights::take(std::string_view name, const Shape& shape) const {
  Entry& entry = find(name);
  require(squeezed(entry.tensor->shape) == squeezed(shape), "{}: {} is [{}], expected [{}]", file_->name,
          *entry.stored_name, fmt::join(entry.tensor->shape, ", "), fmt::join(shape, ", "));
  require(shape.back() % traits(entry.tensor->type).block_length == 0,
          "{}: {} has rows of {}, which are not whole {} blocks", file_->name, *entry.stored_name, shape.back(),
          traits(entry.tensor->type).name);
  require(!entry.tensor->scaled || shape.back() == entry.tensor->shape.back(),
          "{}: {} is quantized in rows of {}, expected {}", file_->name, *entry.stored_name, entry.tensor->shape.back(),
          shape.back());
  entry.used = true;
  return *entry.tensor;
}

Matrix Weights::pack(std::span<const StoredTensor> parts, std::vector<MatrixOrigin> origins) const {
  for (MatrixOrigin& origin : origins) origin.name.insert(0, prefix_);
  const auto release = [this](std::span<const std::byte> done) { file_->release({.bytes = done}); };
  return ops_->pack({parts, precision_, release, std::move(origins)});
}

std::vector<float> Weights::floats(std::string_view name, const Shape& shape) const {
  const StoredTensor& stored = take(name, shape);
  std::vector<float> values = stored_source({}, stored).values();
  file_->release(stored);
  return values;
}

Buffer Weights::tensor(std::string_view name, int rows, int columns) const {
  const bool turn = transposed_ && rows > 1;
  return ops_->constant(turn ? myna::transposed(floats(name, {columns, rows}), columns) : floats(name, {rows, columns}),
                        columns);
}

Matrix Weights::matrix(std::string_view name, int rows, int columns, int added_zero_rows) const {
  const StoredTensor& stored = take(name, {rows, columns});
  std::vector<std::byte> copy;
  std::vector<StoredTensor> parts{gather_rows(*ops_, *file_, stored, columns, consecutive(0, rows), precision_, copy)};
  const std::vector<std::byte> zeros(added_zero_rows * byte_count(stored.type, columns));
  if (added_zero_rows > 0) parts.push_back({stored.type, {added_zero_rows, columns}, zeros});
  return pack(parts, {{std::string(name), 0, rows}});
}

Matrix Weights::stacked_matrix(std::string_view name, const Shape& shape, int index, const RowChoice& rows) const {
  const bool turn = transposed_ && !is_quantized(find(name).tensor->type);
  const StoredTensor& stack = take(name, turn ? Shape{shape[0], shape[2], shape[1]} : shape);
  const auto outputs = static_cast<int>(shape[1]), inputs = static_cast<int>(shape[2]);
  std::vector<int> chosen = stored_rows({.out = outputs, .rows = rows});

  std::vector<std::byte> copy;
  std::vector<float> turned;
  if (turn && !keeps_only_shapes(*ops_)) {
    const StoredTensor own =
        gather_rows(*ops_, *file_, stack, outputs, consecutive(index * inputs, inputs), precision_, copy);
    turned = myna::transposed(decode_values(own), inputs);
    file_->release(own);
  } else {
    for (int& row : chosen) row += index * outputs;
  }
  const StoredTensor part = gather_rows(*ops_, *file_, turn ? stored_floats(turned, {outputs, inputs}) : stack, inputs,
                                        chosen, precision_, copy);
  return pack({&part, 1}, {{std::string(name), 0, static_cast<int>(part.rows()), index}});
}

Norm Weights::layer_norm(std::string_view name, int width, float epsilon) const {
  const Weights layer = (*this)[name];
  return {.scale = layer.tensor("weight", 1, width), .shift = layer.tensor("bias", 1, width), .epsilon = epsilon};
}

Norm Weights::rms_norm(std::string_view name, int width, float epsilon, float added_to_scale) const {
  std::vector<float> scale = (*this)[name].floats("weight", {width});
  for (float& value : scale) value += added_to_scale;
  return {.scale = ops_->constant(scale, width), .epsilon = epsilon, .centered = false};
}

Norm Weights::unscaled_rms_norm(int width, float epsilon) const {
  return {.scale = ops_->constant(std::vector<float>(width, 1), width), .epsilon = epsilon, .centered = false};
}

Linear Weights::linear(std::string_view name, const LinearShape& shape) const {
  return joined_linear(shape.in, {{name, shape.out, shape.bias}});
}

std::vector<int> Weights::stored_rows(const JoinedPart& part) const {
  const bool moved = part.in_gguf && file_->string("format") == "gguf";
  std::vector<int> rows(chosen_count(part));
  for (int i = 0; i < std::ssize(rows); ++i) {
    const int row = part.rows.order ? part.rows.order(i) : i;
    rows[i] = moved ? part.in_gguf(row) : row;
  }
  return rows;
}

// The result refers to `copy` unless the rows lie together in the file.
StoredTensor Weights::take_rows(const JoinedPart& part, int in, std::vector<std::byte>& copy) const {
  const Weights layer = (*this)[part.name];
  const std::vector<int> rows = stored_rows(part);
  if (!transposed_) return gather_rows(*ops_, *file_, layer.take("weight", {part.out, in}), in, rows, precision_, copy);
  require(!layer.find("weight").tensor->scaled, "{}: {}weight is quantized, which a transposed layer cannot be",
          file_->name, layer.prefix_);
  const std::vector<float> turned = myna::transposed(layer.floats("weight", {in, part.out}), in);
  const StoredTensor whole = stored_floats(turned, {part.out, in});
  copy.reserve(rows.size() * byte_count(whole.type, in));
  for (const int row : rows) copy.insert(copy.end(), whole.row(row), whole.row(row + 1));
  return {whole.type, {std::ssize(rows), in}, copy};
}

Linear Weights::joined_linear(int in, const std::vector<JoinedPart>& parts) const {
  std::vector<std::vector<std::byte>> copies(parts.size());
  std::vector<StoredTensor> matrices;
  std::vector<MatrixOrigin> origins;
  std::vector<float> biases;
  bool any_bias = false;
  for (const JoinedPart& part : parts) {
    matrices.push_back(take_rows(part, in, copies[matrices.size()]));
    const std::string_view written = part.written_as.empty() ? part.name : part.written_as;
    origins.push_back({std::string(written) + ".weight", static_cast<int>(biases.size()), chosen_count(part)});
    const Weights layer = (*this)[part.name];
    const bool has_bias = part.bias == Bias::if_stored ? layer.has("bias") : part.bias == Bias::present;
    const auto bias = has_bias ? layer.floats("bias", {part.out}) : std::vector<float>(part.out);
    for (const int row : stored_rows(part)) biases.push_back(bias[row]);
    any_bias |= has_bias;
  }
  return {pack(matrices, std::move(origins)),
          any_bias ? ops_->constant(biases, static_cast<int>(biases.size())) : Buffer{}, low_rank(in, parts)};
}

// All parts' and adapters' factors make one pair: the first ones stacked, and the second ones set among zeros.
std::shared_ptr<const LowRank> Weights::low_rank(int in, const std::vector<JoinedPart>& parts) const {
  int outputs = 0;
  for (const JoinedPart& part : parts) outputs += chosen_count(part);

  std::vector<float> down;        // [ranks, in]
  std::vector<float> up_by_rank;  // [ranks, outputs]
  std::vector<LowRank::Share> shares;
  for (const auto& adapter : adapters_) {
    shares.push_back({.scale = adapter->scale});
    int first = 0;
    for (const JoinedPart& part : parts) {
      const Weights layer = adapter->weights[prefix_ + std::string(part.name)];
      if (layer.has("lora_a")) {
        const int rank = layer.rows("lora_a", kMaxAdapterRank);
        std::ranges::copy(layer.floats("lora_a", {rank, in}), std::back_inserter(down));
        const std::vector<float> up = layer.floats("lora_b", {part.out, rank});
        const std::vector<int> rows = layer.stored_rows(part);
        const auto factor = static_cast<float>(adapter->factor(rank));
        shares.back().ranks += rank;
        for (int k = 0; k < rank; ++k) {
          auto column = up_by_rank.insert(up_by_rank.end(), outputs, 0.0F) + first;
          for (const std::size_t row : rows) *column++ = factor * up[row * rank + k];
        }
      }
      first += chosen_count(part);
    }
  }
  if (down.empty()) return nullptr;
  const std::int64_t ranks = std::ssize(down) / in;
  const std::vector<float> up = myna::transposed(up_by_rank, ranks);
  const auto exact = [&](const StoredTensor& matrix) { return ops_->pack({{&matrix, 1}, Precision::f32}); };
  return std::make_shared<LowRank>(LowRank{
      {exact(stored_floats(down, {ranks, in}))}, {exact(stored_floats(up, {outputs, ranks}))}, std::move(shares)});
}

Linear Weights::conv1d(std::string_view name, const FilterShape& shape, FilterUse use) const {
  const Weights layer = (*this)[name];
  const Shape sizes{shape.out, shape.in, shape.taps};
  const StoredTensor& stored = layer.take("weight", sizes);
  require(!stored.scaled, "{}: {}{} is quantized, which a convolution cannot be", file_->name, prefix_, name);
  const Matrix filter = ops_->pack_filter({{stored.type, sizes, stored.bytes}, precision_, use});
  file_->release(stored);
  return {filter, shape.bias == Bias::present ? layer.tensor("bias", 1, shape.out) : Buffer()};
}

DepthwiseFilter Weights::depthwise_conv(std::string_view name, int channels, int taps) const {
  const Weights layer = (*this)[name];
  return {ops_->constant(myna::transposed(layer.floats("weight", {channels, taps}), channels), channels),
          layer.tensor("bias", 1, channels)};
}

// Phase r of output row t takes the stored tap r + j stride from input row t - j, so the taps come in reverse.
Linear Weights::transposed_conv1d(std::string_view name, const FilterShape& shape, int stride) const {
  require(shape.taps % stride == 0, "{}: {}{} has {} taps, expected a multiple of its stride, {}", file_->name, prefix_,
          name, shape.taps, stride);
  const Weights layer = (*this)[name];
  const StoredTensor& stored = layer.take("weight", {shape.in, shape.out, shape.taps});
  const std::size_t in = shape.in, outputs = shape.out, taps = shape.taps / stride;
  const std::size_t per_channel = outputs * shape.taps;
  constexpr std::size_t kBand = 16;  // Input channels that are read together, so that whole cache lines are written.
  const LargeFloats rows(stored.size());
  std::vector<float> band;
  for (std::size_t first = 0; first < in; first += kBand) {
    const std::size_t count = std::min(kBand, in - first);
    band.resize(count * per_channel);
    decode_part(stored, first * per_channel, band);
    const float* from = band.data();
    for (std::size_t out = 0; out < outputs; ++out) {
      for (std::size_t tap = taps; tap-- > 0;) {
        for (std::size_t phase = 0; std::cmp_less(phase, stride); ++phase, ++from) {
          float* channels = &rows.values[((phase * outputs + out) * taps + tap) * in + first];
          for (std::size_t i = 0; i < count; ++i) channels[i] = from[i * per_channel];
        }
      }
    }
  }
  file_->release(stored);

  const auto bias = shape.bias == Bias::present ? layer.floats("bias", {shape.out}) : std::vector<float>();
  std::vector<float> biases;
  for (int phase = 0; phase < stride; ++phase) biases.insert(biases.end(), bias.begin(), bias.end());
  return linear_of(rows.values, static_cast<int>(taps * in), biases);
}

Linear Weights::conv1d_of(std::span<const float> filter, const FilterShape& shape, std::span<const float> bias,
                          FilterUse use) const {
  return {ops_->pack_filter({stored_floats(filter, {shape.out, shape.in, shape.taps}), precision_, use}),
          bias.empty() ? Buffer{} : tensor_of(bias, shape.out)};
}

Linear Weights::linear_of(std::span<const float> rows, int in, std::span<const float> bias) const {
  const StoredTensor matrix = stored_floats(rows, {std::ssize(rows) / in, in});
  return {pack({&matrix, 1}), bias.empty() ? Buffer{} : ops_->constant(bias, static_cast<int>(bias.size()))};
}

void Weights::release_file() const {
  for (const auto& mapped : file_->storage) mapped->release(mapped->bytes());
}

void Weights::require_all_used() const {
  require_unchanged(file_->storage);
  for (const auto& [name, entry] : *entries_) {
    if (!entry.used) fail("{}: the tensor {} has no place in this model", file_->name, excerpt(*entry.stored_name));
  }
  for (const auto& adapter : adapters_) adapter->weights.require_all_used();
}

std::string replace_parts(std::string name, std::span<const Replacement> replacements) {
  for (const auto& [from, to] : replacements) {
    if (const std::size_t at = name.find(from); at != std::string::npos) name.replace(at, from.size(), to);
  }
  return name;
}

}  // namespace myna
