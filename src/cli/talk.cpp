#include "cli/talk.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "asr/windows/window.h"
#include "cli/signals.h"

namespace myna::cli {
namespace {

constexpr double kMostQueuedSeconds = 2;    // So the printed words run little ahead of the voice.
constexpr int kEchoTail = to_samples(0.3);  // The devices' latency, and the room's reverberation.
constexpr std::chrono::milliseconds kPlayingPoll{10};

double longest_silence(const voice::TurnOptions& turns) { return std::max(turns.silence, turns.patience); }

bool enter_was_pressed() {
  pollfd keyboard{.fd = STDIN_FILENO, .events = POLLIN};
  std::array<char, 256> line{};
  return poll(&keyboard, 1, 0) > 0 && read(STDIN_FILENO, line.data(), line.size()) > 0;
}

}  // namespace

Talk::Talk(const SileroVad& vad, const voice::ConversationOptions& conversation, const TalkOptions& options)
    : options_(options),
      longest_silence_(longest_silence(voice::turn_options(conversation.listening))),
      conversation_(vad, conversation, *this) {}

void Talk::run(const LiveAudio::Source& source) {
  LiveAudio audio(source);
  std::atomic<bool> must_leave = false;
  const InterruptScope leave_on_interrupt([&] {
    must_leave = true;
    source.stop();
  });
  while (!must_leave) {
    bool worked = feed(audio);
    worked |= conversation_.step() || conversation_.read_long_prompts();
    if (std::exchange(must_interrupt_, false) || (options_.enter_interrupts && enter_was_pressed())) interrupt();
    if (worked) continue;
    if (conversation_.is_answering() || is_playing()) {
      std::this_thread::sleep_for(kPlayingPoll);  // A reply goes on even if its stream has fallen silent.
    } else if (input_.ended) {
      break;
    } else {
      audio.wait();
    }
  }
  if (options_.loudspeaker != nullptr && !must_leave) options_.loudspeaker->drain();
  transcript_.end_line();
  clear_status();
  if (input_.error) std::rethrow_exception(input_.error);
}

// False if there was nothing to pass on.
bool Talk::feed(LiveAudio& audio) {
  // With nobody listening, each turn of a recording gets its whole answer before the next is heard.
  const bool takes_turns = options_.loudspeaker == nullptr && !options_.barge_in;
  if (!conversation_.is_caught_up() || (takes_turns && conversation_.is_answering())) return false;

  if (fed_ == input_.samples.size() && !input_.ended) {
    input_ = audio.take();
    fed_ = 0;
    for (const std::string& warning : input_.warnings) print_warning(warning);
    if (!options_.barge_in) silence_echo(input_.samples);
    // Silence ends the last turn.
    if (input_.ended) input_.samples.resize(input_.samples.size() + to_samples(longest_silence_ + 1));
  }
  const std::size_t left = input_.samples.size() - fed_;
  const std::size_t count = takes_turns ? std::min<std::size_t>(left, SileroVad::kFrameSamples) : left;
  conversation_.push(std::span(input_.samples).subspan(fed_, count));
  fed_ += count;
  return count > 0;
}

void Talk::silence_echo(std::span<float> samples) {
  if (is_playing()) echo_left_ = samples.size() + kEchoTail;
  const std::size_t count = std::min(echo_left_, samples.size());
  std::ranges::fill(samples.first(count), 0.0F);
  echo_left_ -= count;
}

bool Talk::is_playing() const { return options_.loudspeaker != nullptr && options_.loudspeaker->queued_seconds() > 0; }

void Talk::interrupt() {
  const bool was_playing = is_playing();
  if (was_playing) options_.loudspeaker->clear();
  const bool was_answering = conversation_.cancel();  // Its sound may be slower in coming than in playing.
  if (was_playing || was_answering) print_note("[interrupted]\n");
  if (!was_playing) return;
  if (const auto message = conversation_.history().find(playing_->id)) {
    const double heard = options_.loudspeaker->played_seconds() - playing_->start;
    conversation_.truncate(message->id, std::clamp(heard, 0.0, message->seconds));
  }
}

void Talk::speech_started(const std::string&, double) {
  must_interrupt_ = true;
  heard_.clear();
}

void Talk::words_heard(const std::string&, const std::string& words) { show_status(heard_ += words); }

void Talk::turn_transcribed(const voice::Item& turn) {
  clear_status();
  if (!turn.text.empty()) transcript_.print("You: " + turn.text);
  transcript_.end_line();
}

void Talk::output_started(const voice::Response& response) {
  transcript_.print("Myna: ");
  if (const Loudspeaker* speaker = options_.loudspeaker) {
    playing_ = {response.output().back()->id, speaker->played_seconds() + speaker->queued_seconds()};
  }
}

void Talk::output_grew(const voice::Response&, const std::string& text, std::span<const float> samples) {
  if (options_.loudspeaker != nullptr) {
    options_.loudspeaker->play(samples);
  } else {
    options_.recording->write(samples);
  }
  transcript_.print(text);
}

void Talk::response_ended(const voice::Response& response) {
  transcript_.end_line();
  try {
    if (response.failure()) std::rethrow_exception(response.failure());
  } catch (const Error& error) {
    print_warning(error.what());
  }
  if (!options_.stats || response.output().empty()) return;
  const voice::Delays& delays = response.delays();
  print_note(fmt::format("{:.2f} s to reply: silence {:.2f}, transcription {:.2f}, first token {:.2f}, audio {:.2f}\n",
                         delays.total(), delays.silence, delays.transcription, delays.first_token, delays.first_audio));
}

bool Talk::has_room() const {
  return options_.loudspeaker == nullptr || options_.loudspeaker->queued_seconds() < kMostQueuedSeconds;
}

}  // namespace myna::cli
