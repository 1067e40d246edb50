#include "runtime/jobs/saved_state.h"

#include <optional>
#include <utility>

#include "llm/generation/state_transfer.h"
#include "runtime/jobs/refusal.h"
#include "runtime/loaded_models.h"
#include "runtime/task.h"

namespace myna {
namespace {

class StateJob final : public Producer<StateReport> {
 public:
  enum class Action : std::uint8_t { save, load, forget };

  StateJob(std::shared_ptr<LoadedLanguageModel> model, Action action, StatePlace place, std::string notes = {})
      : model_(std::move(model)), action_(action), place_(std::move(place)), notes_(std::move(notes)) {}

  bool step() override {
    PrefixCache& prefixes = model_->generators.bulk->prefixes();
    switch (action_) {
      case Action::save: save(prefixes); break;
      case Action::load: open_or_refuse([&] { load(prefixes); }); break;
      case Action::forget:
        report({static_cast<int>(prefixes.latest(place_.owner).tokens.size())});
        prefixes.forget(place_.owner);
        break;
    }
    return true;
  }

  bool done() const override { return done_; }

 private:
  void save(const PrefixCache& prefixes) {
    if (!saver_) {
      open_or_refuse(
          [&] { saver_.emplace(*model_->ops, model_->model.network, prefixes, place_.owner, place_.path, notes_); });
    }
    if (!saver_->step()) report({static_cast<int>(saver_->contents().tokens.size())});
  }

  void load(PrefixCache& prefixes) {
    if (!loader_)
      loader_.emplace(*model_->ops, model_->model.network, prefixes, place_.owner, open_model_file(place_.path));
    if (loader_->step()) return;
    const auto tokens = static_cast<int>(loader_->contents().tokens.size());
    if (!loader_->has_room())
      warn(fmt::format("the cache has no room for the {} saved tokens, so they will be read again", tokens));
    report({loader_->has_room() ? tokens : 0, loader_->contents().notes});
  }

  void report(StateReport result) {
    if (model_->model.network.later && action_ != Action::forget)
      warn("a split model's cache is neither saved nor loaded, so its text will be read again");
    yield(std::move(result));
    done_ = true;
  }

  std::shared_ptr<LoadedLanguageModel> model_;
  Action action_;
  StatePlace place_;
  std::string notes_;
  std::optional<StateSaver> saver_;
  std::optional<StateLoader> loader_;
  bool done_ = false;
};

StateReport await_report(Scheduler& scheduler, std::unique_ptr<StateJob> job, const WarningSink& warn) {
  Task<StateReport> task(scheduler, std::move(job));
  const std::optional<StateReport> report = await_result(task, warn);
  require(report.has_value(), "the work on a saved state was cancelled");
  return *report;
}

}  // namespace

StateReport save_state(Scheduler& scheduler, std::shared_ptr<LoadedLanguageModel> model, const StatePlace& place,
                       std::string notes, const WarningSink& warn) {
  return await_report(
      scheduler, std::make_unique<StateJob>(std::move(model), StateJob::Action::save, place, std::move(notes)), warn);
}

StateReport load_state(Scheduler& scheduler, std::shared_ptr<LoadedLanguageModel> model, const StatePlace& place,
                       const WarningSink& warn) {
  return await_report(scheduler, std::make_unique<StateJob>(std::move(model), StateJob::Action::load, place), warn);
}

StateReport forget_states(Scheduler& scheduler, std::shared_ptr<LoadedLanguageModel> model, int owner) {
  return await_report(
      scheduler, std::make_unique<StateJob>(std::move(model), StateJob::Action::forget, StatePlace{.owner = owner}),
      {});
}

}  // namespace myna
