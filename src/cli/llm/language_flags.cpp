#include "cli/llm/language_flags.h"

#include <map>
#include <utility>

#include "cli/speech_flags.h"

namespace myna::cli {
namespace {

constexpr double kLarge = 1000;

CacheType parse_cache_type(const std::string& text) {
  const std::map<std::string, CacheType> names{
      {"f16", CacheType::f16}, {"int8", CacheType::int8}, {"f32", CacheType::f32}};
  require_usage(names.contains(text), "expected f16, int8 or f32, found \"{}\"", text);
  return names.at(text);
}

// A name may have a colon of its own, as in owner/repo:Q8_0.
NamedAdapter parse_adapter(const std::string& text) {
  const std::size_t colon = text.rfind(':');
  if (colon == std::string::npos || text.find_first_not_of("-.0123456789", colon + 1) != std::string::npos) {
    return {text};
  }
  return {text.substr(0, colon), static_cast<float>(parse_number(text.substr(colon + 1), -kLarge, kLarge))};
}

LogitBias parse_logit_bias(const std::string& text) {
  const std::vector<std::string> parts = split(text, '=');
  require_usage(parts.size() == 2, "expected ID=BIAS, such as 1234=-2.5, found \"{}\"", text);
  const double bias = parts[1] == "-inf" ? -std::numeric_limits<double>::infinity() : parse_number(parts[1], -100, 100);
  return {.token = parse_integer(parts[0], 0, kMaxCount), .bias = static_cast<float>(bias)};
}

template <class Field, class Parse>
Setter change(SamplingChanges& sampling, Field SamplingOptions::* field, Parse parse) {
  return [&sampling, field, parse](const std::string& text) {
    sampling.changes.emplace_back([field, value = parse(text)](SamplingOptions& options) { options.*field = value; });
  };
}

Setter add_logit_bias(SamplingChanges& sampling) {
  return [&sampling](const std::string& text) {
    sampling.changes.emplace_back(
        [bias = parse_logit_bias(text)](SamplingOptions& options) { options.logit_bias.push_back(bias); });
  };
}

// The first breaker replaces the usual ones, and the rest join it.
Setter add_dry_breaker(SamplingChanges& sampling) {
  return [&sampling, breakers = std::vector<std::string>()](const std::string& text) mutable {
    if (!text.empty()) breakers.push_back(text);
    sampling.changes.emplace_back([breakers](SamplingOptions& options) { options.dry_breakers = breakers; });
  };
}

}  // namespace

SamplingOptions SamplingChanges::applied_to(SamplingOptions options) const {
  for (const auto& change : changes) change(options);
  return options;
}

std::string TextSource::read(std::string (*read_file)(const std::filesystem::path&)) const {
  require_usage(text.has_value() != file.has_value(), "expected either -p TEXT or -f FILE");
  return text ? *text : read_file(*file);
}

Flag language_model_flag(EngineSettings& settings) {
  return {"-m,--model", "MODEL", fmt::format("A GGUF file, folder or Hugging Face name [{}]", settings.model),
          text_into(settings.model)};
}

FlagGroup text_source_flags(TextSource& source) {
  return {"Input",
          {{"-p,--prompt", "TEXT", "The text", text_into(source.text)},
           {"-f,--file", "FILE", "A file that holds it, or - for standard input", text_into(source.file)}}};
}

Flag gpu_layers_flag(std::optional<int>& layers) {
  return {"--gpu-layers", "N", "Of a language model; the rest stay on the CPU [as many as fit]",
          [&layers](const std::string& text) { layers = parse_integer(text, 0, kMaxCount); }};
}

Flag lora_flag(std::vector<NamedAdapter>& adapters, std::string help) {
  return {"--lora", "FILE[:SCALE]", std::move(help),
          [&adapters](const std::string& text) { adapters.push_back(parse_adapter(text)); }};
}

FlagGroup language_model_flags(LanguageSettings& settings) {
  return {"Model",
          {language_model_flag(settings.engine),
           lora_flag(settings.adapters, "Add a LoRA adapter; may be repeated"),
           {"-c,--context", "N", "Tokens of prompt and output together [the model's, or what fits in memory]",
            integer_into(settings.context, 2, kMaxCount)},
           {"--cache-type", "TYPE", "Of keys and values: f16, int8 or f32 [f16, or f32 with --precision f32]",
            [&settings](const std::string& text) { settings.cache_type = parse_cache_type(text); }},
           device_flag(settings.engine),
           gpu_layers_flag(settings.gpu_layers),
           precision_flag(settings.engine),
           threads_flag(settings.engine)}};
}

FlagGroup speculation_flags(LanguageSettings& settings) {
  return {
      "Speculation",
      {{"--draft-model", "MODEL", "A smaller model with the same tokens, which guesses ahead",
        name_into(settings.draft_model)},
       {"--no-speculation", "", "Guess nothing, not even that earlier text repeats", turn_off(settings.speculate)}}};
}

FlagGroup answer_flags(AnswerSettings& settings) {
  return {"Answer",
          {{"-n,--max-tokens", "N", "The most tokens to generate [until the context is full]",
            integer_into(settings.max_tokens, 1, kMaxCount)},
           {"--stop", "TEXT", "End before this text; may be repeated", append_to(settings.stop)},
           {"--json-schema", "FILE", "Allow only JSON that is valid under this schema", name_into(settings.schema)},
           {"--grammar", "FILE", "Allow only the sentences of a GBNF grammar", name_into(settings.grammar)},
           {"--stats", "", "Print token counts and speeds to standard error", turn_on(settings.stats)}}};
}

FlagGroup sampling_flags(SamplingChanges& sampling) {
  using Options = SamplingOptions;
  const auto number = [&sampling](float Options::* field, double min, double max) {
    return change(sampling, field, [=](const std::string& text) { return parse_number(text, min, max); });
  };
  const auto count = [&sampling](auto field, int min) {
    return change(sampling, field, [=](const std::string& text) { return parse_integer(text, min, kMaxCount); });
  };
  return {
      "Sampling (what the model recommends, unless given)",
      {{"--temperature", "T", "0 always takes the likeliest token", number(&Options::temperature, 0, kLarge)},
       {"--seed", "N", "Makes the text repeatable", count(&Options::seed, 0)},
       {"--top-k", "N", "Keep the N likeliest tokens; 0 keeps all", count(&Options::top_k, 0)},
       {"--top-p", "P", "Keep the likeliest tokens that add up to P", number(&Options::top_p, 0, 1)},
       {"--min-p", "P", "Keep tokens at least P times as likely as the best", number(&Options::min_p, 0, 1)},
       {"--typical-p", "P", "Keep the most typical tokens that add up to P", number(&Options::typical_p, 0, 1)},
       {"--repetition-penalty", "X", "Divides the logits of recent tokens; 1 is none",
        number(&Options::repetition_penalty, 0, kLarge)},
       {"--presence-penalty", "X", "Subtracted once from those of recent output",
        number(&Options::presence_penalty, -kLarge, kLarge)},
       {"--frequency-penalty", "X", "Subtracted for each use in recent output",
        number(&Options::frequency_penalty, -kLarge, kLarge)},
       {"--penalty-window", "N", "Tokens that count as recent; -1 for all",
        count(&Options::penalty_window, Options::kWholeText)},
       {"--dry-multiplier", "X", "DRY's penalty for extending a repeat; 0 is none",
        number(&Options::dry_multiplier, 0, kLarge)},
       {"--dry-base", "X", "Its growth with each token of the repeat", number(&Options::dry_base, 1, kLarge)},
       {"--dry-allowed-length", "N", "Repeats of up to N tokens are free", count(&Options::dry_allowed_length, 1)},
       {"--dry-window", "N", "Tokens to search for repeats; -1 for all",
        count(&Options::dry_window, Options::kWholeText)},
       {"--dry-breaker", "TEXT", "No repeat reaches across this text; may be repeated", add_dry_breaker(sampling)},
       {"--xtc-probability", "P", "How often XTC drops the likeliest tokens", number(&Options::xtc_probability, 0, 1)},
       {"--xtc-threshold", "P", "Of tokens this likely, it keeps only the least",
        number(&Options::xtc_threshold, 0, 1)},
       {"--logit-bias", "ID=BIAS", "Added to a token's logit; -inf bans it; may be repeated",
        add_logit_bias(sampling)}}};
}

}  // namespace myna::cli
