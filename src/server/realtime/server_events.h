#pragma once

#include "core/random_id.h"
#include "server/realtime/outbox.h"
#include "voice/history.h"
#include "voice/observer.h"

namespace myna::server::realtime {

// Tells a client what happens in its conversation.
class ServerEvents final : public voice::Observer {
 public:
  explicit ServerEvents(Outbox& outbox) : outbox_(outbox) {}

  void follow(const voice::History& history, bool reports_transcripts);  // Before any event.
  void announce(const voice::Item& item);                                // One that is whole, and in the history.

  void speech_started(const std::string& id, double time) override;
  void words_heard(const std::string& id, const std::string& words) override;
  void speech_stopped(const std::string& id, double time) override;
  void silence_timed_out(const std::string& id, double from, double to) override;
  void turn_committed(const voice::Item& turn) override;
  void turn_transcribed(const voice::Item& turn) override;

  void response_started(const voice::Response& response) override;
  void output_started(const voice::Response& response) override;
  void output_grew(const voice::Response& response, const std::string& text, std::span<const float> samples) override;
  void output_ended(const voice::Response& response) override;
  void response_ended(const voice::Response& response) override;

  void item_dropped(const std::string& id) override;
  void warned(const std::string& line) override;
  bool has_room() const override { return outbox_.has_room(); }

 private:
  void send_item(std::string_view type, const voice::Item& item);
  void send_output(std::string_view type, const voice::Response& response);
  void send_part(std::string_view type, const voice::Response& response, const Json& fields = Json::object());
  Json response_json(const voice::Response& response) const;

  Json with_warnings(Json event);

  Outbox& outbox_;
  std::vector<std::string> warnings_;  // They wait for the next completed transcription or response.
  const voice::History* history_ = nullptr;
  bool reports_transcripts_ = false;
  std::string conversation_id_ = random_id("conv_");
};

}  // namespace myna::server::realtime
