#pragma once

#include <any>
#include <deque>
#include <span>

#include "calls.h"

namespace myna::python {

// Makes the C API's arguments from Python's values, and keeps alive what they point to.
class Arguments {
 public:
  const char* text(nb::handle value, const char* name);  // Errors call the value `name`.
  std::span<const char* const> texts(nb::handle values, const char* name);
  const char* path(nb::handle value);  // Null for None.
  std::span<const float> samples(nb::handle array);
  const myna_audio* audio(nb::handle source);    // From a myna._audio.Source. Null for None.
  const myna_script* script(nb::handle source);  // From a file's path, or its bytes.

  // A struct with its defaults, and with `settings`, which is a list of names and values in bytes.
  template <typename Options>
  Options* options(void (*init)(Options*, size_t), nb::handle settings) {
    Options& options = keep(Options());
    init(&options, sizeof options);
    const std::span<const myna_setting> all = this->settings(settings);
    options.settings = all.data();
    options.setting_count = all.size();
    return &options;
  }

  const myna_speech_options* speech_options(nb::handle settings, nb::handle clone);

 private:
  std::span<const myna_setting> settings(nb::handle pairs);

  template <typename Value>
  Value& keep(Value value) {
    return std::any_cast<Value&>(kept_.emplace_back(std::move(value)));
  }

  std::deque<std::any> kept_;
};

}  // namespace myna::python
