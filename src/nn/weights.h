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

enum class Bias : std::uint8_t { present, none };

struct LinearShape {
  int in = 0;
  int out = 0;
  Bias bias = Bias::present;
};

struct JoinedPart {
  std::string_view name;
  int out = 0;
  Bias bias = Bias::present;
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

  // These name one tensor.
  std::vector<float> floats(std::string_view name, const Shape& shape) const;
  Buffer tensor(std::string_view name, int rows, int columns) const;
  Matrix matrix(std::string_view name, int rows, int columns) const;

  // These name a layer, whose tensors are its "weight" and "bias".
  Norm layer_norm(std::string_view name, int width) const;
  Linear linear(std::string_view name, const LinearShape& shape) const;
  Linear joined_linear(int in, std::initializer_list<JoinedPart> parts) const;  // Their outputs, side by side.
  Linear conv1d(std::string_view name, const FilterShape& shape) const;

  // A tensor left over means that the file is of another model than its settings say.
  void require_all_used() const;

 private:
  struct Entry {
    const std::string* stored_name;
    const StoredTensor* tensor;
    bool used = false;
  };

  const StoredTensor& take(std::string_view name, const Shape& shape) const;
  Matrix pack(std::span<const StoredTensor> parts) const;

  Ops* ops_;
  const ModelFile* file_;
  Precision precision_;
  std::string prefix_;
  std::shared_ptr<std::map<std::string, Entry>> entries_;
};

// A Weights::Rename that makes these replacements in order, each at most once.
using Replacement = std::pair<std::string_view, std::string_view>;
std::string replace_parts(std::string name, std::span<const Replacement> replacements);

}  // namespace myna
