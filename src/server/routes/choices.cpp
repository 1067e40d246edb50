#include "server/routes/choices.h"

#include <utility>

#include "core/random_id.h"
#include "runtime/loaded_models.h"

namespace myna::server {
namespace {

Json with_usage(Json envelope, const GenerationUsage& usage) {
  envelope["usage"] = {{"prompt_tokens", usage.prompt_tokens},
                       {"completion_tokens", usage.generated_tokens},
                       {"total_tokens", usage.prompt_tokens + usage.generated_tokens},
                       {"prompt_tokens_details", {{"cached_tokens", usage.cached_tokens}}}};
  envelope["timings"] = timings(usage);
  return envelope;
}

Json choice(const GenerationUpdate& update, const Json& content) {
  Json choice{{"index", update.index}};
  choice.update(content);
  choice["finish_reason"] = update.finish_reason.empty() ? Json() : Json(update.finish_reason);
  return choice;
}

}  // namespace

int choices_per_prompt(const Field& fields) { return fields["n"].integer_or(1, 1, kMaxChoices); }

Json timings(const GenerationUsage& usage) {
  const double seconds = usage.generation_seconds;
  return {{"prompt_n", usage.prompt_tokens - usage.cached_tokens},
          {"prompt_ms", usage.prompt_seconds * 1000},
          {"predicted_n", usage.generated_tokens},
          {"predicted_ms", seconds * 1000},
          {"predicted_per_second", seconds > 0 ? (usage.generated_tokens - 1) / seconds : 0}};
}

Response respond_with_choices(const Api& api, const Request& request, const Field& fields,
                              const std::shared_ptr<LoadedLanguageModel>& model, const std::vector<ChatPrompt>& prompts,
                              const std::shared_ptr<ChoiceWriter>& writer) {
  const bool is_streamed = fields["stream"].boolean_or(false);
  const bool ends_with_usage = fields["stream_options"]["include_usage"].boolean_or(false);
  Json envelope{{"id", random_id(writer->id_prefix())},
                {"object", writer->object(is_streamed)},
                {"created", unix_time()},
                {"model", model->name},
                {"choices", Json::array()}};
  Texts started(api, request, model, prompts, choices_per_prompt(fields));
  if (!is_streamed) {
    for (const GenerationUpdate& text : started.join())
      envelope["choices"].push_back(choice(text, writer->whole(text)));
    return json_response(with_warnings(with_usage(std::move(envelope), started.usage()), request));
  }
  return std::move(started).stream([envelope, writer, ends_with_usage, &request](Texts& texts, EventStream& events) {
    while (const auto update = texts.next(&events)) {
      Json chunk = envelope;
      chunk["choices"].push_back(choice(*update, writer->piece(*update)));
      if (ends_with_usage) {
        chunk["usage"] = nullptr;
      } else if (texts.have_ended()) {
        chunk["timings"] = timings(texts.usage());
        chunk = with_warnings(std::move(chunk), request);
      }
      events.send(chunk);
    }
    if (ends_with_usage) events.send(with_warnings(with_usage(envelope, texts.usage()), request));
    events.send_line("[DONE]");
  });
}

}  // namespace myna::server
