#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>

#include "tts/sentence_ends.h"

namespace myna {

enum class Pause : std::uint8_t { none, clause, sentence, paragraph };

struct SpeechPiece {
  std::string text;           // As it was pushed, with bad bytes replaced.
  std::string spoken;         // What a model should say. May be empty.
  Pause pause = Pause::none;  // Before it.

  bool operator==(const SpeechPiece&) const = default;
};

struct PieceOptions {
  bool eager = false;       // The first piece is only a clause.
  bool skips_code = false;  // What lies between Markdown's code fences is not spoken.
  bool markup = true;       // The text may hold SSML, HTML and front matter.
};

// Cuts a stream of text into sentences, and longer ones into parts, each as soon as its end is known. It decides
// character by character, so how the text is cut into pushes makes no difference.
class PieceSplitter {
 public:
  explicit PieceSplitter(const PieceOptions& options = {}) : options_(options) {}

  void push(std::string_view bytes);
  void finish();

  std::size_t ready() const { return pieces_.size(); }
  std::optional<SpeechPiece> take();

 private:
  void add(char32_t character);
  void add_space(char32_t space);
  void end_line();
  void add_visible(char32_t character);
  void cut_overlong();
  void cut(std::size_t length, Pause pause);
  void cut_all(Pause pause) { cut(pending_.size(), pause); }
  bool wants_clause() const { return options_.eager && !has_spoken_; }

  PieceOptions options_;
  std::string partial_character_;
  std::u32string pending_;
  int weight_ = 0;                // How long `pending_` takes to say, in letters.
  Ending ending_ = Ending::none;  // Of the last word, while white space follows it.
  char32_t last_ = '\n';

  std::u32string line_start_;    // The first few characters of this line, after its indentation.
  std::size_t line_offset_ = 0;  // Where in `pending_` the line starts.
  bool is_fence_ = false;        // This line starts or ends a block of code.
  bool is_in_code_ = false;

  Pause next_pause_ = Pause::none;
  bool has_spoken_ = false;
  std::deque<SpeechPiece> pieces_;
};

}  // namespace myna
