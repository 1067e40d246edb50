#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "asr/output/writer.h"

namespace myna {

std::unique_ptr<TranscriptWriter> make_txt_writer(const OutputOptions& options);
std::unique_ptr<TranscriptWriter> make_tsv_writer(const OutputOptions& options);
std::unique_ptr<TranscriptWriter> make_csv_writer(const OutputOptions& options);
std::unique_ptr<TranscriptWriter> make_srt_writer(const OutputOptions& options);
std::unique_ptr<TranscriptWriter> make_vtt_writer(const OutputOptions& options);
std::unique_ptr<TranscriptWriter> make_ass_writer(const OutputOptions& options);
std::unique_ptr<TranscriptWriter> make_ttml_writer(const OutputOptions& options);
std::unique_ptr<TranscriptWriter> make_lrc_writer(const OutputOptions& options);
std::unique_ptr<TranscriptWriter> make_json_writer(const OutputOptions& options);
std::unique_ptr<TranscriptWriter> make_html_writer(const OutputOptions& options);
std::unique_ptr<TranscriptWriter> make_rttm_writer(const OutputOptions& options);

// Turns without a transcript. `name` is the recording's, and may be empty. RTTM drops its folder and extension.
std::string turns_as_rttm(std::span<const SpeakerTurn> turns, std::string_view name);
std::string turns_as_json(std::span<const SpeakerTurn> turns, std::string_view name, double duration);  // One line.

// Live captions as JSON, one line each.
std::string committed_json_line(const Segment& segment);
std::string tentative_json_line(std::string_view text);

}  // namespace myna
