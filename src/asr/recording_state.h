#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "asr/options.h"
#include "asr/windows/window_job.h"

namespace myna {

struct RecognizerAbilities;

enum class WindowKind : std::uint8_t {
  complete,  // Its text will be final.
  guess,     // A live stream's unfinished speech. It gets one quick attempt, whose outcome holds only segments.
  glance,    // The same for a fraction of a second. Its text is kept however doubtful, for the caller to weigh.
};

// What the windows of one recording share: its checked options, its language and its warnings. A recogniser derives
// from it to add its own, such as an encoded prompt.
class RecordingState : public std::enable_shared_from_this<RecordingState> {
 public:
  // Throws if the options are invalid or ask for more than the abilities.
  RecordingState(const RecognizerAbilities& abilities, TranscribeOptions options);
  virtual ~RecordingState() = default;

  // The job waits until a batch of the same recogniser admits it.
  virtual std::shared_ptr<WindowJob> make_job(Window window, WindowKind kind) = 0;

  // The most samples that a window may hold.
  virtual int window_capacity() const { return longest_window_; }

  // Their languages are ISO codes that the recogniser knows.
  const TranscribeOptions& options() const { return options_; }

  // The recording's main language so far. It is empty until it is known, and has a probability of 1 if it was given.
  const std::string& language() const { return language_; }
  float language_probability() const { return language_probability_; }
  void set_language(std::string code, float probability);

  // Each message is reported at most once.
  void warn(const std::string& message);
  std::vector<std::string> take_warnings();

 private:
  TranscribeOptions options_;
  int longest_window_;
  std::string language_;
  float language_probability_ = 0;
  std::vector<std::string> warnings_;
  std::size_t warnings_taken_ = 0;
};

}  // namespace myna
