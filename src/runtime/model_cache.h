#pragma once

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "core/platform/virtual_memory.h"

namespace myna {

struct ModelCacheOptions {
  std::chrono::milliseconds idle_time{0};  // A model unused for this long is dropped. 0: never.
  std::size_t budget = 0;                  // Bytes in use above which unused models are dropped. 0: no limit.
  std::function<std::size_t()> memory_in_use = resident_memory;

  // Of the models that count towards it. 0: no limit. One more waits its turn for another to fall unused.
  int max_models = 0;
  std::chrono::milliseconds longest_wait{600'000};  // It then throws Overloaded.
};

// Keeps models of any type by name. A model that someone holds is never dropped. It outlives what it returns.
class ModelCache {
 public:
  using Model = std::shared_ptr<void>;

  explicit ModelCache(ModelCacheOptions options);
  ~ModelCache();

  // If the model is missing, this thread calls `load`. Only those who want the same model wait for it.
  // If it throws OutOfDeviceMemory, any unused models are dropped and it is called once more.
  Model get(const std::string& name, const std::function<Model()>& load, bool counts = false);

  // The model if it is loaded, and otherwise null. This is no use of it, so it should be let go soon.
  Model peek(const std::string& name) const;

  // Drops the model now, or as soon as nobody holds it, unless it is asked for again first.
  void unload(const std::string& name);

  // Gives a model that is loaded an idle time of its own. 0: it never goes idle.
  void set_idle_time(const std::string& name, std::chrono::milliseconds idle_time);

  // Until a model goes idle, unless it is used again. Nothing if it never does, or is not loaded.
  std::optional<std::chrono::milliseconds> time_left(const std::string& name) const;

  // Drops unused models, the longest unused first, until `bytes` more fit in the budget.
  void make_room(std::size_t bytes);

  // The next `get` loads the model anew, unless `model` has been replaced already. Those who hold it keep it.
  void forget(const std::string& name, const Model& model);
  void forget_all();  // That are loaded.

  bool has(const std::string& name) const { return peek(name) != nullptr; }
  bool is_loading(const std::string& name) const;

 private:
  using Clock = std::chrono::steady_clock;

  struct Entry {
    bool is_loaded() const { return model.wait_for(std::chrono::seconds(0)) == std::future_status::ready; }
    Clock::time_point expiry() const;  // The greatest time if it is held or never goes idle.

    std::shared_future<Model> model;
    std::chrono::milliseconds idle_time;
    int holders = 0;
    bool has_place = false;  // Among the `max_models`.
    bool is_unwanted = false;
    Clock::time_point last_used;
  };
  using Entries = std::map<std::string, std::shared_ptr<Entry>>;

  void wait_for_place(Entry& entry);
  Model load_making_room(const std::function<Model()>& load);
  void release(Entry& entry);
  void tidy();
  Entries::iterator longest_unused(bool with_place = false);
  bool exceeds_budget(std::size_t more_bytes) const;
  void drop(Entries::iterator entry, std::unique_lock<std::mutex>& lock);

  const ModelCacheOptions options_;
  mutable std::mutex mutex_;
  std::condition_variable released_;
  Entries entries_;
  std::deque<const Entry*> waiting_;  // For a place, oldest first.
  bool stopping_ = false;
  std::jthread janitor_;
};

}  // namespace myna
