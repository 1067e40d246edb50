#include "runtime/jobs/generation.h"

#include <algorithm>
#include <utility>

#include "runtime/loaded_models.h"

namespace myna {
namespace {

class GenerationJob final : public Producer<GenerationUpdate> {
 public:
  GenerationJob(std::shared_ptr<LoadedLanguageModel> model, std::vector<ChatPrompt> prompts)
      : model_(std::move(model)), prompts_(std::move(prompts)) {}

  bool step() override {
    if (turns_.size() < prompts_.size()) {
      begin_text();
      return true;
    }
    for (int index = 0; index < std::ssize(turns_); ++index) {
      ChatTurn& turn = turns_[index];
      if (turn.done()) continue;
      ChatDelta delta = turn.take_delta();
      if (prompts_[index].options.top_log_probabilities < 0) delta.tokens.clear();
      if (delta.reply.empty() && delta.tokens.empty() && !turn.done()) continue;
      GenerationUpdate update{.index = index, .delta = std::move(delta), .usage = turn.generation().usage()};
      if (turn.done()) {
        update.finish_reason = turn.finish_reason();
        update.message = turn.message();
      }
      output()->push(std::move(update));
    }
    return false;  // The work is the batch's.
  }

  bool done() const override {
    return turns_.size() == prompts_.size() && std::ranges::all_of(turns_, &ChatTurn::done);
  }
  Batch* batch() override { return &model_->generators.bulk; }

 private:
  // One a step, since each compiles its grammar. Nothing is sent until all have begun, as any may be refused.
  void begin_text() {
    Generator& generator = *model_->generators.bulk;
    const ChatPrompt& prompt = prompts_[turns_.size()];
    require_room(prompt, generator.context());
    open_or_refuse([&] { turns_.emplace_back(generator, prompt); });
    if (turns_.size() < prompts_.size()) return;
    for (int index = 0; index < std::ssize(turns_); ++index) output()->push({.index = index});
  }

  std::shared_ptr<LoadedLanguageModel> model_;
  std::vector<ChatPrompt> prompts_;
  std::vector<ChatTurn> turns_;
};

}  // namespace

void require_room(const ChatPrompt& prompt, int context) {
  if (std::ssize(prompt.tokens) < context) return;
  throw PromptTooLong(
      fmt::format("the prompt has {} tokens, but the maximum context length is {}", prompt.tokens.size(), context));
}

Task<GenerationUpdate> start_generation(Scheduler& scheduler, std::shared_ptr<LoadedLanguageModel> model,
                                        std::vector<ChatPrompt> prompts) {
  require(!prompts.empty(), "expected at least one prompt");
  return {scheduler, std::make_unique<GenerationJob>(std::move(model), std::move(prompts))};
}

}  // namespace myna
