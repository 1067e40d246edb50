#include <unistd.h>

#include <array>
#include <numeric>
#include <thread>

#include "capi/handles.h"
#include "core/files.h"
#include "support/address_limit.h"
#include "support/files.h"
#include "tts/qwen/recorded_models.h"

namespace myna::test {
namespace {

using namespace testing;

constexpr const char* kSmol = "HuggingFaceTB/SmolLM2-135M-Instruct";
constexpr const char* kEmbedder = "sentence-transformers/all-MiniLM-L6-v2";

myna_status try_loading(myna_model_kind kind, const char* name, const myna_model_options& options = offline(),
                        const myna_callbacks* callbacks = nullptr) {
  myna_model* model = nullptr;
  const myna_status status = myna_model_load(kind, name, &options, callbacks, &model);
  myna_model_free(model);
  return status;
}

TEST(Loading, SaysWhatIsAtFault) {
  EXPECT_THAT(try_loading(0, "tiny"), FailsWith(MYNA_ERROR_ARGUMENT, "kind"));
  EXPECT_EQ(try_loading(MYNA_MODEL_RERANKING, nullptr), MYNA_OK);
  EXPECT_THAT(try_loading(MYNA_MODEL_VAD, speech_path("cards/001.wav").c_str()),
              FailsWith(MYNA_ERROR_MODEL, "001.wav"));
  for (const auto field : {&myna_model_options::device, &myna_model_options::precision}) {
    myna_model_options options = offline();
    options.*field = "two\nlines";
    EXPECT_THAT(try_loading(MYNA_MODEL_VAD, nullptr, options), FailsWith(MYNA_ERROR_ARGUMENT, "lines"));
    EXPECT_THAT(myna_last_error(), Not(HasSubstr("\n")));
  }
  for (const auto field : {&myna_model_options::threads, &myna_model_options::context, &myna_model_options::parallel}) {
    myna_model_options options = offline();
    options.*field = -1;
    EXPECT_THAT(try_loading(MYNA_MODEL_VAD, nullptr, options), FailsWith(MYNA_ERROR_ARGUMENT, "found \"-1\""));
  }
  const TemporaryFolder empty;
  myna_model_options options = offline();
  options.cache = empty.path().c_str();
  EXPECT_THAT(try_loading(MYNA_MODEL_TRANSCRIPTION, "tiny", options), FailsWith(MYNA_ERROR_MODEL, options.cache));
  Witness witness{.should_cancel = [] { return true; }};
  EXPECT_EQ(try_loading(MYNA_MODEL_VAD, nullptr, offline(), witness.callbacks()), MYNA_ERROR_CANCELLED);
}

TEST(Loading, ReportsALackOfMemoryAndRecovers) {
  if (!test::AddressLimit::kIsUsable) GTEST_SKIP() << test::AddressLimit::kWhyUnusable;
  myna_status status = MYNA_OK;
  {
    const test::AddressLimit limit(20);
    ASSERT_TRUE(limit.holds());
    status = try_loading(MYNA_MODEL_EMBEDDING, kEmbedder);
  }
  EXPECT_THAT(status, FailsWith(MYNA_ERROR_MEMORY, "out of memory"));
  EXPECT_EQ(try_loading(MYNA_MODEL_EMBEDDING, kEmbedder), MYNA_OK);
}

TEST(Arguments, NullIsNeverFollowed) {
  myna_job* job = nullptr;
  const myna_event* event = nullptr;
  for (const myna_status status :
       {myna_model_load(MYNA_MODEL_VAD, nullptr, nullptr, nullptr, nullptr), myna_job_next(nullptr, 0, &event),
        myna_job_run(nullptr, nullptr), myna_job_push(nullptr, nullptr, 0), myna_job_finish(nullptr),
        myna_transcribe(nullptr, nullptr, nullptr, &job), myna_listen(nullptr, 0, nullptr, &job),
        myna_detect_speech(load(MYNA_MODEL_VAD, nullptr).get(), nullptr, nullptr, &job),
        myna_speak(nullptr, nullptr, nullptr, &job), myna_speak_to_file(nullptr, nullptr, nullptr, nullptr, nullptr),
        myna_chat(nullptr, nullptr, nullptr, &job), myna_complete(nullptr, nullptr, nullptr, &job),
        myna_embed(nullptr, nullptr, 0, nullptr, nullptr), myna_rerank(nullptr, nullptr, nullptr, 0, nullptr, nullptr),
        myna_quantize(nullptr, nullptr, nullptr, nullptr)}) {
    EXPECT_EQ(status, MYNA_ERROR_ARGUMENT);
  }
  myna_job_cancel(nullptr);
  myna_job_free(nullptr);
  myna_model_options_init(nullptr, sizeof(myna_model_options));
  EXPECT_EQ(myna_job_get_info(nullptr), nullptr);
  EXPECT_EQ(myna_model_get_info(nullptr), nullptr);
  EXPECT_THAT(myna_last_error(), HasSubstr("NULL"));
  std::jthread([] { EXPECT_STREQ(myna_last_error(), ""); }).join();
}

TEST(Speech, StreamsWhatItWritesToAFile) {
  const Model model = load(MYNA_MODEL_SPEECH, nullptr);
  const char* text = "Good morning. Tea?";
  const Job job = start(myna_speak, model, text, nullptr);
  const Witness heard = run(job);
  heard.expect_progress("speak");
  EXPECT_EQ(heard.text, text);
  EXPECT_GT(std::ranges::max(heard.samples), 0.1);
  EXPECT_DOUBLE_EQ(info_of(job).duration * myna_model_get_info(model.get())->sample_rate, heard.samples.size());

  const TemporaryFolder folder;
  const std::string path = folder / "speech.pcm";
  write_file_atomically(path, "before");
  Witness impatient{.cancel_past = -1};
  EXPECT_EQ(myna_speak_to_file(model.get(), text, nullptr, path.c_str(), impatient.callbacks()), MYNA_ERROR_CANCELLED);
  EXPECT_EQ(read_file(path, 100), "before");
  succeed(myna_speak_to_file(model.get(), text, nullptr, path.c_str(), nullptr));
  EXPECT_EQ(std::filesystem::file_size(path), 2 * heard.samples.size());

  EXPECT_THAT(myna_speak_to_file(model.get(), text, nullptr, "a.txt", nullptr),
              FailsWith(MYNA_ERROR_ARGUMENT, "wav or pcm"));
  myna_job* none = nullptr;
  EXPECT_THAT(myna_speak(model.get(), "caf\xE9", nullptr, &none), FailsWith(MYNA_ERROR_ARGUMENT, "UTF-8"));
  myna_speech_options options = defaults(myna_speech_options_init);
  options.voice = "nobody";
  EXPECT_THAT(myna_speak(model.get(), text, &options, &none), FailsWith(MYNA_ERROR_ARGUMENT, "nobody"));
}

TEST(Speech, FollowsTheRecordingThatItClones) {
  const TemporaryFolder folder;
  write_tiny_qwen(folder / "base", "base");
  const Model model = load(MYNA_MODEL_SPEECH, (folder / "base").c_str());
  const auto speak_as = [&](const char* recording, const char* transcript) {
    const std::string path = speech_path(recording);
    const myna_audio audio{.size = sizeof audio, .path = path.c_str()};
    myna_speech_options options = defaults(myna_speech_options_init);
    options.clone = &audio;
    options.clone_transcript = transcript;
    return run(start(myna_speak, model, "Hi", &options)).samples;
  };
  const std::vector<float> first = speak_as("cards/005.wav", nullptr);
  ASSERT_FALSE(first.empty());
  EXPECT_TRUE(speak_as("cards/005.wav", nullptr) == first);
  EXPECT_FALSE(speak_as("cards/005.wav", "Eight of spades") == first);
  EXPECT_FALSE(speak_as("cards/002.wav", nullptr) == first);
}

TEST(Language, ChatsAndCompletes) {
  const Model model = load(MYNA_MODEL_LANGUAGE, kSmol);
  myna_generate_options options = defaults(myna_generate_options_init);
  options.temperature = 0;
  options.max_tokens = 12;
  const std::string question = R"([{"role": "user", "content": "What is the capital of France?"})";
  const Job first = start(myna_chat, model, (question + "]").c_str(), &options);
  const std::string answer = run(first).text;
  EXPECT_THAT(answer, HasSubstr("Paris"));
  EXPECT_EQ(info_of(first).message, R"({"role":"assistant","content":")" + answer + "\"}");

