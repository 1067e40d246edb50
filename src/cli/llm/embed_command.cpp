#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "cli/commands.h"
#include "cli/loading.h"
#include "cli/terminal.h"
#include "cli/text_files.h"
#include "runtime/jobs/embedding.h"
#include "runtime/loaded_models.h"

namespace myna::cli {
namespace {

struct Arguments {
  std::vector<std::string> texts;
  std::optional<std::filesystem::path> file;
  std::optional<std::string> query;
  ModelSpec model;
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

int embed(Arguments& arguments) {
  std::vector<std::string> texts = read_texts(arguments);
  arguments.model.role = arguments.query ? ModelRole::reranking : ModelRole::embedding;
  const auto model = load_as<LoadedEmbedder>(arguments.model, load_context());
  require_usage(arguments.query || !model->model.is_reranker(), "{} is a reranker, which needs --query", model->name);
  require_usage(!arguments.query || model->model.is_reranker(), "--query needs a reranker, but {} makes vectors",
                model->name);

  Scheduler scheduler;
  if (arguments.query) {
    auto task = start_reranking(scheduler, model, *arguments.query, std::move(texts));
    while (const auto some = await_result(task, print_warning)) {
      for (const Relevance& relevance : *some) print_result(json_numbers({&relevance.score, 1}) + '\n');
    }
  } else {
    auto task = start_embedding(scheduler, model, std::move(texts));
    while (const auto some = await_result(task, print_warning)) {
      for (const Embedding& embedding : *some) print_result('[' + json_numbers(embedding.values) + "]\n");
    }
  }
  return kSuccess;
}

}  // namespace

Command embed_command() {
  const auto arguments = std::make_shared<Arguments>();
  return {
      .name = "embed",
      .summary = "Print each text's vector, or its relevance to a query, as a line of JSON",
      .examples = fmt::format("The default model is {},\nor with --query {}.\n\nExamples:\n"
                              "  myna embed 'A myna sings.' 'A bird calls.'\n"
                              "  myna embed --query 'Which birds talk?' -f passages.txt",
                              default_model(ModelRole::embedding), default_model(ModelRole::reranking)),
      .operands = Operands{.name = "TEXT",
                           .help = "With none, each line of standard input is a text",
                           .many = true,
                           .set = append_to(arguments->texts)},
      .groups = {{"Options",
                  {{"-f,--file", "FILE", "Take each line of this file as a text", text_into(arguments->file)},
                   {"--query", "TEXT", "Score the texts against this, with a reranker", text_into(arguments->query)},
                   {"-m,--model", "MODEL", "A GGUF file, folder or Hugging Face name",
                    name_into(arguments->model.name)}},
                  device_options(arguments->model)}},
      .run = [arguments] { return embed(*arguments); }};
}

}  // namespace myna::cli
