#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "formats/model_file.h"
#include "ops/ops.h"

namespace myna {

enum class Bias : std::uint8_t { present, none, if_stored };

// Says where a row lies in a tensor.
using RowOrder = std::function<int(int row)>;

// Some of a layer's outputs, in any order. The default is all of them.
struct RowChoice {
  static RowChoice range(int first, int count) {
    return {count, [first](int row) { return first + row; }};
  }

  int count = 0;
  RowOrder order;
};

struct LinearShape {
  int in = 0;
  int out = 0;
  Bias bias = Bias::present;
};

struct JoinedPart {
  std::string_view name;
  int out = 0;
  Bias bias = Bias::present;
  RowChoice rows;
  RowOrder in_gguf;        // Where llama.cpp's converter moves each row, if it does.
  std::string written_as;  // The layer's name after conversion, if that is another. Calibration goes by it.
};

struct FilterShape {
  int in = 0;
  int out = 0;
  int taps = 0;
  Bias bias = Bias::present;
};

// A model file's tensors under a prefix, such as "encoder.blocks.3". Each request checks a shape, puts the tensor on
// the device and marks it as used. Copies share those marks.
class Weights {
 public:
  using Shape = std::vector<std::int64_t>;

  // Gives the name that the model uses for a name in the file, or nothing for a tensor that it has no use for.
  using Rename = std::function<std::string(const std::string&)>;

  // `ops` and `file` outlive the view.
  Weights(Ops& ops, const ModelFile& file, Precision precision, const Rename& rename = std::identity());

  Weights operator[](std::string_view name) const;
  Weights operator[](int index) const { return (*this)[std::to_string(index)]; }
  Weights in(Precision precision) const;
  Weights unrounded() const;   // In float16 where it would be in 8 bits or fewer.
  Weights transposed() const;  // Its `tensor`s, stacks and linear layers are stored with rows for columns.

  // From now on, a linear layer gains the product of its "lora_b" and "lora_a" in `adapter`, if they are there.
  // The product is multiplied by `factor`, for good, and by `scale`, which Ops::scale_adapters can replace.
  using AdapterFactor = std::function<double(int rank)>;
  void add_adapter(const Weights& adapter, AdapterFactor factor, float scale);

  bool has(std::string_view name) const;
  int rows(std::string_view name, int most) const;  // For a size that only a tensor's shape gives.
  void ignore(std::string_view start) const;        // Marks all whose names start so as used.

  // These name one tensor.
  std::vector<float> floats(std::string_view name, const Shape& shape) const;
  Buffer tensor(std::string_view name, int rows, int columns) const;
  Matrix matrix(std::string_view name, int rows, int columns, int added_zero_rows = 0) const;

  // Rows of one of the matrices of a tensor of rank 3. Quantized blocks run along a row, so they are never transposed.
  Matrix stacked_matrix(std::string_view name, const Shape& shape, int index, const RowChoice& rows = {}) const;

  // These name a layer, whose tensors are its "weight" and "bias".
  Norm layer_norm(std::string_view name, int width, float epsilon = 1e-5F) const;
  Norm rms_norm(std::string_view name, int width, float epsilon, float added_to_scale = 0) const;
  Linear linear(std::string_view name, const LinearShape& shape) const;
  Linear joined_linear(int in, const std::vector<JoinedPart>& parts) const;  // Their outputs, side by side.
  Linear conv1d(std::string_view name, const FilterShape& shape, FilterUse use = FilterUse::any) const;
  DepthwiseFilter depthwise_conv(std::string_view name, int channels, int taps) const;

  // As a plain filter of taps / stride taps, each of whose output rows holds `stride` rows of the result.
  Linear transposed_conv1d(std::string_view name, const FilterShape& shape, int stride) const;

  // From values that the caller has rearranged: rows of `in` weights, and a bias for each row or none.
  Linear linear_of(std::span<const float> rows, int in, std::span<const float> bias = {}) const;
  Linear conv1d_of(std::span<const float> filter, const FilterShape& shape, std::span<const float> bias,
                   FilterUse use = FilterUse::any) const;  // The filter is [out, in, taps].
  Buffer tensor_of(std::span<const float> values, int columns) const { return ops_->constant(values, columns); }
  Norm unscaled_rms_norm(int width, float epsilon) const;

  // Tensors leave resident memory as they are packed, but reading one brings its neighbours back. This drops them all.
  void release_file() const;

  // Every load ends with this. A tensor left over means that the file is of another model than its settings say, and a
  // file that was overwritten meanwhile has given wrong weights.
  void require_all_used() const;

 private:
  struct Entry {
    const std::string* stored_name;
    const StoredTensor* tensor;
    bool used = false;
  };

  struct Adapter;

  Entry& find(std::string_view name) const;
  const StoredTensor& take(std::string_view name, const Shape& shape) const;
  std::vector<int> stored_rows(const JoinedPart& part) const;
  StoredTensor take_rows(const JoinedPart& part, int in, std::vector<std::byte>& copy) const;
  std::shared_ptr<const LowRank> low_rank(int in, const std::vector<JoinedPart>& parts) const;
  Matrix pack(std::span<const StoredTensor> parts, std::vector<MatrixOrigin> origins = {}) const;

  Ops* ops_;
  const ModelFile* file_;
  Precision precision_;
  bool transposed_ = false;
  std::string prefix_;
  std::vector<std::shared_ptr<const Adapter>> adapters_;
  std::shared_ptr<std::map<std::string, Entry>> entries_;
};

// A Weights::Rename that makes these replacements in order, each at most once.
using Replacement = std::pair<std::string_view, std::string_view>;
std::string replace_parts(std::string name, std::span<const Replacement> replacements);

}  // namespace myna
