#include "audiobook/narration.h"

#include <deque>
#include <future>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "media/loudness.h"
#include "runtime/jobs/speech.h"

namespace myna {
namespace {

// The model goes on with these while the first is collected, so it never waits between paragraphs.
constexpr std::size_t kEntriesInFlight = 4;

// Three threads overlap: the scheduler's speaks, the caller's collects a passage, and a third saves the one before.
class Narrator {
 public:
  Narrator(const Narration& narration, Journal& journal)
      : narration_(narration), journal_(journal), rate_(narration.encoding.rate), timer_(rate_) {}

  void run() {
    const std::span<const ScriptEntry> script = narration_.script;
    for (std::size_t at = journal_.script_end(); at < script.size(); ++at) {
      while (tasks_.size() < kEntriesInFlight && at + tasks_.size() < script.size()) start(at + tasks_.size());
      collect(tasks_.front(), script[at]);
      tasks_.pop_front();
      if (script[at].ends_passage) save_passage(at + 1);
    }
    if (saving_.valid()) saving_.get();
  }

 private:
  void start(std::size_t entry) {
    SpeechOptions options = narration_.speech;
    options.seed += entry * 0xD1B54A32D192ED03;  // Far apart, and unlike the steps between an utterance's pieces.
    tasks_.push_back(start_speech(scheduler_, narration_.model, options, narration_.script[entry].text));
  }

  void collect(Task<SpeechUpdate>& task, const ScriptEntry& entry) {
    // A paragraph of ornaments is only a pause. Every utterance would repeat the other warnings.
    const auto warn = [this](std::string_view line) {
      if (line != kNothingToPronounce && warnings_.emplace(line).second) narration_.warn(line);
    };
    std::size_t bytes = bytes_;
    while (const std::optional<SpeechUpdate> made = await_result(task, warn)) {
      timer_.add(*made);
      samples_.insert(samples_.end(), made->samples.begin(), made->samples.end());
      bytes += made->text.size();
      narration_.on_progress(bytes, static_cast<double>(saved_samples_ + samples_.size()) / rate_);
    }
    bytes_ += entry.text.size();
    const auto silence = static_cast<std::size_t>(entry.pause / narration_.speech.voice.speed * rate_);
    samples_.resize(samples_.size() + silence);
    timer_.add_silence(silence);
  }

  void save_passage(std::size_t script_end) {
    if (saving_.valid()) saving_.get();
    saved_samples_ += samples_.size();
    std::swap(samples_, samples_to_save_);
    samples_.clear();
    RecordedPassage passage{.script_end = script_end, .lines = timer_.take_all()};
    timer_ = LineTimer(rate_);
    saving_ = std::async(std::launch::async, [this, passage = std::move(passage)]() mutable {
      level_speech(samples_to_save_, rate_);
      passage.packets = encode_passage(samples_to_save_, narration_.encoding);
      journal_.append(passage);
    });
  }

  const Narration& narration_;
  Journal& journal_;
  int rate_;
  Scheduler scheduler_;
  std::deque<Task<SpeechUpdate>> tasks_;
  std::set<std::string> warnings_;
  std::size_t bytes_ = 0, saved_samples_ = 0;

  LineTimer timer_;
  std::vector<float> samples_, samples_to_save_;
  std::future<void> saving_;  // Last, so that a failure waits for it before the rest goes.
};

}  // namespace

void narrate(const Narration& narration, Journal& journal) { Narrator(narration, journal).run(); }

}  // namespace myna
