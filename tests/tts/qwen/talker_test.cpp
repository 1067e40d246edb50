#include <fmt/format.h>

#include <array>
#include <iterator>
#include <set>

#include "core/shared_library.h"
#include "cuda/emulator/counts.h"
#include "recorded_models.h"
#include "support/files.h"
#include "support/numbers.h"
#include "tts/qwen/speaker_encoder.h"

namespace myna::test {
namespace {

TEST(OfficialQwen, GreedyCodesInEveryPromptMode) {
  for (const auto& [kind, model] : official_qwen().models) {
    const QwenTalker talker(model.path);
    ASSERT_FALSE(model.cases.empty());
    for (const QwenCase& example : model.cases)
      EXPECT_EQ(talker.generate(talker.greedy(example, model.most_frames)), example.codes)
          << kind << ": " << example.text;
  }
}

// The predictor's logits for a case's first frame, [codebooks - 1, codebook size]. It is fed the recorded codes, so
// that one other choice does not change all that follow.
std::vector<float> predictor_logits(const QwenTalker& talker, const QwenCase& example) {
  Ops& ops = one_thread();
  const ScratchScope scratch(ops);
  const TalkerNetwork& network = talker.network;
  const auto empty_sequence = [&](const QwenStack& stack, CacheType type, int tokens) {
    return SequenceState(ops, stack.layers.state, {type, tokens});
  };
  const std::vector<TalkerRow> rows = talker.greedy(example, 1).prompt.rows;
  SequenceState prompt = empty_sequence(network.talker, network.cache_type, static_cast<int>(rows.size()));
  SequenceState frame = empty_sequence(network.predictor, CacheType::f32, network.config.codebooks);
  const auto feed = [&](Tensor x) {
    return network.predictor(ops, frame, network.to_predictor.weights ? ops.linear(x, network.to_predictor) : x);
  };
  feed(network.talker(ops, prompt, network.embed(ops, rows)));
  std::vector<float> logits;
  for (int book = 0; book < network.config.codebooks - 1; ++book) {
    const Tensor code = ops.look_up(network.code_embeddings[book], ops.upload_table(std::array{example.codes[book]}));
    std::ranges::copy(ops.download(ops.linear(feed(code), network.other_heads[book])), std::back_inserter(logits));
  }
  return logits;
}

// In F16, a GPU keeps 11 bits of each activation. Another code may then win, but only where two are nearly tied.
TEST(OfficialQwen, ThePredictorStaysCloseInF16) {
  double worst_error = 0;
  std::vector<float> leads;  // Of the best logit over that of the recorded code.
  for (const auto& [kind, model] : official_qwen().models) {
    const QwenTalker exact(model.path, Precision::f32);
    const QwenTalker rounded(model.path, Precision::f16);
    const int size = exact.network.config.codebook_size;
    for (const QwenCase& example : model.cases) {
      const std::vector<float> logits = predictor_logits(rounded, example);
      const double error = relative_error(logits, predictor_logits(exact, example));
      EXPECT_LT(error, 3e-3) << kind << ": " << example.text;
      worst_error = std::max(worst_error, error);
      for (int book = 1; book < exact.network.config.codebooks; ++book) {
        const auto own = std::span(logits).subspan((book - 1) * size, size);
        leads.push_back(std::ranges::max(own) - own[example.codes[book]]);
      }
    }
  }
  ASSERT_FALSE(leads.empty());
  EXPECT_LT(std::ranges::max(leads), 0.01);
  RecordProperty("relative_error", fmt::to_string(worst_error));
  RecordProperty("largest_lead", fmt::to_string(std::ranges::max(leads)));
  RecordProperty("same_codes", fmt::format("{} of {}", std::ranges::count(leads, 0), leads.size()));
}

TEST(OfficialQwen, SpeakerVector) {
  const QwenModelRecord& model = official_qwen().models.begin()->second;
  if (model.clip_samples == 0) GTEST_SKIP() << "only a Base model has a speaker encoder";
  const QwenCheckpoint checkpoint = QwenCheckpoint::open_model(model.path);
  const std::vector<float>& expected = model.voice.speaker_vector;
  const std::vector<float> found =
      encode_speaker(one_thread(), checkpoint.weights(one_thread(), Precision::f32, "")["speaker_encoder"],
                     static_cast<int>(expected.size()), qwen_clip(model.clip_samples));
  RecordProperty("relative_error", fmt::to_string(relative_error(found, expected)));
  EXPECT_LT(relative_error(found, expected), 2e-5);
}

TEST(QwenTalker, ASharedOpeningIsReadOnceAndChangesNothing) {
  const QwenModelRecord& model = tiny_qwen().models.at("voice_design");
  for (const Precision precision : {Precision::f32, Precision::int8, Precision::int4}) {
    const QwenTalker talker(model.path, precision);
    FrameGenerator generator(one_thread(), talker.network);
    std::vector<int> steps;
    for (const char* text : {"One.", "Once more.", "Once more.", "On"}) {
      const FrameRequest request = talker.greedy({text, {.instruction = std::string(200, 'x')}}, 3);
      generator.begin(request);
      for (steps.push_back(1); generator.step() == FrameGenerator::Status::running;) ++steps.back();
      EXPECT_EQ(generator.codes(), talker.generate(request)) << text;
    }
    EXPECT_GT(steps[0], 4);
    EXPECT_THAT(std::vector(steps.begin() + 1, steps.end()), testing::Each(testing::Le(4)));
  }
}

TEST(QwenTalker, RoundedWeightsStayCloseToExactOnes) {
  const QwenModelRecord& model = tiny_qwen().models.at("base");
  const auto state = [&](Precision precision) {
    const QwenTalker talker(model.path, precision);
    const TalkerNetwork& network = talker.network;
    Ops& ops = one_thread();
    const ScratchScope scratch(ops);
    SequenceState sequence(ops, network.talker.layers.state, {network.cache_type, 128});
    return ops.download(
        network.talker(ops, sequence, network.embed(ops, talker.greedy(model.cases[4], 1).prompt.rows)));
  };
  EXPECT_LT(relative_error(state(Precision::int8), state(Precision::f32)), 0.02);
  EXPECT_LT(relative_error(state(Precision::int4), state(Precision::f32)), 0.15);
}

// Those of the released predictor pass F16's largest number, 65,504.
TEST(QwenTalker, ThePredictorsActivationsMayBeHuge) {
  const TemporaryFolder folder;
  write_tiny_qwen(folder.path(), "base", {{"code_predictor.model.layers.0.post_attention_layernorm", 1000}});
  const auto residual = [&](Precision precision) {
    const QwenTalker talker(folder.path(), precision);
    const QwenStack& predictor = talker.network.predictor;
    Ops& ops = one_thread();
    const ScratchScope scratch(ops);
    SequenceState sequence(ops, predictor.layers.state, {.tokens = 2});
    std::mt19937 random(3);
    const Tensor x = ops.upload(random_floats(random, 2 * predictor.norm.scale.columns), predictor.norm.scale.columns);
    predictor(ops, sequence, x);
    return ops.download(x);
  };
  const std::vector<float> exact = residual(Precision::f32);
  EXPECT_GT(std::ranges::max(exact), 65504);
  const double error = relative_error(residual(Precision::f16), exact);
  RecordProperty("relative_error", fmt::to_string(error));
  EXPECT_LT(error, 3e-3);
}

TEST(QwenTalker, AStrongPenaltyStopsFirstCodesFromRepeating) {
  const QwenModelRecord& model = tiny_qwen().models.at("custom_voice");
  const QwenTalker talker(model.path);
  const auto different_first_codes = [&](float penalty) {
    FrameRequest request = talker.greedy(model.cases[0], 16);
    request.least_frames = 16;
    request.sampling.repetition_penalty = penalty;
    const std::vector<int> codes = talker.generate(request);
    std::set<int> different;
    for (std::size_t i = 0; i < codes.size(); i += 16) different.insert(codes[i]);
    return different.size();
  };
  EXPECT_LT(different_first_codes(1), 16);
  EXPECT_EQ(different_first_codes(100), 16);
}

TEST(QwenTalker, OnAGpuAFrameIsOneGraph) {
  if (one_thread().name() != "CUDA (emulator)") GTEST_SKIP() << "only the emulator counts launches";
  EmulatorCounts& counts =
      *SharedLibrary::module("cuda").function<decltype(myna_emulator_counts)>("myna_emulator_counts")();
  const QwenModelRecord& model = tiny_qwen().models.at("custom_voice");
  const QwenTalker talker(model.path, Precision::f16);
  FrameGenerator generator(one_thread(), talker.network);
  FrameRequest request = talker.greedy(model.cases[0], 9);
  request.least_frames = 9;
  generator.begin(request);
  while (generator.frames() < 3) generator.step();
  counts = {};
  for (int frame = 0; frame < 2; ++frame) generator.step();
  EXPECT_EQ(counts.graph_launches, 2);
  EXPECT_EQ(counts.graphs_built, 0);
  EXPECT_EQ(counts.single_launches, 2);  // The copy of the logits, which are checked.
}

TEST(QwenTalker, DrawsFollowTheSeedAndStayWithinTheirBounds) {
  const QwenModelRecord& model = tiny_qwen().models.at("custom_voice");
  const QwenTalker talker(model.path);
  FrameRequest request = talker.greedy(model.cases[0], model.most_frames);
  request.sampling = {.first = {.top_k = 1}, .others = {.top_k = 1}};
  EXPECT_EQ(talker.generate(request), model.cases[0].codes);

  request.sampling = {};
  request.least_frames = 12;
  std::set<std::vector<int>> different;
  for (request.seed = 0; request.seed < 20; ++request.seed) {
    const std::vector<int> codes = talker.generate(request);
    EXPECT_EQ(talker.generate(request), codes);
    EXPECT_THAT(codes, testing::Each(testing::AllOf(testing::Ge(0), testing::Lt(64))));
    EXPECT_GE(codes.size(), 16 * request.least_frames);
    EXPECT_LE(codes.size(), 16 * request.most_frames);
    different.insert(codes);
  }
  EXPECT_EQ(different.size(), 20);
}

TEST(QwenTalker, TheSpellingOfASpecialTokenStaysText) {
  const QwenTalker talker(tiny_qwen().models.at("base").path);
  EXPECT_THAT(talker.vocabulary.encode("<|im_end|>"), testing::SizeIs(10));
  EXPECT_THAT(talker.vocabulary.encode("##"), testing::SizeIs(1));  // Its line in merges.txt is no comment.
}

}  // namespace
}  // namespace myna::test
