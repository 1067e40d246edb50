#include "job.h"

#include "arguments.h"

namespace myna::python {
namespace {

nb::dict describe(const myna_segment& segment) {
  nb::list tokens, words;
  for (const myna_token& token : std::span(segment.tokens, segment.token_count)) {
    tokens.append(nb::make_tuple(token.id, nb::bytes(token.bytes, token.byte_count), token.start, token.end,
                                 token.probability, token.is_special != 0));
  }
  for (std::size_t i = 0; i < segment.word_count; ++i) {
    const myna_word& word = segment.words[i];
    words.append(
        nb::make_tuple(to_text(word.text), word.start, word.end, word.probability, segment.overlapped[i] != 0));
  }
  nb::dict fields;
  fields["text"] = to_text(segment.text);
  fields["language"] = segment.language;
  fields["start"] = segment.start;
  fields["end"] = segment.end;
  fields["tokens"] = tokens;
  fields["words"] = words;
  fields["window_start"] = segment.window_start;
  fields["temperature"] = segment.temperature;
  fields["average_log_probability"] = segment.average_log_probability;
  fields["compression_ratio"] = segment.compression_ratio;
  fields["no_speech_probability"] = segment.no_speech_probability;
  fields["speaker"] = segment.speaker > 0 ? nb::cast(segment.speaker) : nb::none();
  fields["ends_turn"] = segment.ends_turn != 0;
  fields["mismatch"] = segment.mismatch == MYNA_MISMATCH_NONE
                           ? nb::none()
                           : nb::cast(segment.mismatch == MYNA_MISMATCH_NOT_SAID ? "not_said" : "not_in_text");
  fields["starts_paragraph"] = segment.starts_paragraph != 0;

  fields["speaker_name"] = to_text(segment.speaker_name);
  return fields;
}

nb::dict describe(const myna_job_info& info) {
  nb::dict fields;
  fields["duration"] = info.duration;
  fields["progress"] = info.progress;
  fields["language"] = info.language;
  fields["language_probability"] = info.language_probability;
  fields["document"] = to_text(info.document);
  fields["message"] = to_text(info.message);
  fields["finish_reason"] = info.finish_reason;
  fields["prompt_tokens"] = info.prompt_tokens;
  fields["cached_tokens"] = info.cached_tokens;
  fields["generated_tokens"] = info.generated_tokens;
  return fields;
}

nb::object content(const myna_event& event) {
  nb::object text = to_text({event.text, event.text_size});
  switch (event.type) {
    case MYNA_EVENT_SEGMENT: return describe(*event.segment);
    case MYNA_EVENT_SPAN: return nb::make_tuple(event.start, event.end);
    case MYNA_EVENT_TURN: return nb::make_tuple(event.start, event.end, event.speaker, text);
    case MYNA_EVENT_SAMPLES:
      return nb::make_tuple(nb::bytearray(event.samples, event.sample_count * sizeof(float)), text);
    default: return text;
  }
}

}  // namespace

JobHandle::JobHandle(myna_job* job) : job_(own(job)), info_(describe(*myna_job_get_info(job))) {}

nb::tuple JobHandle::next(int timeout_ms) {
  const std::shared_ptr<myna_job> job = open_job();
  if (waiting_) fail("Error", "another thread is reading this stream");
  waiting_ = true;
  const std::unique_ptr<bool, void (*)(bool*)> done(&waiting_, [](bool* waiting) { *waiting = false; });

  const myna_event* event = nullptr;
  call([&] { return myna_job_next(job.get(), timeout_ms, &event); });
  info_ = describe(*myna_job_get_info(job.get()));
  return nb::make_tuple(static_cast<EventType>(event->type), content(*event));
}

nb::dict JobHandle::info() const { return nb::cast<nb::dict>(info_.attr("copy")()); }

void JobHandle::push(nb::handle samples) const {
  Arguments arguments;
  const std::span<const float> all = arguments.samples(samples);
  call([&, job = open_job()] { return myna_job_push(job.get(), all.data(), all.size()); });
}

void JobHandle::finish() const {
  call([job = open_job()] { return myna_job_finish(job.get()); });
}

void JobHandle::close() {
  if (is_ours(job_.get())) myna_job_cancel(job_.get());
  job_.reset();
}

std::shared_ptr<myna_job> JobHandle::open_job() const {
  if (!job_) fail("CancelledError", "the stream is closed");
  if (!is_ours(job_.get())) fail("Error", "a stream does not survive fork()");
  return job_;
}

}  // namespace myna::python
