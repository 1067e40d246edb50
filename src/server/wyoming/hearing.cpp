// Speech to text: [transcribe], audio-start, audio-chunk..., audio-stop.
#include <algorithm>
#include <cstdint>
#include <iterator>
#include <optional>
#include <span>
#include <utility>

#include "media/mono_resampler.h"
#include "server/request_options.h"
#include "server/results.h"
#include "server/wyoming/dictation.h"
#include "server/wyoming/exchange.h"

namespace myna::server::wyoming {
namespace {

constexpr std::size_t kMostPiecesWaiting = 64;
constexpr std::size_t kMostHints = 256;   // More than a recogniser has room for.
constexpr double kLongestSeconds = 3600;  // Each transcript-chunk repeats all the text.

// Frames of signed little-endian samples.
struct PcmFormat {
  static PcmFormat read(const Field& data) {
    return {data["rate"].integer(8000, 192'000), data["width"].integer(2, 4), data["channels"].integer(1, 8)};
  }
  bool operator==(const PcmFormat&) const = default;

  // Takes the whole frames off `bytes`, and gives the mean of each.
  std::vector<float> take_frames(std::string& bytes) const {
    std::vector<float> frames(bytes.size() / (width * channels));
    auto byte = bytes.begin();
    for (float& frame : frames) {
      for (int channel = 0; channel < channels; ++channel) {
        std::uint32_t bits = 0;
        for (int i = 0; i < width; ++i) bits = bits >> 8 | std::uint32_t{static_cast<std::uint8_t>(*byte++)} << 24;
        frame += static_cast<float>(static_cast<std::int32_t>(bits)) * 0x1p-31F / static_cast<float>(channels);
      }
    }
    bytes.erase(bytes.begin(), byte);
    return frames;
  }

  int rate, width, channels;
};

class Hearing final : public Exchange {
 public:
  Hearing(const Api& api, const Request& request, std::shared_ptr<LoadedRecognizer> model,
          const TranscribeOptions& options)
      : api_(api), results_(start_dictation(api.runtime.scheduler(), std::move(model), options, feed_), request) {
    if (options.languages.size() == 1) about_["language"] = options.languages.front();
  }

  bool take(const Event& event) override {
    const bool is_last = event.type == "audio-stop";
    if (event.type == "audio-chunk") hear(event);
    if (is_last && resampler_) feed(resampler_->flush());
    if (is_last) feed_->close();
    results_.task().wake();
    return is_last;
  }

  bool wants_more() const override { return feed_->size() < kMostPiecesWaiting; }

  void answer(const Send& send) override {
    send({"transcript-start", about_});
    while (const std::optional<Dictated> heard = results_.next()) {
      Json data{{"text", heard->text}};
      if (heard->is_final) data.update(about_);
      send({heard->is_final ? "transcript" : "transcript-chunk", data});
    }
    send({"transcript-stop"});
  }

 private:
  void hear(const Event& chunk) {
    const PcmFormat format = PcmFormat::read(Field(chunk.data));
    require(format == format_.value_or(format), "expected the same format in every audio-chunk of a stream");
    if (!std::exchange(format_, format)) resampler_.emplace(format.rate, kSpeechRate);
    const std::vector<float> frames = format.take_frames(unfinished_frame_ += chunk.payload);
    const double seconds = static_cast<double>(frames.size()) / format.rate;
    const double most = std::min(api_.options.max_audio_seconds, kLongestSeconds);
    require((seconds_ += seconds) <= most, "expected at most {} s of audio", most);
    api_.metrics.transcribed_seconds += seconds;
    if (!frames.empty()) feed(resampler_->convert(frames));
  }

  // In pieces of at most a second, so that their count bounds the memory.
  void feed(std::span<const float> samples) {
    while (!samples.empty()) {
      const auto piece = samples.first(std::min<std::size_t>(samples.size(), kSpeechRate));
      feed_->push({piece.begin(), piece.end()});
      samples = samples.subspan(piece.size());
    }
  }

  const Api& api_;
  std::shared_ptr<SampleFeed> feed_ = std::make_shared<SampleFeed>();
  Results<Task<Dictated>> results_;
  Json about_ = Json::object();
  std::optional<PcmFormat> format_;
  std::optional<MonoResampler> resampler_;
  std::string unfinished_frame_;
  double seconds_ = 0;
};

}  // namespace

std::unique_ptr<Exchange> open_hearing(const Api& api, const Services& services, const Request& request,
                                       const Field& settings) {
  TranscribeOptions options = api.options.transcription;
  const Options table = bind_options(options, kTranscribeFields);
  read_options(settings, table.only({"language"}));
  const std::string name = settings["name"].text_or("");
  auto model = api.runtime.recognizer(name.empty() ? services.model_for(options.languages) : name);

  std::vector<std::string> hints = settings["transcript_names"].texts();
  std::ranges::move(settings["transcript_terms"].texts(), std::back_inserter(hints));
  hints.resize(model->model->abilities().hotwords ? std::min(hints.size(), kMostHints) : 0);
  for (const std::string& hint : hints) table.at("hotwords").set(hint);
  return std::make_unique<Hearing>(api, request, std::move(model), options);
}

}  // namespace myna::server::wyoming
