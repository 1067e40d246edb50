#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tts/reading/markup_filter.h"
#include "tts/reading/reader.h"
#include "tts/sentence_ends.h"

namespace myna {

enum class Pause : std::uint8_t { none, clause, sentence, paragraph };

struct SpeechPiece {
  std::string text;                     // As it was pushed, with bad bytes replaced.
  std::string shown;                    // The same without its tags, comments and footnote marks.
  std::string spoken;                   // What a model should say. May be empty.
  Pause pause = Pause::none;            // Before it.
  std::optional<double> break_seconds;  // The silence that SSML asks for in place of that pause.

  bool operator==(const SpeechPiece&) const = default;
};

struct PieceOptions {
  bool eager = false;       // The first piece is only a clause.
  bool skips_code = false;  // What lies between Markdown's code fences is not spoken.
  bool markup = true;       // The text may hold SSML, HTML and front matter.
  ReaderOptions reader;
};

// Cuts a stream of text into sentences, and longer ones into parts, each as soon as its end is known, and has a Reader
// put each into words. It decides character by character, so how the text is cut into pushes makes no difference.
class PieceSplitter {
 public:
  explicit PieceSplitter(const PieceOptions& options = {})
      : options_(options), markup_(options.markup), reader_(options.reader) {}

  void push(std::string_view bytes);
  void finish();

  std::size_t ready() const { return pieces_.size(); }
  std::optional<SpeechPiece> take();
  std::vector<std::string> take_warnings() { return reader_.take_warnings(); }

 private:
  struct Ends {
    std::size_t in_source, in_shown;
  };

  void add(const std::vector<reading::Fragment>& fragments);
  void add(char32_t character);
  void append(char32_t character);
  void add_space(char32_t space);
  void end_line();
  void add_visible(char32_t character);
  void settle_ending(char32_t next);
  void cut_overlong();
  void cut(std::size_t length, Pause pause);
  void cut_all(Pause pause) { cut(pending_.size(), pause); }
  void add_pieces(Ends ends, std::string_view spoken);
  bool wants_clause() const { return options_.eager && !has_spoken_; }

  PieceOptions options_;
  reading::MarkupFilter markup_;
  Reader reader_;

  std::string partial_character_;
  std::u32string pending_;        // Without markup.
  std::u32string source_;         // The same as it was pushed.
  std::u32string shown_;          // And as it would be shown.
  std::vector<Ends> ends_;        // Of each character of `pending_`.
  int weight_ = 0;                // How long `pending_` takes to say, in letters.
  Ending ending_ = Ending::none;  // Of the last word, while white space follows it.
  std::size_t unsettled_ = 0;     // Where a word starts that will tell whether a piece ends there, or 0.
  char32_t last_ = '\n';

  std::u32string line_start_;    // The first few characters of this line, after its indentation.
  std::size_t line_offset_ = 0;  // Where in `pending_` the line starts.
  bool is_fence_ = false;        // This line starts or ends a block of code.
  bool is_in_code_ = false;

  Pause next_pause_ = Pause::none;
  std::optional<double> next_break_;
  bool has_spoken_ = false;
  std::deque<SpeechPiece> pieces_;
};

}  // namespace myna
