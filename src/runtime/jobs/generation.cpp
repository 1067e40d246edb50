#include "runtime/jobs/generation.h"

#include <algorithm>
#include <utility>

#include "llm/chat/infill.h"
#include "llm/chat/truncation.h"
#include "runtime/jobs/refusal.h"
#include "runtime/loaded_models.h"

namespace myna {
namespace {

class GenerationJob final : public Producer<GenerationUpdate> {
 public:
  GenerationJob(std::shared_ptr<LoadedLanguageModel> model, std::vector<ChatPrompt> prompts)
      : model_(std::move(model)), prompts_(std::move(prompts)) {
    for (ChatPrompt& prompt : prompts_) prompt.options.request = this;
  }

  bool step() override {
    if (turns_.size() < prompts_.size()) {
      begin_text();
      return true;
    }
    for (int index = 0; index < std::ssize(turns_); ++index) {
      if (!turns_[index].done()) pass_on(index);
    }
    return false;  // The work is the batch's.
  }

  bool done() const override {
    return turns_.size() == prompts_.size() && std::ranges::all_of(turns_, &ChatTurn::done);
  }
  void end(const std::exception_ptr& failure) override {
    for (const int id : ids_) model_->running_texts.remove(id);
    Producer::end(failure);
  }
  Batch* batch() override { return &model_->generators.bulk; }

 private:
  // One a step, since each compiles its grammar. Nothing is sent until all have begun, as any may be refused.
  void begin_text() {
    Generator& generator = *model_->generators.bulk;
    open_or_refuse([&] { turns_.emplace_back(generator, prompts_[turns_.size()]); });
    ids_.push_back(model_->running_texts.add(prompts_[ids_.size()].options));
    if (turns_.size() < prompts_.size()) return;
    for (int index = 0; index < std::ssize(turns_); ++index) yield({.index = index});
  }

  void pass_on(int index) {
    ChatTurn& turn = turns_[index];
    const GenerationOptions& options = prompts_[index].options;
    GenerationUpdate update{.index = index, .delta = turn.take_delta(), .usage = turn.generation().usage()};
    const GenerationUsage before = model_->running_texts.update(ids_[index], update.usage);
    if (options.top_log_probabilities < 0 && !options.report_tokens) update.delta.tokens.clear();
    const bool has_progress = options.report_progress && update.usage.read_tokens > before.read_tokens;
    if (update.delta.reply.empty() && update.delta.tokens.empty() && !has_progress && !turn.done()) return;
    if (turn.done()) {
      update.cause = turn.cause();
      update.finish_reason = turn.finish_reason();
      update.stop_string = turn.stop_string();
      warn_if_cut_short(update.cause, options);
      model_->running_texts.remove(ids_[index]);
    }
    yield(std::move(update));
  }

  // A limit that the caller has set needs no warning, unless it breaks a grammar.
  void warn_if_cut_short(FinishReason cause, const GenerationOptions& options) {
    const bool met_limit = cause == FinishReason::max_tokens || cause == FinishReason::stop_string;
    if (cause == FinishReason::context_full) {
      warn("the text was cut short because the context is full");
    } else if (met_limit && !options.constraint.grammar.empty()) {
      warn(fmt::format("{} ended the text, so it may not satisfy the schema, grammar or tools",
                       cause == FinishReason::max_tokens ? "the limit on tokens" : "a stop string"));
    }
  }

