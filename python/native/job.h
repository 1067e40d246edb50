#pragma once

#include "calls.h"

namespace myna::python {

// The header's own enum has no name, so each source file would take it for another type.
enum class EventType : myna_event_type {};

// A myna_job, whose events and info are copied into Python's values.
class JobHandle {
 public:
  explicit JobHandle(myna_job* job);

  // The event's type, and what it carries.
  nb::tuple next(int timeout_ms);
  nb::dict info() const;
  void push(nb::handle samples) const;
  void finish() const;
  void close();

 private:
  std::shared_ptr<myna_job> open_job() const;

  std::shared_ptr<myna_job> job_;
  nb::dict info_;  // As of the last event. It outlasts the job.
  bool waiting_ = false;
};

}  // namespace myna::python
