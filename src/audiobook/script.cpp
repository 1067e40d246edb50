#include "audiobook/script.h"

#include <algorithm>
#include <optional>
#include <span>
#include <utility>

#include "tts/piece_splitter.h"

namespace myna {
namespace {

using Kind = TextBlock::Kind;

constexpr std::size_t kPassageBytes = 700;  // People say about 15 a second.

// In seconds. Models leave a little silence of their own.
constexpr double kAfterSentence = 0.2, kAfterItem = 0.35, kAfterParagraph = 0.6, kAfterHeading = 1;
constexpr double kBetweenSections = 1.5, kBetweenChapters = 2.5;

double pause_after(Kind kind) {
  return kind == Kind::heading ? kAfterHeading : kind == Kind::item ? kAfterItem : kAfterParagraph;
}

bool starts_section(Kind kind, Kind last) {
  return kind == Kind::rule || (kind != last && (kind == Kind::heading || kind == Kind::note));
}

// Cuts between sentences, or between any two pieces if no sentence ends for too long.
void add_in_parts(std::vector<ScriptEntry>& script, std::string_view text, bool is_raw) {
  PieceSplitter splitter({.markup = is_raw});
  script.emplace_back();
  bool follows_speech = true;  // A silent piece may end within a comment.
  const auto take_pieces = [&] {
    while (const std::optional<SpeechPiece> piece = splitter.take()) {
      const bool starts_sentence = piece->pause >= Pause::sentence;
      const bool may_cut = std::exchange(follows_speech, !piece->spoken.empty()) && !piece->spoken.empty();
      if (may_cut && script.back().text.size() > (starts_sentence ? 1 : 2) * kPassageBytes) {
        script.back().pause = starts_sentence ? kAfterSentence : 0;
        script.emplace_back();
      }
      script.back().text += piece->text;
    }
  };
  for (std::size_t at = 0; at < text.size(); at += kPassageBytes) {
    splitter.push(text.substr(at, kPassageBytes));
    take_pieces();
  }
  splitter.finish();
  take_pieces();
}

// A scrap at a chapter's end joins the passage before it, since a few words have no loudness to go by.
void mark_passages(std::span<ScriptEntry> chapter) {
  std::size_t left = 0, taken = 0;
  for (const ScriptEntry& entry : chapter) left += entry.text.size();
  for (ScriptEntry& entry : chapter) {
    taken += entry.text.size();
    left -= entry.text.size();
    // Passages are encoded apart, so they can only be joined in a silence.
    entry.ends_passage = taken >= (entry.pause > 0 ? 1 : 2) * kPassageBytes && left >= kPassageBytes / 4;
    if (!entry.ends_passage) continue;
    entry.pause = std::max(entry.pause, kAfterSentence);
    taken = 0;
  }
  chapter.back().ends_passage = true;
  chapter.back().pause = kBetweenChapters;
}

}  // namespace

std::vector<ScriptEntry> script_of(const Document& document) {
  std::vector<ScriptEntry> script;
  for (std::size_t chapter = 0; chapter < document.chapters.size(); ++chapter) {
    const std::size_t first = script.size();
    Kind last = Kind::heading;
    for (const TextBlock& block : document.chapters[chapter].blocks) {
      if (script.size() > first && starts_section(block.kind, last)) script.back().pause = kBetweenSections;
      last = block.kind;
      if (block.text.empty()) continue;
      if (block.text.size() > 2 * kPassageBytes) {
        add_in_parts(script, block.text, document.has_raw_text);
      } else {
        script.push_back({.text = block.text});
      }
      script.back().pause = pause_after(block.kind);
    }
    const std::span entries = std::span(script).subspan(first);
    for (ScriptEntry& entry : entries) entry.chapter = chapter;
    if (!entries.empty()) mark_passages(entries);
  }
  return script;
}

}  // namespace myna
