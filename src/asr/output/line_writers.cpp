// The formats with a line for each segment.
#include <fmt/format.h>

#include "asr/output/fields.h"
#include "asr/output/writers.h"

namespace myna {
namespace {

std::string marked_text(const Segment& segment) {
  return trimmed_line(segment.text).append(segment.ends_turn ? kTurnMark : "");
}

class TextWriter : public TranscriptWriter {
 public:
  explicit TextWriter(const OutputOptions& options) {
    if (!options.name.empty()) write(fmt::format("==> {} <==\n", one_line(options.name)));
  }

  void add(const Segment& segment) override {
    if (segment.speaker) write(speaker_name(*segment.speaker) + ": ");
    write(marked_text(segment) + '\n');
  }
};

// Times are whole milliseconds, which read the same whatever a spreadsheet's decimal mark is.
class TableWriter : public TranscriptWriter {
 public:
  using MakeCell = std::string (*)(std::string_view);

  TableWriter(const OutputOptions& options, char separator, MakeCell cell)
      : speakers_(options.speakers), separator_(separator), cell_(cell) {
    write_row("start", "end", "speaker", "text");
  }

  void add(const Segment& segment) override {
    write_row(milliseconds(segment.start), milliseconds(segment.end), speaker_number(segment.speaker.value_or(0)),
              cell_(marked_text(segment)));
  }

 private:
  void write_row(const auto& start, const auto& end, const auto& speaker, std::string_view text) {
    write(fmt::format("{}{}{}{}", start, separator_, end, separator_));
    if (speakers_) write(fmt::format("{}{}", speaker, separator_));
    write(fmt::format("{}\n", text));
  }

  bool speakers_;
  char separator_;
  MakeCell cell_;
};

}  // namespace

std::unique_ptr<TranscriptWriter> make_txt_writer(const OutputOptions& options) {
  return std::make_unique<TextWriter>(options);
}

std::unique_ptr<TranscriptWriter> make_tsv_writer(const OutputOptions& options) {
  return std::make_unique<TableWriter>(options, '\t', tsv_cell);
}

std::unique_ptr<TranscriptWriter> make_csv_writer(const OutputOptions& options) {
  return std::make_unique<TableWriter>(options, ',', csv_cell);
}

}  // namespace myna
