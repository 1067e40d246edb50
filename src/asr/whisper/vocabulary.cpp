#include "asr/whisper/vocabulary.h"

#include <fmt/format.h>

#include "asr/options.h"
#include "core/error.h"
#include "text/utf8.h"

namespace myna {
namespace {

std::vector<std::string> first_tokens(std::vector<std::string> tokens, int count, std::string_view file_name) {
  require(std::ssize(tokens) >= count, "{}: the vocabulary has {} tokens, expected {}", file_name, tokens.size(),
          count);
  tokens.resize(count);
  return tokens;
}

}  // namespace

Vocabulary::Vocabulary(const WhisperConfig& config, std::vector<std::string> tokens, std::string_view file_name)
    : SpecialTokens(config), tokens_(first_tokens(std::move(tokens), end, file_name)), encoder_(tokens_) {}

std::string Vocabulary::decode(std::span<const int> tokens) const {
  std::string bytes;
  for (const int token : tokens) {
    if (is_text(token)) bytes += tokens_[token];
  }
  return bytes;
}

std::string Vocabulary::spelling(int token) const {
  if (is_text(token)) return tokens_[token];
  if (is_time(token)) return fmt::format("<|{:.2f}|>", static_cast<double>(time_in_samples(token)) / kSpeechRate);
  return token == speaker_turn ? "<|speakerturn|>" : "<|endoftext|>";
}

// The set that OpenAI's decoder suppresses, so that transcripts agree.
std::vector<int> Vocabulary::non_speech_tokens() const {
  std::vector<std::string> marks{"<<", ">>", "<<<", ">>>", "--", "---", "-(", "-[", "('", "(\"",
                                 "((", "))", "(((", ")))", "[[", "]]",  "{{", "}}", "♪♪", "♪♪♪"};
  for (const char32_t mark : std::u32string_view(U"\"#()*+/:;<=>@[\\]^_`{|}~「」『』")) marks.push_back(to_utf8(mark));

  std::vector<int> found{encode(" -").front(), encode(" '").front()};  // Both stay possible within a word.
  for (const std::string space : {"", " "}) {
    for (const std::string& mark : marks) {
      if (const std::vector<int> tokens = encode(space + mark); tokens.size() == 1) found.push_back(tokens.front());
    }
    // A note may take several tokens, of which the first begins only symbols.
    for (const char32_t note : std::u32string_view(U"♩♪♫♬♭♮♯")) found.push_back(encode(space + to_utf8(note)).front());
  }
  return found;
}

std::vector<int> Vocabulary::sound_note_tokens() const {
  std::vector<int> found;
  for (const std::string_view opener : {"(", "[", "*", " (", " [", " *"}) found.push_back(encode(opener).front());
  return found;
}

}  // namespace myna
