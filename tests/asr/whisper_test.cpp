#include <limits>
#include <nlohmann/json.hpp>
#include <set>

#include "asr/languages.h"
#include "asr/speech.h"
#include "asr/whisper/checkpoint.h"
#include "asr/whisper/language_tokens.h"
#include "support/model_writers.h"
#include "support/numbers.h"
#include "support/pytorch_writer.h"
#include "support/recorded.h"
#include "support/test_ops.h"

namespace myna::test {
namespace {

constexpr int kFrames = TranscribeOptions::kFullContext;

// The error of the rows that the oracle recorded.
double rows_error(std::span<const float> all, const nlohmann::json& expected) {
  std::vector<float> actual;
  std::vector<float> wanted;
  for (std::size_t i = 0; i < expected["rows"].size(); ++i) {
    const auto row = expected["rows"][i].get<std::vector<float>>();
    std::ranges::copy(all.subspan(expected["indices"][i].get<std::size_t>() * row.size(), row.size()),
                      std::back_inserter(actual));
    std::ranges::copy(row, std::back_inserter(wanted));
  }
  return relative_error(actual, wanted);
}

Tensor features_of(Ops& ops, const WhisperFeatures& features, int bands, const nlohmann::json& oracle) {
  const Tensor out = ops.temporary(2 * kFrames, bands);
  features(ops, clip(oracle["clip"].get<std::string>()), out);
  return out;
}

struct Errors {
  double encoder, logits;
};

Errors errors_against_transformers(Ops& ops, const Whisper& model) {
  const nlohmann::json oracle = recorded("whisper_tiny.json");
  const Tensor encoded = model.encoder(ops, features_of(ops, model.features, 80, oracle));
  KvSequence audio(std::make_shared<KvCache>(ops, model.audio_cache_shape(1)));
  KvSequence text(std::make_shared<KvCache>(ops, model.text_cache_shape(1)));
  model.decoder.cache_audio(ops, encoded, audio);

  std::vector<float> actual;
  std::vector<float> expected;
  const auto tokens = oracle["decoder"]["tokens"].get<std::vector<int>>();
  for (std::size_t first = 0, count = 3; first < tokens.size(); first += std::exchange(count, 1)) {
    DecoderBatch batch;
    batch.add_text(ops, std::span(tokens).subspan(first, count), text);
    batch.add_audio(audio);
    const Tensor logits = model.decoder.logits(ops, model.decoder(ops, batch));
    const std::vector<float> values = ops.download(logits);
    for (int row = 0; row < logits.rows; ++row) {
      for (int id = 0; id < logits.columns; id += oracle["decoder"]["stride"].get<int>())
        actual.push_back(values[row * logits.columns + id]);
      for (const float logit : oracle["decoder"]["logits"][first + row]) expected.push_back(logit);
    }
  }
  const Errors errors{rows_error(ops.download(encoded), oracle["encoder"]), relative_error(actual, expected)};
  fmt::print("{}: encoder {:.2g}, logits {:.2g}\n", ops.name(), errors.encoder, errors.logits);
  return errors;
}

TEST(Whisper, FeaturesMatchTransformers) {
  const nlohmann::json oracle = recorded("whisper_tiny.json");
  const auto ops = make_test_ops();
  for (const int bands : {80, 128}) {
    const auto features = ops->download(features_of(*ops, WhisperFeatures(*ops, bands), bands, oracle));
    EXPECT_LT(rows_error(features, oracle[fmt::format("mel_{}", bands)]), 1e-4);
  }
}

TEST(Whisper, MatchesTransformersInEachPrecision) {
  const double rounding = is_directory(whisper_tiny()) ? 0 : 0.06;  // Of a quantized copy.
  for (const auto& [precision, own] :
       {std::pair{Precision::f32, 1e-3}, {Precision::f16, 3e-3}, {Precision::bf16, 0.05}, {Precision::int8, 0.12}}) {
    const double tolerance = own + rounding;
    const Listener listener(precision);
    const Errors errors = errors_against_transformers(*listener.ops, listener.whisper);
    EXPECT_LT(errors.encoder, tolerance);
    EXPECT_LT(errors.logits, tolerance);
  }
}

TEST(Whisper, SearchesFindTransformersTokens) {
  const nlohmann::json oracle = recorded("whisper_tiny.json");
  Listener listener(Precision::f32);
  for (const auto& [name, beams] : {std::pair{"greedy_timestamps", 1}, {"beam_5_timestamps", 5}}) {
    const TranscribeOptions options{.search = {.beam_size = beams}, .vad = std::nullopt, .audio_context = kFrames};
    std::vector<int> tokens;
    for (const Segment& segment : listener.transcribe(clip(oracle["clip"].get<std::string>()), options)) {
      for (const TimedToken& token : segment.tokens) tokens.push_back(token.id);
    }
    tokens.push_back(listener.whisper.vocabulary.end);
    EXPECT_EQ(tokens, oracle[name]["tokens"].get<std::vector<int>>());
    EXPECT_EQ(listener.language, "en");
  }
}

TEST(Whisper, SuppressesWhatItsGenerationConfigLists) {
  const Listener listener;
  auto expected =
      nlohmann::json::parse(read_file(whisper_tiny() / "generation_config.json", 1 << 20))["suppress_tokens"]
          .get<std::vector<int>>();
  std::erase_if(expected, [&](int token) { return !listener.whisper.vocabulary.is_text(token); });
  const std::vector<int> found = listener.whisper.vocabulary.non_speech_tokens();
  EXPECT_THAT(std::set(found.begin(), found.end()), testing::ElementsAreArray(expected));
}

// The decoder's state after hearing each of the clips, which are encoded together.
Samples heard(const Listener& listener, const std::vector<Samples>& clips) {
  Ops& ops = *listener.ops;
  const Whisper& model = listener.whisper;
  std::vector audios(clips.size(), KvSequence(std::make_shared<KvCache>(ops, model.audio_cache_shape(1))));
  std::vector texts(clips.size(), KvSequence(std::make_shared<KvCache>(ops, model.text_cache_shape(1))));
  std::vector<Whisper::Clip> all(clips.size());
  for (std::size_t i = 0; i < clips.size(); ++i) all[i] = {clips[i], &audios[i]};
  model.encode(ops, all, 150);
  DecoderBatch batch;
  for (std::size_t i = 0; i < clips.size(); ++i) {
    batch.add_text(ops, std::array{model.vocabulary.start}, texts[i]);
    batch.add_audio(audios[i]);
  }
  return ops.download(model.decoder(ops, batch));
}

TEST(Whisper, WindowsEncodeAlikeAloneAndTogether) {
  const Listener listener;
  const Samples a = austen("0880");
  const Samples b = austen("0930");
  EXPECT_LE(relative_error(heard(listener, {a, b}), join({heard(listener, {a}), heard(listener, {b})})),
            testing_gpu() ? 2e-3 : 0);
}

// Whisper tiny rewritten in whisper.cpp's format, with changes.
class WhisperCppFile : public testing::Test {
 protected:
  WhisperCppFile() {
    for (const auto& [name, tensor] : source.file.tensors) tensors[whisper_tensor_name(name)] = tensor;
  }

