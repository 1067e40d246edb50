#include "runtime/model_spec.h"

#include <gmock/gmock.h>

#include "runtime/loaded_models.h"
#include "runtime/runtime.h"
#include "support/files.h"
#include "tts/qwen/recorded_models.h"

namespace myna::test {
namespace {

using ::testing::FieldsAre;
using ::testing::IsEmpty;

auto sampling_of(const ModelSpec& spec) {
  SamplingOptions sampling;
  bind_options(sampling, kSamplingFields).apply(sampling_for(spec));
  return std::tuple(sampling.temperature, sampling.top_k, sampling.top_p, sampling.min_p);
}

TEST(ModelSpec, TheDefaultChatModelSamplesAsItsMakersRecommend) {
  EXPECT_THAT(sampling_of({}), FieldsAre(0.6F, 20, 0.95F, 0));
  EXPECT_THAT(sampling_of({.name = "Qwen/Qwen3-0.6B-GGUF", .sampling = {{"top_k", "5"}}}),
              FieldsAre(0.6F, 5, 0.95F, 0));
  EXPECT_THAT(sampling_for({.name = "Qwen/Qwen3-0.6B-GGUF-other"}), IsEmpty());
}

TEST(ModelSpec, OnlyEmbeddersLeaveTheDevicesPrecision) {
  const Device cpu;
  EXPECT_EQ(precision_for({.role = ModelRole::transcription}, cpu), Precision::int8);
  EXPECT_EQ(precision_for({.role = ModelRole::embedding}, cpu), fine_precision(cpu));
  EXPECT_EQ(precision_for({.role = ModelRole::reranking}, cpu), fine_precision(cpu));
  EXPECT_EQ(precision_for({.role = ModelRole::embedding}, {.kind = Device::Kind::cuda}), Precision::f16);
  EXPECT_EQ(precision_for({.role = ModelRole::embedding, .precision = Precision::int8}, cpu), Precision::int8);
}

TEST(ModelSpec, NamesEnumeratorsInTheirOrder) {
  ModelSpec spec;
  bind_options(spec, std::tuple_cat(kDeviceFields, kLanguageModelFields))
      .apply({{{"precision", "int4"}, {"cache_type", "int8"}, {"lora", "a/b:Q8_0"}, {"lora", "c:-0.5"}}});
  EXPECT_EQ(std::tuple(spec.precision, spec.cache_type), std::tuple(Precision::int4, CacheType::int8));
  EXPECT_THAT(spec.adapters, testing::ElementsAre(FieldsAre("a/b:Q8_0", 1), FieldsAre("c", -0.5)));
}

TEST(Loader, RefusesALanguageModelsOptionsForAnotherRole) {
  EXPECT_ERROR(load_model({.role = ModelRole::vad, .adapters = {{"a"}}}, {}), "only a language model takes");
}

TEST(Clones, BelongToTheirOwner) {
  const TemporaryFolder folder;
  write_tiny_qwen(folder / "base", "base");
  Runtime runtime({.models = {{.role = ModelRole::speech, .name = folder / "base", .device = "cpu", .threads = 1}}});
  runtime.clones().add(1, {"voice_a", "Ada", "base", std::make_shared<const ClonedVoice>()});

  EXPECT_NE(runtime.voice("", {.preset = "voice_a"}, 1).options.clone, nullptr);
  EXPECT_ERROR(runtime.voice("", {.preset = "voice_a"}, 0), "found \"voice_a\"");
  EXPECT_THAT(runtime.clones().of(0), IsEmpty());
  EXPECT_FALSE(runtime.clones().remove(0, "voice_a"));
  EXPECT_TRUE(runtime.clones().remove(1, "voice_a"));
}

TEST(Voices, AClientCannotNameAFile) {
  const TemporaryFolder folder;
  write_tiny_qwen(folder / "base", "base");
  Runtime runtime({.models = {{.role = ModelRole::speech, .name = folder / "base", .device = "cpu", .threads = 1}}});
  const std::string file = folder / "absent.voice";
  VoiceOptions voice;
  EXPECT_ERROR(runtime.voice("", {.preset = file}, 0), "expected a voice of base");
  EXPECT_ERROR(find_voice(*runtime.speech_model(), file, VoiceFiles::allowed, voice), "No such file");
}

TEST(ModelSpec, TheCacheIsLeanUnlessTheModelOrTheUserNeedsFloats) {
  EXPECT_EQ(cache_type_for({}, false), kLeanCacheType);
  EXPECT_EQ(cache_type_for({}, true), CacheType::f16);
  EXPECT_EQ(cache_type_for({.precision = Precision::bf16}, false), CacheType::f16);
  EXPECT_EQ(cache_type_for({.precision = Precision::f32}, true), CacheType::f32);
  EXPECT_EQ(cache_type_for({.precision = Precision::f32, .cache_type = CacheType::k12v8}, true), CacheType::k12v8);
}

}  // namespace
}  // namespace myna::test
