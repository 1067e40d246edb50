#include "capi/event.h"

#include <utility>

#include "asr/output/fields.h"

namespace myna::capi {

static_assert(static_cast<int>(Mismatch::not_said) == MYNA_MISMATCH_NOT_SAID &&
              static_cast<int>(Mismatch::not_in_text) == MYNA_MISMATCH_NOT_IN_TEXT);

const myna_event& EventView::show(Event event) {
  event_ = std::move(event);
  view_ = {.size = sizeof view_,
           .type = event_.type,
           .text = event_.text.c_str(),
           .text_size = event_.text.size(),
           .start = event_.start,
           .end = event_.end,
           .segment = event_.type == MYNA_EVENT_SEGMENT ? &show(event_.segment) : nullptr,
           .samples = event_.samples.data(),
           .sample_count = event_.samples.size(),
           .speaker = event_.speaker};
  return view_;
}

const myna_segment& EventView::show(const Segment& segment) {
  tokens_.clear();
  for (const TimedToken& token : segment.tokens) {
    tokens_.push_back({.bytes = token.bytes.c_str(),
                       .byte_count = token.bytes.size(),
                       .start = token.start,
                       .end = token.end,
                       .probability = token.probability,
                       .id = token.id,
                       .is_special = token.special});
  }
  words_.clear();
  overlapped_.clear();
  for (const Word& word : segment.words) {
    words_.push_back({word.text.c_str(), word.start, word.end, word.probability});
    overlapped_.push_back(word.overlapped);
  }
  segment_ = {.size = sizeof segment_,
              .text = segment.text.c_str(),
              .language = segment.language.c_str(),
              .start = segment.start,
              .end = segment.end,
              .tokens = tokens_.data(),
              .token_count = tokens_.size(),
              .words = words_.data(),
              .word_count = words_.size(),
              .window_start = segment.window_start,
              .temperature = segment.temperature,
              .average_log_probability = segment.average_log_probability,
              .compression_ratio = segment.compression_ratio,
              .no_speech_probability = segment.no_speech_probability,
              .speaker = segment.speaker ? speaker_number(*segment.speaker) : 0,
              .ends_turn = segment.ends_turn,
              .mismatch = static_cast<myna_mismatch>(segment.mismatch),
              .starts_paragraph = segment.starts_paragraph,
              .speaker_name = segment.speaker_name.c_str(),
              .overlapped = overlapped_.data()};
  return segment_;
}

}  // namespace myna::capi
