#include "capi/job.h"

#include <algorithm>
#include <thread>

#include "capi/arguments.h"

using namespace myna::capi;

const myna_event& myna_job::next(int timeout_ms) {
  if (has_ended_) return current_.show({.type = MYNA_EVENT_END});
  try {
    const myna_event& event = current_.show(wait(timeout_ms));
    has_ended_ = event.type == MYNA_EVENT_END;
    return event;
  } catch (...) {
    const std::scoped_lock lock(failure_mutex_);
    failure_ = std::current_exception();
    stop_work();
    throw;
  }
}

Event myna_job::wait(int timeout_ms) {
  using std::chrono::milliseconds;
  using Clock = std::chrono::steady_clock;
  const auto deadline = timeout_ms < 0 ? Clock::time_point::max() : Clock::now() + milliseconds(timeout_ms);
  do {
    check();
    if (events_.empty()) collect(std::min(kLongestWait, std::chrono::ceil<milliseconds>(deadline - Clock::now())));
  } while (events_.empty() && Clock::now() < deadline);
  if (events_.empty()) return {};
  Event event = std::move(events_.front());
  events_.pop_front();
  return event;
}

void myna_job::collect(std::chrono::milliseconds patience) {
  const JobInfo before = info_;
  if (!advance(patience)) {
    info_.progress = 1;
    emit({.type = MYNA_EVENT_END});
  } else if (info_ != before) {
    emit({.type = MYNA_EVENT_PROGRESS});
  }
}

void myna_job::run(Callbacks& callbacks, const std::function<void(const myna_event&)>& on_event) {
  try {
    do {
      const myna_event& event = next(static_cast<int>(kLongestWait.count()));
      callbacks.check();
      const bool has_moved = event.type == MYNA_EVENT_PROGRESS || event.type == MYNA_EVENT_END;
      if (has_moved && stage_ != nullptr) callbacks.progress(stage_, info_.progress);
      if (event.type != MYNA_EVENT_NONE) on_event(event);
    } while (!has_ended_);
  } catch (...) {
    cancel();
    throw;
  }
}

const myna_job_info& myna_job::info() const {
  info_view_ = {.size = sizeof info_view_,
                .duration = info_.duration,
                .progress = info_.progress,
                .language = info_.language.c_str(),
                .language_probability = info_.language_probability,
                .document = info_.document.c_str(),
                .message = info_.message.c_str(),
                .finish_reason = info_.finish_reason.c_str(),
                .prompt_tokens = info_.prompt_tokens,
                .cached_tokens = info_.cached_tokens,
                .generated_tokens = info_.generated_tokens};
  return info_view_;
}

void myna_job::wait_for_visits() const {
  while (visits_ > 0) std::this_thread::sleep_for(std::chrono::microseconds(100));
}

void myna_job::cancel() {
  is_cancelled_ = true;
  stop_work();
}

void myna_job::push(std::span<const float> /*samples*/) { myna_job::finish(); }

void myna_job::finish() { throw Failure(MYNA_ERROR_ARGUMENT, "only a job of myna_listen takes samples"); }

myna::WarningSink myna_job::warning_sink() {
  return [this](std::string_view line) { emit({.type = MYNA_EVENT_WARNING, .text = myna::valid_utf8(line)}); };
}

// A file may be wrong about its length, but progress never goes back.
void myna_job::set_progress(double done, double total) {
  if (total > 0) info_.progress = std::clamp(done / total, info_.progress, 1.0);
}

void myna_job::check() const {
  const std::scoped_lock lock(failure_mutex_);
  if (failure_) std::rethrow_exception(failure_);
  if (is_cancelled_) throw Failure::cancelled();
}

myna_status myna_job_next(myna_job* job, int32_t timeout_ms, const myna_event** event) {
  return giving(event, [&] { return &required(job, "a job").next(timeout_ms); });
}

myna_status myna_job_run(myna_job* job, const myna_callbacks* callbacks) {
  return guarded([&] {
    Callbacks caller(callbacks);
    required(job, "a job").run(caller, [&](const myna_event& event) { caller.event(event); });
  });
}

myna_status myna_job_push(myna_job* job, const float* samples, size_t count) {
  return guarded([&] { myna_job::Visit(required(job, "a job"))->push(array_of(samples, count, "samples")); });
}

myna_status myna_job_finish(myna_job* job) {
  return guarded([&] { myna_job::Visit(required(job, "a job"))->finish(); });
}

const myna_job_info* myna_job_get_info(const myna_job* job) { return job != nullptr ? &job->info() : nullptr; }

void myna_job_cancel(myna_job* job) {
  if (job != nullptr) myna_job::Visit(*job)->cancel();
}

void myna_job_free(myna_job* job) {
  if (job != nullptr) job->wait_for_visits();
  delete job;
}
