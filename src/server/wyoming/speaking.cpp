// Text to speech: synthesize; or synthesize-start, synthesize-chunk..., [synthesize], synthesize-stop.
#include <algorithm>
#include <optional>
#include <span>
#include <utility>

#include "media/pcm.h"
#include "runtime/jobs/speech.h"
#include "runtime/loaded_models.h"
#include "server/results.h"
#include "server/wyoming/exchange.h"

namespace myna::server::wyoming {
namespace {

constexpr std::size_t kLongestText = 256 << 10;
constexpr std::size_t kMostSamplesInChunk = 2048;

class Speaking final : public Exchange {
 public:
  Speaking(const Api& api, const Request& request, const std::shared_ptr<LoadedSpeechModel>& model,
           SpeechOptions options, bool is_streamed)
      : metrics_(api.metrics),
        rate_(model->model->abilities().sample_rate),
        is_streamed_(is_streamed),
        results_(start_speech(api.runtime.scheduler(), model, std::move(options), text_), request) {}

  // Within a stream, `synthesize` repeats the whole text for servers that know no streams.
  bool take(const Event& event) override {
    if (event.type == (is_streamed_ ? "synthesize-chunk" : "synthesize")) {
      const std::string& more = Field(event.data)["text"].text();
      require((bytes_ += more.size()) <= kLongestText, "expected at most {} KiB of text", kLongestText >> 10);
      if (!more.empty()) text_->push(more);
    }
    const bool is_last = !is_streamed_ || event.type == "synthesize-stop";
    if (is_last) text_->close();
    results_.task().wake();
    return is_last;
  }

  bool wants_more() const override { return true; }

  void answer(const Send& send) override {
    const Json format{{"rate", rate_}, {"width", 2}, {"channels", 1}};
    send({"audio-start", format});
    while (const std::optional<SpeechUpdate> speech = results_.next()) {
      metrics_.spoken_seconds += static_cast<double>(speech->samples.size()) / rate_;
      for (std::span<const float> rest = speech->samples; !rest.empty();) {
        const auto chunk = rest.first(std::min(rest.size(), kMostSamplesInChunk));
        send({"audio-chunk", format, encode_pcm(chunk, PcmEncoding::s16le)});
        rest = rest.subspan(chunk.size());
      }
    }
    send({"audio-stop"});
    if (is_streamed_) send({"synthesize-stopped"});
  }

 private:
  Metrics& metrics_;
  const int rate_;
  const bool is_streamed_;
  std::size_t bytes_ = 0;
  std::shared_ptr<TextChannel> text_ = std::make_shared<TextChannel>();
  Results<Task<SpeechUpdate>> results_;
};

}  // namespace

std::unique_ptr<Exchange> open_speaking(const Api& api, const Services& services, const Request& request,
                                        const Event& first) {
  const Field settings(first.data);
  const Voice voice = services.voice(settings["voice"]);
  const bool is_streamed = first.type == "synthesize-start";
  SpeechOptions options{.voice = voice.options, .eager = is_streamed};
  if (const Field format = settings["text_format"]) options.markup = format.one_of({"text", "ssml"}) == "ssml";
  return std::make_unique<Speaking>(api, request, voice.model, std::move(options), is_streamed);
}

}  // namespace myna::server::wyoming
