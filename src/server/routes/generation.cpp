#include "server/routes/generation.h"

#include <algorithm>
#include <utility>

#include "runtime/loaded_models.h"

namespace myna::server {
namespace {

std::vector<ChatPrompt> repeated(std::span<const ChatPrompt> prompts, int times) {
  const std::size_t count = prompts.size() * times;
  require(count <= kMaxChoices, "expected at most {} texts in one request, found {}", kMaxChoices, count);
  std::vector<ChatPrompt> texts;
  for (const ChatPrompt& prompt : prompts) {
    for (int i = 0; i < times; ++i) {
      if (auto& seed = texts.emplace_back(prompt).options.sampling.seed) *seed += i;
    }
  }
  return texts;
}

Json token_json(const Tokenizer& tokenizer, int id, float log_probability) {
  const std::string_view text = token_text(tokenizer, id);
  return {{"token", text},
          {"logprob", json_safe(log_probability)},
          {"bytes", std::vector<unsigned char>(text.begin(), text.end())}};
}

void count_text(const GenerationUsage& text, Metrics& metrics) {
  metrics.generated_tokens += text.generated_tokens;
  metrics.generation_seconds += text.generation_seconds;
  metrics.passes += text.passes;
  metrics.drafts += text.drafts;
  metrics.drafted_tokens += text.drafted_tokens;
  metrics.accepted_tokens += text.accepted_tokens;
  const int length = text.prompt_tokens + text.generated_tokens;
  for (int longest = 0; length > longest && !metrics.longest_text.compare_exchange_weak(longest, length);) {
  }
}

}  // namespace

std::unique_lock<std::mutex> turn_to_tokenize(const Request& request) {
  constexpr std::size_t kLargeBytes = 256 << 10;
  static std::mutex mutex;
  if (request.body.size() < kLargeBytes) return {};
  std::unique_lock turn(mutex);
  request.check();
  return turn;
}

ChatPrompt chat_prompt(const Request& request, const LoadedLanguageModel& model, const ChatRequest& chat) {
  const auto turn = turn_to_tokenize(request);
  return prepare_chat(model, chat, request.warning_sink());
}

std::size_t count_prompt_tokens(const Request& request, const LoadedLanguageModel& model, const ChatRequest& chat) {
  constexpr int kMostCounted = 1 << 20;
  if (chat.truncate) return chat_prompt(request, model, chat).tokens.size();
  const auto turn = turn_to_tokenize(request);
  return model.chat().prepare(with_model_defaults(model, chat), std::max(model.context, kMostCounted)).tokens.size();
}

Texts::Texts(const Api& api, const Request& request, std::shared_ptr<LoadedLanguageModel> model,
             std::span<const ChatPrompt> prompts, int per_prompt)
    : api_(api),
      request_(request),
      per_prompt_(per_prompt),
      running_(prompts.size() * per_prompt),
      results_(start_generation(api.runtime.scheduler(), std::move(model), repeated(prompts, per_prompt)), request) {}

std::optional<GenerationUpdate> Texts::next(EventStream* events) {
  std::optional<GenerationUpdate> update = results_.next(events);
  if (update && !update->finish_reason.empty()) count(*update);
  return update;
}

std::vector<GenerationUpdate> Texts::join() {
  std::vector<GenerationUpdate> texts(running_);
  while (auto update = next()) texts[update->index].append(std::move(*update));
  return texts;
}

Response Texts::stream(std::function<void(Texts&, EventStream&)> send_all) && {
  const auto texts = std::make_shared<Texts>(std::move(*this));
  const auto keep_alive = texts->api_.options.keep_alive;
  texts->results_.await_first(keep_alive);
  return event_response(
      keep_alive, [texts, send_all = std::move(send_all)](EventStream& events) { send_all(*texts, events); },
      texts->request_.protocol);
}

void Texts::count(const GenerationUpdate& last) {
  const GenerationUsage& text = last.usage;
  --running_;
  usage_.generated_tokens += text.generated_tokens;
  usage_.drafted_tokens += text.drafted_tokens;
  usage_.accepted_tokens += text.accepted_tokens;
  usage_.prompt_seconds = std::max(usage_.prompt_seconds, text.prompt_seconds);
  usage_.generation_seconds = std::max(usage_.generation_seconds, text.generation_seconds);
  count_text(text, api_.metrics);
  if (last.index % per_prompt_ != 0) return;
  usage_.prompt_tokens += text.prompt_tokens;
  usage_.cached_tokens += text.cached_tokens;
  api_.metrics.prompt_tokens += text.prompt_tokens;
  api_.metrics.cached_tokens += text.cached_tokens;
  api_.metrics.prompt_seconds += text.prompt_seconds;
}

std::string_view token_text(const Tokenizer& tokenizer, int id) {
  return id < tokenizer.size() ? std::string_view(tokenizer.pieces()[id]) : "";
}

double json_safe(float log_probability) { return std::max(log_probability, -9999.0F); }

Json token_log_probabilities(const Tokenizer& tokenizer, std::span<const GeneratedToken> tokens) {
  Json list = Json::array();
  for (const GeneratedToken& token : tokens) {
    Json top = Json::array();
    for (const auto& [id, log_probability] : token.top) top.push_back(token_json(tokenizer, id, log_probability));
    list.emplace_back(token_json(tokenizer, token.id, token.log_probability))["top_logprobs"] = std::move(top);
  }
  return list;
}

}  // namespace myna::server
