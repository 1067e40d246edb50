#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/loading.h"
#include "cli/terminal.h"
#include "cli/text_files.h"
#include "quantize/evaluation/multiple_choice.h"
#include "quantize/evaluation/perplexity.h"

namespace myna::cli {
namespace {

struct Arguments {
  ModelSpec spec{.precision = Precision::f16};  // Of each model, but for its name.
  std::vector<std::string> models;
  std::string reference;
  std::filesystem::path text, questions;
  int context = 0;  // The task's own default.
  int max_chunks = rule::kUnlimited, max_questions = rule::kUnlimited;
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

std::string as_text(const ChoiceEvaluation& result) {
  const auto line = [](std::string_view label, const ChoiceAccuracy& value) {
    return fmt::format("{:<22}{:.2f} (95% interval {:.2f} to {:.2f})\n", label, 100 * value.share, 100 * value.low,
                       100 * value.high);
  };
  return fmt::format("{:<22}{}\n{}{}", "questions", result.log_probabilities.size(),
                     line("accuracy, %", result.accuracy), line("length-normalised, %", result.normalized));
}

std::string as_json(const ChoiceEvaluation& result) {
  const auto field = [](std::string_view key, const ChoiceAccuracy& value) {
    return fmt::format(R"("{0}":{1},"{0}_interval":[{2},{3}])", key, value.share, value.low, value.high);
  };
  std::vector<std::string> rows;
  rows.reserve(result.log_probabilities.size());
  for (const std::vector<double>& row : result.log_probabilities)
    rows.push_back(fmt::format("[{:.4f}]", fmt::join(row, ",")));
  return fmt::format("{{\"questions\":{},{},{},\"log_probabilities\":[{}]}}\n", rows.size(),
                     field("accuracy", result.accuracy), field("normalized_accuracy", result.normalized),
                     fmt::join(rows, ","));
}

void show_scoring(double fraction) { show_progress("Scoring", fraction, ""); }

class Scoring {
 public:
  explicit Scoring(const Arguments& arguments)
      : arguments_(arguments),
        device_(device_for(arguments.spec, load_context())),
        precision_(precision_for(arguments.spec, device_)),
        ops_(make_ops(device_, arguments.spec.threads)) {}

  void score_text() const {
    const std::string text = read_text(arguments_.text);
    EvaluationOptions options{.max_chunks = arguments_.max_chunks, .on_progress = show_scoring};
    if (arguments_.context > 0) options.chunk_tokens = arguments_.context;
    std::vector<LanguageModel> models;
    models.reserve(arguments_.models.size());
    for (const std::string& name : arguments_.models) models.push_back(load(name, precision_, options.chunk_tokens));
    std::optional<LanguageModel> reference;
    if (!arguments_.reference.empty()) {
      reference =
          load(arguments_.reference, precision_ == Precision::f32 ? precision_ : Precision::f16, options.chunk_tokens);
    }
    const auto results = evaluate(*ops_, models, reference ? &*reference : nullptr, text, options);
    for (std::size_t i = 0; i < results.size(); ++i) print(i, results[i]);
  }

  void score_questions() const {
    constexpr int kUsualContext = 4096;
    const int context = arguments_.context > 0 ? arguments_.context : kUsualContext;
    const std::string text = read_text(arguments_.questions);
    const std::string file = display_name(arguments_.questions);
    std::vector<ChoiceQuestion> questions = blaming(file, [&] { return parse_questions(text); });
    questions.resize(std::min<std::size_t>(questions.size(), arguments_.max_questions));
    for (std::size_t i = 0; i < arguments_.models.size(); ++i) {
      const LanguageModel model = load(arguments_.models[i], precision_, context);
      print(i, evaluate_choices(*ops_, model, questions, context, show_scoring));
    }
  }

 private:
  LanguageModel load(const std::string& name, Precision precision, int context) const {
    return load_whole_language_model(*ops_, device_, {.name = name, .precision = precision, .context = context},
                                     hub_settings());
  }

  void print(std::size_t model, const auto& result) const {
    if (!arguments_.json && arguments_.models.size() > 1)
      print_result(fmt::format("{}{}\n", model > 0 ? "\n" : "", arguments_.models[model]));
    print_result(arguments_.json ? as_json(result) : as_text(result));
  }

  const Arguments& arguments_;
  Device device_;
  Precision precision_;
  std::unique_ptr<Ops> ops_;
};

int score(const Arguments& arguments) {
  const bool has_questions = !arguments.questions.empty();
  require_usage(!arguments.models.empty(), "expected a model, as -m MODEL");
  require_usage(arguments.text.empty() == has_questions, "expected a text, as -f FILE, or else --multiple-choice FILE");
  require_usage(!has_questions || (arguments.reference.empty() && arguments.max_chunks == rule::kUnlimited),
                "--reference and --chunks are for a text; with --multiple-choice, use several -m and --questions");
  require_usage(has_questions || arguments.max_questions == rule::kUnlimited, "--questions needs --multiple-choice");
  const Scoring scoring(arguments);
  has_questions ? scoring.score_questions() : scoring.score_text();
  return kSuccess;
}

}  // namespace

Command perplexity_command() {
  const auto arguments = std::make_shared<Arguments>();
  const Options device = device_options(arguments->spec);
  Flag precision = flag_for(device.at("precision"));
  precision.help = "As in other commands; f32 also leaves the activations of quantized models unrounded [f16]";
  return {.name = "perplexity",
          .summary = "Score how well a language model predicts a text, or answers multiple-choice questions",
          .examples =
              "Examples:\n  myna perplexity -m small.gguf -f wiki.test.raw --reference original.gguf --chunks 40\n"
              "  myna perplexity -m small.gguf --multiple-choice hellaswag_val.jsonl --questions 400",
          .groups = {{"Options",
                      {{"-m,--model", "MODEL", "The model to score; may be repeated", append_to(arguments->models)},
                       {"-f,--file", "FILE", "The text, or - for standard input", name_into(arguments->text)},
                       {"--reference", "MODEL", "Also give KL divergence from this model, and agreement with it",
                        name_into(arguments->reference)},
                       {"-c,--context", "N",
                        "Tokens in a chunk, of which the second half is scored [512]; or the most in a question [4096]",
                        integer_into(arguments->context, 4, 1 << 20)},
                       {"--chunks", "N", "Score only the first N chunks [all]", integer_into(arguments->max_chunks, 1)},
                       {"--multiple-choice", "FILE",
                        "In place of a text: questions as JSON Lines, such as HellaSwag, ARC or MMLU",
                        name_into(arguments->questions)},
                       {"--questions", "N", "Score only the first N questions [all]",
                        integer_into(arguments->max_questions, 1)},
                       {"--json", "", "Print a line of JSON for each model", turn_on(arguments->json)},
                       precision},
                      device.without({"precision"})}},
          .run = [arguments] { return score(*arguments); }};
}

}  // namespace myna::cli
