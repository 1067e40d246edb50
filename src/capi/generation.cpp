#include "runtime/jobs/generation.h"

#include <utility>
#include <vector>

#include "capi/callbacks.h"
#include "capi/job.h"
#include "capi/model.h"
#include "capi/orders.h"
#include "formats/client_json.h"
#include "runtime/jobs/saved_state.h"

namespace myna::capi {
namespace {

class Writing final : public TaskJob<Task<GenerationUpdate>> {
 public:
  Writing(const myna_model& model, std::shared_ptr<LoadedLanguageModel> loaded, ChatPrompt prompt, bool is_chat)
      : TaskJob(nullptr, model.scheduler, start_generation(*model.scheduler, std::move(loaded), {std::move(prompt)})),
        is_chat_(is_chat) {}

 private:
  void receive(GenerationUpdate update) override {
    Reply& delta = update.delta.reply;
    reply_ += delta;
    if (!delta.reasoning.empty()) emit({.type = MYNA_EVENT_REASONING, .text = std::move(delta.reasoning)});
    if (!delta.content.empty()) emit({.type = MYNA_EVENT_TEXT, .text = std::move(delta.content)});
    info_.prompt_tokens = update.usage.prompt_tokens;
    info_.cached_tokens = update.usage.cached_tokens;
    info_.generated_tokens = update.usage.generated_tokens;
    info_.finish_reason = update.finish_reason;
    if (is_chat_ && !update.finish_reason.empty()) {
      info_.message = assistant_message(reply_).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
    }
  }

  bool is_chat_;
  Reply reply_;
};

ChatRequest read_request(const myna_generate_options* options, const LoadedLanguageModel& loaded, bool is_chat) {
  GenerationOrder order{.request = {.generation = {.sampling = loaded.model.sampling}}, .is_chat = is_chat};
  read_options(options, order);
  return std::move(order.request);
}

}  // namespace
}  // namespace myna::capi

using namespace myna;
using namespace myna::capi;

myna_status myna_chat(myna_model* model, const char* messages, const myna_generate_options* options, myna_job** job) {
  return giving(job, [&] {
    const auto loaded = loaded_as<LoadedLanguageModel>(model, "a language model");
    ChatRequest request = read_request(options, *loaded, /*is_chat=*/true);
    std::vector<std::string> warnings;
    ChatPrompt prompt = blaming(MYNA_ERROR_ARGUMENT, [&] {
      request.messages = parse_client_json(&required(messages, "messages"));
      return prepare_chat(*loaded, request, [&](std::string_view line) { warnings.emplace_back(line); });
    });
    auto writing = std::make_unique<Writing>(*model, loaded, std::move(prompt), /*is_chat=*/true);
    for (const std::string& warning : warnings) writing->warning_sink()(warning);
    return writing.release();
  });
}

myna_status myna_complete(myna_model* model, const char* prompt, const myna_generate_options* options, myna_job** job) {
  return giving(job, [&] {
    const auto loaded = loaded_as<LoadedLanguageModel>(model, "a language model");
    const ChatRequest request = read_request(options, *loaded, /*is_chat=*/false);
    ChatPrompt plain = blaming(MYNA_ERROR_ARGUMENT,
                               [&] { return prepare_completion(*loaded, required_text(prompt, "a prompt"), request); });
    return new Writing(*model, loaded, std::move(plain), /*is_chat=*/false);
  });
}

myna_status myna_state_save(myna_model* model, const char* path, const myna_callbacks* callbacks) {
  return guarded([&] {
    const Callbacks caller(callbacks);
    const auto loaded = loaded_as<LoadedLanguageModel>(model, "a language model");
    save_state(*model->scheduler, loaded, {&required(path, "a path")}, "",
               [&](std::string_view line) { caller.warn(line); });
  });
}

myna_status myna_state_load(myna_model* model, const char* path, const myna_callbacks* callbacks) {
  return guarded([&] {
    const Callbacks caller(callbacks);
    const auto loaded = loaded_as<LoadedLanguageModel>(model, "a language model");
    load_state(*model->scheduler, loaded, {&required(path, "a path")},
               [&](std::string_view line) { caller.warn(line); });
  });
}
