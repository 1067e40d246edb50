#include "room/material.h"

#include <algorithm>
#include <array>
#include <fstream>
#include <ranges>
#include <set>

#include "asr/windows/window.h"
#include "core/ascii.h"
#include "core/error.h"
#include "dsp/energy.h"
#include "media/audio_reader.h"
#include "media/mono_resampler.h"
#include "voice/echo/fade.h"
#include "voice/turn_transcript.h"

namespace myna::room {
namespace {

namespace fs = std::filesystem;
using Row = std::vector<std::string>;

constexpr int kStep = to_samples(0.01);
constexpr double kLongestSentence = 7;

constexpr auto kReplies = std::to_array<std::string_view>({
    "The weather will stay dry until the evening. After that, you should take an umbrella.",
    "Paris is the capital of France, and it has been for most of the last thousand years.",
    "First, bring the water to a boil. Then add the pasta, and wait for about nine minutes.",
    "I am sorry, but I could not find that song. There are several others by the same singer.",
    "Your next meeting is at half past three, in the small room on the second floor.",
    "No, penguins cannot fly. They use their wings to swim, and they are very good at it.",
    "A light year is the distance that light travels in one year, which is a very long way.",
    "Yes, the train will stop at the airport. The journey takes a little under an hour.",
});
constexpr auto kCommands = std::to_array<std::string_view>(
    {"Stop.", "Wait.", "Wait a moment.", "Stop talking.", "Hold on.", "No, not that.", "Please stop.", "Hang on."});

std::vector<Row> read_table(const fs::path& path) {
  std::ifstream file(path);
  require(file.is_open(), "cannot read {}", path.string());
  std::vector<Row> rows;
  for (std::string line; std::getline(file, line);) {
    Row& row = rows.emplace_back();
    for (const auto cell : std::views::split(line, '\t')) row.emplace_back(cell.begin(), cell.end());
  }
  return rows;
}

std::set<fs::path> files_in(const fs::path& folder) { return {fs::directory_iterator(folder), {}}; }

Sound read_sound(const fs::path& path, const AudioReaderOptions& options = {}) {
  AudioReader reader(path, options);
  return read_all(reader);
}

std::vector<float> step_energies(std::span<const float> sound) {
  return frame_energies(sound, {kStep}, static_cast<int>(sound.size() / kStep));
}

// Speech lasts while the sound is within 15 dB of its level. The VAD only keeps breaths and clicks out of it.
Clip timed(std::string text, Sound sound, const SileroVad& vad) {
  SileroVad::State state(vad.ops());
  const std::vector<float> speech = vad(vad.ops(), state, sound);
  const std::vector<float> energies = step_energies(sound);
  const double least = kStep * std::pow(10, (level_of(sound) - 15) / 10);
  constexpr int kVadLag = 3;  // Frames.
  Clip clip{std::move(text), std::move(sound)};
  for (int step = 0; step < std::ssize(energies); ++step) {
    const auto later =
        speech | std::views::drop(step * kStep / SileroVad::kFrameSamples) | std::views::take(kVadLag + 1);
    if (energies[step] < least || std::ranges::none_of(later, [](float p) { return p > 0.5F; })) continue;
    if (clip.end == 0) clip.onset = step * kStep;
    clip.end = (step + 1) * kStep;
  }
  return clip;
}

Clip spoken(std::string_view text, LoadedSpeechModel& voice, const SileroVad& vad) {
  const std::shared_ptr<Utterance> utterance = voice.synthesizers.live->open({});
  utterance->push(text);
  utterance->finish();
  MonoResampler resampler(voice.synthesizers.live->sample_rate(), kSpeechRate);
  Sound sound;
  while (!utterance->done()) {
    voice.synthesizers.live.step();
    const SpeechOutput output = utterance->take_output();
    if (!output.samples.empty()) std::ranges::copy(resampler.convert(output.samples), std::back_inserter(sound));
  }
  return timed(std::string(text), std::move(sound), vad);
}

class Dealer {
 public:
  explicit Dealer(bool takes_first) : takes_next_(takes_first) {}
  bool operator()() { return std::exchange(takes_next_, !takes_next_); }

