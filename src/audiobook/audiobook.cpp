#include "audiobook/audiobook.h"

#include <unistd.h>

#include <algorithm>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "audiobook/fingerprint.h"
#include "audiobook/journal.h"
#include "audiobook/narration.h"
#include "audiobook/script.h"
#include "core/atomic_file.h"
#include "core/error.h"
#include "documents/outline.h"
#include "media/audiobook_file.h"
#include "runtime/loaded_models.h"

namespace myna {
namespace {

using Stage = AudiobookProgress::Stage;

// Such a model makes up a voice for each utterance, and a book has thousands.
void require_one_voice(const LoadedSpeechModel& model, const VoiceOptions& voice) {
  const SpeechAbilities& abilities = model.model->abilities();
  const bool makes_up_voices = abilities.presets.empty() && (abilities.clones || abilities.follows_instructions);
  require(voice.clone || !makes_up_voices,
          "{} would change its voice in every paragraph of a book; clone one with {} and --voice", model.name,
          kCloningModel);
}

// So that a wrong path shows now, and not in some hours.
void require_writable(const std::filesystem::path& path) { const AtomicFile trial(path, /*size=*/0); }

// A chapter with no title of its own takes its first heading. The one before the first named chapter takes the book's.
std::string title_of(const Document& document, std::size_t index) {
  const Chapter& chapter = document.chapters[index];
  if (!chapter.title.empty()) return chapter.title;
  if (chapter.blocks.front().kind == TextBlock::Kind::heading) return title_from(chapter.blocks.front().text);
  return index == 0 && !document.details.title.empty() ? document.details.title : std::to_string(index + 1);
}

class AudiobookWriter {
 public:
  AudiobookWriter(const Document& document, const LoadedSpeechModel& model, AudiobookOptions options)
      : document_(document),
        options_(std::move(options)),
        encoding_{.format = AudioFormat::m4b,
                  .rate = model.model->abilities().sample_rate,
                  .output_rate = options_.rate,
                  .bit_rate = options_.bit_rate},
        packet_seconds_(packet_seconds(encoding_)),
        script_(script_of(document)),
        journal_(options_.path, fingerprint_of(script_, model, options_.speech, encoding_)) {
    if (!options_.subtitles.path.empty()) subtitles_.emplace(options_.subtitles);
  }

  void speak(std::shared_ptr<LoadedSpeechModel> model) {
    for (const std::filesystem::path& other : journal_.others()) {
      options_.warn(
          fmt::format("{} is from another text, voice or setting, so it is not resumed", other.filename().string()));
    }
    require(journal_.script_end() <= script_.size(), "the .part file beside {} is damaged", options_.path.string());
    double all_bytes = 0, old_bytes = 0, old_seconds = 0;
    for (std::size_t at = 0; at < script_.size(); ++at) {
      all_bytes += static_cast<double>(script_[at].text.size());
      if (at < journal_.script_end()) old_bytes = all_bytes;
    }
    for (const Journal::Summary& passage : journal_.passages()) old_seconds += seconds_of(passage.packets);
    if (old_bytes > 0) options_.on_progress({Stage::resuming, old_bytes / all_bytes, old_seconds});

    const auto on_progress = [&](std::size_t bytes, double seconds) {
      options_.on_progress(
          {Stage::speaking, (old_bytes + static_cast<double>(bytes)) / all_bytes, old_seconds + seconds});
    };
    narrate({script_, std::move(model), options_.speech, encoding_, options_.warn, on_progress}, journal_);
  }

  void write() {
    if (std::ranges::all_of(journal_.passages(), [](const auto& passage) { return passage.lines == 0; })) {
      journal_.remove();
      fail("expected text to speak, found nothing that can be pronounced");
    }
    const AudiobookIndex index = make_index();
    AudiobookFile file(options_.path, encoding_, index);
    std::int64_t packets = 0;
    journal_.replay([&](const RecordedPassage& passage) {
      file.write(passage.packets);
      if (subtitles_) subtitles_->add(passage.lines, seconds_of(packets + 1));  // The first packet has no sound.
      packets += std::ssize(passage.packets);
      options_.on_progress({Stage::writing, seconds_of(packets) / seconds_of(index.packets), seconds_of(packets)});
    });
    file.finish();
    if (subtitles_) subtitles_->finish(seconds_of(packets));
    journal_.remove();
    for (const std::filesystem::path& other : journal_.others()) unlink(other.c_str());
  }

 private:
  double seconds_of(std::int64_t packets) const { return static_cast<double>(packets) * packet_seconds_; }

  AudiobookIndex make_index() const {
    const BookDetails& details = document_.details;
    AudiobookIndex index{.title = details.title, .author = details.author};
    if (is_cover_picture(details.cover)) index.cover = details.cover;
    std::optional<std::size_t> last;
    for (const Journal::Summary& passage : journal_.passages()) {
      const std::size_t chapter = script_.at(passage.script_end - 1).chapter;
      if (std::exchange(last, chapter) != chapter)
        index.chapters.push_back({title_of(document_, chapter), index.packets});
      index.packets += passage.packets;
    }
    return index;
  }

  const Document& document_;
  AudiobookOptions options_;
  AudioEncoderOptions encoding_;
  double packet_seconds_;
  std::vector<ScriptEntry> script_;
  Journal journal_;
  std::optional<SubtitleFile> subtitles_;
};

}  // namespace

void write_audiobook(const Document& document, std::shared_ptr<LoadedSpeechModel> model, AudiobookOptions options) {
  require_one_voice(*model, options.speech.voice);
  require_writable(options.path);
  if (const std::string& cover = document.details.cover; !cover.empty() && !is_cover_picture(cover)) {
    options.warn("the cover is left out, since it is not JPEG or PNG; --cover gives another");
  }
  options.speech.voice.is_live = false;
  options.speech.markup &= document.has_raw_text;
  AudiobookWriter writer(document, *model, std::move(options));
  writer.speak(std::move(model));
  writer.write();
}

}  // namespace myna
