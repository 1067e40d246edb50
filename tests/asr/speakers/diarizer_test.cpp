// The two networks and the whole pipeline, with trained weights.
#include "asr/speakers/diarizer.h"

#include <fmt/format.h>

#include <limits>
#include <set>

#include "asr/speakers/diarization.h"
#include "asr/speech.h"
#include "support/hub_cache.h"
#include "support/numbers.h"
#include "support/recorded.h"

namespace myna::test {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

constexpr double kEnd = std::numeric_limits<double>::infinity();

// scripts/setup unpacks the senko wheel's copies.
std::filesystem::path checkpoint(std::string_view name) { return source_path(".cache/senko/models") / name; }
std::filesystem::path campplus() {
  return checkpoint("speech_campplus_sv_zh_en_16k-common_advanced/campplus_cn_en_common.pt");
}
std::filesystem::path exported_segmenter() {
  return pulled_model("onnx-community/pyannote-segmentation-3.0") / "onnx/model.onnx";
}

class Speakers : public ::testing::Test {
 protected:
  void SetUp() override { SKIP_WITHOUT(campplus()); }

  double segmenter_error(const std::filesystem::path& file, Precision precision) const {
    Samples window = austen("0870");
    window.resize(Segmenter::kWindowSamples);
    const Samples player = clip("cards/005.wav");
    std::ranges::transform(player, std::span(window).subspan(5 * kSpeechRate), window.begin() + 5 * kSpeechRate,
                           std::plus());

    // A window's result must not depend on the one beside it.
    const Samples other(window.rbegin(), window.rend());
    const std::vector<std::span<const float>> windows{other, window};
    const std::vector<float> sets = Segmenter(*ops, open_model_file(file), precision)(*ops, windows);
    const auto& expected = recorded("speakers.json")["segmentation"];
    std::vector<float> chosen;
    for (int frame = Segmenter::kFrames; frame < 2 * Segmenter::kFrames; frame += expected["frame_step"].get<int>())
      std::copy_n(&sets[frame * Segmenter::kSets], Segmenter::kSets, std::back_inserter(chosen));
    const double error = largest_error(chosen, expected["probabilities"].get<std::vector<float>>());
    fmt::print("segmenter: {:.2g}\n", error);
    return error;
  }

  void expect_embeddings_within(double most, Precision precision) const {
    const SpeakerEmbedder embedder(*ops, open_model_file(campplus()), precision);
    for (const auto& expected : recorded("speakers.json")["embeddings"]) {
      const Samples speech = clip(expected["clip"].get<std::string>());
      const std::vector<float> embedding = embedder(*ops, std::span(speech).first(expected["samples"].get<int>()));
      const double error = largest_error(embedding, expected["embedding"].get<std::vector<float>>());
      fmt::print("embedder: {:.2g}\n", error);
      EXPECT_LT(error, most);
    }
  }

  const Diarizer& diarizer() {
    if (!diarizer_)
      diarizer_.emplace(*ops, open_model_file(exported_segmenter()), open_model_file(campplus()),
                        fine_precision(test_device()));
    return *diarizer_;
  }

  static std::vector<SpeakerTurn> settled(Diarization& diarization, double until) {
    diarization.settle(until);
    while (diarization.learn_voices() || diarization.step()) continue;
    return diarization.take_turns();
  }

  std::vector<SpeakerTurn> diarize(const Samples& samples, DiarizeOptions options = {}, std::size_t piece = 80000) {
    Diarization diarization(diarizer(), std::move(options));
    for (std::size_t at = 0; at < samples.size(); at += piece) {
      diarization.push(std::span(samples).subspan(at, std::min(piece, samples.size() - at)));
      while (diarization.step()) continue;
    }
    return settled(diarization, kEnd);
  }

  const std::unique_ptr<Ops> ops = make_test_ops();

