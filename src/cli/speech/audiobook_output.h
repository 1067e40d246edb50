#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "audiobook/audiobook.h"
#include "cli/flags.h"
#include "cli/speech/audio_output.h"

namespace myna::cli {

// What takes the place of the document's own details.
struct BookSettings {
  bool is_empty() const { return !title && !author && cover.empty(); }

  std::optional<std::string> title, author;
  std::filesystem::path cover;
};

FlagGroup book_flags(BookSettings& settings);

inline bool is_audiobook(const OutputSettings& output) { return format_of(output) == AudioFormat::m4b; }

// A book that is left without a title is called after its file.
void apply_book_settings(const BookSettings& settings, const OutputSettings& output, BookDetails& details);

// As `write_audiobook`, with its progress on the terminal.
void speak_audiobook(const Document& book, std::shared_ptr<LoadedSpeechModel> model, const SpeechOptions& speech,
                     const OutputSettings& output, const SubtitleOptions& subtitles);

}  // namespace myna::cli
