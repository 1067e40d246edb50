#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "room/material.h"
#include "voice/conversation.h"

namespace myna::room {

// A room with its noise, and the microphone's sound as replies and the user's speech are added. Times are seconds.
class Scene {
 public:
  // The echo is that many decibels below the reply as it is sent. With none, the user wears headphones.
  Scene(const Material& material, std::optional<double> echo_loss, Random& random);

  void say(const Clip& clip, double onset);
  double play(const Clip& reply, double sent);  // Returns its delay, which is new each time.
  void stop_playing(double told);               // The player obeys with that same delay.

  Sound microphone(int from, int count) const;

 private:
  struct Reply {
    const Clip* clip;
    double sent, delay, gain;
  };

  Random& random_;
  Room room_;
  std::optional<double> echo_loss_;
  double user_level_;
  Sound mixture_;
  std::optional<Reply> reply_;
};

// Runs a program on the audio's clock. That clock skips the time in which the program would wait, and is charged the
// time that each step takes, so a trial is quicker than real time. The machine must have no other work.
class AudioClock {
 public:
  struct Program {
    std::function<void(std::span<const float>)> push;
    std::function<bool()> step;  // False if it had no work.
  };

  AudioClock(const Scene& scene, Program program) : scene_(scene), program_(std::move(program)) {}

  double now() const;
  void run(double until, const std::function<bool()>& is_done = [] { return false; });

 private:
  const Scene& scene_;
  Program program_;
  int pushed_ = 0;
  double now_ = 0;
  std::optional<double> step_start_;  // By the wall clock.
};

// The listening side of a call, with replies that were synthesized beforehand. The language model only forecasts.
class ListeningCall {
 public:
  struct Turn {
    double start = 0;  // When the player was told to stop.
    std::optional<double> end;
    double speech_end = 0;  // Where the pause that ended it began.
    std::string text;
  };

  ListeningCall(Scene& scene, LoadedRecognizer& recognizer, const voice::ConversationOptions& options);

  AudioClock& clock() { return clock_; }
  double reply(const Clip& reply);  // Sends all of it now. Returns when its last sound will reach the microphone.
  const std::vector<Turn>& turns() const { return turns_; }  // Since the last reply was sent.

 private:
  bool step();

  Scene& scene_;
  Transcriber& transcriber_;
  Generator& generator_;
  voice::Listener listener_;
  AudioClock clock_;
  std::vector<Turn> turns_;
};

}  // namespace myna::room
