#include "server/routes/choices.h"

#include <utility>

#include "core/random_id.h"
#include "runtime/loaded_models.h"
#include "server/llama/options.h"
#include "server/llama/wording.h"

namespace myna::server {
namespace {

Json with_usage(Json envelope, const GenerationUsage& usage) {
  envelope["usage"] = {{"prompt_tokens", usage.prompt_tokens},
                       {"completion_tokens", usage.generated_tokens},
                       {"total_tokens", usage.prompt_tokens + usage.generated_tokens},
                       {"prompt_tokens_details", {{"cached_tokens", usage.cached_tokens}}}};
  envelope["timings"] = llama::timings(usage);
  return envelope;
}

Json choice(const GenerationUpdate& update, const Json& content) {
  Json choice{{"index", update.index}};
  choice.update(content);
  choice["finish_reason"] = update.finish_reason.empty() ? Json() : Json(update.finish_reason);
  return choice;
}

// The chunks of a stream.
struct Chunks {
  void send_all(Texts& texts, EventStream& events) const {
    while (auto update = texts.next(&events)) {
      const bool has_text = !update->delta.reply.empty() || !update->delta.tokens.empty();
      if (is_for_llama && has_text && !update->finish_reason.empty()) {  // There, a text's last chunk has none of it.
        events.send(chunk({.index = update->index, .delta = std::exchange(update->delta, {}), .usage = update->usage}));
      }
      Json next = chunk(*update);
      if (!ends_with_usage && texts.have_ended()) {
        next["timings"] = llama::timings(texts.usage());
        next = with_warnings(std::move(next), request);
      }
      events.send(next);
    }
    if (ends_with_usage) events.send(with_warnings(with_usage(envelope, texts.usage()), request));
    events.send_line("[DONE]");
  }

  Json chunk(const GenerationUpdate& update) const {
    Json piece = writer->piece(update);
    if (is_for_llama && piece.contains("delta") && piece["delta"].contains("role")) piece["delta"]["content"] = nullptr;
    Json whole = envelope;
    whole["choices"].push_back(choice(update, piece));
    if (ends_with_usage) whole["usage"] = nullptr;
    if (llama::is_progress(update)) whole["prompt_progress"] = llama::prompt_progress(update.usage);
    if (with_timings && update.usage.prompt_tokens > 0) whole["timings"] = llama::timings(update.usage);
    return whole;
  }

  const Request& request;
  Json envelope;
  std::shared_ptr<ChoiceWriter> writer;
  bool is_for_llama, ends_with_usage, with_timings;
};

}  // namespace

int choices_per_prompt(const Field& fields) {
  return fields[fields["n_cmpl"] ? "n_cmpl" : "n"].integer_or(1, 1, kMaxChoices);
}

Response respond_with_choices(const Api& api, const Request& request, const Field& fields,
                              const std::shared_ptr<LoadedLanguageModel>& model, const std::vector<ChatPrompt>& prompts,
                              const std::shared_ptr<ChoiceWriter>& writer) {
  const bool is_streamed = fields["stream"].boolean_or(false);
  const bool is_for_llama = request.protocol == Protocol::llama_server;
  const bool is_verbose =
      fields["verbose"].boolean_or(api.options.llama_server && api.options.llama_server->is_verbose);
  Json envelope{{"id", random_id(writer->id_prefix())},
                {"object", writer->object(is_streamed)},
                {"created", unix_time()},
                {"model", model->name},
                {"choices", Json::array()}};
  if (is_for_llama) envelope["system_fingerprint"] = llama::kBuild;
  const Chunks chunks{.request = request,
                      .envelope = envelope,
                      .writer = writer,
                      .is_for_llama = is_for_llama,
                      .ends_with_usage = fields["stream_options"]["include_usage"].boolean_or(false),
                      .with_timings = fields["timings_per_token"].boolean_or(false)};
  Texts started(api, request, model, prompts, choices_per_prompt(fields));
  if (is_streamed)
    return std::move(started).stream([chunks](Texts& texts, EventStream& events) { chunks.send_all(texts, events); });

  const std::vector<GenerationUpdate> texts = started.join();
  for (const GenerationUpdate& text : texts) envelope["choices"].push_back(choice(text, writer->whole(text)));
  if (is_verbose) envelope["__verbose"] = llama::whole_completion(*model, prompts.front(), texts.front());
  return json_response(with_warnings(with_usage(std::move(envelope), started.usage()), request));
}

}  // namespace myna::server