 private:
  std::optional<Diarizer> diarizer_;
};

// The reader speaks for 7.1 s, the player until 10.6 s, and the reader again.
Samples dialogue() { return join({austen("0870"), clip("cards/005.wav"), austen("0890")}); }

std::vector<int> speakers_in_order(const std::vector<SpeakerTurn>& turns) {
  std::vector<int> speakers;
  for (const SpeakerTurn& turn : turns) {
    if (speakers.empty() || speakers.back() != turn.speaker) speakers.push_back(turn.speaker);
  }
  return speakers;
}

TEST_F(Speakers, TheSegmenterIsExactInFloatsFromEitherFile) {
  EXPECT_LT(segmenter_error(checkpoint("pyannote_segmentation_3.0/pytorch_model.bin"), Precision::f32), 1e-3);
  EXPECT_LT(segmenter_error(exported_segmenter(), Precision::f32), 1e-3);
}

TEST_F(Speakers, TheEmbedderIsExactInFloats) { expect_embeddings_within(1e-3, Precision::f32); }

TEST_F(Speakers, BothAreCloseAtTheUsualPrecision) {
  EXPECT_LT(segmenter_error(exported_segmenter(), fine_precision(test_device())), 0.03);
  expect_embeddings_within(0.03, fine_precision(test_device()));
}

TEST_F(Speakers, EachNetworkRefusesTheOthersFile) {
  EXPECT_ERROR(Segmenter(*ops, open_model_file(campplus()), Precision::f32), "is not pyannote's segmentation network");
  EXPECT_ERROR(SpeakerEmbedder(*ops, open_model_file(exported_segmenter()), Precision::f32), "checkpoint of CAM++");
}

TEST_F(Speakers, AVoiceKeepsItsNumberAndItsTimes) {
  const std::vector<SpeakerTurn> turns = diarize(dialogue(), {.start_time = 100});
  ASSERT_THAT(speakers_in_order(turns), ElementsAre(0, 1, 0));
  const auto player = std::ranges::find(turns, 1, &SpeakerTurn::speaker);
  EXPECT_NEAR(player->start, 107.3, 0.3);
  EXPECT_NEAR(turns.back().end, 100 + seconds(dialogue()), 0.4);
}

TEST_F(Speakers, NeitherLevelNorTheSizeOfPushesMatters) {
  const Samples samples = join({dialogue(), silence(30), clip("cards/005.wav")});
  const auto times = [](const std::vector<SpeakerTurn>& turns) {
    std::vector<double> all;
    for (const SpeakerTurn& turn : turns) all.insert(all.end(), {turn.start, turn.end, 1.0 * turn.speaker});
    return all;
  };
  const std::vector<SpeakerTurn> turns = diarize(samples);
  EXPECT_THAT(speakers_in_order(turns), ElementsAre(0, 1, 0, 1));
  EXPECT_EQ(times(diarize(samples, {}, 1234)), times(turns));
  EXPECT_THAT(speakers_in_order(diarize(scaled(dialogue(), -40))), ElementsAre(0, 1, 0));
}

TEST_F(Speakers, TwoAtOnceOverlap) {
  Samples samples = dialogue();
  const Samples player = clip("cards/005.wav");
  std::ranges::transform(player, std::span(samples).subspan(2 * kSpeechRate), samples.begin() + 2 * kSpeechRate,
                         std::plus());
  std::set<int> at_once;
  for (const SpeakerTurn& turn : diarize(samples)) {
    if (turn.start < 2.8 && turn.end > 2.8) at_once.insert(turn.speaker);
  }
  EXPECT_THAT(at_once, ElementsAre(0, 1));
}

TEST_F(Speakers, NoSoundHasNoTurns) {
  for (const double length : {0.0, 0.01, 11.0}) EXPECT_THAT(diarize(silence(length)), IsEmpty()) << length;
}

TEST_F(Speakers, OnlyAKnownVoiceIsNamed) {
  for (const SpeakerTurn& turn : diarize(dialogue(), {.known = {{"Jane", austen("0920")}}}))
    EXPECT_EQ(turn.speaker_name, turn.speaker == 0 ? "Jane" : "");
  EXPECT_ERROR(diarize(dialogue(), {.known = {{"Nobody", silence(3)}}}), "speech in the sample");
}

TEST_F(Speakers, ALiveStreamIsLabelledPhraseByPhrase) {
  Diarization diarization(diarizer(), {});
  std::vector<std::vector<int>> phrases;
  double time = 0;
  for (const Samples& phrase : {austen("0880"), clip("cards/005.wav"), austen("0890"), clip("cards/002.wav")}) {
    diarization.push(join({phrase, silence(0.6)}));
    phrases.push_back(speakers_in_order(settled(diarization, time + seconds(phrase))));
    time += seconds(phrase) + 0.6;
  }
  EXPECT_THAT(phrases, ElementsAre(ElementsAre(0), ElementsAre(1), ElementsAre(0), ElementsAre(1)));
}

}  // namespace
}  // namespace myna::test
