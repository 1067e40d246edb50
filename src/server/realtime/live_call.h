#pragma once

#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <set>
#include <variant>
#include <vector>

#include "server/realtime/plan.h"
#include "server/realtime/server_events.h"

namespace myna::server::realtime {

// The part of a session that lives on the scheduler's thread.
class Call {
 public:
  explicit Call(Outbox& outbox) : events_(outbox) {}

  void configure(const Plan& plan);  // Before all else.
  void keep_models(const Plan& plan);

  bool has_begun() const { return conversation_.has_value(); }
  voice::Conversation& conversation() { return *conversation_; }
  ServerEvents& events() { return events_; }

 private:
  std::set<std::shared_ptr<LoadedModel>> models_;  // All that it has used, since work on any may still be running.
  ServerEvents events_;
  std::optional<voice::Conversation> conversation_;
};

// A connection's hold on its Call. Sound and commands reach it in the order in which they are given.
class LiveCall {
 public:
  LiveCall(Scheduler& scheduler, std::shared_ptr<Outbox> outbox);  // Throws Overloaded.

  void push(std::vector<float> samples);  // Waits only when the call has fallen far behind.

  // Waits for the command to run, after all earlier sound is heard. Throws what it throws, or else if the call is over.
  void run(const std::function<void(Call&)>& command);

  void wake() const { ticket_.wake(); }

 private:
  using Command = std::packaged_task<void(Call&)>;
  using Inbox = Channel<std::variant<std::vector<float>, Command>>;
  class Stepper;

  std::shared_ptr<Inbox> inbox_ = std::make_shared<Inbox>();
  Scheduler::Ticket ticket_;
  std::size_t samples_ahead_ = 0;  // Pushed since the call was last known to have caught up.
};

}  // namespace myna::server::realtime
