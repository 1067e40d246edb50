#include "server/routes/generation.h"

#include <algorithm>
#include <charconv>
#include <limits>
#include <utility>

#include "runtime/loaded_models.h"
#include "server/encoding.h"
#include "server/results.h"

namespace myna::server {
namespace {

constexpr int kUnlimited = std::numeric_limits<int>::max();
constexpr std::size_t kMaxStops = 64;
constexpr std::size_t kMaxStopBytes = 1024;
constexpr std::size_t kMaxGrammarBytes = 1 << 20;  // Its parser's limit, checked before each text gets a copy.

std::vector<LogitBias> logit_bias(const Fields& fields, int vocabulary_size) {
  constexpr double kBan = -100;  // As OpenAI has it.
  const Fields biases = fields.object("logit_bias");
  std::vector<LogitBias> list;
  for (const auto& item : fields["logit_bias"].items()) {
    const std::string& key = item.key();
    int token = -1;
    const auto parsed = std::from_chars(key.data(), key.data() + key.size(), token);
    if (parsed.ptr != key.data() + key.size() || token < 0 || token >= vocabulary_size) {
      fields.refuse("logit_bias", fmt::format("keys that are token ids below {}", vocabulary_size));
    }
    const double bias = biases.number(key.c_str(), kBan, -kBan).value_or(0);
    list.push_back({token, bias == kBan ? -std::numeric_limits<float>::infinity() : static_cast<float>(bias)});
  }
  return list;
}

SamplingOptions sampling_options(const Fields& fields, const LanguageModel& model) {
  SamplingOptions sampling = model.sampling;
  const auto read = [&fields](const char* name, float& value, double min, double max) {
    value = static_cast<float>(fields.number(name, min, max).value_or(value));
  };
  read("temperature", sampling.temperature, 0, 2);
  read("top_p", sampling.top_p, 0, 1);
  read("min_p", sampling.min_p, 0, 1);
  read("typical_p", sampling.typical_p, 0, 1);
  read("presence_penalty", sampling.presence_penalty, -2, 2);
  read("frequency_penalty", sampling.frequency_penalty, -2, 2);
  read("repeat_penalty", sampling.repetition_penalty, 0, 100);
  read("repetition_penalty", sampling.repetition_penalty, 0, 100);
  sampling.top_k = std::max(0, fields.integer("top_k", -1, kUnlimited).value_or(sampling.top_k));
  if (sampling.presence_penalty != 0 || sampling.frequency_penalty != 0) {
    sampling.penalty_window = SamplingOptions::kWholeText;  // OpenAI's penalties count all the output.
  }
  sampling.logit_bias = logit_bias(fields, model.tokenizer.size());
  sampling.seed = fields.seed();
  sampling.validate();
  return sampling;
}

// A prompt counts once, however many texts it has.
class Tally {
 public:
  Tally(Metrics& metrics, int choices_per_prompt) : metrics_(metrics), choices_per_prompt_(choices_per_prompt) {}

  void add(const GenerationUpdate& update) {
    if (update.finish_reason.empty()) return;
    const GenerationUsage& usage = update.usage;
    total_.generated_tokens += usage.generated_tokens;
    total_.prompt_seconds = std::max(total_.prompt_seconds, usage.prompt_seconds);
    total_.generation_seconds = std::max(total_.generation_seconds, usage.generation_seconds);
    metrics_.generated_tokens += usage.generated_tokens;
    if (update.index % choices_per_prompt_ != 0) return;
    total_.prompt_tokens += usage.prompt_tokens;
    total_.cached_tokens += usage.cached_tokens;
    metrics_.prompt_tokens += usage.prompt_tokens;
    metrics_.cached_tokens += usage.cached_tokens;
  }

  Json usage() const {
    return {{"prompt_tokens", total_.prompt_tokens},
            {"completion_tokens", total_.generated_tokens},
            {"total_tokens", total_.prompt_tokens + total_.generated_tokens},
            {"prompt_tokens_details", {{"cached_tokens", total_.cached_tokens}}}};
  }

  // Under llama-server's names.
  Json timings() const {
    const double seconds = total_.generation_seconds;
    return {{"prompt_n", total_.prompt_tokens - total_.cached_tokens},
            {"prompt_ms", total_.prompt_seconds * 1000},
            {"predicted_n", total_.generated_tokens},
            {"predicted_ms", seconds * 1000},
            {"predicted_per_second", seconds > 0 ? (total_.generated_tokens - 1) / seconds : 0}};
  }

 private:
  Metrics& metrics_;
  int choices_per_prompt_;
  GenerationUsage total_;
};

Json choice(const GenerationUpdate& update, const Json& content) {
  Json choice{{"index", update.index}};
  choice.update(content);
  choice["finish_reason"] = update.finish_reason.empty() ? Json() : Json(update.finish_reason);
  return choice;
}

struct Choices {
  Response join() {
    std::vector<GenerationUpdate> texts(count);
    while (auto update = results.next()) {
      tally.add(*update);
      GenerationUpdate& text = texts[update->index];
      text.index = update->index;
      text.finish_reason = update->finish_reason;
      text.delta.reply += update->delta.reply;
      std::ranges::move(update->delta.tokens, std::back_inserter(text.delta.tokens));
    }
    for (const GenerationUpdate& text : texts) envelope["choices"].push_back(choice(text, writer->whole(text)));
    envelope["usage"] = tally.usage();
    envelope["timings"] = tally.timings();
    return json_response(envelope);
  }

