#include "server/anthropic/message_writer.h"

#include <utility>

#include "core/random_id.h"
#include "server/routes/history.h"

namespace myna::server::anthropic {
namespace {

// The three counts of the input add up to the prompt.
Json usage_json(const GenerationUsage& usage) {
  return {{"input_tokens", usage.prompt_tokens - usage.cached_tokens},
          {"cache_creation_input_tokens", 0},
          {"cache_read_input_tokens", usage.cached_tokens},
          {"output_tokens", usage.generated_tokens}};
}

const char* stop_reason(const GenerationUpdate& last) {
  if (last.finish_reason == "tool_calls") return "tool_use";
  switch (last.cause) {
    case FinishReason::max_tokens: return "max_tokens";
    case FinishReason::context_full: return "model_context_window_exceeded";
    case FinishReason::stop_string: return "stop_sequence";
    default: return "end_turn";
  }
}

}  // namespace

MessageWriter::MessageWriter(const Request& request, const std::string& model, bool hides_thinking)
    : request_(request),
      hides_thinking_(hides_thinking),
      message_{{"id", random_id("msg_")},  {"type", "message"},      {"role", "assistant"},     {"model", model},
               {"content", Json::array()}, {"stop_reason", nullptr}, {"stop_sequence", nullptr}} {}

Json MessageWriter::write_all(Texts& texts, EventStream* events) {
  events_ = events;
  GenerationUpdate last;
  while (auto update = texts.next(events)) {
    // How much of the prompt was cached is only known once it has been read.
    if (update->usage.generated_tokens == 0 && update->finish_reason.empty()) continue;
    if (!message_.contains("usage")) {
      message_["usage"] = usage_json(update->usage);
      send({{"type", "message_start"}, {"message", message_}});
    }
    write(update->delta.reply);
    last = std::move(*update);
  }
  close_last();

  const std::string_view reason = stop_reason(last);
  const Json ending{{"stop_reason", reason},
                    {"stop_sequence", reason == "stop_sequence" ? Json(last.stop_string) : Json()}};
  message_.update(ending);
  message_["usage"] = usage_json(texts.usage());
  send(with_warnings({{"type", "message_delta"}, {"delta", ending}, {"usage", message_["usage"]}}, request_));
  send({{"type", "message_stop"}});
  return with_warnings(std::move(message_), request_);
}

void MessageWriter::open(const Block& block) {
  send({{"type", "content_block_start"}, {"index", message_["content"].size()}, {"content_block", block_json(block)}});
}

void MessageWriter::grow(const Block& block, std::string_view piece) {
  if (block.kind == Block::Kind::text) return send_delta({{"type", "text_delta"}, {"text", piece}});
  if (block.kind == Block::Kind::call) return send_delta({{"type", "input_json_delta"}, {"partial_json", piece}});
  if (!hides_thinking_) send_delta({{"type", "thinking_delta"}, {"thinking", piece}});
}

void MessageWriter::close(const Block& block) {
  Json whole = block_json(block);
  if (block.kind == Block::Kind::reasoning) {
    // Clients drop thinking that has no signature, so there is one even where it need hold nothing.
    whole["signature"] = pack_reasoning(hides_thinking_ ? block.text : "");
    send_delta({{"type", "signature_delta"}, {"signature", whole["signature"]}});
  }
  send({{"type", "content_block_stop"}, {"index", message_["content"].size()}});
  message_["content"].push_back(std::move(whole));
}

Json MessageWriter::block_json(const Block& block) const {
  if (block.kind == Block::Kind::text) return {{"type", "text"}, {"text", block.text}};
  if (block.kind == Block::Kind::reasoning) {
    return {{"type", "thinking"}, {"thinking", hides_thinking_ ? "" : block.text}, {"signature", ""}};
  }
  return {{"type", "tool_use"}, {"id", block.call_id}, {"name", block.name}, {"input", call_arguments(block.text)}};
}

void MessageWriter::send(const Json& event) const {
  if (events_ != nullptr) events_->send_named(event);
}

void MessageWriter::send_delta(Json delta) const {
  send({{"type", "content_block_delta"}, {"index", message_["content"].size()}, {"delta", std::move(delta)}});
}

}  // namespace myna::server::anthropic
