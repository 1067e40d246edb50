#include "cli/speech/audiobook_output.h"

#include <atomic>
#include <utility>

#include "cli/signals.h"
#include "cli/speech/speaking_progress.h"
#include "cli/terminal.h"
#include "cli/text_files.h"
#include "media/audiobook_file.h"
#include "text/utf8.h"

namespace myna::cli {

FlagGroup book_flags(BookSettings& settings) {
  return {"Audiobook (-o FILE.m4b)",
          {{"--title", "TEXT", "The book's title [the document's]", text_into(settings.title)},
           {"--author", "TEXT", "Its author [the document's]", text_into(settings.author)},
           {"--cover", "FILE", "A JPEG or PNG picture [the EPUB's]", name_into(settings.cover)}}};
}

void apply_book_settings(const BookSettings& settings, const OutputSettings& output, BookDetails& details) {
  if (details.title.empty()) details.title = output.path.stem();
  details.title = valid_utf8(settings.title.value_or(details.title));
  details.author = valid_utf8(settings.author.value_or(details.author));
  if (settings.cover.empty()) return;
  details.cover = read_bytes(settings.cover);
  require(is_cover_picture(details.cover), "{} is not a JPEG or PNG picture", settings.cover.string());
}

void speak_audiobook(const Document& book, std::shared_ptr<LoadedSpeechModel> model, const SpeechOptions& speech,
                     const OutputSettings& output, const SubtitleOptions& subtitles) {
  using Stage = AudiobookProgress::Stage;
  std::atomic<bool> is_interrupted = false;
  const InterruptScope scope([&is_interrupted] { is_interrupted = true; });
  SpeakingProgress bar;
  const auto on_progress = [&](const AudiobookProgress& progress) {
    if (is_interrupted) {
      print_note("myna: interrupted; the same command resumes the book\n");
      end_if_interrupted();
    }
    if (progress.stage == Stage::speaking) return bar.show(progress.fraction, progress.seconds);
    if (progress.stage == Stage::writing) return show_progress("Writing", progress.fraction, "");
    print_note(fmt::format("myna: resuming at {}%\n", static_cast<int>(100 * progress.fraction)));
    bar = SpeakingProgress(progress.fraction);
  };
  write_audiobook(book, std::move(model),
                  {.path = output.path,
                   .rate = output.rate,
                   .bit_rate = output.bit_rate,
                   .speech = speech,
                   .subtitles = subtitles,
                   .warn = print_warning,
                   .on_progress = on_progress});
}

}  // namespace myna::cli