  void stream(bool with_usage, EventStream& events) {
    std::size_t finished = 0;
    while (const auto update = results.next(&events)) {
      tally.add(*update);
      Json chunk = envelope;
      chunk["choices"].push_back(choice(*update, writer->piece(*update)));
      if (with_usage) chunk["usage"] = nullptr;
      if (!update->finish_reason.empty() && ++finished == count && !with_usage) chunk["timings"] = tally.timings();
      events.send(chunk);
    }
    if (with_usage) {
      envelope["usage"] = tally.usage();
      envelope["timings"] = tally.timings();
      events.send(envelope);
    }
    events.send_line("[DONE]");
  }

  std::size_t count;
  Json envelope;
  std::shared_ptr<ChoiceWriter> writer;
  Tally tally;
  Results<GenerationUpdate> results;
};

}  // namespace

GenerationOptions generation_options(const Fields& fields, const LanguageModel& model, int default_max_tokens) {
  const char* limit = fields.has("max_completion_tokens") ? "max_completion_tokens" : "max_tokens";
  GenerationOptions options{.sampling = sampling_options(fields, model),
                            .max_tokens = fields.integer(limit, -1, kUnlimited).value_or(default_max_tokens),
                            .stop = fields.texts("stop"),
                            .ignore_end = fields.flag("ignore_eos").value_or(false)};
  if (options.max_tokens == 0) fields.refuse(limit, "at least 1, or -1 for no limit");
  if (options.max_tokens < 0) options.max_tokens = kUnlimited;
  std::erase(options.stop, "");
  const auto is_long = [](const std::string& stop) { return stop.size() > kMaxStopBytes; };
  if (options.stop.size() > kMaxStops || std::ranges::any_of(options.stop, is_long)) {
    fields.refuse("stop", fmt::format("at most {} strings of at most {} bytes", kMaxStops, kMaxStopBytes));
  }
  return options;
}

Json answer_schema(const Fields& fields) {
  const Fields format = fields.object("response_format");
  const std::string type = format.choice("type", {"text", "json_object", "json_schema"});
  if (type == "text") return fields["json_schema"];
  if (format.has("schema")) return format["schema"];  // As llama-server takes it.
  if (type == "json_schema" && !format.has("json_schema")) format.refuse("json_schema", "an object");
  const Fields named = format.object("json_schema");
  return named.has("schema") ? named["schema"] : Json{{"type", "object"}};
}

int choices_per_prompt(const Fields& fields) { return fields.integer("n", 1, kMaxChoices).value_or(1); }

Response respond_with_choices(const Api& api, const Request& request, const Fields& fields,
                              const std::shared_ptr<LoadedLanguageModel>& model, const std::vector<ChatPrompt>& prompts,
                              const std::shared_ptr<ChoiceWriter>& writer) {
  const bool is_streamed = fields.flag("stream").value_or(false);
  const bool with_usage = fields.object("stream_options").flag("include_usage").value_or(false);
  const int per_prompt = choices_per_prompt(fields);
  const std::size_t count = prompts.size() * per_prompt;
  require(fields.text("grammar").value_or("").size() <= kMaxGrammarBytes, "expected a grammar of at most 1 MB");
  require(count <= kMaxChoices, "expected at most {} texts in one request, found {}", kMaxChoices, count);
  std::vector<ChatPrompt> texts;
  for (const ChatPrompt& prompt : prompts) {
    require_room(prompt, model->model.network.context_length);  // Before a huge one is copied.
    for (int i = 0; i < per_prompt; ++i) {
      if (auto& seed = texts.emplace_back(prompt).options.sampling.seed) *seed += i;
    }
  }

  const auto choices = std::make_shared<Choices>(
      Choices{.count = count,
              .envelope = {{"id", new_id(writer->id_prefix())},
                           {"object", writer->object(is_streamed)},
                           {"created", unix_time()},
                           {"model", model->name},
                           {"choices", Json::array()}},
              .writer = writer,
              .tally = {api.metrics, per_prompt},
              .results = {start_generation(api.runtime.scheduler(), model, std::move(texts)), request}});
  if (!is_streamed) return choices->join();
  choices->results.await_first(api.options.keep_alive);
  return event_response(api.options.keep_alive,
                        [choices, with_usage](EventStream& events) { choices->stream(with_usage, events); });
}

std::string_view token_text(const Tokenizer& tokenizer, int id) {
  return id < tokenizer.size() ? std::string_view(tokenizer.pieces()[id]) : "";
}

double json_safe(float log_probability) { return std::max(log_probability, -9999.0F); }

}  // namespace myna::server
