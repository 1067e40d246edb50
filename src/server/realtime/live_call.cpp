#include "server/realtime/live_call.h"

#include "runtime/loaded_models.h"

namespace myna::server::realtime {
namespace {

constexpr std::size_t kMostSamplesAhead = std::size_t{10} * kSpeechRate;

}  // namespace

void Call::configure(const Plan& plan) {
  keep_models(plan);
  if (conversation_) {
    conversation_->configure(plan.conversation_options());
  } else {
    conversation_.emplace(plan.recognizer().vad, plan.conversation_options(), events_);
  }
  events_.follow(conversation_->history(), plan.reports_transcripts());
}

void Call::keep_models(const Plan& plan) {
  for (auto& model : plan.models()) models_.insert(std::move(model));
}

class LiveCall::Stepper final : public Job {
 public:
  Stepper(std::shared_ptr<Inbox> inbox, std::shared_ptr<Outbox> outbox)
      : inbox_(std::move(inbox)), outbox_(std::move(outbox)), call_(*outbox_) {}

  bool step() override {
    take_input();
    const bool is_ready = outbox_->has_room() && (!call_.has_begun() || call_.conversation().is_caught_up());
    if (is_ready && command_.valid()) {
      std::exchange(command_, {})(call_);
      return true;
    }
    return call_.has_begun() && call_.conversation().step();
  }

  bool step_in_bulk() override { return call_.has_begun() && call_.conversation().read_long_prompts(); }
  bool done() const override { return false; }

  void end(const std::exception_ptr& failure) override {
    if (failure) outbox_->send_error(failure);
    outbox_->close();
    inbox_->close();
    while (inbox_->take()) {  // Dropping a command releases the thread that waits for it.
    }
  }

 private:
  // All the sound up to the next command.
  void take_input() {
    while (!command_.valid()) {
      auto input = inbox_->take();
      if (!input) return;
      if (auto* command = std::get_if<Command>(&*input)) {
        command_ = std::move(*command);
      } else {
        call_.conversation().push(std::get<std::vector<float>>(*input));
      }
    }
  }

  std::shared_ptr<Inbox> inbox_;
  std::shared_ptr<Outbox> outbox_;
  Call call_;
  Command command_;
};

LiveCall::LiveCall(Scheduler& scheduler, std::shared_ptr<Outbox> outbox)
    : ticket_(scheduler.submit(std::make_unique<Stepper>(inbox_, std::move(outbox)), Priority::live)) {}

void LiveCall::push(std::vector<float> samples) {
  if (samples.empty()) return;
  samples_ahead_ += samples.size();
  inbox_->push(std::move(samples));
  wake();
  if (samples_ahead_ > kMostSamplesAhead) run([](Call&) {});
}

void LiveCall::run(const std::function<void(Call&)>& command) {
  Command task(std::cref(command));
  std::future<void> outcome = task.get_future();
  inbox_->push(std::move(task));
  wake();
  samples_ahead_ = 0;
  outcome.get();
}

}  // namespace myna::server::realtime