  const std::string history = question + "," + info_of(first).message + R"(, {"role": "user", "content": "Sure?"}])";
  options.schema = R"({"type": "boolean"})";
  const Job second = start(myna_chat, model, history.c_str(), &options);
  EXPECT_THAT(run(second).text, AnyOf("true", "false"));
  EXPECT_STREQ(info_of(second).finish_reason, "stop");
  EXPECT_GE(info_of(second).cached_tokens, info_of(first).prompt_tokens);
  EXPECT_THAT(run(start(myna_complete, model, "Sure?", &options)).text, AnyOf("true", "false"));

  options.schema = nullptr;
  options.max_tokens = 2;
  const Job counting = start(myna_complete, model, "one, two, three,", &options);
  EXPECT_EQ(run(counting).text, " four,");
  EXPECT_STREQ(info_of(counting).finish_reason, "length");
  const std::array stop{","};
  options.stop = stop.data();
  options.stop_count = stop.size();
  EXPECT_EQ(run(start(myna_complete, model, "one, two, three,", &options)).text, " four");

  options.max_tokens = 0;
  options.stop_count = 0;
  const Job endless = start(myna_complete, model, "1 2 3 4 5 6 7", &options);
  while (next_event(endless).type != MYNA_EVENT_TEXT) continue;
  myna_job_cancel(endless.get());
  EXPECT_EQ(myna_job_run(endless.get(), nullptr), MYNA_ERROR_CANCELLED);

