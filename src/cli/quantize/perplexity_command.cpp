#include <fmt/format.h>

#include "cli/commands.h"
#include "cli/loading.h"
#include "cli/terminal.h"
#include "cli/text_files.h"
#include "quantize/evaluation/perplexity.h"

namespace myna::cli {
namespace {

struct Arguments {
  ModelSpec spec{.precision = Precision::f16};  // Of each model, but for its name.
  std::vector<std::string> models;
  std::string reference;
  std::filesystem::path text;
  EvaluationOptions options;
  bool json = false;
};

std::string as_text(const Evaluation& result) {
  const auto line = [](std::string_view label, const Estimate& value, int digits, double factor = 1) {
    return fmt::format("{:<22}{:.{}f} ± {:.{}f}\n", label, factor * value.mean, digits, factor * value.error, digits);
  };
  std::string text = fmt::format("{:<22}{} in {} chunks\n", "tokens scored", result.tokens, result.chunks);
  text += line("perplexity", result.perplexity, 4);
  if (const auto& scores = result.comparison) {
    text += line("reference perplexity", scores->reference_perplexity, 4);
    text += line("KL divergence", scores->divergence, 6);
    text += line("same top token, %", scores->agreement, 2, 100);
  }
  return text;
}

std::string as_json(const Evaluation& result) {
  const auto field = [](std::string_view key, const Estimate& value) {
    const auto number = [](double x) { return std::isfinite(x) ? fmt::format("{}", x) : "null"; };
    return fmt::format(R"(,"{0}":{1},"{0}_error":{2})", key, number(value.mean), number(value.error));
  };
  std::string text = fmt::format(R"({{"chunks":{},"tokens":{})", result.chunks, result.tokens);
  text += field("perplexity", result.perplexity);
  if (const auto& scores = result.comparison) {
    text += field("reference_perplexity", scores->reference_perplexity) + field("kl_divergence", scores->divergence) +
            field("top_token_agreement", scores->agreement);
  }
  return text + "}\n";
}

int score(Arguments arguments) {
  require_usage(!arguments.models.empty(), "expected a model, as -m MODEL");
  require_usage(!arguments.text.empty(), "expected a text, as -f FILE");
  const std::string text = read_text(arguments.text);
  const Device device = device_for(arguments.spec, load_context());
  const std::unique_ptr<Ops> ops = make_ops(device, arguments.spec.threads);
  const auto load = [&](const std::string& name, Precision precision) {
    const ModelSpec spec{.name = name, .precision = precision, .context = arguments.options.chunk_tokens};
    return load_whole_language_model(*ops, device, spec, hub_settings());
  };
  const Precision precision = precision_for(arguments.spec, device);
  std::vector<LanguageModel> models;
  models.reserve(arguments.models.size());
  for (const std::string& name : arguments.models) models.push_back(load(name, precision));
  std::optional<LanguageModel> reference;
  if (!arguments.reference.empty())
    reference = load(arguments.reference, precision == Precision::f32 ? precision : Precision::f16);

  arguments.options.on_progress = [](double fraction) { show_progress("Scoring", fraction, ""); };
  const auto results = evaluate(*ops, models, reference ? &*reference : nullptr, text, arguments.options);
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (!arguments.json && results.size() > 1)
      print_result(fmt::format("{}{}\n", i > 0 ? "\n" : "", arguments.models[i]));
    print_result(arguments.json ? as_json(results[i]) : as_text(results[i]));
  }
  return kSuccess;
}

}  // namespace

Command perplexity_command() {
  const auto arguments = std::make_shared<Arguments>();
  const Options device = device_options(arguments->spec);
  Flag precision = flag_for(device.at("precision"));
  precision.help = "As in other commands; f32 also leaves the activations of quantized models unrounded [f16]";
  return {
      .name = "perplexity",
      .summary = "Score how well a language model predicts a text, and how far it is from another",
      .examples = "Example:\n  myna perplexity -m small.gguf -f wiki.test.raw --reference original.gguf --chunks 40",
      .groups = {{"Options",
                  {{"-m,--model", "MODEL", "The model to score; may be repeated", append_to(arguments->models)},
                   {"-f,--file", "FILE", "The text, or - for standard input", name_into(arguments->text)},
                   {"--reference", "MODEL", "Also give KL divergence from this model, and agreement with it",
                    name_into(arguments->reference)},
                   {"-c,--context", "N", "Tokens in a chunk, of which the second half is scored [512]",
                    integer_into(arguments->options.chunk_tokens, 4, 1 << 20)},
                   {"--chunks", "N", "Score only the first N chunks [all]",
                    integer_into(arguments->options.max_chunks, 1)},
                   {"--json", "", "Print a line of JSON for each model", turn_on(arguments->json)},
                   precision},
                  device.without({"precision"})}},
      .run = [arguments] { return score(*arguments); }};
}

}  // namespace myna::cli
