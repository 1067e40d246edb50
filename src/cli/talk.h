#pragma once

#include <optional>

#include "cli/live_audio.h"
#include "cli/speech/audio_output.h"
#include "cli/terminal.h"
#include "media/loudspeaker.h"
#include "voice/conversation.h"

namespace myna::cli {

struct TalkOptions {
  Loudspeaker* loudspeaker = nullptr;  // Replies go to one of these two.
  AudioOutput* recording = nullptr;
  bool barge_in = true;           // Listen during a reply.
  bool enter_interrupts = false;  // Standard input is a keyboard.
  bool stats = false;
};

// A conversation in a terminal.
class Talk final : voice::Observer {
 public:
  Talk(const SileroVad& vad, const voice::ConversationOptions& conversation, const TalkOptions& options);

  // Until the source has ended and its last turn is answered, or an interrupt comes.
  void run(const LiveAudio::Source& source);

 private:
  // The last message that went to the loudspeaker, and where it starts on the loudspeaker's clock.
  struct Playing {
    std::string id;
    double start = 0;
  };

  bool feed(LiveAudio& audio);
  void silence_echo(std::span<float> samples);
  bool is_playing() const;
  void interrupt();

  void speech_started(const std::string& id, double time) override;
  void words_heard(const std::string& id, const std::string& words) override;
  void turn_transcribed(const voice::Item& turn) override;
  void output_started(const voice::Response& response) override;
  void output_grew(const voice::Response& response, const std::string& text, std::span<const float> samples) override;
  void response_ended(const voice::Response& response) override;
  void warned(const std::string& line) override { print_warning(line); }
  bool has_room() const override;

  TalkOptions options_;
  double longest_silence_;  // Of those that may end a turn.
  voice::Conversation conversation_;

  LiveAudio::Arrival input_;
  std::size_t fed_ = 0;        // Of its samples.
  std::size_t echo_left_ = 0;  // Samples in which a reply may still be heard.
  std::optional<Playing> playing_;
  bool must_interrupt_ = false;
  std::string heard_;
  ModelText transcript_;
};

}  // namespace myna::cli
