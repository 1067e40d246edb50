#include <algorithm>

#include "core/error.h"
#include "quantize/calibration/workload.h"
#include "tts/load.h"
#include "tts/qwen/tensor_names.h"

namespace myna {
namespace {

constexpr std::size_t kPassageBytes = 120;  // About eight seconds of speech.

// Cut at white space, or in a script without any, between characters.
std::vector<std::string> cut_into_passages(std::string_view text) {
  constexpr std::string_view kBlank = " \t\r\n";
  std::vector<std::string> passages;
  for (std::size_t first = 0; (first = text.find_first_not_of(kBlank, first)) != std::string_view::npos;) {
    std::size_t length = std::min({text.substr(first, 2 * kPassageBytes).find_first_of(kBlank, kPassageBytes),
                                   2 * kPassageBytes, text.size() - first});
    while (first + length < text.size() && (text[first + length] & 0xC0) == 0x80) ++length;
    passages.emplace_back(text.substr(first, length));
    first += length;
  }
  require(!passages.empty(), "the text is blank, expected something to say");
  return passages;
}

// The model's voices take turns.
class SpeechWorkload : public Workload {
 public:
  SpeechWorkload(Ops& ops, std::unique_ptr<SpeechModel> model, std::vector<std::string> passages)
      : ops_(ops), model_(std::move(model)), passages_(std::move(passages)) {}

  int samples() const override { return static_cast<int>(passages_.size()); }

  void run(int sample, int /*stage*/) override {
    const std::vector<std::string>& presets = model_->abilities().presets;
    const auto synthesizer =
        model_->sentence_synthesizer(ops_, {.preset = presets.empty() ? "" : presets[sample % presets.size()]});
    synthesizer->begin(passages_[sample], sample);
    for (std::vector<float> sound; synthesizer->step(sound);) sound.clear();
  }

  std::string written_name(const std::string& name) const override { return gguf_tensor_name(name); }

 private:
  Ops& ops_;
  std::unique_ptr<SpeechModel> model_;
  std::vector<std::string> passages_;
};

}  // namespace

std::unique_ptr<Workload> speech_workload(Ops& ops, const std::filesystem::path& model, std::string_view text,
                                          const WorkloadOptions& options) {
  return std::make_unique<SpeechWorkload>(ops, load_speech_model(ops, model, options.precision),
                                          spread_evenly(cut_into_passages(text), options.max_samples));
}

}  // namespace myna