  myna_job* none = nullptr;
  EXPECT_THAT(myna_chat(model.get(), "[{", nullptr, &none), FailsWith(MYNA_ERROR_ARGUMENT, "expected JSON"));
  const std::string deep = std::string(100000, '[') + std::string(100000, ']');
  EXPECT_THAT(myna_chat(model.get(), deep.c_str(), nullptr, &none), FailsWith(MYNA_ERROR_ARGUMENT, "nesting"));
}

TEST(Embeddings, PlaceRelatedTextsCloseAndWarnOfACut) {
  const Model model = load(MYNA_MODEL_EMBEDDING, kEmbedder);
  const std::size_t width = myna_model_get_info(model.get())->dimensions;
  std::string long_text;
  while (long_text.size() < 40000) long_text += "taxes ";  // It fills the first part that the model is given.
  const std::array texts{"A cat sleeps.", long_text.c_str(), "The kitten is napping."};
  std::vector<float> vectors(texts.size() * width);
  Witness witness;
  succeed(myna_embed(model.get(), texts.data(), texts.size(), witness.callbacks(), vectors.data()));
  const auto likeness = [&](int i) {
    return std::inner_product(vectors.data(), &vectors[width], &vectors[i * width], 0.0);
  };
  EXPECT_NEAR(likeness(0), 1, 1e-3);
  EXPECT_GT(likeness(2), likeness(1) + 0.3);
  EXPECT_THAT(witness.warnings, ElementsAre(HasSubstr("text 2 of 3")));
  EXPECT_THAT(witness.fractions, ElementsAre(2.0 / 3, 1));

  std::array<float, 3> scores{};
  EXPECT_THAT(myna_rerank(model.get(), "cat", texts.data(), 1, nullptr, scores.data()),
              FailsWith(MYNA_ERROR_ARGUMENT, "expected a reranker"));
  const Model reranker = load(MYNA_MODEL_EMBEDDING, "cross-encoder/ms-marco-MiniLM-L6-v2");
  const std::array documents{"Taxes are due in April.", "Cats sleep for 15 hours a day."};
  succeed(myna_rerank(reranker.get(), "How long do cats sleep?", documents.data(), 2, nullptr, scores.data()));
  EXPECT_THAT(scores, ElementsAre(Lt(0), Gt(0), 0));
}

}  // namespace
}  // namespace myna::test
