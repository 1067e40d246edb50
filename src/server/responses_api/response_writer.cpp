#include "server/responses_api/response_writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "server/routes/history.h"

namespace myna::server::responses_api {
namespace {

using enum Block::Kind;

Json usage_json(const GenerationUsage& usage, int reasoning_tokens) {
  return {{"input_tokens", usage.prompt_tokens},
          {"input_tokens_details", {{"cached_tokens", usage.cached_tokens}, {"cache_write_tokens", 0}}},
          {"output_tokens", usage.generated_tokens},
          {"output_tokens_details", {{"reasoning_tokens", std::min(reasoning_tokens, usage.generated_tokens)}}},
          {"total_tokens", usage.prompt_tokens + usage.generated_tokens}};
}

}  // namespace

ResponseWriter::ResponseWriter(const Request& request, const LoadedLanguageModel& model, ResponseRequest order,
                               Store& store)
    : request_(request),
      store_(store),
      tokenizer_(model.model.tokenizer),
      input_(std::move(order.items)),
      reasoning_(order.reasoning),
      response_{{"id", secret_id("resp_")},      {"object", "response"},
                {"created_at", unix_time()},     {"completed_at", nullptr},
                {"status", "in_progress"},       {"error", nullptr},
                {"incomplete_details", nullptr}, {"model", model.name},
                {"output", Json::array()},       {"usage", nullptr}} {
  response_.update(order.settings);
}

Json ResponseWriter::write_all(Texts& texts, EventStream* events) {
  events_ = events;
  send("response.created", {{"response", response_}});
  send("response.in_progress", {{"response", response_}});
  try {
    while (auto update = texts.next(events)) {
      std::ranges::move(update->delta.tokens, std::back_inserter(unsent_tokens_));
      write(update->delta.reply);
      if (texts.have_ended()) finish(*update);
    }
  } catch (const std::exception&) {
    const ApiError error = ApiError::from(std::current_exception());
    if (events == nullptr || error.status == ApiError::client_left().status) throw;
    fail(error);
  }

  // Before the last event, since the client may go on with this response as soon as it has that.
  if (response_["store"] == true &&
      (!response_["error"].is_null() || !store_.add(request_.owner, {response_, input_}))) {
    response_["store"] = false;
    request_.warning_sink()("the response was not stored, so no other can go on from it");
  }
  const std::string status = response_["status"];
  send("response." + status, with_warnings({{"response", response_}}, request_));
  return with_warnings(std::move(response_), request_);
}

void ResponseWriter::finish(const GenerationUpdate& last) {
  const bool is_cut_short = last.finish_reason == "length";
  item_status_ = is_cut_short ? "incomplete" : "completed";
  close_last();
  response_["status"] = item_status_;
  response_["usage"] = usage_json(last.usage, reasoning_tokens_);
  if (is_cut_short) {
    response_["incomplete_details"] = {{"reason", "max_output_tokens"}};
  } else {
    response_["completed_at"] = unix_time();
  }
}

// The event's members are at its top, where the API's reference has them, and under "error", where clients look.
void ResponseWriter::fail(const ApiError& error) {
  Json event = Json::parse(error.json(Protocol::openai));
  for (const char* member : {"code", "message", "param"}) event[member] = Json(event["error"][member]);
  send("error", event);
  response_["status"] = "failed";
  response_["error"] = {{"code", error.status >= 500 ? "server_error" : "invalid_prompt"},
                        {"message", event["message"]}};
}

void ResponseWriter::open(const Block& block) {
  item_id_ = secret_id(block.kind == text ? "msg_" : block.kind == call ? "fc_" : "rs_");
  log_probabilities_.clear();
  send("response.output_item.added",
       {{"output_index", response_["output"].size()}, {"item", item_json(block, "in_progress")}});
  if (block.kind == call) return;
  send_of_item(is_summary(block) ? "response.reasoning_summary_part.added" : "response.content_part.added", block,
               {{"part", part_json(block)}});
}

void ResponseWriter::grow(const Block& block, std::string_view piece) {
  const std::vector<GeneratedToken> tokens = std::exchange(unsent_tokens_, {});
  Json members{{"delta", piece}};
  if (block.kind == text) {
    members["logprobs"] = token_log_probabilities(tokenizer_, tokens);
    for (const Json& token : members["logprobs"]) log_probabilities_.push_back(token);
  }
  send_of_item(fmt::format("response.{}.delta", text_event(block)), block, members);
}

void ResponseWriter::close(const Block& block) {
  if (block.kind == reasoning) reasoning_tokens_ += static_cast<int>(tokenizer_.encode(block.text).size());
  Json members{{block.kind == call ? "arguments" : "text", block.text}};
  if (block.kind == call) members["name"] = block.name;
  if (block.kind == text) members["logprobs"] = log_probabilities_;
  send_of_item(fmt::format("response.{}.done", text_event(block)), block, members);

  Json item = item_json(block, item_status_);
  if (block.kind != call) {
    item[is_summary(block) ? "summary" : "content"].push_back(part_json(block));
    send_of_item(is_summary(block) ? "response.reasoning_summary_part.done" : "response.content_part.done", block,
                 {{"part", part_json(block)}});
  }
  if (block.kind == reasoning && reasoning_.is_packed) item["encrypted_content"] = pack_reasoning(block.text);
  send("response.output_item.done", {{"output_index", response_["output"].size()}, {"item", item}});
  response_["output"].push_back(std::move(item));
}

bool ResponseWriter::is_summary(const Block& block) const { return block.kind == reasoning && reasoning_.as_summary; }

// Without its part.
Json ResponseWriter::item_json(const Block& block, std::string_view status) const {
  Json item{{"id", item_id_}, {"status", status}};
  if (block.kind == text) {
    item.update({{"type", "message"}, {"role", "assistant"}, {"content", Json::array()}});
  } else if (block.kind == reasoning) {
    item.update({{"type", "reasoning"}, {"summary", Json::array()}, {"content", Json::array()}});
  } else {
    item.update(
        {{"type", "function_call"}, {"call_id", block.call_id}, {"name", block.name}, {"arguments", block.text}});
  }
  return item;
}

Json ResponseWriter::part_json(const Block& block) const {
  if (block.kind == reasoning) {
    return {{"type", is_summary(block) ? "summary_text" : "reasoning_text"}, {"text", block.text}};
  }
  return {
      {"type", "output_text"}, {"text", block.text}, {"annotations", Json::array()}, {"logprobs", log_probabilities_}};
}

// The middle of the names of the events that carry the block's text.
const char* ResponseWriter::text_event(const Block& block) const {
  if (block.kind == reasoning) return is_summary(block) ? "reasoning_summary_text" : "reasoning_text";
  return block.kind == text ? "output_text" : "function_call_arguments";
}

void ResponseWriter::send(std::string_view type, const Json& members) {
  if (events_ == nullptr) return;
  Json event{{"type", type}, {"sequence_number", sequence_number_++}};
  event.update(members);
  events_->send_named(event);
}

void ResponseWriter::send_of_item(std::string_view type, const Block& block, const Json& members) {
  Json place{{"item_id", item_id_}, {"output_index", response_["output"].size()}};
  if (block.kind != call) place[is_summary(block) ? "summary_index" : "content_index"] = 0;
  place.update(members);
  send(type, place);
}

}  // namespace myna::server::responses_api
