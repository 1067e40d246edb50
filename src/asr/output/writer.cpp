#include "asr/output/writer.h"

#include <algorithm>
#include <array>

#include "asr/output/writers.h"

namespace myna {
namespace {

constexpr std::array<FormatInfo, 11> kFormats{{
    {.format = TranscriptFormat::txt, .name = "txt", .needs_word_times = false, .make_writer = make_txt_writer},
    {.format = TranscriptFormat::json, .name = "json", .needs_word_times = false, .make_writer = make_json_writer},
    {.format = TranscriptFormat::srt, .name = "srt", .needs_word_times = true, .make_writer = make_srt_writer},
    {.format = TranscriptFormat::vtt, .name = "vtt", .needs_word_times = true, .make_writer = make_vtt_writer},
    {.format = TranscriptFormat::ass, .name = "ass", .needs_word_times = true, .make_writer = make_ass_writer},
    {.format = TranscriptFormat::ttml, .name = "ttml", .needs_word_times = true, .make_writer = make_ttml_writer},
    {.format = TranscriptFormat::tsv, .name = "tsv", .needs_word_times = false, .make_writer = make_tsv_writer},
    {.format = TranscriptFormat::csv, .name = "csv", .needs_word_times = false, .make_writer = make_csv_writer},
    {.format = TranscriptFormat::lrc, .name = "lrc", .needs_word_times = true, .make_writer = make_lrc_writer},
    {.format = TranscriptFormat::html, .name = "html", .needs_word_times = true, .make_writer = make_html_writer},
    {.format = TranscriptFormat::rttm, .name = "rttm", .needs_word_times = true, .make_writer = make_rttm_writer},
}};

}  // namespace

std::span<const FormatInfo> transcript_formats() { return kFormats; }

const FormatInfo& format_info(TranscriptFormat format) {
  return *std::ranges::find(kFormats, format, &FormatInfo::format);
}

std::optional<TranscriptFormat> find_format(std::string_view name) {
  const auto* found = std::ranges::find(kFormats, name, &FormatInfo::name);
  return found == kFormats.end() ? std::nullopt : std::optional(found->format);
}

}  // namespace myna
