#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "server/api_error.h"
#include "server/responses_api/request.h"
#include "server/routes/block_writer.h"
#include "server/routes/generation.h"

namespace myna::server::responses_api {

// Words a text as a response, and as the events that build it.
class ResponseWriter final : public BlockWriter {
 public:
  ResponseWriter(const Request& request, const LoadedLanguageModel& model, ResponseRequest order, Store& store);

  // Returns the whole response, which it has stored if the request allows. `events` may be null.
  Json write_all(Texts& texts, EventStream* events);

 private:
  void open(const Block& block) override;
  void grow(const Block& block, std::string_view piece) override;
  void close(const Block& block) override;

  void finish(const GenerationUpdate& last);
  void fail(const ApiError& error);

  bool is_summary(const Block& block) const;
  Json item_json(const Block& block, std::string_view status) const;
  Json part_json(const Block& block) const;
  const char* text_event(const Block& block) const;

  void send(std::string_view type, const Json& members);
  void send_of_item(std::string_view type, const Block& block, const Json& members);

  const Request& request_;
  Store& store_;
  Tokenizer tokenizer_;
  std::vector<Json> input_;
  ReasoningForm reasoning_;
  Json response_;
  int reasoning_tokens_ = 0;

  std::string item_id_;                         // Of the open block.
  std::string_view item_status_ = "completed";  // What it will be once it closes.
  std::vector<GeneratedToken> unsent_tokens_;
  Json log_probabilities_ = Json::array();  // Of the open block's text.

  EventStream* events_ = nullptr;
  int sequence_number_ = 0;
};

}  // namespace myna::server::responses_api
