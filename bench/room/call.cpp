#include "room/call.h"

#include <algorithm>
#include <chrono>

#include "asr/windows/window.h"

namespace myna::room {
namespace {

constexpr int kLongestScene = to_samples(30);
constexpr int kPacket = to_samples(0.02);

double wall_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace

// The user is 0 to 6 dB quieter than a reply as it is sent, and the noise 20 to 35 dB quieter than the user.
Scene::Scene(const Material& material, std::optional<double> echo_loss, Random& random)
    : random_(random),
      room_(random),
      echo_loss_(echo_loss),
      user_level_(level_of(material.replies.front().sound) - uniform(random, 0, 6)),
      mixture_(kLongestScene) {
  const Sound& recording = material.noises[random() % material.noises.size()];
  const Sound noise = at_level(recording, user_level_ - uniform(random, 20, 35));
  for (int start = 0; start < kLongestScene; start += std::ssize(noise)) mix_in(mixture_, noise, start);
  for (float& sample : mixture_) sample += static_cast<float>(uniform(random, -3e-4, 3e-4));  // The microphone's hiss.
}

void Scene::say(const Clip& clip, double onset) {
  const int margin = std::min(clip.onset, to_samples(0.3));
  const Sound voice = room_.voice(std::span(clip.sound).subspan(clip.onset - margin));
  mix_in(mixture_, at_level(voice, user_level_), to_samples(onset) - margin);
}

double Scene::play(const Clip& reply, double sent) {
  const double delay = uniform(random_, 0.05, 0.4);
  if (!echo_loss_) return delay;
  const Sound echo = room_.echo(reply.sound, delay);
  const double gain = reply_ ? reply_->gain : level_of(reply.sound) - *echo_loss_ - level_of(echo);
  reply_ = {&reply, sent, delay, gain};
  mix_in(mixture_, amplified(echo, gain), to_samples(sent));
  return delay;
}

void Scene::stop_playing(double told) {
  if (!reply_ || to_samples(told - reply_->sent) >= std::ssize(reply_->clip->sound)) return;
  Sound inverse = reply_->clip->sound;
  std::fill_n(inverse.begin(), to_samples(told - reply_->sent), 0.0F);
  for (float& sample : inverse) sample = -sample;
  mix_in(mixture_, amplified(room_.echo(inverse, reply_->delay), reply_->gain), to_samples(reply_->sent));
  reply_->sent = -to_seconds(kLongestScene);  // It cannot stop twice.
}

Sound Scene::microphone(int from, int count) const {
  Sound sound(mixture_.begin() + from, mixture_.begin() + from + count);
  for (float& sample : sound) sample = std::clamp(sample, -1.0F, 1.0F);
  return sound;
}

double AudioClock::now() const { return now_ + (step_start_ ? wall_seconds() - *step_start_ : 0); }

void AudioClock::run(double until, const std::function<bool()>& is_done) {
  while (now_ < std::min(until, to_seconds(kLongestScene - kPacket)) && !is_done()) {
    for (; to_seconds(pushed_ + kPacket) <= now_; pushed_ += kPacket)
      program_.push(scene_.microphone(pushed_, kPacket));
    step_start_ = wall_seconds();
    const bool worked = program_.step();
    now_ = std::max(now(), worked ? 0 : to_seconds(pushed_ + kPacket));
    step_start_.reset();
  }
}

ListeningCall::ListeningCall(Scene& scene, LoadedRecognizer& recognizer, const voice::ConversationOptions& options)
    : scene_(scene),
      transcriber_(*options.listening.transcriber),
      generator_(*options.response.prompt.generator),
      listener_(recognizer.vad, [prompt = options.response.prompt](
                                    std::string_view text) { return voice::EndForecast(prompt, {}, text); }),
      clock_(scene, {[this](std::span<const float> samples) { listener_.push(samples); }, [this] { return step(); }}) {
  listener_.configure(options.listening);
}

double ListeningCall::reply(const Clip& reply) {
  if (listener_.in_turn()) listener_.drop_turn();  // A noise opened it, and a real reply would wait for its end.
  turns_.clear();
  listener_.play(reply.text, reply.sound, kSpeechRate);
  return clock_.now() + scene_.play(reply, clock_.now()) + to_seconds(std::ssize(reply.sound));
}

bool ListeningCall::step() {
  const voice::Listener::Heard heard = listener_.hear();
  if (heard == voice::Listener::Heard::turn_start) {
    turns_.push_back({.start = clock_.now()});
    listener_.stop_playing();
    scene_.stop_playing(turns_.back().start);
  }
  if (heard == voice::Listener::Heard::turn_end) {
    turns_.back().end = clock_.now();
    turns_.back().speech_end = listener_.time() - listener_.silence();
    voice::TurnTranscript turn = listener_.take_turn();
    for (; !turn.text(); turn.collect()) transcriber_.step();
    turns_.back().text = *turn.text();
  }
  return transcriber_.step() || generator_.step() || heard != voice::Listener::Heard::nothing;
}

}  // namespace myna::room
