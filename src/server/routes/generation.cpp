#include "server/routes/generation.h"

#include <algorithm>
#include <charconv>
#include <limits>
#include <utility>

#include "core/random_id.h"
#include "runtime/loaded_models.h"
#include "server/request_options.h"
#include "server/results.h"

namespace myna::server {
namespace {

std::vector<LogitBias> logit_bias(const Field& fields, int vocabulary_size) {
  constexpr double kBan = -100;  // As OpenAI has it.
  const Field biases = fields["logit_bias"];
  biases.expect(!biases || biases.json().is_object(), "an object");
  std::vector<LogitBias> list;
  for (const auto& item : biases.json().items()) {
    const std::string& key = item.key();
    int token = -1;
    const auto parsed = std::from_chars(key.data(), key.data() + key.size(), token);
    if (parsed.ptr != key.data() + key.size() || token < 0 || token >= vocabulary_size) {
      biases.refuse(fmt::format("keys that are token ids below {}", vocabulary_size));
    }
    const double bias = biases[key.c_str()] ? biases[key.c_str()].number(kBan, -kBan) : 0;
    list.push_back({token, bias == kBan ? -std::numeric_limits<float>::infinity() : static_cast<float>(bias)});
  }
  return list;
}

// The schema that `response_format` or `json_schema` asks for, or null.
Json answer_schema(const Field& fields) {
  const Field format = fields["response_format"];
  const std::string type = format["type"].one_of_or_first({"text", "json_object", "json_schema"});
  if (type == "text") return fields["json_schema"].json();
  if (format["schema"]) return format["schema"].json();  // As llama-server takes it.
  const Field named = format["json_schema"];
  named.expect(named || type == "json_object", "an object");
  return named["schema"] ? named["schema"].json() : Json{{"type", "object"}};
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
      texts[update->index].append(std::move(*update));
    }
    for (const GenerationUpdate& text : texts) envelope["choices"].push_back(choice(text, writer->whole(text)));
    envelope["usage"] = tally.usage();
    envelope["timings"] = tally.timings();
    return json_response(with_warnings(std::move(envelope), request));
  }

  void stream(bool with_usage, EventStream& events) {
    std::size_t finished = 0;
    while (const auto update = results.next(&events)) {
      tally.add(*update);
      Json chunk = envelope;
      chunk["choices"].push_back(choice(*update, writer->piece(*update)));
      if (with_usage) chunk["usage"] = nullptr;
      const bool is_last = !update->finish_reason.empty() && ++finished == count && !with_usage;
      if (is_last) chunk["timings"] = tally.timings();
      if (is_last) chunk = with_warnings(std::move(chunk), request);
      events.send(chunk);
    }
    if (with_usage) {
      envelope["usage"] = tally.usage();
      envelope["timings"] = tally.timings();
      events.send(with_warnings(envelope, request));
    }
    events.send_line("[DONE]");
  }

  const Request& request;
  std::size_t count;
  Json envelope;
  std::shared_ptr<ChoiceWriter> writer;
  Tally tally;
  Results<Task<GenerationUpdate>> results;
};

}  // namespace

std::unique_lock<std::mutex> turn_to_tokenize(const Request& request) {
  constexpr std::size_t kLargeBytes = 256 << 10;
  static std::mutex mutex;
  if (request.body.size() < kLargeBytes) return {};
  std::unique_lock turn(mutex);
  request.check();
  return turn;
}

void read_answer(const Request& request, const Field& fields, const LanguageModel& model, ChatRequest& answer) {
  constexpr const char* kNoLimit = "2147483647";
  constexpr auto kSpellings = std::to_array<Spelling>({{"repeat_penalty", "repetition_penalty"},
                                                       {"repetition_penalty", "repetition_penalty"},
                                                       {"top_k", "top_k", {.means = "0"}},
                                                       {"max_tokens", "max_tokens", {.means = kNoLimit}},
                                                       {"max_completion_tokens", "max_tokens", {.means = kNoLimit}},
                                                       {"logit_bias"},
                                                       {"seed"},
                                                       {"schema"}});
  SamplingOptions& sampling = answer.generation.sampling = model.sampling;
  read_options(fields, answer_options(answer) + bind_options(sampling, kSamplingFields), kSpellings);
  if (fields["logit_bias"]) sampling.logit_bias = logit_bias(fields, model.tokenizer.size());
  if (fields["seed"]) sampling.seed = fields["seed"].seed();

  // OpenAI's penalties count the whole text.
  const bool has_penalty = (fields["presence_penalty"] && sampling.presence_penalty != 0) ||
                           (fields["frequency_penalty"] && sampling.frequency_penalty != 0);
  if (has_penalty && !fields["penalty_window"]) sampling.penalty_window = SamplingOptions::kWholeText;

  answer.schema = answer_schema(fields);
  answer.generation.ignore_end = fields["ignore_eos"].boolean_or(false);
  answer.generation.owner = request.owner;
}

int choices_per_prompt(const Field& fields) { return fields["n"].integer_or(1, 1, kMaxChoices); }

Response respond_with_choices(const Api& api, const Request& request, const Field& fields,
                              const std::shared_ptr<LoadedLanguageModel>& model, const std::vector<ChatPrompt>& prompts,
                              const std::shared_ptr<ChoiceWriter>& writer) {
  const bool is_streamed = fields["stream"].boolean_or(false);
  const bool with_usage = fields["stream_options"]["include_usage"].boolean_or(false);
  const int per_prompt = choices_per_prompt(fields);
  const std::size_t count = prompts.size() * per_prompt;
  require(count <= kMaxChoices, "expected at most {} texts in one request, found {}", kMaxChoices, count);
  std::vector<ChatPrompt> texts;
  for (const ChatPrompt& prompt : prompts) {
    for (int i = 0; i < per_prompt; ++i) {
      if (auto& seed = texts.emplace_back(prompt).options.sampling.seed) *seed += i;
    }
  }

  const auto choices = std::make_shared<Choices>(
      Choices{.request = request,
              .count = count,
              .envelope = {{"id", random_id(writer->id_prefix())},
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
