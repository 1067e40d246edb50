#include "recorded_models.h"

#include <cstdlib>
#include <cstring>

#include "formats/json_file.h"
#include "support/files.h"
#include "support/formula_tensors.h"
#include "support/recorded.h"
#include "support/test_ops.h"

namespace myna::test {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

const json& tiny_record() { return recorded("qwen_tts.json"); }

void write_network(const fs::path& folder, const json& network, const std::map<std::string, double>& constants) {
  json recipes = network["tensors"];
  for (const auto& [name, recipe] : recipes.items()) {
    for (const auto& [part, value] : constants) {
      if (name.find(part) == std::string::npos) continue;
      recipe[0] = value;
      recipe[1] = 0;
    }
  }
  create_directories(folder);
  write_file_atomically(folder / "config.json", network["config"].get<std::string>());
  write_file_atomically(folder / "model.safetensors", safetensors_file(FormulaTensors(recipes).tensors));
}

QwenModelRecord read_model(const json& record, const fs::path& path) {
  const json& voice = record["voice"];
  QwenModelRecord model{path,
                        voice.value("samples", 0),
                        {voice.value("vector", std::vector<float>()), voice.value("codes", std::vector<int>())},
                        record["most_frames"]};
  for (const json& item : record["cases"]) {
    VoiceOptions options{.preset = item.value("preset", ""),
                         .language = item.value("language", ""),
                         .instruction = item.value("instruction", "")};
    ClonedVoice clone = model.voice;
    clone.transcript = item.value("transcript", "");
    if (item.contains("clone")) options.clone = std::make_shared<ClonedVoice>(clone);
    model.cases.push_back(
        {item["text"], options, item["streaming"] == true ? TextFeed::alongside : TextFeed::ahead, item["codes"]});
  }
  return model;
}

QwenRecord read_record(const json& record, const std::function<fs::path(const std::string&)>& path_of) {
  const json& decoded = record["decoded"];
  QwenRecord result{.codes = decoded["codes"], .stride = decoded["stride"], .samples = decoded["samples"]};
  for (const json& item : record["encoded"]) item["codes"].get_to(result.clip_codes[item["samples"]]);
  for (const auto& [kind, model] : record["models"].items()) result.models[kind] = read_model(model, path_of(kind));
  result.codec_path = result.models.begin()->second.path;
  return result;
}

}  // namespace

const QwenRecord& tiny_qwen() {
  static const TemporaryFolder folder;
  static const QwenRecord record = read_record(tiny_record(), [](const std::string& kind) {
    write_tiny_qwen(folder / kind, kind);
    return folder / kind;
  });
  return record;
}

const QwenRecord& official_qwen() {
  const char* path = std::getenv("MYNA_QWEN_TTS_RECORD");
  const char* model = std::getenv("MYNA_QWEN_TTS_MODEL");
  if (path == nullptr || model == nullptr) return tiny_qwen();
  static const QwenRecord record = read_record(read_json_file(path), [&](const std::string&) { return model; });
  return record;
}

void write_tiny_qwen(const fs::path& folder, const std::string& kind, const std::map<std::string, double>& constants) {
  write_network(folder, tiny_record()["models"][kind], constants);
  write_network(folder / "speech_tokenizer", tiny_record()["codec"], constants);
  for (const auto& [name, text] : tiny_record()["files"].items())
    write_file_atomically(folder / name, text.get<std::string>());
}

std::vector<float> qwen_clip(int samples) {
  const std::string bytes = read_file(speech_path("goforward.raw"), 1 << 20);
  std::vector<std::int16_t> speech(bytes.size() / 2);
  std::memcpy(speech.data(), bytes.data(), 2 * speech.size());
  std::vector<float> clip(samples);
  for (int i = 0; i < samples; ++i) clip[i] = static_cast<float>(speech[i % speech.size()]) / 32768;
  return clip;
}

Ops& one_thread() {
  static const auto ops = make_test_ops();
  return *ops;
}

QwenTalker::QwenTalker(const fs::path& path, Precision precision)
    : checkpoint(QwenCheckpoint::open_model(path)),
      network(load_talker(one_thread(), checkpoint, precision)),
      vocabulary(checkpoint, network.config.text_vocabulary) {}

FrameRequest QwenTalker::greedy(const QwenCase& example, int most_frames) const {
  TalkerVoice voice(network.config, vocabulary, example.options);
  voice.feed = example.feed;
  return {.prompt = voice.prompt(network.config, vocabulary.encode(example.text)),
          .most_frames = most_frames,
          .sampling = {.first = {.samples = false}, .others = {.samples = false}}};
}

std::vector<int> QwenTalker::generate(FrameRequest request) const {
  FrameGenerator generator(one_thread(), network);
  generator.begin(std::move(request));
  while (generator.step() == FrameGenerator::Status::running) {
  }
  return generator.codes();
}

}  // namespace myna::test
