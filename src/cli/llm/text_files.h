#pragma once

#include <filesystem>
#include <nlohmann/json_fwd.hpp>
#include <string>

#include "cli/llm/language_flags.h"

// The files that these commands read. Each may be "-" for standard input, and errors name the file.
namespace myna::cli {

std::string read_bytes(const std::filesystem::path& file);
std::string read_text(const std::filesystem::path& file);             // As read_text_file.
nlohmann::ordered_json read_json(const std::filesystem::path& file);  // Keys keep their order.

// The result of `work`, whose errors get the file's name.
template <class Work>
auto blaming(const std::filesystem::path& file, Work work) {
  try {
    return work();
  } catch (const Error& error) {
    fail("{}: {}", file.string(), error.what());
  }
}

// The GBNF of --grammar or --json-schema. Empty if there is neither.
std::string read_answer_grammar(const AnswerSettings& settings);

// This has to wait for the model, since a grammar may name its tokens.
void check_answer_grammar(const AnswerSettings& settings, std::string_view gbnf, const Tokenizer& tokenizer);

}  // namespace myna::cli
