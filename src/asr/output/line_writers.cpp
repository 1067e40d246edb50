// The formats with a line for each segment or paragraph.
#include <fmt/format.h>

#include "asr/output/fields.h"
#include "asr/output/paragraphs.h"
#include "asr/output/writers.h"

namespace myna {
namespace {

std::string marked_text(const Segment& segment) {
  std::string text = trimmed_line(segment.text);
  if (segment.mismatch != Mismatch::none) {
    text = fmt::format("[{}{}]", segment.mismatch == Mismatch::not_said ? "Not said: " : "", text);
  }
  return text.append(segment.ends_turn ? kTurnMark : "");
}

std::string labelled_text(const Segment& segment) {
  return label_prefix(speaker_label(segment.speaker, segment.speaker_name)) + marked_text(segment);
}

std::string heading_of(const OutputOptions& options) {
  return options.heading ? fmt::format("==> {} <==\n", one_line(options.name)) : "";
}

class TextWriter : public TranscriptWriter {
 public:
  explicit TextWriter(const OutputOptions& options) { write(heading_of(options)); }

  void add(const Segment& segment) override { write(labelled_text(segment) + '\n'); }
};

// A paragraph is one line, and a blank line parts it from the next.
class ParagraphWriter : public TranscriptWriter {
 public:
  explicit ParagraphWriter(const OutputOptions& options) { write(heading_of(options)); }

  void add(const Segment& segment) override {
    for (const Segment& part : cutter_.add(segment)) {
      const std::string line = one_line(part.text);
      if (has_text_ && part.starts_paragraph) write("\n\n");
      if (!part.starts_paragraph && (needs_space_ || line.starts_with(' '))) write(" ");
      write(part.starts_paragraph ? labelled_text(part) : marked_text(part));
      has_text_ = true;
      needs_space_ = line.ends_with(' ');
    }
  }

  void finish(const RecordingSummary& /*summary*/) override { write(has_text_ ? "\n" : ""); }

 private:
  ParagraphCutter cutter_;
  bool has_text_ = false;
  bool needs_space_ = false;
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
    write_row(milliseconds(segment.start), milliseconds(segment.end), speaker_cell(segment),
              cell_(marked_text(segment)));
  }

 private:
  std::string speaker_cell(const Segment& segment) const {
    if (const std::string name = trimmed_line(segment.speaker_name); !name.empty()) return cell_(name);
    return segment.speaker ? std::to_string(speaker_number(*segment.speaker)) : "";
  }

  void write_row(const auto& start, const auto& end, std::string_view speaker, std::string_view text) {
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
  if (options.paragraphs) return std::make_unique<ParagraphWriter>(options);
  return std::make_unique<TextWriter>(options);
}

std::unique_ptr<TranscriptWriter> make_tsv_writer(const OutputOptions& options) {
  return std::make_unique<TableWriter>(options, '\t', tsv_cell);
}

std::unique_ptr<TranscriptWriter> make_csv_writer(const OutputOptions& options) {
  return std::make_unique<TableWriter>(options, ',', csv_cell);
}

}  // namespace myna