  std::shared_ptr<LoadedLanguageModel> model_;
  std::vector<ChatPrompt> prompts_;
  std::vector<ChatTurn> turns_;
  std::vector<int> ids_;  // Among the running texts.
};

GenerationOptions with_defaults(GenerationOptions options, const ChatDefaults& defaults) {
  if (options.stop.empty()) options.stop = defaults.stop;
  if (options.max_tokens == rule::kUnlimited) options.max_tokens = defaults.max_tokens;
  return options;
}

}  // namespace

ChatRequest with_model_defaults(const LoadedLanguageModel& model, ChatRequest request) {
  const ChatDefaults& defaults = model.spec.chat_defaults;
  request.generation = with_defaults(std::move(request.generation), defaults);
  auto& messages = request.messages;
  if (!messages.is_array() || messages.empty() || !messages[0].contains("role"))
    return request;  // It is refused later.
  const bool has_system = messages[0]["role"] == "system" || messages[0]["role"] == "developer";
  auto opening = nlohmann::ordered_json::array();
  if (!has_system && !defaults.system.empty()) opening.push_back({{"role", "system"}, {"content", defaults.system}});
  for (const auto& [role, content] : defaults.opening) opening.push_back({{"role", role}, {"content", content}});
  messages.insert(messages.begin() + (has_system ? 1 : 0), opening.begin(), opening.end());
  return request;
}

Options answer_options(ChatRequest& request) {
  return bind_options(request.generation, kGenerationFields) + bind_options(request, kAnswerFields);
}

void drop_oldest_turns(const LoadedLanguageModel& model, ChatRequest& request, int context, const WarningSink& warn) {
  ChatRequest trial = request;
  const auto length_of = [&](const nlohmann::ordered_json& kept) {
    trial.messages = kept;
    return model.chat().prompt_length(with_model_defaults(model, trial), context);
  };
  const int room = room_for_answer(with_defaults(request.generation, model.spec.chat_defaults), context);
  const std::size_t given = request.messages.size();
  request.messages = newest_messages(request.messages, context - room, length_of);
  const std::size_t dropped = given - request.messages.size();
  // A prompt that is still too long is about to be refused.
  if (dropped > 0 && length_of(request.messages) < context)
    warn(fmt::format("the {} earliest messages were left out, to fit the context of {} tokens", dropped, context));
}

ChatPrompt prepare_chat(const LoadedLanguageModel& model, const ChatRequest& request, const WarningSink& warn) {
  if (model.spec.chat_template.empty() && model.model.tokenizer.chat_template(false).empty()) {
    warn("the model has no chat template, so ChatML is assumed; a plain completion may suit it better");
  }
  ChatRequest fitted = request;
  if (request.truncate) drop_oldest_turns(model, fitted, model.context, warn);
  return model.chat().prepare(with_model_defaults(model, std::move(fitted)), model.context, warn);
}

ChatPrompt prepare_completion(const LoadedLanguageModel& model, std::string_view text, const ChatRequest& request) {
  const Tokenizer& tokenizer = model.model.tokenizer;
  if (!request.suffix) return prepare_completion(model, encode_prompt(tokenizer, text, model.context), request);
  const InfillRequest infill{.prefix = std::string(text), .suffix = *request.suffix};
  return prepare_completion(model, encode_infill(tokenizer, infill, model.context), request);
}

ChatPrompt prepare_completion(const LoadedLanguageModel& model, std::vector<int> tokens, const ChatRequest& request) {
  require_room(tokens.size(), model.context);
  ChatPrompt prompt{.tokens = std::move(tokens),
                    .options = with_defaults(request.generation, model.spec.chat_defaults)};
  prompt.options.constraint.grammar = answer_grammar(request, model.model.tokenizer);
  return prompt;
}

void GenerationUpdate::append(GenerationUpdate later) {
  delta.reply += later.delta.reply;
  std::ranges::move(later.delta.tokens, std::back_inserter(delta.tokens));
  later.delta = std::move(delta);
  *this = std::move(later);
}

Task<GenerationUpdate> start_generation(Scheduler& scheduler, std::shared_ptr<LoadedLanguageModel> model,
                                        std::vector<ChatPrompt> prompts) {
  require(!prompts.empty(), "expected at least one prompt");
  return {scheduler, std::make_unique<GenerationJob>(std::move(model), std::move(prompts))};
}

}  // namespace myna
