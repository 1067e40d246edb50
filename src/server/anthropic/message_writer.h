#pragma once

#include <string>
#include <string_view>

#include "server/routes/block_writer.h"
#include "server/routes/generation.h"

namespace myna::server::anthropic {

// Words a text as one of Anthropic's messages, and as the events that build it.
class MessageWriter final : public BlockWriter {
 public:
  // With `hides_thinking`, the reasoning is only in its block's signature.
  MessageWriter(const Request& request, const std::string& model, bool hides_thinking);

  Json write_all(Texts& texts, EventStream* events);  // Returns the whole message. `events` may be null.

 private:
  void open(const Block& block) override;
  void grow(const Block& block, std::string_view piece) override;
  void close(const Block& block) override;

  Json block_json(const Block& block) const;
  void send(const Json& event) const;
  void send_delta(Json delta) const;

  const Request& request_;
  bool hides_thinking_;
  Json message_;
  EventStream* events_ = nullptr;
};

}  // namespace myna::server::anthropic
