// Usage: write_seeds FOLDER
// Writes the inputs that each fuzzer starts from into FOLDER/TARGET. It runs in the checkout's root.

#include <filesystem>
#include <fstream>
#include <sstream>

#include "call_templates.h"
#include "formats/byte_writer.h"
#include "formats/tensor_file_writer.h"
#include "support/model_writers.h"
#include "support/onnx_writer.h"

namespace myna::test {
namespace {

using namespace std::string_literals;
using enum ElementType;
using Seeds = std::map<std::string, std::vector<std::string>>;  // By target.

StoredTensor tensor_of(ElementType type, std::vector<std::int64_t> shape) {
  static const std::string filler(1024, '<');
  StoredTensor tensor{.type = type, .shape = std::move(shape)};
  tensor.bytes = std::as_bytes(std::span(filler)).first(byte_count(type, tensor.size()));
  return tensor;
}

NamedTensors float_tensors() {
  return {{"conv", tensor_of(f16, {2, 1, 3})}, {"matrix", tensor_of(bf16, {2, 2})}, {"scalar", tensor_of(f32, {})}};
}

std::vector<std::string> gguf_seeds() {
  GgufMetadata integers;
  using enum GgufType;
  for (const GgufType type : {u8, i8, u16, i16, u32, i32, boolean, u64, i64}) {
    integers[fmt::format("one{}", static_cast<int>(type))] = {type, 1};
    integers[fmt::format("list{}", static_cast<int>(type))] = {type, std::vector<std::int64_t>{0, 1}};
  }
  const Metadata others{{"general.alignment", 2}, {"number", 0.5}, {"numbers", std::vector{0.5, -8.0}},
                        {"string", "text"s},      {"split.no", 0}, {"strings", std::vector{"a"s, ""s}},
                        {"split.count", 1}};
  const Metadata calibration{{"imatrix.chunk_count", 2}, {"imatrix.datasets", std::vector{"a"s}}};
  const NamedTensors sums{{"w.in_sum2", tensor_of(ElementType::f32, {2, 3})},
                          {"w.counts", tensor_of(ElementType::f32, {2, 1})}};
  ByteWriter old_importances;
  old_importances.number<int>(1);
  old_importances.text<int>("w");
  for (const int field : {3, 2, 0, 0, 3}) old_importances.number<int>(field);  // Calls, two values, and chunks.
  old_importances.text<int>("a");
  return {gguf_layout(integers, {}).sections.front().lead,
          gguf_file(others, float_tensors()),
          gguf_file({}, {{"w.weight", tensor_of(ElementType::nvfp4, {2, 64})},
                         {"w.scale", tensor_of(ElementType::f32, {2})}}),
          gguf_file({}, {{"w", tensor_of(ElementType::iq1_m, {256})}}),
          gguf_file(calibration, sums),
          old_importances.bytes};
}

// Each is a header, a line break and data.
std::vector<std::string> quantized_seeds() {
  const auto seed = [](std::initializer_list<std::tuple<const char*, const char*, const char*, int>> tensors) {
    std::vector<std::string> entries;
    int end = 0;
    for (const auto& [name, dtype, shape, bytes] : tensors) {
      entries.push_back(fmt::format(R"("{}":{{"dtype":"{}","shape":{},"data_offsets":[{},{}]}})", name, dtype, shape,
                                    end, end + bytes));
      end += bytes;
    }
    return fmt::format("{{{}}}\n{}", fmt::join(entries, ","), std::string(end, '9'));
  };
  return {seed({{"w", "F8_E4M3", "[3,4]", 12}, {"w_scale_inv", "F32", "[2,2]", 16}}),
          seed({{"w", "F8_E5M2", "[2,2,3]", 12}, {"w_scale", "BF16", "[2,1,1]", 4}}),
          seed({{"w_blocks", "U8", "[2,1,1,16]", 32}, {"w_scales", "U8", "[2,1,1]", 2}}),
          seed({{"w_packed", "U8", "[1,32]", 32}, {"w_scale", "F8_E4M3", "[1,4]", 4}, {"w_scale_2", "F32", "[]", 4}})};
}

std::vector<std::string> onnx_seeds() {
  using namespace onnx;
  const auto weight = [](std::string_view name) { return initializer(name, tensor_of(f32, {2, 1, 1})); };
  const std::string convolutions =
      node("Identity", {"a.bias"}, "b.bias") +
      node("Conv", {"x", "a.weight", "a.bias"}, "y", attribute("dilations", 3)) +
      node("ConvTranspose", {"y", "onnx::Conv_7", "b.bias"}, "z", attribute("strides", 8)) + weight("a.weight") +
      weight("a.bias") + weight("onnx::Conv_7");
  const std::string packed = sized(5, sized(1, "\1\2") + integer(2, 10) + sized(4, "1234") + sized(8, "packed"));
  const std::string quantized = sized(5, sized(1, "\2\2") + integer(2, 3) + sized(8, "q") + sized(9, "1234")) +
                                weight("scale") + node("DequantizeLinear", {"q", "scale"}, "w") +
                                node("MatMul", {"x", "w"}, "y") + node("Add", {"y", "a.bias"}, "z");
  return {convolutions, packed, quantized, file(convolutions + packed)};
}

// For the model of states_fuzzer.cpp.
std::string state_seed() {
  using List = std::vector<std::int64_t>;
  const StoredTensor pair = tensor_of(ElementType::f32, {1, 2});
  return gguf_file({{"general.type", "myna.state"},
                    {"state.version", 1},
                    {"state.model", "0000000000000000"},
                    {"state.notes", "[]"},
                    {"state.tokens", List(131, 7)},
                    {"state.lengths", List{131, 1}},
                    {"state.0.forgotten", List{128, 0}},
                    {"state.1.forgotten", List{0, 0}}},
                   {{"0.group.0.layer.0", tensor_of(ElementType::f32, {3, 2})},
                    {"0.group.1.layer.0", tensor_of(ElementType::f16, {131, 2})},
                    {"0.recurrent", pair},
                    {"1.group.0.layer.0", pair},
                    {"1.recurrent", pair}});
}

Seeds model_seeds() {
  Seeds seeds{{"gguf", gguf_seeds()}, {"onnx", onnx_seeds()}, {"states", {state_seed()}}};
  const std::string safetensors = safetensors_file(float_tensors());
  seeds["safetensors"] = {safetensors, safetensors.substr(8).insert(safetensors.find('<') - 8, "\n"),
                          R"({"n":{"dtype":"F64","shape":[1],"data_offsets":[0,8]}})"s + "\n12345678"};
  std::ranges::copy(quantized_seeds(), std::back_inserter(seeds["safetensors"]));
  seeds["whisper_cpp"] = {whisper_cpp_silero_file(float_tensors())};
  const myna::WhisperCppHeader parakeet{.sizes = std::vector(6, 1),
                                        .mel_filters = {0.5F},
                                        .tokens = {"a", ""},
                                        .later_sizes = std::vector(8, 1),
                                        .window = {1},
                                        .durations = {4}};
  seeds["whisper_cpp"].push_back(whisper_cpp_layout(parakeet, {}).sections.front().lead +
                                 whisper_cpp_records(float_tensors()));
  for (int id = 0; id < 64; ++id) {
    const std::optional<ElementType> type = element_type_from_id(id);
    if (!type) continue;
    const NamedTensors one_block{{"w", tensor_of(*type, {1, traits(*type).block_length})}};
    seeds["gguf"].push_back(gguf_file({}, one_block));
    const myna::WhisperCppHeader header{std::vector(10, 1), whisper_cpp_file_type(q8_0), {0.5F}, {"a", ""}};
    seeds["whisper_cpp"].push_back(whisper_cpp_layout(header, {}).sections.front().lead +
                                   whisper_cpp_records(one_block));
  }
  seeds["options"] = {"temperature§0.5§logit_bias§12=-inf§dry_breaker§:§seed§1:30,5"};
  return seeds;
}

// A seed for each line, in which ⏎ is a line break.
std::vector<std::string> lines_of(const std::filesystem::path& path) {
  constexpr std::string_view kBreak = "⏎";
  std::istringstream file(read_file(path, 1 << 20));
  std::vector<std::string> lines;
  for (std::string line; std::getline(file, line);) {
    for (std::size_t at = 0; (at = line.find(kBreak, at)) != std::string::npos;) line.replace(at, kBreak.size(), "\n");
    lines.push_back(line);
  }
  return lines;
}

Seeds all_seeds() {
  Seeds seeds = model_seeds();
  for (const char* target : {"documents", "grammar", "jinja", "ollama", "questions", "reading", "scripts", "tool_calls",
                             "transcripts", "wyoming"})
    seeds[target] = lines_of(fmt::format("tests/fuzz/seeds/{}.txt", target));
  for (const auto& file : std::filesystem::directory_iterator("tests/data/pytorch"))
    seeds["pytorch"].push_back(read_file(file, 1 << 20));
  for (const std::string& source : lines_of("tests/data/jinja_cases.txt")) seeds["jinja"].push_back(source);
  for (const std::string_view source : fuzz::kCallTemplates) {
    seeds["jinja"].emplace_back(source);
    seeds["tool_calls"].emplace_back(source);
  }
  for (const std::string& schema : seeds["grammar"]) {
    if (!schema.starts_with('{')) continue;
    const std::size_t which = seeds["tool_calls"].size() % fuzz::kCallTemplates.size();
    seeds["tool_calls"].push_back(fmt::format(R"({}§§{{"properties":{{"a":{}}}}})", which, schema));
  }
  using namespace std::string_literals;
  for (std::string link : {"RIFF\0\0\0\0WAVEdata\0\1\0\0"s, "OggS\0\2"s, "fLaC\0\0\0\x22"s, "ID3\4\0\0\0\0\0\1"s}) {
    link.resize(1200, 'x');
    seeds["links"].push_back(link + link);
  }
  // The root's child for the byte 1 has a leaf, whose replacement is "b".
  seeds["character_map"].push_back("size\0\0\0\0\1\x0D\0\0\0\0\0\x80\0\0\0\0b\0and text"s);
  return seeds;
}

}  // namespace
}  // namespace myna::test

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): its message is report enough.
  if (argc != 2) return 2;
  for (const auto& [target, files] : myna::test::all_seeds()) {
    const std::filesystem::path folder = std::filesystem::path(argv[1]) / target;
    std::filesystem::create_directories(folder);
    for (std::size_t i = 0; i < files.size(); ++i) std::ofstream(folder / fmt::format("seed-{}", i)) << files[i];
  }
}
