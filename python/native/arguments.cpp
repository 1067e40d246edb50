#include "arguments.h"

#include <nanobind/ndarray.h>

#include <algorithm>
#include <string>
#include <vector>

namespace myna::python {

const char* Arguments::text(nb::handle value, const char* name) {
  if (!nb::isinstance<nb::str>(value))
    nb::raise_type_error("%s must be a string, not %s", name, nb::inst_name(value).c_str());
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

const myna_audio* Arguments::audio(nb::handle source) {
  if (source.is_none()) return nullptr;
  auto& audio = keep(myna_audio{.size = sizeof(myna_audio), .path = path(source.attr("path"))});
  if (const nb::object contents = source.attr("contents"); !contents.is_none()) {
    const nb::bytes& bytes = keep(nb::cast<nb::bytes>(contents));
    audio.bytes = bytes.data();
    audio.byte_count = bytes.size();
  }
  if (const nb::object array = source.attr("samples"); !array.is_none()) {
    const std::span<const float> all = samples(array);
    audio.samples = all.data();
    audio.sample_count = all.size();
  }
  if (!nb::try_cast(source.attr("sample_rate"), audio.sample_rate))
    fail("ArgumentError", "sample_rate is out of range");
  audio.channels = nb::cast<int64_t>(source.attr("channels"));
  return &audio;
}

const myna_script* Arguments::script(nb::handle source) {
  if (!nb::isinstance<nb::bytes>(source)) return &keep(myna_script{.size = sizeof(myna_script), .path = path(source)});
  const nb::bytes& bytes = keep(nb::cast<nb::bytes>(source));
  return &keep(myna_script{.size = sizeof(myna_script), .bytes = bytes.data(), .byte_count = bytes.size()});
}

const myna_speech_options* Arguments::speech_options(nb::handle settings, nb::handle clone) {
  myna_speech_options* speech = options(myna_speech_options_init, settings);
  speech->clone = audio(clone);
  return speech;
}

std::span<const myna_setting> Arguments::settings(nb::handle pairs) {
  auto& all = keep(std::vector<myna_setting>());
  for (const nb::handle pair : pairs) {
    all.push_back({text(pair[0], "an option's name"), keep(nb::cast<nb::bytes>(pair[1])).c_str()});
  }
  return all;
}

}  // namespace myna::python
