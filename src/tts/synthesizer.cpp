#include "tts/synthesizer.h"

#include <algorithm>
#include <array>
#include <deque>
#include <exception>
#include <iterator>
#include <utility>

#include "core/error.h"
#include "tts/piece_options.h"
#include "tts/time_stretch.h"

namespace myna {
namespace {

constexpr double kFastestOwnSpeed = 1.5;  // Past it a model slurs, since no sound can be shorter than a frame.
constexpr int kMostUntakenSeconds = 5;

// In the order of Pause. Models leave a little silence of their own.
constexpr std::array kPauseSeconds = {0.0, 0.05, 0.2, 0.6};

VoiceOptions at_speed(VoiceOptions voice, double speed) {
  voice.speed = speed;
  return voice;
}

class Reading final : public Utterance {
 public:
  // The model speaks at `own_speed`, and a time stretch does the rest.
  Reading(Ops& ops, const SpeechModel& model, const SpeechOptions& options, double own_speed)
      : rate_(model.abilities().sample_rate),
        speed_(options.voice.speed),
        seed_(options.seed),
        sentences_(model.sentence_synthesizer(ops, at_speed(options.voice, own_speed))),
        splitter_(piece_options(options, sentences_->phonemizer_language())),
        stretch_(rate_, speed_ / own_speed) {}

  void push(std::string_view text) override {
    require(!is_finished_, "cannot add text to an utterance that is finished");
    splitter_.push(text);
  }

  void finish() override {
    if (!std::exchange(is_finished_, true)) splitter_.finish();
  }

  SpeechOutput take_output() override {
    if (failure_) std::rethrow_exception(failure_);
    return std::exchange(output_, {});
  }

  bool done() const override { return failure_ || (is_finished_ && !has_work()); }

  bool wants_text() const override { return !is_finished_ && !has_work(); }

  std::vector<std::string> take_warnings() override {
    std::vector<std::string> warnings = splitter_.take_warnings();
    std::ranges::move(sentences_->take_warnings(), std::back_inserter(warnings));
    return warnings;
  }

  bool step() {
    if (failure_ || !has_work() || std::ssize(output_.samples) > kMostUntakenSeconds * rate_) return false;
    try {
      if (!is_speaking_) begin_piece();
      if (is_speaking_) speak();
    } catch (const std::exception&) {
      failure_ = std::current_exception();
    }
    return true;
  }

 private:
  bool has_work() const { return is_speaking_ || splitter_.ready() > 0; }

  void begin_piece() {
    unheard_ = splitter_.take();
    if (unheard_->spoken.empty()) return announce_piece();
    sentences_->begin(unheard_->spoken, seed_);
    seed_ += 0x9E3779B97F4A7C15;  // Far apart, so that the next seed does not give the same noise one piece later.
    is_speaking_ = true;
  }

  void speak() {
    std::vector<float> spoken, paced;
    is_speaking_ = sentences_->step(spoken);
    stretch_.push(spoken, paced);
    if (!is_speaking_) stretch_.finish(paced);
    if (unheard_ && (!paced.empty() || !is_speaking_)) announce_piece();
    output_.samples.insert(output_.samples.end(), paced.begin(), paced.end());
  }

  void announce_piece() {
    const double pause =
        unheard_->break_seconds.value_or(kPauseSeconds.at(static_cast<std::size_t>(unheard_->pause)) / speed_);
    const auto pause_samples = static_cast<std::size_t>(pause * rate_);
    output_.samples.resize(output_.samples.size() + pause_samples);
    if (!unheard_->spoken.empty()) output_.pieces.push_back({output_.samples.size(), pause_samples, unheard_->shown});
    output_.text += unheard_->text;
    unheard_.reset();
  }

  int rate_;
  double speed_;
  std::uint64_t seed_;
  std::unique_ptr<SentenceSynthesizer> sentences_;
  PieceSplitter splitter_;
  TimeStretch stretch_;

  std::optional<SpeechPiece> unheard_;  // The piece in hand, until its first samples.
  bool is_speaking_ = false, is_finished_ = false;
  SpeechOutput output_;
  std::exception_ptr failure_;
};

}  // namespace

struct Synthesizer::State {
  Ops& ops;
  const SpeechModel& model;
  std::deque<std::weak_ptr<Reading>> turns;
};

Synthesizer::Synthesizer(Ops& ops, const SpeechModel& model) : state_(new State{.ops = ops, .model = model}) {}
Synthesizer::~Synthesizer() = default;

int Synthesizer::sample_rate() const { return state_->model.abilities().sample_rate; }

std::shared_ptr<Utterance> Synthesizer::open(const SpeechOptions& options) {
  const double speed = options.voice.speed;
  require_in_range(options.voice, kVoiceFields);
  const double own_speed = state_->model.abilities().paces_itself ? std::min(speed, kFastestOwnSpeed) : 1;
  auto reading = std::make_shared<Reading>(state_->ops, state_->model, options, own_speed);
  state_->turns.push_front(reading);  // Someone is waiting for its first sound.
  return reading;
}

bool Synthesizer::step() {
  auto& turns = state_->turns;
  for (std::size_t left = turns.size(); left > 0; --left) {
    const std::shared_ptr<Reading> reading = turns.front().lock();
    turns.pop_front();
    if (!reading || reading->done()) continue;
    turns.push_back(reading);
    if (reading->step()) return true;
  }
  return false;
}

}  // namespace myna
