#pragma once

#include <gmock/gmock.h>

#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "myna.h"

namespace myna::test {

using Model = std::shared_ptr<myna_model>;
using Job = std::shared_ptr<myna_job>;

inline void succeed(myna_status status) {
  if (status != MYNA_OK) throw std::runtime_error("status " + std::to_string(status) + ": " + myna_last_error());
}

MATCHER_P2(FailsWith, status, reason, "") {
  *result_listener << "because: " << myna_last_error();
  return arg == status && std::string_view(myna_last_error()).find(reason) != std::string_view::npos;
}

template <class Options>
Options defaults(void (*init)(Options*, size_t)) {
  Options options;
  init(&options, sizeof options);
  return options;
}

inline myna_model_options offline() {
  myna_model_options options = defaults(myna_model_options_init);
  options.device = "cpu";
  options.offline = options.threads = 1;
  return options;
}

inline Model load(myna_model_kind kind, const char* name, const myna_model_options& options = offline()) {
  myna_model* model = nullptr;
  succeed(myna_model_load(kind, name, &options, nullptr, &model));
  return {model, myna_model_free};
}

template <class Start, class... Args>
Job start(Start function, const Model& model, Args... args) {
  myna_job* job = nullptr;
  succeed(function(model.get(), args..., &job));
  return {job, myna_job_free};
}

// Callbacks that keep what they are told.
struct Witness {
  const myna_callbacks* callbacks() {
    table = {.size = sizeof table, .user_data = this};
    table.should_cancel = [](void* self) -> int { return static_cast<Witness*>(self)->should_cancel(); };
    table.on_progress = [](void* self, const char* name, double fraction) -> int {
      auto& witness = *static_cast<Witness*>(self);
      witness.stage = name;
      witness.fractions.push_back(fraction);
      return fraction > witness.cancel_past;
    };
    table.on_event = [](void* self, const myna_event* event) {
      static_cast<Witness*>(self)->hear(*event);
      return 0;
    };
    return &table;
  }

  void hear(const myna_event& event) {
    if (event.type == MYNA_EVENT_WARNING) {
      warnings.emplace_back(event.text);
    } else if (event.type != MYNA_EVENT_GUESS) {
      text.append(event.text, event.text_size);
    }
    if (event.end > 0) times.insert(times.end(), {event.start, event.end});
    samples.insert(samples.end(), event.samples, event.samples + event.sample_count);
  }

  void expect_progress(const char* name) const {
    EXPECT_EQ(stage, name);
    ASSERT_THAT(fractions, testing::Contains(1));
    EXPECT_TRUE(std::ranges::is_sorted(fractions));
    EXPECT_EQ(fractions.back(), 1);
  }

  std::function<bool()> should_cancel = [] { return false; };
  double cancel_past = 1;

  std::string text, stage;
  std::vector<std::string> warnings;
  std::vector<double> fractions, times;
  std::vector<float> samples;
  myna_callbacks table{};
};

inline Witness run(const Job& job) {
  Witness witness;
  succeed(myna_job_run(job.get(), witness.callbacks()));
  return witness;
}

inline const myna_job_info& info_of(const Job& job) { return *myna_job_get_info(job.get()); }

inline const myna_event& next_event(const Job& job, int timeout_ms = -1) {
  const myna_event* event = nullptr;
  succeed(myna_job_next(job.get(), timeout_ms, &event));
  return *event;
}

}  // namespace myna::test