 private:
  bool takes_next_;
};

// LJ Speech and the unscripted clips are left out, since they do not end with their sentences.
void add_sentences(std::vector<Clip>& clips, const fs::path& folder, Dealer deal, const SileroVad& vad) {
  const std::vector<Row> rows = read_table(folder / "manifest.tsv");
  const auto column = [&](std::string_view name) { return std::ranges::find(rows[0], name) - rows[0].begin(); };
  for (const Row& row : rows | std::views::drop(1)) {
    const std::string& file = row[column("file")];
    const bool is_sentence = file.starts_with("librispeech/") || file.find('/') == std::string::npos;
    if (is_sentence && AudioReader(folder / file).expected_duration() <= kLongestSentence && deal())
      clips.push_back(timed(row.at(column("transcript")), read_sound(folder / file), vad));
  }
}

// Those that no other word overlaps.
void add_backchannels(std::vector<Clip>& clips, const fs::path& meetings, Dealer deal) {
  const std::set<std::string> wanted{"yeah", "mm-hmm", "mm", "hmm", "okay", "'kay", "right", "uh-huh", "yep", "oh"};
  for (const fs::path& table : files_in(meetings)) {
    if (table.extension() != ".tsv") continue;
    const Sound meeting = read_sound(fs::path(table).replace_extension().replace_extension(".flac"));
    std::vector<Row> words = read_table(table);
    words.erase(words.begin());
    for (const Row& word : words) {
      const double start = std::stod(word[0]), end = std::stod(word[1]);
      const auto overlaps = [&](const Row& other) { return std::stod(other[0]) < end && std::stod(other[1]) > start; };
      if (!wanted.contains(lower_case(word[3])) || std::ranges::count_if(words, overlaps) > 1 || !deal()) continue;
      const auto sound = std::span(meeting).first(std::min<std::size_t>(to_samples(end), meeting.size()));
      const Sound cut = voice::faded(sound.subspan(to_samples(start)), kStep);
      clips.push_back({word[3], cut, 0, static_cast<int>(cut.size())});
    }
  }
}

// The second and a half around the recording's loudest moment.
Clip loudest_part(const fs::path& path) {
  const Sound sound = read_sound(path);
  const std::vector<float> energies = step_energies(sound);
  const auto loudest = kStep * (std::ranges::max_element(energies) - energies.begin());
  const auto rest = std::span(sound).subspan(std::max<std::ptrdiff_t>(0, loudest - to_samples(0.5)));
  const Sound cut = voice::faded(rest.first(std::min<std::size_t>(rest.size(), to_samples(1.5))), kStep);
  return {path.stem().string(), cut, 0, static_cast<int>(cut.size())};
}

}  // namespace

Material::Material(const Sources& sources, LoadedRecognizer& recognizer, LoadedSpeechModel& voice,
                   LoadedSpeechModel& other_voice) {
  const Dealer dealer(sources.is_for_tuning);
  for (Dealer deal = dealer; const std::string_view text : kReplies) {
    if (deal()) replies.push_back(spoken(text, voice, recognizer.vad));
  }
  for (Dealer deal = dealer; const std::string_view text : kCommands) {
    if (deal()) commands.push_back(spoken(text, other_voice, recognizer.vad));
  }
  add_sentences(sentences, sources.speech, dealer, recognizer.vad);
  add_sentences(sentences, sources.field / "accented", dealer, recognizer.vad);
  add_backchannels(backchannels, sources.field / "meetings", dealer);

  for (Dealer deal = dealer; const fs::path& path : files_in(sources.field / "no-speech")) {
    if (path.extension() != ".ogg" || !deal()) continue;
    noises.push_back(read_sound(path, {.duration = 10}));
    if (path.filename().string().starts_with("person-sneeze")) coughs.push_back(loudest_part(path));
  }
  if (sources.coughs.empty()) return;
  for (Dealer deal = dealer; const fs::path& path : files_in(sources.coughs)) {
    if (deal()) coughs.push_back(loudest_part(path));
  }
}

std::optional<Clip> with_hesitation(Clip sentence, double seconds, Transcriber& transcriber, Random& random) {
  const auto recording =
      voice::transcribe_whole(transcriber, voice::hasty({.languages = {"en"}, .word_times = true}), sentence.sound);
  while (!recording->done()) transcriber.step();
  std::vector<Word> words;
  for (const Segment& segment : recording->take_segments()) std::ranges::copy(segment.words, std::back_inserter(words));

  std::vector<int> gaps;
  for (std::size_t next = 2; next + 1 < words.size(); ++next) {
    if (words[next - 1].text.find_first_of(".?!") == std::string::npos) gaps.push_back(to_samples(words[next].start));
  }
  if (gaps.empty()) return std::nullopt;

  // A word's time is some tens of milliseconds out, so the cut goes to the quietest moment near it.
  constexpr int kReach = 6 * kStep;
  const int from = std::max(0, gaps[random() % gaps.size()] - kReach);
  const std::vector<float> energies = step_energies(std::span(sentence.sound).subspan(from, 2 * kReach));
  const auto cut = from + kStep / 2 + kStep * (std::ranges::min_element(energies) - energies.begin());

  Sound sound = voice::faded(std::span(sentence.sound).first(cut), kStep);
  sound.resize(cut + to_samples(seconds));
  std::ranges::copy(voice::faded(std::span(sentence.sound).subspan(cut), kStep), std::back_inserter(sound));
  return Clip{sentence.text, sound, sentence.onset, sentence.end + to_samples(seconds), static_cast<int>(cut)};
}

}  // namespace myna::room
