#include "server/wyoming/dictation.h"

#include <optional>
#include <utility>

#include "text/utf8.h"
#include "voice/conversation.h"

namespace myna::server::wyoming {
namespace {

// NOLINTNEXTLINE(misc-multiple-inheritance): an observer only has empty defaults.
class DictationJob final : public Producer<Dictated>, private voice::Observer {
 public:
  DictationJob(std::shared_ptr<LoadedRecognizer> model, TranscribeOptions options, std::shared_ptr<SampleFeed> audio)
      : model_(std::move(model)), options_(std::move(options)), audio_(std::move(audio)) {}

  bool step() override {
    if (!conversation_) {
      const voice::ConversationOptions options{.listening = {.transcriber = &*model_->transcribers.live,
                                                             .transcription = options_,
                                                             .live_words = true,
                                                             .detects_turns = false}};
      conversation_.emplace(model_->vad, options, static_cast<voice::Observer&>(*this));
    }
    if (conversation_->is_caught_up()) {
      for (std::size_t waiting = audio_->size(); waiting > 0; --waiting) conversation_->push(audio_->take().value());
    }
    if (audio_->ended() && conversation_->is_caught_up() && !std::exchange(is_committed_, true))
      conversation_->commit();
    return conversation_->step() || audio_->size() > 0;
  }

  bool done() const override { return is_done_; }

 private:
  void words_heard(const std::string& /*id*/, const std::string& words) override {
    yield({std::string(trim(heard_ += words))});
  }

  void turn_transcribed(const voice::Item& turn) override {
    yield({turn.text, /*is_final=*/true});
    is_done_ = true;
  }

  std::shared_ptr<LoadedRecognizer> model_;
  TranscribeOptions options_;
  std::shared_ptr<SampleFeed> audio_;
  std::optional<voice::Conversation> conversation_;
  std::string heard_;
  bool is_committed_ = false, is_done_ = false;
};

}  // namespace

Task<Dictated> start_dictation(Scheduler& scheduler, std::shared_ptr<LoadedRecognizer> model, TranscribeOptions options,
                               std::shared_ptr<SampleFeed> audio) {
  return {scheduler, std::make_unique<DictationJob>(std::move(model), std::move(options), std::move(audio)),
          Priority::live};
}

}  // namespace myna::server::wyoming
