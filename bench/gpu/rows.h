#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ops/device.h"

namespace myna::bench {

struct Settings {
  std::string device = "cuda";
  std::string program = "myna";
  std::filesystem::path models;   // The folder that random_models.py wrote.
  std::filesystem::path samples;  // Speech, as mono floats at kSpeechRate with no header.
  double minutes = 60;            // Of speech to transcribe.
  int rounds = 5;
};

// What the rows share: the device, and the model that was loaded last.
class Bench {
 public:
  explicit Bench(Settings settings) : settings_(std::move(settings)) {}

  const Settings& settings() const { return settings_; }

  // The device is opened on first use, so that the rows which start the program find its driver idle.
  Ops& ops() {
    if (!ops_) {
      const Device device = choose_device(settings_.device);
      precision_ = default_precision(device);
      ops_ = make_ops(device, 0);
    }
    return *ops_;
  }

  // `load(ops, path, precision)` gives a shared pointer to the model. Consecutive rows of one model load it once.
  template <class Model, class Load>
  std::shared_ptr<const Model> model(std::string_view name, const Load& load) {
    if (name != model_name_) {
      model_.reset();
      model_name_.clear();
      Ops& opened = ops();
      model_ = load(opened, settings_.models / name, precision_);
      model_name_ = name;
    }
    return std::static_pointer_cast<const Model>(model_);
  }

 private:
  Settings settings_;
  Precision precision_ = Precision::f16;
  std::unique_ptr<Ops> ops_;
  std::string model_name_;
  std::shared_ptr<const void> model_;
};

// Does one round, waits for its results, and says how much it did: windows, tokens, or seconds of speech, for example.
using Workload = std::function<double()>;

// A row's `prepare`, for a workload that is a class whose constructor takes the bench and then `arguments`.
template <class Work, class... Arguments>
auto workload(Arguments... given) {
  return [... arguments = std::move(given)](Bench& bench) -> Workload {
    return [work = std::make_shared<Work>(bench, arguments...)] { return (*work)(); };
  };
}

enum class Unit : std::uint8_t {
  microseconds_each,
  milliseconds_each,
  seconds_each,
  tokens_per_second,
  times_real_time
};

// One line of the table.
struct Row {
  std::string name;
  std::string_view work;
  Unit unit = Unit::milliseconds_each;
  std::optional<double> target;
  std::function<Workload(Bench&)> prepare;
  bool is_cold = false;  // The work is another process's start, so it is timed once, with no warm-up and no profile.
};

std::vector<Row> start_rows();
std::vector<Row> transcription_rows();
std::vector<Row> language_rows();
std::vector<Row> speech_rows();

// These have no targets, and run only when they are named.
std::vector<Row> family_rows();
std::vector<Row> op_rows();

}  // namespace myna::bench
