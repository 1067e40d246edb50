#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "cli/commands.h"
#include "cli/llm/text_files.h"
#include "cli/speech_flags.h"
#include "cli/terminal.h"
#include "hub/model_names.h"
#include "llm/embedding/embedder.h"

namespace myna::cli {
namespace {

constexpr const char* kDefaultEmbedder = "sentence-transformers/all-MiniLM-L6-v2";
constexpr const char* kDefaultReranker = "cross-encoder/ms-marco-MiniLM-L6-v2";

struct Arguments {
  std::vector<std::string> texts;
  std::optional<std::filesystem::path> file;
  std::optional<std::string> query;
  EngineSettings engine{.model = ""};
};

struct Result {
  std::string json;
  bool truncated = false;
};

// Blank lines count, so that a result is on the same line as its text.
std::vector<std::string> read_texts(const Arguments& arguments) {
  require_usage(arguments.texts.empty() || !arguments.file, "expected either TEXT or -f FILE, found both");
  if (!arguments.texts.empty()) return arguments.texts;
  std::vector<std::string> lines = split(read_text(arguments.file.value_or("-")), '\n');
  if (!lines.empty() && lines.back().empty()) lines.pop_back();
  return lines;
}

std::string json_numbers(std::span<const float> numbers) {
  require(std::ranges::all_of(numbers, [](float number) { return std::isfinite(number); }),
          "the model gave a number that is not finite");
  return fmt::format("{}", fmt::join(numbers, ","));
}

std::vector<Result> compute(const Embedder& embedder, const std::optional<std::string>& query,
                            std::span<const std::string> texts) {
  std::vector<Result> results;
  if (query) {
    for (const Relevance& relevance : embedder.rerank(*query, texts)) {
      results.push_back({json_numbers({&relevance.score, 1}), relevance.truncated});
    }
  } else {
    for (const Embedding& embedding : embedder.embed(texts)) {
      results.push_back({'[' + json_numbers(embedding.values) + ']', embedding.truncated});
    }
  }
  return results;
}

int embed(const Arguments& arguments) {
  constexpr std::size_t kBatch = 256;
  const std::vector<std::string> texts = read_texts(arguments);
  std::string model = arguments.engine.model;
  if (model.empty()) model = arguments.query ? kDefaultReranker : kDefaultEmbedder;
  const std::unique_ptr<Ops> ops = make_ops(arguments.engine);
  const Embedder embedder(*ops, resolve_model(ModelRole::embedding, model, hub_settings()),
                          precision_of(arguments.engine));
  require_usage(arguments.query || !embedder.is_reranker(), "{} is a reranker, which needs --query", model);
  require_usage(!arguments.query || embedder.is_reranker(), "--query needs a reranker, but {} makes vectors", model);

  for (std::size_t done = 0; done < texts.size();) {
    const auto batch = std::span(texts).subspan(done, std::min(kBatch, texts.size() - done));
    for (const auto& [json, truncated] : compute(embedder, arguments.query, batch)) {
      ++done;
      if (truncated)
        print_warning(fmt::format("text {} was cut to the model's {} tokens", done, embedder.max_tokens()));
      print_result(json + '\n');
    }
  }
  return kSuccess;
}

}  // namespace

Command embed_command() {
  const auto arguments = std::make_shared<Arguments>();
  arguments->engine.precision = Precision::f16;  // Eight bits move some of all-MiniLM's vectors by a tenth.
  return {
      .name = "embed",
      .summary = "Print each text's vector, or its relevance to a query, as a line of JSON",
      .examples = fmt::format("The default model is {},\nor with --query {}.\n\nExamples:\n"
                              "  myna embed 'A myna sings.' 'A bird calls.'\n"
                              "  myna embed --query 'Which birds talk?' -f passages.txt",
                              kDefaultEmbedder, kDefaultReranker),
      .operands = Operands{.name = "TEXT",
                           .help = "With none, each line of standard input is a text",
                           .many = true,
                           .set = append_to(arguments->texts)},
      .groups = {{"Options",
                  {{"-f,--file", "FILE", "Take each line of this file as a text", text_into(arguments->file)},
                   {"--query", "TEXT", "Score the texts against this, with a reranker", text_into(arguments->query)},
                   {"-m,--model", "MODEL", "A GGUF file, folder or Hugging Face name",
                    name_into(arguments->engine.model)},
                   device_flag(arguments->engine),
                   precision_flag(arguments->engine),
                   threads_flag(arguments->engine)}}},
      .run = [arguments] { return embed(*arguments); }};
}

}  // namespace myna::cli
