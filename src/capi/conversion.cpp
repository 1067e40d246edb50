// The job that reads a saved transcript.
#include <memory>
#include <utility>

#include "capi/arguments.h"
#include "capi/job.h"
#include "capi/orders.h"

namespace myna::capi {
namespace {

// It writes a segment for each one that is taken, on the caller's thread.
class Converting final : public myna_job {
 public:
  Converting(SavedTranscript saved, const ConversionOrder& order) : myna_job(nullptr), saved_(std::move(saved)) {
    const OutputOptions writing = prepare_conversion(saved_, order.options);
    if (order.format != nullptr) writer_ = order.format->make_writer(writing);
    info_.language = saved_.summary.language;
    info_.duration = saved_.summary.end;
  }

 private:
  bool advance(std::chrono::milliseconds /*patience*/) override {
    if (next_ < saved_.segments.size()) {
      Segment& segment = saved_.segments[next_++];
      if (writer_) writer_->add(segment);
      emit({MYNA_EVENT_SEGMENT, segment.text, segment.start, segment.end, std::move(segment)});
      return true;
    }
    if (writer_) {
      writer_->finish(saved_.summary);
      info_.document = writer_->take();
    }
    return false;
  }

  void stop_work() override {}  // Nothing runs between the caller's calls.

  SavedTranscript saved_;
  std::size_t next_ = 0;
  std::unique_ptr<TranscriptWriter> writer_;  // May be null.
};

}  // namespace
}  // namespace myna::capi

using namespace myna;
using namespace myna::capi;

myna_status myna_convert(const char* transcript, const myna_convert_options* options, myna_job** job) {
  return giving(job, [&] {
    ConversionOrder order;
    read_options(options, order);
    return blaming(MYNA_ERROR_ARGUMENT,
                   [&] { return new Converting(read_transcript(&required(transcript, "a transcript")), order); });
  });
}
