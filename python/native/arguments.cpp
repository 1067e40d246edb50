#include "arguments.h"

#include <nanobind/ndarray.h>

#include <algorithm>
#include <string>
#include <vector>

namespace myna::python {
namespace {

[[noreturn]] void fail_type(const char* name, const char* expected, nb::handle value) {
  nb::raise_type_error("%s must be %s, not %s", name, expected, Py_TYPE(value.ptr())->tp_name);
}

template <typename Integer>
Integer to_integer(nb::handle value, const char* name) {
  if (!PyIndex_Check(value.ptr())) fail_type(name, "an integer", value);
  Integer result = 0;
  if (!nb::try_cast(nb::int_(value), result)) fail("ArgumentError", std::string(name) + " is out of range");
  return result;
}

double to_number(nb::handle value, const char* name) {
  double result = 0;
  if (!nb::try_cast(value, result)) fail_type(name, "a number", value);
  return result;
}

template <typename Options>
Options defaults(void (*init)(Options*, size_t)) {
  Options options;
  init(&options, sizeof options);
  return options;
}

}  // namespace

const char* Arguments::text(nb::handle value, const char* name) {
  if (!nb::isinstance<nb::str>(value)) fail_type(name, "a string", value);
  Py_ssize_t size = 0;
  const char* utf8 = PyUnicode_AsUTF8AndSize(keep(nb::borrow(value)).ptr(), &size);
  if (!utf8) throw nb::python_error();
  if (std::count(utf8, utf8 + size, '\0') > 0) fail("ArgumentError", std::string(name) + " holds a zero character");
  return utf8;
}

std::span<const char* const> Arguments::texts(nb::handle values, const char* name) {
  auto& result = keep(std::vector<const char*>());
  for (const nb::handle value : values) result.push_back(text(value, name));
  return result;
}

const char* Arguments::path(nb::handle value) {
  if (value.is_none()) return nullptr;
  PyObject* encoded = nullptr;
  if (!PyUnicode_FSConverter(value.ptr(), static_cast<void*>(&encoded))) throw nb::python_error();
  return keep(nb::steal<nb::bytes>(encoded)).c_str();
}

std::span<const float> Arguments::samples(nb::handle array) {
  const auto& kept = keep(nb::cast<nb::ndarray<const float, nb::ndim<1>, nb::c_contig, nb::device::cpu>>(array));
  static constexpr float kNone = 0;  // An empty array may have no address, and null would mean "not given".
  return {kept.size() > 0 ? kept.data() : &kNone, kept.size()};
}

void Arguments::read(nb::handle fields, std::initializer_list<Field> known) {
  for (const auto [key, value] : nb::cast<nb::dict>(fields)) {
    const std::string_view name = text(key, "an option's name");
    const Field* field = std::ranges::find(known, name, &Field::name);
    if (field == known.end()) nb::raise_type_error("there is no option '%s'", std::string(name).c_str());
    if (!value.is_none()) store(value, *field);
  }
}

void Arguments::store(nb::handle value, const Field& field) {
  std::visit(
      [&]<typename Target>(const Target& target) {
        if constexpr (std::is_same_v<Target, const char**>) {
          *target = text(value, field.name);
        } else if constexpr (std::is_same_v<Target, double*>) {
          *target = to_number(value, field.name);
        } else if constexpr (std::is_pointer_v<Target>) {
          *target = to_integer<std::remove_pointer_t<Target>>(value, field.name);
        } else {
          target(value);
        }
      },
      field.target);
}

const myna_audio* Arguments::audio(nb::handle fields) {
  auto& audio = keep(myna_audio{.size = sizeof(myna_audio)});
  const auto store_bytes = [&](nb::handle value) {
    const nb::bytes& bytes = keep(nb::cast<nb::bytes>(value));
    audio.bytes = bytes.data();
    audio.byte_count = bytes.size();
  };
  const auto store_samples = [&](nb::handle value) {
    const std::span<const float> all = samples(value);
    audio.samples = all.data();
    audio.sample_count = all.size();
  };
  read(fields, {{"path", [&](nb::handle value) { audio.path = path(value); }},
                {"bytes", store_bytes},
                {"samples", store_samples},
                {"sample_rate", &audio.sample_rate},
                {"offset", &audio.offset},
                {"duration", &audio.duration}});
  return &audio;
}

const myna_model_options* Arguments::model_options(nb::handle fields) {
  auto& options = keep(defaults(myna_model_options_init));
  read(fields, {{"device", &options.device},
                {"precision", &options.precision},
                {"cache", [&](nb::handle value) { options.cache = path(value); }},
                {"offline", &options.offline},
                {"threads", &options.threads},
                {"context", &options.context},
                {"parallel", &options.parallel}});
  return &options;
}

const myna_vad_options* Arguments::vad_options(nb::handle fields) {
  if (!nb::isinstance<nb::dict>(fields)) fail_type("vad", "a dict", fields);
  auto& options = keep(defaults(myna_vad_options_init));
  read(fields, {{"threshold", &options.threshold},
                {"silence_threshold", &options.silence_threshold},
                {"min_speech", &options.min_speech},
                {"min_silence", &options.min_silence},
                {"max_speech", &options.max_speech},
                {"padding", &options.padding}});
  return &options;
}

const myna_transcribe_options* Arguments::transcribe_options(nb::handle fields) {
  auto& options = keep(defaults(myna_transcribe_options_init));
  read(fields, {{"language", &options.language},
                {"prompt", &options.prompt},
                {"hotwords", &options.hotwords},
                {"grammar", &options.grammar},
                {"format", &options.format},
                {"vad", [&](nb::handle value) { options.vad = vad_options(value); }},
                {"use_vad", &options.use_vad},
                {"max_context", &options.max_context},
                {"translate", &options.translate},
                {"word_times", &options.word_times},
                {"language_per_stretch", &options.language_per_stretch},
                {"suppress_non_speech", &options.suppress_non_speech},
                {"beam_size", &options.beam_size},
                {"best_of", &options.best_of},
                {"temperature", &options.temperature},
                {"temperature_step", &options.temperature_step},
                {"max_compression_ratio", &options.max_compression_ratio},
                {"min_log_probability", &options.min_log_probability},
                {"no_speech_threshold", &options.no_speech_threshold},
                {"seed", &options.seed},
                {"phrase_pause", &options.phrase_pause},
                {"guess_interval", &options.guess_interval},
                {"max_phrase", &options.max_phrase}});
  return &options;
}

const myna_speech_options* Arguments::speech_options(nb::handle fields) {
  auto& options = keep(defaults(myna_speech_options_init));
  read(fields, {{"voice", &options.voice},
                {"clone", [&](nb::handle value) { options.clone = audio(value); }},
                {"clone_transcript", &options.clone_transcript},
                {"language", &options.language},
                {"instruction", &options.instruction},
                {"speed", &options.speed},
                {"seed", &options.seed}});
  return &options;
}

const myna_generate_options* Arguments::generate_options(nb::handle fields) {
  auto& options = keep(defaults(myna_generate_options_init));
  const auto store_stop = [&](nb::handle value) {
    const std::span<const char* const> all = texts(value, "stop");
    options.stop = all.data();
    options.stop_count = all.size();
  };
  read(fields, {{"schema", &options.schema},
                {"grammar", &options.grammar},
                {"stop", store_stop},
                {"tools", &options.tools},
                {"tool_choice", &options.tool_choice},
                {"thinking", &options.thinking},
                {"reasoning_budget", &options.reasoning_budget},
                {"max_tokens", &options.max_tokens},
                {"top_k", &options.top_k},
                {"temperature", &options.temperature},
                {"top_p", &options.top_p},
                {"min_p", &options.min_p},
                {"repetition_penalty", &options.repetition_penalty},
                {"presence_penalty", &options.presence_penalty},
                {"frequency_penalty", &options.frequency_penalty},
                {"seed", &options.seed}});
  return &options;
}

const myna_quantize_options* Arguments::quantize_options(nb::handle fields) {
  auto& options = keep(defaults(myna_quantize_options_init));
  read(fields, {{"type", &options.type},
                {"importance_matrix", [&](nb::handle value) { options.importance_matrix = path(value); }},
                {"pure", &options.pure},
                {"threads", &options.threads}});
  return &options;
}

}  // namespace myna::python
