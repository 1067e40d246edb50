#pragma once

#include <any>
#include <deque>
#include <span>
#include <variant>

#include "calls.h"

namespace myna::python {

// Makes the C API's arguments from Python's values, and keeps alive what they point to. A struct comes from a dict of
// its fields, in which None keeps the default. Errors name the argument.
class Arguments {
 public:
  const char* text(nb::handle value, const char* name);
  std::span<const char* const> texts(nb::handle values, const char* name);
  const char* path(nb::handle value);  // Null for None.
  std::span<const float> samples(nb::handle array);

  const myna_audio* audio(nb::handle fields);
  const myna_model_options* model_options(nb::handle fields);
  const myna_vad_options* vad_options(nb::handle fields);
  const myna_transcribe_options* transcribe_options(nb::handle fields);
  const myna_speech_options* speech_options(nb::handle fields);
  const myna_generate_options* generate_options(nb::handle fields);
  const myna_quantize_options* quantize_options(nb::handle fields);

 private:
  struct Field {
    const char* name;
    std::variant<const char**, int32_t*, int64_t*, uint64_t*, double*, std::function<void(nb::handle)>> target;
  };

  void read(nb::handle fields, std::initializer_list<Field> known);
  void store(nb::handle value, const Field& field);

  template <typename Value>
  Value& keep(Value value) {
    return std::any_cast<Value&>(kept_.emplace_back(std::move(value)));
  }

  std::deque<std::any> kept_;
};

}  // namespace myna::python