  std::filesystem::path write() {
    write_file_atomically(folder / "ggml.bin", whisper_cpp_file(header, source.read_tokens(), tensors));
    return folder / "ggml.bin";
  }

  TemporaryFolder folder;
  WhisperCheckpoint source{whisper_tiny()};
  NamedTensors tensors;
  WhisperCppHeader header{.n_audio_state = 384,
                          .n_audio_head = 6,
                          .n_audio_layer = 4,
                          .n_text_state = 384,
                          .n_text_head = 6,
                          .n_text_layer = 4};
};

std::vector<std::pair<std::string, double>> timed_words(const std::filesystem::path& model) {
  std::vector<std::pair<std::string, double>> found;
  for (const Segment& segment : Listener(Precision::int8, model).transcribe(austen("0880"), {.word_times = true})) {
    for (const Word& word : segment.words) found.emplace_back(word.text, word.start);
  }
  return found;
}

TEST_F(WhisperCppFile, GivesTheSameWordsAndTimes) {
  EXPECT_THAT(timed_words(write()),
              testing::AllOf(testing::SizeIs(testing::Ge(7)), testing::Eq(timed_words(whisper_tiny()))));
}

TEST_F(WhisperCppFile, MismatchesAreNamed) {
  const auto ops = make_test_ops();
  const auto load = [&] { const Whisper model(*ops, write(), Precision::int8); };
  header.n_text_layer = 3;
  EXPECT_ERROR(load(), "decoder.blocks.3.attn.key.weight\" has no place");
  header.n_text_layer = 5;
  EXPECT_ERROR(load(), "decoder.blocks.4.attn_ln.weight is missing");
  header.n_mels = 128;
  EXPECT_ERROR(load(), "encoder.conv1.weight is [384, 80, 3], expected [384, 128, 3]");
  header.n_text_head = 5;
  EXPECT_ERROR(load(), "n_text_head is 5, expected the encoder's 6");
}

// Noise in the last norm makes the model babble any token, and NaN makes it say nothing at all.
TEST_F(WhisperCppFile, TheWindowAdvancesWhateverTheModelEmits) {
  std::mt19937 random(5);
  for (const float deviation : {1.0F, 30.0F, std::numeric_limits<float>::quiet_NaN()}) {
    Samples noise = random_floats(random, 384);
    for (float& value : noise) value *= deviation;
    tensors["decoder.ln.weight"] = stored_floats(noise, {384});
    Listener listener(Precision::int8, write());
    TranscribeOptions options{
        .word_times = true, .search = {.beam_size = 1, .temperature_step = 0}, .audio_context = 150};
    listener.transcribe(austen("0930"), options);
    options.vad.reset();
    listener.transcribe(austen("0930"), options);
    EXPECT_EQ(listener.warnings.size(), std::isnan(deviation) ? 1 : 0);
  }
}

TEST(WhisperLanguages, HaveIsoCodesInTheOrderOfTheirTokens) {
  EXPECT_EQ(whisper_language_index("en"), 0);
  EXPECT_EQ(whisper_language_index("de"), 2);
  EXPECT_EQ(whisper_languages()[99], "yue");
  for (const std::string_view code : whisper_languages()) EXPECT_EQ(language_code_of(code), code);
}

// The same tensors as OpenAI publishes them.
class OpenAiFile : public WhisperCppFile {
 protected:
  std::filesystem::path write_checkpoint(const NamedTensors& weights, int vocabulary_size = 51865) {
    const std::map<std::string, int> sizes{{"n_mels", 80},         {"n_vocab", vocabulary_size}, {"n_audio_ctx", 1500},
                                           {"n_audio_state", 384}, {"n_audio_head", 6},          {"n_audio_layer", 4},
                                           {"n_text_ctx", 448},    {"n_text_state", 384},        {"n_text_head", 6},
                                           {"n_text_layer", 4}};
    std::string dims;
    for (const auto& [name, size] : sizes) dims += pytorch::string(name) + pytorch::integer(size);
    pytorch::Checkpoint checkpoint;
    const std::string items = pytorch::string("dims") + pytorch::dictionary(dims) +
                              pytorch::string("model_state_dict") + checkpoint.state_dict(weights);
    write_file_atomically(folder / "tiny.pt", checkpoint.file(pytorch::dictionary(items)));
    return folder / "tiny.pt";
  }
};

TEST_F(OpenAiFile, GivesTheSameWordsAndTimes) {
  std::filesystem::copy(whisper_tiny() / "vocab.json", folder.path());
  write_file_atomically(folder / "config.json", "another model's");
  EXPECT_THAT(timed_words(write_checkpoint(tensors)),
              testing::AllOf(testing::SizeIs(testing::Ge(7)), testing::Eq(timed_words(whisper_tiny()))));
}

TEST_F(OpenAiFile, TakesOnlyAVocabularyOfItsOwnKind) {
  const auto vocabulary_of = [&](int vocabulary_size) {
    const std::filesystem::path path = write_checkpoint({*tensors.begin()}, vocabulary_size);
    const auto source = [](bool multilingual) { return multilingual ? "multilingual" : "english"; };
    return WhisperCheckpoint(path, open_model_file(path), source).vocabulary_folder;
  };
  EXPECT_EQ(vocabulary_of(51865), "multilingual");
  EXPECT_ERROR(WhisperCheckpoint{folder / "tiny.pt"}, "the vocab.json of a multilingual Whisper is not beside it");
  std::filesystem::copy(whisper_tiny() / "vocab.json", folder.path());
  EXPECT_EQ(vocabulary_of(51866), folder.path());
  EXPECT_EQ(vocabulary_of(51864), "english");
  write_file_atomically(folder / "vocab.json", R"({"!": 0, "last": 151642})");
  EXPECT_EQ(vocabulary_of(51865), "multilingual");
}

}  // namespace
}  // namespace myna::test
